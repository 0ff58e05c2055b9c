//! What sets one job's hashes apart from any other's, and one cell from the next.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use diffgate_support::{ErrorKind, Result};

/// The sums are taken modulo this prime, 2^61 - 1, so that no number of copies adds up to nothing.
pub(super) const PRIME: u64 = (1 << 61) - 1;

/// The hex digits of a digest that make one number. Two are summed, and a third gives the bucket.
pub(super) const WORD_DIGITS: usize = 15;

/// A row's text is the salt, and then each cell with its end.
///
/// No cell can hold 128 bits that were drawn for this job, so those mark where free text ends, and
/// what is NULL, with no escapes.
pub(super) struct Salt(pub String);

/// What stands for a NULL in one pair of columns, and what follows each cell.
pub(super) struct Frame {
    pub null: String,
    pub end: String,
}

impl Salt {
    pub fn new() -> Result<Salt> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)
            .map_err(|error| ErrorKind::Internal.error("no random salt").quoting(error))?;
        Ok(Salt(BASE64_URL_SAFE_NO_PAD.encode(bytes)))
    }

    /// Numbers and times hold no comma, and are never empty.
    pub fn frame(&self, is_free_text: bool, empty_is_null: bool) -> Frame {
        let marked = |digit| format!("{}{digit}", self.0);
        Frame {
            null: if is_free_text && !empty_is_null { marked(0) } else { String::new() },
            end: if is_free_text { marked(1) } else { ",".into() },
        }
    }

    /// For a cell that no warehouse can have written.
    pub fn unmatched(&self) -> String {
        format!("{}2", self.0)
    }
}
