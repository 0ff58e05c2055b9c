//! The places that callers may read, and the check that a path lies in one.

mod folder;
mod s3;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use diffgate_engine::{Error, ErrorKind, Result, Watch};
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use serde::Deserialize;
use tokio::runtime::Handle;

use self::folder::Folder;
use self::s3::Bucket;
use crate::object::Object;

/// The name under which the root is listed.
const LOCAL: &str = "local";

/// A `[stores.NAME]` table. It has no `Debug`, so that its secrets cannot reach a log.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreConfig {
    url: String,
    endpoint: Option<String>,
    region: Option<String>,
    access_key_id: Option<String>,
    secret_access_key: Option<String>,
    session_token: Option<String>,
    credentials: Option<s3::Credentials>,
}

pub struct StoreSummary {
    pub name: String,
    pub kind: &'static str,
    /// `None` for the root, whose place on the server is no business of a caller's.
    pub url: Option<String>,
}

pub struct Stores {
    /// The root comes first.
    folders: Vec<(String, Arc<Folder>)>,
    buckets: Vec<(String, Bucket)>,
    /// Canonical paths and `s3://` prefixes that are never sources.
    private_paths: Vec<PathBuf>,
    private_urls: Vec<String>,
}

/// A path that the caller may read. It may not exist.
pub struct Location {
    path: String,
    place: Place,
}

enum Place {
    Folder(Arc<Folder>, PathBuf),
    Bucket(Arc<dyn ObjectStore>, object_store::path::Path, Handle),
}

impl Stores {
    /// For a server: the files under `root`, and the configured stores. Call it on the runtime.
    pub fn confined(
        root: &Path,
        configs: &BTreeMap<String, StoreConfig>,
    ) -> Result<Stores, String> {
        Stores::new(
            Folder::confined(root).map_err(|error| format!("the root {root:?}: {error}"))?,
            configs,
        )
    }

    /// For a user at a terminal: any local file, and the configured stores.
    pub fn unconfined(configs: &BTreeMap<String, StoreConfig>) -> Result<Stores, String> {
        Stores::new(
            Folder::anywhere().map_err(|error| format!("the current folder: {error}"))?,
            configs,
        )
    }

    fn new(root: Folder, configs: &BTreeMap<String, StoreConfig>) -> Result<Stores, String> {
        let mut stores = Stores {
            folders: vec![(LOCAL.to_owned(), Arc::new(root))],
            buckets: Vec::new(),
            private_paths: Vec::new(),
            private_urls: Vec::new(),
        };
        for (name, config) in configs {
            stores.add(name, config).map_err(|problem| format!("[stores.{name}]: {problem}"))?;
        }
        Ok(stores)
    }

    fn add(&mut self, name: &str, config: &StoreConfig) -> Result<(), String> {
        match config.url.split_once("://") {
            _ if name == LOCAL => {
                return Err("that name belongs to the root. Choose another".into());
            }
            Some(("s3", _)) => self.buckets.push((name.to_owned(), Bucket::new(config)?)),
            Some(("file", path)) => {
                let folder = Folder::confined(Path::new(path))
                    .map_err(|error| format!("{path}: {error}"))?;
                self.folders.push((name.to_owned(), Arc::new(folder)));
            }
            _ => return Err("`url` must start with s3:// or file://".into()),
        }
        Ok(())
    }

    /// Makes a file or a folder, which must exist, no source.
    pub fn hide(&mut self, path: &Path) -> std::io::Result<()> {
        path.canonicalize().map(|path| self.private_paths.push(path))
    }

    /// A store for the service's own objects at `url`, which callers then cannot read.
    pub fn claim(&mut self, url: &str) -> Result<Arc<dyn ObjectStore>, String> {
        match self.locate(url).map_err(|error| error.detail)?.place {
            Place::Folder(folder, relative) => self.claim_folder(&folder.path().join(relative)),
            Place::Bucket(store, prefix, _) => {
                self.private_urls.push(format!("{}/", url.trim_end_matches('/')));
                Ok(Arc::new(PrefixStore::new(store, prefix)))
            }
        }
    }

