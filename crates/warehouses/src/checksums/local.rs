//! The side whose rows are at hand. They are hashed once, and the hashes wait in a spill file.

use std::sync::Arc;

use diffgate_engine::{Picked, PickedPart, Portable, PortableCells, Side, SideId};
use diffgate_support::{Result, SpillFile, Use, Watch};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::salt::{Frame, PRIME, Salt, WORD_DIGITS};
use super::search::{Share, Sums, Suspects};
use super::styles::Written;
use crate::pushdown::Rest;
use crate::reading::Reading;
use crate::relation::SAMPLE_ROWS;

/// The two words that are summed, and the key's.
type Row = [u64; 3];

pub(super) struct Hashes {
    file: SpillFile,
    /// In the order of the side's rows.
    batches: Vec<Batch>,
}

struct Batch {
    part: usize,
    offset: u64,
    rows: usize,
}

impl Hashes {
    pub fn of(
        sides: &[Side; 2],
        side: SideId,
        written: &[Written],
        salt: &Salt,
        job: Reading,
    ) -> Result<Hashes> {
        let (file, batches) = (job.resources.spill.file(), Mutex::new(Vec::new()));
        let (styles, frames): (Vec<_>, Vec<_>) =
            written.iter().map(|it| (it.style, it.frame(salt))).unzip();
        let keys = written.iter().filter(|it| it.is_key).count();
        job.engine.write_portably(
            sides,
            side,
            &styles,
            job.rules,
            job.resources,
            &|part, cells| {
                let rows = hash(cells, &frames, keys, salt);
                let offset = file.append(bytemuck::cast_slice(&rows))?;
                batches.lock().push(Batch { part, offset, rows: rows.len() });
                Ok(())
            },
        )?;
        let mut batches = batches.into_inner();
        batches.sort_by_key(|batch| batch.part);
        Ok(Hashes { file, batches })
    }

    pub fn rows(&self) -> u64 {
        self.batches.iter().map(|batch| batch.rows as u64).sum()
    }

    pub fn sums(&self, share: &Share, watch: &Watch) -> Result<Vec<Sums>> {
        let mut all = vec![Sums::default(); share.buckets()];
        self.each_row(watch, |_, [first, second, key]| {
            if let Some(place) = share.place_of(key % (share.modulus * share.fan)) {
                let Sums { rows, hashes, .. } = &mut all[place];
                (*rows, *hashes) =
                    (*rows + 1, [(hashes[0] + first) % PRIME, (hashes[1] + second) % PRIME]);
            }
        })?;
        Ok(all)
    }

    /// `whole` with the rows of the `suspects` picked. Its rows keep their numbers.
    pub fn rest(&self, whole: &Side, suspects: &Suspects, job: Reading) -> Result<Rest> {
        let all_rows = self.rows();
        let room =
            job.resources.reserve(Use::Spillable, suspects.rows as usize * size_of::<u32>())?;
        let picked = |is_wanted: &dyn Fn(Row) -> bool| -> Result<Side> {
            let (mut parts, mut number) = (Vec::<PickedPart>::new(), 0);
            self.each_row(&job.resources.watch, |part, row| {
                parts
                    .resize_with(part + 1, || PickedPart { rows_before: number, rows: Vec::new() });
                let PickedPart { rows_before, rows } = &mut parts[part];
                rows.extend(is_wanted(row).then_some((number - *rows_before) as u32));
                number += 1;
            })?;
            Ok(Side { picked: Some(Arc::new(Picked(parts))), ..whole.clone() })
        };
        let mut side =
            picked(&|[.., key]| suspects.buckets.binary_search(&(key % suspects.modulus)).is_ok())?;
        if !suspects.buckets.is_empty() && !job.rules.counts_only {
            let drawn = std::cell::Cell::new(0_u64);
            // Copies of a row have one hash, so the draw goes by the row's place too.
            let sample = picked(&|[first, ..]| {
                (first + drawn.replace(drawn.get() + 1)) % all_rows < SAMPLE_ROWS
            })?;
            side.sample = Some(Box::new(sample));
        }
        Ok(Rest { side, rows_fetched: 0, why_unsampled: None, room: Some(room) })
    }

    fn each_row(&self, watch: &Watch, mut each: impl FnMut(usize, Row)) -> Result<()> {
        let mut rows = Vec::<Row>::new();
        for batch in &self.batches {
            watch.check()?;
            rows.resize(batch.rows, Row::default());
            self.file.read_at(batch.offset, bytemuck::cast_slice_mut(&mut rows))?;
            rows.iter().for_each(|&row| each(batch.part, row));
        }
        Ok(())
    }
}

/// The first `keys` columns are the key.
fn hash(columns: &[PortableCells], frames: &[Frame], keys: usize, salt: &Salt) -> Vec<Row> {
    let (unmatched, mut text) = (salt.unmatched(), Vec::new());
    let hash_row = |row| {
        let mut key_end = 0;
        text.clear();
        text.extend(salt.0.as_bytes());
        for (nth, (cells, frame)) in columns.iter().zip(frames).enumerate() {
            text.extend(match cells.get(row) {
                Portable::Null => frame.null.as_bytes(),
                Portable::Text(cell) => cell,
                Portable::Other => unmatched.as_bytes(),
            });
            text.extend(frame.end.as_bytes());
            key_end = if nth < keys { text.len() } else { key_end };
        }
        let of_row: [u8; 32] = Sha256::digest(&text).into();
        let of_key =
            if key_end == text.len() { of_row } else { Sha256::digest(&text[..key_end]).into() };
        [word(&of_row, 0), word(&of_row, 1), word(&of_key, 2)]
    };
    (0..columns.first().map_or(0, PortableCells::rows)).map(hash_row).collect()
}

/// As SQL reads it from the digest's hex.
fn word(digest: &[u8; 32], nth: usize) -> u64 {
    let first_digit = nth * WORD_DIGITS;
    let bytes = u64::from_be_bytes(std::array::from_fn(|at| digest[first_digit / 2 + at]));
    bytes << (4 * (first_digit % 2)) >> (64 - 4 * WORD_DIGITS)
}
