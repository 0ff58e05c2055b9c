//! When two cells are the same. Nothing outside this module decides that.
//!
//! A [`Cell`] is what a column holds. A [`Lens`] turns it into the [`Value`] that it has for one
//! pair of columns, and two cells are equal when their values are. All of this works a cell at a
//! time and allocates: it is the definition.
//!
//! A [`Scalar`] is a value that needs no allocation, a [`Glance`] reads text as one, and a
//! [`Measure`] is what a tolerance needs of one. The kernels follow the definition with those.

mod canonical;
mod cell;
mod cursor;
mod digits;
mod fixed;
mod float;
mod form;
mod glance;
mod interval;
mod json;
mod json_scalars;
mod lens;
mod measure;
mod notation;
mod number;
mod render;
mod scalar;
mod time;
mod written;
mod zone;

pub(crate) use canonical::Value;
pub use cell::Cell;
pub(crate) use digits::first_word;
pub(crate) use fixed::Fixed;
pub(crate) use float::Width;
pub(crate) use form::Form;
pub(crate) use glance::{Glance, Shortcut, is_plainly_a_word, plain_instant};
pub(crate) use interval::Interval;
pub(crate) use json_scalars::{escapes_in, json_boolean, json_number, json_string};
pub use lens::Fold;
pub(crate) use lens::{Lens, as_written};
pub(crate) use measure::{Margins, Measure};
pub(crate) use notation::Evidence;
pub use notation::{DecimalMark, Notation};
pub(crate) use number::{json_as_fixed, parse_json_number, plain_number};
pub use render::plainly_spelled;
pub(crate) use scalar::Scalar;
pub(crate) use time::{
    ENDLESS, Moment, NANOS_PER_DAY, NANOS_PER_SECOND, SECONDS_PER_DAY, endless, iso_instant,
    nanos_per,
};
pub use zone::Zone;
