//! Listing the tables of two places, and pairing them.

use std::collections::BTreeMap;
use std::sync::Arc;

use diffgate_diff::Fitting;
use diffgate_diff::request::Side;
use diffgate_engine::{A, B, Names, SideId, bare_name, loose_partners};
use diffgate_files::{Entry, Holds, Workspace};
use diffgate_support::{ErrorKind, Result};

use crate::plan::Found;
use crate::planner::{Place, Planner, in_a_catalog, on_a_connection};
use crate::{Record, State};

/// One name on one side.
struct Listed {
    name: String,
    /// Several, if entries share the name.
    sources: Vec<Result<Side, &'static str>>,
}

impl Planner<'_> {
    pub(crate) fn find_tables(
        &self,
        places: &[Place; 2],
        workspace: &Arc<Workspace>,
    ) -> Result<Vec<Found>> {
        let of = |side: SideId| list(&places[side], workspace).map_err(|error| error.at(side));
        let listed = [of(A)?, of(B)?];
        let is_a_partition = |it: &Listed| {
            it.name.contains('=')
                && it.sources.iter().flatten().any(|it| it.path.is_some() || it.upload.is_some())
        };
        if self.options.hide_values() && listed.iter().flatten().any(is_a_partition) {
            return Err(ErrorKind::InvalidRequest.error(
                "a side has `k=v` folders, whose values would show as the names of tables. Compare them as one table, in a diff",
            ));
        }
        let names = listed.each_ref().map(|all| Vec::from_iter(all.iter().map(|it| &*it.name)));
        let [in_a, in_b] = names.each_ref().map(|names| Finder::new(names));

        // The caller's own pairs come first, and the rest pair among themselves.
        let (mut pairs, mut is_taken) =
            (Vec::new(), names.each_ref().map(|it| vec![false; it.len()]));
        for own in &self.options.tables {
            if let Some((a, name_b)) = in_a.find(own.name).zip(own.name_b.as_ref())
                && !std::mem::replace(&mut is_taken[A][a], true)
            {
                let b =
                    in_b.find(name_b).filter(|&b| !std::mem::replace(&mut is_taken[B][b], true));
                pairs.push([Some(a), b]);
            }
        }
        let rest = [A, B]
            .map(|side| Vec::from_iter((0..names[side].len()).filter(|&at| !is_taken[side][at])));
        let single =
            [A, B].map(|side| Vec::from_iter(rest[side].iter().map(|&at| names[side][at])));
        pairs.extend(
            loose_partners(&single)
                .into_iter()
                .map(|pair| [A, B].map(|side| Some(rest[side][pair[side]?]))),
        );
        Ok(pairs
            .into_iter()
            .map(|pair| self.found([A, B].map(|side| Some(&listed[side][pair[side]?]))))
            .collect())
    }

    fn found(&self, pair: [Option<&Listed>; 2]) -> Found {
        let [a, b] = pair.map(|listed| listed.map(|it| &*it.name));
        let mut record = Record::new(a.or(b).unwrap_or_default(), b);
        let missing = self.request.missing.clone().unwrap_or_default();
        let sources = pair.map(|listed| listed.map(|it| &it.sources[..]));
        match sources {
            [Some([_, _, ..]), _] => record.fail(&ambiguous(A)),
            [_, Some([_, _, ..])] => record.fail(&ambiguous(B)),
            [Some([Err(why)]), None | Some([Err(_)])] | [None, Some([Err(why)])] => {
                record.skip(&format!("Not compared, because {why}"));
            }
            [Some([Err(why)]), _] | [_, Some([Err(why)])] => {
                record.fail(&format!("One side cannot be read, because {why}"));
            }
            [_, None] => {
                let own = self.options.tables.iter().find(|own| own.name == record.table.name);
                let partner =
                    own.and_then(|it| it.name_b.as_ref()).map(|name| format!(" as {name:?}"));
                let summary = format!("B has no such table{}", partner.unwrap_or_default());
                record.leave_single(State::OnlyInA, missing.only_in_a, &summary)
            }
            [None, _] => {
                record.leave_single(State::OnlyInB, missing.only_in_b, "A has no such table")
            }
            _ => {}
        }
        let sides = sources.map(|sources| sources?.first()?.clone().ok());
        Found { record, sides, fitting: Fitting::default(), is_wanted: true }
    }
}

fn ambiguous(side: SideId) -> String {
    format!(
        "Several files or folders of {side} have this name. Keep one, or compare them in a diff"
    )
}

fn list(place: &Place, workspace: &Arc<Workspace>) -> Result<Vec<Listed>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    match place {
        Place::Schema(connection, schema) => {
            for name in connection.tables(schema, workspace.watch())? {
                let side = on_a_connection(connection, schema.qualify(connection, &name));
                by_name.entry(name).or_default().push(Ok(side));
            }
        }
        Place::Namespace(catalog, namespace) => {
            for name in catalog.tables(namespace, workspace.watch())? {
                let side = (!name.contains('.')).then(|| in_a_catalog(catalog, namespace, &name));
                by_name.entry(name).or_default().push(side.ok_or("its name has a dot"));
            }
        }
        Place::Files(side, location) => {
            for Entry { name, holds } in location.entries(workspace)? {
                let source = match holds {
                    Holds::Path(own) => Ok(Side { path: Some(own), ..Side::default() }),
                    Holds::Uploads(own) => Ok(Side { upload: Some(own.into()), ..Side::default() }),
                    Holds::Table => Ok(Side { table: Some(name.clone()), ..Side::clone(side) }),
                    Holds::Nothing(why) => Err(why),
                };
                by_name.entry(name).or_default().push(source);
            }
        }
    }
    Ok(by_name.into_iter().map(|(name, sources)| Listed { name, sources }).collect())
}

/// Finds a table by the name that a person typed: exactly, or else loosely if only one is like it.
pub(crate) struct Finder<'n> {
    names: Names<'n>,
    by_bare_name: BTreeMap<String, Option<usize>>,
}

impl<'n> Finder<'n> {
    pub fn new(names: &[&'n str]) -> Finder<'n> {
        let mut by_bare_name = BTreeMap::new();
        for (at, name) in names.iter().enumerate() {
            by_bare_name.entry(bare_name(name)).and_modify(|it| *it = None).or_insert(Some(at));
        }
        Finder { names: Names::new(names.iter().copied().enumerate()), by_bare_name }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.names.position_of(name).or_else(|| *self.by_bare_name.get(&bare_name(name))?)
    }
}
