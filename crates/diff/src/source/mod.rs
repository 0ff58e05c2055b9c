//! Where a side's rows come from. Each kind of source has a file here, and three steps:
//!
//! 1. **Pin** fixes what will be read: the versions of files, a query's columns, or a track's run.
//! 2. **Open** gives its table. It comes after both sides are pinned, since how each reads an empty
//!    cell depends on the formats of both.
//! 3. **Describe** says in the result what was read.

mod connection;
mod fetch;
mod files;
mod inline;
mod lake;
mod side;
mod snapshot;
mod track;

use std::collections::BTreeSet;
use std::sync::Arc;

use diffgate_engine::{Condition, Definition, Notation, Rereading, Side, Table, Warning};
use diffgate_files::{NullSpellings, Stores, Workspace};
use diffgate_support::Result;
use diffgate_warehouses::Relation;

pub(crate) use connection::{OnAConnection, Statement};
pub(crate) use fetch::{Shortcuts, fetch};
pub(crate) use files::Files;
pub(crate) use inline::Inline;
pub(crate) use lake::InACatalog;
pub(crate) use side::{OpenSide, PlannedSide, settle_nulls};
pub use snapshot::Snapshot;
pub use track::{NoTracks, Run, Tracks};
pub(crate) use track::{TrackRun, columns_not_kept};

use crate::Reads;
use crate::omissions::{FirstRows, SetAside};
use crate::result::Input;

/// What a request names for a side. Nothing has been read yet.
pub(crate) trait Source: Send {
    /// Adds the stores, connections and tracks that a caller must be allowed.
    fn note_reads(&self, reads: &mut Reads);

    /// `None` where a track has no run yet to compare with.
    fn pin(
        self: Box<Self>,
        shape: &Shape,
        surroundings: Surroundings,
    ) -> Result<Option<Box<dyn PinnedSource>>>;

    fn on_a_connection(&self) -> Option<&OnAConnection> {
        None
    }
}

/// A source whose content is fixed. The methods with defaults are what only some kinds have to say.
pub(crate) trait PinnedSource: Send + Sync {
    /// All its rows and columns, in its own notation. A warehouse's rows are fetched later.
    fn open(&mut self, empty_is_null: bool, workspace: &Arc<Workspace>) -> Result<Side>;

    fn describe(&self) -> Input;

    /// All that it has set aside or guessed, in the rows that have been read so far.
    fn set_aside(&self) -> Vec<SetAside>;

    /// Whether the columns that `open` gave are still a guess.
    fn guesses_columns(&self) -> bool {
        false
    }

    /// Ends that guess. Gives the table to read instead, unless reading has proven it.
    fn confirm_columns(&mut self, _workspace: &Workspace) -> Result<Option<Arc<dyn Table>>> {
        Ok(None)
    }

    /// Fails if it is damaged in a way that opening it would have shown, had that waited.
    fn check_packing(&self) -> Result<()> {
        Ok(())
    }

    /// Whether it is CSV or a sheet, where NULL is written as empty text.
    fn is_a_grid(&self) -> bool {
        false
    }

    fn has_an_order(&self) -> bool {
        true
    }

    /// Whether dbt has made its SQL.
    fn is_rendered(&self) -> bool {
        false
    }

    /// What has been guessed about its headers.
    fn first_rows(&self) -> FirstRows {
        FirstRows::default()
    }

    /// Whether such a name stands in the first row of one of its files.
    fn has_in_a_header(&self, _name: &str) -> bool {
        false
    }

    /// How it writes the caller's `null_values`. That may take reading it.
    fn null_spellings(&self, _workspace: &Workspace) -> Result<NullSpellings> {
        Ok(NullSpellings::default())
    }

    /// From now on, the `null_values` that are `bare` on either side are text in quotes. A source
    /// that can no longer tell them apart says so.
    fn settle_nulls(&self, _bare: &BTreeSet<String>) -> Vec<Warning> {
        Vec::new()
    }

    /// Its table or query, if its rows must be fetched.
    fn relation(&self) -> Option<&Relation> {
        None
    }

    /// What its database declares of it, if [`Surroundings::wants_definitions`].
    fn definition(&self) -> Option<&Definition> {
        None
    }

    /// The stores to which its log has led. The request need not have named them.
    fn stores_reached(&self) -> BTreeSet<String> {
        BTreeSet::new()
    }

    /// The record of its run, if it is one.
    fn snapshot(&self) -> Option<&Snapshot> {
        None
    }
}

/// What a source is pinned with.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'j> {
    pub workspace: &'j Arc<Workspace>,
    pub tracks: &'j dyn Tracks,
    pub stores: &'j Stores,
    /// See [`crate::Order::held`].
    pub held: Option<&'j BTreeSet<String>>,
    /// Asking a warehouse for them takes further statements.
    pub wants_definitions: bool,
}

/// What the request does to a source's table.
#[derive(Default)]
pub(crate) struct Shape {
    pub filter: Vec<Condition>,
    pub select: Option<Vec<String>>,
    pub exclude: Vec<String>,
    pub rename: Vec<(String, String)>,
    pub notation: Notation,
    pub rereading: Rereading,
}

impl Shape {
    /// The conditions by which a source may rule out files, though it has not reread their cells.
    pub fn plain_filter(&self) -> Vec<Condition> {
        self.filter.iter().filter(|it| !self.rereading.bears_on(it)).cloned().collect()
    }
}
