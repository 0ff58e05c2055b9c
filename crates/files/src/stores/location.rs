//! A path that a caller may read, and the files that it stands for.

use std::path::Path;
use std::sync::Arc;

use diffgate_support::{Error, ErrorKind, Result, Watch};

use super::folder::Enter;
use super::wildcards::Glob;
use super::{Bucket, Folder, Private, Uploaded, Uploads};
use crate::Workspace;
use crate::object::{Object, Source};

pub(crate) const MOST_FILES: usize = 100_000;
pub(crate) const STREAM_LOG: &str = "_spark_metadata";
pub const WILDCARDS: [char; 3] = ['*', '?', '['];

/// It may not exist.
#[derive(Clone)]
pub struct Location {
    /// The name of the store that it lies in, and of any inner ones that it reaches.
    pub stores: Vec<String>,
    /// As the caller wrote it.
    pub(crate) path: String,
    pub(super) place: Place,
    /// From the top of the place, with no slash at either end.
    pub(crate) key: String,
    pub(super) private: Arc<Private>,
}

#[derive(Clone)]
pub(super) enum Place {
    Folder(Arc<Folder>),
    Bucket(Arc<Bucket>),
    Uploaded(Arc<Uploaded>),
}

/// A file that has been found.
pub(crate) struct Found {
    /// Below the folder or the glob's start. Empty for a file that was named.
    pub name: String,
    pub key: String,
    pub object: Object,
}

/// A file or a folder that lies directly in another.
#[derive(PartialEq)]
pub(crate) struct Child {
    pub name: String,
    pub is_a_folder: bool,
}

/// What a path stands for.
#[derive(Default)]
pub(crate) struct Listing {
    pub files: Vec<Found>,
    /// Those that the path would take but for the `_` that starts their names, or their folders'.
    pub underscored: Vec<Found>,
    /// The records that writers keep of what they have committed, whether or not a glob takes them.
    pub commit_records: Vec<Found>,
    /// Whether no glob has narrowed it.
    pub is_a_whole_folder: bool,
}

impl Location {
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn uploads(&self) -> Option<&Uploads> {
        if let Place::Uploaded(it) = &self.place { Some(&it.uploads) } else { None }
    }

    /// `None` unless it is a folder of uploads.
    pub(crate) fn uploads_of(&self, child: &Child, watch: &Watch) -> Option<Result<Uploads>> {
        if let Place::Uploaded(it) = &self.place { Some(it.of_a_child(child, watch)) } else { None }
    }

    /// The file of that name; or else those in the folder; or else those that the glob matches.
    pub(crate) fn list(&self, workspace: &Arc<Workspace>) -> Result<Listing> {
        let found = || {
            let named = self.named_file(workspace)?;
            let named =
                named.map(|object| Found { name: String::new(), key: self.key.clone(), object });
            // A store may mark a folder with an empty object.
            let mut listing = match named {
                Some(file) if file.object.size > 0 => {
                    return Ok(Listing { files: vec![file], ..Listing::default() });
                }
                _ => self.files_under(&self.key, "", workspace)?,
            };
            if let (true, Some(wildcard)) = (listing.files.is_empty(), self.key.find(WILDCARDS)) {
                let start = self.key[..wildcard].rfind('/').map_or(0, |slash| slash + 1);
                listing = self.files_under(
                    self.key[..start].trim_end_matches('/'),
                    &self.key[start..],
                    workspace,
                )?;
            }
            let files = &mut listing.files;
            files.extend(named.filter(|_| files.is_empty()));
            files.sort_by(|a, b| a.name.cmp(&b.name));
            match files.is_empty() {
                true => Err(ErrorKind::SourceNotFound
                    .error("there is no such file, and no file in such a folder")),
                false => Ok(listing),
            }
        };
        found().map_err(|error| error.at(&self.path))
    }

    pub(crate) fn named_file(&self, workspace: &Arc<Workspace>) -> Result<Option<Object>> {
        Ok(self.file(&self.key, &self.path, workspace)?.filter(|_| !self.path.ends_with('/')))
    }

