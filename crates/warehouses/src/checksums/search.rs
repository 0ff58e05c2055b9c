//! Narrowing down the buckets that differ, for as long as that saves traffic.
//!
//! A row's bucket is its key's hash modulo a power of two. So a bucket is split by raising that
//! modulus, and a statement can name it by one number. Costs are counted in cells that travel.

use diffgate_engine::{A, B, EqualKeys, SideId};
use diffgate_support::{Result, Use};

use crate::reading::{ROOM_TO_FETCH, Reading};

/// In one statement, which Trino and BigQuery hold to a megabyte.
pub(super) const MOST_LISTED: usize = 40_000;
/// Each is a scan of the table.
const MOST_STATEMENTS_IN_A_ROUND: usize = 16;
const MOST_ROUNDS: usize = 4;
const CELLS_IN_A_BUCKET: f64 = 6.0;
/// No further scan is made to keep a smaller share of all rows from travelling.
const LEAST_SHARE: f64 = 0.02;
/// The differences in so many buckets are counted, where all those of a round differ.
const PROBED_BUCKETS: u64 = 4096;
/// Picking out so few rows costs nothing, even if they are all there are.
const FEW_ROWS: u64 = 2000;

/// One side's rows in one bucket.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub rows: u64,
    pub hashes: [u64; 2],
    /// These two are given by only one side, and are zero on the other.
    pub keys: u64,
    pub null_keys: u64,
}

/// What one statement sums up: each of `parents`, which ascend, split `fan` ways.
pub(super) struct Share<'a> {
    pub parents: &'a [u64],
    pub modulus: u64,
    pub fan: u64,
}

/// The buckets that differ.
pub(super) struct Suspects {
    pub modulus: u64,
    /// Ascending.
    pub buckets: Vec<u64>,
    /// In them, on both sides together.
    pub rows: u64,
}

pub(super) struct Search {
    pub equal: EqualKeys,
    pub suspects: Suspects,
}

/// Gives one side's sums for all the buckets of a share, each at its place.
type SumUp<'a> = &'a (dyn Fn(SideId, &Share) -> Result<Vec<Sums>> + Sync);

impl Share<'_> {
    pub fn buckets(&self) -> usize {
        self.parents.len() * self.fan as usize
    }

    pub fn place_of(&self, bucket: u64) -> Option<usize> {
        let (parent, child) = (bucket % self.modulus, bucket / self.modulus);
        let parent = self.parents.binary_search(&parent).ok().filter(|_| child < self.fan)?;
        Some(parent * self.fan as usize + child as usize)
    }

    fn bucket_at(&self, place: usize) -> u64 {
        let fan = self.fan as usize;
        self.parents[place / fan] + (place % fan) as u64 * self.modulus
    }
}

/// `None` if reading both sides costs less than going on.
pub(super) fn run(columns: usize, job: Reading, sum_up: SumUp) -> Result<Option<Search>> {
    let memory = job.resources.memory.pool().process_bytes();
    let rounds = Rounds { job, sum_up, columns, most_buckets: (memory >> 11).max(1 << 14) as u64 };
    let mut equal = EqualKeys::default();
    // Wider rows are worth more buckets, since each bucket that differs costs more to read.
    let mut fan = 1 << (512 * columns).clamp(1 << 10, 1 << 14).ilog2();
    let mut suspects = Suspects { modulus: 1, buckets: vec![0], rows: 0 };
    for round in 1.. {
        let buckets = suspects.buckets.len() as u64 * fan;
        let Some(finer) = rounds.split(&suspects.buckets, suspects.modulus, fan, &mut equal)?
        else {
            return Ok(None);
        };
        suspects = finer;
        let all_rows = 2 * equal.rows + suspects.rows;
        if round == MOST_ROUNDS {
            break;
        }
        let differences = rounds.differences(&suspects, buckets)?;
        match differences.and_then(|it| rounds.best_fan(&suspects, it, all_rows)) {
            Some(best) => fan = best,
            None => break,
        }
    }
    // A side at hand holds the numbers of the rows that are left.
    let is_too_much =
        suspects.rows > (2 * equal.rows).max(FEW_ROWS) || suspects.rows > memory as u64 / 32;
    Ok((!is_too_much).then_some(Search { equal, suspects }))
}

