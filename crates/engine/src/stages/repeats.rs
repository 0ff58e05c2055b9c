//! Naming the first keys that repeat. Copies that cancel are in no stored row, so the keys are read again.

use std::collections::BTreeSet;

use bytemuck::{Pod, Zeroable};

use crate::context::Context;
use crate::fingerprint::Hasher;
use crate::plan::{Plan, columns_of};
use crate::storage::{BUCKETS, Record, Sorter, plain_record};
use crate::view::{RowId, View, part_of, row_id};
use crate::{Cell, RepeatedKey, Result};

/// For each side.
const MOST_NAMED: usize = 10;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
struct Keyed {
    key: [u64; 2],
    row: RowId,
}

impl Record for Keyed {
    plain_record!();
}

/// In the order of their first rows.
pub(crate) fn first_of(context: Context, view: &View, plan: &Plan) -> Result<Vec<RepeatedKey>> {
    let (columns, hashers) = (columns_of(plan.keys(), view.side), Hasher::all(plan.keys())?);
    let keys = [Sorter::new(context)];
    context.spread(0..view.parts(), |parts| {
        let (mut hashers, mut writer, mut terms) = (hashers.clone(), keys[0].writer(), Vec::new());
        for part in parts {
            let mut rows = row_id(part, 0)..;
            view.scan(part, &columns, |batch| {
                let mut keyed = Vec::from_iter(
                    rows.by_ref().take(batch.rows).map(|row| Keyed { key: [0; 2], row }),
                );
                for hasher in &mut hashers {
                    hasher.hash(view.side, &batch, &mut terms);
                    for (Keyed { key: [high, low], .. }, term) in keyed.iter_mut().zip(&terms) {
                        (*high, *low) = (high.wrapping_add(term.high), low.wrapping_add(term.low));
                    }
                }
                keyed
                    .iter()
                    .try_for_each(|it| writer.push((it.key[0] >> 32) as usize % BUCKETS, it))
            })?;
            hashers.iter_mut().for_each(Hasher::end_part);
        }
        writer.finish()
    })?;

    let mut firsts = BTreeSet::new();
    for bucket in Sorter::filled(&keys) {
        let mut sorted = keys[0].drain(bucket)?;
        while let Some(first) = sorted.pop()? {
            let mut rows = 1;
            while sorted.pop_if(|it| it.key == first.key)?.is_some() {
                rows += 1;
            }
            if rows > 1 && firsts.insert((first.row, rows)) && firsts.len() > MOST_NAMED {
                firsts.pop_last();
            }
        }
    }

    let mut named = Vec::new();
    let firsts = Vec::from_iter(firsts);
    for of_a_part in firsts.chunk_by(|(this, _), (next, _)| part_of(*this) == part_of(*next)) {
        let (places, mut counts) =
            (Vec::from_iter(of_a_part.iter().map(|it| it.0 as u32)), of_a_part.iter());
        for batch in view.fetch(part_of(of_a_part[0].0), &columns, &places) {
            let batch = batch?;
            for (row, &(_, rows)) in (0..batch.rows).zip(&mut counts) {
                let cell =
                    |&at: &usize| Cell::at(batch.column(at), view.schema.field(at), row).to_json();
                named.push(RepeatedKey {
                    side: view.side,
                    values: columns.iter().map(cell).collect(),
                    rows,
                });
            }
        }
    }
    Ok(named)
}
