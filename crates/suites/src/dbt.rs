//! The tables of a dbt suite, from its two manifests.

use std::collections::HashMap;
use std::sync::Arc;

use diffgate_diff::{CteChange, Fitting};
use diffgate_engine::{A, B};
use diffgate_files::{Location, Workspace};
use diffgate_models::{
    Build, Edits, Manifest, ManifestHeader, Model, ModelChange, NodePair, RunResults, Syntax,
    changes_under,
};
use diffgate_support::{ErrorKind, Reservation, Result, Use};
use diffgate_warehouses::Connection;

use crate::plan::Found;
use crate::planner::{DbtFiles, Planner, on_a_connection};
use crate::{Change, MarkedCte, Record, State};

const LARGEST_MANIFEST: u64 = 1 << 30;
/// Most of a manifest is descriptions, compiled SQL and defaults, which are not kept.
const MANIFEST_BYTES_PER_KEPT_BYTE: usize = 2;

impl Planner<'_> {
    pub(crate) fn find_models(
        &self,
        connection: &Connection,
        DbtFiles { manifests, run_results }: &DbtFiles,
        workspace: &Arc<Workspace>,
    ) -> Result<Vec<Found>> {
        let (base, _room) =
            read(&manifests[A], workspace).map_err(|error| error.at("the base manifest"))?;
        let (head, _room) =
            read(&manifests[B], workspace).map_err(|error| error.at("the head manifest"))?;
        let pairs = base.pair_with(&head);
        let results = read_results(run_results, workspace)
            .map_err(|error| error.at("the head's run results"))?;
        let results = results.filter(|it| it.speak_for(&head));
        let builds = results.as_ref().map(|it| HashMap::<_, _>::from_iter(it.builds()));
        let found = pairs.iter().map(|pair| {
            let mut found = self.found_model(connection, pair, &pairs);
            builds.iter().for_each(|it| {
                note_the_build(
                    &mut found.record,
                    it.get(pair.id).copied().unwrap_or(Build::NotTried),
                )
            });
            found
        });
        Ok(found.collect())
    }

    fn found_model(&self, connection: &Connection, pair: &NodePair, all: &[NodePair]) -> Found {
        let mut record = Record::new(&pair.name, pair.nodes[B].map(|_| &*pair.name));
        record.parents = pair.parents.iter().map(|&at| all[at].name.clone()).collect();
        (record.table.change, record.table.inherited_from) =
            (pair.change.map(Into::into), Some(Vec::new()));
        if pair.change == Some(ModelChange::Modified) {
            record.table.ctes =
                marks(pair, Syntax { jinja_in_strings: true, ..connection.syntax() });
            record.edits =
                Some(in_words(&pair.edits, record.table.ctes.as_deref().unwrap_or_default()));
        }

        let missing = self.request.missing.clone().unwrap_or_default();
        let relations = pair.nodes.map(|node| node.map(|it| it.relation_name.as_ref()));
        let may_have_changed =
            pair.change.is_none() && pair.nodes[B].is_some_and(|it| it.is_unhashed());
        match relations {
            [Some(None), Some(Some(_))] => record.skip("It was ephemeral, so there is no table to compare it with"),
            [Some(None), _] | [_, Some(None)] => record.skip("It is ephemeral, so its rows show in the models that read it"),
            [_, None] => record.leave_single(State::OnlyInA, missing.only_in_a, "The head manifest does not have it"),
            [None, _] => record.leave_single(State::OnlyInB, missing.only_in_b, "The base manifest does not have it"),
            _ if may_have_changed && self.include.is_none() => {
                record.skip("dbt keeps no checksum of a seed over 1 MiB, so it may have changed. Name it in `include`");
            }
            [Some(Some(a)), Some(Some(b))] if a == b => record.fail(&format!(
                "Both manifests name the relation {a}, so it would be compared with itself. Build the head in another schema"
            )),
            _ => {}
        }
        Found {
            record,
            sides: relations.map(|relation| Some(on_a_connection(connection, relation??.clone()))),
            fitting: Fitting {
                keys: pair.keys.clone(),
                event_time: pair.nodes[B].and_then(|it| it.event_time()).map(str::to_owned),
                ..Fitting::default()
            },
            is_wanted: pair.change.is_some() || may_have_changed,
        }
    }
}

