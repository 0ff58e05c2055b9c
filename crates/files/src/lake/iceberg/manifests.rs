//! From a snapshot's manifests to its data files and its deletes.

use std::collections::HashMap;

use arrow_avro::reader::ReaderBuilder;
use diffgate_support::Result;
use serde_json::Value as Json;

use super::metadata::{Metadata, PartitionField, SnapshotEntry};
use super::{Root, schema, statistics};
use crate::lake::columns::Column;
use crate::lake::deletes::{DeleteFile, Deletes};
use crate::lake::reach::Reach;
use crate::lake::records::{each_record, long};
use crate::lake::vectors::{Place, Vector};
use crate::lake::{Entry, corrupt, unsupported};
use crate::object::{Object, Stream};

const DELETED: i64 = 2;
const OF_A_FILE: [&str; 9] = [
    "content",
    "file_path",
    "file_format",
    "partition",
    "record_count",
    "key_metadata",
    "equality_ids",
    "referenced_data_file",
    "content_offset",
];
const STATISTICS: [&str; 3] = ["lower_bounds", "upper_bounds", "null_value_counts"];
/// Beside its path.
const BYTES_PER_DELETE_FILE: usize = 1 << 10;

pub(super) struct Planner<'p> {
    pub metadata: &'p Metadata,
    pub columns: &'p [Column],
    pub root: Root,
    pub reach: &'p Reach<'p>,
}

struct Manifest {
    path: String,
    spec_id: Option<i64>,
    /// Of the files that it has added.
    sequence: i64,
}

enum Listed {
    Data(Entry),
    Deletes(DeleteFile),
    Vector { of: String, sequence: i64, vector: Vector },
}

