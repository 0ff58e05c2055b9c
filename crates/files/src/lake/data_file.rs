//! One Parquet file of a table, read by the table's columns.

use std::borrow::Cow;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use diffgate_engine::{Batches, Table};
use diffgate_support::{ErrorKind, Result};
use roaring::RoaringTreemap;
use serde_json::Value as Json;

use super::Entry;
use super::columns::{Column, Stored};
use super::conform::{conform, repeated, without_ids};
use super::reach::{Reach, Reached};
use crate::Version;
use crate::dataset::at_hand;
use crate::parquet::ParquetTable;
use crate::stores::MOST_FILES;

/// Beside its footer, which the workspace accounts for.
const BYTES_PER_FILE: usize = 1 << 10;

pub(super) struct DataFile {
    pub table: ParquetTable,
    pub version: Version,
    pub address: String,
    pub constants: Vec<(String, Json)>,
    /// The positions of the rows that are gone.
    pub deleted: RoaringTreemap,
}

/// A column, with the Arrow type that it is to have.
pub(super) type Wanted<'c> = (&'c Column, &'c DataType);

pub(super) fn open_all(
    entries: &[Entry],
    columns: &[Column],
    reach: &Reach,
) -> Result<Vec<DataFile>> {
    if entries.len() > MOST_FILES {
        let detail = "the table has more than 100,000 files, the limit. Rule some out with a `filter`, or compact it";
        return Err(ErrorKind::SourceUnreadable.error(detail));
    }
    reach.hold(entries.len() * BYTES_PER_FILE)?;
    let place = entries.first().map_or("", |it| &it.path);
    reach.on_each(place, entries.iter().collect(), |entry: &Entry| {
        let file =
            DataFile { constants: entry.constants.clone(), ..DataFile::open(&entry.path, reach)? };
        match Stored::new(file.table.schema().fields()).cannot_tell(columns) {
            true => Err(without_ids().at(&file.version.path)),
            false => Ok(file),
        }
    })
}

impl DataFile {
    pub fn open(path: &str, reach: &Reach) -> Result<DataFile> {
        let Reached { object, address } = reach.file(path)?;
        let (version, (constants, deleted)) = (object.version(), Default::default());
        Ok(DataFile {
            table: ParquetTable::open(at_hand(object)?)?,
            version,
            address,
            constants,
            deleted,
        })
    }

    pub fn rows_in(&self, part: usize) -> u64 {
        self.table.rows_in(part).unwrap_or(0) as u64
    }

    /// As [`Table::read`], with the deleted rows too.
    pub fn read<'a>(
        &'a self,
        part: usize,
        wanted: Vec<Wanted<'a>>,
        rows: Option<Cow<'a, [u32]>>,
    ) -> Result<Batches<'a>> {
        let schema = self.table.schema();
        let stored = Stored::new(schema.fields());
        let positions = Vec::from_iter(wanted.iter().map(|(column, _)| stored.position_of(column)));
        let mut own = Vec::from_iter(positions.iter().flatten().copied());
        own.sort_unstable();
        own.dedup();
        Ok(Box::new(self.table.read_rows(part, &own, rows)?.map(move |read| {
            let read = read?;
            let arrays =
                wanted.iter().zip(&positions).map(|(&(column, to), position)| match position {
                    Some(at) => conform(read.column(own.partition_point(|it| it < at)), column, to),
                    None => repeated(column, self.value_of(column), to, read.num_rows()),
                });
            let arrays = arrays
                .collect::<Result<Vec<ArrayRef>>>()
                .map_err(|error| error.at(&self.version.path))?;
            crate::unnamed_batch(arrays, read.num_rows())
        })))
    }

    /// Gives `each` batch of the whole file with the position of its first row.
    pub fn read_all(
        &self,
        wanted: &[Wanted],
        mut each: impl FnMut(u64, &[ArrayRef]) -> Result<()>,
    ) -> Result<()> {
        let mut first = 0;
        for part in 0..self.table.parts() {
            for batch in self.read(part, wanted.to_vec(), None)? {
                let batch = batch?;
                let plain = batch
                    .columns()
                    .iter()
                    .zip(wanted)
                    .map(|(array, (_, to))| crate::cast_exactly(array, to));
                each(first, &plain.collect::<Result<Vec<_>, _>>()?)?;
                first += batch.num_rows() as u64;
            }
        }
        Ok(())
    }

    fn value_of<'a>(&'a self, column: &'a Column) -> &'a Json {
        let constant = self.constants.iter().find(|(identity, _)| *identity == column.identity);
        constant.map_or(&column.default, |(_, value)| value)
    }
}
