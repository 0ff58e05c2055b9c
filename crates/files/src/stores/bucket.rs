//! A prefix in a cloud's bucket. Keys here are relative to that prefix.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use diffgate_support::{ErrorKind, Result, Watch};
use object_store::list::PaginatedListOptions;
use object_store::path::Path;
use object_store::{ListResult, ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;

use super::clouds::{Cloud, StoreConfig, is_token};
use super::location::Child;
use crate::object::{Remote, Source, remote_error};
use diffgate_network::wait;

/// Of the objects by which Hadoop and some consoles mark a folder. Most are empty.
const LARGEST_MARK: u64 = 16;

/// Hadoop has two more schemes for S3.
pub(super) fn in_one_scheme(url: &str) -> Cow<'_, str> {
    match url.split_once("://") {
        Some(("s3a" | "s3n", rest)) => format!("s3://{rest}").into(),
        _ => url.into(),
    }
}

pub(super) struct Bucket {
    /// Ends with a slash.
    pub url: String,
    pub kind: &'static str,
    prefix: String,
    pub store: Arc<dyn Cloud>,
    runtime: Handle,
}

impl Bucket {
    pub fn new(kind: &'static str, config: &StoreConfig) -> Result<Bucket, String> {
        let url = format!("{}/", in_one_scheme(&config.url).trim_end_matches('/'));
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
            Err(error) => {
                let refusal = remote_error(&error);
                if refusal.kind == ErrorKind::SourceUnavailable {
                    return Err(refusal);
                }
                // The answer to a HEAD has no body, and so no code that says why.
                let again =
                    wait(&self.runtime, watch, self.store.get_range(&self.path(key)?, 0..1))?;
                Err(again.map_or_else(|error| remote_error(&error), |_| refusal))
            }
        }
    }

    /// Gives `each` the objects at any depth, with their names below `folder`. For a glob that
    /// begins with the text `glob`, it lists only such names and hidden ones, in the folders that it may `enter`.
    pub fn walk(
        &self,
        folder: &str,
        glob: Option<&str>,
        enter: &dyn Fn(&str) -> bool,
        watch: &Watch,
        each: &mut dyn FnMut(&str, Source) -> Result<()>,
    ) -> Result<()> {
        let folder = self.path(folder)?;
        let top = if folder.as_ref().is_empty() { String::new() } else { format!("{folder}/") };
        let name_of = |path: &Path| path.as_ref().strip_prefix(&top).unwrap_or_default().to_owned();
        let (mut folders, mut maybe_marks) = (HashSet::new(), Vec::new());
        let mut take = |meta: ObjectMeta| {
            let name = name_of(&meta.location);
            folders.extend(name.match_indices('/').map(|(at, _)| name[..at].to_owned()));
            match meta.size {
                _ if name.is_empty() || name.ends_with("_$folder$") => {}
                ..=LARGEST_MARK => maybe_marks.push((name, meta)),
                _ => each(&name, self.source(meta))?,
            }
            Ok(())
        };
        let starts = match glob {
            None | Some("") => vec![""],
            Some(start) if start.starts_with('_') => vec!["_"],
            Some(start) => vec![start, "_"],
        };
        for start in starts {
            let start = format!("{top}{start}");
            // A whole folder takes every name, and is listed in one go.
            let level = glob.map(|_| self.level(&start, watch)).transpose()?;
            match level {
                Some((inner, objects))
                    if inner.is_empty() || !inner.iter().all(|it| enter(&name_of(it))) =>
                {
                    objects.into_iter().try_for_each(&mut take)?;
                    for entered in inner.iter().filter(|it| enter(&name_of(it))) {
                        self.each_page(&format!("{entered}/"), None, watch, &mut |page| {
                            page.objects.into_iter().try_for_each(&mut take)
                        })?;
                    }
                }
                _ => self.each_page(&start, None, watch, &mut |page| {
                    page.objects.into_iter().try_for_each(&mut take)
                })?,
            }
        }
        // A mark's key ends with a slash, which the listing drops. So there is no object of the name that it shows.
        for (name, meta) in maybe_marks {
            let is_a_mark = match (meta.size, folders.contains(&name)) {
                (0, true) => true,
                (1.., false) => false,
                _ if name
                    .rsplit('/')
                    .next()
                    .is_some_and(|it| it.starts_with('_') && !it.contains('=')) =>
                {
                    false
                }
                _ => matches!(
                    wait(&self.runtime, watch, self.store.head(&meta.location))?,
                    Err(object_store::Error::NotFound { .. })
                ),
            };
            if !is_a_mark {
                each(&name, self.source(meta))?;
            }
        }
        Ok(())
    }

    /// The folders and the objects whose keys have this `start`, and no slash after it.
    fn level(&self, start: &str, watch: &Watch) -> Result<(Vec<Path>, Vec<ObjectMeta>)> {
        let (mut folders, mut objects) = (Vec::new(), Vec::new());
        self.each_page(start, Some("/"), watch, &mut |mut page| {
            folders.append(&mut page.common_prefixes);
            objects.append(&mut page.objects);
            Ok(())
        })?;
        Ok((folders, objects))
    }

    fn each_page(
        &self,
        start: &str,
        delimiter: Option<&'static str>,
        watch: &Watch,
        each: &mut dyn FnMut(ListResult) -> Result<()>,
    ) -> Result<()> {
        let mut page_token = None;
        loop {
            let options = PaginatedListOptions {
                delimiter: delimiter.map(Into::into),
                page_token,
                ..Default::default()
            };
            let page = self.store.list_paginated(Some(start).filter(|it| !it.is_empty()), options);
            let page = wait(&self.runtime, watch, page)?.map_err(|error| remote_error(&error))?;
            each(page.result)?;
            page_token = page.page_token.filter(|token| !token.is_empty());
            if page_token.is_none() {
                return Ok(());
            }
        }
    }

    pub fn children(&self, folder: &str, watch: &Watch) -> Result<Vec<Child>> {
        let folder = self.path(folder)?;
        let listed = wait(&self.runtime, watch, self.store.list_with_delimiter(Some(&folder)))?;
        let ListResult { common_prefixes: folders, objects, .. } =
            listed.map_err(|it| remote_error(&it))?;
        // A store may mark a folder with an empty object.
        let is_a_mark = |it: &ObjectMeta| {
            it.location == folder
                || it.location.as_ref().ends_with("_$folder$")
                || it.size == 0 && folders.contains(&it.location)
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
