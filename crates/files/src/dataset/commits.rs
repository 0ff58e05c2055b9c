//! Parts that lie in a folder, but that their writer has not committed or has withdrawn.
//!
//! Databricks puts a transaction's id in the names of its parts, and writes `_started_ID` and then
//! `_committed_ID` beside them. A Spark stream lists its finished parts under `_spark_metadata`.

use std::collections::{HashMap, HashSet};
use std::io::BufRead;

use diffgate_support::Result;
use serde::Deserialize;

use super::members::last_name;
use crate::object::Stream;
use crate::omission::{Omission, Omissions};
use crate::stores::{Found, STREAM_LOG};

/// A folder here is the start of its files' names, with its slash.
#[derive(Default)]
pub(super) struct Commits {
    /// By folder and id, whether a transaction has been committed.
    transactions: HashMap<(String, String), bool>,
    withdrawn: HashSet<String>,
    /// For each record, its path and the last names of the parts that it has added.
    added: Vec<(String, Vec<String>)>,
    /// By a stream's folder, the last names of its parts. Each holds a UUID.
    streams: HashMap<String, HashSet<String>>,
}

#[derive(Default, Deserialize)]
struct Commit {
    #[serde(default)]
    added: Vec<String>,
    #[serde(default)]
    removed: Vec<String>,
}

#[derive(Deserialize)]
struct StreamEntry {
    path: String,
}

impl Commits {
    pub fn read(records: &[Found]) -> Result<Commits> {
        let mut commits = Commits::default();
        for Found { name, object, .. } in records {
            let (folder, own_name) = split(name);
            let what = "it as a record of committed files";
            if let Some(stream) = folder.trim_end_matches('/').strip_suffix(STREAM_LOG) {
                if own_name.trim_end_matches(".compact").parse::<u64>().is_ok() {
                    let mut parts = Vec::new();
                    object.decode(what, || {
                        // The first line is the log's version.
                        let mut text = Stream::new(object, 0);
                        text.skip_until(b'\n')?;
                        for entry in serde_json::Deserializer::from_reader(text).into_iter() {
                            let StreamEntry { path } = entry?;
                            parts.push(last_name(&path).to_owned());
                        }
                        Ok(())
                    })?;
                    commits.streams.entry(stream.to_owned()).or_default().extend(parts.clone());
                    commits.added.push((object.path.clone(), parts));
                }
            } else if let Some(id) = own_name.strip_prefix("_started_") {
                commits.transactions.entry((folder.to_owned(), id.to_owned())).or_insert(false);
            } else if let Some(id) = own_name.strip_prefix("_committed_") {
                commits.transactions.insert((folder.to_owned(), id.to_owned()), true);
                let read = || Ok(serde_json::from_reader(Stream::new(object, 0))?);
                let commit = (object.size > 0).then(|| object.decode(what, read)).transpose()?;
                let Commit { added, removed } = commit.unwrap_or_default();
                commits.withdrawn.extend(removed.iter().map(|part| format!("{folder}{part}")));
                commits.added.push((object.path.clone(), added));
            }
        }
        Ok(commits)
    }

    /// Notes the parts that have been committed, and are neither withdrawn nor among `last_names`.
    pub fn note_missing(&self, last_names: &HashSet<&str>, omissions: &mut Omissions) {
        let withdrawn = HashSet::<_>::from_iter(self.withdrawn.iter().map(|it| last_name(it)));
        let is_missing = |it: &&String| !last_names.contains(&***it) && !withdrawn.contains(&***it);
        for (record, parts) in &self.added {
            let missing = parts.iter().filter(is_missing).count();
            omissions.add(record, Omission::MissingFiles, missing as u64);
        }
    }

    pub fn rule_out(&self, name: &str) -> bool {
        let (folder, own_name) = split(name);
        let id = own_name.split_once("tid-").and_then(|(_, rest)| rest.split('-').next());
        let transaction = id.and_then(|id| self.transactions.get(&(folder.into(), id.into())));
        let mut above = [0].into_iter().chain(name.match_indices('/').map(|(at, _)| at + 1));
        let stream = above.find_map(|end| self.streams.get(&name[..end]));
        self.withdrawn.contains(name)
            || transaction == Some(&false)
            || stream.is_some_and(|parts| !parts.contains(own_name))
    }
}

fn split(name: &str) -> (&str, &str) {
    name.split_at(name.len() - last_name(name).len())
}
