//! Cutting JSON objects into their members, and checking them on the way.
//!
//! It takes just the objects that `serde_json` takes and that are within the limits. It does not
//! say what is wrong with another. A file's records mostly have the same names in the same order, so
//! all the text between two values is first compared with what stood there the last time.

use std::collections::HashMap;
use std::ops::Range;

use wide::u8x16;

use crate::MAX_COLUMNS;

pub(super) const DEEPEST: usize = 100;
/// A nested cell is compared as a tree, of a few hundred bytes for each value.
pub(super) const MOST_VALUES: usize = 250_000;

const WINDOW_BYTES: usize = 32;

/// It numbers the names in the order in which it meets them.
#[derive(Default)]
pub(super) struct Scanner {
    pub names: Vec<String>,
    numbers: HashMap<String, usize>,
    /// For each name but the first 64, the last record that had it.
    last_records: Vec<u64>,
    records: u64,
    /// What led up to the first value of a record, and then to the one after each name's.
    leads: Vec<Lead>,
}

/// The text up to a value, such as `, "id": `, from the end of the value before it.
#[derive(Clone, Copy)]
struct Lead {
    text: [u8x16; 2],
    /// One bit for each of its bytes. A text that is longer is never taken for it.
    mask: u64,
    length: usize,
    name: usize,
}

impl Lead {
    const NONE: Lead = Lead { text: [u8x16::ZERO; 2], mask: u64::MAX, length: 0, name: 0 };

    fn new(text: &[u8], place: Range<usize>, name: usize) -> Lead {
        let (length, text) = (place.len(), window_at(text, place.start));
        Lead { text, mask: (1 << length.min(WINDOW_BYTES + 1)) - 1, length, name }
    }

    /// It holds no zero, so the zeros past the end of a text are not like it.
    #[inline(always)]
    fn stands_at(&self, window: [u8x16; 2]) -> bool {
        let same = bits([0, 1].map(|nth| window[nth].simd_eq(self.text[nth])));
        u64::from(same) & self.mask == self.mask
    }
}

impl Scanner {
    /// Gives `each` the number of each name of the object at `at`, and the place of its value.
    ///
    /// Returns the object's end. `text` must be UTF-8.
    #[inline(always)]
    pub fn record(
        &mut self,
        text: &[u8],
        mut at: usize,
        mut each: impl FnMut(usize, Range<usize>),
    ) -> Option<usize> {
        self.records += 1;
        // A bit for each of the first 64 names, which the record has had.
        let (mut first_names, mut nth_lead) = (0, 0);
        loop {
            let (name, mut start) = match self.leads.get(nth_lead) {
                Some(lead) if lead.stands_at(window_at(text, at)) => (lead.name, at + lead.length),
                _ if nth_lead > 0 && text.get(at) == Some(&b'}') => return Some(at + 1),
                _ => match self.unforeseen(text, at, nth_lead)? {
                    Step::Member { name, value } => (name, value),
                    Step::End(end) => return Some(end),
                },
            };
            let is_repeated = match 1_u64.checked_shl(name as u32) {
                Some(bit) => {
                    first_names ^= bit;
                    first_names & bit == 0
                }
                None => {
                    std::mem::replace(&mut self.last_records[name], self.records) == self.records
                }
            };
            if is_repeated {
                return None;
            }
            at = loop {
                match text.get(start)? {
                    b'"' => break string_end(text, start)?,
                    b'0'..=b'9' | b'-' => break number_end(text, start)?,
                    b'[' | b'{' => break nested_end(text, start)?,
                    b' ' | b'\t' | b'\n' | b'\r' => start += 1,
                    _ => break word_end(text, start)?,
                }
            };
            each(name, start..at);
            nth_lead = name + 1;
        }
    }

    /// Reads from an object's start, or from the end of one of its values, and remembers the lead.
    #[inline(never)]
    fn unforeseen(&mut self, text: &[u8], from: usize, nth_lead: usize) -> Option<Step> {
        let at = after_spaces(text, from);
        let next = after_spaces(text, at + 1);
        match (nth_lead, text.get(at)?, text.get(next)) {
            (0, b'{', Some(b'}')) => return Some(Step::End(next + 1)),
            (1.., b'}', _) => return Some(Step::End(at + 1)),
            (0, b'{', _) | (1.., b',', _) => {}
            _ => return None,
        }
        let (written, value) = name_at(text, next)?;
        let name = match written.contains(&b'\\') {
            true => self.number_of(&serde_json::from_slice::<String>(written).ok()?)?,
            false => self.number_of(str::from_utf8(&written[1..written.len() - 1]).ok()?)?,
        };
        self.leads.resize(self.names.len() + 1, Lead::NONE);
        self.leads[nth_lead] = Lead::new(text, from..value, name);
        Some(Step::Member { name, value })
    }

    fn number_of(&mut self, name: &str) -> Option<usize> {
        if let Some(&number) = self.numbers.get(name) {
            return Some(number);
        }
        let number = Some(self.names.len()).filter(|&number| number < MAX_COLUMNS)?;
        self.numbers.insert(name.to_owned(), number);
        self.names.push(name.to_owned());
        self.last_records.push(0);
        Some(number)
    }
}

