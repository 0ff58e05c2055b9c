//! BigQuery's types, and how each is written in JSON.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, StructArray};
use arrow_schema::{DataType, Field, TimeUnit};
use diffgate_engine::{Type, with_declared_digits};
use diffgate_support::Result;
use serde::Deserialize;

use crate::column::*;
use crate::protocols::json::{Raw, as_is, from_base64, lists, read, records, texts};

pub(super) const BYTEWISE: &str = "collate({}, '')";

/// As it is, `to_json_string` writes a NULL as JSON's null.
const AS_JSON: &str = "if({} is null, null, to_json_string({}))";

/// A window cannot be partitioned by floats. Adding zero turns -0 into 0.
const FLOAT_AS_TEXT: &str = "if(is_nan({}), 'nan', format('%.17g', {} + 0))";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Heading {
    name: String,
    r#type: String,
    mode: String,
    fields: Vec<Heading>,
}

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(borrow)]
    f: Vec<Member<'a>>,
}

#[derive(Deserialize)]
struct Member<'a> {
    #[serde(borrow)]
    v: Raw<'a>,
}

/// Those of a table that is partitioned by the time of its loads, and of a wildcard.
pub(super) fn pseudo_columns() -> Vec<Column> {
    let all =
        [("_PARTITIONDATE", "DATE"), ("_PARTITIONTIME", "TIMESTAMP"), ("_TABLE_SUFFIX", "STRING")];
    let heading = |(name, of): (&str, &str)| Heading {
        name: name.into(),
        r#type: of.into(),
        ..Heading::default()
    };
    all.map(|it| heading(it).column()).into()
}

/// Of rows, or of a column of structs.
pub(super) fn members(headings: &[Heading], cells: &[Raw]) -> Result<StructArray> {
    let split = |cell| Ok(read::<Record>(cell)?.f.into_iter().map(|it| it.v).collect());
    records(cells, headings.len(), split, |at, cells| headings[at].array(cells))
}

impl Heading {
    pub fn column(&self) -> Column {
        let (column, native) = (Column::new(self.field()), self.native());
        let column = match column.kind() {
            _ if self.has(&|it| it.item().is_none()) => column.unknown(),
            Type::Text => Column::text(BYTEWISE, "{}").plain_text(),
            Type::Json => Column::json(AS_JSON, "{}"),
            Type::Float => column.identified("float", FLOAT_AS_TEXT).in_order_if("not is_nan({})"),
            // `=` takes a month for 30 days.
            Type::Interval => column.identified("interval", "cast({} as string)"),
            Type::List | Type::Struct if self.has(&|it| it.r#type == "JSON") => column,
            Type::List | Type::Struct => column.spelled(&native, AS_JSON),
            _ => column.identified(&native, "{}"),
        };
        column.named(&self.name, native)
    }

    fn array(&self, cells: &[Raw]) -> Result<ArrayRef> {
        if self.mode != "REPEATED" {
            return self.items(cells);
        }
        let split = |cell| Ok(read::<Vec<Member>>(cell)?.into_iter().map(|it| it.v).collect());
        Ok(Arc::new(lists(cells, split, |items| self.items(&items))?))
    }

    fn items(&self, cells: &[Raw]) -> Result<ArrayRef> {
        match self.r#type.as_str() {
            "RECORD" | "STRUCT" => Ok(Arc::new(members(&self.fields, cells)?)),
            "BYTES" => from_base64(cells),
            "TIMESTAMP" => texts(cells, |micros| {
                let time = chrono::DateTime::from_timestamp_micros(micros.parse().ok()?)?;
                Some(time.naive_utc().to_string().into())
            }),
            "INTERVAL" => texts(cells, interval),
            _ => texts(cells, as_is),
        }
    }

    fn field(&self) -> Field {
        let item = self.item().unwrap_or(of(DataType::Utf8));
        if self.mode == "REPEATED" { list(item) } else { item }.with_name(&self.name)
    }

    fn item(&self) -> Option<Field> {
        Some(match self.r#type.as_str() {
            "BOOLEAN" | "BOOL" => of(DataType::Boolean),
            "INTEGER" | "INT64" => of(DataType::Int64),
            "FLOAT" | "FLOAT64" => of(DataType::Float64),
            "NUMERIC" => with_declared_digits(written(Type::Decimal), 38, 9),
            "BIGNUMERIC" => written(Type::Decimal),
            "STRING" => of(DataType::Utf8),
            "BYTES" => of(DataType::Binary),
            "JSON" => json(),
            "DATE" => of(DataType::Date32),
            "TIME" => of(DataType::Time64(TimeUnit::Microsecond)),
            "DATETIME" => timestamp(false),
            "TIMESTAMP" => timestamp(true),
            "INTERVAL" => written(Type::Interval),
            "RECORD" | "STRUCT" => record(Vec::from_iter(self.fields.iter().map(Heading::field))),
            _ => return None,
        })
    }

    fn native(&self) -> String {
        let members = self.fields.iter().map(|it| format!("{} {}", it.name, it.native()));
        let item = match Vec::from_iter(members).join(", ") {
            none if none.is_empty() => self.r#type.clone(),
            members => format!("STRUCT<{members}>"),
        };
        if self.mode == "REPEATED" { format!("ARRAY<{item}>") } else { item }
    }

    fn has(&self, sought: &dyn Fn(&Heading) -> bool) -> bool {
        sought(self) || self.fields.iter().any(|it| it.has(sought))
    }
}

/// From `-1-2 3 -4:5:6.5`, each of whose three parts has its own sign.
fn interval(text: &str) -> Option<Cow<'_, str>> {
    let signed = |part: &str, between: char, units: &str| {
        let (sign, rest) = part.split_at(usize::from(part.starts_with('-')));
        String::from_iter(
            rest.split(between).zip(units.chars()).map(|(n, unit)| format!("{sign}{n}{unit}")),
        )
    };
    let (months, rest) = text.split_once(' ')?;
    let (days, time) = rest.split_once(' ')?;
    Some(format!("P{}{days}DT{}", signed(months, '-', "YM"), signed(time, ':', "HMS")).into())
}
