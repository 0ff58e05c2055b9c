//! Clusters that are planted in seeded tables are found, and scattered changes give none.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::*;
use arrow_select::filter::filter_record_batch;
use fastrand::Rng;

use crate::*;

const TABLES: u64 = 100;
const HOUR: i64 = 3600;

struct Row {
    id: i64,
    region: u32,
    tenant: u32,
    coupon: Option<u32>,
    at: i64,
    amount: f64,
}

/// Its columns' names, and whether a row is inside.
type Plant = (&'static [&'static str], Box<dyn Fn(&Row) -> bool>);

#[test]
fn planted_clusters_are_found() {
    let missed = Vec::from_iter((0..TABLES).filter(|&seed| {
        let random = &mut Rng::with_seed(seed);
        let (rows, kind) = (rows(random), random.choice(Kind::ALL).unwrap());
        let (columns, is_inside) = plant(seed, &rows, random);
        // From a tenth of its rows to all of them, and up to a third as many again anywhere.
        let inside = rows.iter().filter(|row| is_inside(row)).count() as f64;
        let rate = (0.1 + random.f64()).max(40.0 / inside).min(1.0);
        let noise = random.f64() / 3.0 * rate * inside / rows.len() as f64;
        let differs = Vec::from_iter(
            rows.iter().map(|row| random.f64() < if is_inside(row) { rate } else { noise }),
        );

        let Some(found) = clusters(&rows, &differs, kind).into_iter().next() else { return true };
        let table = table_of(&rows, &differs, Kind::Changed, A);
        let passes = rows_that_pass(&Side { filter: found.filter.clone(), ..table }).unwrap();
        let count = |is_meant: &dyn Fn(usize) -> bool| {
            (0..rows.len()).filter(|&at| is_meant(at)).count() as f64
        };
        let (passing, both) =
            (count(&|at| passes[at]), count(&|at| passes[at] && is_inside(&rows[at])));
        let share = count(&|at| passes[at] && differs[at]) / count(&|at| differs[at]);
        assert!(
            (found.inside as f64 / found.examined as f64 - share).abs() < 0.06,
            "{seed}: {found:?}"
        );
        assert!((found.base_share - passing / rows.len() as f64).abs() < 0.04, "{seed}: {found:?}");

        let named = HashSet::<_>::from_iter(found.filter.iter().map(|it| it.column.as_str()));
        let is_the_plant = named == HashSet::from_iter(columns.iter().copied())
            && both >= 0.8 * passing.max(inside);
        !(found.kind == kind && is_the_plant)
    }));
    assert!(missed.len() <= 5, "missed in the tables {missed:?}");
}

#[test]
fn scattered_differences_give_none() {
    let alarms = Vec::from_iter((TABLES..2 * TABLES).filter(|&seed| {
        let random = &mut Rng::with_seed(seed);
        let (rows, kind) = (rows(random), random.choice(Kind::ALL).unwrap());
        let rate = random.choice([0.002, 0.01, 0.05, 0.3, 0.9]).unwrap();
        !clusters(&rows, &Vec::from_iter(rows.iter().map(|_| random.f64() < rate)), kind).is_empty()
    }));
    assert!(alarms.len() <= 2, "false alarms in the tables {alarms:?}");
}

fn rows(random: &mut Rng) -> Vec<Row> {
    let (regions, count) = (random.u32(4..9), random.i64(1500..5000));
    let row = |id| Row {
        id,
        region: random.u32(..regions),
        // A few tenants have most of the rows.
        tenant: (random.f64().powi(2) * 40.0) as u32,
        coupon: (random.usize(..8) > 0).then(|| random.u32(..5)),
        at: random.i64(0..30 * 24 * HOUR),
        amount: (random.f64() * 1e5).round() / 100.0,
    };
    (0..count).map(row).collect()
}

fn plant(seed: u64, rows: &[Row], random: &mut Rng) -> Plant {
    let &Row { region, tenant, .. } = random.choice(rows).unwrap();
    let (start, hours) = (random.i64(0..24 * 24) * HOUR, random.i64(24..6 * 24));
    let (low, first) = (random.f64() * 850.0, random.i64(0..1200));
    let is_in_time = move |row: &Row| (start..start + hours * HOUR).contains(&row.at);
    match seed % 8 {
        0 => (&["region"], Box::new(move |row| row.region == region)),
        1 => (&["tenant"], Box::new(move |row| row.tenant == tenant)),
        2 => (&["coupon"], Box::new(|row| row.coupon.is_none())),
        3 => (&["at"], Box::new(is_in_time)),
        4 => (&["amount"], Box::new(move |row| (low..low + 150.0).contains(&row.amount))),
        5 => (&["id"], Box::new(move |row| (first..first + 300).contains(&row.id))),
        6 => (
            &["region", "coupon"],
            Box::new(move |row| (row.region, row.coupon) == (region, Some(2))),
        ),
        _ => (
            &["region", "at"],
            Box::new(move |row| row.region == region && row.at >= 22 * 24 * HOUR),
        ),
    }
}

fn clusters(rows: &[Row], differs: &[bool], kind: Kind) -> Vec<Cluster> {
    let rules = Rules { mode: Mode::Join(vec!["id".into()]), limit: Some(1), ..Rules::default() };
    let (engine, sides) = (
        Engine::new(NonZeroUsize::MIN, 1, 256 << 20),
        [A, B].map(|it| table_of(rows, differs, kind, it)),
    );
    engine.compare(sides, None, &rules, &Resources::unpooled(), &mut Vec::new()).unwrap().clusters
}

fn table_of(rows: &[Row], differs: &[bool], kind: Kind, side: SideId) -> Side {
    let all = || rows.iter();
    let columns: [(_, ArrayRef); 7] = [
        ("id", Arc::new(Int64Array::from_iter_values(all().map(|row| row.id)))),
        (
            "region",
            Arc::new(StringArray::from_iter_values(all().map(|row| format!("r{}", row.region)))),
        ),
        ("tenant", Arc::new(UInt32Array::from_iter_values(all().map(|row| row.tenant)))),
        (
            "coupon",
            Arc::new(StringArray::from_iter(all().map(|row| Some(format!("c{}", row.coupon?))))),
        ),
        ("at", Arc::new(TimestampSecondArray::from_iter_values(all().map(|row| row.at)))),
        ("amount", Arc::new(Float64Array::from_iter_values(all().map(|row| row.amount)))),
        (
            "flag",
            Arc::new(BooleanArray::from_iter(
                differs.iter().map(|&it| Some(it && kind == Kind::Changed && side == B)),
            )),
        ),
    ];
    let is_there = BooleanArray::from_iter(differs.iter().map(|&it| Some(!it || kind.has(side))));
    let batch =
        filter_record_batch(&RecordBatch::try_from_iter(columns).unwrap(), &is_there).unwrap();
    Side::whole(Arc::new(MemoryTable::new(batch.schema(), vec![batch])))
}
