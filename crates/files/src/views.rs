//! Cells as Arrow string views, which point into the text that they were read from.

use std::ops::Range;

use arrow_array::StringViewArray;
use arrow_array::builder::make_view;
use arrow_buffer::{Buffer, NullBuffer, ScalarBuffer};
use bytemuck::cast;
use wide::u8x16;

use crate::text::Text;

/// The longest string that lies in its view.
const LONGEST_INLINE: usize = 12;

impl Text {
    /// Each of `views` is of this text or of `rewritten`, as buffers 0 and 1, and is cut from it at
    /// ASCII bytes. `rewritten` is made of such cuts too.
    pub fn strings(
        &self,
        views: ScalarBuffer<u128>,
        rewritten: Vec<u8>,
        nulls: Option<NullBuffer>,
    ) -> StringViewArray {
        let buffers = match views.iter().all(|&view| view as u32 as usize <= LONGEST_INLINE) {
            true => [].into(),
            false => [self.buffer(), Buffer::from_vec(rewritten)].into(),
        };
        // SAFETY: a view is made only of a cell that lies in its buffer, and UTF-8 that is cut at
        // ASCII bytes is still UTF-8.
        #[expect(
            unsafe_code,
            reason = "validating every cell again would double the cost of reading"
        )]
        unsafe {
            StringViewArray::new_unchecked(views, buffers, nulls)
        }
    }
}

/// The view of `cell` in `buffer`, which is an array's `nth`. It has no branch for the length.
#[inline(always)]
pub(crate) fn view_of(buffer: &[u8], nth: u32, cell: Range<usize>) -> u8x16 {
    /// A view holds the length in four bytes, and then the cell, or else its first four bytes, its
    /// buffer and its start. By length, what is kept of the text, and of those numbers.
    static MASKS: [[u8x16; 2]; LONGEST_INLINE + 2] = {
        const fn mask(bits: u128) -> u8x16 {
            u8x16::from_array(bits.to_le_bytes())
        }
        let word = u32::MAX as u128;
        let (mut masks, mut length) = ([[mask(word << 32), mask(!(word << 32))]; _], 0);
        while length <= LONGEST_INLINE {
            masks[length] = [mask(((1 << (8 * length)) - 1) << 32), mask(word)];
            length += 1;
        }
        masks
    };
    let from = cell.start.wrapping_sub(4);
    let block =
        buffer.get(from..).and_then(<[u8]>::first_chunk).filter(|_| cell.end <= buffer.len());
    let Some(&block) = block else { return near_an_end(buffer, nth, cell) };
    let length = cell.end - cell.start;
    let [of_text, of_numbers] = MASKS[length.min(LONGEST_INLINE + 1)];
    let numbers: u8x16 = cast([length as u32, 0, nth, cell.start as u32]);
    u8x16::from_array(block) & of_text | numbers & of_numbers
}

#[cold]
fn near_an_end(buffer: &[u8], nth: u32, cell: Range<usize>) -> u8x16 {
    cast(make_view(&buffer[cell.clone()], nth, cell.start as u32))
}
