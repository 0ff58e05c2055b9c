//! A side that is a kept run of a track.

use std::collections::BTreeSet;
use std::sync::Arc;

use diffgate_engine::{Mode, Rules, Side, Warning, is_recovered, loosely_equal};
use diffgate_files::{KeptFolder, NullSpellings, Workspace};
use diffgate_support::{ErrorKind, Result};

use super::{OpenSide, PinnedSource, Shape, Snapshot, Source, Surroundings};
use crate::Reads;
use crate::omissions::{FirstRows, PARTLY_HIDDEN, SetAside};
use crate::request::RunName;
use crate::result::Input;

/// Where runs are kept, as one job sees it. The calls block.
pub trait Tracks: Sync {
    /// The run's files stay until the job ends, even if it is pruned.
    fn find(&self, track: &str, run: RunName) -> Result<Option<Run>>;

    /// Stores one file of the job's own snapshot, durably.
    fn keep(&self, name: &str, bytes: Vec<u8>) -> Result<()>;

    /// Where those files are.
    fn kept(&self) -> Result<KeptFolder>;
}

/// A run that has been found.
pub struct Run {
    pub track: String,
    pub number: u64,
    pub snapshot: Snapshot,
    pub folder: KeptFolder,
}

/// A run as a request names it.
pub(crate) struct TrackRun {
    pub track: String,
    pub run: RunName,
    /// Whether the job makes a baseline if there is no such run.
    pub may_be_missing: bool,
}

struct PinnedRun {
    run: Run,
    /// Whether this job tells empty text from NULL, which the run no longer can.
    has_lost_empty_text: bool,
}

impl Source for TrackRun {
    fn note_reads(&self, reads: &mut Reads) {
        reads.tracks.insert(self.track.clone());
    }

    fn pin(
        self: Box<Self>,
        _: &Shape,
        surroundings: Surroundings,
    ) -> Result<Option<Box<dyn PinnedSource>>> {
        let TrackRun { track, run, may_be_missing } = *self;
        match surroundings.tracks.find(&track, run)? {
            Some(run) => Ok(Some(Box::new(PinnedRun { run, has_lost_empty_text: false }))),
            None if may_be_missing => Ok(None),
            None => Err(ErrorKind::RunNotFound.error(format_args!(
                "the track {track:?} has no run `{run}`. `GET /tracks/{track}` lists those that are kept"
            ))),
        }
    }
}

impl PinnedRun {
    fn name(&self) -> String {
        format!("Run {} of {:?}", self.run.number, self.run.track)
    }
}

impl PinnedSource for PinnedRun {
    fn open(&mut self, empty_is_null: bool, workspace: &Arc<Workspace>) -> Result<Side> {
        let Run { track, number, snapshot, folder } = &self.run;
        self.has_lost_empty_text =
            snapshot.is_of_a_grid && snapshot.empty_is_null && !empty_is_null;
        let side = snapshot.open(folder, workspace);
        side.map_err(|error| error.at(format_args!("run {number} of {track:?}")))
    }

    fn describe(&self) -> Input {
        Input {
            track: Some(self.run.track.clone()),
            run: Some(self.run.number),
            ..Input::new("track")
        }
    }

    fn set_aside(&self) -> Vec<SetAside> {
        let hidden = self.run.snapshot.hidden.iter().cloned();
        let hidden = hidden.map(|warning| SetAside::WhenKept { run: self.name(), warning });
        hidden
            .chain(self.has_lost_empty_text.then(|| SetAside::EmptyText { run: self.name() }))
            .collect()
    }

    fn is_a_grid(&self) -> bool {
        self.run.snapshot.is_of_a_grid
    }

    fn has_an_order(&self) -> bool {
        self.run.snapshot.has_an_order
    }

    fn first_rows(&self) -> FirstRows {
        self.run.snapshot.first_rows.clone()
    }

    fn null_spellings(&self, _: &Workspace) -> Result<NullSpellings> {
        let Snapshot { bare_nulls, quoted_nulls, .. } = &self.run.snapshot;
        Ok(NullSpellings { bare: bare_nulls.clone(), quoted: quoted_nulls.clone() })
    }

    fn settle_nulls(&self, bare: &BTreeSet<String>) -> Vec<Warning> {
        let lost = self.run.snapshot.quoted_nulls.intersection(bare).map(|value| Warning {
            code: PARTLY_HIDDEN,
            detail: format!(
                "{} kept a quoted {value:?} as NULL. The other side has it bare too, so there a \
                 quoted one is text.",
                self.name()
            ),
        });
        lost.collect()
    }

    fn snapshot(&self) -> Option<&Snapshot> {
        Some(&self.run.snapshot)
    }
}

/// The columns that one side has recovered, and that the other lacks only because an earlier
/// release kept it. Each comes with its warning. They are to be ignored, and are no mismatch.
pub(crate) fn columns_not_kept(
    sides: &[OpenSide],
    rules: &Rules,
) -> Result<Vec<(String, Warning)>> {
    let is_old =
        |side: &OpenSide| side.source.snapshot().is_some_and(Snapshot::lacks_recovered_columns);
    let (old, new) = match sides {
        [a, b] if is_old(a) => (a, b),
        [a, b] if is_old(b) => (b, a),
        _ => return Ok(Vec::new()),
    };
    let schema = new.side.table.schema();
    let recovered = schema.fields().iter().filter(|field| is_recovered(field));
    let recovered = Vec::from_iter(recovered.map(|field| field.name().clone()));
    let names = new.side.new_names(&recovered).map_err(|error| error.at(new.id))?;

    let kept = old.side.table.schema();
    let keys = if let Mode::Join(keys) = &rules.mode { &keys[..] } else { &[] };
    let is_missing = |name: &String| {
        let mut known = kept.fields().iter().map(|field| field.name()).chain(keys);
        !known.any(|it| loosely_equal(it, name))
    };
    let with_a_warning = |name: String| {
        let detail = format!(
            "The column {name:?} is not compared, because the release that kept the other side \
             did not read such columns."
        );
        (name, Warning { code: "column_not_kept", detail })
    };
    Ok(names.into_iter().filter(is_missing).map(with_a_warning).collect())
}

/// For work that is done with no server, or that only opens its sides.
pub struct NoTracks;

impl NoTracks {
    fn refuse<T>() -> Result<T> {
        Err(ErrorKind::InvalidRequest.error("tracks are kept by a server. Post this diff to it"))
    }
}

impl Tracks for NoTracks {
    fn find(&self, _: &str, _: RunName) -> Result<Option<Run>> {
        NoTracks::refuse()
    }

    fn keep(&self, _: &str, _: Vec<u8>) -> Result<()> {
        NoTracks::refuse()
    }

    fn kept(&self) -> Result<KeptFolder> {
        NoTracks::refuse()
    }
}
