//! The counts for each combination of the values of `segment_by`.

use diffgate_engine::{self as engine, A, B};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use utoipa::ToSchema;

use super::clusters::value_in_words;
use super::summary::name;

pub(super) const MOST_LISTED: usize = 1000;

/// Exact counts for the rows that share some values. Both rows of a pair count under A's.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Segment {
    /// By column. One of over 200 bytes is cut, and ends with `…`.
    #[schema(value_type = Object, examples(json!({"tenant": "acme"})))]
    pub values: Map<String, Json>,
    pub row_count_a: u64,
    pub row_count_b: u64,
    pub only_in_a_count: u64,
    pub only_in_b_count: u64,
    pub changed_count: u64,
}

impl Segment {
    pub(super) fn new(columns: &[String], segment: &engine::Segment) -> Segment {
        let [only_in_a_count, only_in_b_count, changed_count] = segment.differing;
        Segment {
            values: columns.iter().cloned().zip(segment.values.iter().cloned()).collect(),
            row_count_a: segment.rows[A],
            row_count_b: segment.rows[B],
            only_in_a_count,
            only_in_b_count,
            changed_count,
        }
    }

    /// As in `region = EU and tenant = acme`.
    pub fn in_words(&self) -> String {
        values_in_words(&self.values)
    }

    pub fn differing_count(&self) -> u64 {
        self.only_in_a_count + self.only_in_b_count + self.changed_count
    }
}

/// A key that several rows of one side have.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RepeatedKey {
    /// `a` or `b`.
    pub side: String,
    /// Its cells by column name.
    #[schema(value_type = Object)]
    pub key: Map<String, Json>,
    pub rows: u64,
}

impl RepeatedKey {
    pub(super) fn new(columns: &[String], repeated: &engine::RepeatedKey) -> RepeatedKey {
        RepeatedKey {
            side: ["a", "b"][repeated.side].into(),
            key: columns.iter().cloned().zip(repeated.values.iter().cloned()).collect(),
            rows: repeated.rows,
        }
    }

    /// As in `id = 7: 3 rows in A`.
    pub fn in_words(&self) -> String {
        format!(
            "{}: {} rows in {}",
            values_in_words(&self.key),
            self.rows,
            self.side.to_uppercase()
        )
    }
}

fn values_in_words(values: &Map<String, Json>) -> String {
    let values =
        values.iter().map(|(column, it)| format!("{} = {}", name(column), value_in_words(it)));
    Vec::from_iter(values).join(" and ")
}
