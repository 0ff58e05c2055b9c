//! All that a suite's request alone shows to be wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use diffgate_diff::request::{Side, UploadIds};
use diffgate_diff::{Code, Differ, Fitting, Order, Problem, Reads};
use diffgate_engine::B;
use diffgate_files::{Catalog, Location};
use diffgate_warehouses::{Connection, SchemaName};
use glob::Pattern;

use crate::options::{Options, OwnOptions};
use crate::plan::MOST_TABLES;
use crate::{DbtStates, ManifestFile, SuiteRequest, SuiteSide};

const MOST_PATTERNS: usize = MOST_TABLES;
const LONGEST_NAME: usize = 1024;
/// Each table with options of its own is checked with a copy of the shared ones.
const MOST_CHECKED_BYTES: usize = 64 << 20;

const ONE_PLACE: &str = "give a `path`; an `upload`; a `connection` and perhaps a `schema`; or a `catalog` and a `schema`";

/// A request that has been checked.
pub struct Planner<'r> {
    pub(crate) differ: &'r Differ,
    pub(crate) request: &'r SuiteRequest,
    pub(crate) subject: Subject,
    pub(crate) options: Options<'r>,
    pub(crate) include: Option<Patterns>,
    pub(crate) exclude: Patterns,
    pub(crate) held: Option<BTreeSet<String>>,
    /// The longest `timeout_seconds` of any table.
    pub longest_timeout: Option<u64>,
}

/// What is to be compared.
pub(crate) enum Subject {
    Places([Place; 2]),
    Dbt { connection: Arc<Connection>, files: Box<DbtFiles> },
}

pub(crate) struct DbtFiles {
    pub manifests: [Location; 2],
    /// The head's, which need not exist.
    pub run_results: Option<Location>,
}

/// Where one side's tables are.
pub(crate) enum Place {
    Schema(Arc<Connection>, SchemaName),
    Namespace(Arc<Catalog>, String),
    /// With the side that names them.
    Files(Box<Side>, Location),
}

pub(crate) struct Patterns {
    /// Those with no wildcard, by their lower case.
    names: BTreeMap<String, String>,
    globs: Vec<Pattern>,
}

