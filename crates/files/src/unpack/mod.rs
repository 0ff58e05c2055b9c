//! Taking off a file's compression.
//!
//! A large file is unpacked by a thread of its own, so that its first rows are compared meanwhile.

mod codecs;

#[cfg(test)]
mod tests;

use std::io::Read;
use std::sync::{Arc, mpsc};
use std::thread;

use diffgate_support::{Error, ErrorKind, Reservation, Result};
use parking_lot::{Condvar, Mutex};

pub(crate) use codecs::{Codec, EXTENSIONS as PACKED, xz_decoder};

use self::codecs::Decoder;
use crate::object::{Decoded, Object};
use crate::spool::{EXTENT_BYTES, SpoolWriter};

/// A file's content, of which only the start may be there so far.
#[derive(Clone)]
pub(crate) enum Content {
    Whole(Object),
    Unpacking(Arc<Unpacking>),
}

/// Its thread stops when this is dropped.
pub(crate) struct Unpacking {
    packed: Object,
    progress: Arc<Shared>,
    /// Among many files, the list shows how many are done.
    shows_progress: bool,
}

struct Shared {
    state: Mutex<Progress>,
    has_moved: Condvar,
}

#[derive(Clone)]
struct Progress {
    so_far: Object,
    packed_bytes: u64,
    outcome: Option<Result<()>>,
    is_abandoned: bool,
}

impl From<Object> for Content {
    fn from(object: Object) -> Content {
        Content::Whole(object)
    }
}

impl Content {
    /// Given `room` for a thread, it leaves the work to that, and returns at once.
    pub fn unpacked(packed: Object, codec: Codec, room: Option<Reservation>) -> Content {
        let so_far = SpoolWriter::new(&packed).so_far();
        let state =
            Mutex::new(Progress { so_far, packed_bytes: 0, outcome: None, is_abandoned: false });
        let progress = Arc::new(Shared { state, has_moved: Condvar::new() });
        let work = {
            let (packed, progress) = (packed.clone(), progress.clone());
            move |has_a_thread| {
                let outcome = unpack(&packed, codec, &progress, has_a_thread);
                progress.change(|it| it.outcome = Some(outcome));
            }
        };
        let in_a_thread = room.and_then(|room| {
            let work = work.clone();
            thread::Builder::new()
                .name("unpack".into())
                .spawn(move || (work(true), drop(room)))
                .ok()
        });
        let shows_progress = in_a_thread.is_some();
        if in_a_thread.is_none() {
            work(false);
        }
        Content::Unpacking(Unpacking { packed, progress, shows_progress }.into())
    }

    pub fn whole(&self) -> Result<Object> {
        self.reaching(u64::MAX)
    }

    /// At least the first so many `bytes`. Its size is the content's own only if it is less than that.
    pub fn reaching(&self, bytes: u64) -> Result<Object> {
        match self {
            Content::Whole(object) => Ok(object.clone()),
            Content::Unpacking(unpacking) => {
                let Progress { so_far, outcome, .. } = unpacking.wait_for(bytes);
                match outcome {
                    _ if so_far.size >= bytes => Ok(so_far),
                    Some(outcome) => outcome.map(|()| so_far),
                    None => Err(stopped()),
                }
            }
        }
    }

    /// As the size of what `reaching` gives. After a failure, that of what came before it.
    pub fn size_up_to(&self, bytes: u64) -> u64 {
        match self {
            Content::Whole(object) => object.size,
            Content::Unpacking(unpacking) => unpacking.wait_for(bytes).so_far.size,
        }
    }

    /// Going by how much has come of the packed bytes so far. It does not wait.
    pub fn likely_size(&self) -> u64 {
        let Content::Unpacking(unpacking) = self else { return self.size_up_to(0) };
        let (Progress { so_far, packed_bytes, .. }, packed) =
            (&*unpacking.progress.state.lock(), &unpacking.packed);
        (so_far.size as f64 * (packed.size as f64 / (*packed_bytes).max(1) as f64)) as u64
    }
}

impl Unpacking {
    /// Also ends when the job is stopped.
    fn wait_for(&self, bytes: u64) -> Progress {
        let (workspace, mut state) = (&self.packed.workspace, self.progress.state.lock());
        let is_there = |it: &Progress| it.so_far.size >= bytes || it.outcome.is_some();
        let _stopped = workspace.watch().wait(|patience| {
            if !is_there(&state) {
                self.progress.has_moved.wait_for(&mut state, patience);
            }
            if bytes == u64::MAX && self.shows_progress {
                workspace.show_opening(state.packed_bytes, self.packed.size);
            }
            is_there(&state).then_some(())
        });
        state.clone()
    }
}

impl Drop for Unpacking {
    fn drop(&mut self) {
        self.progress.change(|it| it.is_abandoned = true);
    }
}

impl Shared {
    fn change(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.state.lock());
        self.has_moved.notify_all();
    }
}

/// Some of the content, and the packed bytes up to its end.
struct Extent {
    bytes: Vec<u8>,
    packed_bytes: u64,
}

/// Spooling takes about as long as decoding, so where `in_two_threads`, each has its own.
fn unpack(packed: &Object, codec: Codec, progress: &Shared, in_two_threads: bool) -> Result<()> {
    let mut out = SpoolWriter::new(packed);
    let mut spool = |Extent { bytes, packed_bytes }| {
        out.put(&bytes)?;
        progress.change(|it| (it.so_far, it.packed_bytes) = (out.so_far(), packed_bytes));
        if progress.state.lock().is_abandoned { Err(stopped()) } else { Ok(()) }
    };
    thread::scope(|scope| {
        let (sender, extents) = mpsc::sync_channel(1);
        let send = move || decode(packed, codec, |it| sender.send(it).map_err(|_| stopped()));
        match in_two_threads.then(|| thread::Builder::new().spawn_scoped(scope, send)) {
            Some(Ok(decoding)) => {
                extents.into_iter().try_for_each(spool)?;
                decoding
                    .join()
                    .unwrap_or_else(|_| Err(ErrorKind::Internal.error("a thread panicked")))
            }
            _ => decode(packed, codec, &mut spool),
        }
    })?;
    let whole = out.finish()?;
    progress.change(|it| (it.so_far, it.packed_bytes) = (whole, packed.size));
    Ok(())
}

fn stopped() -> Error {
    ErrorKind::Cancelled.error("the job was cancelled")
}

fn decode(packed: &Object, codec: Codec, mut each: impl FnMut(Extent) -> Result<()>) -> Result<()> {
    let what = format_args!("it as {}", codec.name());
    packed.decode(what, || codec.decode(packed, &mut |decoder| in_extents(decoder, &mut each)))
}

fn in_extents(
    decoder: &mut dyn Decoder,
    each: &mut impl FnMut(Extent) -> Result<()>,
) -> Decoded<()> {
    for earlier in 0.. {
        // A small file should not pay for a whole extent.
        let mut bytes = Vec::with_capacity(if earlier == 0 { 0 } else { EXTENT_BYTES });
        match (&mut *decoder).take(EXTENT_BYTES as u64).read_to_end(&mut bytes) {
            Ok(0) => break,
            Ok(_) => each(Extent { bytes, packed_bytes: decoder.position() })?,
            Err(error) if error.get_ref().is_some_and(|it| it.is::<Error>()) => Err(error)?,
            Err(error) => {
                let unpacked = earlier * EXTENT_BYTES + bytes.len();
                Err(format!("{error}, after {unpacked} unpacked bytes"))?
            }
        }
    }
    Ok(())
}
