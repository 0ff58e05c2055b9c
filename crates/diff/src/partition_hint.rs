//! The way out for a side whose path goes into a folder such as `day=2026-12-23`.
//!
//! Only the folders below a path become columns, so that side lacks a column which the other has.

use diffgate_engine::{A, B, Rules, Warning, bare_name};
use serde_json::json;

use crate::source::OpenSide;

/// One for each such column.
pub(crate) fn warnings(sides: [&OpenSide; 2], rules: &Rules) -> Vec<Warning> {
    let has = |side: &OpenSide, name: &str| {
        let (schema, chosen) = (side.side.table.schema(), side.side.chosen_columns());
        chosen.into_iter().flatten().any(|at| bare_name(schema.field(at).name()) == bare_name(name))
    };
    let mut warnings = Vec::new();
    for id in [A, B] {
        let input = sides[id].source.describe();
        let Some(file) = input.files.first().filter(|_| input.version.is_none()) else { continue };
        let table = sides[id].side.table.schema();
        let folders =
            file.path.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'));
        for (name, value) in folders.filter_map(|folder| folder.split_once('=')) {
            let is_ignored = rules.ignore_columns.iter().any(|it| bare_name(it) == bare_name(name));
            let is_there = table.index_of(name).is_ok() || has(sides[id], name);
            if is_ignored || is_there || !has(sides[id.other()], name) {
                continue;
            }
            let value = if rules.hides_cells() { "..." } else { value };
            let filter = json!([{"column": name, "op": "=", "value": value}]);
            let detail = format!(
                "The path of {id} goes into a folder that is named for {name:?}, so {id} lacks that \
                 column. Point it at the folder above, and give both sides `\"filter\": {filter}`. \
                 Or give {} `\"exclude\": {}`.",
                id.other(),
                json!([name]),
            );
            warnings.push(Warning { code: "partition_in_path", detail });
        }
    }
    warnings
}
