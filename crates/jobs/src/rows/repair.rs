//! The rows that would make one side, the target, equal to the other, the source.
//!
//! It has `_op`, and then the columns that both sides have, under the target's own names. A row to
//! delete has only its key. That and a row to update have the key as the target spells it.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{RecordBatch, StringArray, new_null_array};
use arrow_schema::Field;
use diffgate_diff::{Code, Problem};
use diffgate_engine::{A, B, Cell, Kind, Notation, Rows, SideId, Type};
use diffgate_files::{cast_exactly, damaged};
use diffgate_support::Result;

use super::export::{Column, batch_of_columns, free_name, own_column};
use super::loading::{Loading, as_text, for_loading};
use super::{ExportFormat, StoredRows};

/// A column that both sides have.
struct Shared {
    positions: [usize; 2],
    is_key: bool,
    /// The source's, if that writes days or decimals in a way of its own.
    notation: Option<Notation>,
}

impl StoredRows {
    /// The rows that a repair has. Fails unless it would be whole and right.
    pub fn count_a_repair(&self) -> Result<u64, Problem> {
        let (layout, Some(keys)) = (self.layout(), &self.result.keys) else {
            let detail = "a repair needs rows that were compared by a key. Run the job with `on`, on sides that can be compared";
            return Err(Code::InvalidRequest.problem(detail));
        };
        let excused: u64 = layout.excused.iter().flatten().sum();
        let due = Kind::ALL.map(|kind| self.total_count(kind.into())).iter().sum::<u64>() - excused;
        let stored = Kind::ALL.map(|kind| self.unexcused_count(kind)).iter().sum::<u64>();
        let names =
            self.shared_columns(A).into_iter().map(|it| &layout.columns[A][it.positions[A]].name);
        if self.hides_any(names) {
            let detail = "some columns are redacted. Run the job again without `redact`";
            Err(Code::NotRepairable.problem(detail))
        } else if keys.duplicates_a + keys.duplicates_b > 0 {
            let detail = "some keys are repeated, so a key does not say which row to repair. Run the \
                job again with a key that is unique";
            Err(Code::NotRepairable.problem(detail))
        } else if stored < due {
            Err(Code::RowsTruncated.problem(format!(
                "the job stored {stored} of the {due} rows to repair. Run it again with `\"limit\": \
                 0`, and without `store_rows`"
            )))
        } else {
            Ok(due)
        }
    }

    fn unexcused_count(&self, kind: Kind) -> u64 {
        self.segments(kind).iter().filter(|segment| !segment.excused).map(|it| it.rows).sum()
    }

    fn shared_columns(&self, target: SideId) -> Vec<Shared> {
        let (layout, inputs, source) = (self.layout(), &self.result.inputs, target.other());
        let in_the_source: HashMap<_, _> =
            layout.columns[source].iter().enumerate().map(|(at, it)| (&it.name, at)).collect();
        let dialects =
            [inputs.a.as_ref(), Some(&inputs.b)][source].into_iter().flat_map(|it| &it.dialects);
        let shared = layout.columns[target].iter().enumerate().filter_map(|(at, column)| {
            let mut positions = [at; 2];
            positions[source] = *in_the_source.get(&column.name)?;
            let names = [&column.name, layout.own_name(source, positions[source])];
            let dialect = dialects.clone().find(|it| names.contains(&&*it.column));
            let notation = dialect.map(|it| Notation {
                day_first: it.day_first,
                decimal: it.decimal.map(Into::into),
            });
            Some(Shared { positions, is_key: layout.keys.contains(&column.name), notation })
        });
        shared.collect()
    }

    /// Deletes come first, so that no update or insert meets a value that must be unique.
    pub(super) fn repair(
        &self,
        target: SideId,
        format: ExportFormat,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let blanks = [self.blank(A)?, self.blank(B)?];
        let repair =
            Repair { stored: self, target, format, columns: self.shared_columns(target), blanks };
        let kinds = [Kind::only_in(target), Kind::Changed, Kind::only_in(target.other())];
        let chunks = kinds
            .into_iter()
            .flat_map(|kind| self.range(kind.into(), 0, self.unexcused_count(kind)));
        // The first batch has no row, and gives the columns.
        let heading = repair.batch(repair.blanks.each_ref().map(Some), &[]);
        let batches = chunks.map(move |rows| {
            let Rows { sides, changed_columns, .. } = rows?;
            repair.batch(sides.each_ref().map(|side| Some(&side.as_ref()?.batch)), &changed_columns)
        });
        Ok([heading].into_iter().chain(batches))
    }