impl Planner<'_> {
    pub fn plan(&self, snapshot: &SnapshotEntry) -> Result<(Vec<Entry>, Vec<DeleteFile>)> {
        let (mut files, mut deletes, mut vectors) = (Vec::new(), Vec::new(), HashMap::new());
        for listed in self
            .reach
            .on_each(&self.root.now, self.manifests(snapshot)?, |it| self.read(it))?
            .into_iter()
            .flatten()
        {
            match listed {
                Listed::Data(entry) => files.push(entry),
                Listed::Deletes(file) => deletes.push(file),
                Listed::Vector { of, sequence, vector } => {
                    if vectors.insert(of, (sequence, vector)).is_some() {
                        return Err(corrupt("a file has two deletion vectors"));
                    }
                }
            }
        }
        for file in &mut files {
            file.vector = vectors
                .remove(&file.written)
                .filter(|(sequence, _)| file.sequence <= *sequence)
                .map(|it| it.1);
        }
        files.sort_by(|a, b| (a.sequence, &a.written).cmp(&(b.sequence, &b.written)));
        Ok((files, deletes))
    }

    fn manifests(&self, snapshot: &SnapshotEntry) -> Result<Vec<Manifest>> {
        let Some(list) = &snapshot.manifest_list else {
            let paths = snapshot
                .manifests
                .as_ref()
                .ok_or_else(|| corrupt("a snapshot has no manifests"))?;
            return Ok(paths
                .iter()
                .map(|path| Manifest { path: path.clone(), spec_id: None, sequence: 0 })
                .collect());
        };
        let mut manifests = Vec::new();
        each_in(&self.reach.file(&self.root.path(list))?.object, &[], |_, record| {
            refuse_a_key(&record)?;
            let (path, sequence) =
                (text(&record, "manifest_path")?, long(&record["sequence_number"]).unwrap_or(0));
            self.reach.hold(path.len() + size_of::<Manifest>())?;
            manifests.push(Manifest {
                path,
                spec_id: long(&record["partition_spec_id"]),
                sequence,
            });
            Ok(())
        })?;
        Ok(manifests)
    }

    fn read(&self, manifest: Manifest) -> Result<Vec<Listed>> {
        let (object, mut listed) =
            (self.reach.file(&self.root.path(&manifest.path))?.object, Vec::new());
        let wanted = Vec::from_iter(
            OF_A_FILE
                .into_iter()
                .chain(STATISTICS.into_iter().filter(|_| !self.reach.filter.is_empty())),
        );
        each_in(&object, &wanted, |its_spec_id, record| {
            if long(&record["status"]) != Some(DELETED) {
                let sequence = long(&record["sequence_number"]).unwrap_or(manifest.sequence);
                let file = self.listed(
                    &record["data_file"],
                    manifest.spec_id.or(its_spec_id).unwrap_or(0),
                    sequence,
                );
                listed.push(file.map_err(|error| error.at(&object.path))?);
            }
            Ok(())
        })?;
        Ok(listed)
    }

    fn listed(&self, file: &Json, spec_id: i64, sequence: i64) -> Result<Listed> {
        refuse_a_key(file)?;
        let (written, format) =
            (text(file, "file_path")?, text(file, "file_format")?.to_lowercase());
        let (path, of) =
            (self.root.path(&written), file["referenced_data_file"].as_str().map(str::to_owned));
        let fields = self.metadata.partition_fields(spec_id)?;
        let values =
            Vec::from_iter(file["partition"].as_object().into_iter().flat_map(|it| it.values()));
        let partition = format!("{spec_id} {values:?}");
        let deletes = match (long(&file["content"]).unwrap_or(0), &*format) {
            (0, "parquet") => {
                let values = Vec::from_iter(fields.iter().zip(values));
                let constant = |(field, value): &(&PartitionField, &Json)| {
                    Some((
                        field.source_id.filter(|_| field.transform == "identity")?.to_string(),
                        Json::clone(value),
                    ))
                };
                let constants = values.iter().filter_map(constant).collect();
                let bounds = self
                    .reach
                    .filter
                    .iter()
                    .map(|it| statistics::bounds(file, &values, it, self.columns))
                    .collect();
                let entry =
                    Entry { written, path, constants, bounds, vector: None, sequence, partition };
                return self.reach.hold(entry.bytes()).map(|()| Listed::Data(entry));
            }
            (1, "puffin") => {
                let number = |name: &str| long(&file[name]).and_then(|it| u64::try_from(it).ok());
                let (Some(of), Some(offset), Some(cardinality)) =
                    (of, number("content_offset"), number("record_count"))
                else {
                    return Err(corrupt("a deletion vector lacks its file or its place"));
                };
                self.reach.hold(BYTES_PER_DELETE_FILE)?;
                return Ok(Listed::Vector {
                    of,
                    sequence,
                    vector: Vector { place: Place::InAFile { path, offset }, cardinality },
                });
            }
            (1, "parquet") => Deletes::Positions { of },
            (2, "parquet") => {
                let ids = file["equality_ids"].as_array().filter(|it| !it.is_empty());
                let ids = ids.ok_or_else(|| corrupt("an equality delete names no column"))?.iter();
                let columns = ids.map(|id| {
                    schema::narrowed_to(long(id).unwrap_or(-1), self.columns, self.metadata)
                });
                let is_partitioned = fields.iter().any(|it| it.transform != "void");
                Deletes::Equal {
                    columns: columns.collect::<Result<_>>()?,
                    partition: is_partitioned.then_some(partition),
                }
            }
            (0..=2, other) => {
                return Err(unsupported(format_args!("files in the format {other:?}")));
            }
            (content, _) => {
                return Err(unsupported(format_args!("files of the content {content}")));
            }
        };
        self.reach.hold(BYTES_PER_DELETE_FILE)?;
        Ok(Listed::Deletes(DeleteFile { path, sequence, deletes }))
    }
}

/// Gives `each` record of an Avro file, with the id of the partition spec if the file's header has one.
fn each_in(
    object: &Object,
    wanted: &[&str],
    mut each: impl FnMut(Option<i64>, Json) -> Result<()>,
) -> Result<()> {
    const WHAT: &str = "it as Avro";
    let mut reader = object.decode(WHAT, || {
        Ok(ReaderBuilder::new().with_batch_size(256).build(Stream::new(object, 0))?)
    })?;
    let spec_id = reader
        .avro_header()
        .get("partition-spec-id")
        .and_then(|it| str::from_utf8(it).ok()?.parse().ok());
    let schema = reader.schema();
    let fields = Vec::from_iter(schema.fields().iter().map(|it| &**it));
    while let Some(batch) = object.decode(WHAT, || Ok(reader.next().transpose()?))? {
        each_record(&fields, &batch, wanted, |record| each(spec_id, record))?;
    }
    Ok(())
}

fn text(record: &Json, name: &'static str) -> Result<String> {
    record[name]
        .as_str()
        .map(str::to_owned)
        .ok_or_else(|| corrupt(format_args!("an entry has no {name}")))
}

fn refuse_a_key(record: &Json) -> Result<()> {
    match record["key_metadata"].as_str() {
        None | Some("") => Ok(()),
        Some(_) => Err(unsupported("encrypted files")),
    }
}
