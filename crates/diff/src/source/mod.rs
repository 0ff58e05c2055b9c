//! Opening a side, in two steps: how each reads an empty cell depends on the formats of both.

pub(crate) mod inline;
mod nulls;
mod snapshot;
pub(crate) mod warehouse;

use std::sync::Arc;

use diffgate_engine::{
    Condition, DecimalMark, Dialect, Error, ErrorKind, LABELS, Mode, Result, Rules, Side, Table,
    Warning, loosely_equal,
};
use diffgate_files::{
    Dataset, FileOptions, Location, NullSpellings, Omitted, PinnedFiles, Workspace,
};
use diffgate_warehouses::{Omission, Relation, Template};

pub(crate) use nulls::settle_nulls;
pub(crate) use snapshot::columns_not_kept;
pub use snapshot::{Run, Snapshot, Tracks};

use crate::omissions::FirstRows;
use crate::request::RunName;
use crate::result::Input;

pub(crate) struct Source {
    pub origin: Origin,
    pub shape: Shape,
}

pub(crate) enum Origin {
    Files(Location, FileOptions),
    Warehouse(diffgate_warehouses::Source),
    Template(diffgate_warehouses::Source<Template>),
    Inline(Arc<dyn Table>),
    Run { track: String, run: RunName, may_be_missing: bool },
}

/// All of an engine's [`Side`] but its table.
#[derive(Default)]
pub(crate) struct Shape {
    pub filter: Vec<Condition>,
    pub select: Option<Vec<String>>,
    pub exclude: Vec<String>,
    pub rename: Vec<(String, String)>,
    pub dialect: Dialect,
}

/// A source whose files and format, or whose columns, are known.
pub(crate) struct Pinned {
    side: usize,
    content: Content,
    shape: Shape,
    pub is_rendered: bool,
}

enum Content {
    Files(Box<PinnedFiles>, FileOptions),
    Warehouse(Relation),
    Inline(Arc<dyn Table>),
    Run(Run),
}

pub(crate) struct Opened {
    /// On a warehouse, it has no rows until they are fetched.
    pub side: Side,
    /// A or B.
    pub number: usize,
    /// Whether the request has a `select` for it.
    pub has_a_selection: bool,
    /// `side` as it was opened. That one is replaced by its snapshot, or by a pushdown's leftovers.
    as_opened: Side,
    nulls: NullSpellings,
    files: Option<Dataset>,
    relation: Option<Relation>,
    run: Option<Run>,
    rows_fetched: u64,
    warnings: Vec<Warning>,
}

impl Source {
    /// `None` where a track has no run yet to compare with.
    pub fn pin(
        self,
        side: usize,
        tracks: &dyn Tracks,
        workspace: &Arc<Workspace>,
    ) -> Result<Option<Pinned>> {
        let (Source { origin, shape }, watch) = (self, &workspace.watch);
        let is_rendered = matches!(origin, Origin::Template(_));
        let content = match origin {
            Origin::Inline(table) => Content::Inline(table),
            Origin::Warehouse(source) => {
                Content::Warehouse(source.describe(watch).map_err(on(side))?)
            }
            Origin::Template(source) => {
                let relation = source.render(watch).and_then(|it| it.describe(watch));
                Content::Warehouse(relation.map_err(on(side))?)
            }
            Origin::Run { track, run, may_be_missing } => match tracks.find(&track, run)? {
                Some(run) => Content::Run(run),
                None if may_be_missing => return Ok(None),
                None => {
                    return Err(on(side)(ErrorKind::RunNotFound.error(format!(
                        "the track {track:?} has no run `{run}`. `GET /tracks/{track}` lists those \
                         that are kept"
                    ))));
                }
            },
            Origin::Files(location, options) => {
                let files =
                    PinnedFiles::new(location, &options, (&shape.filter, shape.dialect), workspace);
                Content::Files(Box::new(files.map_err(on(side))?), options)
            }
        };
        Ok(Some(Pinned { side, content, shape, is_rendered }))
    }
}

impl Pinned {
    pub fn writes_null_as_empty(&self) -> bool {
        match &self.content {
            Content::Files(files, _) => files.format.is_a_grid(),
            Content::Run(run) => run.snapshot.is_of_a_grid,
            _ => false,
        }
    }

