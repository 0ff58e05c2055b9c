//! From the tables that were found to those of the suite, each with its order or its reason for none.

use std::collections::BTreeSet;

use diffgate_diff::request::Side;
use diffgate_diff::{Code, DiffRequest, Fitting, Order, Problem};
use diffgate_files::Workspace;
use diffgate_support::{Reservation, Resources, Use};
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::listing::Finder;
use crate::options::{OwnOptions, raw};
use crate::planner::{Planner, Subject};
use crate::{Record, State, Tally};

pub(crate) const MOST_TABLES: usize = 10_000;
pub(crate) const OWN_LABELS: [&str; 2] = ["suite", "table"];
const MOST_ORDER_BYTES: usize = 64 << 20;
const MOST_AT_ONCE: u16 = 32;
const MOST_EXCLUDED_NAMES: usize = 1000;
/// What a table takes, here and on its way to the job database.
const COPIES_OF_A_REQUEST: usize = 3;
const BYTES_PER_TABLE: usize = 2 << 10;

pub struct Plan {
    /// By name.
    pub tables: Vec<PlannedTable>,
    pub tally: Tally,
    /// The first of the names that `include` or `exclude` has left out.
    pub excluded: Vec<String>,
    /// How many tables may be queued or running. More would only wait for a session.
    pub at_once: u16,
    pub room: Reservation,
}

pub struct PlannedTable {
    pub record: Record,
    /// For a pending one.
    pub order: Option<TableOrder>,
}

/// It has been checked. As text, its request takes the least room.
pub struct TableOrder {
    request: Box<RawValue>,
    fitting: Fitting,
}

/// A table of either side, before the request has had its say.
pub(crate) struct Found {
    /// Pending if both sides have it.
    pub record: Record,
    pub sides: [Option<Side>; 2],
    pub fitting: Fitting,
    /// Whether it is in the suite when there is no `include`.
    pub is_wanted: bool,
}

/// One that is in the suite.
pub(crate) type Chosen<'o> = (Found, Option<&'o OwnOptions<'o>>);

impl TableOrder {
    /// On a server, its job is labelled with its `suite` and its table.
    pub fn into_order(self, within: Option<(Uuid, &str)>) -> Result<Order, Problem> {
        let mut request = DiffRequest::parse(self.request.get().as_bytes())?;
        if let Some((suite, table)) = within {
            let values = [suite.to_string(), table.chars().take(200).collect()];
            request
                .labels
                .get_or_insert_default()
                .extend(OWN_LABELS.map(String::from).into_iter().zip(values));
        }
        Ok(Order { request, fitting: Some(self.fitting), ..Order::default() })
    }
}

