//! Which rows of each file are gone. Every kind of delete is brought to positions before any row is compared.

use std::collections::{BTreeMap, HashMap, HashSet};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::NullBuffer;
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::DataType;
use diffgate_engine::Table;
use diffgate_support::Result;

use super::columns::{Column, Shape, Stored};
use super::data_file::DataFile;
use super::reach::Reach;
use super::{Entry, Snapshot, corrupt};

/// Beside its own bytes, in a map that has room to grow.
const BYTES_PER_DELETED_KEY: usize = 64;

/// One of Iceberg's.
pub(super) struct DeleteFile {
    pub path: String,
    pub sequence: i64,
    pub deletes: Deletes,
}

pub(super) enum Deletes {
    /// By a file's path and a position there. All may be known to be `of` one file.
    Positions { of: Option<String> },
    /// By the values of `columns`, each of which is narrowed to one field. With no `partition`, in all.
    Equal { columns: Vec<Column>, partition: Option<String> },
}

/// The deletes that go by the same columns.
struct EqualDeletes<'s> {
    columns: &'s [Column],
    converter: Option<RowConverter>,
    by_partition: HashMap<Option<&'s str>, Keys>,
}

#[derive(Default)]
struct Keys {
    /// Each with the sequence number of its last delete.
    sequences: HashMap<Box<[u8]>, i64>,
    latest: i64,
}

/// `files` are those of the snapshot's entries.
pub(super) fn apply(snapshot: &Snapshot, files: &mut [DataFile], reach: &Reach) -> Result<()> {
    let places = HashMap::<_, _>::from_iter(
        snapshot.files.iter().enumerate().map(|(at, it)| (&*it.written, at)),
    );
    let partitions = HashSet::<_>::from_iter(snapshot.files.iter().map(|it| &*it.partition));
    let mut equal = BTreeMap::new();
    for file @ DeleteFile { deletes, .. } in &snapshot.deletes {
        match deletes {
            Deletes::Positions { of }
                if of.as_ref().is_none_or(|it| places.contains_key(&**it)) =>
            {
                delete_positions(file, &snapshot.files, &places, files, reach)?;
            }
            Deletes::Equal { columns, partition }
                if partition.as_ref().is_none_or(|it| partitions.contains(&**it)) =>
            {
                let alike = equal.entry(Vec::from_iter(columns.iter().map(Column::signature)));
                let alike = alike.or_insert_with(|| EqualDeletes {
                    columns,
                    converter: None,
                    by_partition: HashMap::new(),
                });
                alike.add(file, partition.as_deref(), reach)?;
            }
            // Their files have been ruled out.
            Deletes::Positions { .. } | Deletes::Equal { .. } => {}
        }
    }
    let place = files.first().map(|it| it.version.path.clone()).unwrap_or_default();
    let each = |(entry, file): (&Entry, &mut DataFile)| {
        // A vector replaces any deletes by position.
        if let Some(vector) = &entry.vector {
            file.deleted = vector.read(reach)?;
        }
        equal.values().try_for_each(|deletes| deletes.apply(entry, file, reach))?;
        if file.deleted.max() >= Some((0..file.table.parts()).map(|it| file.rows_in(it)).sum()) {
            return Err(
                corrupt("it deletes a row that the file does not have").at(&file.version.path)
            );
        }
        reach.hold(file.deleted.serialized_size())
    };
    reach.on_each(&place, snapshot.files.iter().zip(files).collect(), each).map(drop)
}

