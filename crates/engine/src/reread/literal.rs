//! Lists, structs, maps and bytes as Python, NumPy, DuckDB and PostgreSQL print them.
//!
//! They are written anew as JSON. Their brackets do not say what they are, nor their bare words of
//! what type, so the partner's form does where there is one.

use serde_json::Value as Json;

use crate::MOST_LEVELS;
use crate::value::{Cell, Form};

/// Python's calls that only wrap one value.
const WRAPPERS: [&str; 4] = ["array(", "Decimal(", "UUID(", "Timestamp("];

pub(super) fn respelled(text: &str, form: &Form) -> Option<String> {
    if *form == Form::Binary || is_open(form) && !text.starts_with(['[', '{', '(']) {
        let of_python = text.strip_prefix('b').and_then(|it| {
            let quote = it.chars().next().filter(|it| matches!(it, '\'' | '"'))?;
            let mut parser = Parser::new(it, Printer::Python);
            parser.quoted(quote).filter(|_| parser.rest.is_empty())
        });
        let bytes = |text: String| text.chars().map(|it| u8::try_from(it).ok()).collect();
        let of_duckdb = || escaped_bytes(text).filter(|_| text.contains("\\x"));
        return of_python.map_or_else(of_duckdb, bytes).map(|it| in_hex(&it));
    }
    text.starts_with(['[', '{', '(']).then_some(())?;
    [Printer::Python, Printer::DuckDb, Printer::Postgres].into_iter().find_map(|printer| {
        let mut parser = Parser::new(text, printer);
        parser.value(form, &[], MOST_LEVELS)?;
        (parser.rest.is_empty() && parser.out.starts_with(['[', '{'])).then_some(parser.out)
    })
}

/// The same characters mean other things to each: to PostgreSQL, `{None,'a'}` is two texts.
#[derive(Clone, Copy, PartialEq)]
enum Printer {
    Python,
    DuckDb,
    Postgres,
}

fn in_hex(bytes: &[u8]) -> String {
    format!("\\x{}", hex::encode(bytes))
}

/// DuckDB writes `\xFF` for each byte that is not printable.
fn escaped_bytes(text: &str) -> Option<Vec<u8>> {
    let mut pieces = text.split("\\x");
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, plain) = piece.split_at_checked(2)?;
        bytes.extend(hex::decode(digits).ok()?.into_iter().chain(plain.bytes()));
    }
    Some(bytes)
}

struct Parser<'t> {
    rest: &'t str,
    printer: Printer,
    out: String,
}

