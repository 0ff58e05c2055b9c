//! Sorting one bucket of records that start with a hash, or with a row's id.
//!
//! Those are evenly spread, so counting on their next bits puts nearly every record in place.

use bytemuck::Pod;

use super::BUCKET_BITS;
use crate::view::{RowId, part_of};

/// Scattering more than this would miss the cache on every record, so it is cut up first.
const CACHE_BYTES: usize = 2 << 20;
const CUT_BITS: u32 = 6;

pub(crate) fn sort_by_hash<T: Pod + Ord>(blocks: &[&[u8]], hash: impl Fn(&T) -> u64) -> Vec<T> {
    sort_by_bits(blocks, |record| hash(record) << BUCKET_BITS)
}

pub(crate) fn sort_by_row<T: Pod + Ord>(blocks: &[&[u8]], row: impl Fn(&T) -> RowId) -> Vec<T> {
    let (mut first_part, mut last_part, mut longest) = (usize::MAX, 0, 1);
    records(blocks).map(|record| row(&record)).for_each(|row| {
        (first_part, last_part) = (first_part.min(part_of(row)), last_part.max(part_of(row)));
        longest = longest.max(u64::from(row as u32) + 1);
    });
    // As if the parts were of one length, and stretched over all 64 bits.
    let stretch = u64::MAX / longest / (last_part.saturating_sub(first_part) as u64 + 1);
    let place = |row: RowId| (part_of(row) - first_part) as u64 * longest + u64::from(row as u32);
    sort_by_bits(blocks, |record| place(row(record)) * stretch)
}

/// A lesser record never has a greater `hash`.
fn sort_by_bits<T: Pod + Ord>(blocks: &[&[u8]], hash: impl Fn(&T) -> u64 + Copy) -> Vec<T> {
    let bytes = blocks.iter().map(|block| block.len()).sum::<usize>();
    let mut sorted = bytemuck::zeroed_vec(bytes / size_of::<T>());
    if bytes <= CACHE_BYTES {
        sort_into(blocks, &mut sorted, hash);
        return sorted;
    }
    let (mut start, mut copy) = (0, Vec::new());
    for end in scatter(blocks, &mut sorted, CUT_BITS, hash).0 {
        let piece = &mut sorted[std::mem::replace(&mut start, end as usize)..end as usize];
        if size_of_val(piece) > CACHE_BYTES {
            // One key, many times over.
            piece.sort_unstable();
        } else {
            bytemuck::cast_slice::<T, u8>(piece).clone_into(&mut copy);
            sort_into(&[&copy], piece, |record| hash(record) << CUT_BITS);
        }
    }
    sorted
}

fn sort_into<T: Pod + Ord>(blocks: &[&[u8]], sorted: &mut [T], hash: impl Fn(&T) -> u64) {
    let bits = (sorted.len() * 4 + 2).ilog2();
    let (_, fullest) = scatter(blocks, sorted, bits, &hash);
    if fullest > 16 {
        let slots = sorted.chunk_by_mut(|a, b| (hash(a) ^ hash(b)) >> (64 - bits) == 0);
        return slots.for_each(<[T]>::sort_unstable);
    }
    for next in 1..sorted.len() {
        if hash(&sorted[next - 1]) >= hash(&sorted[next]) {
            let mut at = next;
            while at > 0 && sorted[at - 1] > sorted[at] {
                sorted.swap(at - 1, at);
                at -= 1;
            }
        }
    }
}

/// Groups the records by their hashes' first `bits`. Gives each group's end, and the largest size.
#[inline]
fn scatter<T: Pod>(
    blocks: &[&[u8]],
    out: &mut [T],
    bits: u32,
    hash: impl Fn(&T) -> u64,
) -> (Vec<u32>, u32) {
    let slot = |record: &T| (hash(record) >> (64 - bits)) as usize;
    let mut places = vec![0_u32; 1 << bits];
    records(blocks).for_each(|record| places[slot(&record)] += 1);
    let (mut total, mut fullest) = (0, 0);
    for place in &mut places {
        fullest = fullest.max(*place);
        total += std::mem::replace(place, total);
    }
    records(blocks).for_each(|record| {
        let place = &mut places[slot(&record)];
        out[*place as usize] = record;
        *place += 1;
    });
    (places, fullest)
}

#[inline]
fn records<'b, T: Pod>(blocks: &'b [&[u8]]) -> impl Iterator<Item = T> + 'b {
    let bytes = blocks.iter().flat_map(|block| block.chunks_exact(size_of::<T>()));
    bytes.map(bytemuck::pod_read_unaligned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_plain_sort() {
        let mut random = fastrand::Rng::with_seed(5);
        let large = CACHE_BYTES / size_of::<[u64; 8]>() + 100;
        for (count, keys) in [(0, 1), (500, 7), (500, u64::MAX), (large, u64::MAX), (large, 1)] {
            let hash = |key: u64| key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> BUCKET_BITS;
            let record = |_| [hash(random.u64(..keys)), random.u64(..), 0, 0, 0, 0, 0, 0];
            let mut records = Vec::from_iter((0..count).map(record));
            let blocks = Vec::from_iter(records.chunks(99).map(bytemuck::cast_slice::<_, u8>));
            let sorted = sort_by_hash(&blocks, |record: &[u64; 8]| record[0]);
            records.sort_unstable();
            assert!(sorted == records, "{count} records of {keys} keys");

            let row = |_| {
                [random.u64(..keys.min(5)) << 32 | random.u64(..keys.min(9000)), random.u64(..)]
            };
            let mut picks = Vec::from_iter((0..count * 4).map(row));
            let sorted = sort_by_row(&[bytemuck::cast_slice(&picks)], |pick: &[u64; 2]| pick[0]);
            picks.sort_unstable();
            assert!(sorted == picks, "{count} picks of {keys} keys");
        }
    }
}
