//! All stored rows of one kind as a file, with no cell cut.
//!
//! Removed and added rows have their side's own columns. Changed rows have `row_a`, `row_b` and
//! `changed_columns`, then A's columns as `a_NAME` and B's as `b_NAME`.

use std::io::Write;
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema};
use diffgate_diff::Layout;
use diffgate_engine::{A, Annotation, B, Kind, NumberedRows, Rows, SideId, batch_of};
use diffgate_files::ParquetWriter;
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

pub struct Export {
    pub rows: Selection,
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
        let all: usize = self.segments(export.rows.kind).iter().map(Segment::bytes).sum();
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
        let Export { rows, format, guard } = export;
        let mut chunks = self.range(rows, 0, u64::MAX);
        let first = chunks.next().unwrap_or_else(|| no_rows(rows.kind, self.layout()))?;
        let first = table(self.layout(), &first)?;
        let schema = first.schema();
        let mut batches =
            [Ok(first)].into_iter().chain(chunks.map(|rows| table(self.layout(), &rows?)));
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
}

fn no_rows(kind: Kind, layout: &Layout) -> Result<Rows> {
    let sides = [A, B].map(|side| {
        let fields = (layout.columns[side].iter().zip(&layout.arrow_types[side]))
            .map(|(it, of)| Field::new(&it.name, of.parse().unwrap_or(DataType::Null), true));
        let batch = RecordBatch::new_empty(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
        kind.has(side).then_some(NumberedRows { numbers: Vec::new(), batch })
    });
    Ok(Rows { kind, sides, changed_columns: Vec::new() })
}

fn table(layout: &Layout, rows: &Rows) -> Result<RecordBatch> {
    let mut columns: Vec<(Field, ArrayRef)> = Vec::new();
    let mut prefixes = ["", ""];
    if rows.kind == Kind::Changed {
        let numbers = |side: SideId| -> ArrayRef {
            let number = |row| Some(layout.row_numbers(rows, row)[side]? as i64);
            Arc::new(Int64Array::from_iter((0..rows.count()).map(number)))
        };
        let mut changed = ListBuilder::new(StringBuilder::new());
        for positions in &rows.changed_columns {
            changed.append_value(layout.changed_names(positions).into_iter().map(Some));
        }
        let own = [
            ("row_a", numbers(A), layout.unordered[A]),
            ("row_b", numbers(B), layout.unordered[B]),
            ("changed_columns", Arc::new(changed.finish()), false),
        ];
        columns.extend(own.map(|(name, array, is_null)| {
            (Field::new(name, array.data_type().clone(), is_null), array)
        }));
        prefixes = ["a_", "b_"];
    }
    for side in [A, B] {
        let Some(NumberedRows { batch, .. }) = &rows.sides[side] else { continue };
        for (at, column) in layout.columns[side].iter().enumerate() {
            let name = format!("{}{}", prefixes[side], column.name);
            let field = batch.schema_ref().field(at).clone().with_name(name);
            // Other tools know nothing of our own annotations.
            let field = match Annotation::of(&field) {
                Some(Annotation::LooseText | Annotation::Written(_)) => {
                    Annotation::remove_from(field)
                }
                Some(Annotation::LooseJson) => Annotation::Json.put_on(field),
                _ => field,
            };
            columns.push((field, batch.column(at).clone()));
        }
    }
    let (fields, arrays): (Vec<_>, _) = columns.into_iter().unzip();
    batch_of(Arc::new(Schema::new(fields)), arrays, rows.count())
}
