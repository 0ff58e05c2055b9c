//! A side that is a path: a file, a folder or a glob, unless it proves to be a lake table.

use std::collections::BTreeSet;
use std::sync::Arc;

use diffgate_engine::{DecimalMark, Definition, Notation, Side, Table, Warning};
use diffgate_files::{
    Commit, Dataset, FileOptions, Format, Lake, Location, NullSpellings, PinnedFiles, Workspace,
};
use diffgate_support::{ErrorKind, Result};

use super::lake::PinnedLake;
use super::{PinnedSource, Shape, Source, Surroundings};
use crate::Reads;
use crate::omissions::{FirstRows, SetAside};
use crate::result::Input;

pub(crate) struct Files {
    pub location: Location,
    pub options: FileOptions,
    pub commit: Commit,
}

struct Pinned {
    format: Format,
    options: FileOptions,
    /// Opening turns the one into the other.
    unopened: Option<PinnedFiles>,
    dataset: Option<Dataset>,
}

impl Source for Files {
    fn note_reads(&self, reads: &mut Reads) {
        reads.add(&self.location);
    }

    fn pin(
        self: Box<Self>,
        shape: &Shape,
        surroundings: Surroundings,
    ) -> Result<Option<Box<dyn PinnedSource>>> {
        // Looking for a log takes calls to the store, which a plain file is spared.
        let is_likely_plain = self.commit == Commit::Newest && self.location.looks_like_files();
        if !is_likely_plain && let Some(lake) = self.as_a_lake(shape, surroundings)? {
            return Ok(Some(lake));
        }
        let Files { location, options, .. } = &*self;
        match PinnedFiles::new(location.clone(), options, &shape.plain_filter(), shape.notation, surroundings.workspace) {
            Err(error) if is_likely_plain && error.kind == ErrorKind::SourceUnreadable => {
                self.as_a_lake(shape, surroundings)?.ok_or(error).map(Some)
            }
            Err(error) => Err(error),
            Ok(_) if self.commit != Commit::Newest => Err(ErrorKind::InvalidRequest
                .error("`version` and `as_of` need a Delta or Iceberg table, and this has the log of neither")
                .at(location.path())),
            Ok(files) => Ok(Some(Box::new(Pinned { format: files.format(), options: self.options, unopened: Some(files), dataset: None }))),
        }
    }
}

impl Files {
    fn as_a_lake(
        &self,
        shape: &Shape,
        surroundings: Surroundings,
    ) -> Result<Option<Box<dyn PinnedSource>>> {
        let Some(lake) = Lake::at(&self.location, &self.commit, surroundings.reach(shape))? else {
            return Ok(None);
        };
        let name = self.location.path().to_owned();
        if self.options.misfit(Format::Parquet).is_some()
            || self.options.format.is_some_and(|it| it != Format::Parquet)
        {
            let detail = "this is a Delta or Iceberg table, which takes no `format`, `table` or `read`. Leave those out";
            return Err(ErrorKind::InvalidRequest.error(detail).at(name));
        }
        Ok(Some(Box::new(PinnedLake { lake, catalog: None, name })))
    }
}

impl PinnedSource for Pinned {
    fn open(&mut self, empty_is_null: bool, workspace: &Arc<Workspace>) -> Result<Side> {
        self.options.csv.empty_is_null = empty_is_null;
        let files =
            self.unopened.take().ok_or_else(|| ErrorKind::Internal.error("it is open already"))?;
        let dataset = self.dataset.insert(files.open(&self.options, workspace)?);
        let decimal = dataset.settles_the_decimal_mark().then_some(DecimalMark::Point);
        let customary_decimal = match dataset.detected().delimiter {
            Some(b',') => Some(DecimalMark::Point),
            Some(b';') => Some(DecimalMark::Comma),
            _ => None,
        };
        let notation = Notation { decimal, day_first: None };
        Ok(Side { notation, customary_decimal, ..Side::whole(dataset.table.clone()) })
    }

    fn describe(&self) -> Input {
        self.dataset.as_ref().map_or(Input::new(self.format.name()), Input::of_files)
    }

    fn set_aside(&self) -> Vec<SetAside> {
        self.dataset.iter().flat_map(Dataset::omissions).map(SetAside::ByFiles).collect()
    }

    fn guesses_columns(&self) -> bool {
        self.dataset.as_ref().is_some_and(Dataset::guesses_columns)
    }

    fn confirm_columns(&mut self, workspace: &Workspace) -> Result<Option<Arc<dyn Table>>> {
        let Some(dataset) = &mut self.dataset else { return Ok(None) };
        Ok(dataset.confirm_columns(workspace)?.then(|| dataset.table.clone()))
    }

    fn check_packing(&self) -> Result<()> {
        self.dataset.as_ref().map_or(Ok(()), Dataset::check_packing)
    }

    fn definition(&self) -> Option<&Definition> {
        self.dataset.as_ref()?.definition()
    }

    fn is_a_grid(&self) -> bool {
        self.format.is_a_grid()
    }

    fn first_rows(&self) -> FirstRows {
        FirstRows::new(&Vec::from_iter(self.dataset.iter().flat_map(Dataset::omissions)))
    }

    fn has_in_a_header(&self, name: &str) -> bool {
        self.dataset.as_ref().is_some_and(|dataset| dataset.has_in_a_file(name))
    }

    fn null_spellings(&self, workspace: &Workspace) -> Result<NullSpellings> {
        self.dataset
            .as_ref()
            .map_or(Ok(NullSpellings::default()), |it| it.null_spellings(workspace))
    }

    fn settle_nulls(&self, bare: &BTreeSet<String>) -> Vec<Warning> {
        self.dataset.iter().for_each(|dataset| dataset.settle_nulls(bare));
        Vec::new()
    }
}
