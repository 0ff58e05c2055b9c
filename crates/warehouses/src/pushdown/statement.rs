//! The one query of a pushdown.
//!
//! Its rows have a sign, then slots, then counts. A leftover has its side's sign and its cells. One
//! more row has the sign 0 and the totals.
//!
//! Rows are cancelled on their values. No hash stands in for a row, so nothing can collide.

use diffgate_engine::{A, B, SideId, Totals};

use crate::relation::{Narrowed, Relation};
use crate::sql::{ALIAS, Dialect, fill};

pub(super) const SIGNS: [i64; 2] = [1, -1];
pub(super) const TOTALS: usize = 8;

pub(super) struct Statement {
    dialect: &'static Dialect,
    /// Callers' queries, each given once.
    with: Vec<String>,
    from: [String; 2],
    is_distinct: bool,
    /// Each side's SQL for a column of their union. Those that travel come first.
    pub slots: Vec<[Option<String>; 2]>,
    compared: Vec<usize>,
    keys: Vec<usize>,
}

/// From the counts of the last row.
pub(super) fn totals(counts: [u64; TOTALS]) -> Totals {
    let [rows_a, keys_a, nulls_a, rows_b, keys_b, nulls_b, shared_keys, uneven_keys] = counts;
    Totals {
        rows: [rows_a, rows_b],
        distinct_keys: [keys_a, keys_b],
        null_keys: [nulls_a, nulls_b],
        shared_keys,
        uneven_keys,
        primary_key: None,
    }
}

impl Statement {
    pub fn new(
        relations: [&Relation; 2],
        narrowed: &[Narrowed; 2],
        is_distinct: bool,
    ) -> Statement {
        let mut with = Vec::new();
        let from = [(A, "diffgate_a"), (B, "diffgate_b")].map(|(side, name)| {
            let from = narrowed[side].and(None);
            if !relations[side].source.subject.is_a_query() {
                return from;
            }
            with.push(format!("{name} as (select * from {from})"));
            format!("{name} {ALIAS}")
        });
        let (dialect, (slots, compared, keys)) =
            (relations[A].source.connection.dialect, Default::default());
        Statement { dialect, with, from, is_distinct, slots, compared, keys }
    }

    /// Adds a pair's identities, and returns their slot.
    pub fn compare(&mut self, identities: [String; 2], is_key: bool) -> usize {
        let wanted = identities.map(Some);
        let slot = self.slots.iter().position(|slot| *slot == wanted).unwrap_or_else(|| {
            self.slots.push(wanted);
            self.slots.len() - 1
        });
        self.compared.push(slot);
        self.keys.extend(is_key.then_some(slot));
        slot
    }

    /// The first `travelling` slots are returned. No two rows of a side agree in the `unique` ones.
    pub fn sql(&self, travelling: usize, unique: Option<&[usize]>) -> String {
        let travelling = Vec::from_iter(0..travelling);
        let (leftovers, totals) = match unique {
            Some(unique) => (self.unmatched(&travelling, unique), self.totals_of_unique_keys()),
            None => (self.surplus(), self.totals()),
        };
        let with = match self.with.is_empty() {
            true => String::new(),
            false => format!("with {} ", self.with.join(", ")),
        };
        let no_totals = list(0..TOTALS, ", ", |at| format!("null as t{at}"));
        format!(
            "{with}select * from (select sign_of, {}, {no_totals} from {leftovers} \
             union all select 0, {}, {totals}) r",
            names(&travelling),
            list(&travelling, ", ", |_| "null".into()),
        )
    }

