//! What a comparison will ask of its sides, worked out from their schemas alone.
//!
//! With this, a source that can filter, choose columns or cancel rows itself need send less.

use std::collections::HashSet;

use crate::context::Context;
use crate::filter::Predicate;
use crate::pairing::Pairing;
use crate::plan::Plan;
use crate::redact::Redaction;
use crate::shape::{shape, with_unique_names};
use crate::stages::review::Brief;
use crate::view::View;
use crate::*;

/// Two columns whose cells are compared. One is missing only under [`OnSchemaMismatch::Differ`].
#[derive(Debug, Clone)]
pub struct ComparedPair {
    pub name: String,
    /// Positions in the sides' tables.
    pub columns: [Option<usize>; 2],
    /// In a set, every column is a key.
    pub is_key: bool,
    /// Whether an option makes some different values of these columns one key.
    pub is_loosened: bool,
    /// Whether its text is compared without regard to letter case or spaces.
    pub is_folded: bool,
    pub ground: Ground,
}

/// What the cells of both columns are read as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ground {
    /// Exact numbers, or booleans.
    Number,
    Single,
    Double,
    Instant,
    Time,
    Text,
    Binary,
    Uuid,
    Json,
    /// Each cell is what its own type makes it.
    None,
    Other,
}

/// A filter's condition, with its values read as its column's type.
#[derive(Debug, Clone)]
pub struct Test {
    /// The position in the table.
    pub column: usize,
    pub operator: Operator,
    /// `None` for a value that is no boolean, finite number, instant, text or bytes.
    pub operands: Vec<Option<Cell<'static>>>,
}

pub struct Outline {
    pub schema: SchemaDiff,
    /// The keys, then the other pairs. `None` if no rows are to be compared.
    pub pairs: Option<Vec<ComparedPair>>,
}

/// Reads no row.
pub fn outline(sides: &[Side; 2], rules: &Rules) -> Result<Outline> {
    let sides = crate::reread::both(sides.clone(), rules)?;
    Context::with_no_room(|context| {
        let warnings = &mut Vec::new();
        let mut view = |side: SideId| {
            let unfiltered = Side { filter: Vec::new(), ..sides[side].clone() };
            View::new(context, side, unfiltered, false, warnings)
        };
        let views = [view(A)?, view(B)?];
        let schemas = views.each_ref().map(|view| view.schema.clone());
        let pairing = Pairing::new(&schemas, rules.match_columns, &rules.ignore_columns)?;
        let redaction = Redaction::new(&rules.redact, &pairing, &schemas)?;
        let schema = pairing.schema_diff();
        let plan = Plan::new(&pairing, &schema, &views, rules, warnings)?;
        if let Some(plan) = &plan {
            Brief::new(&pairing, &views, plan, rules, &redaction)?;
        }
        let pairs = plan.map(|plan| {
            let pairs = plan.pairs.into_iter().map(|pair| ComparedPair {
                columns: [A, B].map(|it| Some(views[it].sources[pair.columns[it].as_ref()?.index])),
                is_loosened: pair.is_loosened(),
                is_folded: pair.leniency.fold != Fold::default(),
                ground: pair.ground(),
                is_key: pair.is_key,
                name: pair.name,
            });
            pairs.collect()
        });
        Ok(Outline { schema, pairs })
    })
}

/// These are for a table whose columns have names of their own, and types.
impl Side {
    /// The table's columns that `select` or `exclude` leave.
    pub fn chosen_columns(&self) -> Result<Vec<usize>> {
        Ok(shape(self, &with_unique_names(&self.table.schema(), A, &mut Vec::new()))?.0)
    }

    /// For each column that is left, its name in the table and its name in the end.
    pub fn old_and_new_names(&self) -> Result<Vec<(String, String)>> {
        let fields = with_unique_names(&self.table.schema(), A, &mut Vec::new());
        let (sources, shaped) = shape(self, &fields)?;
        let both = sources.into_iter().zip(shaped.fields());
        Ok(both.map(|(at, new)| (fields[at].name().clone(), new.name().clone())).collect())
    }

    /// What the table's columns of these names are called in the end, if they are left.
    pub fn new_names(&self, old: &[String]) -> Result<Vec<String>> {
        let table = self.table.schema();
        let (sources, shaped) = shape(self, &with_unique_names(&table, A, &mut Vec::new()))?;
        let old = HashSet::<_>::from_iter(old.iter().map(|name| loose_name(name)));
        let is_named = |at: usize| old.contains(&loose_name(table.field(at).name()));
        let named =
            sources.into_iter().zip(shaped.fields()).filter(|(source, _)| is_named(*source));
        Ok(named.map(|(_, field)| field.name().clone()).collect())
    }

    /// One for each condition of the filter.
    pub fn tests(&self) -> Result<Vec<Test>> {
        Ok(Predicate::all(self, false)?.into_iter().map(Test::from).collect())
    }
}
