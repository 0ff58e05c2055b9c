//! The tables at a path: a folder's files and subfolders, a workbook's sheets, or a SQLite file's tables.

use std::collections::HashSet;
use std::sync::Arc;

use diffgate_support::{ErrorKind, Result, Use};

use crate::dataset::{LOCK_PREFIX, add_companions, described_by};
use crate::file::{OPENING_BYTES, Pinned};
use crate::object::Object;
use crate::stores::{Child, joined};
use crate::unpack::PACKED;
use crate::{FileOptions, Format, Location, Workspace, sheet, sqlite};

pub struct Entry {
    pub name: String,
    pub holds: Holds,
}

pub enum Holds {
    /// A table that has this path to itself.
    Path(String),
    /// The same, in a folder of uploads.
    Uploads(crate::Uploads),
    /// A table of the file, which goes by the entry's name.
    Table,
    /// Something that is not read, for this reason.
    Nothing(&'static str),
}

impl Location {
    pub fn entries(&self, workspace: &Arc<Workspace>) -> Result<Vec<Entry>> {
        match self.named_file(workspace).map_err(|error| error.at(&self.path))? {
            Some(file) if file.size > 0 => self.entries_of_a_file(file, workspace),
            _ => self.entries_of_a_folder(workspace).map_err(|error| error.at(&self.path)),
        }
    }

    fn entries_of_a_file(&self, file: Object, workspace: &Workspace) -> Result<Vec<Entry>> {
        let _room = workspace.resources.reserve(Use::Opening, OPENING_BYTES)?;
        let mut file = Pinned::new(file, &FileOptions::default(), false)?;
        add_companions(self, &self.key, &mut file)?;
        match file.format {
            Format::Sqlite => sqlite::entries(&file.content.whole()?, &file.companions),
            format if format.is_a_workbook() => sheet::entries(&file.content.whole()?, format),
            format => Err(ErrorKind::InvalidRequest
                .error(format_args!(
                    "a {} file holds one table. Compare it in a diff, or name its folder",
                    format.name()
                ))
                .at(&self.path)),
        }
    }

    fn entries_of_a_folder(&self, workspace: &Workspace) -> Result<Vec<Entry>> {
        let children = self.children(workspace.watch())?;
        let all = HashSet::<&str>::from_iter(children.iter().map(|it| &*it.name));
        let entry = |child @ Child { name, is_a_folder }: &Child| {
            let is_a_side_file = described_by(name)
                .chain(sqlite::owner_of(name))
                .chain(name.strip_prefix(LOCK_PREFIX))
                .any(|it| all.contains(it));
            let is_a_marker =
                name.starts_with('_') && !is_a_folder && Format::by_name(name).is_none();
            let holds = match name.chars().next()? {
                '.' => return None,
                _ if is_a_side_file || is_a_marker => return None,
                '_' if *is_a_folder => Holds::Nothing("its name starts with `_`"),
                _ => match self.holding(child, workspace) {
                    Ok(holds) => holds,
                    Err(error) => return Some(Err(error)),
                },
            };
            Some(Ok(Entry { name: stem(name, *is_a_folder).to_owned(), holds }))
        };
        children.iter().filter_map(entry).collect()
    }

    fn holding(&self, child: &Child, workspace: &Workspace) -> Result<Holds> {
        if let Some(uploads) = self.uploads_of(child, workspace.watch()) {
            return uploads.map(Holds::Uploads);
        }
        let folder = if self.path == "/" { "/." } else { self.path.trim_end_matches('/') };
        Ok(Holds::Path(joined(folder, &child.name) + if child.is_a_folder { "/" } else { "" }))
    }
}

/// `public.orders.csv.gz` is `public.orders`. A folder loses only the name of a format.
fn stem(name: &str, is_a_folder: bool) -> &str {
    let is_packed = |(_, ending): &(&str, &str)| PACKED.contains(&&*ending.to_lowercase());
    let unpacked = name.rsplit_once('.').filter(is_packed).map_or(name, |(start, _)| start);
    match unpacked.rsplit_once('.') {
        Some((start, _)) if !is_a_folder || Format::by_name(name).is_some() => start,
        _ => unpacked,
    }
}
