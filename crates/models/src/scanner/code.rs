//! A model's tokens less its spaces and comments, and the `with` lists among them.

use std::ops::Range;

use super::Fault;
use super::jinja::Tag;
use super::tokens::{Kind, Token};

pub(super) struct Code<'t> {
    pub tokens: Vec<Token<'t>>,
    /// For each `(`, the place of its `)`.
    closers: Vec<usize>,
}

/// A CTE, as places in the code.
pub(super) struct Definition {
    pub name: Range<usize>,
    /// The `(` of its column list.
    pub columns: Option<usize>,
    /// The `(` of its body.
    pub body: usize,
    pub end: usize,
}

pub(super) struct WithList {
    pub is_recursive: bool,
    pub definitions: Vec<Definition>,
}

pub(super) struct ListStart {
    pub token: usize,
    pub open_parentheses: usize,
}

impl<'t> Code<'t> {
    pub fn new(all: &[Token<'t>]) -> Result<Code<'t>, Fault> {
        let tokens: Vec<_> = all.iter().filter(|token| token.is_code()).cloned().collect();
        let (mut closers, mut open) = (vec![0; tokens.len()], Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            match token.kind {
                Kind::Open => open.push(at),
                Kind::Close => {
                    let unmatched = || Fault::new("a `)` closes nothing", token.start);
                    closers[open.pop().ok_or_else(unmatched)?] = at;
                }
                _ => {}
            }
        }
        match open.pop() {
            Some(at) => Err(Fault::unclosed("a `(`", tokens[at].start)),
            None => Ok(Code { tokens, closers }),
        }
    }

    pub fn closer(&self, open: usize) -> usize {
        self.closers[open]
    }

    pub fn kind(&self, at: usize) -> Option<Kind> {
        self.tokens.get(at).map(|token| token.kind)
    }

    pub fn is(&self, at: usize, word: &str) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is(word))
    }

    /// Finds the model's own `with` list.
    pub fn outer_list(&self) -> Option<ListStart> {
        let (mut at, mut open, mut is_first) = (0, 0, true);
        while let Some(token) = self.tokens.get(at) {
            let follows_a_macro = at > 0 && self.kind(at - 1) == Some(Kind::Jinja(Tag::Expression));
            match token.kind {
                Kind::Jinja(_) => {}
                Kind::Open if is_first => open += 1,
                Kind::Open => at = self.closer(at),
                // A macro has written the `with` and the first CTEs.
                Kind::Symbol(',')
                    if is_first && follows_a_macro && self.definition(at + 1).is_some() =>
                {
                    return Some(ListStart { token: at, open_parentheses: open });
                }
                // After `create table t`, a `with (` gives options.
                _ if token.is("with") && (is_first || self.kind(at + 1) != Some(Kind::Open)) => {
                    return Some(ListStart { token: at, open_parentheses: open });
                }
                _ if token.is_one_of(&["select", "from", "values"]) => return None,
                _ => is_first = false,
            }
            at += 1;
        }
        None
    }

    /// The list that follows `start`. Where Jinja stands between CTEs, it may give their commas.
    pub fn with_list(&self, start: usize) -> Result<WithList, Fault> {
        let is_recursive = self.is(start + 1, "recursive") && self.definition(start + 1).is_none();
        let (mut at, mut definitions) = (start + 1 + usize::from(is_recursive), Vec::new());
        let (mut is_due, mut follows_jinja) = (true, false);
        let fault =
            |what, at: usize| Fault::new(what, self.tokens[at.min(self.tokens.len() - 1)].start);
        loop {
            match (self.definition(at), self.kind(at)) {
                (Some(_), _) if !is_due && !follows_jinja => {
                    return Err(fault("a comma is missing before this CTE", at));
                }
                (Some(definition), _) => {
                    (at, is_due, follows_jinja) = (definition.end, false, false);
                    definitions.push(definition);
                }
                (None, Some(Kind::Jinja(_))) => (at, follows_jinja) = (at + 1, true),
                (None, Some(Kind::Symbol(','))) if !is_due || follows_jinja => {
                    (at, is_due, follows_jinja) = (at + 1, true, false);
                }
                _ if follows_jinja => break,
                _ if is_due => return Err(fault("a CTE is due, as in `name as (select ...)`", at)),
                (None, None | Some(Kind::Symbol(';') | Kind::Close)) => {
                    return Err(fault("no query follows the CTEs", at));
                }
                _ => break,
            }
        }
        Ok(WithList { is_recursive, definitions })
    }

    /// `name [(columns)] [using key (columns)] as [[not] materialized] (body) [search ...] [cycle ...]`
    fn definition(&self, start: usize) -> Option<Definition> {
        let name = start..self.end_of_name(start)?;
        let columns = Some(name.end).filter(|&at| self.kind(at) == Some(Kind::Open));
        let mut at = columns.map_or(name.end, |open| self.closer(open) + 1);
        if self.is(at, "using") && self.kind(at + 2) == Some(Kind::Open) {
            at = self.closer(at + 2) + 1;
        }
        self.is(at, "as").then_some(())?;
        let is_a_hint =
            |token: &&Token| token.is_jinja() || token.is_one_of(&["not", "materialized"]);
        let body = at + 1 + self.tokens[at + 1..].iter().take(8).take_while(is_a_hint).count();
        (self.kind(body) == Some(Kind::Open)).then_some(())?;

        let mut end = self.closer(body) + 1;
        for (clause, last_word) in [("search", "set"), ("cycle", "using")] {
            if self.is(end, clause) {
                let mut rest = self.tokens[end..].iter().take_while(|it| it.kind != Kind::Open);
                end = self.end_of_name(end + rest.position(|it| it.is(last_word))? + 1)?;
            }
        }
        Some(Definition { name, columns, body, end })
    }

    /// A name may be pieced together, as `totals_{{ year }}` is.
    fn end_of_name(&self, start: usize) -> Option<usize> {
        const MOST_PIECES: usize = 16;
        let is_a_piece =
            |at| matches!(self.kind(at), Some(Kind::Word | Kind::Jinja(Tag::Expression)));
        let adjoins =
            |at: usize| is_a_piece(at) && self.tokens[at - 1].end() == self.tokens[at].start;
        match self.kind(start)? {
            Kind::QuotedName => Some(start + 1),
            _ if is_a_piece(start) => (start + 1..start + MOST_PIECES).find(|&at| !adjoins(at)),
            _ => None,
        }
    }
}
