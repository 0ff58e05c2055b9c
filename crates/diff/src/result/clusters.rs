//! Where the differing rows gather, as a filter and as a sentence.

use diffgate_engine::{self as engine, Kind, Operator};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use utoipa::ToSchema;

use super::summary::name;
use crate::request::{self, RowKind};

/// Rows in which one kind of difference gathers, far beyond their share of the table.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Cluster {
    pub kind: RowKind,
    /// A `filter` on one or two columns: of side B for added rows, and else of side A.
    pub r#where: Vec<Criterion>,
    /// The part of that kind's rows that is inside, from 0 to 1.
    pub share: f64,
    /// The part of all that side's rows that is.
    pub base_share: f64,
    /// Whether either of those rests on a sample.
    pub sampled: bool,
    /// One sentence.
    #[schema(examples("All 397 changed rows have segment = gov, which is 20% of the table."))]
    pub detail: String,
}

/// One condition of a cluster's filter.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Criterion {
    pub column: String,
    pub op: request::Operator,
    /// Left out for `is_null`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
}

impl Cluster {
    /// `count` is the exact number of rows of its kind.
    pub(super) fn new(found: &engine::Cluster, count: u64) -> Cluster {
        let engine::Cluster { kind, examined, inside, base_share, is_base_sampled, .. } = *found;
        let (share, is_sampled) = (inside as f64 / examined as f64, examined < count);
        let what = match kind {
            Kind::OnlyInA => "removed",
            Kind::OnlyInB => "added",
            Kind::Changed => "changed",
        };
        let how_many = match (is_sampled, inside == examined) {
            (false, true) => "All".to_owned(),
            (false, false) => format!("{} of the", grouped(inside)),
            (true, true) => "Going by a sample, all".to_owned(),
            (true, false) => format!("Going by a sample, {} of the", percent(share)),
        };
        let base = match percent(base_share) {
            base if is_base_sampled && base_share >= 0.01 => format!("about {base}"),
            base => base,
        };
        let ending = if is_base_sampled && !is_sampled { ", going by a sample" } else { "" };
        let (count, filter) = (grouped(count), in_words(&found.filter));
        let criterion = |it: &engine::Condition| Criterion {
            column: it.column.clone(),
            op: it.operator.into(),
            value: it.values.first().cloned(),
        };
        Cluster {
            kind: kind.into(),
            r#where: found.filter.iter().map(criterion).collect(),
            share,
            base_share,
            sampled: is_sampled || is_base_sampled,
            detail: format!(
                "{how_many} {count} {what} rows have {filter}, which is {base} of the table{ending}."
            ),
        }
    }
}

fn in_words(filter: &[engine::Condition]) -> String {
    let value = |it: &engine::Condition| it.values.first().map(value_in_words).unwrap_or_default();
    let columns = filter.chunk_by(|this, next| this.column == next.column).map(|conditions| {
        let (first, last) = (&conditions[0], &conditions[conditions.len() - 1]);
        let (column, from, to) = (name(&first.column), value(first), value(last));
        match (first.operator, last.operator) {
            (Operator::IsNull, _) => format!("NULL in {column}"),
            (Operator::GreaterOrEqual, Operator::LessOrEqual) => {
                format!("{column} from {from} to {to}")
            }
            (Operator::GreaterOrEqual, Operator::Less) => {
                format!("{column} from {from} until {to}")
            }
            (Operator::GreaterOrEqual, _) => format!("{column} >= {from}"),
            (Operator::LessOrEqual, _) => format!("{column} <= {to}"),
            (Operator::Less, _) => format!("{column} < {to}"),
            _ => format!("{column} = {from}"),
        }
    });
    Vec::from_iter(columns).join(" and ")
}

/// Text is in quotes unless it is one plain word.
pub(super) fn value_in_words(value: &Json) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || "-_.:/+@".contains(it);
    match value {
        Json::Null => "NULL".to_owned(),
        Json::String(text) if text.chars().all(is_plain) && !["", "NULL"].contains(&&**text) => {
            name(text)
        }
        Json::String(text) => format!("\"{}\"", name(text)),
        other => name(&other.to_string()),
    }
}

/// Never 0% or 100% for a part that is neither.
fn percent(share: f64) -> String {
    match share * 100.0 {
        ..1.0 => "under 1%".to_owned(),
        percent => format!("{:.0}%", percent.min(99.0)),
    }
}

fn grouped(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), count % 1000),
    }
}
