//! A local folder that no path can leave, by `..` or by a symlink.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use cap_std::fs::Dir;
use diffgate_engine::Result;

use crate::object::local_error;

pub(super) struct Folder {
    /// Canonical.
    path: PathBuf,
    dir: Dir,
    /// Where relative paths start.
    base: PathBuf,
    hides_dot_files: bool,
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

    /// Goes through the folder's own handle, so a symlink made since `resolve` cannot lead out.
    pub fn open(&self, relative: &Path) -> Result<fs::File> {
        let relative = Path::new(".").join(relative);
        // Opening a named pipe would wait for ever.
        if !self.dir.metadata(&relative).map_err(|error| local_error(&error))?.is_file() {
            return Err(super::not_a_file());
        }
        self.dir.open(&relative).map(|file| file.into_std()).map_err(|error| local_error(&error))
    }
}
