//! An object as the Parquet decoder wants it: page by page.
//!
//! A local page is read when it is asked for. A remote column chunk is fetched in windows, with
//! the next in flight while one is decoded, so that neither requests nor memory grow with pages.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use diffgate_engine::too_deep;
use diffgate_support::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::reader::{ChunkReader, Length};

use super::depth;
use super::headers::unpacked_page_bytes;
use super::pages::largest_page;
use super::thrift::names_a_cipher;
use crate::object::Object;

/// Shared among the columns of one read.
const WINDOW_BYTES: u64 = 8 << 20;
const SMALLEST_WINDOW: u64 = 32 << 10;
/// Enough for most page headers.
const HEADER_BYTES: usize = 256;

#[derive(Clone)]
pub(super) struct Chunks(Arc<Shared>);

struct Shared {
    object: Arc<Object>,
    /// Ascending, and empty for a local file.
    columns: Vec<Column>,
    largest_page: usize,
    /// The decoder's errors cannot carry ours, so it waits here.
    failure: Mutex<Option<Error>>,
}

struct Column {
    range: Range<u64>,
    window_bytes: u64,
    current: Mutex<(Range<u64>, Bytes)>,
}

impl Column {
    fn window_at(&self, offset: u64) -> Range<u64> {
        let start = offset - (offset - self.range.start) % self.window_bytes;
        start..self.range.end.min(start.saturating_add(self.window_bytes))
    }
}

impl Chunks {
    /// Starts fetching the first window of each of `ranges`.
    pub fn new(object: Arc<Object>, mut ranges: Vec<Range<u64>>) -> Chunks {
        ranges.retain(|range| object.remote().is_some() && !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        let total: u128 = ranges.iter().map(|range| u128::from(range.end - range.start)).sum();
        // Neighbours share a request, unless the decoder would then leap from window to window.
        ranges.dedup_by(|next, joined| {
            let joins = total <= WINDOW_BYTES.into() && next.start == joined.end;
            joined.end = if joins { next.end } else { joined.end };
            joins
        });
        let columns: Vec<Column> = (ranges.into_iter())
            .map(|range| {
                let share = u128::from(WINDOW_BYTES) * u128::from(range.end - range.start) / total;
                Column {
                    range,
                    window_bytes: SMALLEST_WINDOW.max(share as u64),
                    current: Mutex::default(),
                }
            })
            .collect();
        if let Some(remote) = object.remote() {
            columns.iter().for_each(|column| remote.prefetch(column.window_at(column.range.start)));
        }
        Chunks(Arc::new(Shared {
            largest_page: largest_page(&object),
            object,
            columns,
            failure: Mutex::default(),
        }))
    }

    pub fn object(&self) -> &Object {
        &self.0.object
    }

    pub fn take_failure(&self) -> Option<Error> {
        self.0.failure.lock().take()
    }

    /// Fails the read with `error`, whatever the decoder makes of it.
    pub fn fail(&self, error: Error) -> ParquetError {
        ParquetError::General(self.0.failure.lock().insert(error).to_string())
    }

    /// The first bytes of `range`: at least one, unless it is empty.
    fn read_some(&self, range: Range<u64>) -> Result<Bytes> {
        let Shared { object, columns, .. } = &*self.0;
        let column = columns.get(columns.partition_point(|column| column.range.end <= range.start));
        let column = column.filter(|column| column.range.contains(&range.start));
        let Some((column, remote)) = column.zip(object.remote()) else {
            return object.read(range);
        };
        let (window, bytes) = &mut *column.current.lock();
        if !window.contains(&range.start) {
            let next = column.window_at(range.start);
            if !window.is_empty() && window.end != next.start {
                remote.forget(&column.window_at(window.end));
            }
            if next.end < column.range.end {
                remote.prefetch(column.window_at(next.end));
            }
            (*bytes, *window) = (object.read(next.clone())?, next);
        }
        Ok(bytes.slice(
            (range.start - window.start) as usize
                ..(range.end.min(window.end) - window.start) as usize,
        ))
    }

    fn read_all(&self, range: Range<u64>) -> Result<Bytes> {
        let first = self.read_some(range.clone())?;
        if first.len() as u64 == range.end - range.start {
            return Ok(first);
        }
        let mut bytes = first.to_vec();
        while let start = range.start + bytes.len() as u64
            && start < range.end
        {
            bytes.extend_from_slice(&self.read_some(start..range.end)?);
        }
        Ok(bytes.into())
    }
}

impl Drop for Shared {
    /// A read that ends early leaves a window in flight.
    fn drop(&mut self) {
        for column in &self.columns {
            let (window, _) = &*column.current.lock();
            if !window.is_empty() && window.end < column.range.end {
                self.object.remote().inspect(|it| it.forget(&column.window_at(window.end)));
            }
        }
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.object.size
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<Cursor>;

    /// The decoder reads page headers through this, and believes the sizes in them.
    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut reader =
            BufReader::with_capacity(HEADER_BYTES, Cursor { chunks: self.clone(), offset: start });
        if unpacked_page_bytes(reader.fill_buf()?).is_some_and(|bytes| bytes > self.0.largest_page)
        {
            let detail =
                "a page of it would not fit in `--memory`. Raise that, or write smaller pages";
            return Err(
                self.fail(ErrorKind::ResourceExhausted.error(detail).at(&self.object().path))
            );
        }
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let range = start..start.saturating_add(length as u64);
        let is_the_footer = range.end.saturating_add(FOOTER_SIZE as u64) == self.len();
        let bytes = self.read_all(range).map_err(|error| self.fail(error))?;
        if !is_the_footer {
            return Ok(bytes);
        } else if names_a_cipher(&bytes) {
            return Err(self.fail(encrypted(self.object())));
        }
        match depth::is_within_the_limit(&bytes) {
            Some(true) => Ok(bytes),
            Some(false) => Err(self.fail(too_deep("a column").at(&self.object().path))),
            None => Err(ParquetError::General("it does not start with a schema".into())),
        }
    }
}

pub(super) struct Cursor {
    chunks: Chunks,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let end = self.chunks.len().min(self.offset.saturating_add(buffer.len() as u64));
        let read = self.chunks.read_some(self.offset.min(end)..end);
        let bytes = read.map_err(|error| io::Error::other(self.chunks.fail(error)))?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}

pub(super) fn encrypted(object: &Object) -> Error {
    object
        .unreadable("the file is encrypted, and diffgate has no keys. Write it without encryption")
}
