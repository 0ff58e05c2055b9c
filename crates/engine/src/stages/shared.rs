//! Parts that both sides have, as two versions of one table do. Their rows are equal, so a join needs only
//! their keys, and those only once.

use std::collections::HashMap;

use crate::clusters::Specimens;
use crate::context::Context;
use crate::fingerprint::{Hasher, KeyPrint, Prints};
use crate::plan::{Pair, Plan, columns_of};
use crate::storage::Sorter;
use crate::view::{PartId, View, row_id};
use crate::{A, B, Mode, Result, check_size};

/// Specimens are drawn from one part in so many, and from no fewer parts or rows than these.
const SAMPLED_SHARE: usize = 32;
const LEAST_SAMPLED_PARTS: usize = 4;
const LEAST_SAMPLED_ROWS: u64 = 100_000;

#[derive(Default)]
pub(crate) struct Shared {
    /// Each one's number on both sides, in A's order.
    parts: Vec<[usize; 2]>,
    /// Those that pass the filter, once the keys have been read.
    rows: HashMap<PartId, u64>,
}

impl Shared {
    /// None, unless both sides read such a part alike.
    pub fn find(views: &[View; 2], plan: &Plan) -> Shared {
        let is_one_column = |pair: &Pair| {
            let [a, b] =
                [A, B].map(|side| views[side].column_identity(pair.columns[side].as_ref()?.index));
            a.is_some() && a == b
        };
        if !matches!(plan.mode, Mode::Join(_))
            || !plan.pairs.iter().all(is_one_column)
            || !views[A].filters_like(&views[B])
        {
            return Shared::default();
        }
        let identities = |view: &View| {
            Vec::from_iter(
                (0..view.parts()).filter_map(|part| Some((view.part_identity(part)?, part))),
            )
        };
        let mut in_b = HashMap::<_, _>::from_iter(identities(&views[B]));
        let parts = identities(&views[A])
            .into_iter()
            .filter_map(|(identity, a)| Some([a, in_b.remove(&identity)?]));
        Shared { parts: parts.collect(), rows: HashMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// `None` for a part that is not shared.
    pub fn rows_in(&self, part: PartId) -> Option<u64> {
        self.rows.get(&part).copied()
    }

    /// Adds a key to `cancelled` for each row, and gives the number of keys that hold a NULL.
    pub(super) fn read_keys(
        &mut self,
        context: Context,
        views: &[View; 2],
        key_hashers: &[Hasher],
        cancelled: &Sorter<KeyPrint>,
        max_rows: Option<u64>,
    ) -> Result<u64> {
        let columns = columns_of(key_hashers.iter().map(|it| it.pair), A);
        let by_thread = context.spread(&self.parts, |parts| {
            let (mut hashers, mut prints, mut writer) =
                (key_hashers.to_vec(), Prints::default(), cancelled.writer());
            let (mut counted, mut null_keys) = (Vec::new(), 0);
            for &part in parts {
                let mut rows = 0;
                views[A].scan(part[A], &columns, |batch| {
                    rows += batch.rows as u64;
                    for side in [A, B] {
                        check_size(context.watch.add_rows(side, batch.rows), max_rows)
                            .map_err(|error| error.at(side))?;
                    }
                    prints.start_from(0, batch.rows);
                    prints.add(0, A, &batch, &mut hashers);
                    prints.of(0, batch.rows).0.iter().try_for_each(|sums| {
                        null_keys += u64::from(sums.terms.nulls() > 0);
                        let key = KeyPrint::new(sums.terms);
                        writer.push(key.bucket(), &key)
                    })
                })?;
                hashers.iter_mut().for_each(Hasher::end_part);
                counted.extend([A, B].map(|side| (PartId { side, part: part[side] }, rows)));
            }
            writer.finish().map(|()| (counted, null_keys))
        })?;
        let null_keys = by_thread.iter().map(|(_, null_keys)| null_keys).sum();
        self.rows = by_thread.into_iter().flat_map(|(counted, _)| counted).collect();
        Ok(null_keys)
    }

    /// The scan has drawn none from these parts. Reading them all would undo the gain, so a few stand for the rest.
    pub fn draw(&self, context: Context, view: &View, specimens: &Specimens) -> Result<()> {
        let rows_in = |part: usize| self.rows_in(PartId { side: view.side, part }).unwrap_or(0);
        let parts = Vec::from_iter(
            self.parts.iter().map(|it| it[view.side]).filter(|&part| rows_in(part) > 0),
        );
        let (all_rows, columns) =
            (parts.iter().map(|&it| rows_in(it)).sum::<u64>(), specimens.columns());
        if all_rows == 0 || columns.is_empty() {
            return Ok(());
        }
        let for_enough_rows = (LEAST_SAMPLED_ROWS * parts.len() as u64).div_ceil(all_rows) as usize;
        let count = (parts.len() / SAMPLED_SHARE)
            .max(LEAST_SAMPLED_PARTS)
            .max(for_enough_rows)
            .min(parts.len());
        let sampled =
            Vec::from_iter((0..count).map(|nth| parts[(2 * nth + 1) * parts.len() / (2 * count)]));
        let weight = all_rows as f64 / sampled.iter().map(|&it| rows_in(it)).sum::<u64>() as f64;
        context.spread(&sampled, |parts| {
            for &part in parts {
                for group in view.groups(columns.iter().copied().map(Some)) {
                    let mut first = row_id(part, 0);
                    view.scan(part, &columns[group], |batch| {
                        specimens.offer_with_a_weight(first, &batch, weight);
                        first += batch.rows as u64;
                        Ok(())
                    })?;
                }
            }
            Ok(())
        })?;
        Ok(())
    }
}
