//! A side that is a Delta or Iceberg table: in a catalog, or at a path that has turned out to be one.

use std::collections::BTreeSet;
use std::sync::Arc;

use diffgate_engine::Side;
use diffgate_files::{Catalog, Commit, Lake, Reach, Workspace};
use diffgate_support::Result;

use super::{PinnedSource, Shape, Source, Surroundings};
use crate::Reads;
use crate::omissions::SetAside;
use crate::result::Input;

pub(crate) struct InACatalog {
    pub catalog: Arc<Catalog>,
    pub table: String,
    pub commit: Commit,
}

pub(super) struct PinnedLake {
    pub lake: Lake,
    /// The catalog and the table, or else the path.
    pub catalog: Option<String>,
    pub name: String,
}

impl<'j> Surroundings<'j> {
    pub(super) fn reach(self, shape: &Shape) -> Reach<'j> {
        Reach::new(self.stores, self.held, shape.plain_filter(), self.workspace)
    }
}

impl Source for InACatalog {
    fn note_reads(&self, reads: &mut Reads) {
        reads.sources.insert(self.catalog.name.clone());
    }

    fn pin(
        self: Box<Self>,
        shape: &Shape,
        surroundings: Surroundings,
    ) -> Result<Option<Box<dyn PinnedSource>>> {
        let lake = Lake::in_a_catalog(
            &self.catalog,
            &self.table,
            &self.commit,
            surroundings.reach(shape),
        )?;
        Ok(Some(Box::new(PinnedLake {
            lake,
            catalog: Some(self.catalog.name.clone()),
            name: self.table,
        })))
    }
}

impl PinnedSource for PinnedLake {
    fn open(&mut self, _: bool, _: &Arc<Workspace>) -> Result<Side> {
        Ok(Side::whole(self.lake.table.clone()))
    }

    fn describe(&self) -> Input {
        let Lake { format, version, files, .. } = &self.lake;
        let (catalog, table) = (self.catalog.clone(), Some(self.name.clone()));
        Input {
            catalog,
            table,
            version: Some(version.clone()),
            ..Input::new(format).with_files(files)
        }
    }

    fn set_aside(&self) -> Vec<SetAside> {
        self.lake.omissions.iter().cloned().map(SetAside::ByFiles).collect()
    }

    fn stores_reached(&self) -> BTreeSet<String> {
        self.lake.stores.clone()
    }
}
