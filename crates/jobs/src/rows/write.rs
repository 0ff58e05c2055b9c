//! The sink of a running job: gathers rows into segments, and stores each when it is full.

use arrow_array::RecordBatch;
use diffgate_diff::Layout;
use diffgate_engine::{Kind, Rows, Sink};
use diffgate_files::{ParquetWriter, checksum};
use diffgate_support::{Result, Watch};

use super::{FORMAT_VERSION, Manifest, Segment, file_name, internal, segment};
use crate::store::{Folder, FolderKind, Quota};

const SEGMENT_ROWS: u64 = 8192;
const SEGMENT_BYTES: usize = 4 << 20;

pub(crate) struct RowWriter<'q> {
    folder: Folder,
    quota: &'q Quota,
    watch: &'q Watch,
    segments: [Vec<Segment>; 3],
    pending: Option<Pending>,
}

struct Pending {
    kind: Kind,
    segment: Segment,
    batches: Vec<RecordBatch>,
    bytes: usize,
}

impl<'q> RowWriter<'q> {
    pub fn new(folder: Folder, quota: &'q Quota, watch: &'q Watch) -> RowWriter<'q> {
        RowWriter { folder, quota, watch, segments: Default::default(), pending: None }
    }

    /// Of the rows that have been flushed, which are durable.
    pub fn finish(self, layout: Layout) -> Manifest {
        Manifest { version: FORMAT_VERSION, layout, segments: self.segments }
    }

    fn store_pending(&mut self) -> Result<()> {
        let Some(Pending { kind, segment, batches, bytes: in_memory }) = self.pending.take() else {
            return Ok(());
        };
        let mut writer = ParquetWriter::new(Vec::new(), batches[0].schema()).map_err(internal)?;
        writer.write_row_group(&batches).map_err(internal)?;
        let bytes = writer.finish().map_err(internal)?;
        self.quota.spend(bytes.len(), FolderKind::Rows)?;
        let segments = &mut self.segments[kind as usize];
        let segment =
            Segment { checksum: Some(checksum(&bytes)), bytes: Some(in_memory), ..segment };
        self.folder.put(&file_name(kind, segments.len()), bytes, self.watch)?;
        segments.push(segment);
        Ok(())
    }
}

impl Sink for RowWriter<'_> {
    fn push(&mut self, rows: Rows) -> Result<()> {
        let kind = rows.kind;
        if self.pending.as_ref().is_some_and(|pending| {
            pending.kind != kind
                || pending.segment.rows >= SEGMENT_ROWS
                || pending.bytes >= SEGMENT_BYTES
        }) {
            self.store_pending()?;
        }
        let new = || Pending { kind, segment: Segment::default(), batches: Vec::new(), bytes: 0 };
        let pending = self.pending.get_or_insert_with(new);
        pending.segment.rows += rows.count() as u64;
        for &column in rows.changed_columns.iter().flatten() {
            *pending.segment.changes.entry(column).or_default() += 1;
        }
        let batch = segment::flatten(rows)?;
        pending.bytes += batch.get_array_memory_size();
        pending.batches.push(batch);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.store_pending()
    }
}
