//! Which cells are NULL, and how a file writes the caller's `null_values`.
//!
//! R writes a missing value as a bare `NA`, and Namibia as `"NA"`. Other writers quote every cell.
//! So a quoted one is NULL only if neither side has it bare, and that takes a look before the scan.

use std::collections::BTreeSet;

use diffgate_support::Result;
use parking_lot::Mutex;

use super::CsvTable;
use super::tokenizer::{Tokenizer, between_quotes};

/// The texts that stand for NULL, beside the bare empty cell.
#[derive(Clone, Copy)]
pub(super) struct Nulls<'o> {
    pub bare: &'o [String],
    pub quoted: &'o [String],
    /// Whether `""` does.
    pub empty: bool,
}

impl Nulls<'_> {
    pub const ONLY_EMPTY: Nulls<'static> = Nulls { bare: &[], quoted: &[], empty: true };
}

/// Those of the `null_values` that some cell has.
#[derive(Debug, Clone, Default)]
pub struct NullSpellings {
    pub bare: BTreeSet<String>,
    /// Complete only for those that are not `bare`.
    pub quoted: BTreeSet<String>,
}

impl CsvTable {
    pub(super) fn nulls(&self) -> Nulls<'_> {
        let bare = &self.options.null_values[..];
        // All of a sheet's text has been put in quotes.
        let quoted = match self.options.sheet_width {
            Some(_) => bare,
            None => self.quoted_nulls.get().map_or(&[][..], Vec::as_slice),
        };
        Nulls { bare, quoted, empty: self.options.empty_is_null }
    }

    pub fn has_null_values(&self) -> bool {
        !self.options.null_values.is_empty()
    }

    /// Takes quoted `null_values` for NULL from now on, but for those that are `bare` somewhere.
    pub fn settle_nulls(&self, bare: &BTreeSet<String>) {
        let others = self.options.null_values.iter().filter(|it| !bare.contains(*it));
        self.quoted_nulls.get_or_init(|| others.cloned().collect());
    }

    /// Adds what one part shows to `found`. Once that has every value bare, it reads nothing.
    pub fn find_nulls(&self, part: usize, found: &Mutex<NullSpellings>) -> Result<()> {
        let known = found.lock().clone();
        let is_open = |value: &&String| !value.is_empty() && !known.bare.contains(*value);
        let open = Vec::from_iter(self.options.null_values.iter().filter(is_open));
        if open.is_empty() || self.options.sheet_width.is_some() {
            return Ok(());
        }
        let object = self.parts.object_for(part)?;
        let records = self.parts.read(&object, part)?;
        let (text, _) = self.decoding.text(&object, records.offset, records.bytes)?;
        let (text, syntax) = (text.bytes(), self.parts.syntax);
        let may_show_more = |value: &&String| {
            let is_an_edge = |byte: Option<&u8>| match byte {
                Some(&quote) if quote == syntax.quote => !known.quoted.contains(*value),
                other => other.is_none_or(|it| [syntax.delimiter, b'\n', b'\r'].contains(it)),
            };
            memchr::memmem::find_iter(text, value)
                .any(|at| is_an_edge(text[..at].last()) && is_an_edge(text.get(at + value.len())))
        };
        if !open.iter().any(may_show_more) {
            return Ok(());
        }

        let (mut tokenizer, mut cells) = (Tokenizer::new(text, 0, syntax), Vec::new());
        let mut seen = BTreeSet::new();
        // The scan tells of a bad record.
        while !tokenizer.is_at_end() && tokenizer.record(&mut cells).is_ok() {
            for cell in cells.drain(..).map(|span| span.of(text)) {
                let quoted = between_quotes(cell, syntax.quote);
                let value = open.iter().find(|it| it.as_bytes() == quoted.unwrap_or(cell));
                seen.extend(value.map(|&value| (value, quoted.is_some())));
            }
        }
        let NullSpellings { bare, quoted } = &mut *found.lock();
        for (value, is_quoted) in seen {
            if is_quoted { &mut *quoted } else { &mut *bare }.insert(value.clone());
        }
        Ok(())
    }
}
