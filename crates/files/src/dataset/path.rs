//! The list of files that a caller's path stands for: one file, a folder or a glob.

use std::sync::Arc;

use diffgate_engine::{Condition, Notation};
use diffgate_support::Result;

use super::partitions::Partitions;
use super::{Dataset, FileList, PinnedList, members};
use crate::file::Pinned;
use crate::omission::{Omission, Omissions};
use crate::{FileOptions, Format, Location, Version, Workspace, sqlite};

/// The most files, and bytes of them, that are read after all when a folder's name is in doubt.
const MOST_DOUBTED_FILES: usize = 1000;
const MOST_DOUBTED_BYTES: u64 = 1 << 30;

/// One version of each file at a path, of which only the format is known so far.
pub struct PinnedFiles {
    location: Location,
    list: PinnedList,
    /// The files that the filter has ruled out, and the partitions by which it did.
    ruled_out: Vec<Version>,
    ruled_out_by: Vec<String>,
}

impl PinnedFiles {
    /// Leaves out the files whose folders' names show that no row of them passes `filter`.
    pub fn new(
        location: Location,
        options: &FileOptions,
        filter: &[Condition],
        notation: Notation,
        workspace: &Arc<Workspace>,
    ) -> Result<PinnedFiles> {
        let mut omissions = Omissions::default();
        let mut found = members::choose(location.list(workspace)?, &mut omissions)?;
        let mut partitions = Partitions::new(found.iter().map(|it| it.name.as_str()));
        let (passes, ruled_out_by) = partitions.files_that_may_pass(filter, notation)?;
        let ruled_out = found.iter().zip(&passes).filter(|(_, passes)| !**passes);
        let ruled_out = ruled_out.map(|(file, _)| file.object.version()).collect();
        let mut passes = passes.into_iter();
        partitions.retain(&mut found, |_| passes.next() == Some(true));

        let (keys, objects): (Vec<_>, _) = found.into_iter().map(|it| (it.key, it.object)).unzip();
        let list = FileList { name: location.path.clone(), objects, partitions, omissions };
        let list =
            list.pin(options, workspace, |nth, file| add_companions(&location, &keys[nth], file))?;
        Ok(PinnedFiles { location, list, ruled_out, ruled_out_by })
    }

    pub fn format(&self) -> Format {
        self.list.format
    }

    /// Reads the schemas.
    pub fn open(self, options: &FileOptions, workspace: &Arc<Workspace>) -> Result<Dataset> {
        let PinnedFiles { location, list, ruled_out, ruled_out_by } = self;
        let mut dataset = list.open(options, workspace)?;

        if !ruled_out.is_empty() && dataset.guesses_columns() {
            dataset.confirm_columns(workspace)?;
        }
        // The filter tests a file's own column, and a folder's name need not agree with that.
        if let Some(first) = ruled_out.first()
            && let Some(column) = ruled_out_by.into_iter().find(|name| dataset.has_in_a_file(name))
        {
            let bytes: u64 = ruled_out.iter().map(|it| it.bytes).sum();
            if ruled_out.len() <= MOST_DOUBTED_FILES && bytes <= MOST_DOUBTED_BYTES {
                let all = PinnedFiles::new(location, options, &[], Notation::default(), workspace)?;
                return all.open(options, workspace);
            }
            let unseen = Omission::RuledOutUnseen { column };
            dataset.omissions.add(&first.path, unseen, ruled_out.len() as u64);
        }
        Ok(dataset)
    }
}

/// Finds a database's log and journal, which lie beside its `key`.
pub(crate) fn add_companions(location: &Location, key: &str, file: &mut Pinned) -> Result<()> {
    for suffix in sqlite::COMPANIONS.into_iter().filter(|_| file.format == Format::Sqlite) {
        let path = format!("{}{suffix}", file.stored.path);
        let companion = location.file(&format!("{key}{suffix}"), &path, &file.stored.workspace)?;
        file.companions.extend(companion.map(|object| (suffix, object)));
    }
    Ok(())
}
