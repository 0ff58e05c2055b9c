//! The differences that a request allows.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;
use serde_with::skip_serializing_none;
use utoipa::openapi::schema::{ObjectBuilder, OneOfBuilder, Type};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

/// A gate fails every difference that it does not expressly allow.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    /// Limits that fail the gate when exceeded.
    pub fail: Option<Limits>,
    /// Limits that only warn.
    pub warn: Option<Limits>,
    pub schema: Option<SchemaLevels>,
    /// Under `distinct`, for rows whose copies differ in number.
    pub copies: Option<Level>,
    /// For a source that is known to hide data, as a `partly_hidden` warning says. Default: `warn`.
    pub partly_hidden: Option<Level>,
    /// Fails a side with fewer rows, a baseline too. Without it, two empty sides warn.
    pub min_rows: Option<u64>,
    /// With `segment_by`: a limit that is a share also holds in each segment, of that one's rows.
    pub per_segment: Option<bool>,
}

/// A removed, added or changed row that no limit in `fail` or `warn` covers fails the gate.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub only_in_a: Option<Limit>,
    pub only_in_b: Option<Limit>,
    /// In `join` and `ordered`.
    pub changed: Option<Limit>,
    /// The sum of those three, and it covers them all.
    pub different: Option<Limit>,
    /// By column, the rows in which it changed. It covers changes in the columns that it names.
    pub columns: Option<BTreeMap<String, Limit>>,
    /// In `join`, of both sides together. They are free unless limited.
    pub duplicate_keys: Option<Limit>,
    /// Likewise.
    pub null_keys: Option<Limit>,
}

/// What each kind of schema difference does to the verdict.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SchemaLevels {
    pub only_in_a: Option<Level>,
    pub only_in_b: Option<Level>,
    pub types: Option<Level>,
    /// Under `"schema_detail": "declared"`. Default: `warn`.
    pub declared: Option<Level>,
}

/// Default: `fail`, unless the field says otherwise.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    #[default]
    Fail,
    Warn,
    Ignore,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Count(u64),
    /// Of the larger side, in `SHARE_DECIMALS` decimals of a percent, so that nothing is rounded.
    Share(u64),
    Any,
}

const SHARE_DECIMALS: usize = 12;
const ONE_PERCENT: u64 = 10_u64.pow(SHARE_DECIMALS as u32);

impl Limit {
    /// The largest count that does not break it.
    pub fn most(self, rows: u64) -> u64 {
        match self {
            Limit::Count(most) => most,
            Limit::Share(share) => {
                let most = u128::from(rows) * u128::from(share) / u128::from(100 * ONE_PERCENT);
                most.try_into().unwrap_or(u64::MAX)
            }
            Limit::Any => u64::MAX,
        }
    }

    fn share(text: &str) -> Option<Limit> {
        let number = text.strip_suffix('%')?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{whole}{fraction:0<SHARE_DECIMALS$}");
        let is_plain = digits.bytes().all(|it| it.is_ascii_digit())
            && whole.len() + fraction.len() > 0
            && fraction.len() <= SHARE_DECIMALS;
        digits.parse().ok().filter(|_| is_plain).map(Limit::Share)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Limit::Count(most) => write!(out, "{most}"),
            Limit::Share(share) => {
                let (whole, fraction) = (share / ONE_PERCENT, share % ONE_PERCENT);
                let number = format!("{whole}.{fraction:0SHARE_DECIMALS$}");
                write!(out, "{}%", number.trim_end_matches('0').trim_end_matches('.'))
            }
            Limit::Any => out.write_str("any"),
        }
    }
}

impl Serialize for Limit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Limit::Count(most) => serializer.serialize_u64(*most),
            other => serializer.collect_str(other),
        }
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Limit, D::Error> {
        let limit = match Json::deserialize(deserializer)? {
            Json::String(text) if text == "any" => Some(Limit::Any),
            Json::String(text) => Limit::share(&text),
            other => other.as_u64().map(Limit::Count),
        };
        limit.ok_or_else(|| Error::custom(r#"must be a count, a share such as "0.5%", or "any""#))
    }
}

impl ToSchema for Limit {}

impl PartialSchema for Limit {
    fn schema() -> RefOr<Schema> {
        let count = ObjectBuilder::new().schema_type(Type::Integer).minimum(Some(0));
        let text = ObjectBuilder::new().schema_type(Type::String).pattern(Some("^(any|[0-9.]+%)$"));
        let about = r#"A count, a share of the larger side such as "0.5%", or "any"."#;
        OneOfBuilder::new().item(count).item(text).description(Some(about)).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_exact() {
        // In floats, 0.29 * 100 is less than 29.
        for (text, rows, most) in
            [("29%", 100, 29), ("0.5%", 1199, 5), ("250%", 2, 5), ("0%", 9, 0)]
        {
            let share = Limit::share(text).unwrap();
            assert_eq!((share.most(rows), share.to_string()), (most, text.to_owned()));
        }
        for text in
            ["5", "%", ".%", "-1%", "+1%", "1e2%", "1.2.3%", "0.0000000000001%", "99999999%"]
        {
            assert_eq!(Limit::share(text), None, "{text}");
        }
    }
}
