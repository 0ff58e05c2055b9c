//! All stored rows of one kind, or a [repair](super::repair), as a file with no cell cut.
//!
//! Removed and added rows have their side's own columns. Changed rows have `row_a`, `row_b` and
//! `changed_columns`, then A's columns as `a_NAME` and B's as `b_NAME`. If the job excuses
//! rows, `excused` comes last.

use std::io::Write;
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use diffgate_engine::{
    A, Annotation, B, Kind, NumberedRows, Rows, SideId, batch_of, without_lineage,
};
use diffgate_files::{ParquetWriter, damaged};
use diffgate_support::Result;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Segment, Selection, StoredRows, internal, lines};

/// Parquet and JSON Lines are exact. In CSV, text that a spreadsheet would run gets a leading `'`,
/// unless `guard` is false.
#[derive(Debug, Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    Parquet,
    Csv,
    Jsonl,
}

impl ExportFormat {
    /// Which is also its name.
    pub fn extension(self) -> &'static str {
        match self {
            ExportFormat::Parquet => "parquet",
            ExportFormat::Csv => "csv",
            ExportFormat::Jsonl => "jsonl",
        }
    }
}

#[derive(Clone, Copy)]
pub enum Content {
    Rows(Selection),
    /// What would make this side equal to the other.
    Repair(SideId),
}

pub struct Export {
    pub content: Content,
    pub format: ExportFormat,
    /// Whether CSV puts a `'` before text that a spreadsheet would run.
    pub guard: bool,
}

/// A Parquet writer holds the description of every row group until the end, so they are kept few.
const ROW_GROUP_BYTES: usize = 8 << 20;
/// The writer keeps this for each column of each row group, until the file ends.
const FOOTER_BYTES_PER_CHUNK: usize = 640;

impl StoredRows {
    /// About what [`StoredRows::export`] takes.
    pub fn bytes_to_export(&self, export: &Export) -> usize {
        let is_wanted =
            |kind: &Kind| !matches!(export.content, Content::Rows(rows) if rows.kind != *kind);
        let segments = Kind::ALL.into_iter().filter(is_wanted).flat_map(|kind| self.segments(kind));
        let all: usize = segments.map(Segment::bytes).sum();
        match export.format {
            ExportFormat::Parquet => {
                let chunks = all.div_ceil(ROW_GROUP_BYTES) * self.columns_of_both_sides();
                let footer = chunks * FOOTER_BYTES_PER_CHUNK;
                self.bytes_to_read() + 2 * all.min(ROW_GROUP_BYTES) + footer
            }
            ExportFormat::Csv | ExportFormat::Jsonl => self.bytes_to_read(),
        }
    }

    pub fn export(&self, export: Export, out: &mut (dyn Write + Send)) -> Result<()> {
        let Export { content, format, guard } = export;
        let mut batches: Box<dyn Iterator<Item = Result<RecordBatch>>> = match content {
            Content::Rows(rows) => {
                let none = (self.stored_count(rows) == 0).then(|| Ok(self.no_rows(rows.kind)));
                let chunks = none.into_iter().chain(self.range(rows, 0, u64::MAX));
                Box::new(chunks.map(|rows| self.table(&rows?, format)))
            }
            Content::Repair(target) => Box::new(self.repair(target, format)?),
        };
        let first = batches.next().ok_or_else(damaged)??;
        let schema = first.schema();
        let mut batches = [Ok(first)].into_iter().chain(batches);
        match format {
            ExportFormat::Jsonl => batches.try_for_each(|batch| lines::write_jsonl(&batch?, out)),
            ExportFormat::Csv => {
                lines::write_csv_header(&schema, guard, out)?;
                batches.try_for_each(|batch| lines::write_csv(&batch?, guard, out))
            }
            ExportFormat::Parquet => {
                let mut writer = ParquetWriter::new(out, schema).map_err(internal)?;
                let (mut group, mut bytes) = (Vec::new(), 0);
                for batch in batches {
                    let batch = batch?;
                    if bytes >= ROW_GROUP_BYTES {
                        writer.write_row_group(&std::mem::take(&mut group)).map_err(internal)?;
                        bytes = 0;
                    }
                    bytes += batch.get_array_memory_size();
                    group.push(batch);
                }
                writer.write_row_group(&group).map_err(internal)?;
                writer.finish().map(drop).map_err(internal)
            }
        }
    }

