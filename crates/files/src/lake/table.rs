//! The rows of a table's files that have not been deleted, one file after the other.

use std::ops::Range;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::{DataType, Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use diffgate_engine::{Batches, Footprint, Table, with_lineage};
use diffgate_support::{Reservation, Result};
use sha2::{Digest, Sha256};

use super::columns::{Column, Stored};
use super::data_file::DataFile;

pub(super) struct LakeTable {
    schema: SchemaRef,
    columns: Vec<Column>,
    signatures: Vec<String>,
    footprints: Vec<Footprint>,
    files: Vec<DataFile>,
    parts: Vec<Part>,
    _room: Reservation,
}

struct Part {
    file: usize,
    /// Its number in that file, and the positions there of its rows, deleted or not.
    own: usize,
    positions: Range<u64>,
    deleted: u64,
}

impl LakeTable {
    pub fn new(
        table_id: &str,
        columns: Vec<Column>,
        files: Vec<DataFile>,
        room: Reservation,
    ) -> LakeTable {
        let mut fields = Vec::from_iter(
            columns
                .iter()
                .map(|it| with_lineage(it.field(), format!("{table_id}/{}", it.identity))),
        );
        let (mut footprints, mut parts) = (vec![Footprint::default(); columns.len()], Vec::new());
        for (nth, file) in files.iter().enumerate() {
            let schema = file.table.schema();
            let stored = Stored::new(schema.fields());
            for (at, own) in columns
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at, stored.position_of(it)?)))
            {
                let (most, its) = (footprints[at], file.table.footprint(own));
                footprints[at] = Footprint {
                    held: most.held.max(its.held),
                    per_row: most.per_row.max(its.per_row),
                };
                // Where one file has a short decimal in 64 bits, most likely all do.
                if let (0, &DataType::Decimal64(precision, scale)) =
                    (nth, schema.field(own).data_type())
                    && fields[at].data_type() == &DataType::Decimal128(precision, scale)
                {
                    fields[at].set_data_type(DataType::Decimal64(precision, scale));
                }
            }
            let mut start = 0;
            for own in 0..file.table.parts() {
                let positions = start..start + file.rows_in(own);
                start = positions.end;
                parts.push(Part {
                    file: nth,
                    own,
                    deleted: file.deleted.range_cardinality(positions.clone()),
                    positions,
                });
            }
        }
        parts.retain(|part| part.rows() > 0);
        let signatures = columns.iter().map(Column::signature).collect();
        LakeTable {
            schema: Schema::new(fields).into(),
            columns,
            signatures,
            footprints,
            files,
            parts,
            _room: room,
        }
    }

    /// The places in the part of its deleted rows, ascending.
    fn deleted(&self, part: &Part) -> impl Iterator<Item = u32> + use<'_> {
        let (Range { start, end }, mut positions) =
            (part.positions.clone(), self.files[part.file].deleted.iter());
        positions.advance_to(start);
        positions.take_while(move |&it| it < end).map(move |it| (it - start) as u32)
    }
}

impl Part {
    fn rows(&self) -> u64 {
        self.positions.end - self.positions.start - self.deleted
    }
}

impl Table for LakeTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        Some(self.parts[part].rows() as usize)
    }

    fn footprint(&self, column: usize) -> Footprint {
        self.footprints[column]
    }

    fn part_identity(&self, part: usize) -> Option<[u8; 32]> {
        let (part, file) = (&self.parts[part], &self.files[self.parts[part].file]);
        let content =
            (&file.address, file.version.bytes, &file.version.etag, file.version.modified);
        let mut digest =
            Sha256::new_with_prefix(format!("{:?}", (content, &file.constants, &part.positions)));
        self.deleted(part).for_each(|place| digest.update(place.to_le_bytes()));
        Some(digest.finalize().into())
    }

    fn column_identity(&self, column: usize) -> Option<&str> {
        Some(&self.signatures[column])
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        let (part, file) = (&self.parts[part], &self.files[self.parts[part].file]);
        let wanted = columns
            .iter()
            .map(|&at| (&self.columns[at], self.schema.field(at).data_type()))
            .collect();
        let mut deleted = self.deleted(part).peekable();
        match rows {
            _ if part.deleted == 0 => file.read(part.own, wanted, rows.map(Into::into)),
            Some(rows) => {
                let mut skipped = 0;
                let places = rows.iter().map(|row| {
                    while deleted.next_if(|&place| place <= row + skipped).is_some() {
                        skipped += 1;
                    }
                    row + skipped
                });
                file.read(part.own, wanted, Some(places.collect()))
            }
            // Decoding all and dropping a few is quicker than skipping them.
            None => {
                let mut end = 0;
                Ok(Box::new(file.read(part.own, wanted, None)?.map(move |batch| {
                    let (batch, start): (RecordBatch, _) = (batch?, end);
                    end += batch.num_rows() as u32;
                    let mut is_live = BooleanBufferBuilder::new(batch.num_rows());
                    is_live.append_n(batch.num_rows(), true);
                    while let Some(place) = deleted.next_if(|&place| place < end) {
                        is_live.set_bit((place - start) as usize, false);
                    }
                    Ok(filter_record_batch(&batch, &BooleanArray::from(is_live.finish()))?)
                })))
            }
        }
    }
}
