//! SQL and Jinja, cut into just the tokens that it takes to find CTEs.

use std::ops::Range;

use super::jinja::{self, Tag};
use super::{Fault, Syntax};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Space,
    Comment,
    /// Without its line end.
    LineComment,
    Text,
    Word,
    QuotedName,
    Open,
    Close,
    /// Any other character.
    Symbol(char),
    Jinja(Tag),
}

#[derive(Debug, Clone)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub start: usize,
    /// A string or a quoted name may too.
    pub holds_jinja: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is(&self, word: &str) -> bool {
        self.kind == Kind::Word && self.text.eq_ignore_ascii_case(word)
    }

    pub fn is_one_of(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    pub fn is_jinja(&self) -> bool {
        matches!(self.kind, Kind::Jinja(_))
    }

    pub fn is_code(&self) -> bool {
        use Kind::*;
        !matches!(self.kind, Space | Comment | LineComment | Jinja(Tag::Comment))
    }
}

/// Together, the tokens are the whole text.
pub(super) fn all<'t>(text: &'t str, syntax: &Syntax) -> Result<Vec<Token<'t>>, Fault> {
    let (mut tokens, mut start, mut raw_until) = (Vec::<Token>::new(), 0, 0);
    while start < text.len() {
        let (rest, mut holds_jinja, is_raw) = (&text[start..], false, start < raw_until);
        let found = match (!is_raw).then(|| jinja::tag(rest)).flatten() {
            Some(found) => found.map(|(tag, length)| (Kind::Jinja(tag), length)),
            None => {
                let escapes = tokens.last().is_some_and(|before| before.is("e"));
                let jinja = (syntax.jinja_in_strings && !is_raw).then_some(&mut holds_jinja);
                of_sql(rest, syntax, escapes, jinja)
            }
        };
        let (kind, length) = found.map_err(|what| Fault::unclosed(what, start))?;
        if kind == Kind::Jinja(Tag::Raw) {
            let raw = jinja::raw_length(&rest[length..]);
            raw_until = start + length + raw.ok_or(Fault::unclosed("`{% raw %}`", start))?;
        }
        holds_jinja |= matches!(kind, Kind::Jinja(_));
        tokens.push(Token { kind, text: &rest[..length], start, holds_jinja });
        start += length;
    }
    Ok(tokens)
}

/// The first token's kind and length, or else what is not closed.
fn of_sql(
    rest: &str,
    syntax: &Syntax,
    escapes: bool,
    jinja: Option<&mut bool>,
) -> Result<(Kind, usize), &'static str> {
    let run = |belongs: fn(char) -> bool| rest.find(|it| !belongs(it)).unwrap_or(rest.len());
    let first = rest.chars().next().unwrap_or_default();
    Ok(match first {
        _ if first.is_whitespace() => (Kind::Space, run(char::is_whitespace)),
        _ if syntax.line_comments.iter().any(|it| rest.starts_with(it)) => {
            (Kind::LineComment, run(|it| it != '\n' && it != '\r'))
        }
        '/' if rest.starts_with("/*") => {
            (Kind::Comment, comment(rest, syntax.comments_nest).ok_or("a comment")?)
        }
        '\'' | '"' if first == '\'' || syntax.double_quotes_hold_text => {
            let triple = ["'''", "\"\"\""].into_iter().find(|it| rest.starts_with(it));
            let quote = triple.filter(|_| syntax.triple_quotes).unwrap_or(&rest[..1]);
            let escapes = escapes || syntax.backslash_escapes;
            (Kind::Text, quoted(rest, quote, escapes, jinja).ok_or("a string")?)
        }
        'r' | 'R' if syntax.raw_strings && rest[1..].starts_with(['\'', '"']) => {
            (Kind::Text, 1 + quoted(&rest[1..], &rest[1..2], false, jinja).ok_or("a string")?)
        }
        '"' | '`' => {
            (Kind::QuotedName, quoted(rest, &rest[..1], false, jinja).ok_or("a quoted name")?)
        }
        '$' => match dollar_quote(rest).filter(|_| syntax.dollar_quotes) {
            Some(quote) => (Kind::Text, quoted(rest, quote, false, jinja).ok_or("a string")?),
            None => (Kind::Symbol('$'), 1),
        },
        '(' => (Kind::Open, 1),
        ')' => (Kind::Close, 1),
        '\u{feff}' => (Kind::Space, first.len_utf8()),
        _ if is_in_a_word(first) => (Kind::Word, run(|it| it == '$' || is_in_a_word(it))),
        _ => (Kind::Symbol(first), first.len_utf8()),
    })
}

fn is_in_a_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn comment(rest: &str, nests: bool) -> Option<usize> {
    let (bytes, mut at, mut depth) = (rest.as_bytes(), 2, 1);
    while depth > 0 {
        (at, depth) = match bytes.get(at..at + 2)? {
            b"*/" => (at + 2, depth - 1),
            b"/*" if nests => (at + 2, depth + 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}

/// `$$` or `$tag$`, but not `$1`.
fn dollar_quote(rest: &str) -> Option<&str> {
    let end = 1 + rest[1..].find(|it| !is_in_a_word(it))?;
    let is_a_parameter = rest[1..].starts_with(|it: char| it.is_ascii_digit());
    (rest[end..].starts_with('$') && !is_a_parameter).then(|| &rest[..=end])
}

/// Jinja is rendered first, so a quote inside one of its tags closes nothing.
fn quoted(rest: &str, quote: &str, escapes: bool, mut jinja: Option<&mut bool>) -> Option<usize> {
    let mut at = quote.len();
    loop {
        let mut characters = rest[at..].chars();
        let first = characters.next()?;
        if let Some(after) = rest[at..].strip_prefix(quote) {
            if quote.len() > 1 || !after.starts_with(quote) {
                return Some(at + quote.len());
            }
            at += 2;
        } else if let Some(holds_jinja) = &mut jinja
            && let Some(length) = jinja::tag_in_a_string(&rest[at..])
        {
            (**holds_jinja, at) = (true, at + length);
        } else {
            at += first.len_utf8();
            at += if escapes && first == '\\' { characters.next()?.len_utf8() } else { 0 };
        }
    }
}

/// Those that start within `bytes`.
pub(super) fn within<'a, 't>(tokens: &'a [Token<'t>], bytes: Range<usize>) -> &'a [Token<'t>] {
    let first = |from: usize| tokens.partition_point(|token| token.start < from);
    &tokens[first(bytes.start)..first(bytes.end)]
}

/// With each run of white space as one space, but for those in strings and after a `--` comment.
pub(super) fn collapsed(tokens: &[Token]) -> String {
    let mut text = String::new();
    let words = |of: &str| Vec::from_iter(of.split_whitespace()).join(" ");
    for token in tokens {
        match token.kind {
            Kind::Space if text.is_empty() || text.ends_with([' ', '\n']) => {}
            Kind::Space => text.push(' '),
            Kind::LineComment => text += &(words(token.text) + "\n"),
            Kind::Comment | Kind::Jinja(Tag::Comment) => text += &words(token.text),
            Kind::Jinja(_) => text += &jinja::collapsed(token.text),
            _ => text += token.text,
        }
    }
    text.truncate(text.trim_end_matches(' ').len());
    text
}