impl<'r> Planner<'r> {
    /// Opens no file, but may block while it resolves paths.
    pub fn new(differ: &'r Differ, request: &'r SuiteRequest) -> Result<Planner<'r>, Problem> {
        let subject = match (&request.a, &request.b, &request.dbt) {
            (Some(a), Some(b), None) => {
                Subject::Places([place(differ, a, "/a")?, place(differ, b, "/b")?])
            }
            (None, None, Some(states)) => dbt(differ, states)?,
            (.., Some(_)) => {
                return Err(Problem::field("/dbt", "gives both sides. Leave out `a` and `b`"));
            }
            (a, ..) => {
                let at = if a.is_none() { "/a" } else { "/b" };
                return Err(Problem::field(at, "this side is missing. Give `a` and `b`, or `dbt`"));
            }
        };
        let mut planner = Planner {
            differ,
            request,
            subject,
            options: Options::new(request)?,
            include: request
                .include
                .as_ref()
                .map(|it| Patterns::new(it, "/include"))
                .transpose()?,
            exclude: Patterns::new(request.exclude.as_deref().unwrap_or_default(), "/exclude")?,
            held: None,
            longest_timeout: None,
        };
        planner.check_the_tables()?;
        Ok(planner)
    }

    /// See [`Order::held`].
    pub fn for_a_key_that_holds(self, held: Option<BTreeSet<String>>) -> Planner<'r> {
        Planner { held, ..self }
    }

    pub fn reads(&self) -> Reads {
        let mut reads = Reads::default();
        match &self.subject {
            Subject::Places(places) => places.iter().for_each(|place| match place {
                Place::Schema(connection, _) => reads.sources.extend([connection.name.clone()]),
                Place::Namespace(catalog, _) => reads.sources.extend([catalog.name.clone()]),
                Place::Files(_, location) => reads.add(location),
            }),
            Subject::Dbt { connection, files } => {
                reads.sources.insert(connection.name.clone());
                files.manifests.iter().chain(&files.run_results).for_each(|it| reads.add(it));
            }
        }
        reads
    }

    pub(crate) fn connections(&self) -> Vec<&Connection> {
        match &self.subject {
            Subject::Places(places) => {
                Vec::from_iter(places.iter().filter_map(|place| match place {
                    Place::Schema(connection, _) => Some(&**connection),
                    Place::Namespace(..) | Place::Files(..) => None,
                }))
            }
            Subject::Dbt { connection, .. } => vec![connection],
        }
    }

    /// Has each set of options checked as a diff's, on a table that stands in for the real one.
    fn check_the_tables(&mut self) -> Result<(), Problem> {
        let shared_bytes: usize =
            self.request.options.iter().flatten().map(|(_, it)| it.get().len()).sum();
        if self.options.tables.len() > MOST_TABLES
            || self.options.tables.len() * shared_bytes > MOST_CHECKED_BYTES
        {
            return Err(Problem::field(
                "/tables",
                "has too many entries, or `options` are too long for so many",
            ));
        }
        let stand_ins = match &self.subject {
            Subject::Places(places) => places.each_ref().map(|place| match place {
                Place::Schema(connection, _) => on_a_connection(connection, "t".into()),
                Place::Namespace(catalog, namespace) => in_a_catalog(catalog, namespace, "t"),
                Place::Files(side, _) => Side::clone(side),
            }),
            Subject::Dbt { connection, .. } => {
                [(); 2].map(|()| on_a_connection(connection, "t".into()))
            }
        };
        let mut partners = BTreeSet::new();
        for own in [None].into_iter().chain(self.options.tables.iter().map(Some)) {
            let at = own.map_or("/options".into(), OwnOptions::pointer);
            if let Some(name_b) = own.and_then(|it| it.name_b.as_ref()) {
                let fault = |why| Err(Problem::field(format!("{at}/name_b"), why));
                if self.request.dbt.is_some() {
                    return fault("a model is paired with itself. Leave it out");
                } else if !partners.insert(name_b) {
                    return fault("another table has this partner too");
                }
            }
            let request = self
                .options
                .request(own, stand_ins.clone())
                .map_err(|problem| problem.within(&at))?;
            self.longest_timeout = self.longest_timeout.max(request.timeout_seconds);
            let order = Order { request, fitting: Some(Fitting::default()), ..Order::default() };
            self.differ.prepare(&order).map_err(|problem| problem.within(&at))?;
        }
        let mut labels = self.request.labels.clone().unwrap_or_default();
        labels.extend(crate::plan::OWN_LABELS.map(|name| (name.into(), String::new())));
        diffgate_diff::check_labels(&labels)
    }
}

impl Patterns {
    fn new(given: &[String], at: &str) -> Result<Patterns, Problem> {
        if given.len() > MOST_PATTERNS || given.iter().any(|it| it.len() > LONGEST_NAME) {
            return Err(Problem::field(
                at,
                format!("may have {MOST_PATTERNS} patterns of {LONGEST_NAME} bytes"),
            ));
        }
        let (globs, names): (Vec<_>, Vec<_>) =
            given.iter().enumerate().partition(|(_, it)| it.contains(['*', '?', '[']));
        let glob = |(nth, text): (usize, &String)| {
            Pattern::new(&text.to_lowercase())
                .map_err(|why| Problem::field(format!("{at}/{nth}"), why.msg))
        };
        Ok(Patterns {
            names: names.into_iter().map(|(_, name)| (name.to_lowercase(), name.clone())).collect(),
            globs: globs.into_iter().map(glob).collect::<Result<_, _>>()?,
        })
    }

    pub fn take(&self, name: &str) -> bool {
        let lower = name.to_lowercase();
        self.name(name) || self.globs.iter().any(|glob| glob.matches(&lower))
    }

    pub fn name(&self, name: &str) -> bool {
        self.names.contains_key(&name.to_lowercase())
    }

