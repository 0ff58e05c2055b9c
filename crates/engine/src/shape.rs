//! A side's columns: made unique, chosen and renamed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};

use crate::names::Names;
use crate::types::{children, is_within};
use crate::{
    ErrorKind, MOST_LEVELS, Result, Side, SideId, Type, Warning, names, too_deep, without_lineage,
};

/// Rows are reported by column name, so a second `total` becomes `total_2`.
pub(crate) fn with_unique_names(
    schema: &Schema,
    side: SideId,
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
        let detail = format!("{side} repeats column names. The later copies are called {renamed}.");
        warnings.push(Warning { code: "repeated_names", detail });
    }
    fields
}

/// Applies `select`, `exclude` and `rename`.
pub(crate) fn shape(side: &Side, fields: &[FieldRef]) -> Result<(Vec<usize>, SchemaRef)> {
    let name = |at: usize| (at, fields[at].name().as_str());
    let all = Names::new((0..fields.len()).map(name));
    let mut sources: Vec<usize> = match &side.select {
        Some(names) => names.iter().map(|name| all.find(name, "select")).collect::<Result<_>>()?,
        None => (0..fields.len()).collect(),
    };
    let excluded = side.exclude.iter().map(|name| all.find(name, "exclude"));
    let excluded: HashSet<usize> = excluded.collect::<Result<_>>()?;
    sources.retain(|source| !excluded.contains(source));
    let (left, mut new_names) = (Names::new(sources.iter().copied().map(name)), HashMap::new());
    for (old, new) in &side.rename {
        new_names.insert(left.find(old, "rename")?, new);
    }

    let mut seen = HashSet::new();
    let shaped = sources.iter().map(|source| {
        let field = &fields[*source];
        let name = new_names.get(source).copied().unwrap_or(field.name());
        if !seen.insert(name) {
            let detail = format_args!("`select` and `rename` leave two columns called {name:?}");
            return Err(ErrorKind::InvalidRequest.error(detail));
        }
        check_comparable(field)?;
        let shaped = Field::clone(field).with_name(name).with_nullable(true);
        Ok(if name == field.name() { shaped } else { without_lineage(shaped) })
    });
    let schema = Schema::new(shaped.collect::<Result<Vec<_>>>()?);
    Ok((sources, Arc::new(schema)))
}

pub(crate) fn check_comparable(field: &Field) -> Result<()> {
    if !is_within(MOST_LEVELS, field.data_type()) {
        return Err(too_deep(format_args!("column {:?}", field.name())));
    }
    Type::of(field).filter(|_| !has_an_empty_struct(field)).map(drop).ok_or_else(|| {
        ErrorKind::SourceUnreadable.error(format_args!(
            "column {:?} has the type {}, which cannot be compared. Leave it out with `exclude`",
            field.name(),
            field.data_type()
        ))
    })
}

/// Rows are stored as Parquet, which has no such type.
fn has_an_empty_struct(field: &Field) -> bool {
    matches!(field.data_type(), DataType::Struct(fields) if fields.is_empty())
        || children(field.data_type()).iter().any(|it| has_an_empty_struct(it))
}
