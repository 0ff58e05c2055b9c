//! A suite's `options` and `tables`, which together give each table its request.

use std::collections::BTreeSet;

use diffgate_diff::request::{MatchColumns, Side, parse};
use diffgate_diff::{Code, DiffRequest, Problem, pointer_step};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::{Fields, SuiteRequest};

const OF_A_PAIRING: [&str; 2] = ["name_b", "skip"];
const OF_ONE_DIFF: [&str; 8] =
    ["path_a", "path_b", "table_a", "table_b", "b_db", "source", "against", "keep"];
const OF_THE_SUITE: [&str; 2] = ["labels", "notify"];
const OF_A_SOURCE: [&str; 10] =
    ["path", "upload", "connection", "catalog", "query", "cte", "columns", "rows", "track", "run"];
/// They only make sense together, so a table that says how to match its rows overrides them all.
const OF_MATCHING: [&str; 3] = ["mode", "on", "duplicates"];

pub(crate) struct Options<'r> {
    shared: Fields,
    pub tables: Vec<OwnOptions<'r>>,
}

/// What `tables` has under one name.
pub(crate) struct OwnOptions<'r> {
    pub name: &'r str,
    pub name_b: Option<String>,
    pub is_skipped: bool,
    fields: Fields,
    /// Those that its fields name.
    pub columns: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Pairing {
    name_b: Option<String>,
    skip: Option<bool>,
}

