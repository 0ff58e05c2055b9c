//! How a cell is shown, in every report and on the dashboard. Two cells that differ never look alike.

use serde_json::Value as Json;

/// Of a long changed cell, the characters kept before the first one that differs.
const CONTEXT: usize = 12;
/// Where no more than so many differ, letters of two scripts may pass for each other.
const MOST_LOOKALIKES: usize = 3;

/// A cell's text, in runs that are as they stand or spelled out.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Shown(pub Vec<Run>);

#[derive(Clone, PartialEq)]
pub(super) struct Run {
    pub text: String,
    pub is_spelled_out: bool,
}

/// The two sides of a change.
pub(super) struct Change {
    texts: [Vec<char>; 2],
    /// The characters at each end that the sides share.
    shared: [usize; 2],
}

impl Shown {
    /// Its first `most` characters.
    pub fn start_of(text: &str, most: usize) -> Shown {
        Shown::of(&Vec::from_iter(text.chars().take(most.saturating_add(1))), 0, most, |_| false)
    }

    fn of(text: &[char], start: usize, most: usize, differs_at: impl Fn(usize) -> bool) -> Shown {
        let mut shown = Shown::default();
        if start > 0 {
            shown.push("…", false);
        }
        for (at, &it) in text.iter().enumerate().skip(start).take(most) {
            // An accent that follows its letter looks like the letter that has one.
            let is_a_mark = || !it.is_ascii() && it.escape_debug().len() > 1;
            match is_unseen(it) || differs_at(at) && is_a_mark() {
                true => shown.push(&it.escape_default().to_string(), true),
                false => shown.push(it.encode_utf8(&mut [0; 4]), false),
            }
        }
        if text.len() - start > most {
            shown.push("…", false);
        }
        shown
    }

    fn push(&mut self, text: &str, is_spelled_out: bool) {
        match self.0.last_mut() {
            Some(last) if last.is_spelled_out == is_spelled_out => last.text += text,
            _ => self.0.push(Run { text: text.to_owned(), is_spelled_out }),
        }
    }

    pub fn into_text(self) -> String {
        self.0.into_iter().map(|run| run.text).collect()
    }
}

impl Change {
    /// Text is put in quotes, as in JSON, where it could pass for the other side.
    pub fn new(cells: [&Json; 2]) -> Change {
        let [a, b] = cells.map(written);
        let is_nested = |cell: &Json| cell.is_array() || cell.is_object();
        let needs_quotes = printable(&a) == printable(&b) && cells[0] != cells[1]
            || cells.iter().any(|it| it.is_string()) && cells.into_iter().any(is_nested);
        Change::of_texts(if needs_quotes { cells.map(Json::to_string) } else { [a, b] })
    }

    /// For the middle of a sentence, where text always needs its quotes. Each side goes through `escaped`.
    pub fn in_words(cells: [&Json; 2], most: usize, escaped: fn(&str) -> String) -> String {
        let change = Change::of_texts(cells.map(Json::to_string));
        let [old, new] = change.shown(most).map(|it| escaped(&it.into_text()));
        old_then_new(&old, &new) + &change.aside()
    }

