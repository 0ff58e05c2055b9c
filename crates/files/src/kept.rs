//! Parquet files that the service has written itself, read back.
//!
//! Each is held to the checksum that it was written with. If one cannot be read, that is the
//! server's failure, and neither data nor the caller's fault.

use std::io::BufRead;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use bytes::Bytes;
use diffgate_engine::{Batches, Footprint, Table};
use diffgate_network::wait;
use diffgate_support::{Error, ErrorKind, Result, Use, parallel};
use futures_util::TryStreamExt;
use object_store::ObjectStore;
use object_store::path::Path;
use tokio::runtime::Handle;

use crate::dataset::{FileList, threads_for};
use crate::object::{Object, Remote, Source, Stream, remote_error};
use crate::parquet::ParquetTable;
use crate::{FileOptions, Format, Workspace};

/// A folder of the result store.
#[derive(Clone)]
pub struct KeptFolder {
    pub store: Arc<dyn ObjectStore>,
    pub prefix: Path,
    pub runtime: Handle,
}

/// CRC-32, which finds every flipped bit and every burst of up to 32. It is stored, so it never changes.
pub fn checksum(bytes: &[u8]) -> u32 {
    crc32fast::hash(bytes)
}

pub fn damaged() -> Error {
    ErrorKind::Internal.error(
        "a file in the result store is damaged or gone. Restore it from a backup, or run its job again",
    )
}

/// One file that is in memory. A file of the first release has no checksum.
pub fn kept_table(bytes: Bytes, written_with: Option<u32>) -> Result<Arc<dyn Table>> {
    if written_with.is_some_and(|it| it != checksum(&bytes)) {
        return Err(damaged());
    }
    let table = ParquetTable::open(Object::in_memory("rows", bytes)).map_err(as_damage)?;
    Ok(Arc::new(KeptTable(Arc::new(table))))
}

impl KeptFolder {
    /// So many `files` as one table, in the order of their names. `checksums` has one for each, or none.
    pub fn table(
        &self,
        files: usize,
        checksums: &[u32],
        workspace: &Arc<Workspace>,
    ) -> Result<Arc<dyn Table>> {
        let open = || {
            let objects = self.objects(workspace)?;
            if objects.len() != files {
                return Err(damaged());
            }
            verify(&objects, checksums, workspace)?;
            let options = FileOptions { format: Some(Format::Parquet), ..FileOptions::default() };
            let pinned =
                FileList::plain("the snapshot", objects).pin(&options, workspace, |_, _| Ok(()))?;
            pinned.open(&options, workspace)
        };
        Ok(Arc::new(KeptTable(open().map_err(as_damage)?.table)))
    }

    fn objects(&self, workspace: &Arc<Workspace>) -> Result<Vec<Object>> {
        let listing = self.store.list(Some(&self.prefix)).try_collect::<Vec<_>>();
        let mut found =
            wait(&self.runtime, workspace.watch(), listing)?.map_err(|it| remote_error(&it))?;
        found.sort_by(|a, b| a.location.cmp(&b.location));
        let objects = found.into_iter().map(|meta| {
            let path = meta.location.filename().unwrap_or_default().to_owned();
            let remote = Remote::new(self.store.clone(), meta, self.runtime.clone());
            Object::new(path, Source::Remote(remote), workspace)
        });
        Ok(objects.collect())
    }
}

/// Reads each file whole. Later reads are of the same version, or fail.
fn verify(objects: &[Object], checksums: &[u32], workspace: &Workspace) -> Result<()> {
    let threads = threads_for(objects, workspace);
    let _room = workspace.resources.reserve(Use::Opening, threads * Stream::LARGEST_STEP)?;
    let pairs = objects.iter().zip(checksums).collect();
    parallel::map(workspace.watch(), pairs, threads, |(object, &written_with)| {
        let (mut stream, mut hasher) = (Stream::new(object, 0), crc32fast::Hasher::new());
        while let bytes @ [_, ..] = object.decode("it", || Ok(stream.fill_buf()?))? {
            let length = bytes.len();
            hasher.update(bytes);
            stream.consume(length);
        }
        if hasher.finalize() == written_with { Ok(()) } else { Err(damaged().at(&object.path)) }
    })
    .map(drop)
}

/// What would be a source's fault is here the result store's.
fn as_damage(mut error: Error) -> Error {
    use ErrorKind::*;
    match error.kind {
        SourceUnreadable | SourceNotFound | SourceChanged | AmbiguousInput => {
            damaged().quoting(error.in_full())
        }
        SourceUnavailable => {
            error.kind = Unavailable;
            error
        }
        _ => error,
    }
}

/// Gives every error of its table through [`as_damage`].
struct KeptTable(Arc<dyn Table>);

impl Table for KeptTable {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn parts(&self) -> usize {
        self.0.parts()
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        self.0.rows_in(part)
    }

    fn footprint(&self, column: usize) -> Footprint {
        self.0.footprint(column)
    }

    fn held_by_a_read(&self) -> usize {
        self.0.held_by_a_read()
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        let batches = self.0.read(part, columns, rows).map_err(as_damage)?;
        Ok(Box::new(batches.map(|batch| batch.map_err(as_damage))))
    }
}