impl<'t> Parser<'t> {
    fn new(text: &'t str, printer: Printer) -> Parser<'t> {
        Parser { rest: text, printer, out: String::new() }
    }

    /// Takes `mark`, and any white space before it.
    fn take(&mut self, mark: &str) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    /// A bare one ends at a comma or at one of the `ends`. So many more `levels` may lie in it.
    fn value(&mut self, form: &Form, ends: &[char], levels: usize) -> Option<()> {
        let (levels, is_open) = (levels.checked_sub(1)?, is_open(form));
        self.rest = self.rest.trim_start();
        if self.printer == Printer::Python && WRAPPERS.iter().any(|it| self.take(it)) {
            self.value(form, &[')'], levels)?;
            if self.take(",") {
                self.take("dtype=").then(|| self.bare(&[')']))?;
            }
            return self.take(")").then_some(());
        }
        let of_postgres = self.printer == Printer::Postgres;
        match (self.rest.chars().next()?, form) {
            ('(', Form::Struct(_)) => of_postgres.then(|| self.row(form, levels))?,
            ('[', Form::Map(_)) => self.each(['{', '}'], "]", |it| {
                it.take("(").then_some(())?;
                it.member(form, &[","], ')', levels).filter(|()| it.take(")"))
            }),
            ('{', Form::Struct(_) | Form::Map(_)) => self.object(form, levels),
            ('{', _) if is_open && self.starts_an_object() => self.object(form, levels),
            ('{', _) if !of_postgres && (is_open || matches!(form, Form::List(_))) => None,
            ('[' | '(', _) if of_postgres => self.word(form, ends),
            (opening @ ('[' | '{' | '('), _) if is_open || matches!(form, Form::List(_)) => {
                let closing = if opening == '[' {
                    ']'
                } else if opening == '{' {
                    '}'
                } else {
                    ')'
                };
                self.each(['[', ']'], &closing.to_string(), |it| {
                    it.value(form.of_items(), &[closing], levels)
                })
            }
            ('\'', _) if of_postgres => self.word(form, ends),
            (quote @ ('\'' | '"'), _) => {
                let text = self.quoted(quote)?;
                // PostgreSQL quotes a row inside an array, and an array inside a row.
                let is_nested = of_postgres && matches!(form, Form::Struct(_) | Form::List(_));
                match is_nested.then(|| respelled(&text, form)).flatten() {
                    Some(json) => self.out.push_str(&json),
                    None => self.put(&text, form),
                }
                Some(())
            }
            _ => self.word(form, ends),
        }
    }

    /// What stands in brackets up to the `closing` one, between the two `written` ones.
    fn each(
        &mut self,
        written: [char; 2],
        closing: &str,
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.rest = &self.rest[1..];
        self.out.push(written[0]);
        let mut is_first = true;
        while !self.take(closing) {
            if !std::mem::take(&mut is_first) {
                // NumPy has only spaces between items.
                (self.take(",") || self.rest.starts_with(char::is_whitespace)).then_some(())?;
                self.out.push(',');
            }
            item(self)?;
        }
        self.out.push(written[1]);
        Some(())
    }

    fn object(&mut self, form: &Form, levels: usize) -> Option<()> {
        self.each(['{', '}'], "}", |it| it.member(form, &[":", "="], '}', levels))
    }

    fn member(&mut self, form: &Form, marks: &[&str], closing: char, levels: usize) -> Option<()> {
        let key = self.key(marks)?;
        marks.iter().any(|mark| self.take(mark)).then_some(())?;
        self.put(&key, form.of_keys());
        self.out.push(':');
        self.value(form.of_member(Some(&key)), &[closing], levels)
    }

    fn key(&mut self, marks: &[&str]) -> Option<String> {
        self.rest = self.rest.trim_start();
        match self.rest.chars().next()? {
            quote @ ('\'' | '"') => self.quoted(quote),
            _ => Some(self.bare(&Vec::from_iter(marks.concat().chars().chain(['}']))).to_owned()),
        }
    }

    /// With no form to go by, `{'k': 1}`, `{k=1}` and `{}` are objects, and `{1,2}` is a list.
    fn starts_an_object(&self) -> bool {
        let mut ahead = Parser::new(&self.rest[1..], self.printer);
        ahead.take("}") || ahead.key(&["="]).is_some() && (ahead.take(":") || ahead.take("="))
    }

    /// PostgreSQL's `(1,,abc)`: a struct's fields in their order, of which an empty one is NULL.
    fn row(&mut self, form: &Form, levels: usize) -> Option<()> {
        let mut fields = form.fields();
        self.each(['{', '}'], ")", |it| {
            let (name, form) = fields.next()?;
            it.put(name, &Form::Text);
            it.out.push(':');
            match it.rest.starts_with([',', ')']) {
                true => it.out.push_str("null"),
                false => it.value(form, &[')'], levels)?,
            }
            Some(())
        })
    }

    fn word(&mut self, form: &Form, ends: &[char]) -> Option<()> {
        let of_python = self.printer == Printer::Python;
        let spaces: &[char] = if of_python { &[' ', '\n'] } else { &[] };
        match self.bare(&[ends, spaces].concat()) {
            "" => return None,
            "None" | "null" if of_python => self.out.push_str("null"),
            "NULL" if !of_python => self.out.push_str("null"),
            // Python quotes all text, and has no bare words but its numbers and truths.
            word if of_python && (*form == Form::Text || !is_of_python(word)) => return None,
            word @ ("True" | "False") if is_open(form) => self.out.push_str(&word.to_lowercase()),
            word if is_open(form)
                && matches!(Cell::parse_json(word), Some(Cell::Number(_) | Cell::Boolean(_))) =>
            {
                self.out.push_str(word)
            }
            word => self.put(word, form),
        }
        Some(())
    }

    fn bare(&mut self, ends: &[char]) -> &'t str {
        let length =
            self.rest.find(|it| it == ',' || ends.contains(&it)).unwrap_or(self.rest.len());
        let word;
        (word, self.rest) = self.rest.split_at(length);
        word
    }

