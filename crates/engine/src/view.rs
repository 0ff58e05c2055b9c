//! One side as the comparison sees it: filtered, with its columns chosen and renamed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, UInt32Array};
use arrow_schema::{Field, FieldRef, Schema, SchemaRef};
use arrow_select::filter::filter;
use arrow_select::take::take;

use crate::context::Context;
use crate::filter::Predicate;
use crate::storage::{BUCKETS, Reservation};
use crate::{Dialect, ErrorKind, Result, Side, Table, Type, Warning, names};

pub(crate) struct View<'c> {
    context: Context<'c>,
    pub label: &'static str,
    table: Arc<dyn Table>,
    pub schema: SchemaRef,
    /// The table's column behind each of the schema's.
    sources: Vec<usize>,
    predicates: Vec<Predicate>,
    pub dialect: Dialect,
    /// Rows kept in memory, by part. While there are any, only those rows are asked for.
    pub kept: HashMap<usize, Vec<Kept<'c>>>,
}

/// Some consecutive rows of a read. Only the columns that were asked for are there.
#[derive(Clone)]
pub(crate) struct Batch {
    pub rows: usize,
    pub columns: Vec<Option<ArrayRef>>,
}

pub(crate) struct Kept<'c> {
    pub rows: Vec<u32>,
    pub batch: Batch,
    pub _reservation: Reservation<'c>,
}

/// A row's part and its place there, after the filter. Ids ascend in the side's order.
pub(crate) type RowId = u64;

pub(crate) fn row_id(part: usize, row: u32) -> RowId {
    (part as u64) << 32 | u64::from(row)
}

pub(crate) fn part_of(row: RowId) -> usize {
    (row >> 32) as usize
}

impl Batch {
    pub fn column(&self, index: usize) -> &ArrayRef {
        self.columns[index].as_ref().expect("a stage reads only the columns that it asked for")
    }

    pub fn map(
        &self,
        rows: usize,
        change: impl Fn(&ArrayRef) -> Result<ArrayRef>,
    ) -> Result<Batch> {
        let columns = self.columns.iter().map(|column| column.as_ref().map(&change).transpose());
        Ok(Batch { rows, columns: columns.collect::<Result<_>>()? })
    }

    /// About how much memory each row would take on its own.
    pub fn row_bytes(&self) -> Vec<usize> {
        let mut bytes = vec![0; self.rows];
        let mut in_every_row = 0;
        for column in self.columns.iter().flatten() {
            let views = (column.as_string_view_opt().map(|texts| texts.views()))
                .or_else(|| column.as_binary_view_opt().map(|binaries| binaries.views()));
            match views {
                Some(views) => {
                    in_every_row += size_of::<u128>();
                    bytes
                        .iter_mut()
                        .zip(views)
                        .for_each(|(sum, &view)| *sum += view as u32 as usize);
                }
                None => in_every_row += column.get_buffer_memory_size() / self.rows.max(1),
            }
        }
        bytes.iter_mut().for_each(|sum| *sum += in_every_row);
        bytes
    }

    /// The rows at `wanted`, with no column left as a dictionary.
    fn take(&self, wanted: impl Iterator<Item = u32>) -> Result<Batch> {
        let wanted = UInt32Array::from_iter_values(wanted);
        self.map(wanted.len(), |column| {
            let taken = take(column, &wanted, None)?;
            Ok(match taken.as_any_dictionary_opt() {
                Some(dictionary) => take(dictionary.values(), dictionary.keys(), None)?,
                None => taken,
            })
        })
    }
}

