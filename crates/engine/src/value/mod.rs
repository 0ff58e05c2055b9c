//! When two cells are the same. Nothing outside this module decides that.
//!
//! A [`Cell`] is what a column holds. A [`Lens`] turns it into the [`Value`] that it has for one
//! pair of columns, and two cells are equal when their values are. All of this works a cell at a
//! time and allocates: it is the definition, which the fingerprint kernels follow at speed.

mod canonical;
mod cell;
mod form;
mod json;
mod lens;
mod notation;
mod number;
mod render;
mod time;
mod written;

pub(crate) use canonical::Value;
pub use cell::Cell;
pub(crate) use form::Form;
pub use lens::Fold;
pub(crate) use lens::Lens;
pub(crate) use notation::Evidence;
pub use notation::{DecimalMark, Notation};
pub(crate) use number::{Width, parse_json_number, plain_number};
pub(crate) use time::{NANOS_PER_SECOND, SECONDS_PER_DAY, endless, iso_instant, nanos_per};
