//! Giving a table's request a key, or making it do without one.

use diffgate_engine::{A, B, SchemaDiff, SideId};

use super::names::Columns;
use crate::DiffRequest;
use crate::request::{Duplicates, Limits, Mode, On, SchemaDetail, Side};

impl DiffRequest {
    /// What can be checked before the table is known.
    pub(crate) fn provisional(mut self) -> DiffRequest {
        if self.is_to_be_a_set() {
            self.ignore_columns = None;
            self.make_a_set(&SchemaDiff::default());
        } else if self.lacks_a_key() {
            self.on = Some(On::Auto);
        }
        if self.judges_declarations() {
            self.schema_detail.get_or_insert(SchemaDetail::Declared);
        }
        self
    }

    pub(crate) fn is_to_be_a_set(&self) -> bool {
        let counts_distinct_rows =
            self.mode.is_none() && self.duplicates == Some(Duplicates::Distinct);
        self.on.is_none() && (self.mode == Some(Mode::Set) || counts_distinct_rows)
    }

    pub(crate) fn lacks_a_key(&self) -> bool {
        self.on.is_none() && matches!(self.mode, None | Some(Mode::Join))
    }

    pub(crate) fn judges_declarations(&self) -> bool {
        self.gate.iter().flat_map(|it| &it.schema).any(|levels| levels.declared.is_some())
    }

    /// The first of the `keys` whose columns are all compared, or else `auto`.
    pub(crate) fn choose_a_key(
        &mut self,
        keys: impl Iterator<Item = Vec<String>>,
        schemas: &SchemaDiff,
    ) {
        let (paired, ignored) =
            (Columns::paired(schemas), self.ignore_columns.as_deref().unwrap_or_default());
        let compared = |name: &String| paired.find(name).filter(|name| !ignored.contains(name));
        let key =
            keys.filter(|key| !key.is_empty()).find_map(|key| key.iter().map(compared).collect());
        self.on = Some(key.map_or(On::Auto, On::Columns));
    }

    /// Excludes the ignored columns, and drops what else a set cannot take. Gives the names of that.
    pub(crate) fn make_a_set(&mut self, schemas: &SchemaDiff) -> Vec<String> {
        (self.mode, self.on) = (Some(Mode::Set), None);
        for name in self.ignore_columns.take().iter().flatten() {
            self.exclude(name, schemas);
        }
        let options = [
            ("tolerance", self.tolerance.take().is_some()),
            ("tolerance_pct", self.tolerance_pct.take().is_some()),
            ("time_tolerance_seconds", self.time_tolerance_seconds.take().is_some()),
            ("ignore_case", self.ignore_case.take() == Some(true)),
            ("ignore_spaces", self.ignore_spaces.take() == Some(true)),
            ("column_rules", self.column_rules.take().is_some()),
            ("accept", self.accept.take().is_some()),
            ("in_flight", self.in_flight.take().is_some()),
        ];
        let mut dropped =
            Vec::from_iter(options.iter().filter(|it| it.1).map(|it| it.0.to_owned()));
        // The limits that are left could let through what the others were to stop, so all go.
        if let Some(gate) =
            self.gate.as_mut().filter(|it| it.fail.iter().chain(&it.warn).any(need_a_key))
        {
            dropped.extend(gate.fail.take().map(|_| "gate.fail".to_owned()));
            dropped.extend(gate.warn.take().map(|_| "gate.warn".to_owned()));
        }
        dropped
    }

    /// From whichever side has the column, which goes by `name` in the end.
    fn exclude(&mut self, name: &String, schemas: &SchemaDiff) {
        let pair = schemas.paired_names.iter().find(|pair| pair[A] == *name);
        let own_name = |side: SideId| {
            let single = || schemas.only_in[side].iter().map(|(it, _)| it).find(|it| *it == name);
            pair.map(|pair| &pair[side]).or_else(single)
        };
        // A name that neither side has stays, for the engine to refuse.
        let unknown = (own_name(A).or(own_name(B)).is_none()).then_some(name);
        for (id, side) in [(A, &mut self.a), (B, &mut self.b)] {
            if let (Some(side), Some(name)) = (side, own_name(id).or(unknown)) {
                side.leave_out(name);
            }
        }
    }
}

impl Side {
    fn leave_out(&mut self, new_name: &String) {
        let renamed = self
            .rename
            .iter_mut()
            .flat_map(|all| all.extract_if(.., |_, new| new == new_name))
            .next();
        let name = renamed.map_or(new_name.clone(), |(old, _)| old);
        match &mut self.select {
            Some(names) => names.retain(|it| *it != name),
            None => self.exclude.get_or_insert_default().push(name),
        }
    }
}

fn need_a_key(Limits { changed, columns, duplicate_keys, null_keys, .. }: &Limits) -> bool {
    changed.or(*duplicate_keys).or(*null_keys).is_some() || columns.is_some()
}