    /// A side's columns, with no row. Only a stored row shows all of a column's type.
    fn blank(&self, side: SideId) -> Result<RecordBatch> {
        let mut stored = [Kind::only_in(side), Kind::Changed]
            .into_iter()
            .flat_map(|kind| self.range(kind.into(), 0, 1));
        let rows = stored.next().unwrap_or_else(|| Ok(self.no_rows(Kind::Changed)))?;
        Ok(rows.sides[side].as_ref().ok_or_else(damaged)?.batch.slice(0, 0))
    }
}

struct Repair<'s> {
    stored: &'s StoredRows,
    target: SideId,
    format: ExportFormat,
    columns: Vec<Shared>,
    blanks: [RecordBatch; 2],
}

impl Repair<'_> {
    /// For rows on the sides that their kind has.
    fn batch(
        &self,
        batches: [Option<&RecordBatch>; 2],
        changed: &[Vec<u32>],
    ) -> Result<RecordBatch> {
        let (target, source) = (self.target, self.target.other());
        let rows = batches.iter().flatten().next().map_or(0, |batch| batch.num_rows());
        let mut columns = Vec::new();
        for shared in &self.columns {
            let blank = |side: SideId| self.column(shared, side, &self.blanks[side]);
            let (field, array) = match (batches[target], batches[source]) {
                (Some(batch), _) if shared.is_key => self.column(shared, target, batch)?,
                (Some(own), Some(batch)) => self.with_its_empty_texts(
                    shared,
                    own,
                    self.column(shared, source, batch)?,
                    changed,
                )?,
                (None, Some(batch)) => self.column(shared, source, batch)?,
                _ => blank(source)
                    .map(|(field, array)| (field, new_null_array(array.data_type(), rows)))?,
            };
            // A key comes from both sides, and one column has one type.
            let type_of = |side| blank(side).map(|(field, _)| field.with_name(""));
            let (field, array) = match shared.is_key && type_of(A)? != type_of(B)? {
                true => as_text(&(field, array), |cell| cell.to_text().into_owned()),
                false => (field, array),
            };
            let name = self.stored.layout().own_name(target, shared.positions[target]);
            columns.push((field.with_name(name), array));
        }
        let operation = match (batches[target], batches[source]) {
            (Some(_), Some(_)) => "update",
            (Some(_), None) => "delete",
            (None, _) => "insert",
        };
        let operations = Arc::new(StringArray::from(vec![operation; rows]));
        columns.insert(0, own_column(&free_name("_op", &columns), operations, false));
        batch_of_columns(columns, rows)
    }

    fn column(&self, shared: &Shared, side: SideId, batch: &RecordBatch) -> Result<Column> {
        let column = self.stored.column(side, batch, shared.positions[side], self.format)?;
        let type_of =
            |side: SideId| Type::of(self.blanks[side].schema_ref().field(shared.positions[side]));
        Ok(match type_of(side).zip(type_of(self.target)) {
            Some((from, to)) => {
                let notation = shared.notation.filter(|_| side != self.target);
                for_loading(column, Loading { from, to, notation, format: self.format })
            }
            None => column,
        })
    }

    /// An update must not make NULL of an empty text that was taken as equal to it.
    fn with_its_empty_texts(
        &self,
        shared: &Shared,
        own: &RecordBatch,
        new: Column,
        changed: &[Vec<u32>],
    ) -> Result<Column> {
        let (layout, at) = (self.stored.layout(), shared.positions[self.target]);
        let (array, field) = (own.column(at), own.schema_ref().field(at));
        let is_plain_text = |field: &Field| Type::of(field) == Some(Type::Text);
        if !is_plain_text(field) || !is_plain_text(&new.0) {
            return Ok(new);
        }
        let name = &layout.columns[self.target][at].name;
        let has_changed = |row: usize| {
            changed[row].iter().any(|&it| layout.compared.get(it as usize) == Some(name))
        };
        let texts = (0..array.len()).map(|row| {
            match (Cell::at(&new.1, &new.0, row), Cell::at(array, field, row)) {
                (Cell::Null, Cell::Text(own)) if own.is_empty() && !has_changed(row) => Some(own),
                (Cell::Text(text), _) => Some(text),
                _ => None,
            }
        });
        let texts =
            cast_exactly(&(Arc::new(StringArray::from_iter(texts)) as _), new.1.data_type())?;
        Ok((new.0, texts))
    }
}
