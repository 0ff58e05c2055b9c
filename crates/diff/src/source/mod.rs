//! Opening a side, in two steps: how each reads an empty cell depends on the formats of both.

pub(crate) mod inline;

use std::sync::Arc;

use diffgate_engine::{Condition, DecimalMark, Dialect, Error, Result, Side, Table, Warning};
use diffgate_files::{Dataset, FileOptions, Location, PinnedFiles, Workspace};

use crate::result::Input;

pub(crate) struct Source {
    pub origin: Origin,
    pub shape: Shape,
}

pub(crate) enum Origin {
    Files(Location, FileOptions),
    Inline(Arc<dyn Table>),
}

/// All of an engine's [`Side`] but its table.
pub(crate) struct Shape {
    pub filter: Vec<Condition>,
    pub select: Option<Vec<String>>,
    pub exclude: Vec<String>,
    pub rename: Vec<(String, String)>,
    pub dialect: Dialect,
}

/// A source whose files and format are known.
pub(crate) struct Pinned {
    side: usize,
    content: Content,
    shape: Shape,
}

enum Content {
    Files(Box<PinnedFiles>, FileOptions),
    Inline(Arc<dyn Table>),
}

pub(crate) struct Opened {
    pub side: Side,
    files: Option<Dataset>,
}

impl Source {
    pub fn pin(self, side: usize, workspace: &Arc<Workspace>) -> Result<Pinned> {
        let Source { origin, shape } = self;
        let content = match origin {
            Origin::Inline(table) => Content::Inline(table),
            Origin::Files(location, options) => {
                let files = PinnedFiles::new(
                    &location,
                    &options,
                    (&shape.filter, shape.dialect),
                    workspace,
                );
                Content::Files(Box::new(files.map_err(on(side))?), options)
            }
        };
        Ok(Pinned { side, content, shape })
    }
}

impl Pinned {
    pub fn writes_null_as_empty(&self) -> bool {
        matches!(&self.content, Content::Files(files, _) if files.format.is_a_grid())
    }

    pub fn open(self, empty_is_null: bool) -> Result<Opened> {
        let (table, files) = match self.content {
            Content::Inline(table) => (table, None),
            Content::Files(files, mut options) => {
                options.csv.empty_is_null = empty_is_null;
                let files = files.open(&options).map_err(on(self.side))?;
                (files.table.clone(), Some(files))
            }
        };
        let Shape { filter, select, exclude, rename, mut dialect } = self.shape;
        if files.as_ref().is_some_and(Dataset::settles_the_decimal_mark) {
            dialect.decimal.get_or_insert(DecimalMark::Point);
        }
        let customary_mark = match files.as_ref().and_then(|it| it.detected().delimiter) {
            Some(b',') => Some(DecimalMark::Point),
            Some(b';') => Some(DecimalMark::Comma),
            _ => None,
        };
        let side = Side { table, filter, select, exclude, rename, dialect, customary_mark };
        Ok(Opened { side, files })
    }
}

impl Opened {
    pub fn warnings(&self) -> Vec<Warning> {
        self.files.iter().flat_map(Dataset::warnings).collect()
    }

    pub fn describe(&self, dialects: &[(String, Dialect)]) -> Input {
        Input::new(self.files.as_ref(), dialects)
    }
}

fn on(side: usize) -> impl Fn(Error) -> Error {
    move |error| error.at(["side A", "side B"][side])
}
