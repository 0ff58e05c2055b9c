//! The files that a path stands for, as one table.
//!
//! They are opened in two steps, since how a side reads an empty cell depends on both sides' formats.

mod commits;
mod members;
mod partitions;
mod types;
mod union;

use std::collections::BTreeSet;
use std::sync::Arc;

use diffgate_engine::{Condition, Dialect, ErrorKind, Result, Table};
use parking_lot::Mutex;

use self::partitions::Partitions;
use self::union::Union;
use crate::file::{File, Pinned};
use crate::object::Object;
use crate::omission::{LeftOut, Omission, Omissions, Omitted};
use crate::spool::SpoolWriter;
use crate::stores::Found;
use crate::{
    Detected, FileOptions, Format, Location, NullSpellings, Version, Workspace, pandas, sqlite,
};

const REQUESTS_AT_ONCE: usize = 16;
/// Among many files, one this small is fetched whole and once, and not range by range.
const SMALL_FILE_BYTES: u64 = 1 << 20;

/// The most files, and bytes of them, that are read after all when a folder's name is in doubt.
const MOST_DOUBTED_FILES: usize = 1000;
const MOST_DOUBTED_BYTES: u64 = 1 << 30;

/// One version of each file, of which only the format is known so far.
pub struct PinnedFiles {
    pub format: Format,
    location: Location,
    files: Vec<Pinned>,
    versions: Vec<Version>,
    partitions: Partitions,
    /// The files that the filter has ruled out, and the partitions by which it did.
    ruled_out: Vec<Version>,
    ruled_out_by: Vec<String>,
    omissions: Omissions,
    threads: usize,
    workspace: Arc<Workspace>,
}

pub struct Dataset {
    pub table: Arc<dyn Table>,
    pub format: Format,
    pub versions: Vec<Version>,
    files: Vec<File>,
    /// Those of the folder as a whole.
    omissions: Omissions,
    threads: usize,
}

impl PinnedFiles {
    /// Leaves out the files whose folders' names show that no row of them passes `filter`.
    pub fn new(
        location: Location,
        options: &FileOptions,
        (filter, dialect): (&[Condition], Dialect),
        workspace: &Arc<Workspace>,
    ) -> Result<PinnedFiles> {
        let (listing, mut omissions) = (location.list(workspace)?, Omissions::default());
        let are_many = listing.files.len() > 1;
        let mut found = members::choose(listing, &mut omissions)?;
        let mut partitions = Partitions::new(found.iter().map(|it| it.name.as_str()));
        let (passes, ruled_out_by) = partitions.files_that_may_pass(filter, dialect)?;
        let ruled_out = found.iter().zip(&passes).filter(|(_, passes)| !**passes);
        let ruled_out = ruled_out.map(|(file, _)| file.object.version()).collect();
        let mut passes = passes.into_iter();
        partitions.retain(&mut found, |_| passes.next() == Some(true));

        let versions = found.iter().map(|it| it.object.version()).collect();
        let threads = match found.iter().any(|it| it.object.remote().is_some()) {
            true => REQUESTS_AT_ONCE,
            false => {
                std::thread::available_parallelism().map_or(1, usize::from).min(REQUESTS_AT_ONCE)
            }
        };
        let mut files =
            workspace.each(found, threads, |it| pin(&location, it, options, are_many))?;
        // A packed file shows only now that it is empty.
        partitions.retain(&mut files, |Pinned { object, .. }| {
            let is_blank = are_many && members::is_blank(&object.path, object.size);
            omissions.add(&object.path, Omission::File(LeftOut::Empty), is_blank.into());
            !is_blank
        });

        Ok(PinnedFiles {
            format: common_format(&location, &files)?,
            location,
            files,
            versions,
            partitions,
            ruled_out,
            ruled_out_by,
            omissions,
            threads,
            workspace: workspace.clone(),
        })
    }

    /// Reads the schemas.
    pub fn open(self, options: &FileOptions) -> Result<Dataset> {
        let PinnedFiles { location, ruled_out, mut omissions, threads, workspace, .. } = self;
        let mut files = workspace.each(self.files, threads, |file| file.open(options))?;

        // The filter tests a file's own column, and a folder's name need not agree with that.
        let is_in_a_file = |name: &String| files.iter().any(|file| file.has(name));
        if let Some(first) = ruled_out.first()
            && let Some(column) = self.ruled_out_by.into_iter().find(is_in_a_file)
        {
            let bytes: u64 = ruled_out.iter().map(|it| it.bytes).sum();
            if ruled_out.len() <= MOST_DOUBTED_FILES && bytes <= MOST_DOUBTED_BYTES {
                let unfiltered = (&[][..], Dialect::default());
                return PinnedFiles::new(location, options, unfiltered, &workspace)?.open(options);
            }
            omissions.add(&first.path, Omission::RuledOutUnseen { column }, ruled_out.len() as u64);
        }

        pandas::add_indexes(&mut files, &mut omissions);
        let table = match &files[..] {
            [only] if self.partitions.names.is_empty() => only.table.clone(),
            _ => Arc::new(Union::new(&files, self.partitions, &mut omissions)?),
        };
        Ok(Dataset {
            table,
            format: self.format,
            versions: self.versions,
            files,
            omissions,
            threads,
        })
    }
}

