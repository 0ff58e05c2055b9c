//! A spill file for content that cannot be read in ranges where it is, such as a gzip stream's.
//!
//! A job has one. Any number of writers append to it at once, an extent at a time.

use std::io::{self, BufRead, Write};
use std::ops::Range;
use std::sync::Arc;

use diffgate_support::{Result, SpillDir, SpillFile};
use parking_lot::RwLock;

use crate::object::{Object, Stream};

pub(crate) const EXTENT_BYTES: usize = 1 << 20;

/// Real data packs some twenty-fold. A file made to fill the disk packs a thousand-fold.
const MOST_GROWTH: u64 = 500;
const ALWAYS_ALLOWED_BYTES: u64 = 256 << 20;

pub(crate) struct Spool(SpillFile);

/// Where one content lies in the spool. Every extent but the last is full. Its writer may go on.
#[derive(Clone, Default)]
pub(crate) struct Extents(Arc<RwLock<Vec<u64>>>);

impl Spool {
    pub fn new(dir: &SpillDir) -> Spool {
        Spool(dir.file())
    }

    pub fn read(&self, extents: &Extents, range: Range<u64>) -> Result<Vec<u8>> {
        let (mut bytes, mut at) =
            (vec![0; (range.end - range.start) as usize], range.start as usize);
        let mut unread = bytes.as_mut_slice();
        while let within = at % EXTENT_BYTES
            && let Some(piece @ [_, ..]) =
                unread.split_off_mut(..unread.len().min(EXTENT_BYTES - within))
        {
            let offset = extents.0.read()[at / EXTENT_BYTES] + within as u64;
            self.0.read_at(offset, piece)?;
            at += piece.len();
        }
        Ok(bytes)
    }
}

/// Fails if `bytes` is more than any honest file of `object`'s size unpacks to.
pub(crate) fn check_growth(object: &Object, bytes: u64) -> Result<()> {
    match bytes <= object.size.saturating_mul(MOST_GROWTH).max(ALWAYS_ALLOWED_BYTES) {
        true => Ok(()),
        false => Err(object.unreadable(format_args!(
            "it unpacks to more than {MOST_GROWTH} times its size, the limit. If that is as it \
             should be, unpack it or convert it to Parquet"
        ))),
    }
}

/// What `rewrite` appends for each byte of `object`, and then for its end.
pub(crate) fn rewritten(
    object: &Object,
    mut rewrite: impl FnMut(Option<u8>, &mut Vec<u8>),
) -> Result<Object> {
    let (mut out, mut stream) = (SpoolWriter::new(object), Stream::new(object, 0));
    let mut done = Vec::new();
    while let bytes @ [_, ..] = object.decode("it", || Ok(stream.fill_buf()?))? {
        let length = bytes.len();
        bytes.iter().for_each(|&byte| rewrite(Some(byte), &mut done));
        stream.consume(length);
        out.put(&done)?;
        done.clear();
    }
    rewrite(None, &mut done);
    out.put(&done)?;
    out.finish()
}

/// Writes another form of an object's content.
pub(crate) struct SpoolWriter<'o> {
    origin: &'o Object,
    extents: Extents,
    /// In those extents.
    written: u64,
    open: Vec<u8>,
}

impl<'o> SpoolWriter<'o> {
    pub fn new(origin: &'o Object) -> SpoolWriter<'o> {
        SpoolWriter { origin, extents: Extents::default(), written: 0, open: Vec::new() }
    }

    pub fn len(&self) -> u64 {
        self.written + self.open.len() as u64
    }

    pub fn put(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some(piece @ [_, ..]) =
            bytes.split_off(..bytes.len().min(EXTENT_BYTES - self.open.len()))
        {
            if piece.len() == EXTENT_BYTES {
                self.write_extent(piece)?;
                continue;
            }
            self.open.extend_from_slice(piece);
            if self.open.len() == EXTENT_BYTES {
                self.close_extent()?;
            }
        }
        Ok(())
    }

    /// The extents that are full, under their origin's name.
    pub fn so_far(&self) -> Object {
        self.origin.spooled_as(self.extents.clone(), self.written)
    }

    pub fn finish(mut self) -> Result<Object> {
        self.close_extent().map(|()| self.so_far())
    }

    fn close_extent(&mut self) -> Result<()> {
        let mut extent = std::mem::take(&mut self.open);
        self.write_extent(&extent)?;
        extent.clear();
        self.open = extent;
        Ok(())
    }

    fn write_extent(&mut self, bytes: &[u8]) -> Result<()> {
        self.origin.workspace.watch().check()?;
        check_growth(self.origin, self.written + bytes.len() as u64)?;
        let offset = self.origin.workspace.spool.0.append(bytes)?;
        self.extents.0.write().push(offset);
        self.written += bytes.len() as u64;
        Ok(())
    }
}

impl Write for SpoolWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
