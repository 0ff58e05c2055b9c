//! A SQL or dbt model, split into its CTEs.
//!
//! No parser takes both Jinja and seven warehouses' SQL, so this is a scanner. It knows quotes,
//! comments, tags, parentheses and where a table may be named, and cannot say whether SQL is valid.

mod changes;
mod code;
mod jinja;
mod reads;
mod syntax;
mod tokens;

#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

pub use changes::{Change, CtePair, changes, changes_under};
pub use syntax::Syntax;

use self::code::{Code, Definition, WithList};
use self::jinja::Tag;
use self::syntax::Name;
use self::tokens::{Kind, Token, collapsed, within};

const LONGEST_SQL: usize = 1 << 19;
const MOST_CTES: usize = 1000;

/// A query, split into its CTEs.
pub struct Model<'t> {
    text: &'t str,
    syntax: Syntax,
    pub ctes: Vec<Cte>,
    /// By loose name.
    places: HashMap<String, Vec<usize>>,
    /// The text before `with`, or before the first word if there is no CTE. Collapsed.
    pub preamble: String,
    /// The tags that set something for later ones. Collapsed.
    settings: Vec<String>,
    is_recursive: bool,
    /// Those around the whole query.
    parentheses: usize,
}

pub struct Cte {
    name: Name,
    pub written_name: String,
    /// Its column list and its body, collapsed.
    text: String,
    holds_jinja: bool,
    /// How many of the model's come before it.
    settings: usize,
    reads: BTreeSet<Name>,
    /// In bytes.
    end: usize,
}

/// Why a text cannot be split, and at which byte.
struct Fault {
    what: String,
    at: usize,
}

