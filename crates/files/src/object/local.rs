//! A file on disk. A write in place changes its size or its time, and a rename over it its inode.

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use bytes::Bytes;
use diffgate_support::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use rustix::buffer::spare_capacity;
use rustix::io::{pread, retry_on_intr};

use crate::Workspace;
use crate::stores::Folder;

pub(crate) struct Local {
    folder: Arc<Folder>,
    relative: PathBuf,
    pub stamp: Stamp,
    /// The workspace closes files when too many are open.
    file: Mutex<Weak<File>>,
}

#[derive(PartialEq)]
pub(crate) struct Stamp {
    pub size: u64,
    pub modified: Option<SystemTime>,
    inode: u64,
}

impl Local {
    pub fn new(folder: Arc<Folder>, relative: PathBuf, metadata: &Metadata) -> Local {
        Local { folder, relative, stamp: Stamp::of(metadata), file: Mutex::default() }
    }

    pub fn read(&self, range: Range<u64>, workspace: &Workspace) -> Result<Bytes> {
        let file = self.file(workspace)?;
        // AMD's Zen 3 copies five times slower from just before a page's end to another page's start.
        let early = if range.start % 4096 >= 4096 - 64 { range.start % 64 } else { 0 };
        let read = read_range(&file, range.start - early..range.end);
        if Stamp::of(&file.metadata().map_err(|error| local_error(&error))?) != self.stamp {
            return Err(super::changed());
        }
        read.map(|bytes| Bytes::from(bytes).slice(early as usize..))
            .map_err(|error| local_error(&error))
    }

    fn file(&self, workspace: &Workspace) -> Result<Arc<File>> {
        let mut known = self.file.lock();
        if let Some(file) = known.upgrade() {
            return Ok(file);
        }
        let file = match self.folder.open(&self.relative) {
            Err(error) if error.kind == ErrorKind::SourceNotFound => return Err(super::changed()),
            opened => workspace.hold_open(opened?),
        };
        *known = Arc::downgrade(&file);
        Ok(file)
    }
}

/// The standard library would need the bytes cleared first.
fn read_range(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let length = (range.end - range.start) as usize;
    let mut bytes = Vec::with_capacity(length);
    while bytes.len() < length {
        let offset = range.start + bytes.len() as u64;
        if retry_on_intr(|| pread(file, spare_capacity(&mut bytes), offset))? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    bytes.truncate(length);
    Ok(bytes)
}

impl Stamp {
    fn of(metadata: &Metadata) -> Stamp {
        Stamp { size: metadata.len(), modified: metadata.modified().ok(), inode: metadata.ino() }
    }
}

pub(crate) fn local_error(error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename => {
            ErrorKind::SourceNotFound.error("there is no such file")
        }
        kind => ErrorKind::SourceUnreadable.error(format_args!("the file cannot be read ({kind})")),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_that_is_written_replaced_or_removed_has_changed() {
        let edits: [fn(&PathBuf) -> io::Result<()>; 3] = [
            |path| fs::write(path, "other"),
            |path| fs::rename(path.with_extension("new"), path),
            |path| fs::remove_file(path),
        ];
        for edit in edits {
            let dir = tempfile::tempdir().unwrap();
            let (path, folder) = (dir.path().join("t.csv"), Folder::confined(dir.path()).unwrap());
            for path in [&path, &path.with_extension("new")] {
                fs::write(path, "first").unwrap();
                File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
            }
            let file = Local::new(folder.into(), "t.csv".into(), &path.metadata().unwrap());
            let read = || file.read(0..5, &Workspace::new(diffgate_support::Resources::unpooled()));
            assert_eq!(read().unwrap(), "first");
            edit(&path).unwrap();
            assert_eq!(read().unwrap_err().kind, ErrorKind::SourceChanged);
        }
    }
}
