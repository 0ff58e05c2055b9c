//! The types that callers see, and how a reader annotates what Arrow's own types cannot say.

use std::fmt;

use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field, FieldRef};

use crate::{Error, ErrorKind};

/// How deep lists, structs and maps may lie in a column. Cells are walked by recursion, and Arrow
/// does not read back a schema that is much deeper.
pub const MOST_LEVELS: usize = 60;

/// The refusal of `what`, which goes past [`MOST_LEVELS`].
pub fn too_deep(what: impl fmt::Display) -> Error {
    ErrorKind::SourceUnreadable.error(format_args!(
        "{what} is nested more than {MOST_LEVELS} levels deep, the limit. Flatten it, or write it \
         as text"
    ))
}

/// A column's type, without its width or unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Integer,
    Decimal,
    Float,
    Text,
    Boolean,
    Date,
    Time,
    Timestamp,
    Timestamptz,
    Interval,
    Binary,
    Uuid,
    Json,
    List,
    Struct,
    Map,
    Untyped,
}

impl Type {
    /// `None` for an Arrow type that has no rules of comparison, at any depth.
    pub fn of(field: &Field) -> Option<Type> {
        match Annotation::of(field) {
            Some(Annotation::LooseText | Annotation::LooseJson) => Some(Type::Untyped),
            Some(Annotation::Json) => Some(Type::Json),
            Some(Annotation::Uuid) => Some(Type::Uuid),
            Some(Annotation::ParquetInterval | Annotation::ArrowInterval) => Some(Type::Interval),
            Some(Annotation::Written(of)) => Some(of),
            None => Type::of_plain(field.data_type()),
        }
    }

    fn of_plain(data_type: &DataType) -> Option<Type> {
        use DataType::*;
        Some(match data_type {
            Null => Type::Untyped,
            Boolean => Type::Boolean,
            Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 | UInt64 => Type::Integer,
            Float16 | Float32 | Float64 => Type::Float,
            Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => {
                if scale_of(data_type) > 0 { Type::Decimal } else { Type::Integer }
            }
            Utf8 | LargeUtf8 | Utf8View => Type::Text,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Type::Binary,
            Date32 | Date64 => Type::Date,
            Time32(_) | Time64(_) => Type::Time,
            Timestamp(_, None) => Type::Timestamp,
            Timestamp(_, Some(_)) => Type::Timestamptz,
            Duration(_) | Interval(_) => Type::Interval,
            List(item)
            | LargeList(item)
            | FixedSizeList(item, _)
            | ListView(item)
            | LargeListView(item) => Type::of(item).map(|_| Type::List)?,
            Struct(fields) if fields.iter().all(|field| Type::of(field).is_some()) => Type::Struct,
            Map(entries, _) => Type::of(entries).map(|_| Type::Map)?,
            Dictionary(_, values) => Type::of_plain(values)?,
            Struct(_) | Union(..) | RunEndEncoded(..) => return None,
        })
    }

    /// The reverse of `name`.
    pub fn named(name: &str) -> Option<Type> {
        use Type::*;
        let flat = [Integer, Decimal, Float, Text, Boolean, Date, Time, Timestamp, Timestamptz];
        let others = [Interval, Binary, Uuid, Json, List, Struct, Map, Untyped];
        flat.into_iter().chain(others).find(|it| it.name() == name)
    }

    pub fn is_nested(self) -> bool {
        matches!(self, Type::Json | Type::List | Type::Struct | Type::Map)
    }

    pub fn name(self) -> &'static str {
        match self {
            Type::Integer => "integer",
            Type::Decimal => "decimal",
            Type::Float => "float",
            Type::Text => "text",
            Type::Boolean => "boolean",
            Type::Date => "date",
            Type::Time => "time",
            Type::Timestamp => "timestamp",
            Type::Timestamptz => "timestamptz",
            Type::Interval => "interval",
            Type::Binary => "binary",
            Type::Uuid => "uuid",
            Type::Json => "json",
            Type::List => "list",
            Type::Struct => "struct",
            Type::Map => "map",
            Type::Untyped => "untyped",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// An Arrow extension type that changes what a column's bytes mean.
///
/// The names are written into stored results, so they never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Annotation {
    /// Strings from a file that has no types, such as CSV.
    LooseText,
    /// One JSON value in each cell, from a source whose columns have no types.
    LooseJson,
    Json,
    Uuid,
    /// Parquet's twelve bytes: months, days and milliseconds.
    ParquetInterval,
    /// Arrow's sixteen bytes, for which Parquet has no type: months, days and nanoseconds.
    ArrowInterval,
    /// Numbers, times or booleans as plain ISO text, where Arrow's type could not hold them all.
    Written(Type),
}

impl Annotation {
    const ALL: [Annotation; 14] = [
        Annotation::LooseText,
        Annotation::LooseJson,
        Annotation::Json,
        Annotation::Uuid,
        Annotation::ParquetInterval,
        Annotation::ArrowInterval,
        Annotation::Written(Type::Boolean),
        Annotation::Written(Type::Integer),
        Annotation::Written(Type::Decimal),
        Annotation::Written(Type::Date),
        Annotation::Written(Type::Time),
        Annotation::Written(Type::Timestamp),
        Annotation::Written(Type::Timestamptz),
        Annotation::Written(Type::Interval),
    ];

