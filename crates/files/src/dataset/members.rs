//! Which of a folder's files hold its rows.
//!
//! A name alone never leaves a file out: its content or its neighbours must bear the name out.

use std::collections::{HashMap, HashSet};

use diffgate_support::Result;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::commits::Commits;
use crate::omission::{LeftOut, Omission, Omissions};
use crate::stores::{Found, Listing};
use crate::{Format, MAX_RECORD_BYTES, sqlite};

/// Added to a file's name for one that describes it: by Athena, by Hadoop and by upload tools.
const SIDE_SUFFIXES: [&str; 6] = [".metadata", ".crc", ".md5", ".sha1", ".sha256", ".sha512"];
/// Added by Hadoop and by Flink until a file is whole.
const UNFINISHED_SUFFIXES: [&str; 2] = ["._COPYING_", ".inprogress"];

/// Put by Excel before the name of an open workbook, for a small file that says who has opened it.
pub(crate) const LOCK_PREFIX: &str = "~$";
const MOST_LOCK_BYTES: u64 = 200;

/// What Redshift writes beside the parts of an unload.
#[derive(Deserialize)]
struct Manifest {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    url: String,
}

/// The files that hold rows. A SQLite file's log is not among them, but is read with it.
pub(super) fn choose(listing: Listing, omissions: &mut Omissions) -> Result<Vec<Found>> {
    let Listing { files, underscored, commit_records, is_a_whole_folder } = listing;
    for Found { name, object, .. } in &underscored {
        let may_hold_rows = object.size > 0 && Format::by_name(name).is_some();
        omissions.add(&object.path, Omission::File(LeftOut::Underscore), may_hold_rows.into());
    }
    let commits = Commits::read(&commit_records)?;
    let folder = Folder {
        by_name: files.iter().map(|file| (file.name.as_str(), file)).collect(),
        last_names: files.iter().map(|file| last_name(&file.name)).collect(),
    };
    if is_a_whole_folder {
        commits.note_missing(&folder.last_names, omissions);
    }
    let mut holds_rows = Vec::new();
    for file in &files {
        let why_not = match files.len() {
            _ if commits.rule_out(&file.name) => Some(LeftOut::Uncommitted),
            1 => None,
            _ if folder.is_a_log_of_sqlite(file)? => {
                holds_rows.push(false);
                continue;
            }
            _ => folder.why_no_rows(file, omissions)?,
        };
        why_not.inspect(|&why| omissions.add(&file.object.path, Omission::File(why), 1));
        holds_rows.push(why_not.is_none());
    }
    Ok(files
        .into_iter()
        .zip(holds_rows)
        .filter_map(|(file, holds)| holds.then_some(file))
        .collect())
}

/// An empty text file has no rows, but an empty Parquet file is a write that failed.
pub(super) fn is_blank(path: &str, size: u64) -> bool {
    size == 0 && Format::by_name(path).is_none_or(Format::is_text)
}

/// The names of the files that one of this name would describe.
pub(crate) fn described_by(name: &str) -> impl Iterator<Item = &str> {
    SIDE_SUFFIXES.iter().filter_map(|suffix| name.strip_suffix(suffix))
}

pub(super) fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

struct Folder<'f> {
    by_name: HashMap<&'f str, &'f Found>,
    last_names: HashSet<&'f str>,
}

impl Folder<'_> {
    fn is_a_log_of_sqlite(&self, file: &Found) -> Result<bool> {
        match sqlite::owner_of(&file.name).and_then(|name| self.by_name.get(name)) {
            Some(owner) => Ok(owner.object.read_up_to(0, 16)? == sqlite::SIGNATURE),
            None => Ok(false),
        }
    }

    fn why_no_rows(&self, file: &Found, omissions: &mut Omissions) -> Result<Option<LeftOut>> {
        let Found { name, object, .. } = file;
        Ok(if is_blank(name, object.size) {
            Some(LeftOut::Empty)
        } else if UNFINISHED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            Some(LeftOut::Uncommitted)
        } else if described_by(name)
            .any(|it| self.by_name.contains_key(it) || self.has_a_manifest(it))
            || last_name(name).starts_with(LOCK_PREFIX)
                && object.size <= MOST_LOCK_BYTES
                && !object.read(0..1)?[0].is_ascii_graphic()
        {
            Some(LeftOut::SideFile)
        } else if let Some(urls) = listed_by(file)? {
            let is_there = |url: &&String| {
                let name = last_name(url);
                [name.into(), percent_decode_str(name).decode_utf8_lossy()]
                    .iter()
                    .any(|it| self.last_names.contains(&**it))
            };
            let missing = urls.len() - urls.iter().filter(is_there).count();
            // A table may be called `manifest` too, and then lists none of its neighbours.
            let is_of_this_folder = missing < urls.len();
            omissions.add(
                &object.path,
                Omission::MissingFiles,
                if is_of_this_folder { missing as u64 } else { 0 },
            );
            is_of_this_folder.then_some(LeftOut::SideFile)
        } else {
            None
        })
    }

    /// Athena writes `ID.metadata` beside `ID-manifest.csv`.
    fn has_a_manifest(&self, query: &str) -> bool {
        self.by_name.contains_key(format!("{query}-manifest.csv").as_str())
    }
}

/// The URLs in a manifest: Redshift's JSON, or Athena's lines. `None` if the file is neither.
fn listed_by(Found { name, object, .. }: &Found) -> Result<Option<Vec<String>>> {
    let stem = name.strip_suffix(".csv").or(name.strip_suffix(".json")).unwrap_or(name);
    if !stem.ends_with("manifest") || object.size > MAX_RECORD_BYTES {
        return Ok(None);
    }
    let bytes = object.read(0..object.size)?;
    Ok(match serde_json::from_slice(&bytes) {
        Ok(Manifest { entries }) => Some(entries.into_iter().map(|entry| entry.url).collect()),
        Err(_) => str::from_utf8(&bytes)
            .ok()
            .filter(|text| text.lines().all(|line| line.starts_with("s3://")))
            .map(|text| text.lines().map(str::to_owned).collect()),
    })
}
