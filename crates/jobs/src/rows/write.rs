//! The sink of a running job: gathers rows into segments, and stores each when it is full.

use std::collections::BTreeSet;

use arrow_array::RecordBatch;
use diffgate_engine::{A, B, Kind, Rows, Sink};
use diffgate_files::{ParquetWriter, checksum};
use diffgate_support::{Result, Watch};

use super::*;
use crate::store::{Folder, FolderKind, Quota};

const SEGMENT_ROWS: u64 = 8192;
const SEGMENT_BYTES: usize = 4 << 20;

pub(crate) struct RowWriter<'q> {
    folder: Folder,
    quota: &'q Quota,
    watch: &'q Watch,
    segments: [Vec<Segment>; 3],
    pending: Option<Pending>,
    key_files: Vec<KeyFile>,
    pending_keys: Vec<u8>,
    with_nan: [BTreeSet<usize>; 2],
}

struct Pending {
    kind: Kind,
    segment: Segment,
    batches: Vec<RecordBatch>,
    bytes: usize,
}

impl<'q> RowWriter<'q> {
    pub fn new(folder: Folder, quota: &'q Quota, watch: &'q Watch) -> RowWriter<'q> {
        let (segments, pending, key_files, pending_keys, with_nan) = Default::default();
        RowWriter { folder, quota, watch, segments, pending, key_files, pending_keys, with_nan }
    }

    /// Of the rows that have been flushed, which are durable.
    pub fn finish(self, layout: Layout) -> Manifest {
        let RowWriter { segments, key_files, with_nan, .. } = self;
        Manifest { version: FORMAT_VERSION, layout, segments, key_files, with_nan }
    }

    fn store_pending_keys(&mut self) -> Result<()> {
        let (bytes, name) =
            (std::mem::take(&mut self.pending_keys), key_file_name(self.key_files.len()));
        if bytes.is_empty() {
            return Ok(());
        }
        self.quota.spend(bytes.len(), FolderKind::Rows)?;
        self.key_files.push(KeyFile { checksum: checksum(&bytes) });
        self.folder.put(&name, bytes, self.watch)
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
        let (kind, excused) = (rows.kind, !rows.excuses.is_empty());
        if self.pending.as_ref().is_some_and(|pending| {
            (pending.kind, pending.segment.excused) != (kind, excused)
                || pending.segment.rows >= SEGMENT_ROWS
                || pending.bytes >= SEGMENT_BYTES
        }) {
            self.store_pending()?;
        }
        for digest in &rows.key_digests {
            self.pending_keys.extend(digest.to_le_bytes());
            if self.pending_keys.len() == KEY_FILE_ROWS * size_of::<u64>() {
                self.store_pending_keys()?;
            }
        }
        for side in [A, B] {
            self.with_nan[side]
                .extend(rows.sides[side].iter().flat_map(|it| decimals::with_nan(&it.batch)));
        }
        let segment = Segment { excused, ..Segment::default() };
        let new = || Pending { kind, segment, batches: Vec::new(), bytes: 0 };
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
        self.store_pending()?;
        self.store_pending_keys()
    }
}
