//! Finding the strftime pattern of a text, given the time that it should stand for.

use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::Offset;

use crate::CellFormat;

/// The ways to write each part of a time, the likelier first.
const PARTS: [&[&str]; 9] = [
    &["%Y", "%y"],
    &["%d", "%j"],
    &["%m", "%B", "%b"],
    &["%H", "%I"],
    &["%M"],
    &["%S"],
    &["%f"],
    &["%p"],
    &["%A", "%a"],
];
const LONGEST_TEXT: usize = 64;
const MOST_PATTERNS: usize = 4;
/// A text of one digit over and over fits in a great many ways.
const MOST_STEPS: usize = 2000;

/// Those that could have written `text` for the instant. The caller must still try them.
pub(super) fn patterns(text: &str, nanos: i128) -> Vec<CellFormat> {
    let Some(time) = Timestamp::from_nanosecond(nanos).ok().filter(|_| text.len() <= LONGEST_TEXT)
    else {
        return Vec::new();
    };
    let time = Offset::UTC.to_datetime(time);
    let mut search = Search { pieces: Vec::new(), steps: 0, found: Vec::new() };
    for (part, directives) in PARTS.iter().enumerate() {
        for &directive in *directives {
            let write = |pattern: &str| strtime::format(pattern, time).unwrap_or_default();
            let mut spellings = match directive {
                "%f" => ["%9f", "%6f", "%3f", "%f"].map(write).to_vec(),
                "%d" | "%m" | "%H" | "%I" => {
                    vec![write(directive), write(&directive.replace('%', "%-"))]
                }
                _ => vec![write(directive)],
            };
            spellings.dedup();
            search.pieces.extend(spellings.into_iter().map(|it| (part, directive, it)));
        }
    }
    search.go_on(text, String::new(), 0);
    search.found
}

struct Search {
    /// Each part's place in `PARTS`, a directive for it, and what that writes.
    pieces: Vec<(usize, &'static str, String)>,
    steps: usize,
    found: Vec<CellFormat>,
}

impl Search {
    /// `pattern` has written all but the `rest`. `used` has a bit for each of its parts.
    fn go_on(&mut self, rest: &str, pattern: String, used: u16) {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.found.len() == MOST_PATTERNS {
            return;
        }
        let Some(next) = rest.chars().next() else {
            // A fraction is often left out where it is zero.
            let format = CellFormat::named(&pattern.replace("%S.%f", "%S%.f")).ok();
            return self.found.extend(format.filter(|it| !self.found.contains(it)));
        };
        for at in 0..self.pieces.len() {
            let (part, directive, ref written) = self.pieces[at];
            if used & 1 << part == 0
                && let Some((start, after)) = rest.split_at_checked(written.len())
                && start.eq_ignore_ascii_case(written)
            {
                self.go_on(after, format!("{pattern}{directive}"), used | 1 << part);
            }
        }
        if !next.is_ascii_digit() {
            let literal = if next == '%' { "%%".to_owned() } else { next.to_string() };
            self.go_on(&rest[next.len_utf8()..], pattern + &literal, used);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_found_from_one_example() {
        let nanos = "2026-04-25T13:05:09.25Z".parse::<Timestamp>().unwrap().as_nanosecond();
        for (text, pattern) in [
            ("115/2026 13h05", "%j/%Y %Hh%M"),
            ("2026年4月25日", "%Y年%m月%d日"),
            ("25042026", "%d%m%Y"),
            ("04-25-26 1:05:09.250 pm", "%m-%d-%y %I:%M:%S%.f %p"),
        ] {
            assert_eq!(patterns(text, nanos).first(), Some(&CellFormat::Pattern(pattern.into())));
        }
        assert_eq!(patterns("26042027", nanos), []);
    }
}
