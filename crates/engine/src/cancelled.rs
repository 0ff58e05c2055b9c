//! What the sources have cancelled themselves, so that the engine need see only the rest.

use crate::view::{RowId, part_of};
use crate::*;

pub enum Cancelled {
    /// As many copies of a row from each side, or in a distinct set all but one copy of each row
    /// that one side lacks.
    Rows(Totals),
    /// All the rows of some keys, which are the same on both sides.
    Keys(EqualKeys),
}

/// What a source counted of the whole sides, before it cancelled equal rows. See [`Counts`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Totals {
    pub rows: [u64; 2],
    pub distinct_keys: [u64; 2],
    pub null_keys: [u64; 2],
    /// This and the next are needed only of a set.
    pub shared_keys: u64,
    pub uneven_keys: u64,
    /// Under A's names, if both sides have the same one.
    pub primary_key: Option<Vec<String>>,
}

/// Counts of either side, since they agree.
#[derive(Debug, Clone, Default)]
pub struct EqualKeys {
    pub keys: u64,
    pub rows: u64,
    /// Rows with a NULL in their key.
    pub null_keys: u64,
    /// As in [`Totals`].
    pub primary_key: Option<Vec<String>>,
}

/// The rows of a side that are left, where its table still has them all.
pub struct Picked(pub Vec<PickedPart>);

/// Rows are counted after the filter.
#[derive(Default)]
pub struct PickedPart {
    /// The rows in the parts before it.
    pub rows_before: u64,
    /// Ascending.
    pub rows: Vec<u32>,
}

impl Picked {
    /// A picked row's place in the whole side.
    pub(crate) fn number_of(&self, row: RowId) -> u64 {
        let part = &self.0[part_of(row)];
        part.rows_before + u64::from(part.rows[row as u32 as usize])
    }
}

impl Cancelled {
    /// The counts of the whole sides, from those of what is `left`.
    pub(crate) fn complete(&self, left: Counts, mode: &Mode) -> Result<Counts> {
        let EqualKeys { keys, rows, null_keys, .. } = match self {
            Cancelled::Rows(totals) => return totals.complete(left, mode),
            Cancelled::Keys(equal) => equal,
        };
        Ok(Counts {
            rows: left.rows.map(|it| it + rows),
            unchanged: left.unchanged + if *mode == Mode::DistinctSet { keys } else { rows },
            shared_keys: left.shared_keys + keys,
            duplicate_keys: left.duplicate_keys.map(|it| it + rows.saturating_sub(*keys)),
            null_keys: left.null_keys.map(|it| it + null_keys),
            ..left
        })
    }

    pub fn primary_key(&self) -> Option<&Vec<String>> {
        match self {
            Cancelled::Rows(totals) => totals.primary_key.as_ref(),
            Cancelled::Keys(equal) => equal.primary_key.as_ref(),
        }
    }
}

impl Totals {
    fn complete(&self, left: Counts, mode: &Mode) -> Result<Counts> {
        let (whole, unchanged) = match mode {
            Mode::DistinctSet => (self.distinct_keys, 0),
            _ => (self.rows, left.unchanged),
        };
        let cancelled = [A, B].map(|side| whole[side].checked_sub(left.rows[side]));
        let Some(pairs) = cancelled[A].filter(|_| cancelled[A] == cancelled[B]) else {
            return Err(ErrorKind::SourceChanged.error(
                "the warehouse's totals disagree with its rows, so a side changed while it was \
                 read. Run the job again, or set `pushdown` to `never`",
            ));
        };
        Ok(Counts {
            rows: self.rows,
            unchanged: unchanged + pairs,
            shared_keys: self.shared_keys,
            uneven_keys: self.uneven_keys,
            duplicate_keys: [A, B].map(|it| self.rows[it].saturating_sub(self.distinct_keys[it])),
            null_keys: self.null_keys,
            ..left
        })
    }
}