    /// As [`Stores::claim`], for any folder. A write is on disk before it returns.
    pub fn claim_folder(&mut self, path: &Path) -> Result<Arc<dyn ObjectStore>, String> {
        std::fs::create_dir_all(path)
            .and_then(|()| self.hide(path))
            .map_err(|error| format!("{path:?}: {error}"))?;
        let store = LocalFileSystem::new_with_prefix(path).map_err(|error| error.to_string())?;
        Ok(Arc::new(store.with_fsync(true).with_automatic_cleanup(true)))
    }

    pub fn summaries(&self) -> Vec<StoreSummary> {
        let folders = self.folders.iter().map(|(name, folder)| {
            (name, "file", (name != LOCAL).then(|| format!("file://{}/", folder.path().display())))
        });
        let buckets =
            self.buckets.iter().map(|(name, bucket)| (name, "s3", Some(bucket.url.clone())));
        folders
            .chain(buckets)
            .map(|(name, kind, url)| StoreSummary { name: name.clone(), kind, url })
            .collect()
    }

    /// Fails with `source_not_allowed` unless `path` lies in the root or in a store.
    pub fn locate(&self, path: &str) -> Result<Location> {
        let place = match path.split_once("://") {
            None => self.in_a_folder(Path::new(path)),
            Some(("file", local)) => self.in_a_folder(Path::new(local)),
            Some(_) => self.in_a_bucket(path),
        };
        Ok(Location { path: path.to_owned(), place: place.map_err(|error| error.at(path))? })
    }

    fn in_a_folder(&self, path: &Path) -> Result<Place> {
        let candidates = if path.is_absolute() { &self.folders[..] } else { &self.folders[..1] };
        let found = candidates.iter().find_map(|(_, folder)| Some((folder, folder.resolve(path)?)));
        let (folder, relative) = found.ok_or_else(not_allowed)?;
        let absolute = folder.path().join(&relative);
        match self.private_paths.iter().any(|private| absolute.starts_with(private)) {
            true => Err(not_allowed()),
            false => Ok(Place::Folder(folder.clone(), relative)),
        }
    }

    /// Of stores that lie in each other, the innermost has the say.
    fn in_a_bucket(&self, url: &str) -> Result<Place> {
        let holding =
            self.buckets.iter().filter_map(|(_, bucket)| Some((bucket, bucket.key_of(url)?)));
        match holding.max_by_key(|(bucket, _)| bucket.url.len()) {
            Some((bucket, key)) if !self.private_urls.iter().any(|it| url.starts_with(it)) => {
                Ok(Place::Bucket(bucket.store.clone(), key, bucket.runtime.clone()))
            }
            _ => Err(not_allowed()),
        }
    }
}

impl Location {
    pub(crate) fn open(&self, watch: &Arc<Watch>) -> Result<Object> {
        let path = self.path.clone();
        match &self.place {
            _ if path.ends_with('/') => Err(not_a_file().at(path)),
            Place::Folder(folder, relative) => {
                Object::local(path, folder.open(relative).map_err(|error| error.at(&self.path))?)
            }
            Place::Bucket(store, key, runtime) => {
                Object::remote(path, store.clone(), key, runtime.clone(), watch.clone())
            }
        }
    }
}

/// The same words for every reason, so that they tell nothing about what exists.
fn not_allowed() -> Error {
    ErrorKind::SourceNotAllowed.error(
        "only files under the root or under a configured store can be read, and of those neither \
         dot-files nor the service's own. `GET /stores` lists the stores",
    )
}

fn not_a_file() -> Error {
    ErrorKind::SourceUnreadable.error("this is not a regular file. Name one Parquet or CSV file")
}
