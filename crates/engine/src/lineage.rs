//! Columns that are known to be one, though they have been renamed between two versions of a table.

use std::collections::{HashMap, HashSet};

use arrow_schema::{Field, FieldRef};

use crate::{A, B, Warning};

const KEY: &str = "diffgate:lineage";
const MOST_NAMED: usize = 20;

/// Fields of one `lineage` pair, whatever their names.
pub fn with_lineage(mut field: Field, lineage: String) -> Field {
    field.metadata_mut().insert(KEY.to_owned(), lineage);
    field
}

/// For a column that the caller renames, and so pairs by hand.
pub fn without_lineage(mut field: Field) -> Field {
    field.metadata_mut().remove(KEY);
    field
}

/// B's names, with A's for the renamed columns. A pair goes by A's name, so none is given if that would
/// leave B with two of one.
pub(crate) fn names_as_in_a(fields: [&[FieldRef]; 2]) -> Vec<&str> {
    let in_a = HashMap::<_, _>::from_iter(
        fields[A].iter().filter_map(|it| Some((it.metadata().get(KEY)?, it.name()))),
    );
    let as_in_a =
        |field: &'_ FieldRef| field.metadata().get(KEY).and_then(|it| in_a.get(it).copied());
    let names =
        Vec::from_iter(fields[B].iter().map(|it| as_in_a(it).unwrap_or(it.name()).as_str()));
    match in_a.is_empty() || HashSet::<_>::from_iter(&names).len() == names.len() {
        true => names,
        false => fields[B].iter().map(|it| it.name().as_str()).collect(),
    }
}

/// Of the `pairs`, those that are one column under two names.
pub(crate) fn warning<'f>(pairs: impl Iterator<Item = [Option<&'f Field>; 2]>) -> Option<Warning> {
    let renamed = pairs.filter_map(|[a, b]| a.zip(b)).filter(|(a, b)| {
        a.name() != b.name()
            && a.metadata().get(KEY).is_some_and(|it| b.metadata().get(KEY) == Some(it))
    });
    let mut all =
        Vec::from_iter(renamed.map(|(a, b)| format!("{:?} is {:?} in B", a.name(), b.name())));
    if all.len() > MOST_NAMED {
        let more = all.drain(MOST_NAMED..).count();
        all.push(format!("and {more} more"));
    }
    let detail = format!("Renamed columns were paired, and go by A's names: {}.", all.join(", "));
    (!all.is_empty()).then_some(Warning { code: "renamed_columns", detail })
}
