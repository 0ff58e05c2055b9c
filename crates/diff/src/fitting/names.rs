//! Respelling the columns that a request names as its table has them, and leaving out those that it lacks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use diffgate_engine::{A, B, SchemaDiff, bare_name, loosely_equal};

use super::Fitting;
use crate::DiffRequest;
use crate::request::{On, Side};

/// Gives what to write in place of a name, or `None` to leave it out.
type Respell<'r> = &'r mut dyn FnMut(&str) -> Option<String>;

/// Columns, each under one or two names.
pub(super) struct Columns<'c>(HashMap<String, Vec<Spelling<'c>>>);

struct Spelling<'c> {
    written: &'c str,
    /// What the request is to say.
    stands_for: &'c str,
}

impl<'c> Columns<'c> {
    fn new(spellings: impl Iterator<Item = [&'c String; 2]>) -> Columns<'c> {
        let mut by_bare_name = HashMap::<_, Vec<_>>::new();
        for [written, stands_for] in spellings {
            by_bare_name
                .entry(bare_name(written))
                .or_default()
                .push(Spelling { written, stands_for });
        }
        Columns(by_bare_name)
    }

    /// Those that both sides have. A pair goes by A's name.
    pub fn paired(schemas: &'c SchemaDiff) -> Columns<'c> {
        Columns::new(pairs(schemas))
    }

    fn all(schemas: &'c SchemaDiff) -> Columns<'c> {
        Columns::new(
            pairs(schemas).chain(schemas.only_in.iter().flatten().map(|(name, _)| [name, name])),
        )
    }

    /// The column that `name` means, unless it could mean several.
    pub fn find(&self, name: &str) -> Option<String> {
        let tests: [fn(&str, &str) -> bool; 3] = [|a, b| a == b, loosely_equal, |_, _| true];
        tests.into_iter().find_map(|test| {
            let found = self.like(name).iter().filter(|it| test(it.written, name));
            let found = BTreeSet::from_iter(found.map(|it| it.stands_for));
            found.first().filter(|_| found.len() == 1).map(|&name| name.to_owned())
        })
    }

    fn like(&self, name: &str) -> &[Spelling<'c>] {
        self.0.get(&bare_name(name)).map_or(&[], |alike| alike)
    }

    /// A name that is in doubt, or that must be there, stays for the engine to refuse.
    fn respell(&self, name: &str, fitting: &Fitting) -> Option<String> {
        let stays = fitting.required.contains(name) || !self.like(name).is_empty();
        self.find(name).or_else(|| stays.then(|| name.to_owned()))
    }
}

fn pairs(schemas: &SchemaDiff) -> impl Iterator<Item = [&String; 2]> {
    schemas.paired_names.iter().flat_map(|pair| [A, B].map(|side| [&pair[side], &pair[A]]))
}

/// Fits what each side says of its source, which has the `names`.
pub(crate) fn of_the_sources(
    request: &mut DiffRequest,
    names: &[Vec<String>; 2],
    fitting: &Fitting,
) {
    for (side, names) in [&mut request.a, &mut request.b].into_iter().flatten().zip(names) {
        let columns = Columns::new(names.iter().map(|name| [name, name]));
        side.respell(&mut |name| columns.respell(name, fitting));
    }
}

/// Fits the rest, which speaks of both sides' columns as they are in the end.
pub(crate) fn of_the_pairs(request: &mut DiffRequest, schemas: &SchemaDiff, fitting: &Fitting) {
    let (all, paired, redact) =
        (Columns::all(schemas), Columns::paired(schemas), request.redact.take());
    request.respell_pairs(&mut |name| paired.respell(name, fitting));
    request.respell_any(&mut |name| all.respell(name, fitting));

    // Every column that a name could mean is hidden, also under its new name.
    let renamed = Vec::from_iter(
        request.a.iter().chain(&request.b).flat_map(|it| it.rename.iter().flatten()),
    );
    let mut hidden = BTreeSet::new();
    for name in redact.iter().flatten() {
        let new_names = renamed
            .iter()
            .filter(|(old, _)| bare_name(old) == bare_name(name))
            .map(|(_, new)| *new);
        let mut alike = new_names.chain([name]).flat_map(|name| all.like(name)).peekable();
        if alike.peek().is_none() && fitting.required.contains(name) {
            hidden.insert(name.clone());
        }
        hidden.extend(alike.map(|it| it.written.to_owned()));
    }
    request.redact = (!hidden.is_empty()).then(|| hidden.into_iter().collect());
}

impl DiffRequest {
    /// Every column that it names, but those of `order_by`.
    pub fn into_column_names(mut self) -> BTreeSet<String> {
        let mut names = BTreeSet::from_iter(self.redact.take().into_iter().flatten());
        let note = &mut |name: &str| {
            names.insert(name.to_owned());
            Some(name.to_owned())
        };
        self.a.iter_mut().chain(&mut self.b).for_each(|side| side.respell(note));
        self.respell_pairs(note);
        self.respell_any(note);
        names
    }

    /// The names that must be those of pairs.
    fn respell_pairs(&mut self, respell: Respell) {
        if let Some(On::Columns(key)) = &self.on {
            self.on = key.iter().map(|name| respell(name)).collect::<Option<_>>().map(On::Columns);
            self.accept.take_if(|_| self.on.is_none());
        }
        in_a_list(&mut self.segment_by, respell);
        if let Some(gate) = &mut self.gate {
            gate.per_segment.take_if(|_| self.segment_by.is_none());
            for limits in gate.fail.iter_mut().chain(&mut gate.warn) {
                in_a_map(&mut limits.columns, respell);
            }
        }
        // With no columns left, an entry would accept a change to any.
        if let Some(entries) = &mut self.accept {
            entries.retain_mut(|entry| {
                entry.columns.is_none() || in_a_list(&mut entry.columns, respell)
            });
        }
    }

    /// Those that may also be of a column that one side has.
    fn respell_any(&mut self, respell: Respell) {
        in_a_list(&mut self.ignore_columns, respell);
        in_a_map(&mut self.column_rules, respell);
        in_a_map(&mut self.types, respell);
        self.in_flight.take_if(|it| !in_place(&mut it.column, respell));
    }
}

impl Side {
    fn respell(&mut self, respell: Respell) {
        self.filter
            .iter_mut()
            .for_each(|all| all.retain_mut(|it| in_place(&mut it.column, respell)));
        in_a_list(&mut self.select, respell);
        in_a_list(&mut self.exclude, respell);
        in_a_map(&mut self.rename, respell);
    }
}

/// This and the next return whether a name is left.
fn in_place(name: &mut String, respell: Respell) -> bool {
    respell(name).map(|new| *name = new).is_some()
}

fn in_a_list(list: &mut Option<Vec<String>>, respell: Respell) -> bool {
    let mut seen = BTreeSet::new();
    list.iter_mut().for_each(|names| {
        names.retain_mut(|name| in_place(name, respell) && seen.insert(name.clone()))
    });
    list.take_if(|names| names.is_empty());
    list.is_some()
}

fn in_a_map<V>(map: &mut Option<BTreeMap<String, V>>, respell: Respell) {
    let entries =
        map.take().into_iter().flatten().filter_map(|(name, it)| Some((respell(&name)?, it)));
    *map = Some(BTreeMap::from_iter(entries)).filter(|entries| !entries.is_empty());
}
