//! What reading a file's columns takes, and which of its chunks go through the spool.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, Schema};
use diffgate_engine::Footprint;
use diffgate_support::Result;
use parquet::arrow::ProjectionMask;
use parquet::file::metadata::ParquetMetaData;

use super::long_cells::{self, LongCells};
use super::pages::ChunkCost;
use crate::object::{Decoded, Object};

const MOST_BATCH_ROWS: usize = 4096;
const BATCH_BYTES: usize = 2 << 20;
/// A decoder's own buffers, its codec's, and a batch. Those of a short chunk stay small.
const DECODER_BYTES: usize = 128 << 10;
const SMALLEST_DECODER_BYTES: usize = 4 << 10;

pub(super) struct Costs {
    /// For each top-level column, the most over all row groups.
    pub footprints: Vec<Footprint>,
    /// Of the few chunks whose page headers were looked at.
    long_rows: HashMap<ChunkId, usize>,
    /// By row group, and then by top-level column.
    spooled: HashMap<usize, Vec<Spooled>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ChunkId {
    row_group: usize,
    leaf: usize,
}

/// A chunk whose pages are too large to hold.
pub(super) struct Spooled {
    pub column: usize,
    id: ChunkId,
    cells: OnceLock<Result<LongCells>>,
}

impl Costs {
    pub fn new(
        object: &Arc<Object>,
        metadata: &ParquetMetaData,
        schema: &Schema,
    ) -> Decoded<Costs> {
        let footprints = vec![Footprint::default(); schema.fields().len()];
        let mut costs = Costs { footprints, long_rows: HashMap::new(), spooled: HashMap::new() };
        let leaves = metadata.file_metadata().schema_descr();
        for leaf in 0..leaves.num_columns() {
            let (column, mut most) = (leaves.get_column_root_idx(leaf), Footprint::default());
            let Some(field) = schema.fields().get(column) else { continue };
            for (row_group, group) in metadata.row_groups().iter().enumerate() {
                let (id, chunk, rows) =
                    (ChunkId { row_group, leaf }, group.column(leaf), group.num_rows() as usize);
                let surveyed = ChunkCost::surveyed(object, chunk, rows)?;
                let mut cost = surveyed.unwrap_or_else(|| ChunkCost::estimated(chunk, rows));
                let is_flat =
                    matches!(field.data_type(), DataType::Utf8View | DataType::BinaryView);
                if is_flat && long_cells::suits(chunk, cost, object) {
                    let spooled = Spooled { column, id, cells: OnceLock::new() };
                    costs.spooled.entry(row_group).or_default().push(spooled);
                    cost.held = cost.long_row;
                } else if surveyed.is_some() {
                    costs.long_rows.insert(id, cost.long_row);
                }
                let decoder = (rows * 64).clamp(SMALLEST_DECODER_BYTES, DECODER_BYTES);
                most.held = most.held.max(cost.held + decoder);
                most.per_row = most.per_row.max(cost.mean_row + size_of::<u128>());
            }
            costs.footprints[column].held += most.held;
            costs.footprints[column].per_row += most.per_row;
        }
        Ok(costs)
    }

    /// In the order of their columns.
    pub fn spooled(&self, row_group: usize) -> &[Spooled] {
        self.spooled.get(&row_group).map_or(&[], Vec::as_slice)
    }

    /// As many rows as make a batch of modest size, of the leaves in `mask` and so many `more` bytes each.
    pub fn batch_rows(
        &self,
        metadata: &ParquetMetaData,
        row_group: usize,
        mask: &ProjectionMask,
        more: usize,
    ) -> usize {
        let group = metadata.row_group(row_group);
        let row_bytes = |leaf| {
            let estimated = || ChunkCost::estimated(group.column(leaf), group.num_rows() as usize);
            let surveyed = self.long_rows.get(&ChunkId { row_group, leaf });
            surveyed.copied().unwrap_or_else(|| estimated().long_row).clamp(16, BATCH_BYTES)
        };
        let leaves = (0..group.num_columns()).filter(|&leaf| mask.leaf_included(leaf));
        let row_bytes = leaves.map(row_bytes).sum::<usize>() + more;
        (BATCH_BYTES / row_bytes.max(1)).clamp(1, MOST_BATCH_ROWS)
    }
}

impl Spooled {
    /// The first call unpacks them.
    pub fn cells(&self, object: &Arc<Object>, metadata: &ParquetMetaData) -> Result<&LongCells> {
        let (ChunkId { row_group, leaf }, group) = (self.id, metadata.row_group(self.id.row_group));
        let unpack = || LongCells::unpack(object, group.column(leaf), group.num_rows() as usize);
        let what = format_args!("row group {} as Parquet", row_group + 1);
        self.cells.get_or_init(|| object.decode(what, unpack)).as_ref().map_err(Clone::clone)
    }
}
