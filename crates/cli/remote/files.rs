//! The local files that an argument stands for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use diffgate_diff::Problem;
use diffgate_files::{Stores, Uploads, WILDCARDS};

/// Links can make a loop.
const DEEPEST: usize = 40;

pub enum Found {
    Nothing,
    /// By its name.
    File(String),
    /// Each with its name below the folder, or below the glob's start.
    Several(Vec<(String, PathBuf)>),
}

pub fn find(text: &str) -> Result<Found> {
    let (path, mut files) = (Path::new(text), Vec::new());
    if path.is_dir() {
        add(path, path, &mut files)?;
        ensure!(!files.is_empty(), "{text}: there is no file in the folder");
        must_be_plain(path)?;
    } else if path.exists() {
        let has_a_log =
            |ending| std::fs::metadata(format!("{text}{ending}")).is_ok_and(|it| it.len() > 0);
        ensure!(
            !["-wal", "-journal"].into_iter().any(has_a_log),
            "{text}: its latest changes lie in a log beside it, which an upload would lack. Close the database first"
        );
        return Ok(Found::File(path.file_name().unwrap_or_default().to_string_lossy().into()));
    } else if let Some(wildcard) = text.find(WILDCARDS) {
        let top = Path::new(&text[..text[..wildcard].rfind('/').map_or(0, |slash| slash + 1)]);
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        for found in glob::glob_with(text, options).into_iter().flatten() {
            add(top, &found?, &mut files)?;
        }
        files.sort();
        files.dedup();
        if !files.is_empty() {
            must_be_plain(top)?;
        }
    }
    Ok(if files.is_empty() { Found::Nothing } else { Found::Several(files) })
}

fn must_be_plain(folder: &Path) -> Result<()> {
    let stores = Stores::unconfined(&Default::default()).map_err(anyhow::Error::msg)?;
    let location = stores.locate(&Path::new(".").join(folder).to_string_lossy());
    Ok(location.and_then(|it| it.must_be_a_plain_folder()).map_err(Problem::from)?)
}

fn add(top: &Path, path: &Path, files: &mut Vec<(String, PathBuf)>) -> Result<()> {
    let shown = || path.display().to_string();
    let below =
        path.strip_prefix(top).or(path.strip_prefix(top.strip_prefix(".").unwrap_or(top)))?;
    ensure!(
        !["_delta_log", ".hoodie"].iter().any(|log| path.join(log).exists())
            && !shown().ends_with(".metadata.json"),
        "{}: a lake table cannot be uploaded. Put it in one of the server's stores, or leave --server out",
        shown()
    );
    ensure!(
        files.len() < Uploads::MOST && below.iter().count() < DEEPEST,
        "{}: --server takes {} files, in {DEEPEST} levels of folders",
        shown(),
        Uploads::MOST
    );
    if !path.is_dir() {
        files.push((below.to_string_lossy().into(), path.to_owned()));
        return Ok(());
    }
    for entry in std::fs::read_dir(path).with_context(shown)? {
        let entry = entry.with_context(shown)?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            add(top, &entry.path(), files)?;
        }
    }
    Ok(())
}