fn delete_positions(
    of: &DeleteFile,
    entries: &[Entry],
    places: &HashMap<&str, usize>,
    files: &mut [DataFile],
    reach: &Reach,
) -> Result<()> {
    let named = |name: &str, of| Column {
        stored_names: vec![name.into()],
        ..Column::inner(name, Shape::Plain(of))
    };
    let (path, position) = (named("file_path", DataType::Utf8), named("pos", DataType::Int64));
    let deletes = DataFile::open(&of.path, reach)?;
    deletes.read_all(
        &[(&path, &DataType::Utf8View), (&position, &DataType::Int64)],
        |_, columns| {
            for row in
                columns[0].as_string_view().iter().zip(columns[1].as_primitive::<Int64Type>())
            {
                let (Some(path), Some(position @ 0..)) = row else {
                    return Err(corrupt("a delete lacks its file or its position")
                        .at(&deletes.version.path));
                };
                if let Some(&at) =
                    places.get(path).filter(|&&at| entries[at].sequence <= of.sequence)
                {
                    files[at].deleted.insert(position as u64);
                }
            }
            reach.workspace.watch().check()
        },
    )
}

impl<'s> EqualDeletes<'s> {
    fn add(&mut self, of: &DeleteFile, partition: Option<&'s str>, reach: &Reach) -> Result<()> {
        let (file, columns) = (DataFile::open(&of.path, reach)?, self.columns);
        let schema = file.table.schema();
        if columns.iter().any(|it| Stored::new(schema.fields()).position_of(it).is_none()) {
            return Err(
                corrupt("a delete file lacks a column by which it deletes").at(&file.version.path)
            );
        }
        let keys = self.by_partition.entry(partition).or_default();
        keys.latest = keys.latest.max(of.sequence);
        read_keys(&file, columns, |_, leaves| {
            let converter = match &mut self.converter {
                Some(converter) => converter,
                none => none.insert(RowConverter::new(
                    leaves.iter().map(|it| SortField::new(it.data_type().clone())).collect(),
                )?),
            };
            let rows: Rows = converter.convert_columns(leaves)?;
            reach.hold(rows.size() + rows.num_rows() * BYTES_PER_DELETED_KEY)?;
            for row in &rows {
                let sequence = keys.sequences.entry(row.as_ref().into()).or_insert(of.sequence);
                *sequence = of.sequence.max(*sequence);
            }
            reach.workspace.watch().check()
        })
    }

    /// Only a later commit deletes a row by its values.
    fn apply(&self, entry: &Entry, file: &mut DataFile, reach: &Reach) -> Result<()> {
        let scopes =
            [None, Some(&*entry.partition)].into_iter().filter_map(|it| self.by_partition.get(&it));
        let scopes = Vec::from_iter(scopes.filter(|keys| keys.latest > entry.sequence));
        let Some(converter) = self.converter.as_ref().filter(|_| !scopes.is_empty()) else {
            return Ok(());
        };
        let mut deleted = std::mem::take(&mut file.deleted);
        read_keys(file, self.columns, |first, leaves| {
            let is_deleted = |key: &[u8]| {
                scopes.iter().any(|keys| keys.sequences.get(key) > Some(&entry.sequence))
            };
            let rows = converter.convert_columns(leaves)?;
            deleted.extend(
                (first..).zip(&rows).filter(|(_, row)| is_deleted(row.as_ref())).map(|(at, _)| at),
            );
            reach.workspace.watch().check()
        })?;
        file.deleted = deleted;
        Ok(())
    }
}

fn read_keys(
    file: &DataFile,
    columns: &[Column],
    mut each: impl FnMut(u64, &[ArrayRef]) -> Result<()>,
) -> Result<()> {
    let fields = Vec::from_iter(columns.iter().map(Column::field));
    let wanted = Vec::from_iter(columns.iter().zip(fields.iter().map(|it| it.data_type())));
    file.read_all(&wanted, |first, arrays| {
        each(first, &arrays.iter().map(leaf).collect::<Result<Vec<_>>>()?)
    })
}

/// The one field at the bottom of some structs, which is NULL wherever one of those is.
fn leaf(array: &ArrayRef) -> Result<ArrayRef> {
    let Some(member) = array.as_struct_opt().and_then(|it| it.columns().first()) else {
        return Ok(array.clone());
    };
    let nulls = NullBuffer::union(array.nulls(), member.nulls());
    leaf(&make_array(member.to_data().into_builder().nulls(nulls).build()?))
}