impl<'r> Options<'r> {
    pub fn new(request: &'r SuiteRequest) -> Result<Options<'r>, Problem> {
        let shared = request.options.clone().unwrap_or_default();
        checked(&shared).map_err(|problem| problem.within("/options"))?;
        let own = |(name, all): (&'r String, &Fields)| {
            OwnOptions::new(name, all).map_err(|problem| problem.within(&pointer_to(name)))
        };
        Ok(Options {
            shared,
            tables: request.tables.iter().flatten().map(own).collect::<Result<_, _>>()?,
        })
    }

    /// For the table whose sources are `sides`.
    pub fn request(
        &self,
        own: Option<&OwnOptions>,
        sides: [Side; 2],
    ) -> Result<DiffRequest, Problem> {
        let mut fields = self.shared.clone();
        if let Some(own) = own {
            if own.fields.contains_key("mode") || own.fields.contains_key("on") {
                fields.retain(|name, _| !OF_MATCHING.contains(&&**name));
            }
            for (name, value) in &own.fields {
                let merged = merged(name, fields.get(name).map(|it| &**it), value)?;
                fields.insert(name.clone(), merged);
            }
        }
        let mut request = DiffRequest::parse(raw(&fields)?.get().as_bytes())?;
        for ((name, side), Side { path, upload, connection, catalog, table, .. }) in
            [("a", &mut request.a), ("b", &mut request.b)].into_iter().zip(sides)
        {
            let given = side.take().unwrap_or_default();
            if table.is_some() && given.table.is_some() {
                let why =
                    "picks from a file in a folder, and this side has no such files. Leave it out";
                return Err(Problem::field(format!("/{name}/table"), why));
            }
            *side = Some(Side {
                path,
                upload,
                connection,
                catalog,
                table: table.or(given.table.clone()),
                ..given
            });
        }
        request.match_columns.get_or_insert(MatchColumns::Loose);
        Ok(request)
    }

    /// The shared names that would guard nothing if no table had them, each with its field.
    pub fn guarding_names(&self) -> Result<Vec<(&'static str, String)>, Problem> {
        let DiffRequest { redact, gate, a, b, .. } = self.request(None, Default::default())?;
        let limits = gate.into_iter().flat_map(|it| it.fail.into_iter().chain(it.warn));
        let limited = limits
            .flat_map(|it| it.columns.unwrap_or_default().into_keys())
            .map(|name| ("gate", name));
        let selected = [("a/select", a), ("b/select", b)].into_iter().flat_map(|(field, side)| {
            side.and_then(|it| it.select).into_iter().flatten().map(move |name| (field, name))
        });
        Ok(redact
            .into_iter()
            .flatten()
            .map(|name| ("redact", name))
            .chain(limited)
            .chain(selected)
            .collect())
    }

    pub fn hide_values(&self) -> bool {
        let mut all = self.tables.iter().map(|it| &it.fields).chain([&self.shared]);
        all.any(|fields| !redact_of(fields).is_empty() || stores_no_rows(fields))
    }
}

impl<'r> OwnOptions<'r> {
    fn new(name: &'r str, all: &Fields) -> Result<OwnOptions<'r>, Problem> {
        let Pairing { name_b, skip } = parse(raw(all)?.get().as_bytes())?;
        let mut fields = all.clone();
        fields.retain(|name, _| !OF_A_PAIRING.contains(&&**name));
        let columns = checked(&fields)?.into_column_names();
        Ok(OwnOptions { name, name_b, is_skipped: skip == Some(true), fields, columns })
    }

    pub fn pointer(&self) -> String {
        pointer_to(self.name)
    }
}

impl SuiteRequest {
    /// As a suite shows it: with no value that any of its tables may have to hide.
    pub fn without_cells(mut self) -> Result<SuiteRequest, Problem> {
        let mut all = Vec::from_iter(
            self.options.iter_mut().chain(self.tables.iter_mut().flat_map(|it| it.values_mut())),
        );
        let redact =
            Vec::from_iter(BTreeSet::from_iter(all.iter().flat_map(|fields| redact_of(fields))));
        let store_rows = all.iter().any(|it| stores_no_rows(it)).then_some(false);
        for fields in &mut all {
            let mut telling = Fields::clone(fields);
            telling.retain(|name, _| ["a", "b", "accept"].contains(&&**name));
            if !telling.is_empty() {
                let request = DiffRequest::parse(raw(&telling)?.get().as_bytes())?;
                let shown = DiffRequest { redact: Some(redact.clone()), store_rows, ..request }
                    .without_cells();
                let shown: Fields = parse(raw(&shown)?.get().as_bytes())?;
                fields.extend(shown.into_iter().filter(|(name, _)| telling.contains_key(name)));
            }
        }
        Ok(self)
    }
}

/// Refuses the fields that a suite fills in itself.
fn checked(fields: &Fields) -> Result<DiffRequest, Problem> {
    let refuse = |at: &str, given: &Fields, names: &[&str], why: &str| {
        let found =
            names.iter().find(|&&name| given.get(name).is_some_and(|it| it.get() != "null"));
        found.map_or(Ok(()), |name| Err(Problem::field(format!("{at}/{name}"), why)))
    };
    let (request, found_by_the_suite) = (
        DiffRequest::parse(raw(fields)?.get().as_bytes())?,
        "a suite finds each table's sources itself. Leave it out",
    );
    refuse("", fields, &OF_ONE_DIFF, found_by_the_suite)?;
    refuse("", fields, &OF_THE_SUITE, "give it for the whole suite, beside `options`")?;
    for name in ["a", "b"] {
        refuse(
            &format!("/{name}"),
            &members(fields.get(name).map(|it| &**it)),
            &OF_A_SOURCE,
            found_by_the_suite,
        )?;
    }
    Ok(request)
}

/// A table's `own` value of a field, over the `shared` one.
fn merged(name: &str, shared: Option<&RawValue>, own: &RawValue) -> Result<Box<RawValue>, Problem> {
    match name {
        "a" | "b" if own.get() != "null" => {
            raw(&Fields::from_iter(members(shared).into_iter().chain(members(Some(own)))))
        }
        "redact" => raw(&[names(shared), names(Some(own))].concat()),
        "store_rows" if shared.is_some_and(|it| it.get() == "false") => raw(&false),
        _ => Ok(own.to_owned()),
    }
}

fn stores_no_rows(fields: &Fields) -> bool {
    fields.get("store_rows").is_some_and(|it| it.get() == "false")
}

fn redact_of(fields: &Fields) -> Vec<String> {
    names(fields.get("redact").map(|it| &**it))
}

/// This and the next are for values that have been checked, and may be null.
fn names(list: Option<&RawValue>) -> Vec<String> {
    list.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
}

fn members(object: Option<&RawValue>) -> Fields {
    object.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
}

pub(crate) fn raw(value: &impl Serialize) -> Result<Box<RawValue>, Problem> {
    to_raw_value(value).map_err(|error| Code::Internal.problem(error.to_string()))
}

fn pointer_to(table: &str) -> String {
    format!("/tables/{}", pointer_step(table))
}