/// Whatever relation a failed build has left would pass for the model's.
fn note_the_build(record: &mut Record, build: Build) {
    match build {
        _ if !matches!(record.table.state, State::Pending | State::OnlyInB) => {}
        Build::Built => {}
        Build::Failed => record.fail("Not built: dbt's run of it failed"),
        Build::Skipped => record.fail("Not built: dbt skipped it, since something upstream failed"),
        Build::NotTried => record.may_be_stale = true,
    }
}

fn read(location: &Location, workspace: &Arc<Workspace>) -> Result<(Manifest, Reservation)> {
    let document = location.document(workspace)?;
    if document.bytes() > LARGEST_MANIFEST {
        return Err(ErrorKind::SourceUnreadable.error("it has more than 1 GiB, the limit"));
    }
    let room = workspace
        .resources
        .reserve(Use::Opening, document.bytes() as usize / MANIFEST_BYTES_PER_KEPT_BYTE)?;
    // The version comes first, since another may have any shape.
    let known = document.parse::<ManifestHeader>("a dbt manifest")?.check();
    known.map_err(|why| ErrorKind::SourceUnreadable.error(format_args!("{why}")))?;
    Ok((document.parse("a dbt manifest")?, room))
}

fn marks(pair: &NodePair, syntax: Syntax) -> Option<Vec<MarkedCte>> {
    let [old, new] = pair.nodes.map(|node| Model::split(node?.sql()?, Some(syntax)).ok());
    let (old, new) = (old?, new?);
    let pairs = changes_under(&old, &new, &pair.edits.macros).into_iter();
    Some(pairs.map(|it| MarkedCte { name: it.name.to_owned(), mark: it.change.into() }).collect())
}

/// Such as "its file, in the CTE paid; the macro cents".
fn in_words(Edits { code, references, macros, settings }: &Edits, ctes: &[MarkedCte]) -> String {
    let named = |what: &str, names: &[String]| match names {
        [] => None,
        [name] => Some(format!("the {what} {name}")),
        _ => Some(format!("the {what}s {}", names.join(", "))),
    };
    let edited = ctes.iter().filter_map(|MarkedCte { name, mark }| match mark {
        CteChange::Changed => Some(name.clone()),
        CteChange::New => Some(format!("{name} (new)")),
        CteChange::Removed => Some(format!("{name} (removed)")),
        CteChange::Unchanged | CteChange::ReadsChanged => None,
    });
    let place =
        named("CTE", &Vec::from_iter(edited)).map(|it| format!(", in {it}")).unwrap_or_default();
    let source = Vec::from_iter(
        code.then(|| "its file".to_owned()).into_iter().chain(named("macro", macros)),
    );
    let source = (!source.is_empty()).then(|| source.join(" and ") + &place);
    let references = references.then(|| "what its references lead to".to_owned());
    Vec::from_iter(source.into_iter().chain(references).chain(named("setting", settings)))
        .join("; ")
}

impl From<ModelChange> for Change {
    fn from(change: ModelChange) -> Change {
        match change {
            ModelChange::Modified => Change::Modified,
            ModelChange::Downstream => Change::Downstream,
            ModelChange::New => Change::New,
            ModelChange::Removed => Change::Removed,
        }
    }
}

fn read_results(at: &Option<Location>, workspace: &Arc<Workspace>) -> Result<Option<RunResults>> {
    match at.as_ref().map(|it| it.document(workspace)) {
        None => Ok(None),
        Some(Err(error)) if error.kind == ErrorKind::SourceNotFound => Ok(None),
        Some(document) => document?.parse("dbt's run results").map(Some),
    }
}
