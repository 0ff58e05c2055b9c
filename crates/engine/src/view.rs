//! One side as the comparison sees it: filtered, with its columns chosen and renamed.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::BooleanArray;
use arrow_schema::SchemaRef;
use arrow_select::filter::filter;

use crate::batch::Batch;
use crate::context::Context;
use crate::filter::Predicate;
use crate::shape::{shape, with_unique_names};
use crate::storage::BUCKETS;
use crate::{
    Batches, DecimalMark, ErrorKind, Footprint, Notation, Picked, Reservation, Result, Side,
    SideId, Table, Warning,
};

pub(crate) struct View<'c> {
    context: Context<'c>,
    pub side: SideId,
    table: Arc<dyn Table>,
    parts: OnceLock<usize>,
    pub schema: SchemaRef,
    /// The table's column behind each of the schema's.
    pub sources: Vec<usize>,
    /// What the table calls them.
    pub own_names: Vec<String>,
    footprints: Vec<Footprint>,
    predicates: Vec<Predicate>,
    pub picked: Option<Arc<Picked>>,
    pub notation: Notation,
    column_notations: Vec<Notation>,
    pub customary_decimal: Option<DecimalMark>,
    /// Rows kept in memory, by part. While there are any, only those rows are asked for.
    pub kept: HashMap<usize, Vec<Kept>>,
}

pub(crate) struct Kept {
    pub rows: Vec<u32>,
    pub batch: Batch,
    pub reservation: Reservation,
}

/// The batches of one read, of which none is empty. Nothing may be asked of it after a failure.
pub(crate) type Reading<'a> = Box<dyn Iterator<Item = Result<Batch>> + 'a>;

/// Which rows of a part to read.
enum Rows<'a> {
    All,
    At(&'a [u32]),
    /// Those that pass the filter, and are picked.
    Passing,
}

/// One part of one side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PartId {
    pub side: SideId,
    pub part: usize,
}

/// A row's part and its place there, after the filter. Ids ascend in the side's order.
pub(crate) type RowId = u64;

pub(crate) fn row_id(part: usize, row: u32) -> RowId {
    (part as u64) << 32 | u64::from(row)
}

pub(crate) fn part_of(row: RowId) -> usize {
    (row >> 32) as usize
}

