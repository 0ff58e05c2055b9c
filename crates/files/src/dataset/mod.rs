//! A list of files as one table, whoever has made the list: `path` makes one from a folder or a glob.
//!
//! They are opened in two steps, since how a side reads an empty cell depends on both sides' formats.

mod commits;
mod indexes;
mod members;
mod partitions;
mod path;
mod types;
mod union;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use diffgate_engine::{Definition, Table};
use diffgate_support::{ErrorKind, Result, Use, parallel};
use parking_lot::Mutex;

pub(crate) use members::{LOCK_PREFIX, described_by};
pub(crate) use partitions::passing;
pub use path::PinnedFiles;
pub(crate) use path::add_companions;

use self::partitions::Partitions;
use self::union::Union;
use crate::csv::escape_shown_by;
use crate::file::{File, OPENING_BYTES, Pinned};
use crate::object::Object;
use crate::omission::{LeftOut, Omission, Omissions, Omitted};
use crate::spool::SpoolWriter;
use crate::{Detected, FileOptions, Format, NullSpellings, Version, Workspace};

const REQUESTS_AT_ONCE: usize = 16;
/// Among many files, one this small is fetched whole and once, and not range by range.
const SMALL_FILE_BYTES: u64 = 1 << 20;

/// The files of one table, in its order.
pub(crate) struct FileList {
    /// What errors call the table.
    name: String,
    objects: Vec<Object>,
    /// The values that each file has in place of some columns.
    partitions: Partitions,
    /// What the list's maker has set aside.
    omissions: Omissions,
}

/// A list of files, of which only the format is known so far.
pub(crate) struct PinnedList {
    format: Format,
    files: Vec<Pinned>,
    versions: Vec<Version>,
    partitions: Partitions,
    omissions: Omissions,
    threads: usize,
}

/// The files of one side, opened.
pub struct Dataset {
    pub table: Arc<dyn Table>,
    pub format: Format,
    pub versions: Vec<Version>,
    files: Vec<File>,
    partitions: Partitions,
    /// Those of the list as a whole, and those of joining its files.
    omissions: Omissions,
    of_the_union: Omissions,
    threads: usize,
}

impl FileList {
    /// With no partitions.
    pub fn plain(name: &str, objects: Vec<Object>) -> FileList {
        let partitions = Partitions::new(objects.iter().map(|_| ""));
        FileList { name: name.to_owned(), objects, partitions, omissions: Omissions::default() }
    }

    /// Takes off the files' wrappings. `complete` is given each one with its place in the list.
    pub fn pin(
        self,
        options: &FileOptions,
        workspace: &Workspace,
        complete: impl Fn(usize, &mut Pinned) -> Result<()> + Sync,
    ) -> Result<PinnedList> {
        let FileList { name, objects, mut partitions, mut omissions } = self;
        let (versions, are_many) =
            (objects.iter().map(Object::version).collect(), objects.len() > 1);
        let threads = threads_for(&objects, workspace);
        let _room = workspace.resources.reserve(Use::Opening, threads * OPENING_BYTES)?;
        let (all_bytes, done_bytes) = (objects.iter().map(|it| it.size).sum(), AtomicU64::new(0));
        let numbered = objects.into_iter().enumerate().collect();
        let mut files = parallel::map(workspace.watch(), numbered, threads, |(nth, object)| {
            let object = if are_many { at_hand(object)? } else { object };
            let mut pinned = Pinned::new(object, options, !are_many)?;
            if are_many {
                let size = pinned.stored.size;
                workspace.show_opening(done_bytes.fetch_add(size, Relaxed) + size, all_bytes);
            }
            complete(nth, &mut pinned).map(|()| pinned)
        })?;
        // A packed file shows only now that it is empty.
        partitions.retain(&mut files, |Pinned { stored: object, content, .. }| {
            let is_blank =
                are_many && members::is_blank(&object.path, content.size_up_to(u64::MAX));
            omissions.add(&object.path, Omission::File(LeftOut::Empty), is_blank.into());
            !is_blank
        });
        let format = common_format(&name, &files)?;
        Ok(PinnedList { format, files, versions, partitions, omissions, threads })
    }
}

impl PinnedList {
    /// Reads the schemas.
    pub fn open(self, options: &FileOptions, workspace: &Workspace) -> Result<Dataset> {
        let PinnedList { format, files, versions, partitions, mut omissions, threads } = self;
        let _room = workspace.resources.reserve(Use::Opening, threads * OPENING_BYTES)?;
        let options = &with_a_shared_escape(options, &files, threads, workspace)?;
        let mut files =
            parallel::map(workspace.watch(), files, threads, |file| file.open(options))?;
        indexes::add_indexes(&mut files, &mut omissions);
        let (table, of_the_union) = joined(&files, &partitions)?;
        Ok(Dataset { table, format, versions, files, partitions, omissions, of_the_union, threads })
    }
}

