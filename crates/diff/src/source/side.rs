//! One side of a job, from the request to its rows: a source, and what the request does to it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use diffgate_engine::{
    ColumnDefinition, Definition, Notation, Rules, Side, SideId, Type, Warning, loosely_equal,
};
use diffgate_files::{NullSpellings, Workspace};
use diffgate_support::{Reservation, Result};

use super::{PinnedSource, Shape, Source, Surroundings};
use crate::result::Input;

pub(crate) struct PlannedSide {
    pub source: Box<dyn Source>,
    pub shape: Shape,
}

pub(crate) struct PinnedSide {
    id: SideId,
    pub source: Box<dyn PinnedSource>,
    shape: Shape,
}

pub(crate) struct OpenSide {
    pub id: SideId,
    pub source: Box<dyn PinnedSource>,
    /// What the engine is given. Its table is replaced by fetched rows, leftovers or a snapshot.
    pub side: Side,
    /// The same, before any of that.
    as_opened: Side,
    /// Those of the `null_values` that are bare on either side, and those that are NULL in quotes here.
    pub(super) nulls: NullSpellings,
    pub(super) rows_fetched: u64,
    /// For what tells its leftovers from its other rows.
    pub(super) room: Option<Reservation>,
    pub warnings: Vec<Warning>,
}

impl PlannedSide {
    pub fn pin(self, id: SideId, surroundings: Surroundings) -> Result<Option<PinnedSide>> {
        let PlannedSide { source, shape } = self;
        let source = source.pin(&shape, surroundings).map_err(|error| error.at(id))?;
        Ok(source.map(|source| PinnedSide { id, source, shape }))
    }
}

impl PinnedSide {
    pub fn open(self, empty_is_null: bool, workspace: &Arc<Workspace>) -> Result<OpenSide> {
        let PinnedSide {
            id,
            mut source,
            shape: Shape { filter, select, mut exclude, rename, notation, rereading },
        } = self;
        let whole = source.open(empty_is_null, workspace).map_err(|error| error.at(id))?;
        if select.is_none() {
            exclude.extend(whole.exclude.iter().cloned());
        }
        let side = Side {
            filter,
            select,
            exclude,
            rename,
            rereading: rereading.or(whole.rereading.clone()),
            notation: notation.or(whole.notation),
            ..whole
        };
        let (nulls, rows_fetched, room, warnings) = Default::default();
        Ok(OpenSide {
            id,
            source,
            as_opened: side.clone(),
            side,
            nulls,
            rows_fetched,
            room,
            warnings,
        })
    }
}

impl OpenSide {
    /// Whether its table has been replaced, since its columns were a guess that has not been proven.
    pub fn confirm_columns(&mut self, workspace: &Workspace) -> Result<bool> {
        let confirmed =
            self.source.confirm_columns(workspace).map_err(|error| error.at(self.id))?;
        let Some(table) = confirmed else { return Ok(false) };
        (self.side.table, self.as_opened.table) = (table.clone(), table);
        Ok(true)
    }

    /// Fails if a warehouse cannot filter or order it as it is asked to.
    pub fn check(&self) -> Result<()> {
        let checked = self.source.relation().map_or(Ok(()), |it| it.check(&self.side));
        checked.map_err(|error| error.at(self.id))
    }

    /// Those of its source, whatever the request does to them.
    pub fn column_names(&self) -> Vec<String> {
        self.as_opened.table.schema().fields().iter().map(|it| it.name().clone()).collect()
    }

    /// Applies `change` to the side as it was opened, and as it is now.
    pub fn reshape(&mut self, change: impl Fn(&mut Side)) {
        [&mut self.side, &mut self.as_opened].into_iter().for_each(change);
    }

