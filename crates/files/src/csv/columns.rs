//! Cells as Arrow string views, which point into the text that they were read from.

use arrow_array::StringViewArray;
use arrow_array::builder::make_view;
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer};
use bytemuck::{cast, cast_slice_mut};
use wide::u8x16;

use super::nulls::Nulls;
use super::tokenizer::{Span, between_quotes, unescape};
use crate::text::Text;

const LONGEST_INLINE: usize = 12;

impl Text {
    /// `cells` are the tokenizer's, for this text and an ASCII delimiter and quote.
    pub(super) fn column(
        &self,
        cells: impl ExactSizeIterator<Item = Span> + Clone,
        quote: u8,
        nulls: Nulls,
    ) -> StringViewArray {
        let (text, rows) = (self.bytes(), cells.len());
        let mut views = vec![0; rows];
        let are_all_short = nulls.bare.is_empty()
            && short_views(text, cells.clone(), quote, cast_slice_mut(&mut views));
        let (unescaped, null_rows) = match are_all_short {
            true => Default::default(),
            false => other_views(text, cells, quote, nulls, &mut views),
        };
        let nulls = (!null_rows.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(rows);
            valid.append_n(rows, true);
            null_rows.into_iter().for_each(|row| valid.set_bit(row, false));
            NullBuffer::new(valid.finish())
        });
        let buffers = match are_all_short {
            true => [].into(),
            false => [self.buffer(), Buffer::from_vec(unescaped)].into(),
        };
        // SAFETY: every view takes its string from its buffer with a checked slice. Cells are cut
        // from UTF-8 at ASCII bytes, and unescaping drops only ASCII bytes, so they are UTF-8 too.
        #[expect(
            unsafe_code,
            reason = "validating every cell again would double the cost of reading"
        )]
        unsafe {
            StringViewArray::new_unchecked(views.into(), buffers, nulls)
        }
    }
}

/// Takes the cells that fit in their views as they stand, and leaves zero for the others.
///
/// True if that is all there is to do: no cell is long, empty or quoted.
#[inline(never)]
fn short_views(
    text: &[u8],
    cells: impl Iterator<Item = Span>,
    quote: u8,
    views: &mut [[u8; 16]],
) -> bool {
    /// A view holds the length in four bytes, and then the cell. By length, what is kept and set.
    static MASKS: [[u8x16; 2]; LONGEST_INLINE + 2] = {
        let (mut masks, mut length) = ([[u8x16::from_array([0; 16]); 2]; _], 1);
        while length <= LONGEST_INLINE {
            let kept = ((1_u128 << (8 * length)) - 1) << 32;
            masks[length][0] = u8x16::from_array(kept.to_le_bytes());
            masks[length][1] = u8x16::from_array((length as u128).to_le_bytes());
            length += 1;
        }
        masks
    };
    let unusual = u8x16::from_array((u128::from(quote) << 32).to_le_bytes());
    let mut matches = u8x16::splat(0);
    for (view, Span { start, end }) in views.iter_mut().zip(cells) {
        let from = start.wrapping_sub(4) as usize;
        let block = text.get(from..from + 16).and_then(<[u8]>::first_chunk);
        let [kept, set] = MASKS[((end - start) as usize).min(LONGEST_INLINE + 1)];
        let found = block.map_or(u8x16::splat(0), |&block| u8x16::from_array(block) & kept | set);
        matches |= found.simd_eq(unusual);
        *view = found.to_array();
    }
    // Those of the length, and of the cell's first byte.
    matches.to_bitmask() & 0b1_0001 == 0
}

/// Takes the cells that are left. Gives the text that had to be unescaped, and the rows that are NULL.
#[inline(never)]
fn other_views(
    text: &[u8],
    cells: impl Iterator<Item = Span>,
    quote: u8,
    nulls: Nulls,
    views: &mut [u128],
) -> (Vec<u8>, Vec<usize>) {
    let (mut unescaped, mut null_rows) = (Vec::new(), Vec::new());
    for (row, (view, span)) in views.iter_mut().zip(cells).enumerate() {
        if *view as u32 == 0 || (*view >> 32) as u8 == quote {
            *view = any_view(text, span, quote, nulls, &mut unescaped).unwrap_or_else(|| {
                null_rows.push(row);
                0
            });
        }
    }
    (unescaped, null_rows)
}

/// `None` is NULL.
#[inline(always)]
fn any_view(
    text: &[u8],
    span: Span,
    quote: u8,
    nulls: Nulls,
    unescaped: &mut Vec<u8>,
) -> Option<u128> {
    let (cell, start) = (span.of(text), span.start as usize);
    let quoted = between_quotes(cell, quote);
    let (buffer, index, start, length) = match quoted {
        None if cell.is_empty() => return None,
        Some([]) if nulls.empty => return None,
        None => (text, 0, start, cell.len()),
        Some(inner) if memchr::memchr(quote, inner).is_none() => (text, 0, start + 1, inner.len()),
        Some(inner) => {
            let start = unescaped.len();
            unescape(inner, quote, unescaped);
            (unescaped.as_slice(), 1, start, unescaped.len() - start)
        }
    };
    let cell = &buffer[start..start + length];
    let spellings = if quoted.is_some() { nulls.quoted } else { nulls.bare };
    let is_null = spellings.iter().any(|null| null.as_bytes() == cell);
    (!is_null).then(|| match cell.first_chunk() {
        // Arrow's own function is not inlined.
        Some(&prefix) if length > LONGEST_INLINE => {
            cast([length as u32, u32::from_le_bytes(prefix), index, start as u32])
        }
        _ => make_view(cell, index, start as u32),
    })
}
