//! Iceberg tables of versions 1 to 3, as <https://iceberg.apache.org/spec/> specifies them.

mod catalog;
mod folder;
mod manifests;
mod metadata;
mod schema;
mod statistics;

use diffgate_support::Result;

pub use catalog::{Catalog, CatalogConfig, Catalogs};

use self::manifests::Planner;
use self::metadata::{Metadata, SnapshotEntry};
use super::reach::{Reach, absolute};
use super::{Commit, Snapshot};
use crate::Location;

/// `None` unless it is a table's folder, or one of its metadata files.
pub(super) fn snapshot_at(
    location: &Location,
    commit: &Commit,
    reach: &Reach,
) -> Result<Option<Snapshot>> {
    let Some((metadata, found_in)) = folder::metadata_at(location, commit, reach)? else {
        return Ok(None);
    };
    snapshot(&metadata, found_in.as_deref(), commit, reach).map(Some)
}

pub(super) fn snapshot_in(
    catalog: &Catalog,
    name: &str,
    commit: &Commit,
    reach: &Reach,
) -> Result<Snapshot> {
    snapshot(&catalog.load(name, reach.workspace.watch())?, None, commit, reach)
}

fn snapshot(
    metadata: &Metadata,
    found_in: Option<&str>,
    commit: &Commit,
    reach: &Reach,
) -> Result<Snapshot> {
    metadata.check()?;
    let (picked, schema) = metadata.pick(commit)?;
    let columns = schema::columns(schema, metadata)?;
    let root = Root::new(metadata, picked, found_in);
    let planner = Planner { metadata, columns: &columns, root, reach };
    let (files, deletes) = picked.map(|it| planner.plan(it)).transpose()?.unwrap_or_default();
    Ok(Snapshot {
        format: "iceberg",
        table_id: metadata.table_uuid.clone().unwrap_or_else(|| metadata.location.clone()),
        // As text, since a double would round it.
        version: picked.map(|it| it.snapshot_id.to_string()).into(),
        columns,
        files,
        deletes,
    })
}

/// The table's folder. Its paths are absolute, and so still name the old one after a copy or a move.
struct Root {
    written: String,
    now: String,
}

impl Root {
    /// A metadata file shows where the table is only if the table keeps its metadata in its own folder.
    fn new(metadata: &Metadata, snapshot: Option<&SnapshotEntry>, found_in: Option<&str>) -> Root {
        let written = whole(metadata.location.trim_end_matches('/')) + "/";
        let listing = snapshot
            .and_then(|it| it.manifest_list.as_ref().or_else(|| it.manifests.as_ref()?.first()));
        let is_inside =
            listing.is_some_and(|it| whole(it).starts_with(&format!("{written}metadata/")));
        let now =
            found_in.filter(|_| is_inside).map_or_else(|| written.clone(), |it| format!("{it}/"));
        Root { written, now }
    }

    /// The original never stands in for a file that a copy lacks, or a broken copy would equal it.
    fn path(&self, path: &str) -> String {
        let path = whole(path);
        match path.strip_prefix(&self.written) {
            Some(rest) => format!("{}{rest}", self.now),
            None => path,
        }
    }
}

fn whole(path: &str) -> String {
    absolute(path).unwrap_or_else(|| path.trim_start_matches("./").to_owned())
}
