//! What stands between a JSON file's records: spaces, or the brackets and commas of one array.

/// What may come next, outside of any record.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Next {
    Anything,
    Line,
    FirstItem,
    Item,
    CommaOrEnd,
    Nothing,
}

pub(super) enum Found {
    /// The opening brace of a record. `Next` is what may follow that record.
    Record(Next),
    Other(Next),
}

impl Next {
    /// `None` if `byte` may not.
    #[inline(always)]
    pub fn take(self, byte: u8) -> Option<Found> {
        Some(match (self, byte) {
            (_, b' ' | b'\t' | b'\n' | b'\r') => Found::Other(self),
            (Next::Anything | Next::Line, b'{') => Found::Record(Next::Line),
            (Next::FirstItem | Next::Item, b'{') => Found::Record(Next::CommaOrEnd),
            (Next::Anything, b'[') => Found::Other(Next::FirstItem),
            (Next::FirstItem | Next::CommaOrEnd, b']') => Found::Other(Next::Nothing),
            (Next::CommaOrEnd, b',') => Found::Other(Next::Item),
            _ => return None,
        })
    }

    pub fn may_be_the_end(self) -> bool {
        matches!(self, Next::Line | Next::Nothing)
    }

    /// What may come at the start of any record but the first, in a file where this has come after one.
    pub fn at_a_record(self) -> Next {
        if self == Next::Line { Next::Line } else { Next::Item }
    }
}
