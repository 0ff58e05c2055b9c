//! Finding given bytes in text, 64 at a time.

use wide::u8x16;

/// The offsets of bytes that are rare. Past the last, it gives the text's length.
pub(super) struct Marks<'a, const N: usize> {
    text: &'a [u8],
    wanted: [u8; N],
    base: usize,
    mask: u64,
}

impl<'a, const N: usize> Marks<'a, N> {
    #[inline]
    pub fn new(text: &'a [u8], wanted: [u8; N], from: usize) -> Self {
        Marks { text, wanted, base: from, mask: mask_of(&text[from..], wanted) }
    }

    #[inline(always)]
    pub fn next(&mut self) -> usize {
        while self.mask == 0 {
            if self.base + 64 >= self.text.len() {
                return self.text.len();
            }
            self.base += 64;
            self.mask = mask_of(&self.text[self.base..], self.wanted);
        }
        let offset = self.base + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        offset
    }
}

/// The offsets of a byte that is common, listed ahead of their use.
///
/// Taking them from a mask one by one would mispredict a branch at the end of every mask.
pub(super) struct Listed<'a> {
    text: &'a [u8],
    wanted: u8,
    /// The text is listed up to here.
    end: usize,
    offsets: Box<[u32; WINDOW + SLACK]>,
    unused: std::ops::Range<usize>,
}

const WINDOW: usize = 4096;
const SLACK: usize = 64;

impl<'a> Listed<'a> {
    pub fn new(text: &'a [u8], wanted: u8, from: usize) -> Listed<'a> {
        Listed { text, wanted, end: from, offsets: Box::new([0; _]), unused: 0..0 }
    }

    /// Gives `each` the offsets before `stop`, some at a time. There are likely `expected`.
    #[inline(always)]
    pub fn take_before(&mut self, stop: usize, expected: usize, mut each: impl FnMut(&[u32])) {
        loop {
            let unused = &self.offsets[self.unused.clone()];
            let is_before = |offset: &u32| (*offset as usize) < stop;
            let count = match unused.get(expected.wrapping_sub(1)..) {
                Some([last, next, ..]) if is_before(last) && !is_before(next) => expected,
                _ => unused.iter().take_while(|offset| is_before(offset)).count(),
            };
            each(&unused[..count]);
            self.unused.start += count;
            if self.end >= stop {
                return;
            }
            let window = &self.text[self.end..self.text.len().min(self.end + WINDOW)];
            self.unused = 0..list(window, self.end as u32, self.wanted, &mut self.offsets);
            self.end += window.len();
        }
    }
}

/// Returns how many there are. Writing offsets in whole groups, junk included, saves branches.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn list(window: &[u8], base: u32, wanted: u8, offsets: &mut [u32; WINDOW + SLACK]) -> usize {
    const GROUP: usize = 16;
    let mut count = 0;
    for start in (0..window.len()).step_by(64) {
        let mut mask = mask_of(&window[start..], [wanted]);
        let found = mask.count_ones() as usize;
        for group in offsets[count..count + 64].as_chunks_mut::<GROUP>().0 {
            for offset in group {
                *offset = base + start as u32 + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
            }
            if mask == 0 {
                break;
            }
        }
        count += found;
    }
    count
}

/// One bit for each of the first 64 bytes.
#[inline(always)]
fn mask_of<const N: usize>(text: &[u8], wanted: [u8; N]) -> u64 {
    let Some(block) = text.first_chunk::<64>() else { return mask_of_the_last(text, &wanted) };
    let mut mask = 0;
    for (nth, &lane) in block.as_chunks().0.iter().enumerate() {
        let mut matches = u8x16::splat(0);
        for byte in wanted {
            matches |= u8x16::from_array(lane).simd_eq(u8x16::splat(byte));
        }
        mask |= u64::from(matches.to_bitmask()) << (16 * nth);
    }
    mask
}

#[cold]
fn mask_of_the_last(text: &[u8], wanted: &[u8]) -> u64 {
    text.iter().rev().fold(0, |mask, byte| mask << 1 | u64::from(wanted.contains(byte)))
}
