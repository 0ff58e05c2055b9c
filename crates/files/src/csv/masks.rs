//! Finding given bytes in text, 64 at a time.

use wide::u8x16;

/// The offsets of some bytes. Past the last, it gives the text's length.
pub(super) struct Masks<'a, const N: usize> {
    text: &'a [u8],
    wanted: [u8; N],
    base: usize,
    mask: u64,
}

impl<'a, const N: usize> Masks<'a, N> {
    #[inline]
    pub fn new(text: &'a [u8], wanted: [u8; N], from: usize) -> Self {
        Masks { text, wanted, base: from, mask: mask_of(&text[from..], wanted) }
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

/// One bit for each of the first 64 bytes.
#[inline(always)]
pub(super) fn mask_of<const N: usize>(text: &[u8], wanted: [u8; N]) -> u64 {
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

/// The mask of each of `wanted`, in half the instructions.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
pub(super) fn each_with_avx2(text: &[u8], wanted: [u8; 4]) -> [u64; 4] {
    use std::arch::x86_64::{__m256i, _mm256_cmpeq_epi8, _mm256_movemask_epi8, _mm256_set1_epi8};
    let Some(&block) = text.first_chunk::<64>() else {
        return wanted.map(|byte| mask_of_the_last(text, &[byte]));
    };
    let (halves, mut masks) = (bytemuck::cast::<_, [__m256i; 2]>(block), [0; 4]);
    for (mask, byte) in masks.iter_mut().zip(wanted) {
        for (nth, half) in halves.into_iter().enumerate() {
            let matches = _mm256_cmpeq_epi8(half, _mm256_set1_epi8(byte as i8));
            *mask |= u64::from(_mm256_movemask_epi8(matches) as u32) << (32 * nth);
        }
    }
    masks
}

#[cold]
fn mask_of_the_last(text: &[u8], wanted: &[u8]) -> u64 {
    text.iter().rev().fold(0, |mask, byte| mask << 1 | u64::from(wanted.contains(byte)))
}