impl<'c> View<'c> {
    pub fn new(
        context: Context<'c>,
        id: SideId,
        side: Side,
        empty_is_null: bool,
        warnings: &mut Vec<Warning>,
    ) -> Result<View<'c>> {
        let fields = with_unique_names(&side.table.schema(), id, warnings);
        let shaped = shape(&side, &fields).map_err(|error| error.at(id));
        let (sources, schema) = shaped?;
        let predicates = (side.filter.iter())
            .map(|it| Predicate::new(context, &side, &fields, it, empty_is_null))
            .collect::<Result<_>>()
            .map_err(|error| error.at(id))?;
        let Side { table, picked, notation, column_notations, customary_decimal, .. } = side;
        Ok(View {
            footprints: sources.iter().map(|&source| table.footprint(source)).collect(),
            own_names: sources.iter().map(|&source| fields[source].name().clone()).collect(),
            context,
            side: id,
            table,
            parts: OnceLock::new(),
            schema,
            sources,
            predicates,
            picked,
            notation,
            column_notations,
            customary_decimal,
            kept: HashMap::new(),
        })
    }

    pub fn parts(&self) -> usize {
        *self.parts.get_or_init(|| self.table.parts())
    }

    pub fn has_part(&self, part: usize) -> bool {
        self.table.has_part(part)
    }

    pub fn likely_parts(&self) -> usize {
        self.table.likely_parts()
    }

    pub fn part_identity(&self, part: usize) -> Option<[u8; 32]> {
        self.table.part_identity(part)
    }

    pub fn column_identity(&self, column: usize) -> Option<&str> {
        self.table.column_identity(self.sources[column])
    }

    /// Whether both let the same rows of a part through, if they share it.
    pub fn filters_like(&self, other: &View) -> bool {
        let are_alike = |(this, that): (&Predicate, &Predicate)| {
            let column = self.table.column_identity(this.column);
            column.is_some()
                && column == other.table.column_identity(that.column)
                && this.tests_like(that)
        };
        self.predicates.len() == other.predicates.len()
            && self.predicates.iter().zip(&other.predicates).all(are_alike)
    }

    pub fn is_filtered(&self) -> bool {
        !self.predicates.is_empty() || self.picked.is_some()
    }

    /// Whether the rows alone may not show all that is known of their columns' notations.
    pub fn hides_evidence(&self) -> bool {
        self.is_filtered() || !self.column_notations.is_empty()
    }

    /// What is known of a column before any cell of it is read.
    pub fn notation_of(&self, column: usize) -> Notation {
        self.notation.or(self
            .column_notations
            .get(self.sources[column])
            .copied()
            .unwrap_or_default())
    }

    pub fn all_columns(&self) -> Vec<usize> {
        (0..self.sources.len()).collect()
    }

    /// A sorter's bucket for the row, such that a part is never split and buckets ascend.
    pub fn bucket_of(&self, row: RowId) -> usize {
        part_of(row) * BUCKETS / self.parts()
    }

    /// The most that reading any one column holds.
    fn heaviest_column(&self) -> usize {
        self.footprints.iter().map(|footprint| footprint.held).max().unwrap_or(0)
    }

    /// About what some columns of one row take, as far as the table knows.
    pub fn row_bytes(&self, columns: &[usize]) -> usize {
        columns.iter().map(|&column| self.footprints[column].per_row).sum()
    }

    /// The most that a read of some columns holds.
    pub fn held_by_a_read(&self, columns: &[usize]) -> usize {
        let all: usize = columns.iter().map(|&column| self.footprints[column].held).sum();
        let in_groups = 2 * self.context.storage.read_bytes + self.heaviest_column();
        all.min(in_groups) + self.table.held_by_a_read()
    }

    /// Cuts a list of columns into runs that one thread can afford to read together. Never none.
    pub fn groups(&self, columns: impl Iterator<Item = Option<usize>>) -> Vec<Range<usize>> {
        // No cut makes the heaviest any lighter.
        let affordable = self.context.storage.read_bytes + self.heaviest_column();
        let (mut groups, mut group, mut held) = (Vec::new(), 0..0, 0);
        for column in columns {
            let more = column.map_or(0, |column| self.footprints[column].held);
            if held + more > affordable {
                groups.push(group.clone());
                (group.start, held) = (group.end, 0);
            }
            (group.end, held) = (group.end + 1, held + more);
        }
        groups.push(group);
        groups
    }

    /// The rows of a part that pass the filter, if that is known without reading it.
    pub fn known_rows(&self, part: usize) -> Option<u64> {
        self.table.rows_in(part).filter(|_| !self.is_filtered()).map(|rows| rows as u64)
    }

    pub fn count_rows(&self, part: usize) -> Result<usize> {
        if let Some(rows) = self.known_rows(part) {
            return Ok(rows as usize);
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
        self.batches(part, columns).try_for_each(|batch| each(batch?))
    }

    /// As `scan`, for a reader that may stop early.
    pub fn batches<'a>(&'a self, part: usize, columns: &'a [usize]) -> Reading<'a> {
        self.read(part, columns, Rows::Passing)
    }

    /// As `scan` of all columns, however many they are.
    pub fn read_whole(&self, part: usize, mut each: impl FnMut(Batch) -> Result<()>) -> Result<()> {
        let columns = self.all_columns();
        match self.groups(columns.iter().copied().map(Some)).len() {
            1 => self.scan(part, &columns, each),
            _ => {
                let rows = Vec::from_iter(0..self.count_rows(part)? as u32);
                self.fetch(part, &columns, &rows).try_for_each(|batch| each(batch?))
            }
        }
    }

    /// Reads all the rows of a part, whatever the filter says.
    pub fn scan_unfiltered(
        &self,
        part: usize,
        columns: &[usize],
        mut each: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        self.read(part, columns, Rows::All).try_for_each(|batch| each(batch?))
    }

    /// Reads `rows`, which ascend, of a part.
    pub fn fetch<'a>(&'a self, part: usize, columns: &'a [usize], rows: &'a [u32]) -> Reading<'a> {
        let groups = self.groups(columns.iter().copied().map(Some));
        if groups.len() == 1 || self.kept.contains_key(&part) {
            return self.fetch_together(part, columns, rows);
        }
        let most_rows = self.context.storage.read_bytes / self.row_bytes(columns).max(1);
        Box::new(rows.chunks(most_rows.max(1)).map(move |rows| {
            let mut whole = Batch { rows: rows.len(), columns: vec![None; self.sources.len()] };
            for group in groups.iter().map(|group| &columns[group.clone()]) {
                let pieces = self.fetch_together(part, group, rows).map(|it| it?.detached());
                let mut joined = Batch::concat(&pieces.collect::<Result<Vec<_>>>()?)?.columns;
                group.iter().for_each(|&column| whole.columns[column] = joined[column].take());
            }
            Ok(whole)
        }))
    }

    /// Fails as soon as it shows that the table does not give as many rows as are asked for.
    fn fetch_together<'a>(
        &'a self,
        part: usize,
        columns: &'a [usize],
        rows: &'a [u32],
    ) -> Reading<'a> {
        let (mut batches, mut due) = (self.pick(part, columns, rows), rows.len());
        let changed = || {
            let detail = "a second read gave other rows. Run the job again once writing has ended";
            Some(Err(ErrorKind::SourceChanged.error(detail).at(self.side)))
        };
        Box::new(std::iter::from_fn(move || {
            match batches.find(|it| !it.as_ref().is_ok_and(|it| it.rows == 0)) {
                Some(Ok(batch)) if batch.rows > due => changed(),
                Some(batch) => Some(batch.inspect(|batch| due -= batch.rows)),
                None if std::mem::take(&mut due) > 0 => changed(),
                None => None,
            }
        }))
    }

    fn pick<'a>(&'a self, part: usize, columns: &'a [usize], rows: &'a [u32]) -> Reading<'a> {
        let mut left = rows;
        let mut next_through = move |last: u32| {
            let count = left.partition_point(|&row| row <= last);
            left.split_off(..count).unwrap_or_default().iter()
        };
        if let Some(kept) = self.kept.get(&part) {
            Box::new(kept.iter().map(move |Kept { rows, batch, .. }| {
                let wanted = next_through(rows[rows.len() - 1]);
                let places = wanted.flat_map(|row| rows.binary_search(row)).map(|at| at as u32);
                batch.take(&self.schema, places)
            }))
        } else if self.is_filtered() {
            let mut end = 0;
            Box::new(self.read(part, columns, Rows::Passing).map(move |batch| {
                let (batch, start) = (batch?, end);
                end += batch.rows as u32;
                batch.take(&self.schema, next_through(end - 1).map(|row| row - start))
            }))
        } else {
            self.read(part, columns, Rows::At(rows))
        }
    }

    fn read<'a>(&'a self, part: usize, columns: &'a [usize], which: Rows<'a>) -> Reading<'a> {
        let (predicates, mut picked, rows) = match which {
            Rows::All => (&[][..], None, None),
            Rows::At(rows) => (&[][..], None, Some(rows)),
            Rows::Passing => {
                let picked =
                    self.picked.as_ref().map(|it| it.0.get(part).map_or(&[][..], |it| &it.rows));
                (&self.predicates[..], picked, None)
            }
        };
        if picked.is_some_and(<[u32]>::is_empty) {
            return Box::new(std::iter::empty());
        }
        let mut places = 0..;
        let mut wanted: Vec<usize> = columns.iter().map(|&column| self.sources[column]).collect();
        wanted.extend(predicates.iter().map(|predicate| predicate.column));
        wanted.sort_unstable();
        wanted.dedup();

        let failed = |error| Box::new(std::iter::once(Err(error))) as Batches;
        let reads = self.table.read(part, &wanted, rows).unwrap_or_else(failed);
        let batches = reads.map(move |read| {
            self.context.watch.check()?;
            let read = read.map_err(|error| error.at(self.side))?;
            let source = |column: usize| read.column(wanted.partition_point(|&it| it < column));
            let mut batch =
                Batch { rows: read.num_rows(), columns: vec![None; self.sources.len()] };
            for &column in columns {
                batch.columns[column] = Some(source(self.sources[column]).clone());
            }
            if predicates.is_empty() && picked.is_none() {
                return Ok(batch);
            }
            let mut passes = vec![true; batch.rows];
            for predicate in predicates {
                predicate.narrow(source(predicate.column), &mut passes);
            }
            if let Some(picked) = &mut picked {
                for (passes, place) in passes.iter_mut().filter(|it| **it).zip(&mut places) {
                    *passes = picked.first() == Some(&place);
                    *picked = &picked[usize::from(*passes)..];
                }
            }
            let passes = BooleanArray::from(passes);
            batch.map(passes.true_count(), |column| Ok(filter(column, &passes)?))
        });
        Box::new(batches.filter(|it| !it.as_ref().is_ok_and(|batch| batch.rows == 0)))
    }
}
