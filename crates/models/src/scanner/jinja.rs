//! Where Jinja's tags end. What they mean is dbt's business.

/// A string can hold `{{` by chance, and then nothing closes it.
const LONGEST_TAG_IN_A_STRING: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tag {
    /// `{{ ... }}`
    Expression,
    /// `{# ... #}`
    Comment,
    /// One that gives later tags something to use. A block, such as a macro, is one tag.
    Setting,
    /// `else` or `elif`.
    Branch,
    Raw,
    /// Any other `{% ... %}`.
    Statement,
}

/// The tag that `text` starts with and its length, or else what is not closed.
pub(super) fn tag(text: &str) -> Option<Result<(Tag, usize), &'static str>> {
    Some(match text.get(..2)? {
        "{{" => end_of(text, b"}}").map(|end| (Tag::Expression, end)).ok_or("a Jinja `{{`"),
        "{#" => text[2..].find("#}").map(|end| (Tag::Comment, end + 4)).ok_or("a Jinja `{#`"),
        "{%" => statement(text),
        _ => return None,
    })
}

/// An array's text, such as `{{1,2},{3,4}}`, is no tag.
pub(super) fn tag_in_a_string(text: &str) -> Option<usize> {
    let text = &text[..text.floor_char_boundary(LONGEST_TAG_IN_A_STRING)];
    match text.get(..2)? {
        "{{" | "{%" if !verb(text).starts_with(|it: char| it.is_alphabetic() || it == '_') => None,
        "{{" => end_of(text, b"}}"),
        "{%" => end_of(text, b"%}"),
        _ => None,
    }
}

/// How far it is to `{% endraw %}`.
pub(super) fn raw_length(text: &str) -> Option<usize> {
    text.match_indices("{%").map(|(at, _)| at).find(|&at| verb(&text[at..]) == "endraw")
}

fn statement(text: &str) -> Result<(Tag, usize), &'static str> {
    let mut end = end_of(text, b"%}").ok_or("a Jinja `{%`")?;
    let mut open_blocks = usize::from(opens_a_block(&text[..end]));
    while open_blocks > 0 {
        let start = end + text[end..].find("{%").ok_or("a Jinja block")?;
        end = start + end_of(&text[start..], b"%}").ok_or("a Jinja block")?;
        open_blocks += usize::from(opens_a_block(&text[start..end]));
        open_blocks -=
            usize::from(matches!(verb(&text[start..]), "endset" | "endmacro" | "endcall"));
    }
    let tag = match verb(text) {
        "set" | "macro" | "call" | "do" | "import" | "from" => Tag::Setting,
        "else" | "elif" => Tag::Branch,
        "raw" => Tag::Raw,
        _ => Tag::Statement,
    };
    Ok((tag, end))
}

/// Whether what follows the tag is kept aside, and so is not the model's own SQL.
fn opens_a_block(tag: &str) -> bool {
    match verb(tag) {
        "set" => !tag.split('|').next().is_some_and(|before_filters| before_filters.contains('=')),
        verb => matches!(verb, "macro" | "call"),
    }
}

fn verb(tag: &str) -> &str {
    let inside = tag[2..].trim_start_matches(['-', '+']).trim_start();
    &inside[..inside.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(inside.len())]
}

/// Skips the tag's own strings and dictionaries.
fn end_of(tag: &str, closer: &[u8; 2]) -> Option<usize> {
    let (bytes, mut at, mut braces, mut quote) = (tag.as_bytes(), 2, 0_usize, None);
    loop {
        match (*bytes.get(at)?, quote) {
            (b'\\', Some(_)) => at += 1,
            (byte, Some(open)) => quote = (byte != open).then_some(open),
            _ if braces == 0 && bytes[at..].starts_with(closer) => return Some(at + 2),
            (byte @ (b'\'' | b'"'), None) => quote = Some(byte),
            (b'{', None) => braces += 1,
            (b'}', None) => braces = braces.checked_sub(1)?,
            _ => {}
        }
        at += 1;
    }
}

/// White space is kept inside quotes, and so are the line ends of a block that has SQL comments.
pub(super) fn collapsed(tag: &str) -> String {
    let (mut text, mut quote, mut is_escaped) = (String::new(), None, false);
    let keeps_lines = tag.contains("--");
    for character in tag.chars() {
        match (character, quote) {
            (_, Some(open)) => {
                quote = (character != open || is_escaped).then_some(open);
                is_escaped = character == '\\' && !is_escaped;
            }
            ('\'' | '"', None) => quote = Some(character),
            ('\n', None) if keeps_lines => text.truncate(text.trim_end().len()),
            _ if character.is_whitespace() => {
                if !text.ends_with([' ', '\n']) {
                    text.push(' ');
                }
                continue;
            }
            _ => {}
        }
        text.push(character);
    }
    text
}
