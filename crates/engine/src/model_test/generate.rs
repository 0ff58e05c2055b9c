//! Random tables of plain values, and how they are given to the engine.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::*;
use arrow_schema::{Field, FieldRef, Schema};
use fastrand::Rng;

use super::review::Review;
use crate::*;

/// The order of the variants' contents is the contract's order of values.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Plain {
    Null,
    Cents(i64),
    Seconds(i64),
    Boolean(bool),
    Text(String),
    List(Vec<i64>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Domain {
    Whole,
    Cents,
    /// Too many digits for a float, and for 64 bits at most scales.
    Long,
    Days,
    Seconds,
    Boolean,
    Text,
    List,
    /// A list of two, held under the names `a` and `b`.
    Record,
}

#[derive(Debug)]
pub struct Column {
    pub name: String,
    pub domain: Domain,
    /// On each side. The first two of every flat domain are spellings in a CSV file.
    pub encodings: [usize; 2],
    /// How such a file writes days and decimals. The engine is told only the order of days.
    pub notations: [Notation; 2],
}

#[derive(Debug)]
pub struct Case {
    pub columns: Vec<Column>,
    pub rows: [Vec<Vec<Plain>>; 2],
    pub mode: Mode,
    pub cents_tolerance: i64,
    pub seconds_tolerance: i64,
    pub fold: Fold,
    pub null_equals_empty: bool,
    pub limit: Option<u64>,
    /// Whether A is filtered to the rows whose last column is not NULL.
    pub filtered: bool,
    pub review: Review,
}

impl Case {
    pub fn random(seed: u64, most_rows: usize) -> Case {
        use Domain::*;
        let random = &mut Rng::with_seed(seed);
        let notations = [(); 2].map(|()| Notation {
            day_first: [true, false].get(random.usize(..5)).copied(),
            decimal: (random.usize(..4) == 0).then_some(DecimalMark::Comma),
        });
        let columns: Vec<Column> = (0..random.usize(1..=5))
            .map(|at| Column {
                // Not in the columns' order, since duplicates are sorted in the names' order.
                name: format!("{}{at}", random.lowercase()),
                domain: random
                    .choice([Whole, Cents, Long, Days, Seconds, Boolean, Text, Text, List, Record])
                    .unwrap(),
                encodings: [random.usize(..8), random.usize(..8)],
                notations,
            })
            .collect();
        let keys = columns.iter().take(random.usize(1..=2)).map(|it| it.name.clone()).collect();
        let modes = [Mode::Set, Mode::DistinctSet, Mode::Ordered];
        let mode = modes.get(random.usize(..7)).cloned().unwrap_or(Mode::Join(keys));

        let row = |random: &mut Rng| columns.iter().map(|it| value(it.domain, random)).collect();
        let a: Vec<Vec<Plain>> = (0..random.usize(..=most_rows)).map(|_| row(random)).collect();
        let mut b = a.clone();
        for _ in 0..random.usize(..=most_rows) {
            let (at, column) = (random.usize(..=b.len()), random.usize(..columns.len()));
            match random.usize(..6) {
                0 => b.insert(at, row(random)),
                _ if at == b.len() => {}
                1 => drop(b.remove(at)),
                2 => b.push(b[at].clone()),
                _ => b[at][column] = value(columns[column].domain, random),
            }
        }
        if mode != Mode::Ordered && random.bool() {
            random.shuffle(&mut b);
        }

        let lenient = !matches!(mode, Mode::Set | Mode::DistinctSet) && random.bool();
        let case = Case {
            columns,
            rows: [a, b],
            mode,
            cents_tolerance: if lenient { random.i64(0..3) * 50 } else { 0 },
            seconds_tolerance: if lenient { random.i64(0..2) } else { 0 },
            fold: Fold { case: lenient && random.bool(), spaces: lenient && random.bool() },
            null_equals_empty: random.bool(),
            limit: random.bool().then(|| random.u64(0..4)),
            filtered: random.usize(..5) == 0,
            review: Review::default(),
        };
        Case { review: Review::random(&case, random), ..case }
    }

    pub fn with_one_key(rows: i64) -> Case {
        let column = |name: &str| Column {
            name: name.into(),
            domain: Domain::Cents,
            encodings: [2, 3],
            notations: Default::default(),
        };
        let row = |cents| vec![Plain::Cents(0), Plain::Cents(cents)];
        Case {
            columns: vec![column("key"), column("value")],
            rows: [
                (0..rows).map(|it| row(it * 2)).collect(),
                (0..rows + 7).map(|it| row(it * 3)).collect(),
            ],
            mode: Mode::Join(vec!["key".into()]),
            cents_tolerance: 50,
            seconds_tolerance: 0,
            fold: Fold::default(),
            null_equals_empty: false,
            limit: None,
            filtered: false,
            review: Review::default(),
        }
    }

    /// Every key is there twice, far apart. B has lost its first rows and a few more, has changed
    /// a few, and goes on for longer.
    pub fn in_the_same_order(rows: i64) -> Case {
        let row = |at, cents| vec![Plain::Cents(at % (rows / 2)), Plain::Cents(at % 4 + cents)];
        let edited = |at| (at % 997 > 0).then(|| row(at, if at % 499 == 0 { 100 } else { 0 }));
        let rows =
            [(0..rows).map(|at| row(at, 0)).collect(), (20..rows + 20).flat_map(edited).collect()];
        Case { rows, ..Case::with_one_key(0) }
    }

    /// Each key has so many `copies`, side by side. Nearly every row has changed, by more or less than
    /// the tolerance, and a few have moved in B.
    pub fn changed_in_place(rows: i64, copies: i64) -> Case {
        let row = |at, cents| vec![Plain::Cents(at / copies), Plain::Cents(at % 7 * 100 + cents)];
        let mut b = Vec::from_iter((0..rows).map(|at| row(at, at % 11 * 10)));
        (0..b.len()).step_by(331).for_each(|at| b.swap(at, at / 3));
        Case { rows: [(0..rows).map(|at| row(at, 0)).collect(), b], ..Case::with_one_key(0) }
    }

    pub fn rules(&self) -> Rules {
        let tolerance = |text: String| Tolerance::parse(&text).unwrap();
        Rules {
            mode: self.mode.clone(),
            leniency: Leniency {
                absolute: tolerance(format!("{}e-2", self.cents_tolerance)),
                percent: Tolerance::default(),
                seconds: tolerance(self.seconds_tolerance.to_string()),
                fold: self.fold,
            },
            null_equals_empty: self.null_equals_empty,
            limit: self.limit,
            ..self.review.rules(self)
        }
    }

    /// B's columns are reversed. `seed` decides where the batches end, and if they are heavy.
    pub fn sides(&self, seed: u64) -> [Side; 2] {
        let mut random = Rng::with_seed(seed);
        [A, B].map(|side| {
            let mut columns: Vec<_> = (self.columns.iter().enumerate())
                .map(|(at, column)| column.encode(side, self.rows[side].iter().map(|row| &row[at])))
                .collect();
            if side == B {
                columns.reverse();
            }
            let (fields, arrays): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
            let whole = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).unwrap();
            let (mut batches, mut start) = (Vec::new(), 0);
            while start < whole.num_rows() {
                let rows = random
                    .usize(..=whole.num_rows() / [2, 20][seed as usize % 2] + 1)
                    .min(whole.num_rows() - start);
                batches.push(whole.slice(start, rows));
                start += rows;
            }
            let filter = (self.filtered && side == A).then(|| Condition {
                column: self.columns.last().unwrap().name.clone(),
                operator: Operator::NotNull,
                values: Vec::new(),
            });
            let footprint = Footprint { held: random.usize(..2) * 600, per_row: 20 };
            let table = Arc::new(Heavy(MemoryTable::new(whole.schema(), batches), footprint));
            let notation = Notation { decimal: None, ..self.columns[0].notations[side] };
            Side { filter: filter.into_iter().collect(), notation, ..Side::whole(table) }
        })
    }
}