    /// Fails if there is no such folder. A bucket has no empty ones.
    pub(crate) fn children(&self, watch: &Watch) -> Result<Vec<Child>> {
        let children = match &self.place {
            _ if self.is_private(&self.key) => None,
            Place::Folder(folder) => folder.children(&self.key)?,
            Place::Uploaded(uploaded) => Some(uploaded.children(watch)?),
            Place::Bucket(bucket) => {
                Some(bucket.children(&self.key, watch)?).filter(|it| !it.is_empty())
            }
        };
        let mut children = children.ok_or_else(|| {
            ErrorKind::SourceNotFound
                .error("there is no such file or folder. To pick tables by a pattern, name their folder and give `include`")
        })?;
        children.retain(|child| !self.is_private(&joined(&self.key, &child.name)));
        self.refuse_part_of_a_table_format(&self.key, watch).map(|()| children)
    }

    /// Gives `each` file that lies directly in its folder `name`, if it has one.
    pub(crate) fn each_file_in(
        &self,
        name: &str,
        workspace: &Arc<Workspace>,
        each: &mut dyn FnMut(&str, Object) -> Result<()>,
    ) -> Result<()> {
        let (key, path) = (joined(&self.key, name), joined(self.path.trim_end_matches('/'), name));
        self.walk(&key, None, workspace.watch(), &|_| Enter::No, &mut |name, source| match name
            .contains('/')
            || is_hidden(name)
        {
            true => Ok(()),
            false => each(
                name,
                Object::new(
                    joined(&path, name),
                    source.map_err(|error| error.at(name))?,
                    workspace,
                ),
            ),
        })
    }

    pub fn looks_like_files(&self) -> bool {
        looks_like_files(&self.key)
    }

    pub(crate) fn file(
        &self,
        key: &str,
        path: &str,
        workspace: &Arc<Workspace>,
    ) -> Result<Option<Object>> {
        let source = match &self.place {
            _ if self.is_private(key) => None,
            Place::Folder(folder) => folder.file(key, &self.private)?,
            Place::Bucket(bucket) => bucket.file(key, workspace.watch())?,
            Place::Uploaded(uploaded) => {
                let found = uploaded.file(key, workspace.watch())?;
                return Ok(found.map(|(name, source)| Object::new(name, source, workspace)));
            }
        };
        Ok(source.map(|source| Object::new(path.to_owned(), source, workspace)))
    }

    fn files_under(&self, folder: &str, glob: &str, workspace: &Arc<Workspace>) -> Result<Listing> {
        let (path, glob) = (self.path.trim_end_matches('/'), Glob::new(glob)?);
        let start = path.rsplitn(glob.depth + 1, '/').nth(glob.depth).unwrap_or_default();
        let mut listing = Listing { is_a_whole_folder: glob.depth == 0, ..Listing::default() };
        let enter = |name: &str| match glob.may_lead_on(name) {
            _ if is_of_a_table_format(name) => Enter::Yes,
            _ if name.rsplit('/').next() == Some(STREAM_LOG) => Enter::Yes,
            true if !is_hidden(name) => Enter::Yes,
            true if !has_a_dot_name(name) => Enter::IfPlain,
            _ => Enter::No,
        };
        self.walk(folder, glob.start(), workspace.watch(), &enter, &mut |name, source| {
            let key = joined(folder, name);
            let parent = name.split_once('/').map_or("", |(first, _)| first);
            if is_of_a_table_format(name)
                && (is_of_a_table_format(parent) || glob.may_lead_on(parent))
            {
                return Err(table_format());
            }
            let (folders, own_name) = name.rsplit_once('/').unwrap_or(("", name));
            let files = match is_hidden(name) {
                _ if name.is_empty() || self.is_private(&key) => return Ok(()),
                false if glob.takes(name) => &mut listing.files,
                true if has_a_dot_name(name) || source.is_err() => return Ok(()),
                true if is_a_commit_record(folders, own_name) => &mut listing.commit_records,
                true if glob.takes(name) && listing.underscored.len() < MOST_FILES => {
                    &mut listing.underscored
                }
                _ => return Ok(()),
            };
            if files.len() == MOST_FILES {
                let detail =
                    "there are more than 100,000 files, the limit. Narrow the path with a glob";
                return Err(ErrorKind::SourceUnreadable.error(detail));
            }
            let source = source.map_err(|error| error.at(name))?;
            let object = Object::new(joined(start, name), source, workspace);
            files.push(Found { name: name.to_owned(), key, object });
            Ok(())
        })?;
        if !listing.files.is_empty() {
            self.refuse_part_of_a_table_format(folder, workspace.watch())?;
        }
        Ok(listing)
    }

