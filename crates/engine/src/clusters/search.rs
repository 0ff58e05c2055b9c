//! The values and ranges in which differing rows gather, going by two samples: of those rows, and
//! of the whole table.
//!
//! The best test of any one column is taken, then narrowed by a second column if that says more.
//! Its rows are set aside, and the search goes on among the rest.

const MOST_CLUSTERS: usize = 3;

/// A cluster holds this share of the differing rows.
const LEAST_SHARE: f64 = 0.1;
/// That is so many times its share of the table, and its odds are so many times the table's.
const LEAST_LIFT: f64 = 1.25;
const LEAST_ODDS_RATIO: f64 = 3.0;

/// Chance gives the best of all tests such a score in fewer than one of e⁶, or 400, tables.
const CONFIDENCE: f64 = 6.0;

/// One column of both samples. The differing rows come first.
pub(super) struct Coded {
    /// For each row. `None` for a cell that passes no test.
    pub codes: Vec<Option<u32>>,
    /// For each code, its place among the column's numbers or times.
    pub ranks: Vec<Option<u32>>,
    pub rank_count: usize,
    pub is_of_times: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Test {
    Is(u32),
    /// From one rank to another, both included.
    Range(u32, u32),
}

/// Each test with its column's position.
pub(super) type Tests = Vec<(usize, Test)>;

impl Coded {
    pub fn passes(&self, test: Test, row: usize) -> bool {
        self.codes[row].is_some_and(|code| match test {
            Test::Is(wanted) => code == wanted,
            Test::Range(low, high) => {
                self.ranks[code as usize].is_some_and(|it| (low..=high).contains(&it))
            }
        })
    }
}

/// So many differing rows, and so many of the table's.
#[derive(Clone, Copy, Default)]
struct Tally {
    differing: f64,
    table: f64,
}

impl Tally {
    fn plus(self, other: Tally) -> Tally {
        Tally { differing: self.differing + other.differing, table: self.table + other.table }
    }

    fn minus(self, other: Tally) -> Tally {
        Tally { differing: self.differing - other.differing, table: self.table - other.table }
    }

    fn likelihood(self) -> f64 {
        let term = |count: f64| if count > 0.0 { count * count.ln() } else { 0.0 };
        term(self.differing) + term(self.table) - term(self.differing + self.table)
    }

    /// The log-likelihood ratio for its rows being other than the rest of `all`, if they stand out.
    ///
    /// A test is made from a differing row, which passes it for free, and so is not counted.
    fn score(self, all: Tally) -> Option<f64> {
        let (share, base) = (self.differing / all.differing, self.table / all.table);
        let stands_out = share >= LEAST_LIFT * base
            && share * (1.0 - base) >= LEAST_ODDS_RATIO * base * (1.0 - share);
        let free = Tally { differing: 1.0, table: 0.0 };
        let (inside, all) = (self.minus(free), all.minus(free));
        (stands_out && inside.differing * all.table > inside.table * all.differing)
            .then(|| inside.likelihood() + all.minus(inside).likelihood() - all.likelihood())
    }
}

struct Search<'a> {
    columns: &'a [&'a Coded],
    differing: usize,
}

pub(super) fn clusters(columns: &[&Coded], differing: usize) -> Vec<Tests> {
    let (search, mut found) = (Search { columns, differing }, Vec::new());
    let mut rows = Vec::from_iter(0..columns.first().map_or(0, |column| column.codes.len()));
    while found.len() < MOST_CLUSTERS
        && let Some(first @ (column, test)) = search.best_test(&rows, None)
    {
        let inside = rows.iter().copied().filter(|&row| columns[column].passes(test, row));
        let second = search.best_test(&Vec::from_iter(inside), Some(column));
        let tests = Tests::from_iter([first].into_iter().chain(second));
        rows.retain(|&row| !tests.iter().all(|&(column, test)| columns[column].passes(test, row)));
        found.push(tests);
    }
    found
}

impl Search<'_> {
    fn tally_of(&self, row: usize) -> Tally {
        let differing = f64::from(row < self.differing);
        Tally { differing, table: 1.0 - differing }
    }

    /// Among `rows`, if chance cannot account for it.
    fn best_test(&self, rows: &[usize], other_than: Option<usize>) -> Option<(usize, Test)> {
        let all = rows.iter().fold(Tally::default(), |all, &row| all.plus(self.tally_of(row)));
        let (mut tried, mut scored) = (0, Vec::new());
        for (at, column) in
            self.columns.iter().enumerate().filter(|(at, _)| Some(*at) != other_than)
        {
            let mut by_code = vec![Tally::default(); column.ranks.len()];
            let mut by_rank = vec![Tally::default(); column.rank_count];
            for (&row, code) in
                rows.iter().filter_map(|row| Some((row, column.codes[*row]? as usize)))
            {
                by_code[code] = by_code[code].plus(self.tally_of(row));
            }
            for (tally, rank) in by_code.iter().zip(&column.ranks) {
                rank.inspect(|&it| by_rank[it as usize] = by_rank[it as usize].plus(*tally));
            }
            let [values, ends] =
                [&by_code, &by_rank].map(|it| it.iter().filter(|it| it.differing > 0.0).count());
            tried += values + ends * ends.min(16) / 2;

            // Of tests that say much the same, a value reads best, and then a range of times.
            let range = best_range(&by_rank, all)
                .map(|(test, inside)| (test, inside, if column.is_of_times { 0.93 } else { 0.86 }));
            let values = (0..).zip(by_code).map(|(code, inside)| (Test::Is(code), inside, 1.0));
            let large = (values.chain(range))
                .filter(|(_, inside, _)| inside.differing >= LEAST_SHARE * self.differing as f64);
            scored.extend(
                large.filter_map(|(test, it, weight)| Some((at, test, it.score(all)?, weight))),
            );
        }
        scored.retain(|&(.., score, _)| score >= (tried as f64).ln() + CONFIDENCE);
        let best = scored
            .into_iter()
            .min_by(|(.., a, of_a), (.., b, of_b)| (b * of_b).total_cmp(&(a * of_a)));
        best.map(|(at, test, ..)| (at, test))
    }
}

/// Starts with the range whose share of the differing rows is furthest above that of the table.
/// Then weighs each row by how much likelier it is inside than outside, and looks again.
fn best_range(by_rank: &[Tally], all: Tally) -> Option<(Test, Tally)> {
    let (mut weights, mut best) =
        (Tally { differing: 1.0 / all.differing, table: -1.0 / all.table }, None);
    for _ in 0..4 {
        let (mut start, mut run, mut heaviest) = (0, Tally::default(), 0.0);
        let weight = |it: Tally| it.differing * weights.differing + it.table * weights.table;
        for (end, tally) in (0..).zip(by_rank) {
            if weight(run) <= 0.0 {
                (start, run) = (end, Tally::default());
            }
            run = run.plus(*tally);
            if weight(run) > heaviest {
                (heaviest, best) = (weight(run), Some((Test::Range(start, end), run)));
            }
        }
        let (_, inside) = best?;
        let [within, without] = [inside, all.minus(inside)]
            .map(|it| (it.differing + 0.5) / (it.differing + it.table + 1.0));
        weights = Tally {
            differing: (within / without).ln(),
            table: ((1.0 - within) / (1.0 - without)).ln(),
        };
    }
    best.filter(|(test, _)| !matches!(test, Test::Range(low, high) if low == high))
}
