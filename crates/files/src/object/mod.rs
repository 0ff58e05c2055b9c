//! One version of one file, read in ranges.
//!
//! Every read gives bytes of the version that was found, or fails with `source_changed`.

mod local;
mod refusal;
mod remote;
mod stream;

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use diffgate_support::{Error, ErrorKind, OwnWords, Resources, Result};

pub(crate) use local::{Local, local_error};
pub(crate) use refusal::remote_error;
pub(crate) use remote::Remote;
pub(crate) use stream::Stream;

use crate::Workspace;
use crate::spool::Extents;

#[derive(Clone)]
pub(crate) struct Object {
    /// As the caller would write it.
    pub path: String,
    pub size: u64,
    pub workspace: Arc<Workspace>,
    source: Arc<Source>,
}

pub(crate) enum Source {
    Local(Local),
    Remote(Remote),
    Memory(Bytes),
    Spooled(Extents, u64),
}

/// The version of a file that was read.
#[derive(Debug, Clone)]
pub struct Version {
    pub path: String,
    pub bytes: u64,
    /// The store's name for this content, where it has one.
    pub etag: Option<String>,
    pub modified: Option<DateTime<Utc>>,
}

impl Object {
    pub fn new(path: String, source: Source, workspace: &Arc<Workspace>) -> Object {
        let size = match &source {
            Source::Local(local) => local.stamp.size,
            Source::Remote(remote) => remote.meta.size,
            Source::Memory(bytes) => bytes.len() as u64,
            Source::Spooled(_, size) => *size,
        };
        Object { path, size, workspace: workspace.clone(), source: source.into() }
    }

    /// Belongs to no job.
    pub fn in_memory(path: &str, bytes: Bytes) -> Object {
        let workspace = Workspace::new(Resources::unpooled());
        Object::new(path.to_owned(), Source::Memory(bytes), &workspace)
    }

    pub fn spooled_as(&self, extents: Extents, size: u64) -> Object {
        Object::new(self.path.clone(), Source::Spooled(extents, size), &self.workspace)
    }

    /// Its first so many `bytes`.
    pub fn up_to(&self, bytes: u64) -> Object {
        Object { size: self.size.min(bytes), ..self.clone() }
    }

    pub fn remote(&self) -> Option<&Remote> {
        if let Source::Remote(remote) = &*self.source { Some(remote) } else { None }
    }