impl<'c> View<'c> {
    pub fn new(
        context: Context<'c>,
        label: &'static str,
        side: Side,
        empty_is_null: bool,
        warnings: &mut Vec<Warning>,
    ) -> Result<View<'c>> {
        let fields = with_unique_names(&side.table.schema(), label, warnings);
        let shaped = shape(&side, &fields).map_err(|error| error.at(label));
        let (sources, schema) = shaped?;
        let predicates = (side.filter.iter())
            .map(|it| Predicate::new(context, &side, &fields, it, empty_is_null))
            .collect::<Result<_>>()
            .map_err(|error| error.at(label))?;
        let Side { table, dialect, .. } = side;
        Ok(View {
            context,
            label,
            table,
            schema,
            sources,
            predicates,
            dialect,
            kept: HashMap::new(),
        })
    }

    pub fn parts(&self) -> usize {
        self.table.parts()
    }

    pub fn is_filtered(&self) -> bool {
        !self.predicates.is_empty()
    }

    pub fn all_columns(&self) -> Vec<usize> {
        (0..self.sources.len()).collect()
    }

    /// A sorter's bucket for the row, such that a part is never split and buckets ascend.
    pub fn bucket_of(&self, row: RowId) -> usize {
        part_of(row) * BUCKETS / self.parts()
    }

    pub fn count_rows(&self, part: usize) -> Result<usize> {
        if let Some(rows) = self.table.rows_in(part).filter(|_| !self.is_filtered()) {
            return Ok(rows);
        }
        let mut rows = 0;
        self.scan(part, &[], |batch| {
            rows += batch.rows;
            Ok(())
        })?;
        Ok(rows)
    }

    /// Reads all the rows of a part that pass the filter.
    pub fn scan(
        &self,
        part: usize,
        columns: &[usize],
        mut each: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        self.read(part, columns, &self.predicates, None, &mut each)
    }

    /// Reads all the rows of a part, whatever the filter says.
    pub fn scan_unfiltered(
        &self,
        part: usize,
        columns: &[usize],
        mut each: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        self.read(part, columns, &[], None, &mut each)
    }

    /// Reads `rows`, which ascend, of a part.
    pub fn fetch(
        &self,
        part: usize,
        columns: &[usize],
        rows: &[u32],
        mut each: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let mut left = rows;
        let mut next_through = |last: u32| {
            let count = left.partition_point(|&row| row <= last);
            left.split_off(..count).unwrap_or_default().iter()
        };
        let mut fetched = 0;
        let mut deliver = |batch: Batch| {
            fetched += batch.rows;
            if batch.rows == 0 { Ok(()) } else { each(batch) }
        };
        if let Some(kept) = self.kept.get(&part) {
            for Kept { rows, batch, .. } in kept {
                let wanted = next_through(rows[rows.len() - 1]);
                deliver(batch.take(wanted.map(|row| rows.partition_point(|it| it < row) as u32))?)?;
            }
        } else if self.is_filtered() {
            let mut start = 0;
            self.scan(part, columns, |batch| {
                let end = start + batch.rows as u32;
                deliver(batch.take(next_through(end - 1).map(|row| row - start))?)?;
                start = end;
                Ok(())
            })?;
        } else {
            self.read(part, columns, &[], Some(rows), &mut deliver)?;
        }
        if fetched != rows.len() {
            let detail = "a second read gave other rows. Run the job again once writing has ended";
            return Err(ErrorKind::SourceChanged.error(detail).at(self.label));
        }
        Ok(())
    }

    /// Never gives an empty batch.
    fn read(
        &self,
        part: usize,
        columns: &[usize],
        predicates: &[Predicate],
        rows: Option<&[u32]>,
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let mut wanted: Vec<usize> = columns.iter().map(|&column| self.sources[column]).collect();
        wanted.extend(predicates.iter().map(|predicate| predicate.column));
        wanted.sort_unstable();
        wanted.dedup();

        for read in self.table.read(part, &wanted, rows).map_err(|error| error.at(self.label))? {
            self.context.watch.check()?;
            let read = read.map_err(|error| error.at(self.label))?;
            let source = |column: usize| read.column(wanted.partition_point(|&it| it < column));
            let mut batch =
                Batch { rows: read.num_rows(), columns: vec![None; self.sources.len()] };
            for &column in columns {
                batch.columns[column] = Some(source(self.sources[column]).clone());
            }
            if !predicates.is_empty() {
                let mut passes = vec![true; batch.rows];
                for predicate in predicates {
                    predicate.narrow(source(predicate.column), &mut passes);
                }
                let passes = BooleanArray::from(passes);
                batch = batch.map(passes.true_count(), |column| Ok(filter(column, &passes)?))?;
            }
            if batch.rows > 0 {
                each(batch)?;
            }
        }
        Ok(())
    }
}

/// Rows are reported by column name, so a second `total` becomes `total_2`.
fn with_unique_names(schema: &Schema, label: &str, warnings: &mut Vec<Warning>) -> Vec<FieldRef> {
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
fn shape(side: &Side, fields: &[FieldRef]) -> Result<(Vec<usize>, SchemaRef)> {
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
    Type::of(field).map(drop).ok_or_else(|| {
        ErrorKind::SourceUnreadable.error(format!(
            "column {:?} has the type {}, which cannot be compared. Leave it out with `exclude`",
            field.name(),
            field.data_type()
        ))
    })
}
