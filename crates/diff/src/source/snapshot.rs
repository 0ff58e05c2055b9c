//! A track's runs: Parquet files of a side's rows, and a record of how its cells were read.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arrow_schema::Schema;
use diffgate_engine::{
    Dialect, Engine, ErrorKind, MemoryTable, Mode, Piece, Result, Rules, Side, Warning,
    is_recovered, loosely_equal,
};
use diffgate_files::{KeptFolder, NullSpellings, ParquetWriter, Workspace};
use diffgate_warehouses::Job;
use serde::{Deserialize, Serialize};

use super::{Opened, on};
use crate::omissions::{FirstRows, PARTLY_HIDDEN};
use crate::request::{DecimalMark, RunName};

/// Of the record and its files together. From 2, the files have the source's recovered columns.
const FORMAT_VERSION: u32 = 2;

/// Where runs are kept, as one job sees it. The calls block.
pub trait Tracks: Sync {
    /// The run's files stay until the job ends, even if it is pruned.
    fn find(&self, track: &str, run: RunName) -> Result<Option<Run>>;

    /// Stores one file of the job's own snapshot, durably.
    fn keep(&self, name: &str, bytes: Vec<u8>) -> Result<()>;

    /// Where those files are.
    fn kept(&self) -> Result<KeptFolder>;
}

pub struct Run {
    pub track: String,
    pub number: u64,
    pub snapshot: Snapshot,
    pub folder: KeptFolder,
}

/// Stored with each run, so a new field needs a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    version: u32,
    pub rows: u64,
    files: u64,
    /// Whether the source was CSV or a sheet, and whether its `""` was read as NULL.
    pub(super) is_of_a_grid: bool,
    empty_is_null: bool,
    pub(super) has_an_order: bool,
    dialect: KeptDialect,
    column_dialects: Vec<KeptDialect>,
    customary_mark: Option<DecimalMark>,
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
    bare_nulls: BTreeSet<String>,
    #[serde(default)]
    quoted_nulls: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct KeptDialect {
    day_first: Option<bool>,
    decimal: Option<DecimalMark>,
}

impl Opened {
    /// What `named` columns, and those redacted when the side's run was kept, are called in the end.
    pub fn redacted(&self, named: &[String]) -> Result<Vec<String>> {
        let kept = self.run.iter().flat_map(|run| &run.snapshot.redacted);
        match Vec::from_iter(named.iter().chain(kept).cloned()) {
            names if names.is_empty() => Ok(names),
            names => self.side.new_names(&names).map_err(on(self.number)),
        }
    }

    /// Reads the source once, into a snapshot. That takes its place, so what is compared is what is kept.
    pub fn keep(
        &mut self,
        engine: &Engine,
        tracks: &dyn Tracks,
        workspace: &Arc<Workspace>,
        job: Job,
    ) -> Result<Snapshot> {
        self.fetch_whole(job)?;
        let files = AtomicU64::new(0);
        let copied = engine.copy(self.side.clone(), job.rules, job.watch, &|piece| {
            let Piece { place: [part, nth], batches } = piece;
            // Parquet cannot count rows that have no columns, and nothing compares them.
            let Some(first) = batches.first().filter(|it| it.num_columns() > 0) else {
                return Ok(());
            };
            let encoded = ParquetWriter::new(Vec::new(), first.schema()).and_then(|mut writer| {
                writer.write_row_group(&batches)?;
                writer.finish()
            });
            let encoded = encoded.map_err(|error| ErrorKind::Internal.error(error.to_string()))?;
            files.fetch_add(1, Relaxed);
            tracks.keep(&format!("{part:010}-{nth:06}.parquet"), encoded)
        })?;
        let snapshot = Snapshot {
            version: FORMAT_VERSION,
            rows: copied.rows,
            files: files.into_inner(),
            is_of_a_grid: self.files.as_ref().is_some_and(|it| it.format.is_a_grid())
                || self.run.as_ref().is_some_and(|it| it.snapshot.is_of_a_grid),
            empty_is_null: job.rules.null_equals_empty,
            has_an_order: self.has_an_order(),
            dialect: self.side.dialect.into(),
            column_dialects: copied.dialects.into_iter().map(Into::into).collect(),
            customary_mark: self.side.customary_mark.map(Into::into),
            redacted: Vec::new(),
            hidden: Vec::new(),
            first_rows: self.first_rows().shortened(),
            bare_nulls: self.nulls.bare.clone(),
            quoted_nulls: self.nulls.quoted.clone(),
        };
        self.warnings.extend(copied.warnings);
        self.side = snapshot.open(&tracks.kept()?, workspace)?;
        Ok(snapshot)
    }
}

