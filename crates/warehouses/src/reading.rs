//! The job for which warehouses are read.

use std::sync::OnceLock;

use diffgate_engine::{A, B, Engine, Rules, SideId};
use diffgate_support::{Error, ErrorKind, Reservation, Resources, Result, Use, parallel};

/// For a page of the answer, its batch and a part of the spool.
pub(crate) const ROOM_TO_FETCH: usize = 12 << 20;

#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub engine: &'a Engine,
    pub resources: &'a Resources,
    pub rules: &'a Rules,
    /// Whether the sides will be read whole if a warehouse refuses to do more than that.
    pub may_fall_back: bool,
}

impl Reading<'_> {
    pub(crate) fn on_both_sides<T: Send>(
        self,
        work: impl Fn(SideId) -> Result<T> + Sync,
    ) -> Result<[T; 2]> {
        self.with_both([(); 2], |side, ()| work(side))
    }

    /// If one side fails, the error is that one's. The other is stopped, unless the job may go on.
    pub fn with_both<S: Send, T: Send>(
        self,
        [a, b]: [S; 2],
        work: impl Fn(SideId, S) -> Result<T> + Sync,
    ) -> Result<[T; 2]> {
        let (watch, first) = (&self.resources.watch, OnceLock::new());
        let done = parallel::map(watch, vec![(A, a), (B, b)], 2, |(side, its)| {
            work(side, its).inspect_err(|error| {
                first.get_or_init(|| error.clone());
                if !self.gets_over(error) {
                    watch.stop();
                }
            })
        });
        let mut done = done.map_err(|error| first.into_inner().unwrap_or(error))?;
        let (b, a) = (done.remove(1), done.remove(0));
        Ok([a, b])
    }

    /// Whether the job goes on after `error`, by reading both sides.
    pub fn gets_over(self, error: &Error) -> bool {
        self.may_fall_back
            && matches!(error.kind, ErrorKind::SourceUnreadable | ErrorKind::ResourceExhausted)
    }

    /// It must be taken before the session, so that no job waits for memory while it holds one.
    pub(crate) fn room_to_fetch(self) -> Result<Reservation> {
        self.resources.reserve(Use::Opening, ROOM_TO_FETCH)
    }
}