/// Under a tiny budget, its columns cannot all be read together. A read comes in two batches, of
/// which a scan's first holds dictionaries.
struct Heavy(MemoryTable, Footprint);

impl Table for Heavy {
    fn schema(&self) -> arrow_schema::SchemaRef {
        self.0.schema()
    }

    fn parts(&self) -> usize {
        self.0.parts()
    }

    fn footprint(&self, _: usize) -> Footprint {
        self.1
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        let batch = self.0.read(part, columns, rows)?.next().unwrap()?;
        let first = if rows.is_none() { as_dictionaries(&batch) } else { batch.clone() };
        let (rows, cut) = (batch.num_rows(), batch.num_rows() / 3);
        Ok(Box::new([first.slice(0, cut), batch.slice(cut, rows - cut)].into_iter().map(Ok)))
    }
}

/// Text changes its layout, as it does in a Parquet file's dictionary.
fn as_dictionaries(batch: &RecordBatch) -> RecordBatch {
    let encode = |(field, column): (&FieldRef, &ArrayRef)| {
        let keys = (0..column.len()).map(|at| column.is_valid(at).then_some(at as i32));
        let values = match column.as_string_view_opt() {
            Some(texts) => Arc::new(StringArray::from_iter(texts)),
            None => column.clone(),
        };
        let array: ArrayRef = Arc::new(DictionaryArray::new(Int32Array::from_iter(keys), values));
        (Field::clone(field).with_data_type(array.data_type().clone()), array)
    };
    let (fields, arrays): (Vec<_>, _) =
        batch.schema().fields().iter().zip(batch.columns()).map(encode).unzip();
    batch_of(Arc::new(Schema::new(fields)), arrays, batch.num_rows()).unwrap()
}

fn value(domain: Domain, random: &mut Rng) -> Plain {
    const TEXTS: [&str; 9] = [
        "",
        " ",
        "a",
        "A",
        " a ",
        "b",
        "thirteen char",
        "Thirteen  char",
        "more than two blocks of sixteen bytes",
    ];
    match domain {
        _ if random.usize(..7) == 0 => Plain::Null,
        Domain::Whole => Plain::Cents(random.i64(-2..11) * 100),
        Domain::Cents => {
            Plain::Cents(random.choice([-150, -1, 0, 10, 50, 51, 100, 999, 1000]).unwrap())
        }
        Domain::Long => {
            Plain::Cents(random.choice([-1, 1]).unwrap() * (10_i64.pow(18) + random.i64(0..3) * 50))
        }
        Domain::Record => Plain::List(vec![random.i64(0..2) * 5, random.i64(0..2) * 5]),
        Domain::Days => Plain::Seconds(random.i64(-2..3) * 86_400),
        Domain::Seconds => Plain::Seconds(random.i64(-2..3)),
        Domain::Boolean => Plain::Boolean(random.bool()),
        Domain::Text => Plain::Text(random.choice(TEXTS).unwrap().into()),
        Domain::List => {
            Plain::List((0..random.usize(..3)).map(|_| random.i64(..).rem_euclid(2) * 5).collect())
        }
    }
}
