//! The places that callers may read, and the check that a path lies in one.

mod as_stored;
mod bucket;
mod clouds;
mod folder;
mod location;
mod uploads;
mod wildcards;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use diffgate_support::{Error, ErrorKind, Result};
use futures_util::StreamExt;
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use tokio::runtime::Handle;

pub use clouds::StoreConfig;
pub(crate) use folder::Folder;
pub(crate) use location::{Child, Found, Listing, MOST_FILES, STREAM_LOG, joined};
pub use location::{Location, WILDCARDS, looks_like_files};
pub use uploads::{UploadKeys, UploadLabel, Uploads};

use self::bucket::{Bucket, in_one_scheme};
use self::location::Place;
use self::uploads::Uploaded;
use crate::object::remote_error;

/// The name under which the root is listed.
const LOCAL: &str = "local";

pub struct StoreSummary {
    pub name: String,
    pub kind: &'static str,
    /// `None` for the root, whose place on the server is no business of a caller's.
    pub url: Option<String>,
}

pub struct Stores {
    /// The root comes first.
    folders: Vec<(String, Arc<Folder>)>,
    buckets: Vec<(String, Arc<Bucket>)>,
    private: Arc<Private>,
    uploads: Option<(Arc<dyn ObjectStore>, Handle)>,
}

/// What is never a source.
#[derive(Clone, Default)]
struct Private {
    /// Canonical.
    paths: Vec<PathBuf>,
    /// Each ends with a slash.
    urls: Vec<String>,
}

impl Private {
    fn holds(&self, path: &Path) -> bool {
        self.paths.iter().any(|private| path.starts_with(private))
    }
}

