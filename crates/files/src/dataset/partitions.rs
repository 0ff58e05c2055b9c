//! Folders named `k=v`, as columns.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use arrow_schema::{Field, Schema, SchemaRef};
use diffgate_engine::{
    Annotation, Condition, MemoryTable, Notation, Operator, Side, Type, batch_of, position_of,
    rows_that_pass,
};
use diffgate_support::Result;
use percent_encoding::percent_decode_str;

use crate::cast_exactly;
use crate::csv::untyped_field;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Clone)]
pub(super) struct Partitions {
    pub names: Vec<String>,
    /// For each file, the partitions in its path.
    values: Vec<Vec<Partition>>,
}

#[derive(Clone)]
pub(super) struct Partition {
    /// The position among the names.
    name: usize,
    pub value: Option<String>,
}

impl Partitions {
    pub fn new<'n>(files: impl Iterator<Item = &'n str>) -> Partitions {
        let unescaped =
            |text| percent_decode_str(text).decode_utf8().unwrap_or(text.into()).into_owned();
        let mut names: Vec<String> = Vec::new();
        let of_file = |file: &'n str| {
            let mut own: Vec<Partition> = Vec::new();
            let folders =
                file.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'));
            for (name, value) in
                folders.filter_map(|it| it.split_once('=')).filter(|(name, _)| !name.is_empty())
            {
                let name = unescaped(name);
                // A path that has a name twice gives two columns.
                let is_free =
                    |at: &usize| names[*at] == name && own.iter().all(|it| it.name != *at);
                let at = (0..names.len()).find(is_free).unwrap_or(names.len());
                names.extend((at == names.len()).then_some(name));
                own.push(Partition { name: at, value: (value != NULL).then(|| unescaped(value)) });
            }
            own
        };
        let values = files.map(of_file).collect();
        Partitions { names, values }
    }

    /// `None` if the file's path lacks it.
    pub fn get(&self, file: usize, name: usize) -> Option<&Partition> {
        self.values[file].iter().find(|partition| partition.name == name)
    }

    /// For each file, whether `filter` may pass a row of it; and the names that ruled some out.
    ///
    /// One file passes in any case, to give the columns.
    pub fn files_that_may_pass(
        &self,
        filter: &[Condition],
        notation: Notation,
    ) -> Result<(Vec<bool>, Vec<String>)> {
        let (files, mut deciding) = (0..self.values.len(), Vec::new());
        let mut may_pass = vec![true; files.len()];
        for condition in filter {
            let names = self.names.iter().map(String::as_str).enumerate();
            let Some(name) = position_of(&condition.column, names) else { continue };
            let values = files.clone().map(|file| self.get(file, name)?.value.as_deref());
            let values = Arc::new(StringViewArray::from_iter(values));
            let passes = passing(untyped_field(&self.names[name]), values, condition, notation)?;
            // A file whose path lacks the name may hold the column itself.
            for file in files.clone().filter(|&it| !passes[it] && self.get(it, name).is_some()) {
                may_pass[file] = false;
                deciding.push(name);
            }
            deciding.dedup();
        }
        if !may_pass.contains(&true) {
            may_pass.iter_mut().take(1).for_each(|first| *first = true);
        }
        Ok((may_pass, deciding.into_iter().map(|name| self.names[name].clone()).collect()))
    }

    /// `files` line up with the values, and still do afterwards.
    pub fn retain<T>(&mut self, files: &mut Vec<T>, mut keep: impl FnMut(&T) -> bool) {
        let both = std::mem::take(files).into_iter().zip(std::mem::take(&mut self.values));
        (*files, self.values) = both.filter(|(file, _)| keep(file)).unzip();
    }
}

/// A folder's value as one cell of `field`. `None` if that type does not hold it exactly.
pub(super) fn as_a_cell(value: &str, field: &Field) -> Option<ArrayRef> {
    let is_a_json_literal = serde_json::from_str(value)
        .is_ok_and(|it: serde_json::Value| it.is_number() || it.is_boolean());
    let text = match Annotation::of(field) {
        Some(Annotation::LooseJson) if !is_a_json_literal => serde_json::to_string(value).ok()?,
        _ => value.to_owned(),
    };
    let text: ArrayRef = Arc::new(StringViewArray::from_iter_values([text]));
    let cell = cast_exactly(&text, field.data_type()).ok()?;
    // Arrow's casts to the other types round or cut.
    if matches!(Type::of(field)?, Type::Untyped | Type::Text | Type::Integer | Type::Boolean) {
        return Some(cell);
    }
    let (column, values) = (field.name().clone(), vec![value.into()]);
    let is_the_same = Condition { column, operator: Operator::Equal, values };
    let passes = passing(field.clone(), cell.clone(), &is_the_same, Notation::default()).ok()?;
    passes[0].then_some(cell)
}

/// For each of `cells`, whether it meets the condition.
pub(crate) fn passing(
    field: Field,
    cells: ArrayRef,
    condition: &Condition,
    notation: Notation,
) -> Result<Vec<bool>> {
    let (schema, rows) = (SchemaRef::new(Schema::new(vec![field])), cells.len());
    let table = MemoryTable::new(schema.clone(), vec![batch_of(schema, vec![cells], rows)?]);
    let filter = vec![condition.clone()];
    rows_that_pass(&Side { filter, notation, ..Side::whole(Arc::new(table)) })
}
