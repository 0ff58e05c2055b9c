//! A first look at both sides, which chooses the columns that a search for a key goes by.

use std::collections::HashSet;

use crate::context::Context;
use crate::fingerprint::Hasher;
use crate::plan::{Pair, columns_of};
use crate::view::View;
use crate::{A, B, Result, SideId, Type, names};

const MOST_COLUMNS: usize = u64::BITS as usize;
/// Of a wider table, so many columns that look unique are taken, however unlikely they are otherwise.
const MOST_UNIQUE_COLUMNS: usize = 16;

/// Of each side.
const MOST_CELLS: usize = 256 << 10;
const MOST_ROWS: usize = 16 << 10;

pub(super) struct FirstRows {
    /// The likeliest first. None has a NULL there.
    pub pairs: Vec<Pair>,
    /// For each side and pair, the hashes of its cells.
    pub hashes: [Vec<Vec<u64>>; 2],
    pub has_left_columns_out: bool,
}

/// Whether its name says that it identifies something.
pub(super) fn is_named_like_a_key(pair: &Pair) -> bool {
    let name = names::bare(&pair.name);
    ["id", "key", "pk", "code", "number", "num", "no"].iter().any(|end| name.ends_with(end))
}

impl FirstRows {
    pub fn read(context: Context, views: &[View; 2], mut pairs: Vec<Pair>) -> Result<FirstRows> {
        let is_a_measure = |pair: &Pair| {
            pair.types().iter().any(|it| matches!(it, Some(Type::Float | Type::Decimal)))
        };
        pairs.sort_by_cached_key(|pair| (!is_named_like_a_key(pair), is_a_measure(pair)));
        let (hashers, rows) =
            (Hasher::all(&pairs)?, MOST_ROWS.min(MOST_CELLS / pairs.len().max(1)));
        let by_thread = context.spread([A, B], |sides| {
            let read =
                sides.map(|side| Ok((side, hashes_of(&views[side], hashers.clone(), rows)?)));
            read.collect::<Result<Vec<_>>>()
        })?;
        let mut sides: [Vec<Option<Vec<u64>>>; 2] = Default::default();
        by_thread.into_iter().flatten().for_each(|(side, hashes)| sides[side] = hashes);

        let [of_a, of_b] = sides;
        let columns = pairs.into_iter().zip(of_a.into_iter().zip(of_b));
        let mut columns =
            Vec::from_iter(columns.filter_map(|(pair, (a, b))| Some((pair, (a?, b?)))));
        let has_left_columns_out = columns.len() > MOST_COLUMNS;
        if has_left_columns_out {
            let is_unique = |cells: &Vec<u64>| HashSet::<_>::from_iter(cells).len() == cells.len();
            let unique = (0..columns.len()).filter(|&at| is_unique(&columns[at].1.0));
            let mut chosen = HashSet::<_>::from_iter(unique.take(MOST_UNIQUE_COLUMNS));
            let mut positions = 0..;
            columns.retain(|_| {
                let at = positions.next().unwrap_or_default();
                chosen.extend((chosen.len() < MOST_COLUMNS).then_some(at));
                chosen.contains(&at)
            });
        }
        let (pairs, (of_a, of_b)) = columns.into_iter().unzip();
        Ok(FirstRows { pairs, hashes: [of_a, of_b], has_left_columns_out })
    }
}

/// For each column, those of at least the first `rows`. `None` if there is a NULL among them.
fn hashes_of(view: &View, mut hashers: Vec<Hasher>, rows: usize) -> Result<Vec<Option<Vec<u64>>>> {
    let (side, mut terms): (SideId, _) = (view.side, Vec::new());
    let columns = columns_of(hashers.iter().map(|hasher| hasher.pair), side);
    let mut hashes = vec![Some(Vec::new()); columns.len()];
    for group in view.groups(columns.iter().copied().map(Some)) {
        let parts = (0..).take_while(|&part| view.has_part(part));
        let mut batches = parts.flat_map(|part| view.batches(part, &columns[group.clone()]));
        let mut due = rows;
        while due > 0
            && let Some(batch) = batches.next().transpose()?
        {
            let batch = batch.slice(0..batch.rows.min(due));
            due -= batch.rows;
            for at in group.clone() {
                hashers[at].hash(side, &batch, &mut terms);
                hashes[at].take_if(|_| terms.iter().any(|term| term.nulls() > 0));
                hashes[at].iter_mut().for_each(|it| it.extend(terms.iter().map(|term| term.high)));
            }
        }
        hashers[group].iter_mut().for_each(Hasher::end_part);
    }
    Ok(hashes)
}
