//! PostgreSQL's types. Each is cast to one of the few whose binary form `copy` reads.

use arrow_schema::{DataType, Field, TimeUnit};
use diffgate_engine::{Type, with_declared_digits};

use crate::column::*;
use crate::sql::fill;

/// Any other collation may be blind to case, and is slower to sort by.
const BYTEWISE: &str = "{} collate \"C\"";
const AS_TEXT: &str = "{}::text collate \"C\"";
/// JSON would lose the bounds that an array shows if it does not start at 1, so that one is a string.
const GRID_AS_JSON: &str =
    "(case left({}::text, 1) when '[' then to_jsonb({}::text) else to_jsonb({}) end)";

/// From each column's type, table and number, through all domains and arrays to a [`PgType`].
pub(super) const LOOK_UP: &str = "with recursive steps(nth, step, shown, oid, modifier, arrays, declared) as (
        select nth, 0, format_type(type, null), coalesce(atttypid, type), coalesce(atttypmod, -1), 0,
            coalesce(attndims, 0)::int4
        from unnest($1::oid[], $2::oid[], $3::int2[]) with ordinality asked(type, relation, number, nth)
        left join pg_catalog.pg_attribute on attrelid = relation and attnum = number
    union all
        select nth, step + 1, shown, case typtype when 'd' then typbasetype else typelem end,
            greatest(modifier, typtypmod), arrays + (typtype <> 'd')::int4, greatest(declared, typndims)
        from steps join pg_catalog.pg_type using (oid) where typtype = 'd' or typinput = 'array_in'::regproc
    )
    select distinct on (nth) shown, modifier, greatest(arrays, least(arrays * 2, declared)) as dimensions,
        case when typtype = 'e' then 'enum'
            when typnamespace = 'pg_catalog'::regnamespace or typname = 'citext' then typname::text
            else '' end as base
    from steps join pg_catalog.pg_type using (oid) order by nth, step desc";

#[derive(sqlx::FromRow)]
pub(super) struct PgType {
    pub shown: String,
    /// What is at the bottom. Empty for a user's own type.
    base: String,
    /// As declared, or else -1.
    modifier: i32,
    dimensions: i32,
}

impl PgType {
    pub fn column(&self) -> Column {
        match (self.dimensions, self.scalar()) {
            (0, Some((field, cast))) => self.scalar_column(field, cast),
            // As `psql` shows it, which a cast to text need not be.
            (0, None) => {
                let shown = "case when num_nulls({}) = 0 then format('%s', {}) end";
                Column::text(&fill(BYTEWISE, shown), "{}").unknown()
            }
            (1, Some((item, cast))) => array(item, cast),
            (1, None) => array(of(DataType::Utf8), "text").unknown(),
            // A list in Arrow has one depth.
            _ => Column::json(&fill(AS_TEXT, GRID_AS_JSON), "{}"),
        }
    }

    fn scalar_column(&self, field: Field, cast: &str) -> Column {
        match (self.base.as_str(), cast) {
            ("text" | "varchar", _) => Column::text(AS_TEXT, "{}").plain_text(),
            ("json", _) => Column::json(AS_TEXT, "{}"),
            ("jsonb", _) => Column::plain(field, "jsonb").read_as(AS_TEXT),
            (_, "text") => Column::text(AS_TEXT, "{}"),
            // `=` takes a month for 30 days.
            (_, "interval") => Column::new(field).identified(cast, AS_TEXT),
            ("money" | "oid", _) => {
                let read = format!("{{}}::{cast}");
                Column::new(field).read_as(&read).identified("number", &read)
            }
            (_, "int8") => Column::plain(field, "number"),
            (_, "numeric") => Column::plain(field, "number").in_order_if("{} <> 'NaN'"),
            (_, "float4" | "float8") => Column::plain(field, cast).in_order_if("{} <> 'NaN'"),
            _ => Column::plain(field, cast),
        }
    }

    /// What its cells become, and the type that it travels as.
    fn scalar(&self) -> Option<(Field, &str)> {
        // The low eleven bits are the scale, which may be negative.
        let declared =
            (self.modifier >= 4).then(|| self.modifier - 4).map(|it| (it >> 16, it << 21 >> 21));
        let number = |of: Type| match declared {
            // Parquet's longest decimals have 76 digits.
            Some((precision @ ..=76, scale)) if (0..=precision).contains(&scale) => {
                with_declared_digits(written(of), precision as u8, scale as i8)
            }
            _ => written(of),
        };
        let itself = self.base.as_str();
        Some(match itself {
            "bool" => (of(DataType::Boolean), itself),
            "int2" | "int4" | "int8" | "oid" => (of(DataType::Int64), "int8"),
            "float4" => (of(DataType::Float32), itself),
            "float8" => (of(DataType::Float64), itself),
            // Any of them may be NaN.
            "numeric" if declared.is_some_and(|(_, scale)| scale <= 0) => {
                (number(Type::Integer), itself)
            }
            "numeric" | "money" => (number(Type::Decimal), "numeric"),
            // The cast drops the padding of CHAR.
            "text" | "varchar" | "bpchar" | "char" | "name" | "citext" | "enum" => {
                (of(DataType::Utf8), "text")
            }
            "json" | "jsonb" => (json(), "text"),
            "bytea" => (of(DataType::Binary), itself),
            "uuid" => (uuid(), itself),
            "date" => (of(DataType::Date32), itself),
            "time" => (of(DataType::Time64(TimeUnit::Microsecond)), itself),
            "timestamp" => (timestamp(false), itself),
            "timestamptz" => (timestamp(true), itself),
            "interval" => (written(Type::Interval), itself),
            _ => return None,
        })
    }
}

fn array(item: Field, cast: &str) -> Column {
    let (family, read) = (format!("{:?}[] as {cast}", Type::of(&item)), format!("{{}}::{cast}[]"));
    Column::new(list(item)).read_as(&read).spelled(family, &fill(AS_TEXT, &read))
}