    /// Among the copies of a row, those by which one side outnumbers the other.
    fn surplus(&self) -> String {
        let copies = format!("partition by {}", names(&self.compared));
        let (surplus, wanted) = match self.is_distinct {
            true => (format!("min(sign_of) over ({copies}) + max(sign_of) over ({copies})"), "1"),
            false => (format!("sum(sign_of) over ({copies})"), "abs(surplus)"),
        };
        let both = self.both(&Vec::from_iter(0..self.slots.len()));
        format!(
            "(select r.*, row_number() over ({copies} order by sign_of) as nth from (\
                select r.*, {surplus} as surplus from ({both}) r\
             ) r where surplus * sign_of > 0) r where nth <= {wanted}"
        )
    }

    fn totals(&self) -> String {
        let sum = |of: String| fill(self.dialect.as_bigint, &format!("coalesce(sum({of}), 0)"));
        let count = |when: &str| format!("count(case when {when} then 1 end)");
        let of_sides = list(["in_a", "in_b"], ", ", |rows| {
            let nulls = sum(format!("{rows} * has_null"));
            format!("{}, {}, {nulls}", sum(rows.into()), count(&format!("{rows} > 0")))
        });
        format!(
            "{of_sides}, {}, {} from (\
                select {} as in_a, {} as in_b, case when {} then 1 else 0 end as has_null \
                from ({}) r group by {}\
             ) r",
            count("in_a > 0 and in_b > 0"),
            count("in_a > 0 and in_b > 0 and in_a <> in_b"),
            count("sign_of > 0"),
            count("sign_of < 0"),
            self.has_a_null_key(),
            self.both(&self.keys),
            names(&self.keys),
        )
    }

    /// With unique keys, a join finds the leftovers in a third of the time that sorting takes.
    fn unmatched(&self, travelling: &[usize], unique: &[usize]) -> String {
        let [a, b] = [A, B].map(|side| {
            let its = (0..self.slots.len()).filter(|&at| self.slots[at][side].is_some());
            self.one(side, &Vec::from_iter(its))
        });
        let halves = list([(A, "a"), (B, "b")], " union all ", |(side, name)| {
            let cells = list(travelling, ", ", |&at| match self.slots[at][side] {
                Some(_) => format!("{name}.c{at} as v{at}"),
                None => format!("null as v{at}"),
            });
            format!("select {name}.sign_of as sign, {cells}")
        });
        format!(
            "(select sign as sign_of, {} from ({a}) a full join ({b}) b on {} \
              cross join lateral ({halves}) r where sign is not null and ({})) r",
            list(travelling, ", ", |at| format!("v{at} as c{at}")),
            list(unique, " and ", |at| format!("a.c{at} = b.c{at}")),
            list(&self.compared, " or ", |at| format!("a.c{at} is distinct from b.c{at}")),
        )
    }

    /// The shared keys are left to be worked out from the leftovers.
    fn totals_of_unique_keys(&self) -> String {
        let [a, b] = [A, B].map(|side| {
            let (is_null, keys) = (self.has_a_null_key(), self.one(side, &self.keys));
            format!(
                "select count(*) as n, count(case when {is_null} then 1 end) as m from ({keys}) r"
            )
        });
        format!("a.n, a.n, a.m, b.n, b.n, b.m, 0, 0 from ({a}) a, ({b}) b")
    }

    fn has_a_null_key(&self) -> String {
        list(&self.keys, " or ", |at| format!("c{at} is null"))
    }

    fn both(&self, slots: &[usize]) -> String {
        list([A, B], " union all ", |side| self.one(side, slots))
    }

    fn one(&self, side: SideId, slots: &[usize]) -> String {
        let cell =
            |&at: &usize| format!("{} as c{at}", self.slots[at][side].as_deref().unwrap_or("null"));
        let (sign, from) = (SIGNS[side], &self.from[side]);
        format!("select {sign} as sign_of, {} from {from}", list(slots, ", ", cell))
    }
}

fn names(slots: &[usize]) -> String {
    list(slots, ", ", |at| format!("c{at}"))
}

fn list<T>(items: impl IntoIterator<Item = T>, between: &str, sql: impl Fn(T) -> String) -> String {
    Vec::from_iter(items.into_iter().map(sql)).join(between)
}
