//! One diff, from request to result.
//!
//! - A [`DiffRequest`] is what the caller wrote, and an [`Order`] adds what its route says.
//! - [`Differ::prepare`] checks all that the order alone can show, and gives a [`Diff`].
//! - [`Differ::run`] reads and compares it. The [`DiffResult`] has the counts and the verdict, and
//!   [`report`] puts it in words.
//! - Any failure is a [`Problem`].
//! - [`Tracks`] is where a job finds earlier runs, and keeps its own [`Snapshot`].
//! - A [`Fitting`] lets one request serve many tables.
//! - [`Differ::plan_ctes`] makes orders of two versions of a model.
//!
//! This crate knows nothing of queues or routes, so a worker and the command line run the very same job.

mod ctes;
mod fitting;
mod jinja;
mod omissions;
mod partition_hint;
mod privacy;
mod problem;
pub mod report;
pub mod request;
pub mod result;
mod run;
mod source;
mod validate;

use std::collections::BTreeSet;
use std::sync::Arc;

use diffgate_engine::{Engine, Rules};
use diffgate_files::{Catalogs, Location, Stores};
use diffgate_support::{MemoryPool, Resources, SpillDir, Watch};
use diffgate_warehouses::Connections;

pub use ctes::{CteChange, CtePlan, PlannedCte, PlannedJob};
pub use fitting::{Fitted, Fitting};
pub use jinja::DbtProjects;
pub use problem::{Code, FieldError, Problem, pointer_step};
pub use request::DiffRequest;
pub use result::{DiffResult, Layout};
pub use run::DiffOutput;
pub use source::{NoTracks, Run, Snapshot, Tracks};
pub use validate::check_labels;
pub use validate::track::check_name as check_track_name;

use self::request::Gate;
use self::source::PlannedSide;

/// All that a process compares with.
pub struct Differ {
    pub engine: Engine,
    pub stores: Stores,
    pub catalogs: Catalogs,
    pub connections: Connections,
    pub projects: DbtProjects,
    pub memory: MemoryPool,
    pub spill: SpillDir,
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
    /// Whether `on: "auto"` stands for a column of that name, if there is one.
    pub auto_may_be_a_column: bool,
    /// For a table of a suite.
    pub fitting: Option<Fitting>,
    /// The sources that its caller holds, since a table's log may lead to any store. `None` is all.
    pub held: Option<BTreeSet<String>>,
}

/// An order that has been checked.
pub struct Diff {
    sides: [PlannedSide; 2],
    rules: Rules,
    /// `None` leaves it to the formats of the sides.
    null_equals_empty: Option<bool>,
    shortcuts: source::Shortcuts,
    gate: Gate,
    compares_definitions: bool,
    /// The request as it was written, if it is still to be fitted to its table.
    unfitted: Option<Box<(DiffRequest, Fitting)>>,
    /// Whether side B is to be a track's next run.
    keeps_b: bool,
    is_rendered: bool,
    held: Option<BTreeSet<String>>,
    auto_may_be_a_column: bool,
}

impl Differ {
    /// For one job, whose place in the line for memory is taken now.
    pub fn resources(&self, watch: Arc<Watch>) -> Resources {
        Resources { watch, memory: self.memory.account(), spill: self.spill.clone() }
    }

    /// Opens no file, but may block while it resolves paths.
    pub fn prepare(&self, order: &Order) -> Result<Diff, Problem> {
        let Some(fitting) = &order.fitting else { return validate::order(self, order) };
        let provisional =
            Order { request: order.request.clone().provisional(), ..Order::default() };
        let unfitted = Some(Box::new((order.request.clone(), fitting.clone())));
        Ok(Diff { unfitted, held: order.held.clone(), ..validate::order(self, &provisional)? })
    }
}

/// The names of what a diff reads.
#[derive(Default)]
pub struct Reads {
    /// Stores, catalogs and connections.
    pub sources: BTreeSet<String>,
    pub tracks: BTreeSet<String>,
    pub uploads: BTreeSet<uuid::Uuid>,
}

impl Reads {
    pub fn add(&mut self, location: &Location) {
        self.sources.extend(location.stores.clone());
        self.uploads.extend(location.uploads().into_iter().flat_map(|it| it.ids()));
    }
}

impl Diff {
    pub fn reads(&self) -> Reads {
        let mut reads = Reads::default();
        self.sides.iter().for_each(|side| side.source.note_reads(&mut reads));
        reads
    }
}