    /// Its source's, with only the columns that are left, and under the names that they have in the end.
    pub fn definition(&self) -> Result<Option<Definition>> {
        let Some(Definition { columns, primary_key }) = self.source.definition() else {
            return Ok(None);
        };
        let new_names = HashMap::<_, _>::from_iter(self.as_opened.old_and_new_names()?);
        let renamed = columns.iter().filter_map(|column| {
            Some(ColumnDefinition { name: new_names.get(&column.name)?.clone(), ..column.clone() })
        });
        // A key keeps a column that is not left, so that the rest of it cannot pass for a key.
        let new_name = |old: &String| new_names.get(old).unwrap_or(old).clone();
        let primary_key = primary_key.as_ref().map(|key| key.iter().map(new_name).collect());
        Ok(Some(Definition { columns: renamed.collect(), primary_key }))
    }

    /// The caller's `null_values` that some cell has. `None` for a source that takes none.
    pub fn null_values(&self) -> Option<Vec<&String>> {
        let takes_them = self.source.is_a_grid() && self.source.snapshot().is_none();
        takes_them.then(|| self.nulls.bare.union(&self.nulls.quoted).collect())
    }

    /// Whether it has a `timestamp` column, and no zone has been named for that.
    pub fn has_unplaced_times(&self) -> bool {
        let is_zoneless = |field: &Arc<_>| Type::of(field) == Some(Type::Timestamp);
        self.side.rereading.time_zone.is_none()
            && self.side.table.schema().fields().iter().any(is_zoneless)
    }

    pub fn has_a_selection(&self) -> bool {
        self.as_opened.select.is_some()
    }

    /// Whether `select` and `exclude` leave the source's column of this very name.
    pub fn reads(&self, column: &str) -> bool {
        let (schema, chosen) = (self.as_opened.table.schema(), self.as_opened.chosen_columns());
        chosen.into_iter().flatten().any(|at| schema.field(at).name() == column)
    }

    pub fn ignores(&self, column: &str, rules: &Rules) -> bool {
        let names = self.as_opened.new_names(&[column.to_owned()]).unwrap_or_default();
        names.iter().any(|name| rules.ignore_columns.iter().any(|it| loosely_equal(it, name)))
    }

    /// Whether the request names a column of its files, and so shows that their first row has names.
    pub fn has_a_column_named_in(&self, rules: &Rules) -> bool {
        let Side { filter, select, exclude, rename, .. } = &self.as_opened;
        let mut names = (rules.named_columns().chain(select.iter().flatten()).chain(exclude))
            .chain(rename.iter().map(|(old, _)| old))
            .chain(filter.iter().map(|condition| &condition.column));
        // A number or a date may have been copied from a first row of data.
        names.any(|name| name.contains(char::is_alphabetic) && self.source.has_in_a_header(name))
    }

    /// What `named` columns, and those redacted when the side's run was kept, are called in the end.
    pub fn redacted(&self, named: &[String]) -> Result<Vec<String>> {
        let kept = self.source.snapshot().into_iter().flat_map(|snapshot| &snapshot.redacted);
        match Vec::from_iter(named.iter().chain(kept).cloned()) {
            names if names.is_empty() => Ok(names),
            names => self.side.new_names(&names).map_err(|error| error.at(self.id)),
        }
    }

    /// `notations` are those that the engine has found for its columns.
    pub fn describe(&self, notations: &[(String, Notation)]) -> Input {
        let rows_fetched = self.source.relation().map(|_| self.rows_fetched);
        Input { rows_fetched, ..self.source.describe() }.with_notations(notations)
    }
}

/// A quoted one of the `null_values` is text if either side also has it bare. This must come before
/// any row is read.
pub(crate) fn settle_nulls(sides: &mut [OpenSide], workspace: &Workspace) -> Result<()> {
    for side in &mut *sides {
        side.nulls = side.source.null_spellings(workspace).map_err(|error| error.at(side.id))?;
    }
    let bare = BTreeSet::from_iter(sides.iter().flat_map(|side| side.nulls.bare.clone()));
    for side in sides {
        side.warnings.extend(side.source.settle_nulls(&bare));
        // A run has lost the difference already, and so passes on what it was kept with.
        if side.source.snapshot().is_none() {
            side.nulls.quoted.retain(|value| !bare.contains(value));
            side.nulls.bare = bare.clone();
        }
    }
    Ok(())
}