/// Where the service keeps objects of its own.
#[derive(Clone)]
pub struct OwnStore {
    pub objects: Arc<dyn ObjectStore>,
    /// If they are files on this machine.
    pub folder: Option<PathBuf>,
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
            private: Arc::default(),
            uploads: None,
        };
        for (name, config) in configs {
            stores.add(name, config).map_err(|problem| format!("[stores.{name}]: {problem}"))?;
        }
        Ok(stores)
    }

    fn add(&mut self, name: &str, config: &StoreConfig) -> Result<(), String> {
        match (config.kind()?, config.url.strip_prefix("file://")) {
            _ if name == LOCAL => {
                return Err("that name belongs to the root. Choose another".into());
            }
            (_, Some(path)) => {
                let folder = Folder::confined(Path::new(path))
                    .map_err(|error| format!("{path}: {error}"))?;
                self.folders.push((name.to_owned(), Arc::new(folder)));
            }
            (kind, None) => {
                self.buckets.push((name.to_owned(), Arc::new(Bucket::new(kind, config)?)))
            }
        }
        Ok(())
    }

    /// Makes a file or a folder, which must exist, no source.
    pub fn hide(&mut self, path: &Path) -> std::io::Result<()> {
        path.canonicalize().map(|path| Arc::make_mut(&mut self.private).paths.push(path))
    }

    /// A store for the service's own objects at `url`, which callers then cannot read.
    pub fn claim(&mut self, url: &str) -> Result<OwnStore, String> {
        let Location { place, key, .. } = self.locate(url).map_err(|_| {
            "it must lie under the root or under one of the `[stores]`, and in neither a \
             dot-folder nor the data folder. Leave it unset to use the data folder"
        })?;
        match place {
            Place::Folder(folder) => self.claim_folder(&folder.path().join(key)),
            Place::Uploaded(_) => Err("it must be a path or a URL".into()),
            Place::Bucket(bucket) => {
                Arc::make_mut(&mut self.private)
                    .urls
                    .push(format!("{}/", in_one_scheme(url).trim_end_matches('/')));
                let prefix = bucket.path(&key).map_err(|error| error.to_string())?;
                Ok(OwnStore {
                    objects: Arc::new(PrefixStore::new(
                        bucket.store.clone() as Arc<dyn ObjectStore>,
                        prefix,
                    )),
                    folder: None,
                })
            }
        }
    }

    /// As [`Stores::claim`], for any folder. A write is on disk before it returns.
    pub fn claim_folder(&mut self, path: &Path) -> Result<OwnStore, String> {
        std::fs::create_dir_all(path)
            .and_then(|()| self.hide(path))
            .map_err(|error| format!("{path:?}: {error}"))?;
        let store = LocalFileSystem::new_with_prefix(path).map_err(|error| error.to_string())?;
        let objects = Arc::new(store.with_fsync(true).with_automatic_cleanup(true));
        Ok(OwnStore { objects, folder: Some(path.to_owned()) })
    }

    /// Call it on the runtime.
    pub fn find_uploads_in(&mut self, results: &OwnStore) {
        self.uploads = Some((results.objects.clone(), Handle::current()));
    }

    /// `None` with no server. Whose they are is for the queue to check.
    pub fn locate_uploads(&self, uploads: Uploads) -> Option<Location> {
        let (store, runtime) = self.uploads.clone()?;
        Some(Location {
            stores: Vec::new(),
            path: if let Uploads::File(_) = uploads { "the upload" } else { "uploads" }.into(),
            place: Place::Uploaded(Arc::new(Uploaded::new(uploads, store, runtime))),
            key: String::new(),
            private: self.private.clone(),
        })
    }

    pub fn summaries(&self) -> Vec<StoreSummary> {
        let folders = self.folders.iter().map(|(name, folder)| {
            (name, "file", (name != LOCAL).then(|| format!("file://{}/", folder.path().display())))
        });
        let buckets =
            self.buckets.iter().map(|(name, bucket)| (name, bucket.kind, Some(bucket.url.clone())));
        folders
            .chain(buckets)
            .map(|(name, kind, url)| StoreSummary { name: name.clone(), kind, url })
            .collect()
    }

    /// Lists the store's first object. A folder has been opened already.
    pub async fn check(&self, name: String) -> Result<()> {
        let Some((_, bucket)) = self.buckets.iter().find(|(it, _)| *it == name) else {
            return Ok(());
        };
        let first = bucket.store.list(Some(&bucket.path("")?)).next().await;
        first.transpose().map(drop).map_err(|error| remote_error(&error))
    }

    /// Fails with `source_not_allowed` unless `path` lies in the root or in a store.
    pub fn locate(&self, path: &str) -> Result<Location> {
        let found = match path.split_once("://") {
            None => self.in_a_folder(Path::new(path)),
            Some(("file", local)) => self.in_a_folder(Path::new(local)),
            Some(_) => self.in_a_bucket(&in_one_scheme(path)),
        };
        let location = found.map(|(store, place, key)| Location {
            stores: self.inside(&place, &key).chain([store.to_owned()]).collect(),
            path: path.to_owned(),
            place,
            key,
            private: self.private.clone(),
        });
        location.filter(|it| !it.is_private(&it.key)).ok_or_else(|| not_allowed().at(path))
    }

    /// The stores within `place` that a file, a folder or a glob at `key` can lead into.
    fn inside(&self, place: &Place, key: &str) -> impl Iterator<Item = String> {
        let top = match place {
            Place::Folder(folder) => folder.path(),
            Place::Bucket(bucket) => Path::new(&bucket.url),
            Place::Uploaded(_) => Path::new(""),
        };
        let fixed =
            top.join(PathBuf::from_iter(key.split('/').take_while(|it| !it.contains(WILDCARDS))));
        let folders = self.folders.iter().map(|(name, it)| (name, it.path()));
        let all = folders.chain(self.buckets.iter().map(|(name, it)| (name, Path::new(&it.url))));
        let inner = all.filter(move |(_, it)| *it != top && it.starts_with(top));
        inner
            .filter(move |(_, it)| it.starts_with(&fixed) || fixed.starts_with(it))
            .map(|(name, _)| name.clone())
    }

    /// Of stores that lie in each other, the innermost has the say.
    fn in_a_folder(&self, path: &Path) -> Option<(&str, Place, String)> {
        let candidates = if path.is_absolute() { &self.folders[..] } else { &self.folders[..1] };
        let holding =
            candidates.iter().filter_map(|(name, it)| Some((name, it, it.resolve(path)?)));
        let (name, folder, relative) =
            holding.max_by_key(|(_, it, _)| it.path().as_os_str().len())?;
        Some((name, Place::Folder(folder.clone()), relative.to_str()?.to_owned()))
    }

    fn in_a_bucket(&self, url: &str) -> Option<(&str, Place, String)> {
        let holding =
            self.buckets.iter().filter_map(|(name, it)| Some((name, it, it.key_of(url)?)));
        let (name, bucket, key) = holding.max_by_key(|(_, it, _)| it.url.len())?;
        Some((name, Place::Bucket(bucket.clone()), key.to_owned()))
    }
}

/// The same words for every reason, so that they tell nothing about what exists.
fn not_allowed() -> Error {
    ErrorKind::SourceNotAllowed.error(
        "only files under the root or under a configured store can be read, and of those neither \
         dot-files nor the service's own. A store is added under `[stores]`, in the file given to \
         `--config`, and `GET /stores` lists them",
    )
}