impl Planner<'_> {
    /// Blocks while it lists the tables. It reads no row.
    pub fn plan(&self, resources: &Resources) -> Result<Plan, Problem> {
        let workspace = &Workspace::new(resources.clone());
        let found = match &self.subject {
            Subject::Places(places) => self.find_tables(places, workspace),
            Subject::Dbt { connection, files } => self.find_models(connection, files, workspace),
        };
        let (mut chosen, others) = self.choose(found.map_err(Problem::in_full)?);
        if chosen.len() > MOST_TABLES {
            return Err(Code::ResourceExhausted.problem(format!(
                "there are {} tables, and a suite may have {MOST_TABLES}. Split it with `include`",
                chosen.len()
            )));
        }
        chosen.sort_by(|(a, _), (b, _)| a.record.table.name.cmp(&b.record.table.name));
        self.check_new_models(&mut chosen, resources)?;
        self.check_names(&chosen, &others, resources)?;
        let mut excluded = Vec::from_iter(
            others.into_iter().filter(|it| it.is_wanted).map(|it| it.record.table.name),
        );

        let is_of_dbt = self.request.dbt.is_some();
        let mut tally =
            Tally::new(is_of_dbt, is_of_dbt && self.include.is_none(), excluded.len() as u64);
        let (mut tables, mut room, mut bytes) =
            (Vec::new(), resources.memory.nothing(Use::Requests), 0);
        let sources = self.reads().sources;
        for (mut found, own) in chosen {
            let is_pending = found.record.table.state == State::Pending;
            let order = is_pending.then(|| self.order(&found, own, &sources)).transpose();
            let order = order
                .inspect_err(|problem| found.record.fail(&problem.to_string()))
                .unwrap_or_default();
            let size = order.as_ref().map_or(0, |it| it.request.get().len());
            bytes += size;
            if bytes > MOST_ORDER_BYTES {
                let detail =
                    "the tables' requests come to over 64 MiB. Move long options under `tables`";
                return Err(Code::ResourceExhausted.problem(detail));
            }
            room.grow(COPIES_OF_A_REQUEST * size + BYTES_PER_TABLE, &resources.watch)?;
            tally.add(&found.record);
            tables.push(PlannedTable { record: found.record, order });
        }
        excluded.truncate(MOST_EXCLUDED_NAMES);
        let at_once =
            self.connections().iter().map(|it| it.max_connections).fold(MOST_AT_ONCE, u16::min);
        Ok(Plan { tables, tally, excluded, at_once, room })
    }

    /// Applies `tables`, `include` and `exclude`. Also gives the tables that are left out.
    fn choose(&self, found: Vec<Found>) -> (Vec<Chosen<'_>>, Vec<Found>) {
        let names = Vec::from_iter(found.iter().map(|it| &*it.record.table.name));
        let (finder, mut own_options) = (Finder::new(&names), vec![None; found.len()]);
        // A name that finds no table is a misspelling, or a table that both sides have lost.
        let mut unknown = Vec::new();
        for own in &self.options.tables {
            match finder.find(own.name).map(|at| own_options[at].replace(own)) {
                Some(None) => {}
                Some(Some(_)) => {
                    unknown.push((own.name.to_owned(), "`tables` names this table twice"))
                }
                None if own.is_skipped => {}
                None => unknown
                    .push((own.name.to_owned(), "`tables` names it, but there is no such table")),
            }
        }
        let known = found.iter().flat_map(names_of);
        let unlisted = self.include.as_ref().map(|it| it.unknown_names(known)).unwrap_or_default();
        unknown.extend(
            unlisted
                .into_iter()
                .map(|name| (name, "`include` names it, but there is no such table")),
        );

        let (mut chosen, mut others) = (Vec::new(), Vec::new());
        for (mut table, own) in found.into_iter().zip(own_options) {
            let is_included = self
                .include
                .as_ref()
                .map_or(table.is_wanted, |it| names_of(&table).any(|name| it.take(name)));
            if !is_included || names_of(&table).any(|name| self.exclude.take(name)) {
                // dbt need not have built it again.
                let [a, b] = table.sides;
                let sides =
                    if a.is_some() && self.request.dbt.is_some() { [a, None] } else { [a, b] };
                others.push(Found { sides, ..table });
                continue;
            } else if own.is_some_and(|it: &OwnOptions| it.is_skipped) {
                table.record.skip("Skipped by the request");
            } else if table.record.table.state == State::Skipped
                && self.request.dbt.is_none()
                && self.names(&table)
            {
                table.record.fail(&table.record.table.summary.clone());
            }
            chosen.push((table, own));
        }
        for (name, why) in unknown {
            let mut record = Record::new(&name, None);
            record.fail(why);
            chosen.push((
                Found { record, sides: [None, None], fitting: Fitting::default(), is_wanted: true },
                None,
            ));
        }
        (chosen, others)
    }

    /// Whether `include` asks for that very table.
    fn names(&self, table: &Found) -> bool {
        self.include.iter().any(|patterns| names_of(table).any(|name| patterns.name(name)))
    }

    fn order(
        &self,
        found: &Found,
        own: Option<&OwnOptions>,
        sources: &BTreeSet<String>,
    ) -> Result<TableOrder, Problem> {
        let mut request =
            self.options.request(own, found.sides.clone().map(Option::unwrap_or_default))?;
        request.labels = self.request.labels.clone();
        let required = own.map(|it| it.columns.clone()).unwrap_or_default();
        let fitting = Fitting { required, ..found.fitting.clone() };
        let order = Order { request, fitting: Some(fitting.clone()), ..Order::default() };
        if !self.differ.prepare(&order)?.reads().sources.is_subset(sources) {
            return Err(Code::SourceNotAllowed.problem("a link leads from it to another store"));
        }
        Ok(TableOrder { request: raw(&order.request)?, fitting })
    }
}

fn names_of(found: &Found) -> impl Iterator<Item = &String> {
    [&found.record.table.name].into_iter().chain(&found.record.table.name_b)
}