    /// For a folder whose files are to be sent elsewhere, where no log would lie above them.
    pub fn must_be_a_plain_folder(&self) -> Result<()> {
        let checked = self.refuse_part_of_a_table_format(&self.key, &Watch::default());
        checked.map_err(|error| error.at(&self.path))
    }

    /// A table's partitions and its `data` folder hold files that its log may have dropped.
    fn refuse_part_of_a_table_format(&self, folder: &str, watch: &Watch) -> Result<()> {
        let is_inside = |it: &&Path| {
            it.file_name()
                .is_some_and(|name| name == "data" || name.to_string_lossy().contains('='))
        };
        let inner = Path::new(folder).ancestors().take_while(is_inside);
        let tops = inner.filter_map(Path::parent).filter_map(Path::to_str);
        for top in tops.chain([folder]) {
            if matches!(&self.place, Place::Folder(it) if it.path().join(top).join("_delta_log").is_dir())
            {
                return Err(table_format());
            }
            for log in ["_delta_log", ".hoodie", "metadata"] {
                self.walk(&joined(top, log), None, watch, &|_| Enter::No, &mut |name, _| {
                    if is_of_a_table_format(&joined(log, name)) {
                        Err(table_format())
                    } else {
                        Ok(())
                    }
                })?;
            }
        }
        Ok(())
    }

    fn walk(
        &self,
        folder: &str,
        start_of_a_glob: Option<&str>,
        watch: &Watch,
        enter: &dyn Fn(&str) -> Enter,
        each: &mut dyn FnMut(&str, Result<Source>) -> Result<()>,
    ) -> Result<()> {
        match &self.place {
            Place::Folder(place) => place.walk(folder, &self.private, watch, enter, each),
            Place::Bucket(place) => {
                let enter = |name: &str| !matches!(enter(name), Enter::No);
                place.walk(folder, start_of_a_glob, &enter, watch, &mut |name, source| {
                    each(name, Ok(source))
                })
            }
            Place::Uploaded(place) => {
                place.walk(folder, watch, &mut |name, source| each(name, Ok(source)))
            }
        }
    }

    pub(super) fn is_private(&self, key: &str) -> bool {
        match &self.place {
            Place::Folder(folder) => self.private.holds(&folder.path().join(key)),
            Place::Uploaded(_) => false,
            Place::Bucket(bucket) => {
                self.private.urls.iter().any(|url| format!("{}{key}/", bucket.url).starts_with(url))
            }
        }
    }
}

/// Whether a path is like that of a plain file, or of a glob.
pub fn looks_like_files(path: &str) -> bool {
    !path.contains(".metadata.json")
        && (path.contains(WILDCARDS) || crate::Format::by_name(path).is_some())
}

/// As Spark has it, a partition's name may start with an underscore.
fn is_hidden(name: &str) -> bool {
    name.split('/').any(|it| it.starts_with('.') || (it.starts_with('_') && !it.contains('=')))
}

pub(super) fn has_a_dot_name(name: &str) -> bool {
    name.split('/').any(|it| it.starts_with('.'))
}

/// Databricks writes markers beside its parts, and Spark's streams keep a folder.
fn is_a_commit_record(folders: &str, name: &str) -> bool {
    match folders.strip_suffix(STREAM_LOG) {
        Some(above) => !is_hidden(above),
        None => {
            !is_hidden(folders)
                && (name.starts_with("_committed_") || name.starts_with("_started_"))
        }
    }
}

fn is_of_a_table_format(name: &str) -> bool {
    name.split('/').any(|it| ["_delta_log", ".hoodie"].contains(&it))
        || name.ends_with(".metadata.json")
}

fn table_format() -> Error {
    ErrorKind::SourceUnreadable.error(
        "this holds files of a Delta, Iceberg or Hudi table, of which some may no longer be part of it. Name the \
         folder of one Delta or Iceberg table that has its log, with a `filter` for a partition. Read Hudi through an engine such as Trino",
    )
}

pub(crate) fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