impl Run {
    pub(super) fn open(&self, workspace: &Arc<Workspace>) -> Result<Side> {
        let side = self.snapshot.open(&self.folder, workspace);
        side.map_err(|error| error.at(format_args!("run {} of {:?}", self.number, self.track)))
    }

    pub(super) fn caveats(&self, empty_is_null: bool) -> Vec<Warning> {
        let (name, snapshot) = (format!("Run {} of {:?}", self.number, self.track), &self.snapshot);
        let has_lost_it = snapshot.is_of_a_grid && snapshot.empty_is_null && !empty_is_null;
        let empty_text = has_lost_it.then(|| Warning {
            code: "empty_kept_as_null",
            detail: format!(
                "{name} was kept without `\"null_equals_empty\": false`, so its empty text is NULL."
            ),
        });
        let hidden = snapshot.hidden.iter().map(|detail| Warning {
            code: PARTLY_HIDDEN,
            detail: format!("{name} was kept with this warning: {detail}"),
        });
        hidden.chain(empty_text).collect()
    }
}

/// The columns that one side has recovered, and that the other lacks only because an earlier
/// release kept it. Each comes with its warning. They are to be ignored, and are no mismatch.
pub(crate) fn columns_not_kept(opened: &[Opened], rules: &Rules) -> Result<Vec<(String, Warning)>> {
    let is_old = |side: &Opened| side.run.as_ref().is_some_and(|run| run.snapshot.version < 2);
    let (old, new) = match opened {
        [a, b] if is_old(a) => (a, b),
        [a, b] if is_old(b) => (b, a),
        _ => return Ok(Vec::new()),
    };
    let schema = new.side.table.schema();
    let recovered = schema.fields().iter().filter(|field| is_recovered(field));
    let recovered = Vec::from_iter(recovered.map(|field| field.name().clone()));
    let names = new.side.new_names(&recovered).map_err(on(new.number))?;

    let kept = old.side.table.schema();
    let keys = if let Mode::Join(keys) = &rules.mode { &keys[..] } else { &[] };
    let is_missing = |name: &String| {
        let mut known = kept.fields().iter().map(|field| field.name()).chain(keys);
        !known.any(|it| loosely_equal(it, name))
    };
    let with_a_warning = |name: String| {
        let detail = format!(
            "The column {name:?} is not compared, because the release that kept the other side \
             did not read such columns."
        );
        (name, Warning { code: "column_not_kept", detail })
    };
    Ok(names.into_iter().filter(is_missing).map(with_a_warning).collect())
}

impl Snapshot {
    pub(super) fn null_spellings(&self) -> NullSpellings {
        NullSpellings { bare: self.bare_nulls.clone(), quoted: self.quoted_nulls.clone() }
    }

    fn open(&self, folder: &KeptFolder, workspace: &Arc<Workspace>) -> Result<Side> {
        if self.version > FORMAT_VERSION {
            return Err(ErrorKind::SourceUnreadable.error("a later release of diffgate kept it"));
        }
        let table = match self.files {
            0 => Arc::new(MemoryTable::new(Arc::new(Schema::empty()), Vec::new())),
            files => folder.table(files, workspace)?,
        };
        Ok(Side {
            dialect: self.dialect.into(),
            column_dialects: self.column_dialects.iter().map(|&it| it.into()).collect(),
            customary_mark: self.customary_mark.map(Into::into),
            ..Side::whole(table)
        })
    }
}

impl From<Dialect> for KeptDialect {
    fn from(Dialect { day_first, decimal }: Dialect) -> KeptDialect {
        KeptDialect { day_first, decimal: decimal.map(Into::into) }
    }
}

impl From<KeptDialect> for Dialect {
    fn from(KeptDialect { day_first, decimal }: KeptDialect) -> Dialect {
        Dialect { day_first, decimal: decimal.map(Into::into) }
    }
}