    pub fn open(self, empty_is_null: bool, workspace: &Arc<Workspace>) -> Result<Opened> {
        let (mut files, mut relation, mut run, mut warnings) = (None, None, None, Vec::new());
        let whole = match self.content {
            Content::Inline(table) => Side::whole(table),
            Content::Warehouse(it) => Side::whole(relation.insert(it).outline()),
            Content::Files(pinned, mut options) => {
                options.csv.empty_is_null = empty_is_null;
                whole_of(files.insert(pinned.open(&options).map_err(on(self.side))?))
            }
            Content::Run(it) => {
                warnings.extend(it.caveats(empty_is_null));
                run.insert(it).open(workspace).map_err(on(self.side))?
            }
        };
        let Shape { filter, select, exclude, rename, dialect } = self.shape;
        let dialect = dialect.or(whole.dialect);
        let side = Side { filter, select, exclude, rename, dialect, ..whole };
        relation.iter().try_for_each(|it| it.check(&side)).map_err(on(self.side))?;
        Ok(Opened {
            has_a_selection: side.select.is_some(),
            as_opened: side.clone(),
            side,
            number: self.side,
            nulls: NullSpellings::default(),
            files,
            relation,
            run,
            rows_fetched: 0,
            warnings,
        })
    }
}

fn whole_of(files: &Dataset) -> Side {
    let decimal = files.settles_the_decimal_mark().then_some(DecimalMark::Point);
    let customary_mark = match files.detected().delimiter {
        Some(b',') => Some(DecimalMark::Point),
        Some(b';') => Some(DecimalMark::Comma),
        _ => None,
    };
    let dialect = Dialect { decimal, day_first: None };
    Side { dialect, customary_mark, ..Side::whole(files.table.clone()) }
}

impl Opened {
    /// Those of its snapshot, and of keeping one.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.clone()
    }

    pub fn file_omissions(&self) -> Vec<Omitted> {
        self.files.iter().flat_map(Dataset::omissions).collect()
    }

    pub fn warehouse_omissions(&self) -> Vec<Omission> {
        self.relation.iter().flat_map(Relation::omissions).collect()
    }

    pub fn first_rows(&self) -> FirstRows {
        match &self.run {
            Some(run) => run.snapshot.first_rows.clone(),
            None => FirstRows::new(&self.file_omissions()),
        }
    }

    /// Whether `select` and `exclude` leave the source's column of this very name.
    pub fn reads(&self, column: &str) -> bool {
        let (schema, chosen) = (self.as_opened.table.schema(), self.as_opened.chosen_columns());
        chosen.into_iter().flatten().any(|at| schema.field(at).name() == column)
    }

    pub fn ignores(&self, column: &str, rules: &Rules) -> bool {
        let names = self.as_opened.new_names(&[column.to_owned()]).unwrap_or_default();
        names.iter().any(|name| rules.ignore_columns.iter().any(|it| loosely_equal(it, name)))
    }

    /// Whether the request names a column of its files, and so shows that their first row has names.
    pub fn has_a_column_named_in(&self, rules: &Rules) -> bool {
        let Side { filter, select, exclude, rename, .. } = &self.as_opened;
        let keys = if let Mode::Join(keys) = &rules.mode { &keys[..] } else { &[] };
        let mut names = (keys.iter().chain(&rules.ignore_columns).chain(&rules.redact))
            .chain(rules.column_rules.iter().map(|(name, _)| name))
            .chain(rules.types.iter().map(|(name, _)| name))
            .chain(select.iter().flatten().chain(exclude))
            .chain(rename.iter().map(|(old, _)| old))
            .chain(filter.iter().map(|condition| &condition.column));
        // A number or a date may have been copied from a first row of data.
        let is_a_word = |name: &str| name.contains(char::is_alphabetic);
        let files = self.files.as_ref();
        names.any(|name| is_a_word(name) && files.is_some_and(|it| it.has_in_a_file(name)))
    }

    pub fn has_an_order(&self) -> bool {
        self.relation.as_ref().is_none_or(|it| !it.source.order_by.is_empty())
            && self.run.as_ref().is_none_or(|it| it.snapshot.has_an_order)
    }

    pub fn describe(&self, dialects: &[(String, Dialect)]) -> Input {
        let input = Input::new(self.files.as_ref(), dialects);
        match (&self.relation, &self.run) {
            (Some(Relation { source, .. }), _) => Input {
                format: source.connection.kind.to_owned(),
                connection: Some(source.connection.name.clone()),
                table: source.subject.table_name().map(str::to_owned),
                rows_fetched: Some(self.rows_fetched),
                ..input
            },
            (_, Some(run)) => Input {
                format: "track".into(),
                track: Some(run.track.clone()),
                run: Some(run.number),
                ..input
            },
            _ => input,
        }
    }
}

fn on(side: usize) -> impl Fn(Error) -> Error {
    move |error| error.at(LABELS[side])
}