struct Rounds<'a> {
    job: Reading<'a>,
    sum_up: SumUp<'a>,
    columns: usize,
    /// In one statement.
    most_buckets: u64,
}

impl Rounds<'_> {
    /// Adds the buckets that agree to `equal`. `None` if the others are too many to name.
    fn split(
        &self,
        parents: &[u64],
        modulus: u64,
        fan: u64,
        equal: &mut EqualKeys,
    ) -> Result<Option<Suspects>> {
        let mut suspects = Suspects { modulus: modulus * fan, buckets: Vec::new(), rows: 0 };
        for parents in parents.chunks(self.parents_in_a_statement(fan)) {
            let share = Share { parents, modulus, fan };
            let bytes = 2 * (share.buckets() * size_of::<Sums>() + ROOM_TO_FETCH / 4);
            let _room = self.job.resources.reserve(Use::Opening, bytes)?;
            let sums = self.job.on_both_sides(|side| (self.sum_up)(side, &share))?;
            for (place, (a, b)) in sums[A].iter().zip(&sums[B]).enumerate() {
                if (a.rows, a.hashes) == (b.rows, b.hashes) {
                    equal.rows += a.rows;
                    equal.keys += a.keys + b.keys;
                    equal.null_keys += a.null_keys + b.null_keys;
                } else {
                    suspects.buckets.push(share.bucket_at(place));
                    suspects.rows += a.rows + b.rows;
                }
            }
            if suspects.buckets.len() > MOST_STATEMENTS_IN_A_ROUND * MOST_LISTED {
                return Ok(None);
            }
        }
        suspects.buckets.sort_unstable();
        Ok(Some(suspects))
    }

    fn parents_in_a_statement(&self, fan: u64) -> usize {
        ((self.most_buckets / fan) as usize).clamp(1, MOST_LISTED)
    }

    /// About how many keys differ, if the `suspects` are what is left of so many `buckets`.
    ///
    /// Where nearly all are left, a few are split finely to see. `None` if those all differ too.
    fn differences(&self, suspects: &Suspects, buckets: u64) -> Result<Option<f64>> {
        let count = suspects.buckets.len();
        if let seen @ Some(_) = keys_that_fill(count, buckets) {
            return Ok(seen);
        }
        let rows_in_each = (suspects.rows / 2).div_ceil(count as u64);
        let fan = rows_in_each.next_power_of_two().min(PROBED_BUCKETS);
        let probed = &suspects.buckets[..count.min((PROBED_BUCKETS / fan) as usize)];
        let finer = self.split(probed, suspects.modulus, fan, &mut EqualKeys::default())?;
        let seen = finer.and_then(|it| keys_that_fill(it.buckets.len(), probed.len() as u64 * fan));
        Ok(seen.map(|keys| keys * count as f64 / probed.len() as f64))
    }

    /// `None` if no further round is worth its scan.
    fn best_fan(&self, suspects: &Suspects, differences: f64, all_rows: u64) -> Option<u64> {
        let (count, columns) = (suspects.buckets.len(), self.columns as f64);
        let reading_now = suspects.rows as f64 * columns;
        let cost = |fan: u64| {
            let buckets = count as f64 * fan as f64;
            2.0 * buckets * CELLS_IN_A_BUCKET + reading_now * (1.0 - (-differences / buckets).exp())
        };
        let fans = (1..=self.most_buckets.ilog2()).map(|power| 1 << power).filter(|&fan| {
            count.div_ceil(self.parents_in_a_statement(fan)) <= MOST_STATEMENTS_IN_A_ROUND
                && suspects.modulus < (1 << 40) / fan
        });
        let best = fans.min_by(|&a, &b| cost(a).total_cmp(&cost(b)))?;
        (cost(best) < reading_now / 2.0 && suspects.rows as f64 > LEAST_SHARE * all_rows as f64)
            .then_some(best)
    }
}

/// About how many keys, thrown at random into `buckets`, hit so many. `None` if nearly all are hit.
fn keys_that_fill(hit: usize, buckets: u64) -> Option<f64> {
    let missed = 1.0 - hit as f64 / buckets as f64;
    (missed > 0.02).then(|| -missed.ln() * buckets as f64)
}
