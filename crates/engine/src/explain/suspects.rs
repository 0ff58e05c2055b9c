//! Trying every pattern on a column's changes, and picking the few that explain the most.

use std::cmp::Reverse;

use bigdecimal::BigDecimal;

use super::FIRST_LOOK;
use super::cause::{Cause, Finding, is_one_zone};
use super::counter::Counter;
use super::patterns::{Fit, Pattern};
use super::unread::Unread;
use crate::value::Value;
use crate::{A, B, SideId, Type};

const MOST_CAUSES: usize = 3;
/// The fewest changes that show an amount, a ratio, a length or a rounding.
const SEVERAL: u64 = 3;

pub(super) struct Suspects {
    suspects: Vec<Suspect>,
    examined: u64,
}

struct Suspect {
    pattern: Pattern,
    /// The side whose values have come from the other's.
    to: SideId,
    /// By the pattern's constant, such as its offset.
    fits: Counter<BigDecimal, Fits>,
}

/// The changes that fit one pattern with one constant.
#[derive(Default)]
struct Fits {
    changes: ChangeSet,
    widest_gap: BigDecimal,
    finest_precision: i64,
    /// The hash of the first change, and whether any other has another.
    first: Option<u64>,
    is_varied: bool,
}

/// A cause that may be picked.
pub(super) struct Candidate {
    pub cause: Cause,
    pub changes: ChangeSet,
    pub needs_several: bool,
    pub is_varied: bool,
}

impl Suspects {
    /// With `room` for the constants of each pattern.
    pub fn new(room: usize) -> Suspects {
        let ways = Pattern::ALL.into_iter().flat_map(|it| [(it, B), (it, A)]);
        let ways = ways.filter(|(pattern, to)| *to == B || pattern.has_a_direction());
        let suspects =
            ways.map(|(pattern, to)| Suspect { pattern, to, fits: Counter::new(room + 2) });
        Suspects { suspects: suspects.collect(), examined: 0 }
    }

    pub fn examined(&self) -> u64 {
        self.examined
    }

    /// `change` is a hash of the two `values`.
    pub fn test(&mut self, values: &[Value; 2], change: u64) {
        for Suspect { pattern, to, fits } in &mut self.suspects {
            if let Some(Fit { constant, gap, precision }) =
                pattern.fit(&values[to.other()], &values[*to])
                && let Some(entry) = fits.add(constant)
            {
                let fits = &mut entry.note;
                fits.changes.insert(self.examined);
                fits.widest_gap = std::mem::take(&mut fits.widest_gap).max(gap);
                fits.finest_precision = fits.finest_precision.max(precision);
                fits.is_varied |= *fits.first.get_or_insert(change) != change;
            }
        }
        self.examined += 1;
        if self.examined == FIRST_LOOK {
            self.drop_the_unlikely();
        }
    }

    /// What fits a tenth of all changes is as good as sure to fit a twentieth of the first look.
    /// A rarer constant can still be the second offset of a time zone.
    fn drop_the_unlikely(&mut self) {
        self.suspects.retain(|suspect| suspect.fits.highest_count() >= FIRST_LOOK / 20);
        self.suspects.iter_mut().for_each(|suspect| suspect.fits.close(FIRST_LOOK / 100));
    }

    /// Those that each explain a tenth or more, beyond what the ones before them do.
    ///
    /// `are_varied` says whether the column's changes are not all copies of one.
    pub fn causes(
        self,
        unread: Vec<Unread>,
        are_varied: bool,
        types: [Option<Type>; 2],
    ) -> Vec<Cause> {
        let examined = self.examined;
        let (readings, last_resorts): (Vec<_>, Vec<_>) =
            unread.into_iter().map(Unread::candidates).unzip();
        let patterns = self.suspects.into_iter().flat_map(|it| it.candidates(examined, types));
        // Of equals the first wins, and a way to read cells hides less than a tolerance does.
        let candidates = Vec::from_iter(readings.into_iter().flatten().chain(patterns));
        let (mut causes, mut taken) = (Vec::new(), ChangeSet::default());
        while causes.len() < MOST_CAUSES {
            let is_evident = |&(candidate, explained): &(&Candidate, u64)| {
                // Copies of one change are no more evidence than that change.
                let is_varied = candidate.is_varied || are_varied && explained * 10 >= examined * 9;
                explained * 10 >= examined
                    && (!candidate.needs_several || explained >= SEVERAL && is_varied)
            };
            let best = [&candidates, &last_resorts].into_iter().find_map(|among| {
                let counted = among.iter().map(|it| (it, it.changes.count_beyond(&taken)));
                counted.filter(is_evident).min_by_key(|&(_, it)| Reverse(it))
            });
            let Some((best, explained)) = best else { break };
            taken.extend(&best.changes);
            causes.push(Cause { explained, examined, ..best.cause.clone() });
        }
        causes.sort_by_key(|cause| Reverse(cause.explained));
        causes
    }
}

impl Suspect {
    fn candidates(self, examined: u64, types: [Option<Type>; 2]) -> Vec<Candidate> {
        let (Suspect { pattern, to, fits }, mut candidates) = (self, Vec::new());
        let mut ranked = fits.ranked();
        // Two constants may join to make a tenth, and the first then has a twentieth.
        while ranked.first().is_some_and(|(_, entry)| entry.count * 20 >= examined) {
            let (constant, entry) = ranked.remove(0);
            let Fits { mut changes, widest_gap, finest_precision, mut is_varied, .. } = entry.note;
            let summer_time = (ranked.iter())
                .position(|(other, _)| {
                    pattern == Pattern::TimeShift && is_one_zone(&constant, other)
                })
                .map(|at| ranked.remove(at));
            if let Some((_, entry)) = &summer_time {
                changes.extend(&entry.note.changes);
                is_varied = true;
            }
            let fit = Fit { constant, gap: widest_gap, precision: finest_precision };
            let finding = Finding { pattern, to, fit, second_shift: summer_time.map(|(it, _)| it) };
            let needs_several = pattern.needs_several();
            let candidate = |cause| Candidate { cause, changes, needs_several, is_varied };
            candidates.extend(finding.cause(types).map(candidate));
        }
        candidates
    }
}

/// Some of a column's changes, by the order in which they were examined.
#[derive(Default)]
pub(super) struct ChangeSet(Vec<u64>);

impl ChangeSet {
    pub fn len(&self) -> u64 {
        self.count_beyond(&ChangeSet::default())
    }

    pub fn insert(&mut self, nth: u64) {
        let word = nth as usize / 64;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (nth % 64);
    }

    fn extend(&mut self, other: &ChangeSet) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    fn count_beyond(&self, other: &ChangeSet) -> u64 {
        let others = other.0.iter().chain(std::iter::repeat(&0));
        self.0.iter().zip(others).map(|(own, other)| u64::from((own & !other).count_ones())).sum()
    }
}