    /// Those that are plain names, and not among the `known` ones.
    pub fn unknown_names<'n>(&self, known: impl Iterator<Item = &'n String>) -> Vec<String> {
        let known = BTreeSet::from_iter(known.map(|name| name.to_lowercase()));
        self.names
            .iter()
            .filter(|(lower, _)| !known.contains(*lower))
            .map(|(_, name)| name.clone())
            .collect()
    }
}

pub(crate) fn on_a_connection(connection: &Connection, table: String) -> Side {
    Side { connection: Some(connection.name.clone()), table: Some(table), ..Side::default() }
}

pub(crate) fn in_a_catalog(catalog: &Catalog, namespace: &str, table: &str) -> Side {
    Side {
        catalog: Some(catalog.name.clone()),
        table: Some(format!("{namespace}.{table}")),
        ..Side::default()
    }
}

fn place(differ: &Differ, side: &SuiteSide, at: &str) -> Result<Place, Problem> {
    match side {
        SuiteSide { connection: Some(name), schema, path: None, upload: None, catalog: None } => {
            let connection = connection(differ, name, at)?;
            let schema = schema.as_ref().map(|name| SchemaName::new(&connection, name)).transpose();
            let schema = schema.map_err(|why| Problem::field(format!("{at}/schema"), why))?;
            Ok(Place::Schema(connection, schema.unwrap_or_default()))
        }
        SuiteSide {
            catalog: Some(name),
            schema: Some(namespace),
            connection: None,
            path: None,
            upload: None,
        } => {
            if namespace.split('.').any(str::is_empty) {
                return Err(Problem::field(
                    format!("{at}/schema"),
                    "must be a namespace, with dots between its levels",
                ));
            }
            Ok(Place::Namespace(differ.catalog(name, at)?, namespace.clone()))
        }
        SuiteSide { connection: None, schema: None, catalog: None, path, upload } => {
            let side = Side { path: path.clone(), upload: upload.clone(), ..Side::default() };
            Ok(Place::Files(Box::new(side), locate(differ, path, upload.clone(), at, ONE_PLACE)?))
        }
        _ => Err(Problem::field(at, ONE_PLACE)),
    }
}

fn dbt(
    differ: &Differ,
    DbtStates { connection: name, base, head }: &DbtStates,
) -> Result<Subject, Problem> {
    let manifest = |file: &ManifestFile, at: &str| {
        locate(
            differ,
            &file.path,
            file.upload.map(UploadIds::File),
            at,
            "give a `path` or an `upload`",
        )
    };
    let manifests = [manifest(base, "/dbt/base")?, manifest(head, "/dbt/head")?];
    let run_results = match (&head.path, head.run_results) {
        _ if base.run_results.is_some() => {
            return Err(Problem::field("/dbt/base/run_results", "only the head's are read"));
        }
        (Some(_), Some(_)) => {
            return Err(Problem::field("/dbt/head/run_results", "goes only with `upload`"));
        }
        (Some(path), None) => {
            let folder = path.rfind('/').map_or("", |at| &path[..=at]);
            let beside = differ.stores.locate(&format!("{folder}run_results.json")).ok();
            beside.filter(|it| it.stores == manifests[B].stores)
        }
        (None, id) => {
            id.map(|id| differ.locate_uploads(UploadIds::File(id), "/dbt/head")).transpose()?
        }
    };
    let files = Box::new(DbtFiles { manifests, run_results });
    Ok(Subject::Dbt { connection: connection(differ, name, "/dbt")?, files })
}

fn locate(
    differ: &Differ,
    path: &Option<String>,
    upload: Option<UploadIds>,
    at: &str,
    advice: &str,
) -> Result<Location, Problem> {
    match (path, upload) {
        (Some(path), None) => differ.locate(path, &format!("{at}/path")),
        (None, Some(ids)) => differ.locate_uploads(ids, at),
        _ => Err(Problem::field(at, advice)),
    }
}

fn connection(differ: &Differ, name: &str, at: &str) -> Result<Arc<Connection>, Problem> {
    let found = differ.connections.get(name).cloned();
    found.map_err(|why| Code::UnknownConnection.of_field(format!("{at}/connection"), why))
}