    pub fn version(&self) -> Version {
        let (etag, modified) = match &*self.source {
            Source::Local(local) => {
                let since_1970 = local
                    .stamp
                    .modified
                    .and_then(|it| it.duration_since(SystemTime::UNIX_EPOCH).ok());
                (
                    None,
                    since_1970
                        .and_then(|it| DateTime::from_timestamp_millis(it.as_millis() as i64)),
                )
            }
            Source::Remote(Remote { meta, .. }) => (
                meta.e_tag.as_ref().map(|tag| tag.trim_matches('"').to_owned()),
                Some(meta.last_modified),
            ),
            Source::Memory(_) | Source::Spooled(..) => (None, None),
        };
        Version { path: self.path.clone(), bytes: self.size, etag, modified }
    }

    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        if range.end > self.size {
            return Err(
                self.unreadable("the file points past its own end, so it is cut or corrupt")
            );
        }
        let read = match &*self.source {
            _ if range.is_empty() => Ok(Bytes::new()),
            Source::Local(local) => local.read(range, &self.workspace),
            Source::Remote(remote) => remote.read(range, self.workspace.watch()),
            Source::Memory(bytes) => Ok(bytes.slice(range.start as usize..range.end as usize)),
            Source::Spooled(extents, _) => {
                self.workspace.spool.read(extents, range).map(Bytes::from)
            }
        };
        read.map_err(|error| error.at(&self.path))
    }

    /// Up to `length` bytes from `offset`.
    pub fn read_up_to(&self, offset: u64, length: u64) -> Result<Bytes> {
        self.read(offset.min(self.size)..self.size.min(offset.saturating_add(length)))
    }

    /// Ascending stretches, counted from `offset`, put together. A store is asked only once.
    pub fn read_stretches(&self, offset: u64, stretches: &[Range<usize>]) -> Result<Bytes> {
        let read = |it: &Range<usize>| self.read(offset + it.start as u64..offset + it.end as u64);
        let pieces: Vec<Bytes> = match stretches {
            [only] => return read(only),
            [first, .., last] if self.remote().is_some() => {
                let all = read(&(first.start..last.end))?;
                let piece =
                    |it: &Range<usize>| all.slice(it.start - first.start..it.end - first.start);
                stretches.iter().map(piece).collect()
            }
            _ => stretches.iter().map(read).collect::<Result<_>>()?,
        };
        Ok(pieces.concat().into())
    }

    pub fn unreadable(&self, detail: impl OwnWords) -> Error {
        ErrorKind::SourceUnreadable.error(detail).at(&self.path)
    }

    /// An error on the line that `text`, which starts at `offset`, ends on.
    pub fn fault(&self, offset: u64, text: &[u8], detail: impl OwnWords) -> Error {
        self.on_a_line(offset, text, ErrorKind::SourceUnreadable.error(detail))
    }

    /// As [`Object::fault`], for an error that has been made already.
    pub fn on_a_line(&self, offset: u64, text: &[u8], error: Error) -> Error {
        match self.line_at(offset, text) {
            Ok(line) => error.at(format_args!("line {line}")).at(&self.path),
            Err(other) => other,
        }
    }

    /// The number of the line that `text`, which starts at `offset`, ends on.
    ///
    /// That takes reading the file up to there.
    pub fn line_at(&self, offset: u64, text: &[u8]) -> Result<usize> {
        const STEP: u64 = 4 << 20;
        let (mut line, mut after_return) = (1, false);
        let mut count = |bytes: &[u8]| {
            let follows_return =
                |at: usize| if at == 0 { after_return } else { bytes[at - 1] == b'\r' };
            let ends = memchr::memchr2_iter(b'\n', b'\r', bytes);
            line += ends.filter(|&at| bytes[at] == b'\r' || !follows_return(at)).count();
            after_return = bytes.ends_with(b"\r");
        };
        for start in (0..offset).step_by(STEP as usize) {
            count(&self.read(start..offset.min(start + STEP))?);
        }
        count(text);
        Ok(line)
    }

    /// Runs another crate's decoder, which may panic on a corrupt file. `what` it reads is "it as
    /// gzip" or "row group 3 as Parquet".
    pub fn decode<T>(&self, what: impl Display, decoder: impl FnOnce() -> Decoded<T>) -> Result<T> {
        let reason = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(decoder)) {
            Ok(Ok(decoded)) => return Ok(decoded),
            Ok(Err(error)) => match our_own(&*error) {
                Some(error) => return Err(error.clone()),
                None => error.to_string(),
            },
            Err(_) => "the data contradicts its description".to_owned(),
        };
        // That is Arrow's complaint about Polars' widest integers, which `recast` takes only as whole columns.
        if reason.contains("bit width of 128") {
            return Err(self.unreadable(
                "it has integers of 128 bits inside a list or a struct. Cast them to decimals",
            ));
        }
        let reason = &reason[..reason.floor_char_boundary(300)];
        let detail = format_args!("cannot read {what}. The file may be cut or corrupt");
        Err(self.unreadable(detail).quoting(reason))
    }
}

pub(crate) type Decoded<T> = Result<T, Box<dyn std::error::Error>>;

/// A failure of ours that has come back through a decoder.
fn our_own<'e>(error: &'e (dyn std::error::Error + 'static)) -> Option<&'e Error> {
    let inner = match error.downcast_ref::<std::io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as _),
        None => error.source(),
    };
    error.downcast_ref().or_else(|| our_own(inner?))
}

fn changed() -> Error {
    ErrorKind::SourceChanged
        .error("the file changed while it was read. Run the job again once writing has ended")
}