    /// The text between two quotes. Only Python writes escapes like `\n`, as the others double a backslash.
    fn quoted(&mut self, quote: char) -> Option<String> {
        let (mut text, mut rest) = (String::new(), self.rest[1..].chars());
        loop {
            text.push(match rest.next()? {
                '\\' => match rest.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    mark @ ('x' | 'u' | 'U') => {
                        let length = if mark == 'x' {
                            2
                        } else if mark == 'u' {
                            4
                        } else {
                            8
                        };
                        let digits = String::from_iter(rest.by_ref().take(length));
                        char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                    }
                    itself @ ('\\' | '\'' | '"') => itself,
                    _ => return None,
                },
                doubled if doubled == quote && rest.as_str().starts_with(quote) => rest.next()?,
                closing if closing == quote => break,
                other => other,
            });
        }
        self.rest = rest.as_str();
        Some(text)
    }

    /// As a string, which the form will read as its type.
    fn put(&mut self, text: &str, form: &Form) {
        // PostgreSQL writes all of its bytes after one `\x`, as the form reads them.
        let is_plain = *form != Form::Binary
            || text.strip_prefix("\\x").is_some_and(|it| hex::decode(it).is_ok());
        let bytes = (!is_plain).then(|| escaped_bytes(text)).flatten().map(|it| in_hex(&it));
        self.out.push_str(&Json::from(bytes.as_deref().unwrap_or(text)).to_string());
    }
}

fn is_of_python(word: &str) -> bool {
    word.parse::<f64>().is_ok() || ["true", "false"].iter().any(|it| word.eq_ignore_ascii_case(it))
}

/// Whether it leaves a value's type to the value's own spelling.
fn is_open(form: &Form) -> bool {
    matches!(form, Form::Own | Form::Spelled { .. } | Form::Json)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_printer_gives_the_same_json() {
        let list = |item| Form::List(Box::new(item));
        let map = Form::Map(Box::new([Form::Text, Form::Text]));
        for (text, form, json) in [
            (r#"['a', "it's", None, 'x\n']"#, list(Form::Text), Some(r#"["a","it's",null,"x\n"]"#)),
            (
                "[a b, 'c, d', NULL, 'NULL', 1]",
                list(Form::Text),
                Some(r#"["a b","c, d",null,"NULL","1"]"#),
            ),
            (r#"{a,"b \"c\"",NULL}"#, list(Form::Text), Some(r#"["a","b \"c\"",null]"#)),
            ("{{1,2},{}}", list(list(Form::Exact { scale: 0 })), Some(r#"[["1","2"],[]]"#)),
            ("[ 1 20\n 3]", list(Form::Exact { scale: 0 }), Some(r#"["1","20","3"]"#)),
            ("{k=v, 'a=b'=NULL}", map.clone(), Some(r#"{"k":"v","a=b":null}"#)),
            ("[('k', 'v')]", map, Some(r#"{"k":"v"}"#)),
            (
                "{'k': array([1, 2], dtype=int32), 'b': True}",
                Form::Own,
                Some(r#"{"k":[1,2],"b":true}"#),
            ),
            ("{1,2}", Form::Own, Some("[1,2]")),
            (r"a\x00\xFF", Form::Binary, Some(r"\x6100ff")),
            (r"b'a\x00\xff'", Form::Binary, Some(r"\x6100ff")),
            ("{None,'a',[b]}", list(Form::Text), Some(r#"["None","'a'","[b]"]"#)),
            ("[None, a]", list(Form::Text), Some(r#"["None","a"]"#)),
            ("[None 'NULL' '']", list(Form::Text), Some(r#"[null,"NULL",""]"#)),
            ("[a]", Form::Struct(Vec::new()), None),
            ("[1, 2", Form::Own, None),
            ("[1,, 2]", Form::Own, None),
            ("[1] 2", Form::Own, None),
        ] {
            assert_eq!(respelled(text, &form).as_deref(), json, "{text}");
        }
        assert_eq!(respelled(&"[".repeat(100_000), &Form::Own), None);
    }
}