    pub(super) fn no_rows(&self, kind: Kind) -> Rows {
        let layout = self.layout();
        let sides = [A, B].map(|side| {
            let fields = (layout.columns[side].iter().zip(&layout.arrow_types[side]))
                .map(|(it, of)| Field::new(&it.name, of.parse().unwrap_or(DataType::Null), true));
            let batch = RecordBatch::new_empty(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
            kind.has(side).then_some(NumberedRows { numbers: Vec::new(), batch })
        });
        Rows { sides, ..Rows::of(kind) }
    }

    /// The column `at` of a side's `batch`, as other tools read it.
    pub(super) fn column(
        &self,
        side: SideId,
        batch: &RecordBatch,
        at: usize,
        format: ExportFormat,
    ) -> Result<Column> {
        let (field, array) =
            (without_lineage(batch.schema_ref().field(at).clone()), batch.column(at));
        if let ExportFormat::Parquet = format
            && let Some(decimals) = self.manifest.as_a_decimal(side, at, array)?
        {
            return Ok(own_column("", decimals, true));
        }
        // They know nothing of our own annotations.
        let field = match Annotation::of(&field) {
            Some(Annotation::LooseText | Annotation::Written(_)) => {
                Field::new("", field.data_type().clone(), true)
            }
            Some(Annotation::LooseJson) => Annotation::Json.put_on(field),
            _ => field,
        };
        Ok((field, array.clone()))
    }

    fn table(&self, rows: &Rows, format: ExportFormat) -> Result<RecordBatch> {
        let (layout, mut columns, mut prefixes) = (self.layout(), Vec::new(), ["", ""]);
        if rows.kind == Kind::Changed {
            let numbers = |side: SideId| -> ArrayRef {
                let number = |row| Some(layout.row_numbers(rows, row)[side]? as i64);
                Arc::new(Int64Array::from_iter((0..rows.count()).map(number)))
            };
            let mut changed = ListBuilder::new(StringBuilder::new());
            for positions in &rows.changed_columns {
                changed.append_value(layout.changed_names(positions).into_iter().map(Some));
            }
            columns.extend([
                own_column("row_a", numbers(A), layout.unordered[A]),
                own_column("row_b", numbers(B), layout.unordered[B]),
                own_column("changed_columns", Arc::new(changed.finish()), false),
            ]);
            prefixes = ["a_", "b_"];
        }
        for side in [A, B] {
            let Some(NumberedRows { batch, .. }) = &rows.sides[side] else { continue };
            for (at, column) in layout.columns[side].iter().enumerate() {
                let (field, array) = self.column(side, batch, at, format)?;
                columns
                    .push((field.with_name(format!("{}{}", prefixes[side], column.name)), array));
            }
        }
        if layout.excused.is_some() {
            let excuses =
                StringArray::from_iter((0..rows.count()).map(|row| rows.excuses.get(row)));
            columns.push(own_column(&free_name("excused", &columns), Arc::new(excuses), true));
        }
        batch_of_columns(columns, rows.count())
    }
}

pub(super) type Column = (Field, ArrayRef);

pub(super) fn own_column(name: &str, array: ArrayRef, is_nullable: bool) -> Column {
    (Field::new(name, array.data_type().clone(), is_nullable), array)
}

/// With as many `_` before it as it takes to differ from the names of `columns`.
pub(super) fn free_name(name: &str, columns: &[Column]) -> String {
    let mut name = name.to_owned();
    while columns.iter().any(|(field, _)| *field.name() == name) {
        name.insert(0, '_');
    }
    name
}

pub(super) fn batch_of_columns(columns: Vec<Column>, rows: usize) -> Result<RecordBatch> {
    let (fields, arrays): (Vec<_>, _) = columns.into_iter().unzip();
    batch_of(Arc::new(Schema::new(fields)), arrays, rows)
}