    fn of_texts(texts: [String; 2]) -> Change {
        let texts = texts.map(|text| Vec::from_iter(text.chars()));
        let [a, b] = &texts;
        let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let end = a[start..]
            .iter()
            .rev()
            .zip(b[start..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        Change { shared: [start, end], texts }
    }

    /// Up to `most` characters of each side, among which is the first that differs.
    pub fn shown(&self, most: usize) -> [Shown; 2] {
        let [start, end] = self.shared;
        let fits = self.texts.iter().all(|text| text.len() <= most) || start + CONTEXT < most;
        let first = if fits { 0 } else { start.saturating_sub(CONTEXT) };
        let shown = |text: &Vec<char>| {
            Shown::of(text, first, most, |at| (start..text.len() - end).contains(&at))
        };
        self.texts.each_ref().map(shown)
    }

    /// What follows the change in plain text: its code points in brackets, or nothing.
    pub fn aside(&self) -> String {
        self.code_points().map(|it| format!(" ({it})")).unwrap_or_default()
    }

    /// As `U+0061 → U+0430`, where a few letters have been swapped for others beyond Latin-1.
    pub fn code_points(&self) -> Option<String> {
        let [start, end] = self.shared;
        let [a, b] = self.texts.each_ref().map(|text| &text[start..text.len() - end]);
        let is_a_swap = a.len() == b.len() && (1..=MOST_LOOKALIKES).contains(&a.len());
        let has_both = |run: &[char], other: &[char]| {
            run.iter().all(char::is_ascii) && other.iter().all(|&it| it > 'ÿ' && !is_unseen(it))
        };
        let points = |run: &[char]| {
            Vec::from_iter(run.iter().map(|&it| format!("U+{:04X}", u32::from(it)))).join(" ")
        };
        (is_a_swap && (has_both(a, b) || has_both(b, a)))
            .then(|| format!("{} → {}", points(a), points(b)))
    }
}

/// A string's own text, and any other cell as JSON.
pub(super) fn written(cell: &Json) -> String {
    match cell {
        Json::String(text) => text.clone(),
        Json::Null => "NULL".into(),
        other => other.to_string(),
    }
}

/// With control characters and unseen ones spelled out, so that data cannot steer the terminal.
pub fn printable(text: &str) -> String {
    Shown::start_of(text, usize::MAX).into_text()
}

/// In plain text, Arabic or Hebrew would swap places with what follows an arrow. A word stops that.
pub fn old_then_new(old: &str, new: &str) -> String {
    let runs_leftwards = |it| matches!(it, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{10800}'..='\u{10fff}' | '\u{1e800}'..='\u{1efff}');
    format!("{old} {} {new}", if old.contains(runs_leftwards) { "to" } else { "→" })
}

fn is_unseen(character: char) -> bool {
    character.is_control()
        || character.is_whitespace() && character != ' '
        || matches!(character, '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn cells_that_differ_look_different() {
        let long = |end: &str| json!("x".repeat(676) + end);
        for (a, b, wanted) in [
            (json!(12), json!("12"), ["12", "\"12\""]),
            (json!({"k": 1}), json!("{\"k\":1}"), ["{\"k\":1}", r#""{\"k\":1}""#]),
            (json!("a\nb"), json!("a\\nb"), [r#""a\nb""#, r#""a\\nb""#]),
            (json!("ab"), json!("a\u{200d}b"), ["ab", r"a\u{200d}b"]),
            (json!("a b"), json!("a\u{2009}b\u{ad}"), ["a b", r"a\u{2009}b\u{ad}"]),
            (json!("é1"), json!("e\u{301}1"), ["é1", r"e\u{301}1"]),
            (json!("e\u{301}1"), json!("e\u{301}2"), ["e\u{301}1", "e\u{301}2"]),
            (long("a"), long("b"), ["…xxxxxxxxxxxxa", "…xxxxxxxxxxxxb"]),
        ] {
            assert_eq!(Change::new([&a, &b]).shown(40).map(Shown::into_text), wanted);
        }
        let swapped = Change::new([&json!("paid"), &json!("p\u{430}id")]);
        assert_eq!(swapped.code_points().as_deref(), Some("U+0061 → U+0430"));
    }

    #[test]
    fn a_narrow_cell_shows_its_difference_wherever_that_is() {
        for at in 0..40 {
            let [a, b] = ["a", "b"].map(|it| json!("x".repeat(at) + it + &"x".repeat(40)));
            let [a, b] = Change::new([&a, &b]).shown(18).map(Shown::into_text);
            assert!(a.contains('a') && b.contains('b'), "{at}: {a} and {b}");
        }
    }
}
