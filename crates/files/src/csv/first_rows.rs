//! How sure it is that the header is one, and that the rows above it are only a title.
//!
//! Neither is compared as data. So this gives the caller the means to see where that could hide a
//! difference: what the header looks like, and digests that show whether two files agree.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use super::layout::Row;
use super::titles::is_a_year;
use crate::{HeaderGuess, LooksLike};

/// What writers put for a missing value. In a first row, it shows neither a name nor a value.
const NO_VALUE: [&str; 9] = ["", "-", "\\n", "#n/a", "n/a", "na", "nan", "none", "null"];

/// What a cell is like, in so far as names are unlike values.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Shape {
    Words,
    Number,
    Boolean,
    /// As dates and times do.
    StartsWithADigit,
    /// A UUID or a hash.
    Hex,
    /// An e-mail address or a URL.
    Address,
    /// Such as `ORD-17`, by what is left without its digits.
    Code(Vec<u8>),
}

pub(super) fn guess(header: &Row, below: &[Row]) -> HeaderGuess {
    let mut sorted = header.with_spaces.clone();
    sorted.sort_unstable();
    HeaderGuess {
        looks_like: looks_like(header, below),
        digest: digest([&header.with_spaces]),
        unordered_digest: digest([&sorted]),
    }
}

/// The digest of a header with the rows right `above` it, if those name groups of its columns.
pub(super) fn upper_header(above: &[Row], header: &Row) -> Option<u64> {
    let first_column = |row: &Row| row.cells.iter().position(|cell| !cell.is_empty());
    let repeats_names = HashSet::<_>::from_iter(&header.filled).len() < header.filled.len();
    let names_groups = |row: &&Row| match row.filled[..] {
        [] => false,
        // As in `Printed:,2026-04-03`.
        _ if row.is_prose || row.filled.iter().any(|cell| cell.contains(&b':')) => false,
        [only] => {
            let is_indented = first_column(row) > first_column(header);
            repeats_names || is_indented && !only.iter().any(u8::is_ascii_digit)
        }
        _ => true,
    };
    let mut upper = above.iter().rev().take_while(names_groups).peekable();
    upper.peek().is_some().then(|| digest(upper.chain([header]).map(|row| &row.cells)))
}

fn looks_like(header: &Row, below: &[Row]) -> LooksLike {
    // A file that was joined from several can repeat its header.
    let below = Vec::from_iter(below.iter().filter(|row| row.cells != header.cells));
    let is_numbered = ends_in_a_series(&header.filled);
    let (mut has_a_name, mut has_a_value) = (false, false);
    for (at, &cell) in header.cells.iter().enumerate() {
        let Some(own) = shape(cell) else { continue };
        let column = || below.iter().filter_map(|row| row.cells.get(at).copied());
        let may_be_a_name = match own {
            Shape::Number => is_numbered || is_a_year(cell) && !column().any(is_a_year),
            Shape::Words => !column().any(|it| it == cell),
            Shape::Code(_) => below.is_empty(),
            _ => false,
        };
        match usual_shape(column()) {
            Some(usual) if usual == own => has_a_value |= !may_be_a_name,
            Some(Shape::Words) => {}
            Some(_) => has_a_name = true,
            None => has_a_value |= below.is_empty() && !may_be_a_name,
        }
    }
    match (has_a_name, has_a_value) {
        (true, false) => LooksLike::Names,
        (false, true) => LooksLike::Data,
        _ => LooksLike::Either,
    }
}

/// Whether its only numbers are its last cells, and rise evenly as names do: counts from 0 or 1,
/// years or months in a row, or the likes of `25%,50%,75%`.
fn ends_in_a_series(cells: &[&[u8]]) -> bool {
    let first = cells.iter().position(|cell| shape(cell) == Some(Shape::Number));
    let written = &cells[first.unwrap_or(cells.len())..];
    let number =
        |cell: &&[u8]| str::from_utf8(cell).ok()?.trim_end_matches('%').parse::<f64>().ok();
    let Some(numbers) = written.iter().map(number).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let rises_by = |step: f64| numbers.array_windows().all(|[this, next]| next - this == step);
    match numbers[..] {
        [0.0] => cells.len() == 1,
        [0.0 | 1.0 | 1900.0..2100.0 | 190_001.0..210_000.0, _, ..] if rises_by(1.0) => true,
        [this, next, _, ..] => written.iter().all(|it| it.ends_with(b"%")) && rises_by(next - this),
        _ => false,
    }
}

