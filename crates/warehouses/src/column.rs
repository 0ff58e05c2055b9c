//! A warehouse's column: how to read it without loss, and when SQL may take two of its cells as one.
//!
//! In the pieces of SQL here, `{}` stands for the column.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use diffgate_engine::{Annotation, Type};

use crate::sql::fill;

#[derive(Debug, Clone)]
pub(crate) struct Column {
    /// Its name, and what its cells become.
    pub field: Field,
    /// The warehouse's name for its type.
    pub native: String,
    pub read: String,
    /// `None` if the warehouse cannot be trusted to compare it.
    pub identity: Option<Identity>,
    /// What a cell must meet to be less or greater than anything, where the warehouse would put
    /// NaN or a zero date in order.
    pub in_order: Option<&'static str>,
    /// Whether it is text as it stands, so that an index or a partition can serve `=`.
    pub is_plain_text: bool,
    /// How it is compared, where that is not quite as its type.
    pub caveat: Option<&'static str>,
}

/// SQL that has the same value for two cells only if the engine finds them equal.
#[derive(Debug, Clone)]
pub(crate) struct Identity {
    pub sql: String,
    /// Two columns' identities can be set against each other only within one family.
    pub family: String,
    /// Whether it is also the same for all equal cells. If not, it can cancel rows, but not count
    /// keys.
    pub is_exact: bool,
}

impl Column {
    /// Read as it is, and not compared by the warehouse.
    pub fn new(field: Field) -> Column {
        Column {
            field,
            native: String::new(),
            read: "{}".into(),
            identity: None,
            in_order: None,
            is_plain_text: false,
            caveat: None,
        }
    }

    /// Read as it is, and the warehouse's own `=` is the engine's.
    pub fn plain(field: Field, family: impl Into<String>) -> Column {
        Column::new(field).identified(family, "{}")
    }

    /// `bytes` makes text, here `{}`, compare byte for byte.
    pub fn text(read: &str, bytes: &str) -> Column {
        Column::new(of(DataType::Utf8)).read_as(read).identified("text", &fill(bytes, read))
    }

    /// The same text is the same document, though other texts may be too.
    pub fn json(read: &str, bytes: &str) -> Column {
        Column::new(json()).read_as(read).spelled("json", &fill(bytes, read))
    }

    pub fn read_as(self, read: &str) -> Column {
        Column { read: read.into(), ..self }
    }

    pub fn identified(self, family: impl Into<String>, sql: &str) -> Column {
        let identity = Identity { sql: sql.into(), family: family.into(), is_exact: true };
        Column { identity: Some(identity), ..self }
    }

    /// With an identity that is not exact.
    pub fn spelled(self, family: impl Into<String>, sql: &str) -> Column {
        let identity = Identity { sql: sql.into(), family: family.into(), is_exact: false };
        Column { identity: Some(identity), ..self }
    }

    pub fn in_order_if(self, condition: &'static str) -> Column {
        Column { in_order: Some(condition), ..self }
    }

    pub fn plain_text(self) -> Column {
        Column { is_plain_text: true, ..self }
    }

    pub fn unknown(self) -> Column {
        self.with_a_caveat("as its text")
    }

    pub fn with_a_caveat(self, caveat: &'static str) -> Column {
        Column { caveat: Some(caveat), ..self }
    }

    pub fn named(self, name: &str, native: impl Into<String>) -> Column {
        Column { field: self.field.with_name(name), native: native.into(), ..self }
    }

    pub fn kind(&self) -> Type {
        Type::of(&self.field).unwrap_or(Type::Untyped)
    }
}

/// The fields below have no names yet.
pub(crate) fn of(data_type: DataType) -> Field {
    Field::new("", data_type, true)
}

pub(crate) fn written(kind: Type) -> Field {
    Annotation::Written(kind).put_on(of(DataType::Utf8))
}

pub(crate) fn json() -> Field {
    Annotation::Json.put_on(of(DataType::Utf8))
}

pub(crate) fn uuid() -> Field {
    Annotation::Uuid.put_on(of(DataType::FixedSizeBinary(16)))
}

pub(crate) fn timestamp(zoned: bool) -> Field {
    of(DataType::Timestamp(TimeUnit::Microsecond, zoned.then(|| "+00:00".into())))
}

pub(crate) fn list(item: Field) -> Field {
    of(DataType::List(Arc::new(item.with_name("item"))))
}

pub(crate) fn record(fields: impl Into<Fields>) -> Field {
    of(DataType::Struct(fields.into()))
}

pub(crate) fn map(key: Field, value: Field) -> Field {
    let entry = vec![key.with_name("key").with_nullable(false), value.with_name("value")];
    of(DataType::Map(Arc::new(record(entry).with_name("entries").with_nullable(false)), false))
}

/// A warehouse that must widen two decimals to one type may round them, unless their scales agree.
pub(crate) fn number_family(field: &Field) -> String {
    match field.data_type() {
        DataType::Decimal128(_, scale @ 1..) => format!("decimal({scale})"),
        _ => "integer".into(),
    }
}

/// How deep the `brackets` of a type's name go. It is asked before the name is parsed by recursion.
pub(crate) fn depth_of(native: &str, [open, close]: [char; 2]) -> usize {
    let depths = native.chars().scan(0_usize, |depth, it| {
        *depth = (*depth + usize::from(it == open)).saturating_sub(usize::from(it == close));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
