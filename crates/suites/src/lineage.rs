//! Where a dbt model's differences may have come from.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::{Record, SuiteTable};

/// It keeps a long chain of models from making every page long.
const MOST_NAMED: usize = 50;

/// What each table of a suite reads, and whether its rows differ.
pub struct Lineage(HashMap<String, (Vec<String>, Option<bool>)>);

impl Lineage {
    pub fn new<'r>(records: impl Iterator<Item = &'r Record>) -> Lineage {
        let entry = |it: &Record| {
            (it.table.name.clone(), (it.parents.clone(), it.differing_rows.map(|rows| rows > 0)))
        };
        Lineage(records.map(entry).collect())
    }

    /// Fills in `inherited_from`. No difference gets through a table whose rows are the same.
    pub fn complete(&self, table: &mut SuiteTable) {
        let Some(found) = &mut table.inherited_from else { return };
        let (mut due, mut seen) = (VecDeque::from([&table.name]), HashSet::new());
        while let Some(name) = due.pop_front().filter(|_| found.len() < MOST_NAMED) {
            for parent in self.0.get(name).into_iter().flat_map(|(parents, _)| parents) {
                let differs = self.0.get(parent).and_then(|(_, differs)| *differs);
                if differs != Some(false) && seen.insert(parent) {
                    found.extend(differs.map(|_| parent.clone()));
                    due.push_back(parent);
                }
            }
        }
    }
}
