//! One diff, from request to result.
//!
//! A [`DiffRequest`] is what the caller wrote. [`Differ::prepare`] checks all that the request alone
//! can show and gives a [`Diff`], which [`Differ::run`] reads and compares. This crate knows nothing
//! of queues or routes, so a worker and the command line run the very same job.

mod ctes;
mod omissions;
mod privacy;
mod problem;
pub mod report;
pub mod request;
pub mod result;
mod run;
mod source;
mod validate;

use std::collections::BTreeSet;
use std::path::PathBuf;

use diffgate_engine::{Engine, Rules};
use diffgate_files::Stores;
use diffgate_warehouses::Connections;

pub use ctes::{CtePlan, Mark, PlannedCte, PlannedJob};
pub use problem::{Code, FieldError, Problem};
pub use request::DiffRequest;
pub use result::{DiffResult, Layout};
pub use run::Ran;
pub use source::{Run, Snapshot, Tracks};
pub use validate::track::check_name as check_track_name;

use self::request::{Gate, Pushdown};
use self::source::{Origin, Source};

pub struct Differ {
    pub engine: Engine,
    pub stores: Stores,
    pub connections: Connections,
    /// Where files are unpacked and fetched rows wait, and the memory of the whole process.
    pub spill_dir: PathBuf,
    pub memory: usize,
    pub max_input_rows: Option<u64>,
    /// Whether a request's `unlimited` may lift `max_input_rows`.
    pub allow_unlimited: bool,
}

/// A request, with what its route adds to it.
#[derive(Default)]
pub struct Order {
    pub request: DiffRequest,
    /// The track whose next run it makes.
    pub track: Option<String>,
    /// Whether its queries have come from dbt, which must not be given them again.
    pub is_rendered: bool,
}

/// An order that has been checked.
pub struct Diff {
    sources: [Source; 2],
    rules: Rules,
    /// `None` leaves it to the formats of the sides.
    null_equals_empty: Option<bool>,
    pushdown: Pushdown,
    gate: Gate,
    /// Whether side B is to be a track's next run.
    keeps_b: bool,
    is_rendered: bool,
}

impl Differ {
    /// Opens no file, but may block while it resolves paths.
    pub fn prepare(&self, order: &Order) -> Result<Diff, Problem> {
        validate::order(self, order)
    }
}

/// The names of what a diff reads.
#[derive(Default)]
pub struct Reads {
    /// Stores and connections.
    pub sources: BTreeSet<String>,
    pub tracks: BTreeSet<String>,
}

impl Diff {
    pub fn reads(&self) -> Reads {
        let mut reads = Reads::default();
        for source in &self.sources {
            match &source.origin {
                Origin::Files(location, _) => reads.sources.extend(location.stores.clone()),
                Origin::Warehouse(it) => reads.sources.extend([it.connection.name.clone()]),
                Origin::Template(it) => reads.sources.extend([it.connection.name.clone()]),
                Origin::Run { track, .. } => reads.tracks.extend([track.clone()]),
                Origin::Inline(_) => {}
            }
        }
        reads
    }
}
