//! Syntaxes that the tokenizer does not know: quotes that are escaped and not doubled, backslashes
//! everywhere, and spaces before quotes.
//!
//! Such a file is rewritten, so that the tokenizer knows one syntax.

use diffgate_engine::after_a_backslash;
use diffgate_support::Result;

use super::tokenizer::Syntax;
use super::{BYTE_ORDER_MARK, CsvOptions, NO_QUOTE, layout};
use crate::object::Object;
use crate::spool::rewritten;

/// A longer cell is put in quotes as it comes, so that it need not be held.
const LONGEST_BARE_CELL: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Dialect {
    /// Inside quotes, `escape` stands before a quote or itself, as Spark has it.
    Escaped { escape: u8, quote: u8 },
    /// `read.backslashes`. Unless lines end `in_crlf`, a CR is data, as MySQL leaves it.
    Backslashes { syntax: Syntax, in_crlf: bool, has_a_mark: bool },
    /// A space follows each delimiter.
    Spaced(Syntax),
}

impl Dialect {
    /// The one that the caller has named or that the file's `start` shows.
    pub fn find(start: &[u8], options: &CsvOptions) -> Option<Dialect> {
        let sample = &start[..start.len().min(layout::SAMPLE_BYTES as usize)];
        let quote = options.quote.unwrap_or(b'"');
        match options.escape {
            _ if options.sheet_width.is_some() => None,
            _ if options.backslashes => Some(Dialect::of_an_unload(sample, options)),
            Some(escape) => (escape != quote).then_some(Dialect::Escaped { escape, quote }),
            None => (Some(Dialect::Escaped { escape: b'\\', quote }))
                .filter(|it| layout::shows_backslashes(sample, || it.applied_to(sample), options))
                .or_else(|| layout::spaced(sample, options).map(Dialect::Spaced)),
        }
    }

    fn of_an_unload(sample: &[u8], options: &CsvOptions) -> Dialect {
        // What a backslash stands before is no syntax.
        let mut masked = sample.to_vec();
        for at in 1..masked.len() {
            masked[at] = if masked[at - 1] == b'\\' { b'_' } else { masked[at] };
        }
        let quoting = CsvOptions { quote: options.quote.or(Some(b'"')), ..options.clone() };
        let delimiter = layout::detect(&masked, &quoting).syntax.delimiter;
        let first_line = masked.split(|&byte| byte == b'\n').next().unwrap_or_default();
        // PostgreSQL and MySQL write tabs, and leave a cell's own quotes as they are.
        let text = sample.strip_prefix(BYTE_ORDER_MARK).unwrap_or(sample);
        let quote = if delimiter == b'\t' && !text.starts_with(b"\"") { NO_QUOTE } else { b'"' };
        Dialect::Backslashes {
            syntax: Syntax { delimiter, quote: options.quote.unwrap_or(quote) },
            in_crlf: first_line.ends_with(b"\r"),
            has_a_mark: text.len() < sample.len(),
        }
    }

    /// The file in the usual syntax. `options` become those that read it so.
    pub fn undo(self, object: &Object, options: &mut CsvOptions) -> Result<Object> {
        match self {
            Dialect::Escaped { escape, .. } => options.escape = Some(escape),
            Dialect::Backslashes { syntax, .. } => {
                let end = object.read_up_to(object.size.saturating_sub(4096), 4096)?;
                if end.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
                    return Err(
                        object.unreadable("the file ends inside an escape, so it was cut short")
                    );
                }
                (options.delimiter, options.quote) = (Some(syntax.delimiter), Some(b'"'));
                options.escape = Some(b'\\');
            }
            Dialect::Spaced(syntax) => options.delimiter = Some(syntax.delimiter),
        }
        rewritten(object, self.rewriter())
    }

    fn applied_to(self, text: &[u8]) -> Vec<u8> {
        let (mut rewrite, mut out) = (self.rewriter(), Vec::new());
        text.iter().copied().map(Some).chain([None]).for_each(|byte| rewrite(byte, &mut out));
        out
    }

    /// Takes each byte, and then `None` for the end.
    fn rewriter(self) -> impl FnMut(Option<u8>, &mut Vec<u8>) {
        let mut state = State::default();
        if let Dialect::Backslashes { has_a_mark: true, .. } = self {
            state.held = BYTE_ORDER_MARK.len();
        }
        move |byte, out| match self {
            Dialect::Escaped { escape, quote } => state.escaped(byte, escape, quote, out),
            Dialect::Backslashes { .. } if state.held > 0 => state.held -= 1,
            Dialect::Backslashes { syntax, in_crlf, .. } => {
                state.unloaded(byte, syntax, in_crlf, out)
            }
            Dialect::Spaced(syntax) => state.spaced(byte, syntax, out),
        }
    }
}

#[derive(Default)]
struct State {
    is_quoted: bool,
    follows_escape: bool,
    /// Whether the cell, and whether its row, has had anything so far.
    is_in_a_cell: bool,
    is_in_a_row: bool,
    /// Bytes that are passed over, or spaces that may yet be.
    held: usize,
    /// What has not been written of the cell, and whether its opening quote has.
    cell: Vec<u8>,
    is_opened: bool,
    /// Whether the cell is just `\N` so far.
    is_null: bool,
    follows_quotes: bool,
}

