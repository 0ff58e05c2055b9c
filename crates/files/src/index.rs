//! What a text file remembers of its parts, so that reading a few rows again does not parse them all.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

/// Something for each part of a file, which may have more than are known so far.
pub(crate) struct ByPart<T>(Mutex<Vec<Arc<T>>>);

impl<T: Default> ByPart<T> {
    pub fn new() -> ByPart<T> {
        ByPart(Mutex::default())
    }

    pub fn of(&self, part: usize) -> Arc<T> {
        let mut all = self.0.lock();
        let parts = all.len().max(part + 1);
        all.resize_with(parts, Arc::default);
        all[part].clone()
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        self.0.lock().clone()
    }
}

/// Where some of a part's rows start. They are noted during a read of the whole part.
pub(crate) struct Index {
    /// Ascending. The first is the part's first row, and the last is its end.
    milestones: Vec<Milestone>,
    stride: usize,
    next_offset: usize,
}

#[derive(Clone, Copy)]
struct Milestone {
    row: u32,
    /// From the start of the part.
    offset: u32,
}

impl Index {
    /// The bytes between milestones, such that those of a file take a few megabytes at most.
    pub fn stride(file_bytes: u64) -> usize {
        (file_bytes >> 19).max(2 << 10) as usize
    }

    pub fn new(stride: usize) -> Index {
        Index { milestones: Vec::new(), stride, next_offset: 0 }
    }

    /// Keeps the row's place, if the last that it kept is far enough behind.
    #[inline]
    pub fn note(&mut self, row: u32, offset: usize) {
        if offset >= self.next_offset {
            self.milestones.push(Milestone { row, offset: offset as u32 });
            self.next_offset = offset + self.stride;
        }
    }

    pub fn finish(mut self, rows: u32, length: usize) -> Index {
        self.milestones.push(Milestone { row: rows, offset: length as u32 });
        self.milestones.shrink_to_fit();
        self
    }

    /// The stretches of bytes that hold `rows`, and the places of `rows` in those put together.
    pub fn stretches(&self, rows: &[u32]) -> (Vec<Range<usize>>, Vec<u32>) {
        let (mut stretches, mut places) = (Vec::<Range<usize>>::new(), Vec::new());
        let (mut left, mut skipped_rows) = (rows, 0);
        for &[from, to] in self.milestones.array_windows() {
            let here = left.split_off(..left.partition_point(|&row| row < to.row));
            let Some(here @ [_, ..]) = here else {
                skipped_rows += to.row - from.row;
                continue;
            };
            places.extend(here.iter().map(|row| row - skipped_rows));
            match stretches.last_mut() {
                Some(last) if last.end == from.offset as usize => last.end = to.offset as usize,
                _ => stretches.push(from.offset as usize..to.offset as usize),
            }
        }
        (stretches, places)
    }
}