/// The parts of one write share their escape, though few of them may have a quote to show it.
fn with_a_shared_escape(
    options: &FileOptions,
    files: &[Pinned],
    threads: usize,
    workspace: &Workspace,
) -> Result<FileOptions> {
    let mut options = options.clone();
    if files.len() > 1 && files[0].format == Format::Csv && options.csv.escape.is_none() {
        let shown = parallel::map(workspace.watch(), files.iter().collect(), threads, |file| {
            escape_shown_by(&file.content, &options.csv)
        })?;
        // Files that disagree are of several writes, and each is read as it shows.
        let shown = BTreeSet::from_iter(shown.into_iter().flatten());
        options.csv.escape = (shown == BTreeSet::from([b'\\'])).then_some(b'\\');
    }
    Ok(options)
}

fn joined(files: &[File], partitions: &Partitions) -> Result<(Arc<dyn Table>, Omissions)> {
    let mut omissions = Omissions::default();
    let table = match files {
        [only] if partitions.names.is_empty() => only.table.clone(),
        _ => Arc::new(Union::new(files, partitions.clone(), &mut omissions)?),
    };
    Ok((table, omissions))
}

pub(crate) fn threads_for(objects: &[Object], workspace: &Workspace) -> usize {
    affordable_threads(
        objects.len(),
        objects.iter().any(|object| object.remote().is_some()),
        workspace,
    )
}

/// On a store the threads mostly wait, so there can be more of them than cores.
pub(crate) fn affordable_threads(files: usize, are_remote: bool, workspace: &Workspace) -> usize {
    let useful = match are_remote {
        true => REQUESTS_AT_ONCE,
        false => std::thread::available_parallelism().map_or(1, usize::from).min(REQUESTS_AT_ONCE),
    };
    let affordable = workspace.resources.memory.pool().bytes_for_jobs() / 4 / OPENING_BYTES;
    useful.min(affordable).min(files).max(1)
}

/// The same file, in the spool if it is small and far away.
pub(crate) fn at_hand(object: Object) -> Result<Object> {
    if object.remote().is_none() || object.size > SMALL_FILE_BYTES {
        return Ok(object);
    }
    let mut copy = SpoolWriter::new(&object);
    copy.put(&object.read(0..object.size)?)?;
    copy.finish()
}

fn common_format(name: &str, files: &[Pinned]) -> Result<Format> {
    let first = files.first().ok_or_else(|| {
        ErrorKind::SourceUnreadable
            .error("every file is empty, uncommitted or a side file")
            .at(name)
    })?;
    let is_alike = |it: &&Pinned| {
        it.format == first.format || (it.format.is_a_workbook() && first.format.is_a_workbook())
    };
    match files.iter().find(|it| !is_alike(it)) {
        None => Ok(first.format),
        Some(other) => Err(ErrorKind::AmbiguousInput.error(format_args!(
            "{} is {}, but {} is {}. Pick the files of one format with a glob, such as `*.{}`",
            first.stored.path,
            first.format.name(),
            other.stored.path,
            other.format.name(),
            first.format.name(),
        ))),
    }
}

impl Dataset {
    /// The columns of a large JSON file are taken from its first records, and a read that meets
    /// another fails. This holds until they are confirmed.
    pub fn guesses_columns(&self) -> bool {
        self.files.iter().any(File::guesses_columns)
    }

    /// That costs nothing once all rows have been read, and else takes a pass over such files.
    ///
    /// True if `table` has been replaced. Nothing that came of the old one then counts.
    pub fn confirm_columns(&mut self, workspace: &Workspace) -> Result<bool> {
        let _room = workspace.resources.reserve(Use::Opening, self.threads * OPENING_BYTES)?;
        let files = self.files.iter_mut().collect();
        let replaced =
            parallel::map(workspace.watch(), files, self.threads, File::confirm_columns)?;
        if replaced.contains(&true) {
            (self.table, self.of_the_union) = joined(&self.files, &self.partitions)?;
        }
        Ok(replaced.contains(&true))
    }

    /// A packed file is opened before its end is known to be sound. This waits for that.
    pub fn check_packing(&self) -> Result<()> {
        self.files.iter().try_for_each(|file| file.content.whole().map(drop))
    }

    /// That of a table of one SQLite file.
    pub fn definition(&self) -> Option<&Definition> {
        self.files[0].definition.as_ref().filter(|_| self.files.len() == 1)
    }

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
        let tables = tables.filter(|table| table.has_null_values());
        let parts = tables.flat_map(|table| (0..table.parts()).map(move |part| (table, part)));
        let found = Mutex::default();
        parallel::map(workspace.watch(), parts.collect(), self.threads, |(table, part)| {
            table.find_nulls(part, &found)
        })?;
        Ok(found.into_inner())
    }

    /// Must come before any row is read. Of the `null_values`, the `bare` ones are text in quotes.
    pub fn settle_nulls(&self, bare: &BTreeSet<String>) {
        self.files.iter().flat_map(|file| &file.csv).for_each(|table| table.settle_nulls(bare));
    }

    /// Of the files, and of the rows that have been read so far.
    pub fn omissions(&self) -> Vec<Omitted> {
        let mut omissions = self.omissions.clone();
        omissions.all.extend(self.of_the_union.all.clone());
        for file in &self.files {
            for (what, count) in file.omissions() {
                omissions.add(&file.path, what, count);
            }
        }
        omissions.all
    }
}