impl<'t> Model<'t> {
    /// Without a `syntax`, takes the first that can split the text. An error names its line.
    pub fn split(text: &'t str, syntax: Option<Syntax>) -> Result<Model<'t>, String> {
        if text.len() > LONGEST_SQL {
            return Err("must have at most 512 KiB".into());
        }
        let guesses = Syntax::GUESSES[1..].iter().filter(|_| syntax.is_none());
        Model::new(text, syntax.unwrap_or(Syntax::GUESSES[0])).or_else(|Fault { what, at }| {
            let line = 1 + text[..at].matches('\n').count();
            let mut others = guesses.filter_map(|&other| Model::new(text, other).ok());
            others.next().ok_or(format!("cannot be split into CTEs: line {line}: {what}"))
        })
    }

    /// Whether it takes dbt to make SQL of `text`. Jinja in a SQL comment can stay there.
    pub fn holds_jinja(text: &str, syntax: &Syntax) -> bool {
        text.len() <= LONGEST_SQL
            && ["{{", "{%", "{#"].iter().any(|opener| text.contains(opener))
            && tokens::all(text, syntax).map_or(true, |all| all.iter().any(|it| it.holds_jinja))
    }

    /// The CTE that a caller means by `name`, which may be in quotes.
    pub fn find(&self, name: &str) -> Option<&Cte> {
        let as_written = self.ctes.iter().find(|cte| cte.written_name == name);
        let as_shown = || self.ctes.iter().find(|cte| cte.name() == name);
        let name = Name::new(name);
        let loosely = || self.places.get(&name.loose())?.first().copied();
        let by_rule = || Some(&self.ctes[self.exactly_named(&name).or_else(loosely)?]);
        as_written.or_else(as_shown).or_else(by_rule)
    }

    /// What to tell a caller who names a CTE that there is not.
    pub fn lacks(&self, name: &str) -> String {
        let names = Vec::from_iter(self.ctes.iter().map(Cte::name));
        format!("has no CTE {name:?}. Its CTEs are {names:?}")
    }

    /// The model's text up to `cte`, and then a query of all its rows.
    pub fn select_from(&self, cte: &Cte) -> String {
        let mut end = cte.end;
        // Under `recursive`, a CTE may read a later one.
        for (at, reader) in self.ctes.iter().enumerate() {
            let reads = reader.reads.iter().filter_map(|name| self.read_by(at, name));
            if reader.end <= end {
                end = reads.map(|read| self.ctes[read].end).fold(end, usize::max);
            }
        }
        let closers = ")".repeat(self.parentheses);
        format!("{}\nselect * from {}{closers}", &self.text[..end], cte.written_name)
    }

    fn new(text: &'t str, syntax: Syntax) -> Result<Model<'t>, Fault> {
        let all = tokens::all(text, &syntax)?;
        let code = Code::new(&all)?;
        let (start, parentheses, WithList { is_recursive, definitions }) = match code.outer_list() {
            Some(start) => {
                (Some(start.token), start.open_parentheses, code.with_list(start.token)?)
            }
            None if code.tokens.is_empty() => return Err(Fault::new("there is no query", 0)),
            None => {
                let start = code.tokens.iter().position(|token| !token.is_jinja());
                (start, 0, WithList { is_recursive: false, definitions: Vec::new() })
            }
        };
        let preamble = 0..start.map_or(text.len(), |at| code.tokens[at].start);
        let settings = Vec::from_iter(all.iter().filter(|it| it.kind == Kind::Jinja(Tag::Setting)));
        let mut model = Model {
            text,
            syntax,
            ctes: Vec::new(),
            places: HashMap::new(),
            preamble: collapsed(within(&all, preamble)),
            settings: settings.iter().map(|tag| jinja::collapsed(tag.text)).collect(),
            is_recursive,
            parentheses,
        };
        for definition in &definitions {
            let (start, first) = (definition.name.start, &code.tokens[definition.name.start]);
            let settings = settings.partition_point(|tag| tag.start < first.start);
            let cte = Cte::new(&all, &code, definition, &syntax, settings);
            let may_be_a_branch =
                code.tokens[start.saturating_sub(2)..start].iter().any(Token::is_jinja);
            model.add(cte, may_be_a_branch).map_err(|what| Fault::new(what, first.start))?;
        }
        Ok(model)
    }

    /// The branches of an `{% if %}` may each define one name. Together, they are one CTE.
    fn add(&mut self, cte: Cte, may_be_a_branch: bool) -> Result<(), &'static str> {
        match self.exactly_named(&cte.name).map(|at| &mut self.ctes[at]) {
            Some(earlier) if may_be_a_branch => {
                (earlier.holds_jinja, earlier.settings) = (true, cte.settings);
                earlier.text += &cte.text;
                earlier.reads.extend(cte.reads);
            }
            Some(_) => return Err("an earlier CTE has this one's name"),
            None => {
                self.places.entry(cte.name.loose()).or_default().push(self.ctes.len());
                self.ctes.push(cte);
            }
        }
        if self.ctes.len() > MOST_CTES { Err("there are over 1,000 CTEs") } else { Ok(()) }
    }

    fn exactly_named(&self, name: &Name) -> Option<usize> {
        let (key, mut alike) = (name.key(&self.syntax), self.places.get(&name.loose())?.iter());
        alike.find(|&&at| self.ctes[at].name.key(&self.syntax) == key).copied()
    }

    /// Among those that are `eligible`, by the warehouse's rule for letter case.
    fn named(&self, name: &Name, eligible: impl Fn(usize) -> bool) -> Option<usize> {
        let alike = self.places.get(&name.loose())?.iter().copied();
        let alike = alike.filter(|_| self.syntax.fold.is_none());
        self.exactly_named(name).into_iter().chain(alike).find(|&at| eligible(at))
    }

    /// The CTE that `name` means inside the one at `reader`. `None` is a table.
    fn read_by(&self, reader: usize, name: &Name) -> Option<usize> {
        self.named(name, |at| self.is_recursive || at < reader)
    }
}

impl Cte {
    fn new(all: &[Token], code: &Code, it: &Definition, syntax: &Syntax, settings: usize) -> Cte {
        let after = |at: usize| code.tokens[at].end();
        let text_of = |bytes| collapsed(within(all, bytes));
        let inside = |open: usize| text_of(after(open)..code.tokens[code.closer(open)].start);
        let written_name = text_of(code.tokens[it.name.start].start..after(it.name.end - 1));
        let after_columns = it.columns.map_or(it.name.end, |open| code.closer(open) + 1);
        let key = code.is(after_columns, "using").then(|| inside(after_columns + 2));
        let clauses = text_of(after(code.closer(it.body))..after(it.end - 1));
        Cte {
            name: Name::new(&written_name),
            written_name,
            text: format!("{:?}", (it.columns.map(inside), key, inside(it.body), clauses)),
            holds_jinja: code.tokens[it.name.start..it.end].iter().any(|token| token.holds_jinja),
            settings,
            reads: reads::of(code, it.body, syntax),
            end: after(it.end - 1),
        }
    }

    /// Without its quotes.
    pub fn name(&self) -> &str {
        &self.name.text
    }
}

impl Fault {
    fn new(what: &str, at: usize) -> Fault {
        Fault { what: what.into(), at }
    }

    fn unclosed(what: &str, at: usize) -> Fault {
        Fault { what: format!("{what} is not closed"), at }
    }
}
