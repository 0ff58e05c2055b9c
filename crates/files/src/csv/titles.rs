//! Telling a title from a header.
//!
//! What is taken for a title is not compared, so every doubt goes the other way: a title that is
//! taken for the header only makes the job fail, or the schemas differ.

use std::collections::HashSet;

use super::layout::{Row, with_cells};

const MOST_ROWS: usize = 20;
/// More lines than this are a title only above a table that is longer still.
const USUAL_LINES: usize = 4;

/// The header, if the rows from `first` up to it are plainly a title.
pub(super) fn header_below(rows: &[Row], first: usize) -> Option<usize> {
    below_comments(rows, first).or_else(|| below_a_title(rows, first))
}

/// A header may start with `#` too, and so may every cell of a table with one column.
fn below_comments(rows: &[Row], first: usize) -> Option<usize> {
    let is_a_comment = |row: &&Row| {
        row.filled.is_empty()
            || row.cells[0].starts_with(b"#") && (row.filled.len() == 1 || row.is_prose)
    };
    let header = first + rows.get(first..)?.iter().take_while(is_a_comment).count();
    let is_of_powershell = rows.get(first)?.cells[0].starts_with(b"#TYPE ");
    let names = rows.get(header)?;
    let are_names = names.filled.len() > 1
        && names.count(is_a_number) == 0
        && rows[first..header]
            .iter()
            .all(|row| row.width != names.width || row.is_prose && !names.is_prose);
    (header > first && (is_of_powershell || are_names)).then_some(header)
}

fn below_a_title(rows: &[Row], first: usize) -> Option<usize> {
    let fullest = rows.iter().map(|row| row.filled.len()).max()?;
    let is_full = |row: &Row| row.filled.len() >= 2 && row.filled.len() + 1 >= fullest;
    (first + 1..rows.len().min(first + MOST_ROWS)).find(|&at| {
        let (above, header, below) = (&rows[first..at], &rows[at], &rows[at + 1..]);
        is_full(header) && stands_out(above, header, below) && !is_a_table(above, below)
    })
}

/// A header with blank names looks much like a title, so it takes more than sparseness to be one.
fn stands_out(above: &[Row], header: &Row, below: &[Row]) -> bool {
    let names = header.filled.len();
    let is_set_apart = above.last().is_some_and(|row| row.filled.is_empty());
    let is_sparse = |row: &Row| {
        row.filled.len() * 2 <= names
            || (is_set_apart && row.filled.len() < names && row.width < header.width)
            || (row.is_prose && !header.is_prose && (is_set_apart || row.width != header.width))
    };
    let is_a_phrase = above[0].filled.iter().any(|it| it.contains(&b' ') || it.contains(&b':'));
    let first_row = with_cells(below).next();
    let heads_numbers = first_row.is_some_and(|row| row.count(is_a_number) > 0);
    let has_other_numbers = |row: &Row| row.count(is_a_number) > row.count(is_a_year);

    let are_names = match header.count(is_a_number) {
        0 => is_set_apart || heads_numbers || (is_a_phrase && names >= 3),
        numbers if numbers == names => false,
        _ => {
            (is_set_apart && is_a_phrase)
                || (!has_other_numbers(header)
                    && first_row.is_some_and(|row| heads_numbers && row.count(is_a_year) == 0))
        }
    };
    are_names
        && above.iter().all(is_sparse)
        && header.filled.iter().collect::<HashSet<_>>().len() * 2 > names
}

/// Whether `above` is rather the table itself, and what follows it a footer or a second table.
fn is_a_table(above: &[Row], below: &[Row]) -> bool {
    let of_several_cells = || with_cells(above).filter(|row| row.filled.len() > 1 && !row.is_prose);
    let starts_with_a_number = |row: &&Row| is_a_number(row.filled[0]);
    let (lines, rows) = (with_cells(above).count(), with_cells(below).count());
    of_several_cells().any(|row| starts_with_a_number(&row))
        || with_cells(above).filter(starts_with_a_number).count() > 1
        || of_several_cells().count() > rows.max(1)
        || lines > rows.max(USUAL_LINES)
}

impl Row<'_> {
    fn count(&self, kind: fn(&[u8]) -> bool) -> usize {
        self.filled.iter().filter(|text| kind(text)).count()
    }
}

/// Dates and times count too.
fn is_a_number(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit)
        && text.iter().all(|it| it.is_ascii_digit() || b"+-.,/: TZ".contains(it))
}

/// Years can be names.
pub(super) fn is_a_year(text: &[u8]) -> bool {
    matches!(text, [b'1', b'9', x, y] | [b'2', b'0', x, y] if x.is_ascii_digit() && y.is_ascii_digit())
}
