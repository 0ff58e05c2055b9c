//! A prefix in a cloud's bucket. Keys here are relative to that prefix.

use std::sync::Arc;

use diffgate_support::{ErrorKind, Result, Watch};
use futures_util::StreamExt;
use object_store::path::Path;
use object_store::{ListResult, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;

use super::clouds::{StoreConfig, is_token};
use super::location::Child;
use crate::object::{Remote, Source, remote_error};
use diffgate_network::wait;

pub(super) struct Bucket {
    /// Ends with a slash.
    pub url: String,
    pub kind: &'static str,
    prefix: String,
    pub store: Arc<dyn ObjectStore>,
    runtime: Handle,
}

impl Bucket {
    pub fn new(kind: &'static str, config: &StoreConfig) -> Result<Bucket, String> {
        let url = format!("{}/", config.url.trim_end_matches('/'));
        let place = url.split_once("://").and_then(|(_, place)| place.split_once('/'));
        let (name, prefix) = (place.filter(|(name, prefix)| {
            is_token(name) && !prefix.contains('?') && Path::parse(prefix).is_ok()
        }))
        .ok_or("`url` must be a bucket and a prefix, as in s3://lake/exports/")?;
        let (store, prefix) = (config.client(kind, name)?, prefix.to_owned());
        Ok(Bucket { url, kind, prefix, store, runtime: Handle::current() })
    }

    /// `None` unless `url` lies under the prefix and is no dot-file there.
    pub fn key_of<'u>(&self, url: &'u str) -> Option<&'u str> {
        let key =
            url.strip_prefix(&self.url).or((self.url.trim_end_matches('/') == url).then_some(""))?;
        // Parsing would drop the second of two slashes, and so get round a check of the prefix.
        let is_sound = !key.starts_with('/') && !key.split('/').any(|name| name.starts_with('.'));
        (is_sound && self.path(key).is_ok()).then(|| key.trim_end_matches('/'))
    }

    pub fn path(&self, key: &str) -> Result<Path> {
        let parsed = Path::parse(format!("{}{key}", self.prefix));
        parsed.map_err(|_| ErrorKind::SourceNotFound.error("no object can have this name"))
    }

    pub fn file(&self, key: &str, watch: &Watch) -> Result<Option<Source>> {
        if key.is_empty() {
            return Ok(None);
        }
        match wait(&self.runtime, watch, self.store.head(&self.path(key)?))? {
            Ok(meta) => Ok(Some(self.source(meta))),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(remote_error(&error)),
        }
    }

    /// Gives `each` every object at any depth, with its name below `folder`.
    pub fn walk(
        &self,
        folder: &str,
        watch: &Watch,
        each: &mut dyn FnMut(&str, Source) -> Result<()>,
    ) -> Result<()> {
        let folder = self.path(folder)?;
        let mut listing = self.store.list(Some(&folder));
        while let Some(meta) = wait(&self.runtime, watch, listing.next())? {
            let meta = meta.map_err(|error| remote_error(&error))?;
            let name = meta.location.as_ref().strip_prefix(folder.as_ref()).unwrap_or_default();
            each(name.to_owned().trim_start_matches('/'), self.source(meta))?;
        }
        Ok(())
    }

    pub fn children(&self, folder: &str, watch: &Watch) -> Result<Vec<Child>> {
        let folder = self.path(folder)?;
        let listed = wait(&self.runtime, watch, self.store.list_with_delimiter(Some(&folder)))?;
        let ListResult { common_prefixes: folders, objects, .. } =
            listed.map_err(|it| remote_error(&it))?;
        // A store may mark a folder with an empty object.
        let is_a_mark = |it: &ObjectMeta| {
            it.size == 0 && (it.location == folder || folders.contains(&it.location))
        };
        let files = objects.iter().filter(|it| !is_a_mark(it)).map(|it| (&it.location, false));
        let child = |(path, is_a_folder): (&Path, bool)| {
            Some(Child { name: path.filename()?.to_owned(), is_a_folder })
        };
        Ok(files.chain(folders.iter().map(|path| (path, true))).filter_map(child).collect())
    }

    fn source(&self, meta: ObjectMeta) -> Source {
        Source::Remote(Remote::new(self.store.clone(), meta, self.runtime.clone()))
    }
}
