//! Files that callers have sent. Each lies in the result store, as its bytes and a label.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use diffgate_network::wait;
use diffgate_support::{Error, ErrorKind, Result, Watch};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use uuid::Uuid;

use super::location::{Child, has_a_dot_name};
use crate::object::{Remote, Source};

const REQUESTS_AT_ONCE: usize = 16;

/// What is stored beside an upload's bytes. Its name is no safe part of a key.
#[derive(Serialize, Deserialize)]
pub struct UploadLabel {
    version: u32,
    name: String,
}

impl UploadLabel {
    const FORMAT_VERSION: u32 = 1;

    pub fn new(name: String) -> UploadLabel {
        UploadLabel { version: UploadLabel::FORMAT_VERSION, name }
    }
}

/// Where an upload lies in the result store.
pub struct UploadKeys {
    pub folder: Path,
    pub bytes: Path,
    pub label: Path,
}

impl UploadKeys {
    pub fn of(id: Uuid) -> UploadKeys {
        let folder = Path::from(format!("uploads/{id}"));
        let [bytes, label] = ["bytes", "label.json"].map(|name| folder.clone().join(name));
        UploadKeys { folder, bytes, label }
    }
}

/// The uploads that make one side.
#[derive(Debug, Clone)]
pub enum Uploads {
    File(Uuid),
    /// Their names are their paths in it.
    Folder(Vec<Uuid>),
}

pub(super) struct Uploaded {
    pub uploads: Uploads,
    store: Arc<dyn ObjectStore>,
    runtime: Handle,
    by_name: OnceLock<BTreeMap<String, (Uuid, ObjectMeta)>>,
}

impl Uploads {
    /// In one folder.
    pub const MOST: usize = 10_000;

    pub fn ids(&self) -> &[Uuid] {
        match self {
            Uploads::File(id) => std::slice::from_ref(id),
            Uploads::Folder(ids) => ids,
        }
    }
}

impl Uploaded {
    pub fn new(uploads: Uploads, store: Arc<dyn ObjectStore>, runtime: Handle) -> Uploaded {
        Uploaded { uploads, store, runtime, by_name: OnceLock::new() }
    }

    /// With its name. One that is alone has the empty key.
    pub fn file(&self, key: &str, watch: &Watch) -> Result<Option<(String, Source)>> {
        let files = self.files(watch)?;
        let found = match self.uploads {
            Uploads::File(_) => files.first_key_value().filter(|_| key.is_empty()),
            Uploads::Folder(_) => files.get_key_value(key),
        };
        Ok(found.map(|(name, (_, meta))| (name.clone(), self.source(meta))))
    }

    /// Gives `each` every file at any depth, with its name below `folder`.
    pub fn walk(
        &self,
        folder: &str,
        watch: &Watch,
        each: &mut dyn FnMut(&str, Source) -> Result<()>,
    ) -> Result<()> {
        self.below(folder, watch)?.try_for_each(|(name, (_, meta))| each(name, self.source(meta)))
    }

    pub fn children(&self, watch: &Watch) -> Result<Vec<Child>> {
        let mut children = Vec::from_iter(self.below("", watch)?.map(|(name, _)| {
            let folder = name.split_once('/').map(|(folder, _)| folder);
            Child { name: folder.unwrap_or(name).to_owned(), is_a_folder: folder.is_some() }
        }));
        children.dedup();
        Ok(children)
    }

    /// Those that make a child's table. A database needs its log too.
    pub fn of_a_child(
        &self,
        Child { name, is_a_folder }: &Child,
        watch: &Watch,
    ) -> Result<Uploads> {
        if *is_a_folder {
            return Ok(Uploads::Folder(self.below(name, watch)?.map(|(_, (id, _))| *id).collect()));
        }
        let (files, endings) =
            (self.files(watch)?, [""].into_iter().chain(crate::sqlite::COMPANIONS));
        let ids =
            Vec::from_iter(endings.filter_map(|it| Some(files.get(&format!("{name}{it}"))?.0)));
        Ok(if let [only] = ids[..] { Uploads::File(only) } else { Uploads::Folder(ids) })
    }

    fn below(
        &self,
        folder: &str,
        watch: &Watch,
    ) -> Result<impl Iterator<Item = (&str, &(Uuid, ObjectMeta))> + use<'_>> {
        let start = super::joined(folder, "");
        let files = self.files(watch)?.range(start.clone()..);
        let files = files.filter(|_| matches!(self.uploads, Uploads::Folder(_)));
        Ok(files.map_while(move |(name, file)| Some((name.strip_prefix(&start)?, file))))
    }

    fn files(&self, watch: &Watch) -> Result<&BTreeMap<String, (Uuid, ObjectMeta)>> {
        if let Some(files) = self.by_name.get() {
            return Ok(files);
        }
        let fetched = stream::iter(self.uploads.ids()).map(|&id| self.fetch(id));
        let fetched = fetched.buffered(REQUESTS_AT_ONCE).try_collect::<Vec<_>>();
        let mut files = BTreeMap::new();
        for (name, file) in wait(&self.runtime, watch, fetched)?? {
            if matches!(self.uploads, Uploads::Folder(_)) && has_a_dot_name(&name) {
                let detail =
                    "a folder's dot-files are never read. Rename it, or leave it out of the list";
                return Err(ErrorKind::InvalidRequest.error(detail).at(name));
            } else if files.insert(name.clone(), file).is_some() {
                let detail = "two uploads of one side have this name. Give each its own";
                return Err(ErrorKind::InvalidRequest.error(detail).at(name));
            }
        }
        Ok(self.by_name.get_or_init(|| files))
    }

    async fn fetch(&self, id: Uuid) -> Result<(String, (Uuid, ObjectMeta))> {
        let keys = UploadKeys::of(id);
        let label = async { self.store.get(&keys.label).await?.bytes().await };
        let label: UploadLabel =
            serde_json::from_slice(&label.await.map_err(failed)?).map_err(|_| crate::damaged())?;
        if label.version > UploadLabel::FORMAT_VERSION {
            let detail = "a later release of diffgate stored this upload. Try again";
            return Err(ErrorKind::Unavailable.error(detail));
        }
        Ok((label.name, (id, self.store.head(&keys.bytes).await.map_err(failed)?)))
    }

    fn source(&self, meta: &ObjectMeta) -> Source {
        Source::Remote(Remote::new(self.store.clone(), meta.clone(), self.runtime.clone()))
    }
}

fn failed(error: object_store::Error) -> Error {
    match error {
        object_store::Error::NotFound { .. } => crate::damaged(),
        _ => ErrorKind::Unavailable.error("the result store did not give the upload. Try again"),
    }
}
