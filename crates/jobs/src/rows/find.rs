//! Looking up one key among the stored rows, by the digests that are stored beside them.

use arrow_array::RecordBatch;
use diffgate_diff::result::RowItem;
use diffgate_diff::{Code, Problem};
use diffgate_engine::{Cell, KeyReading, Kind, Rows};
use diffgate_files::{checksum, damaged};
use diffgate_support::Result;

use super::{KEY_FILE_ROWS, StoredRows, key_file_name};

pub enum Lookup {
    /// Of a repeated key, the first stored row.
    Found(Kind, Box<RowItem>),
    UnchangedOrAbsent,
    /// Some differing rows were not stored, and it may be among them.
    NotStored,
}

impl StoredRows {
    /// Fails unless a key of so many `values` can be looked up.
    pub fn check_lookup(&self, values: usize) -> Result<(), Problem> {
        let keys = &self.layout().keys;
        let why = match keys.len() {
            0 => "this job's rows have no key. Run it with `on`, on sides that can be compared"
                .to_owned(),
            _ if self.hides_any(keys.iter()) => {
                "this job's key is redacted, and cannot be looked up".to_owned()
            }
            columns if columns == values => return Ok(()),
            _ => format!("give `key` once for each of {keys:?}, in that order"),
        };
        Err(Code::InvalidRequest.problem(why))
    }

    /// About what [`StoredRows::find`] takes.
    pub fn bytes_to_find(&self) -> usize {
        self.bytes_for_a_page(1) + KEY_FILE_ROWS * size_of::<u64>()
    }

    pub fn find(&self, key: &[String]) -> Result<Lookup> {
        let readings = self.layout().key_readings();
        let digest = KeyReading::digest(&readings, key);
        let mut place = match self.manifest.key_files.is_empty() {
            true => self.place_among_the_rows(|keys| {
                KeyReading::digests(&readings, keys).iter().position(|&it| it == digest)
            })?,
            false => self.place_in_the_key_files(digest)?,
        };
        if place.is_none() && !readings.iter().zip(key).all(|(reading, text)| reading.reads(text)) {
            place = self.place_among_the_rows(|keys| {
                (0..keys.num_rows()).position(|row| is_shown_as(key, keys, row))
            })?;
        }
        for kind in Kind::ALL {
            let stored = self.stored_count(kind.into());
            if let Some(offset) = place.filter(|&place| place < stored) {
                let item = self.page(kind.into(), offset, 1)?.pop().ok_or_else(damaged)?;
                return Ok(Lookup::Found(kind, Box::new(item)));
            }
            place = place.map(|place| place - stored);
        }
        let is_cut = |kind: Kind| self.stored_count(kind.into()) < self.total_count(kind.into());
        Ok(if Kind::ALL.into_iter().any(is_cut) {
            Lookup::NotStored
        } else {
            Lookup::UnchangedOrAbsent
        })
    }

    /// Among all stored rows, one kind after the other.
    fn place_in_the_key_files(&self, digest: u64) -> Result<Option<u64>> {
        for (nth, file) in self.manifest.key_files.iter().enumerate() {
            let bytes = self.folder.get(&key_file_name(nth))?;
            if checksum(&bytes) != file.checksum {
                return Err(damaged());
            }
            if let Some(at) = bytes.as_chunks().0.iter().position(|it| *it == digest.to_le_bytes())
            {
                return Ok(Some((nth * KEY_FILE_ROWS + at) as u64));
            }
        }
        Ok(None)
    }

    /// The same, by reading the rows. `find` is given the keys of each batch.
    fn place_among_the_rows(
        &self,
        find: impl Fn(&RecordBatch) -> Option<usize>,
    ) -> Result<Option<u64>> {
        let (layout, mut before) = (self.layout(), 0);
        for rows in Kind::ALL.into_iter().flat_map(|kind| self.range(kind.into(), 0, u64::MAX)) {
            let Rows { kind, sides, .. } = rows?;
            let keys = Vec::from_iter(
                layout.keys.iter().filter_map(|it| layout.position(kind.side(), it)),
            );
            let keys = sides[kind.side()].as_ref().ok_or_else(damaged)?.batch.project(&keys)?;
            if let Some(at) = find(&keys) {
                return Ok(Some(before + at as u64));
            }
            before += keys.num_rows() as u64;
        }
        Ok(None)
    }
}

fn is_shown_as(texts: &[String], keys: &RecordBatch, row: usize) -> bool {
    let cells = keys.columns().iter().zip(keys.schema_ref().fields());
    cells.zip(texts).all(|((array, field), text)| match Cell::at(array, field, row) {
        Cell::Null => text.is_empty(),
        cell => cell.to_text() == *text,
    })
}
