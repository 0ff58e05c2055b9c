//! Finding a column by the name that a person typed.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::{Error, ErrorKind, Result};

/// Equal but for letter case and outer spaces.
pub fn loosely_equal(a: &str, b: &str) -> bool {
    loose(a) == loose(b)
}

/// The same for any two names that are [`loosely_equal`].
pub fn loose(name: &str) -> String {
    caseless::default_case_fold_str(name.trim())
}

/// The same for names that differ only in case, spaces, `_` and `-`, as `AlbumId` and `album_id` do.
pub fn bare(name: &str) -> String {
    loose(name).replace(|it: char| it.is_whitespace() || it == '_' || it == '-', "")
}

/// The position of the name `wanted`: exactly, or else loosely if only one is.
///
/// `named` gives positions with their names, and may give a position more than once.
pub fn position_of<'a>(
    wanted: &str,
    named: impl Iterator<Item = (usize, &'a str)>,
) -> Option<usize> {
    Names::new(named).position_of(wanted)
}

/// The column that the request's `field` calls `wanted`.
pub fn find<'a>(
    wanted: &str,
    field: &str,
    columns: impl Iterator<Item = (usize, &'a str)>,
) -> Result<usize> {
    Names::new(columns).find(wanted, field)
}

/// For finding many names among many columns. Its methods are those above.
pub struct Names<'a> {
    named: Vec<(usize, &'a str)>,
    indexes: OnceCell<Indexes<'a>>,
}

struct Indexes<'a> {
    exact: HashMap<&'a str, usize>,
    /// `None` for a name that several columns have.
    loose: HashMap<String, Option<usize>>,
}

impl<'a> Names<'a> {
    pub fn new(named: impl Iterator<Item = (usize, &'a str)>) -> Names<'a> {
        Names { named: named.collect(), indexes: OnceCell::new() }
    }

    pub fn position_of(&self, wanted: &str) -> Option<usize> {
        let indexes = self.indexes.get_or_init(|| {
            let mut indexes = Indexes { exact: HashMap::new(), loose: HashMap::new() };
            for &(position, name) in &self.named {
                indexes.exact.entry(name).or_insert(position);
                let known = indexes.loose.entry(loose(name)).or_insert(Some(position));
                known.take_if(|known| *known != position);
            }
            indexes
        });
        indexes.exact.get(wanted).copied().or_else(|| *indexes.loose.get(&loose(wanted))?)
    }

    pub fn find(&self, wanted: &str, field: &str) -> Result<usize> {
        let names = self.named.iter().map(|(_, name)| *name);
        self.position_of(wanted).ok_or_else(|| not_found(wanted, field, names))
    }
}

pub(crate) fn not_found<'a>(
    wanted: &str,
    field: &str,
    names: impl Iterator<Item = &'a str>,
) -> Error {
    let mut seen = std::collections::HashSet::new();
    let names: Vec<_> = names.filter(|name| seen.insert(*name)).collect();
    ErrorKind::ColumnNotFound.error(format_args!(
        "`{field}` names the column {wanted:?}, but the columns are {}",
        list(&names)
    ))
}

/// Quoted, and cut short where there are too many to read.
pub(crate) fn list(names: &[&str]) -> String {
    const MOST: usize = 200;
    let quoted: Vec<_> = names.iter().take(MOST).map(|name| format!("{name:?}")).collect();
    match names.len().saturating_sub(MOST) {
        0 => quoted.join(", "),
        more => format!("{} and {more} more", quoted.join(", ")),
    }
}
