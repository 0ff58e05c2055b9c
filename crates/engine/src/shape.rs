//! A side's columns: made unique, chosen and renamed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{Field, FieldRef, Schema, SchemaRef};

use crate::types::is_within;
use crate::{ErrorKind, MOST_LEVELS, Result, Side, Type, Warning, names, too_deep};

/// Rows are reported by column name, so a second `total` becomes `total_2`.
pub(crate) fn with_unique_names(
    schema: &Schema,
    label: &str,
    warnings: &mut Vec<Warning>,
) -> Vec<FieldRef> {
    let mut taken: HashSet<String> = schema.fields().iter().map(|it| it.name().clone()).collect();
    let mut copies: HashMap<&str, usize> = HashMap::new();
    let mut renamed = Vec::new();
    let mut fields = schema.fields().to_vec();
    for (field, original) in fields.iter_mut().zip(schema.fields()) {
        let copy = copies.entry(original.name()).and_modify(|copy| *copy += 1).or_insert(1);
        if *copy > 1 {
            while !taken.insert(format!("{}_{copy}", original.name())) {
                *copy += 1;
            }
            renamed.push(format!("{}_{copy}", original.name()));
            *field = Arc::new(Field::clone(field).with_name(&renamed[renamed.len() - 1]));
        }
    }
    if !renamed.is_empty() {
        let renamed = names::list(&renamed.iter().map(String::as_str).collect::<Vec<_>>());
        let detail =
            format!("{label} repeats column names. The later copies are called {renamed}.");
        warnings.push(Warning { code: "repeated_names", detail });
    }
    fields
}

/// Applies `select`, `exclude` and `rename`.
pub(crate) fn shape(side: &Side, fields: &[FieldRef]) -> Result<(Vec<usize>, SchemaRef)> {
    let find = |wanted: &String, field: &str, among: &[usize]| {
        names::find(wanted, field, among.iter().map(|&at| (at, fields[at].name().as_str())))
    };
    let all: Vec<usize> = (0..fields.len()).collect();
    let mut sources = match &side.select {
        Some(names) => {
            names.iter().map(|name| find(name, "select", &all)).collect::<Result<_>>()?
        }
        None => all.clone(),
    };
    for name in &side.exclude {
        let excluded = find(name, "exclude", &all)?;
        sources.retain(|&source| source != excluded);
    }
    let mut new_names = HashMap::new();
    for (old, new) in &side.rename {
        new_names.insert(find(old, "rename", &sources)?, new);
    }

    let mut seen = HashSet::new();
    let shaped = sources.iter().map(|source| {
        let field = &fields[*source];
        let name = new_names.get(source).copied().unwrap_or(field.name());
        if !seen.insert(name) {
            let detail = format!("`select` and `rename` leave two columns called {name:?}");
            return Err(ErrorKind::InvalidRequest.error(detail));
        }
        check_comparable(field)?;
        Ok(Field::clone(field).with_name(name).with_nullable(true))
    });
    let schema = Schema::new(shaped.collect::<Result<Vec<_>>>()?);
    Ok((sources, Arc::new(schema)))
}

pub(crate) fn check_comparable(field: &Field) -> Result<()> {
    if !is_within(MOST_LEVELS, field.data_type()) {
        return Err(too_deep(format_args!("column {:?}", field.name())));
    }
    Type::of(field).map(drop).ok_or_else(|| {
        ErrorKind::SourceUnreadable.error(format!(
            "column {:?} has the type {}, which cannot be compared. Leave it out with `exclude`",
            field.name(),
            field.data_type()
        ))
    })
}