enum Step {
    Member { name: usize, value: usize },
    End(usize),
}

/// The name in its quotes, and the start of its value.
#[inline(always)]
fn name_at(text: &[u8], at: usize) -> Option<(&[u8], usize)> {
    let end = (*text.get(at)? == b'"').then(|| string_end(text, at))??;
    let colon = after_spaces(text, end);
    (*text.get(colon)? == b':').then(|| (&text[at..end], after_spaces(text, colon + 1)))
}

#[inline(never)]
fn nested_end(text: &[u8], mut at: usize) -> Option<usize> {
    // One bit for each level that is open, the innermost lowest: set for an object.
    let (mut levels, mut depth, mut values) = (0_u128, 0, 0);
    loop {
        let mut is_past_a_value = true;
        match *text.get(at)? {
            opening @ (b'[' | b'{') => {
                (levels, depth, values) =
                    (levels << 1 | u128::from(opening == b'{'), depth + 1, values + 1);
                at = after_spaces(text, at + 1);
                is_past_a_value = matches!(text.get(at)?, b']' | b'}');
            }
            _ => at = after_spaces(text, scalar_end(text, at)?),
        }
        if depth > DEEPEST || values > MOST_VALUES {
            return None;
        }
        while is_past_a_value {
            match (*text.get(at)?, levels & 1) {
                (b',', _) => (is_past_a_value, values) = (false, values + 1),
                (b']', 0) | (b'}', 1) if depth == 1 => return Some(at + 1),
                (b']', 0) | (b'}', 1) => (levels, depth) = (levels >> 1, depth - 1),
                _ => return None,
            }
            at = after_spaces(text, at + 1);
        }
        if levels & 1 == 1 {
            (_, at) = name_at(text, at)?;
        }
    }
}

#[inline(always)]
fn scalar_end(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at)? {
        b'"' => string_end(text, at),
        b'0'..=b'9' | b'-' => number_end(text, at),
        _ => word_end(text, at),
    }
}

/// It has no branch for the word, which is seldom foreseeable.
#[inline(always)]
fn word_end(text: &[u8], at: usize) -> Option<usize> {
    let word = text.get(at..)?.first_chunk::<4>()?;
    let is_false = (word == b"fals") & (text.get(at + 4) == Some(&b'e'));
    ((word == b"null") | (word == b"true") | is_false).then_some(at + 4 + usize::from(is_false))
}

/// For the string whose opening quote is at `start`.
#[inline(always)]
fn string_end(text: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        let stops = bits(window_at(text, at).map(|bytes| {
            let is_control = bytes.min(u8x16::splat(0x1f)).simd_eq(bytes);
            bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\')) | is_control
        }));
        if stops == 0 {
            at += WINDOW_BYTES;
            continue;
        }
        at += stops.trailing_zeros() as usize;
        at += match text.get(at..)? {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

#[inline(always)]
fn number_end(text: &[u8], start: usize) -> Option<usize> {
    let others = bits(window_at(text, start).map(|bytes| {
        let values = bytes - u8x16::splat(b'0');
        values.max(u8x16::splat(10)).simd_eq(values)
    }));
    // There is at least one digit from `from` on. Past the window, they are taken one by one.
    let digits_end = |from: usize| {
        let end = match others.checked_shr((from - start) as u32).unwrap_or(0) {
            0 => from + text.get(from..)?.iter().take_while(|it| it.is_ascii_digit()).count(),
            others => from + others.trailing_zeros() as usize,
        };
        Some(end).filter(|&end| end > from)
    };
    let first = start + usize::from(text[start] == b'-');
    let mut at = digits_end(first).filter(|&end| (text[first] != b'0') | (end == first + 1))?;
    if text.get(at) == Some(&b'.') {
        at = digits_end(at + 1)?;
    }
    if let Some(b'e' | b'E') = text.get(at) {
        at = digits_end(at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

#[inline(always)]
fn after_spaces(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\n' | b'\r') = text.get(at) {
        at += 1;
    }
    at
}

/// One bit for each byte that is set.
#[inline(always)]
fn bits([low, high]: [u8x16; 2]) -> u32 {
    low.to_bitmask() | high.to_bitmask() << 16
}

/// With zeros past the end of `text`, which end a string or a number.
#[inline(always)]
fn window_at(text: &[u8], at: usize) -> [u8x16; 2] {
    let padded;
    let bytes = match text.get(at..).and_then(<[u8]>::first_chunk) {
        Some(bytes) => bytes,
        None => {
            padded = last_window(text.get(at..).unwrap_or_default());
            // Else the compiler would send the usual bytes through this copy's place too.
            std::hint::black_box(&padded)
        }
    };
    bytemuck::cast::<[u8; WINDOW_BYTES], _>(*bytes)
}

#[cold]
fn last_window(rest: &[u8]) -> [u8; WINDOW_BYTES] {
    std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
}
