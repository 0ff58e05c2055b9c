//! The first guard on a caller's SQL: that it is one query, and stays between parentheses.
//!
//! It goes by tokens, since no parser of ours could keep up with seven grammars. The warehouse's own
//! parser comes next, and takes the text only as a subquery.

use sqlparser::keywords::Keyword::{self, *};
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::{Dialect, Lead};

const LONGEST: usize = 1 << 19;
const QUERY_VERBS: [Keyword; 6] = [SELECT, FROM, VALUES, TABLE, PIVOT, UNPIVOT];
const WRITE_VERBS: [Keyword; 4] = [INSERT, UPDATE, DELETE, MERGE];

/// The part of a query that must start its statement, and the rest, less a semicolon at the end.
pub(super) fn checked<'t>(dialect: &Dialect, text: &'t str) -> Result<[&'t str; 2], String> {
    if text.len() > LONGEST || text.contains('\0') {
        return Err("must have at most 512 KiB, and no NUL".into());
    }
    // MySQL runs what is in these.
    if text.contains("/*!") || text.contains("/*M!") {
        return Err("cannot hold a comment that starts `/*!`".into());
    }
    let mut tokens = (Tokenizer::new(dialect.lexer, text).with_unescape(false))
        .tokenize_with_location()
        .map_err(|error| format!("is not SQL: {error}"))?;
    tokens.retain(|it| !matches!(it.token, Token::Whitespace(_)));
    let mut end = text.len();
    while let Some(last) = tokens.pop_if(|it| it.token == Token::SemiColon) {
        end = offset_of(last.span.start, text);
    }

    let keyword = |at: usize| match tokens.get(at).map(|it| &it.token) {
        Some(Token::Word(word)) => Some(word.keyword),
        _ => None,
    };
    let first = tokens.iter().position(|it| it.token != Token::LParen).and_then(keyword);
    if !first.is_some_and(|verb| verb == WITH || QUERY_VERBS.contains(&verb)) {
        return Err("must be a query, which starts with `select` or `with`".into());
    }
    let must_lead = keyword(0) == Some(WITH)
        && match dialect.with_must_lead {
            Lead::None => false,
            Lead::Recursive => keyword(1) == Some(RECURSIVE),
            Lead::Any => true,
        };
    let (mut depth, mut before, mut body) = (0_usize, &Token::EOF, 0);
    for (at, token) in tokens.iter().enumerate() {
        let fault = |what| format!("{what}, on line {}", token.span.start.line);
        let starts_a_statement = matches!(before, Token::LParen | Token::RParen)
            && first == Some(WITH)
            && keyword(at + 1).is_some();
        let follows_the_ctes = (depth, before, body) == (0, &Token::RParen, 0)
            && token.token != Token::Comma
            && keyword(at) != Some(AS);
        if must_lead && follows_the_ctes {
            body = offset_of(token.span.start, text);
        }
        match (&token.token, keyword(at)) {
            (Token::SemiColon, _) => return Err(fault("must be one statement, but has a `;`")),
            (Token::LParen, _) => depth += 1,
            (Token::RParen, _) => {
                depth = depth.checked_sub(1).ok_or_else(|| fault("has a `)` too many"))?;
            }
            (_, Some(INTO)) if *before != Token::Period && first != Some(UNPIVOT) => {
                return Err(fault("must only read, but has `into`"));
            }
            (_, Some(verb)) if WRITE_VERBS.contains(&verb) && starts_a_statement => {
                return Err(fault("must only read, but writes"));
            }
            _ => {}
        }
        before = &token.token;
    }
    match depth {
        0 => Ok([&text[..body], &text[body..end]]),
        _ => Err("has a `(` that is not closed".into()),
    }
}

fn offset_of(Location { line, column }: Location, text: &str) -> usize {
    let start: usize = text.split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
    let within = text[start..].char_indices().nth(column as usize - 1);
    within.map_or(text.len(), |(at, _)| start + at)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::named;

    fn check<'t>(kind: &str, text: &'t str) -> Result<&'t str, String> {
        checked(named(kind).unwrap().dialect, text).map(|[_, query]| query)
    }

    #[test]
    fn a_with_that_cannot_be_a_subquery_is_set_apart() {
        let split = |kind, ctes: &str, body: &str| {
            let text = format!("{ctes}{body}");
            assert_eq!(checked(named(kind).unwrap().dialect, &text), Ok([ctes, body]));
        };
        split("bigquery", "with recursive a as (select (1)), b as (select 2) -- b\n", "(select 3)");
        split("bigquery", "", "with a as (select 1) select 2");
        split("adbc", "with a(n) as (select 1)", "select count(*) n from a");
    }

    #[test]
    fn queries_pass_whatever_their_strings_and_comments_hold() {
        let cases = [
            ("postgres", "select ';', $x$); delete from t$x$, E'\\';' -- ); drop"),
            ("postgres", "with x(update) as (select 1 /* ; /* ( */ */) select x.into from x"),
            ("mysql", "(select insert('a\\';', 1, 1, `;`) # ; (\n)"),
            ("duckdb", "from t select #1, {'a': [1]}"),
            ("bigquery", "select '''it's; (''', r'\\d' # ;"),
            ("databricks", r"select r'C:\', 'it\'s; (', `;` /* /* ; */ ( */"),
            ("snowflake", "select $$;$$, v:a::int // ; ("),
        ];
        for (kind, text) in cases {
            assert_eq!(check(kind, text), Ok(text));
        }
        assert_eq!(check("trino", "select 'é',\n 'ü' ;; -- end\n"), Ok("select 'é',\n 'ü' "));
    }

    #[test]
    fn all_else_is_refused() {
        let cases = [
            ("postgres", "", "must be a query"),
            ("postgres", "delete from t", "must be a query"),
            ("postgres", "select 1;\ncommit; insert into t values (1)", "`;`, on line 1"),
            ("postgres", "select '\\'; drop table t; --'", "one statement"),
            ("postgres", "select 1) x, (select 2", "`)` too many"),
            ("postgres", "select (1", "not closed"),
            ("postgres", "select 'open", "is not SQL"),
            ("postgres", "select 1 /* open", "is not SQL"),
            ("postgres", "select 1 into t", "`into`"),
            (
                "postgres",
                "with x as (\nupdate t set a = 1 returning *) table x",
                "writes, on line 2",
            ),
            ("postgres", "with x as (select 1) delete from t", "writes"),
            ("mysql", "select 1 /*! into outfile 'x' */", "`/*!`"),
            ("mysql", "select 1 --1; drop table t", "one statement"),
            ("duckdb", "copy t to 'x'", "must be a query"),
        ];
        for (kind, text, says) in cases {
            assert!(check(kind, text).is_err_and(|why| why.contains(says)), "{text}");
        }
    }
}
