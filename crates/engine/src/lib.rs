//! Compares two tables of Arrow batches: exact counts at any size, in a fixed amount of memory.
//!
//! - A [`Table`] is a source of rows. With a filter and a choice of columns, it is a [`Side`], and a
//!   [`SideId`] says which of the two it is.
//! - [`Rules`] say how rows are matched, and which differences do not count.
//! - [`Engine::compare`] gives a [`Report`] of counts, and pushes the differing [`Rows`] into a [`Sink`].
//! - [`outline()`] says what a comparison will ask of its sides, before any row is read.
//! - A [`Cell`] is one value of a column, and a [`Type`] is a column's type as callers see it.
//!
//! Every mode is one operation: group rows by key, cancel the equal ones, then look at what is
//! left. `comparison.rs` tells that story from top to bottom; `value` says what "equal" means.
//!
//! This crate knows nothing of HTTP, SQL, clouds or jobs. Its only I/O is its spill files.

mod batch;
mod cancelled;
mod clusters;
mod comparison;
mod context;
mod converted;
mod copy;
mod definition;
mod excuses;
mod explain;
mod filter;
mod fingerprint;
mod kernels;
mod keys;
mod lineage;
mod mismatch;
mod names;
mod outline;
mod pairing;
mod plan;
mod portable;
mod redact;
mod report;
mod reread;
mod rules;
mod segments;
mod shape;
mod side_id;
mod stages;
mod storage;
mod table;
mod types;
mod value;
mod view;

#[cfg(test)]
mod model_test;

use std::num::NonZeroUsize;

use diffgate_support::{Error, ErrorKind, Phase, Reservation, Resources, Result, Use, Watch};

pub use cancelled::{Cancelled, EqualKeys, Picked, PickedPart, Totals};
pub use clusters::Cluster;
pub use converted::{Conversion, converted};
pub use copy::{Copied, Piece};
pub use definition::{ColumnDefinition, Definition};
pub use explain::{
    Cause, CauseKind, EXAMINED_ROWS, Explanation, ReadOption, Remedy, after_a_backslash,
};
pub use filter::rows_that_pass;
pub use keys::KeyReading;
pub use lineage::{with_lineage, without_lineage};
pub use mismatch::between_extensions;
pub use names::{
    Names, bare as bare_name, find as find_column, loose as loose_name, loosely_equal, position_of,
};
pub use outline::{ComparedPair, Ground, Outline, Test, outline};
pub use pairing::loose_partners;
pub use portable::{Portable, PortableCells, Style, TakePortable};
pub use redact::REDACTED;
pub use report::*;
pub use reread::{CellFormat, Rereading};
pub use rules::*;
pub use segments::Segment;
pub use side_id::SideId;
pub use side_id::SideId::{A, B};
pub use table::{Batches, Footprint, MemoryTable, Table, batch_of, unnamed_batch};
pub use types::{
    Annotation, MOST_LEVELS, Type, as_recovered, declared_digits, is_recovered, too_deep,
    with_declared_digits,
};
pub use value::{Cell, DecimalMark, Fold, Notation, Zone, plainly_spelled};

use self::context::Context;
use self::storage::{Sizes, Storage};

/// Runs comparisons, any number at once, which share its threads.
pub struct Engine {
    sizes: Sizes,
}

impl Engine {
    /// It cuts `memory` so that `comparisons` can run at once, if it is enough for so many.
    pub fn new(threads: NonZeroUsize, comparisons: usize, memory: usize) -> Engine {
        Engine { sizes: Sizes::new(memory, threads, comparisons) }
    }

    /// The most threads that have room to work in `memory`, beside other `comparisons`.
    pub fn affordable_threads(comparisons: usize, memory: usize) -> NonZeroUsize {
        storage::affordable_threads(memory, comparisons)
    }

    /// Waits for memory, and blocks until the comparison ends. It uses the threads that others leave.
    ///
    /// With `cancelled`, the sides are only what their sources have left of them.
    pub fn compare(
        &self,
        sides: [Side; 2],
        cancelled: Option<&Cancelled>,
        rules: &Rules,
        resources: &Resources,
        sink: &mut dyn Sink,
    ) -> Result<Report> {
        let sides = reread::both(sides, rules)?;
        let storage = Storage::new(&self.sizes, self.sizes.demand_of(&sides), resources)?;
        comparison::run(Context::new(&storage, true), sides, cancelled, rules, sink)
    }

    /// Reads one of `sides`, and gives `take` its compared cells in the `styles` of their pairs.
    pub fn write_portably(
        &self,
        sides: &[Side; 2],
        side: SideId,
        styles: &[Style],
        rules: &Rules,
        resources: &Resources,
        take: TakePortable,
    ) -> Result<()> {
        let sides = &reread::both(sides.clone(), rules)?;
        let storage = Storage::new(&self.sizes, self.sizes.demand_of(sides), resources)?;
        portable::write_side(Context::new(&storage, false), sides, side, styles, rules, take)
    }

    /// Reads `side` once, as side B, and gives `keep` its rows from several threads at a time.
    ///
    /// There is always a piece, so that an empty side's columns are kept too.
    pub fn copy(
        &self,
        side: Side,
        rules: &Rules,
        resources: &Resources,
        keep: &(dyn Fn(Piece) -> Result<()> + Sync),
    ) -> Result<Copied> {
        let demand = self.sizes.demand_of(std::slice::from_ref(&side));
        copy::run(
            Context::new(&Storage::new(&self.sizes, demand, resources)?, false),
            side,
            rules,
            keep,
        )
    }
}
