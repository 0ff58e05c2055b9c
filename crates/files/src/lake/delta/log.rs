//! The files in `_delta_log`, and which of them make up a version.

use std::collections::BTreeMap;

use diffgate_support::{ErrorKind, Result};

use super::actions::{self, Part};
use crate::Location;
use crate::lake::reach::Reach;
use crate::lake::{Commit, FOR_A_TIME, corrupt, no_such_version, time_in_words};
use crate::object::Object;

const BYTES_PER_FILE: usize = 512;

#[derive(Default)]
pub(super) struct Log {
    commits: BTreeMap<u64, Object>,
    /// By version, and by what sets one checkpoint of it apart from another.
    checkpoints: BTreeMap<(u64, String), Checkpoint>,
}

struct Checkpoint {
    due: usize,
    parts: Vec<Object>,
}

impl Log {
    /// `_last_checkpoint` is only a hint, and is not needed with the whole listing.
    pub fn list(location: &Location, reach: &Reach) -> Result<Option<Log>> {
        let mut log = Log::default();
        location.each_file_in("_delta_log", reach.workspace, &mut |name, object| {
            log.add(name, object);
            reach.hold(BYTES_PER_FILE)
        })?;
        log.checkpoints.retain(|_, it| it.parts.len() == it.due);
        Ok(Some(log).filter(|it| it.newest().is_some()))
    }

    fn add(&mut self, name: &str, object: Object) -> Option<()> {
        let (version, rest) = name.split_once('.').filter(|(digits, _)| digits.len() == 20)?;
        let (version, due, label) = match (version.parse().ok()?, &*Vec::from_iter(rest.split('.')))
        {
            (version, ["json"]) => return self.commits.insert(version, object).map(drop),
            _ if object.size == 0 => return None,
            (version, ["checkpoint", _, count, "parquet"]) => {
                (version, count.parse().ok()?, *count)
            }
            (version, ["checkpoint", "parquet"] | ["checkpoint", _, "parquet" | "json"]) => {
                (version, 1, rest)
            }
            _ => return None,
        };
        let checkpoint = self.checkpoints.entry((version, label.to_owned()));
        checkpoint.or_insert(Checkpoint { due, parts: Vec::new() }).parts.push(object);
        Some(())
    }

    fn newest(&self) -> Option<u64> {
        self.commits.keys().last().copied().max(self.checkpoints.keys().last().map(|it| it.0))
    }

    pub fn version_of(&self, commit: &Commit) -> Result<u64> {
        let newest = self.newest().unwrap_or(0);
        let version = match commit {
            Commit::Newest => Some(newest),
            Commit::Back(commits) => newest.checked_sub(*commits),
            Commit::AsOf(time) => return self.version_at(time.timestamp_millis()),
            Commit::Named(name) => Some(name.parse().map_err(|_| {
                ErrorKind::InvalidRequest.error(format_args!(
                    "a Delta table's `version` is a number, up to {newest}. {FOR_A_TIME}"
                ))
            })?),
        };
        let unknown = || {
            no_such_version(format_args!("the table has no such version. Its newest is {newest}"))
        };
        version.filter(|&it| it <= newest).ok_or_else(unknown)
    }

    /// The newest checkpoint that is not past `version`, and then the commits since.
    pub fn files_of(&self, version: u64) -> Result<Vec<Object>> {
        let checkpoint = self.checkpoints.iter().rfind(|((at, _), _)| *at <= version);
        let (first, mut files) =
            checkpoint.map_or((0, Vec::new()), |((at, _), it)| (at + 1, it.parts.clone()));
        for needed in first..=version {
            let gone = || {
                no_such_version(format_args!(
                    "version {version} needs commit {needed}, which is no longer in the log. It may have been cleaned up"
                ))
            };
            let commit = self.commits.get(&needed).ok_or_else(gone)?;
            if commit.size == 0 {
                return Err(corrupt(format_args!("commit {needed} is an empty file")));
            }
            files.push(commit.clone());
        }
        Ok(files)
    }

    /// A commit's time is that of its file, unless the table writes it into each.
    fn version_at(&self, millis: i64) -> Result<u64> {
        let commits = Vec::from_iter(&self.commits);
        let mut file_times = Vec::<i64>::new();
        for (_, object) in &commits {
            let modified = object.version().modified.unwrap_or_default().timestamp_millis();
            // Clocks may disagree, and a later commit is never the earlier.
            file_times.push(file_times.last().map_or(modified, |last| modified.max(last + 1)));
        }
        let time_of = |at: usize| {
            let mut written = None;
            actions::read(commits[at].1, Part::Table, &mut |action| {
                written = written.or(action.commit_info.and_then(|it| it.in_commit_timestamp));
                Ok(())
            })?;
            Ok::<_, diffgate_support::Error>(written.unwrap_or(file_times[at]))
        };
        let (mut before, mut after) = (0, commits.len());
        while before < after {
            let middle = before.midpoint(after);
            if time_of(middle)? <= millis { before = middle + 1 } else { after = middle }
        }
        match before.checked_sub(1) {
            Some(at) => Ok(*commits[at].0),
            None if commits.is_empty() => {
                Err(no_such_version("the log has no commit left to tell a time by"))
            }
            None => Err(no_such_version(format_args!(
                "the log's first commit is later, at {}",
                time_in_words(time_of(0)?)
            ))),
        }
    }
}
