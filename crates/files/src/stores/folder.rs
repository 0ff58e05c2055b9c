//! A local folder that no path can leave, by `..` or by a symlink.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use cap_std::fs::Dir;
use diffgate_support::{ErrorKind, Result, Watch};

use super::location::{Child, joined};
use super::{Private, not_allowed};
use crate::object::{Local, Source, local_error};

const DEEPEST: usize = 40;

pub(crate) struct Folder {
    /// Canonical.
    path: PathBuf,
    dir: Dir,
    /// Where relative paths start.
    base: PathBuf,
    hides_dot_files: bool,
}

/// Whether a walk goes into a folder.
pub(super) enum Enter {
    Yes,
    No,
    /// Unless it is a link or cannot be read: its files are only counted.
    IfPlain,
}

impl Folder {
    pub fn confined(path: &Path) -> io::Result<Folder> {
        let path = path.canonicalize()?;
        let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
        Ok(Folder { base: path.clone(), path, dir, hides_dot_files: true })
    }

    pub fn anywhere() -> io::Result<Folder> {
        let base = std::env::current_dir()?;
        Ok(Folder { base, hides_dot_files: false, ..Folder::confined(Path::new("/"))? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where `path` really leads, relative to the folder. `None` if that is out of bounds.
    ///
    /// The answer is the same whether or not the file exists.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let path = self.base.join(path);
        let (mut real, missing) = path.ancestors().find_map(|ancestor| {
            Some((ancestor.canonicalize().ok()?, path.strip_prefix(ancestor).ok()?))
        })?;
        for component in missing.components() {
            match component {
                Component::ParentDir => return None,
                _ => real.push(component),
            }
        }
        let relative = real.strip_prefix(&self.path).ok()?;
        let is_hidden = relative.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        (!(is_hidden && self.hides_dot_files)).then(|| relative.to_owned())
    }

    /// `None` if nothing is there, or a folder is.
    pub(super) fn file(self: &Arc<Self>, key: &str, private: &Private) -> Result<Option<Source>> {
        let relative = self.resolve(&self.path.join(key)).ok_or_else(not_allowed)?;
        let path = self.path.join(&relative);
        match fs::metadata(&path).map_err(|error| local_error(&error)) {
            _ if private.holds(&path) => Err(not_allowed()),
            Ok(found) if found.is_file() => {
                Ok(Some(Source::Local(Local::new(self.clone(), relative, &found))))
            }
            Ok(found) if !found.is_dir() => Err(not_a_file()),
            Err(error) if error.kind != ErrorKind::SourceNotFound => Err(error),
            _ => Ok(None),
        }
    }

    /// Gives `each` the files in `folder`, and in the folders below it that `enter` allows.
    ///
    /// A link that leads nowhere or out of bounds is an error: to skip it would lose rows in silence.
    pub(super) fn walk(
        self: &Arc<Self>,
        folder: &str,
        private: &Private,
        watch: &Watch,
        enter: &dyn Fn(&str) -> Enter,
        each: &mut dyn FnMut(&str, Result<Source>) -> Result<()>,
    ) -> Result<()> {
        let (top, mut pending) = (self.path.join(folder), vec![String::new()]);
        while let Some(below) = pending.pop() {
            let entries = match fs::read_dir(top.join(&below)).map_err(|error| local_error(&error))
            {
                Err(error) if error.kind == ErrorKind::SourceNotFound && below.is_empty() => {
                    return Ok(());
                }
                entries => entries.map_err(|error| error.at(&below))?,
            };
            for entry in entries {
                watch.check()?;
                let entry = entry.map_err(|error| local_error(&error))?;
                let (name, path) =
                    (joined(&below, &entry.file_name().to_string_lossy()), entry.path());
                if private.holds(&path) {
                    continue;
                } else if !path.is_dir() {
                    let broken = || {
                        ErrorKind::SourceUnreadable
                            .error("this link is broken, or its name is not UTF-8")
                    };
                    each(
                        &name,
                        self.file(&joined(folder, &name), private)
                            .and_then(|it| it.ok_or_else(broken)),
                    )?;
                } else {
                    let is_a_link = entry.file_type().is_ok_and(|it| it.is_symlink());
                    let leads_astray =
                        || self.resolve(&path).is_none() || name.split('/').count() > DEEPEST;
                    match enter(&name) {
                        Enter::No => {}
                        Enter::IfPlain if is_a_link || fs::read_dir(&path).is_err() => {}
                        Enter::Yes if is_a_link && leads_astray() => {
                            return Err(not_allowed().at(name));
                        }
                        Enter::Yes | Enter::IfPlain => pending.push(name),
                    }
                }
            }
        }
        Ok(())
    }

    /// `None` if it is not there.
    pub(super) fn children(&self, folder: &str) -> Result<Option<Vec<Child>>> {
        let child = |entry: io::Result<fs::DirEntry>| {
            entry.map(|it| Child {
                name: it.file_name().to_string_lossy().into(),
                is_a_folder: it.path().is_dir(),
            })
        };
        let children =
            fs::read_dir(self.path.join(folder)).and_then(|all| all.map(child).collect());
        match children.map_err(|error| local_error(&error)) {
            Err(error) if error.kind == ErrorKind::SourceNotFound => Ok(None),
            children => children.map(Some),
        }
    }

    /// Goes through the folder's own handle, so a symlink made since `resolve` cannot lead out.
    pub fn open(&self, relative: &Path) -> Result<fs::File> {
        let relative = Path::new(".").join(relative);
        // Opening a named pipe would wait for ever.
        if !self.dir.metadata(&relative).map_err(|error| local_error(&error))?.is_file() {
            return Err(not_a_file());
        }
        self.dir.open(&relative).map(|file| file.into_std()).map_err(|error| local_error(&error))
    }
}

fn not_a_file() -> diffgate_support::Error {
    ErrorKind::SourceUnreadable
        .error("this is neither a regular file nor a folder. Save it to a file")
}