/// Parquet files that all have one schema, in the order given.
pub(crate) fn of_objects(objects: Vec<Object>, workspace: &Workspace) -> Result<Arc<dyn Table>> {
    let options = FileOptions { format: Some(Format::Parquet), ..FileOptions::default() };
    let open = |object| Pinned::new(object, &options)?.open(&options);
    let files = workspace.each(objects, REQUESTS_AT_ONCE, open)?;
    let partitions = Partitions::new(files.iter().map(|file| file.path.as_str()));
    Ok(match &files[..] {
        [only] => only.table.clone(),
        _ => Arc::new(Union::new(&files, partitions, &mut Omissions::default())?),
    })
}

fn pin(
    location: &Location,
    found: Found,
    options: &FileOptions,
    is_one_of_many: bool,
) -> Result<Pinned> {
    let Found { key, mut object, .. } = found;
    if is_one_of_many && object.remote().is_some() && object.size <= SMALL_FILE_BYTES {
        let mut copy = SpoolWriter::new(&object);
        copy.put(&object.read(0..object.size)?)?;
        object = copy.finish()?;
    }
    let mut pinned = Pinned::new(object, options)?;
    for suffix in sqlite::COMPANIONS.into_iter().filter(|_| pinned.format == Format::Sqlite) {
        let path = format!("{}{suffix}", pinned.object.path);
        let companion =
            location.file(&format!("{key}{suffix}"), &path, &pinned.object.workspace)?;
        pinned.companions.extend(companion.map(|object| (suffix, object)));
    }
    Ok(pinned)
}

fn common_format(location: &Location, files: &[Pinned]) -> Result<Format> {
    let first = files.first().ok_or_else(|| {
        ErrorKind::SourceUnreadable
            .error("every file is empty, uncommitted or a side file")
            .at(&location.path)
    })?;
    let is_alike = |it: &&Pinned| {
        it.format == first.format || (it.format.is_a_workbook() && first.format.is_a_workbook())
    };
    match files.iter().find(|it| !is_alike(it)) {
        None => Ok(first.format),
        Some(other) => Err(ErrorKind::AmbiguousInput.error(format!(
            "{} is {}, but {} is {}. Pick the files of one format with a glob, such as `*.{}`",
            first.object.path,
            first.format.name(),
            other.object.path,
            other.format.name(),
            first.format.name(),
        ))),
    }
}

impl Dataset {
    /// How the first file was read.
    pub fn detected(&self) -> Detected {
        self.files[0].detected()
    }

    /// Whether these are sheets with number cells, which are given with a decimal point unless
    /// the caller has asked for a comma.
    pub fn settles_the_decimal_mark(&self) -> bool {
        self.files.iter().any(|file| file.settles_the_decimal_mark)
    }

    /// Whether a file has such a column itself, and not only in the name of its folder.
    pub fn has_in_a_file(&self, column: &str) -> bool {
        self.files.iter().any(|file| file.has(column))
    }

    /// How the files write the `null_values`. It may take reading them all.
    pub fn null_spellings(&self, workspace: &Workspace) -> Result<NullSpellings> {
        let tables = self.files.iter().filter_map(|file| file.csv.as_deref());
        let parts = tables.flat_map(|table| (0..table.parts()).map(move |part| (table, part)));
        let found = Mutex::default();
        workspace
            .each(parts.collect(), self.threads, |(table, part)| table.find_nulls(part, &found))?;
        Ok(found.into_inner())
    }

    /// Must come before any row is read. Of the `null_values`, the `bare` ones are text in quotes.
    pub fn settle_nulls(&self, bare: &BTreeSet<String>) {
        self.files.iter().flat_map(|file| &file.csv).for_each(|table| table.settle_nulls(bare));
    }

    /// Of the files, and of the rows that have been read so far.
    pub fn omissions(&self) -> Vec<Omitted> {
        let mut omissions = self.omissions.clone();
        for file in &self.files {
            for (what, count) in file.omissions() {
                omissions.add(&file.path, what, count);
            }
        }
        omissions.all
    }
}
