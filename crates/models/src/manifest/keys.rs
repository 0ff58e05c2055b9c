//! The keys that a project gives its tables.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::{Constraint, Manifest, Node, unquoted};

const IN_META: [&str; 2] = ["primary_key", "primary-key"];

/// Each test of uniqueness, with the argument that has its columns.
const TESTS: [(&str, &str); 4] = [
    ("unique", "column_name"),
    ("unique_combination_of_columns", "combination_of_columns"),
    ("expect_column_values_to_be_unique", "column_name"),
    ("expect_compound_columns_to_be_unique", "column_list"),
];

impl Manifest {
    /// By the id of the node that they test, the fewest columns first. A test of only some rows is none.
    pub(super) fn uniqueness_tests(&self) -> HashMap<&str, Vec<Vec<String>>> {
        let mut found = HashMap::<_, Vec<_>>::new();
        for node in self.nodes.values().filter(|it| it.config.r#where.is_null()) {
            if let Some((tested, test)) =
                node.attached_node.as_deref().zip(node.test_metadata.as_ref())
                && let Some((_, argument)) = TESTS.iter().find(|(name, _)| *name == test.name)
                && test.kwargs["row_condition"].is_null()
            {
                found.entry(tested).or_default().push(columns(&test.kwargs[argument]));
            }
        }
        found.values_mut().for_each(|keys| keys.sort_by_key(Vec::len));
        found
    }
}

impl Node {
    /// From its `meta`, its constraints, the `tested` keys and its `unique_key`, in that order.
    pub(super) fn keys(&self, tested: &[Vec<String>]) -> Vec<Vec<String>> {
        let in_meta = [&self.meta, &self.config.meta]
            .into_iter()
            .flat_map(|meta| IN_META.map(|it| columns(&meta[it])));
        let flagged =
            self.columns.iter().filter(|(_, it)| IN_META.iter().any(|flag| it.meta[flag] == true));
        let mut keys =
            Vec::from_iter(in_meta.chain([flagged.map(|(name, _)| name.clone()).collect()]));
        for kind in ["primary_key", "unique"] {
            let is_one = |constraint: &&Constraint| constraint.r#type == kind;
            keys.extend(
                self.constraints
                    .iter()
                    .filter(is_one)
                    .map(|it| columns(&it.columns.clone().into())),
            );
            let constrained =
                self.columns.iter().filter(|(_, it)| it.constraints.iter().any(|it| is_one(&it)));
            keys.extend(constrained.map(|(name, _)| vec![name.clone()]));
        }
        keys.extend_from_slice(tested);
        let mut unique_key = columns(&self.config.unique_key);
        // A snapshot has a row for each version of a key.
        if self.resource_type == "snapshot" && !unique_key.is_empty() {
            let since = self.config.snapshot_meta_column_names["dbt_valid_from"].as_str();
            unique_key.push(since.unwrap_or("dbt_valid_from").to_owned());
        }
        keys.push(unique_key);
        keys.retain(|key| !key.is_empty());
        keys
    }
}

/// From a name, names between commas, or a list. An expression passes for a name that no table has.
fn columns(given: &Json) -> Vec<String> {
    match given {
        Json::String(names) => names.split(',').map(|name| unquoted(name).to_owned()).collect(),
        Json::Array(names) => names.iter().flat_map(columns).collect(),
        _ => Vec::new(),
    }
}
