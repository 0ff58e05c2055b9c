//! Folders named `k=v`, as columns.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use arrow_schema::{Schema, SchemaRef};
use diffgate_engine::{
    Condition, Dialect, MemoryTable, Result, Side, batch_of, loosely_equal, rows_that_pass,
};
use percent_encoding::percent_decode_str;

use crate::csv::untyped_field;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct Partitions {
    pub names: Vec<String>,
    /// For each file, its value of each name. A row may end early.
    values: Vec<Vec<Option<String>>>,
}

impl Partitions {
    pub fn new<'n>(files: impl Iterator<Item = &'n str>) -> Partitions {
        let unescaped =
            |text| percent_decode_str(text).decode_utf8().unwrap_or(text.into()).into_owned();
        let mut names: Vec<String> = Vec::new();
        let of_file = |file: &'n str| {
            let mut values = Vec::new();
            let folders =
                file.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'));
            for (name, value) in
                folders.filter_map(|it| it.split_once('=')).filter(|(name, _)| !name.is_empty())
            {
                let name = unescaped(name);
                let at = names.iter().position(|known| *known == name).unwrap_or(names.len());
                names.extend((at == names.len()).then_some(name));
                values.resize(values.len().max(at + 1), None);
                values[at] = (value != NULL).then(|| unescaped(value));
            }
            values
        };
        let values = files.map(of_file).collect();
        Partitions { names, values }
    }

    pub fn value(&self, file: usize, name: usize) -> Option<&str> {
        self.values[file].get(name)?.as_deref()
    }

    /// Drops the files that `filter` rules out. One stays in any case, to give the columns.
    pub fn prune<T>(
        &mut self,
        files: &mut Vec<T>,
        filter: &[Condition],
        dialect: Dialect,
    ) -> Result<()> {
        let is_ours =
            |it: &&Condition| self.names.iter().any(|name| loosely_equal(name, &it.column));
        let filter: Vec<_> = filter.iter().filter(is_ours).cloned().collect();
        if filter.is_empty() {
            return Ok(());
        }
        let schema: SchemaRef =
            Schema::new(self.names.iter().map(untyped_field).collect::<Vec<_>>()).into();
        let column = |name| -> ArrayRef {
            Arc::new(
                (0..files.len()).map(|file| self.value(file, name)).collect::<StringViewArray>(),
            )
        };
        let batch =
            batch_of(schema.clone(), (0..self.names.len()).map(column).collect(), files.len())?;
        let table = Arc::new(MemoryTable::new(schema, vec![batch]));
        let mut passes = rows_that_pass(&Side { filter, dialect, ..Side::whole(table) })?;
        passes[0] |= !passes.contains(&true);
        let mut passes = passes.into_iter();
        self.retain(files, |_| passes.next() == Some(true));
        Ok(())
    }

    /// `files` line up with the values, and still do afterwards.
    pub fn retain<T>(&mut self, files: &mut Vec<T>, mut keep: impl FnMut(&T) -> bool) {
        let both = std::mem::take(files).into_iter().zip(std::mem::take(&mut self.values));
        (*files, self.values) = both.filter(|(file, _)| keep(file)).unzip();
    }
}