/// That of three in four cells.
fn usual_shape<'t>(cells: impl Iterator<Item = &'t [u8]>) -> Option<Shape> {
    let mut counts = HashMap::<Shape, usize>::new();
    cells.filter_map(shape).for_each(|shape| *counts.entry(shape).or_default() += 1);
    let all: usize = counts.values().sum();
    counts.into_iter().find(|(_, count)| count * 4 >= all * 3).map(|(shape, _)| shape)
}

/// `None` for a missing value.
fn shape(cell: &[u8]) -> Option<Shape> {
    let is = |word: &&str| cell.eq_ignore_ascii_case(word.as_bytes());
    let has_a_digit = cell.iter().any(u8::is_ascii_digit);
    Some(match cell {
        _ if NO_VALUE.iter().any(is) => return None,
        _ if ["true", "false"].iter().any(is) => Shape::Boolean,
        _ if has_a_digit && is_a_number(cell) => Shape::Number,
        _ if has_a_digit
            && cell.len() >= 16
            && cell.iter().all(|it| it.is_ascii_hexdigit() || *it == b'-') =>
        {
            Shape::Hex
        }
        _ if cell.starts_with(b"http") && cell.contains(&b'/') => Shape::Address,
        _ if cell.contains(&b'@') && cell.contains(&b'.') => Shape::Address,
        [b'0'..=b'9', ..] => Shape::StartsWithADigit,
        _ if has_a_digit => {
            Shape::Code(cell.iter().copied().filter(|it| !it.is_ascii_digit()).collect())
        }
        _ => Shape::Words,
    })
}

fn is_a_number(cell: &[u8]) -> bool {
    let is_plain = |it: &u8| it.is_ascii_digit() || b".,' $%".contains(it);
    let unsigned = cell.strip_prefix(b"-").or(cell.strip_prefix(b"+")).unwrap_or(cell);
    unsigned.iter().all(is_plain) || str::from_utf8(cell).is_ok_and(|it| it.parse::<f64>().is_ok())
}

/// Blank cells at the end of a row do not count, since a sheet has none.
fn digest<'r, 't: 'r>(rows: impl IntoIterator<Item = &'r Vec<&'t [u8]>>) -> u64 {
    let mut hasher = Sha256::new();
    for cells in rows {
        let end = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        hasher.update((end as u64).to_le_bytes());
        for cell in &cells[..end] {
            hasher.update((cell.len() as u64).to_le_bytes());
            hasher.update(cell);
        }
    }
    hasher.finalize()[..8].iter().fold(0, |digest, &byte| digest << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::super::layout::rows;
    use super::super::tokenizer::Syntax;
    use super::*;

    #[test]
    fn a_first_row_is_judged_by_the_rows_below() {
        use LooksLike::*;
        let cases = [
            ("id,name\n1,ann", Names),
            ("name,2024-01,2024-02\nann,1,2", Names),
            ("email\nann@example.com", Names),
            ("name,city\nann,Rome", Either),
            ("region,2024,2025\neast,1,2", Either),
            ("region,2023,2024\neast,1850,1999", Either),
            ("account,202401,202402\ncash,1,2", Either),
            ("name,25%,50%,75%\nann,1,2,3", Either),
            ("0,1,2\n5,6,7", Either),
            ("id,0.25,0.5\n1,3.5,4.5", Either),
            ("col1,col2", Either),
            ("1,alice,10.50\n2,bob,20", Data),
            ("1,2,alice\n3,4,bob", Data),
            ("0,alice\n1,bob", Data),
            ("alice,1\nbob,2", Data),
            ("2024,alice\n2025,bob", Data),
            ("NA,alice,2026-04-03\n7,bob,2026-04-04", Data),
            ("ORD-1,ann\nORD-22,bob", Data),
            ("ann,open\nbob,open", Data),
            ("7,ann", Data),
        ];
        for (text, wanted) in cases {
            let rows = rows(text.as_bytes(), Syntax { delimiter: b',', quote: b'"' }, None);
            assert_eq!(looks_like(&rows[0], &rows[1..]), wanted, "{text}");
        }
    }
}
