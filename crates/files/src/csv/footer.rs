//! `read.skip_footer`: where the rows of data end.

use bytes::Bytes;
use diffgate_support::Result;

use super::parts::{Records, through};
use super::tokenizer::{Syntax, next_record};
use crate::object::Object;

const STEP_BYTES: u64 = 4 << 20;

/// The file less its last so many `rows`, of those from the offset `first_row` on.
pub(super) fn cut_off(
    object: &Object,
    syntax: Syntax,
    first_row: u64,
    rows: u64,
) -> Result<Object> {
    // A line end may stand in quotes, so rows can be told apart only from the start.
    let mut bounds = vec![first_row];
    while let Some(&offset) = bounds.last().filter(|&&it| it < object.size) {
        object.workspace.watch().check()?;
        let begun = Records { offset, bytes: Bytes::new() };
        bounds.push(offset + through(object, syntax, begun, offset + STEP_BYTES)?.len() as u64);
    }
    let mut due = rows as usize;
    for &[start, end] in bounds.array_windows().rev() {
        let text = object.read(start..end)?;
        let next =
            |&at: &usize| next_record(&text, at, at + 1, syntax).ok().filter(|&it| it < text.len());
        let starts = Vec::from_iter(std::iter::successors(Some(0), next).map(|at| at as u32));
        match starts.len().checked_sub(due) {
            Some(kept) => return Ok(object.up_to(start + u64::from(starts[kept]))),
            None => due -= starts.len(),
        }
    }
    Err(object.unreadable("it has fewer rows than `read.skip_footer` would skip"))
}
