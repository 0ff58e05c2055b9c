//! Delta tables, as <https://github.com/delta-io/delta/blob/master/PROTOCOL.md> specifies them.

mod actions;
mod log;
mod schema;
mod statistics;

use std::collections::HashMap;

use diffgate_support::Result;
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use self::actions::{Action, Add, Descriptor, Part, Protocol};
use self::log::Log;
use self::schema::Schema;
use super::reach::{Reach, absolute};
use super::vectors::{Place, Vector};
use super::{Commit, Entry, Snapshot, corrupt, unsupported};
use crate::Location;
use crate::object::Object;

const NEWEST_READER: u32 = 3;
/// A column of variants fails only the job that reads it.
const FEATURES: [&str; 12] = [
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "timestampWithoutTimezone",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantShredding-preview",
    "variantType",
    "variantType-preview",
];

/// `None` if the folder has no log.
pub(super) fn snapshot(
    location: &Location,
    commit: &Commit,
    reach: &Reach,
) -> Result<Option<Snapshot>> {
    let Some(log) = Log::list(location, reach)? else { return Ok(None) };
    let version = log.version_of(commit)?;
    let objects = reach.on_each(&location.path, log.files_of(version)?, crate::dataset::at_hand)?;

    // What is kept of a file depends on the schema, and so that is read first.
    let (mut protocol, mut metadata) = (None, None);
    for object in objects.iter().rev() {
        let (mut its_protocol, mut its_metadata) = (None, None);
        actions::read(object, Part::Table, &mut |action| {
            (its_protocol, its_metadata) =
                (action.protocol.or(its_protocol.take()), action.meta_data.or(its_metadata.take()));
            Ok(())
        })?;
        (protocol, metadata) = (protocol.or(its_protocol), metadata.or(its_metadata));
        if protocol.is_some() && metadata.is_some() {
            break;
        }
    }
    let (protocol, metadata) =
        protocol.zip(metadata).ok_or_else(|| corrupt("it has no protocol or no schema"))?;
    protocol.check()?;
    let schema = Schema::new(&metadata, protocol.maps_columns())?;

    let mut replay = Replay {
        root: location.path.trim_end_matches('/'),
        schema: &schema,
        reach,
        live: HashMap::new(),
    };
    objects.iter().try_for_each(|object| replay.take(object))?;
    let mut files = Vec::from_iter(replay.live.into_values());
    files.sort_by(|a, b| (a.sequence, &a.written).cmp(&(b.sequence, &b.written)));
    let (table_id, columns) = (metadata.id, schema.columns);
    Ok(Some(Snapshot {
        format: "delta",
        table_id,
        version: version.into(),
        columns,
        files,
        deletes: Vec::new(),
    }))
}

impl Protocol {
    fn check(&self) -> Result<()> {
        if self.min_reader_version > NEWEST_READER {
            return Err(unsupported(format_args!(
                "the reader version {}",
                self.min_reader_version
            )));
        }
        match self.reader_features.iter().flatten().find(|it| !FEATURES.contains(&it.as_str())) {
            Some(feature) => Err(unsupported(format_args!("the feature {feature:?}"))),
            None => Ok(()),
        }
    }

    fn maps_columns(&self) -> bool {
        self.min_reader_version == 2
            || self.reader_features.iter().flatten().any(|it| it == "columnMapping")
    }
}

/// A file's path, and its deletion vector.
type FileKey = (String, Option<String>);

struct Replay<'r> {
    root: &'r str,
    schema: &'r Schema,
    reach: &'r Reach<'r>,
    live: HashMap<FileKey, Entry>,
}

impl Replay<'_> {
    /// The actions of one file have no order, so its removals come before its additions.
    fn take(&mut self, object: &Object) -> Result<()> {
        let (mut added, mut sidecars) = (Vec::new(), Vec::new());
        let part =
            if self.reach.filter.is_empty() { Part::Files } else { Part::FilesWithStatistics };
        actions::read(object, part, &mut |Action { add, remove, sidecar, .. }| {
            if let Some(gone) = remove {
                self.live.remove(&(
                    decoded(&gone.path),
                    gone.deletion_vector.as_ref().map(Descriptor::id),
                ));
            }
            if let Some(add) = add {
                added.push(self.keyed(add)?);
            }
            sidecars.extend(sidecar);
            Ok(())
        })?;
        self.live.extend(added);
        for sidecar in sidecars {
            let (path, folder) =
                (decoded(&sidecar.path), format!("{}/_delta_log/_sidecars", self.root));
            let object = self
                .reach
                .file(&absolute(&path).unwrap_or_else(|| format!("{folder}/{path}")))?
                .object;
            actions::read(&object, part, &mut |action| {
                let added = action.add.map(|add| self.keyed(add)).transpose()?;
                self.live.extend(added);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn keyed(&self, add: Add) -> Result<(FileKey, Entry)> {
        let (vector, entry) = (add.deletion_vector.as_ref().map(Descriptor::id), self.entry(add)?);
        self.reach.hold(entry.bytes())?;
        Ok(((entry.written.clone(), vector), entry))
    }

    fn entry(&self, add: Add) -> Result<Entry> {
        let written = decoded(&add.path);
        let parsed = add
            .stats
            .filter(|_| !self.reach.filter.is_empty())
            .and_then(|it| serde_json::from_str(&it).ok());
        let statistics: Json = parsed.or(add.stats_parsed).unwrap_or_default();
        Ok(Entry {
            path: self.path_of(&written),
            constants: self.schema.constants(&add.partition_values.unwrap_or_default()),
            bounds: self
                .reach
                .filter
                .iter()
                .map(|it| statistics::bounds(&statistics, it, &self.schema.columns))
                .collect(),
            vector: add.deletion_vector.map(|it| self.vector(it)).transpose()?,
            // A checkpoint forgets the commits, and the order must not change when one is written.
            sequence: add.modification_time.unwrap_or_default(),
            partition: String::new(),
            written,
        })
    }

    fn vector(
        &self,
        Descriptor { storage_type, path_or_inline_dv: text, offset, cardinality }: Descriptor,
    ) -> Result<Vector> {
        let unreadable = || corrupt("the entry of a deletion vector cannot be read");
        // A file starts with a byte for its version.
        let in_a_file =
            |path: &str| Place::InAFile { path: self.path_of(path), offset: offset.unwrap_or(1) };
        let place = match &*storage_type {
            "i" => Place::Inline(z85::decode(&text).map_err(|_| unreadable())?),
            "p" => in_a_file(&decoded(&text)),
            "u" => {
                let (folder, id) =
                    text.split_at_checked(text.len().saturating_sub(20)).ok_or_else(unreadable)?;
                let id = z85::decode(id)
                    .ok()
                    .and_then(|it| uuid::Uuid::from_slice(&it).ok())
                    .ok_or_else(unreadable)?;
                in_a_file(&crate::stores::joined(folder, &format!("deletion_vector_{id}.bin")))
            }
            other => {
                return Err(unsupported(format_args!(
                    "deletion vectors of the storage type {other:?}"
                )));
            }
        };
        Ok(Vector { place, cardinality })
    }

    fn path_of(&self, path: &str) -> String {
        absolute(path).unwrap_or_else(|| format!("{}/{path}", self.root))
    }
}

/// A log's paths are URIs.
fn decoded(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}
