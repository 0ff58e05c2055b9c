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
use self::metadata::Metadata;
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
    let root = Root { written: metadata.location.trim_end_matches('/'), found_in };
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
struct Root<'r> {
    written: &'r str,
    found_in: Option<&'r str>,
}

impl Root<'_> {
    /// Where the file may be: in the folder in which the table was found, or else as written.
    fn paths(&self, path: &str) -> Vec<String> {
        let whole =
            |path: &str| absolute(path).unwrap_or_else(|| path.trim_start_matches("./").to_owned());
        let (written, root) = (whole(path), whole(self.written) + "/");
        let here = self
            .found_in
            .zip(written.strip_prefix(&root))
            .map(|(folder, rest)| format!("{folder}/{rest}"));
        here.filter(|it| *it != written).into_iter().chain([written]).collect()
    }
}
