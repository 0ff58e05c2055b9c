//! The bare names that a CTE's body reads as tables.
//!
//! Where it cannot tell, it takes a name for a table: that costs a job, and hides no change.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::code::Code;
use super::jinja::Tag;
use super::syntax::{Name, Syntax};
use super::tokens::Kind;

/// After these, a comma brings no table.
const END_A_FROM: &[&str] = &["group", "window", "order", "select", "values"];
/// `table t`, and DuckDB's `pivot t`.
const TAKE_A_TABLE: &[&str] = &["table", "pivot", "unpivot", "summarize"];
/// In their arguments, `from` brings no table.
const TAKE_A_FROM: &[&str] = &["extract", "substring", "substr", "trim", "overlay"];

/// What is known inside one pair of parentheses.
#[derive(Default)]
struct Scope {
    end: usize,
    is_a_call: bool,
    is_in_from: bool,
    expects_a_table: bool,
}

/// `body` is the place of its `(`.
pub(super) fn of(code: &Code, body: usize, syntax: &Syntax) -> BTreeSet<Name> {
    let (mut reads, mut outer) = (BTreeSet::new(), Vec::new());
    let mut scope = Scope { end: code.closer(body), ..Scope::default() };
    // By the key of a nested CTE's name, the places where that name means the nested one.
    let mut shadows = HashMap::<String, Vec<Range<usize>>>::new();
    for at in body + 1..code.closer(body) {
        let (before, token) = (&code.tokens[at - 1], &code.tokens[at]);
        let was_expected = std::mem::take(&mut scope.expects_a_table);
        match token.kind {
            Kind::Open => {
                let inner = Scope {
                    end: code.closer(at),
                    is_a_call: before.is_one_of(TAKE_A_FROM),
                    is_in_from: was_expected,
                    expects_a_table: was_expected,
                };
                outer.push(std::mem::replace(&mut scope, inner));
            }
            Kind::Close => scope = outer.pop().unwrap_or_default(),
            Kind::Symbol(',') | Kind::Jinja(Tag::Branch) => {
                scope.expects_a_table = was_expected || scope.is_in_from;
            }
            // It stands for the table, and what follows is an alias.
            Kind::Jinja(Tag::Expression) => {}
            Kind::Jinja(_) => scope.expects_a_table = was_expected,
            _ if before.kind == Kind::Symbol('.') && before.end() == token.start => {}
            _ if token.is("from") => {
                let is_an_operator = before.is("distinct") && !code.is(at - 2, "select");
                scope.expects_a_table = !scope.is_a_call && !is_an_operator;
                scope.is_in_from |= scope.expects_a_table;
            }
            _ if token.is_one_of(&["join", "straight_join"]) => {
                (scope.is_in_from, scope.expects_a_table) = (true, true);
            }
            _ if token.is("with") && before.kind == Kind::Open => {
                scope.is_in_from = false;
                let Ok(list) = code.with_list(at) else { continue };
                for it in &list.definitions {
                    let key = Name::new(code.tokens[it.name.start].text).key(syntax);
                    let from = if list.is_recursive { at } else { it.end };
                    shadows.entry(key).or_default().push(from..scope.end);
                }
            }
            Kind::Word | Kind::QuotedName => {
                let name = Name::new(token.text);
                let is_bare = !matches!(code.kind(at + 1), Some(Kind::Open | Kind::Symbol('.')));
                let is_shadowed = |name: &Name| {
                    let mut places = shadows.get(&name.key(syntax)).into_iter().flatten();
                    places.any(|places| places.contains(&at))
                };
                if was_expected && is_bare && !is_shadowed(&name) {
                    reads.insert(name);
                }
                scope.is_in_from &= !token.is_one_of(END_A_FROM);
                let takes_a_table =
                    token.is_one_of(TAKE_A_TABLE) && code.kind(at + 1) != Some(Kind::Open);
                scope.expects_a_table =
                    takes_a_table || (was_expected && token.is_one_of(&["lateral", "only"]));
            }
            _ => {}
        }
    }
    reads
}
