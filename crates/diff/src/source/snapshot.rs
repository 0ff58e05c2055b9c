//! A snapshot: Parquet files of a side's rows, and a record of how its cells were read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use diffgate_engine::{CellFormat, Engine, MemoryTable, Notation, Piece, Rereading, Side, Zone};
use diffgate_files::{KeptFolder, ParquetWriter, Workspace, checksum};
use diffgate_support::{ErrorKind, Result};
use diffgate_warehouses::Reading;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{OpenSide, Surroundings};
use crate::omissions::FirstRows;
use crate::request::DecimalMark;

/// Of the record and its files together. From 2, the files have checksums, and the source's
/// recovered columns. From 3, the cells may have to be reread.
const FORMAT_VERSION: u32 = 3;
/// A snapshot that needs no more has this version, so that older workers can still read it.
const PLAIN_VERSION: u32 = 2;

/// Stored with each run, so a new field needs a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    version: u32,
    pub rows: u64,
    files: usize,
    /// One for each file, in the order of their names. The first format has none.
    #[serde(default)]
    checksums: Vec<u32>,
    /// Whether the source was CSV or a sheet, and whether its `""` was read as NULL.
    pub(super) is_of_a_grid: bool,
    pub(super) empty_is_null: bool,
    pub(super) has_an_order: bool,
    #[serde(rename = "dialect")]
    notation: KeptNotation,
    #[serde(rename = "column_dialects")]
    column_notations: Vec<KeptNotation>,
    #[serde(rename = "customary_mark")]
    customary_decimal: Option<DecimalMark>,
    /// Their values are in the files, and stay hidden in every diff that reads those.
    #[serde(default)]
    pub(crate) redacted: Vec<String>,
    /// The details of the source's `partly_hidden` warnings, which hold for its copy too.
    #[serde(default)]
    pub(crate) hidden: Vec<String>,
    #[serde(default)]
    pub(super) first_rows: FirstRows,
    /// The `null_values` that were text in quotes, and those that were NULL in quotes.
    #[serde(default)]
    pub(super) bare_nulls: BTreeSet<String>,
    #[serde(default)]
    pub(super) quoted_nulls: BTreeSet<String>,
    /// The source's `read.formats`, by the columns' names here, and its `read.time_zone`.
    #[serde(default)]
    formats: BTreeMap<String, String>,
    #[serde(default)]
    time_zone: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct KeptNotation {
    day_first: Option<bool>,
    decimal: Option<DecimalMark>,
}

impl OpenSide {
    /// Reads the source once, into a snapshot. That takes its place, so what is compared is what is kept.
    pub fn keep(
        &mut self,
        engine: &Engine,
        surroundings: Surroundings,
        job: Reading,
    ) -> Result<Snapshot> {
        self.fetch_whole(job)?;
        let checksums = Mutex::new(BTreeMap::new());
        let keep = |Piece { place: [part, nth], batches }| {
            let Some(file) = encoded(&batches)? else { return Ok(()) };
            checksums.lock().insert([part, nth], checksum(&file));
            surroundings.tracks.keep(&format!("{part:010}-{nth:06}.parquet"), file)
        };
        let copied = engine.copy(self.side.clone(), job.rules, job.resources, &keep)?;
        let checksums = checksums.into_inner();
        let snapshot = Snapshot {
            version: if copied.rereading.is_empty() { PLAIN_VERSION } else { FORMAT_VERSION },
            rows: copied.rows,
            files: checksums.len(),
            checksums: checksums.into_values().collect(),
            is_of_a_grid: self.source.is_a_grid(),
            empty_is_null: job.rules.null_equals_empty,
            has_an_order: self.source.has_an_order(),
            notation: self.side.notation.into(),
            column_notations: copied.notations.into_iter().map(Into::into).collect(),
            customary_decimal: self.side.customary_decimal.map(Into::into),
            redacted: Vec::new(),
            hidden: Vec::new(),
            first_rows: self.source.first_rows().shortened(),
            bare_nulls: self.nulls.bare.clone(),
            quoted_nulls: self.nulls.quoted.clone(),
            formats: copied
                .rereading
                .formats
                .into_iter()
                .map(|(name, it)| (name, it.to_string()))
                .collect(),
            time_zone: copied.rereading.time_zone.map(|zone| zone.name().to_owned()),
        };
        self.warnings.extend(copied.warnings);
        self.side = snapshot.open(&surroundings.tracks.kept()?, surroundings.workspace)?;
        Ok(snapshot)
    }
}

/// `None` for rows that have no columns. Parquet cannot count those, and nothing compares them.
fn encoded(batches: &[RecordBatch]) -> Result<Option<Vec<u8>>> {
    let Some(first) = batches.first().filter(|it| it.num_columns() > 0) else { return Ok(None) };
    let file = ParquetWriter::new(Vec::new(), first.schema()).and_then(|mut writer| {
        writer.write_row_group(batches)?;
        writer.finish()
    });
    file.map(Some)
        .map_err(|error| ErrorKind::Internal.error("the snapshot cannot be written").quoting(error))
}

impl Snapshot {
    pub(super) fn lacks_recovered_columns(&self) -> bool {
        self.version < 2
    }

    pub(super) fn open(&self, folder: &KeptFolder, workspace: &Arc<Workspace>) -> Result<Side> {
        let Some(rereading) = self.rereading().filter(|_| self.version <= FORMAT_VERSION) else {
            return Err(ErrorKind::Unavailable.error("a later release of diffgate kept it"));
        };
        let table = match self.files {
            0 => Arc::new(MemoryTable::new(Arc::new(Schema::empty()), Vec::new())),
            files => folder.table(files, &self.checksums, workspace)?,
        };
        Ok(Side {
            notation: self.notation.into(),
            column_notations: self.column_notations.iter().map(|&it| it.into()).collect(),
            customary_decimal: self.customary_decimal.map(Into::into),
            rereading,
            ..Side::whole(table)
        })
    }

    fn rereading(&self) -> Option<Rereading> {
        let formats =
            self.formats.iter().map(|(name, it)| Some((name.clone(), CellFormat::named(it).ok()?)));
        let time_zone =
            self.time_zone.as_deref().map_or(Some(None), |it| Zone::named(it).map(Some))?;
        Some(Rereading { formats: formats.collect::<Option<_>>()?, time_zone })
    }
}

impl From<Notation> for KeptNotation {
    fn from(Notation { day_first, decimal }: Notation) -> KeptNotation {
        KeptNotation { day_first, decimal: decimal.map(Into::into) }
    }
}

impl From<KeptNotation> for Notation {
    fn from(KeptNotation { day_first, decimal }: KeptNotation) -> Notation {
        Notation { day_first, decimal: decimal.map(Into::into) }
    }
}