    /// An annotation on a type that cannot carry it counts for nothing.
    pub fn of(field: &Field) -> Option<Annotation> {
        let name = field.extension_type_name()?;
        let is_named = |annotation: &Annotation| {
            let [start, end] = annotation.name();
            name.strip_prefix(start) == Some(end)
        };
        let annotation = Annotation::ALL.into_iter().find(is_named)?;
        let fits = match annotation {
            Annotation::LooseText
            | Annotation::LooseJson
            | Annotation::Json
            | Annotation::Written(_) => Type::of_plain(field.data_type()) == Some(Type::Text),
            Annotation::Uuid | Annotation::ArrowInterval => {
                field.data_type() == &DataType::FixedSizeBinary(16)
            }
            Annotation::ParquetInterval => field.data_type() == &DataType::FixedSizeBinary(12),
        };
        fits.then_some(annotation)
    }

    pub fn put_on(self, mut field: Field) -> Field {
        field.metadata_mut().insert(EXTENSION_TYPE_NAME_KEY.to_owned(), self.name().concat());
        field
    }

    pub fn remove_from(mut field: Field) -> Field {
        field.metadata_mut().remove(EXTENSION_TYPE_NAME_KEY);
        field
    }

    /// In two pieces, since it is asked for with every cell and must not be allocated.
    fn name(self) -> [&'static str; 2] {
        match self {
            Annotation::LooseText => ["diffgate.", "loose_text"],
            Annotation::LooseJson => ["diffgate.", "loose_json"],
            Annotation::Json => ["arrow.", "json"],
            Annotation::Uuid => ["arrow.", "uuid"],
            Annotation::ArrowInterval => ["diffgate.", "arrow_interval"],
            Annotation::ParquetInterval => ["diffgate.", "parquet_interval"],
            Annotation::Written(of) => ["diffgate.written_", of.name()],
        }
    }
}

/// Written into snapshots, so it never changes.
const RECOVERED_KEY: &str = "diffgate.recovered";

/// Flags a column that a plain read of its source does not show, such as a pandas index.
/// Snapshots of the first format lack such columns.
pub fn as_recovered(mut field: Field) -> Field {
    field.metadata_mut().insert(RECOVERED_KEY.to_owned(), "true".to_owned());
    field
}

pub fn is_recovered(field: &Field) -> bool {
    field.metadata().contains_key(RECOVERED_KEY)
}

/// Written into snapshots, so it never changes.
const DIGITS_KEY: &str = "diffgate.digits";

/// Notes the precision and scale of a column whose numbers are [`Annotation::Written`].
pub fn with_declared_digits(mut field: Field, precision: u8, scale: i8) -> Field {
    field.metadata_mut().insert(DIGITS_KEY.to_owned(), format!("{precision},{scale}"));
    field
}

pub fn declared_digits(field: &Field) -> Option<(u8, i8)> {
    let (precision, scale) = field.metadata().get(DIGITS_KEY)?.split_once(',')?;
    Some((precision.parse().ok()?, scale.parse().ok()?))
}

/// The digits after the point of a decimal type, and 0 for any other.
pub(crate) fn scale_of(data_type: &DataType) -> i8 {
    use DataType::*;
    match data_type {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            *scale
        }
        _ => 0,
    }
}

/// The type of the values, whether or not a dictionary holds them.
pub(crate) fn plain(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => values,
        other => other,
    }
}

/// A list's item, a struct's fields, or a map's key and value.
pub(crate) fn children(data_type: &DataType) -> &[FieldRef] {
    use DataType::*;
    match plain(data_type) {
        List(item)
        | LargeList(item)
        | FixedSizeList(item, _)
        | ListView(item)
        | LargeListView(item) => std::slice::from_ref(item),
        Struct(fields) => fields,
        Map(entries, _) => children(entries.data_type()),
        _ => &[],
    }
}

/// Whether it nests at most so many `levels`. A map is a list of entries, and so takes two.
pub(crate) fn is_within(levels: usize, data_type: &DataType) -> bool {
    let own = if matches!(plain(data_type), DataType::Map(..)) { 2 } else { 1 };
    let fits = |child: &FieldRef| levels >= own && is_within(levels - own, child.data_type());
    children(data_type).iter().all(fits)
}
