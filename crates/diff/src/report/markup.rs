//! Callers' text in Markdown. It goes only into code, where no markup, link or mention is live.

use super::{printable, shortened};

/// A report of so many bytes fits in a pull request's comment. GitHub takes 65,536 characters.
pub const LONGEST_COMMENT: usize = 60_000;

/// Plain only where it is sure to be nothing but words.
pub fn plain_or_code(text: &str) -> String {
    if is_plain(text) { text.to_owned() } else { code(text) }
}

/// For text that has been cut to size already, in places that keep its sense.
pub fn plain_or_whole_code(text: &str) -> String {
    if is_plain(text) { text.to_owned() } else { whole_code(text) }
}

fn is_plain(text: &str) -> bool {
    let is_a_word = |word: &str| {
        let core = word
            .trim_start_matches(['(', '+', '-'])
            .trim_end_matches([')', '.', ',', ':', ';', '%']);
        core.chars().all(|it| it.is_ascii_alphanumeric())
    };
    // One tilde strikes nothing through, and a summary has one.
    text.len() < 500 && text.replacen(" ~", " ", 1).split(' ').all(is_a_word)
}

pub fn code(text: &str) -> String {
    whole_code(&shortened(text, 300))
}

fn whole_code(text: &str) -> String {
    let text = printable(text);
    let (ticks, gap) =
        (fence(&text, 1), if text.is_empty() || text.contains('`') { " " } else { "" });
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

/// Longer than any run of backticks in `text`.
pub(super) fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
