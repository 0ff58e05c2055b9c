//! Exact counts for each combination of some columns' values.

use std::cmp::Reverse;
use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::Value as Json;

use crate::batch::Batch;
use crate::context::Context;
use crate::explain::displayed;
use crate::fingerprint::{Key, Term};
use crate::kernels::reduced;
use crate::plan::{Hashing, Pair, columns_of};
use crate::redact::Redaction;
use crate::stages::ledger::Pick;
use crate::stages::review::Brief;
use crate::stages::schedule::all_parts;
use crate::value::{Form, Lens};
use crate::view::{PartId, RowId, View, row_id};
use crate::*;

const MOST_SEGMENTS: usize = 100_000;

/// Both rows of a pair count under A's values.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Segment {
    /// One for each column, as its first row has it.
    pub values: Vec<Json>,
    pub rows: [u64; 2],
    /// By kind.
    pub differing: [u64; 3],
    pub unexcused: [u64; 3],
    /// For each of the rules' `limited_columns`, the unexcused rows in which it changed.
    pub unexcused_changes: Vec<u64>,
}

pub(crate) struct Segments<'a> {
    context: Context<'a>,
    pub pairs: &'a [Pair],
    /// For each pair, its hash key, and whether its cells go by their text.
    readings: Vec<(Key, bool)>,
    limited_columns: &'a [Option<usize>],
    /// In a set, where no rows pair, B's are counted as A's are.
    counts_b: bool,
    by_fingerprint: Mutex<HashMap<u128, Counted, foldhash::fast::FixedState>>,
}

struct Counted {
    segment: Segment,
    first_row: (SideId, RowId),
}

/// Fails unless both sides have the column, and may show it.
pub(crate) fn check_column(pair: Pair, redaction: &Redaction) -> Result<Pair> {
    let why = match pair.columns.iter().all(Option::is_some) {
        false => "is on one side only",
        true if redaction.hides(&pair) => "is redacted",
        true => return Ok(pair),
    };
    let detail = format_args!("`segment_by` names {:?}, which {why}. Leave it out", pair.name);
    Err(ErrorKind::InvalidRequest.error(detail))
}

impl<'a> Segments<'a> {
    /// Reads the columns from end to end.
    pub fn of_all_rows(
        context: Context<'a>,
        views: &[View; 2],
        brief: &'a Brief,
        mode: &Mode,
        counts: &Counts,
    ) -> Result<Segments<'a>> {
        // `1.1` and `1.10` may be two versions, unless the sides are known to spell values apart.
        let goes_by_text = |pair: &Pair| {
            let is_respelled = |it: &ColumnCounts| it.name == pair.name && it.respelled > 0;
            pair.hashing == Hashing::Text && !counts.columns.iter().any(is_respelled)
        };
        let (pairs, keys) = (&brief.segment_by, Key::random(brief.segment_by.len())?);
        let segments = Segments {
            context,
            pairs,
            readings: keys.into_iter().zip(pairs.iter().map(goes_by_text)).collect(),
            limited_columns: &brief.limited_columns,
            counts_b: matches!(mode, Mode::Set | Mode::DistinctSet),
            by_fingerprint: Mutex::default(),
        };
        let mut parts = all_parts(views);
        parts.retain(|id| id.side == A || segments.counts_b);
        context.spread(parts, |parts| {
            for PartId { side, part } in parts {
                let mut next = row_id(part, 0);
                views[side].scan(part, &columns_of(pairs, side), |batch| {
                    let first = next;
                    next += batch.rows as u64;
                    segments.count(side, first.., &batch, |_, segment| segment.rows[side] += 1)
                })?;
            }
            Ok(())
        })?;
        Ok(segments)
    }

    /// `unexcused_changes` gives a row's changed columns, or `None` if it is excused.
    pub fn count_differing<'r>(
        &self,
        kind: Kind,
        picks: &[Pick],
        batch: &Batch,
        unexcused_changes: impl Fn(usize) -> Option<&'r [u32]>,
    ) -> Result<()> {
        self.count(kind.side(), picks.iter().map(|pick| pick.row), batch, |row, segment| {
            segment.differing[kind as usize] += 1;
            let Some(changed) = unexcused_changes(row) else { return };
            segment.unexcused[kind as usize] += 1;
            for (count, column) in segment.unexcused_changes.iter_mut().zip(self.limited_columns) {
                *count += u64::from(column.is_some_and(|it| changed.contains(&(it as u32))));
            }
        })
    }

    /// Gives `each` every row of the batch, with its segment.
    fn count(
        &self,
        side: SideId,
        ids: impl Iterator<Item = RowId>,
        batch: &Batch,
        mut each: impl FnMut(usize, &mut Segment),
    ) -> Result<()> {
        let columns =
            || self.pairs.iter().filter_map(|pair| Some((pair, pair.columns[side].as_ref()?)));
        let mut fingerprints = vec![Term::default(); batch.rows];
        for ((pair, column), &(key, goes_by_text)) in columns().zip(&self.readings) {
            let lens = pair.lenient_lens(side);
            let lens = if goes_by_text { Lens { form: &Form::Text, ..lens } } else { lens };
            let terms = reduced(column.cells(batch, lens), key);
            fingerprints.iter_mut().zip(terms).for_each(|(sum, term)| *sum = sum.plus(term));
        }
        let values = |row: usize| {
            let cells = columns().map(|(_, it)| Cell::at(batch.column(it.index), &it.field, row));
            Vec::from_iter(cells.map(|cell| displayed(&cell)))
        };

        let (mut all, mut more_bytes) = (self.by_fingerprint.lock(), 0);
        for (row, (fingerprint, id)) in fingerprints.into_iter().zip(ids).enumerate() {
            let counted = all.entry(fingerprint.bits()).or_insert_with(|| {
                let unexcused_changes = vec![0; self.limited_columns.len()];
                let segment =
                    Segment { values: values(row), unexcused_changes, ..Segment::default() };
                more_bytes += segment.bytes();
                Counted { segment, first_row: (side, id) }
            });
            if (side, id) < counted.first_row {
                (counted.first_row, counted.segment.values) = ((side, id), values(row));
            }
            each(row, &mut counted.segment);
        }
        if all.len() > MOST_SEGMENTS {
            return Err(ErrorKind::InvalidRequest.error(format_args!(
                "`segment_by` gives more than {MOST_SEGMENTS} segments, the limit. Name columns \
                 with fewer values"
            )));
        }
        drop(all);
        if more_bytes > 0 { self.context.storage.hold(more_bytes) } else { Ok(()) }
    }

    /// The most differing first, and of those the first to have a row.
    pub fn finish(self) -> Vec<Segment> {
        let mut all = Vec::from_iter(self.by_fingerprint.into_inner().into_values());
        all.sort_unstable_by_key(|it| {
            (Reverse(it.segment.differing.iter().sum::<u64>()), it.first_row)
        });
        let complete = |Counted { mut segment, .. }| {
            if let ([removed, added, _], false) = (segment.differing, self.counts_b) {
                segment.rows[B] = (segment.rows[A] + added).saturating_sub(removed);
            }
            segment
        };
        all.into_iter().map(complete).collect()
    }
}

impl Segment {
    /// About what it takes in a table that has room to grow.
    fn bytes(&self) -> usize {
        let text: usize = self.values.iter().filter_map(Json::as_str).map(str::len).sum();
        let counts = size_of_val(&*self.unexcused_changes);
        2 * size_of::<(u128, Counted)>() + size_of_val(&*self.values) + text + counts
    }
}
