//! What reading has set aside or guessed, as facts.
//!
//! Nothing in this crate decides whether a fact is harmless, a warning or a refusal, and nothing
//! here writes a warning. That needs both sides and the request, so the caller does it.

use std::collections::HashMap;

use diffgate_engine::Table;

/// A format's table. The method has no default, so that a new format must answer it.
pub(crate) trait Reader: Table {
    /// Each with a count, for the file and for the rows that have been read so far.
    fn omissions(&self) -> Vec<(Omission, u64)>;
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Omission {
    /// Rows with every cell empty.
    EmptyRows,
    /// Rows that were padded with NULL.
    ShortRows,
    /// Rows above the header that were taken for a title.
    TitleRows,
    /// The last of those stand over groups of columns. The digest is of them and the header.
    UpperHeader { digest: u64 },
    /// The first row was taken for the header, and no option said that it is one.
    GuessedHeader(HeaderGuess),
    /// Columns with neither a name nor a value.
    BlankColumns,
    /// The text is not UTF-8, and was taken for Windows-1252.
    GuessedEncoding,
    /// Quotes join some lines into one row, though each line has the cells of a whole row.
    GluedLines { first_line: usize },
    /// A JSON file is one record, which has an array of objects at this pointer.
    OneRecord { pointer: String },
    /// Formulas with no value, which were read as their text.
    UncalculatedFormulas,
    /// A sheet's times that are finer than the millisecond to which they were read.
    RoundedTimes,
    /// Timestamps before 1900 in Spark's legacy calendar, from a zone that may not be UTC.
    LegacyTimestamps,
    /// A pandas range index that only numbers the rows.
    RowIndex,
    /// Any other range index, which has not as many values as there are rows.
    UnfitIndex,
    /// Columns that other files have, which were read as NULL. Up to twenty are named.
    MissingColumns(Vec<String>),
    /// A file in the folder that was not read.
    File(LeftOut),
    /// Files that a manifest or a record of commits lists, and that are not there.
    MissingFiles,
    /// Files that were ruled out by their folders' names, though files hold this column themselves.
    RuledOutUnseen { column: String },
}

/// Why a file was not read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LeftOut {
    Empty,
    /// It describes other files, as a manifest or a checksum does.
    SideFile,
    /// Its writer has not committed it, or has withdrawn it.
    Uncommitted,
    /// Its name or its folder's starts with `_`, though it ends as a table's does.
    Underscore,
}

/// A first row that was taken for names. Digests are stored with snapshots, so they never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct HeaderGuess {
    pub looks_like: LooksLike,
    /// Of its cells as they stand, and of the same in any order.
    pub digest: u64,
    pub unordered_digest: u64,
}

/// What a first row is, going by the rows below it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LooksLike {
    Names,
    Either,
    Data,
}

/// One kind of omission in all the files of a side.
#[derive(Debug, Clone)]
pub struct Omitted {
    pub what: Omission,
    /// Over all those files.
    pub count: u64,
    /// The first of them.
    pub path: String,
    pub files: usize,
}

/// Sums up omissions, in the order in which their kinds first come.
#[derive(Clone, Default)]
pub(crate) struct Omissions {
    pub all: Vec<Omitted>,
    places: HashMap<Omission, usize>,
}

impl Omissions {
    pub fn add(&mut self, path: &str, what: Omission, count: u64) {
        if count > 0 {
            let place = *self.places.entry(what).or_insert_with_key(|what| {
                let path = path.to_owned();
                self.all.push(Omitted { what: what.clone(), count: 0, path, files: 0 });
                self.all.len() - 1
            });
            self.all[place].count += count;
            self.all[place].files += 1;
        }
    }
}
