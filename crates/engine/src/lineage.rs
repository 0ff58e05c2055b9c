//! Columns that are known to be one, though they have been renamed between two versions of a table.

use std::collections::HashMap;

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

/// B's names, with A's for the renamed columns. A pair goes by A's name, so a column keeps its own if
/// another of B has taken that.
pub(crate) fn names_as_in_a(fields: [&[FieldRef]; 2]) -> Vec<&str> {
    let in_a = names_by_lineage(fields[A].iter().map(|it| &**it));
    let mut names = Vec::from_iter(fields[B].iter().map(|it| it.name().as_str()));
    let (mut renamed, mut kept) = (HashMap::new(), Vec::new());
    for (at, field) in fields[B].iter().enumerate() {
        match lineage(field).and_then(|it| in_a.get(it)) {
            Some(&name) => drop(renamed.insert(name, at)),
            None => kept.push(names[at]),
        }
    }
    while let Some(name) = kept.pop() {
        kept.extend(renamed.remove(name).map(|at| names[at]));
    }
    renamed.into_iter().for_each(|(name, at)| names[at] = name);
    names
}

/// Of the `pairs`, the columns that have two names.
pub(crate) fn warning<'f>(pairs: impl Iterator<Item = [Option<&'f Field>; 2]>) -> Option<Warning> {
    let pairs = Vec::from_iter(pairs);
    let in_b = names_by_lineage(pairs.iter().filter_map(|it| it[B]));
    let mut all = Vec::from_iter(pairs.iter().filter_map(|pair| {
        let (name, partner) = (pair[A]?.name(), pair[B]?.name());
        let renamed = *in_b.get(lineage(pair[A]?)?).filter(|it| **it != name)?;
        Some(match renamed == partner {
            true => format!("{name:?} is {renamed:?} in B"),
            false => format!("{name:?} is {renamed:?} in B, but was paired with B's {partner:?}"),
        })
    }));
    if all.len() > MOST_NAMED {
        let more = all.drain(MOST_NAMED..).count();
        all.push(format!("and {more} more"));
    }
    let detail = format!("Columns were renamed, and go by A's names: {}.", all.join("; "));
    (!all.is_empty()).then_some(Warning { code: "renamed_columns", detail })
}

fn lineage(field: &Field) -> Option<&str> {
    field.metadata().get(KEY).map(String::as_str)
}

fn names_by_lineage<'f>(fields: impl Iterator<Item = &'f Field>) -> HashMap<&'f str, &'f str> {
    fields.filter_map(|it| Some((lineage(it)?, it.name().as_str()))).collect()
}