impl State {
    fn escaped(&mut self, byte: Option<u8>, escape: u8, quote: u8, out: &mut Vec<u8>) {
        match (std::mem::take(&mut self.follows_escape), byte) {
            (true, Some(byte)) if byte == quote => out.extend([quote, quote]),
            (true, _) => out.extend([escape].into_iter().chain(byte.filter(|&it| it != escape))),
            (false, Some(byte)) if self.is_quoted && byte == escape => self.follows_escape = true,
            (false, _) => {
                self.is_quoted ^= byte == Some(quote);
                out.extend(byte);
            }
        }
    }

    fn spaced(&mut self, byte: Option<u8>, Syntax { delimiter, quote }: Syntax, out: &mut Vec<u8>) {
        if byte == Some(b' ') && !self.is_in_a_cell && self.held < LONGEST_BARE_CELL {
            return self.held += 1;
        }
        let toggles =
            byte == Some(quote) && (self.is_quoted || self.follows_quotes || !self.is_in_a_cell);
        let spaces = std::mem::take(&mut self.held);
        out.extend(std::iter::repeat_n(b' ', if toggles { 0 } else { spaces }).chain(byte));
        (self.is_quoted, self.follows_quotes) = (self.is_quoted ^ toggles, toggles);
        self.is_in_a_cell =
            self.is_quoted || !byte.is_some_and(|it| [delimiter, b'\n', b'\r'].contains(&it));
    }

    fn unloaded(&mut self, byte: Option<u8>, syntax: Syntax, in_crlf: bool, out: &mut Vec<u8>) {
        let follows_quotes = std::mem::take(&mut self.follows_quotes);
        match (std::mem::take(&mut self.follows_escape), byte) {
            (true, Some(byte)) => {
                let is_null = byte == b'N' && !self.is_in_a_cell;
                self.put(after_a_backslash(byte), out);
                self.is_null = is_null;
            }
            (_, Some(b'\\')) => self.follows_escape = true,
            (_, Some(quote)) if quote == syntax.quote && (self.is_quoted || !self.is_in_a_cell) => {
                (self.follows_quotes, self.is_quoted) = (self.is_quoted, !self.is_quoted);
                self.open(out);
            }
            (_, Some(quote)) if quote == syntax.quote && follows_quotes => {
                self.is_quoted = true;
                self.put(quote, out);
            }
            (_, Some(byte)) if self.is_quoted => self.put(byte, out),
            // The quote stays open, for the tokenizer to tell of.
            (_, None) if self.is_quoted => {}
            (_, Some(b'\r')) if in_crlf => {}
            (_, Some(byte)) if byte != b'\n' && byte != syntax.delimiter => self.put(byte, out),
            (_, end) => {
                let goes_on = end == Some(syntax.delimiter);
                let is_empty_text = !self.is_in_a_cell && (self.is_in_a_row || goes_on);
                let is_syntax = |it: &u8| [syntax.delimiter, b'"', b'\n', b'\r'].contains(it);
                if !self.is_null && (is_empty_text || self.cell.iter().any(is_syntax)) {
                    self.open(out);
                }
                match self.is_opened {
                    true => out.push(b'"'),
                    false => out.extend(self.cell.iter().filter(|_| !self.is_null)),
                }
                out.extend(end);
                self.cell.clear();
                (self.is_in_a_cell, self.is_opened, self.is_null) = Default::default();
                self.is_in_a_row = goes_on;
            }
        }
    }

    fn put(&mut self, byte: u8, out: &mut Vec<u8>) {
        self.cell.push(byte);
        (self.is_in_a_cell, self.is_null) = (true, false);
        if self.is_opened || self.cell.len() > LONGEST_BARE_CELL {
            self.open(out);
        }
    }

    /// Writes the cell so far, after its opening quote.
    fn open(&mut self, out: &mut Vec<u8>) {
        out.extend((!self.is_opened).then_some(b'"'));
        (self.is_in_a_cell, self.is_opened) = (true, true);
        for byte in self.cell.drain(..) {
            out.extend(std::iter::repeat_n(byte, if byte == b'"' { 2 } else { 1 }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_becomes_the_usual_one() {
        for (backslashes, text, usual) in [
            (true, "a\tb\n\\N\t\n\"x\t\\\\N\\\ty\n", "a\tb\n\t\"\"\n\"\"\"x\"\t\"\\N\ty\"\n"),
            (true, "a\tb\nx\ry\t\\N.\n", "a\tb\n\"x\ry\"\tN.\n"),
            (
                true,
                "\u{feff}\"a\",\"b\"\r\n\"x\\\",\"\"\",\\N\r\n",
                "\"a\",\"b\"\n\"x\"\",\"\"\",\n",
            ),
            (true, "a|b\nx\\|y|\\n", "a|b\n\"x|y\"|\"\n\""),
            (false, "a,b\n\"5\\\", long\",x\n", "a,b\n\"5\"\", long\",x\n"),
            (false, "a, b\n1, \"x, \"\" y\"\n2, 5\" z\n", "a, b\n1,\"x, \"\" y\"\n2, 5\" z\n"),
        ] {
            let options = CsvOptions { backslashes, ..CsvOptions::default() };
            let undone =
                Dialect::find(text.as_bytes(), &options).unwrap().applied_to(text.as_bytes());
            assert_eq!(str::from_utf8(&undone), Ok(usual));
        }
        assert!(Dialect::find(b"a,b\n\"C:\\\",\"D:\\\"\n", &CsvOptions::default()).is_none());
    }
}
