//! One column of some records as an array, with its quotes taken off and its NULLs found.

use arrow_array::StringViewArray;
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use bytemuck::{cast, cast_slice_mut};
use wide::{u8x16, u32x4};

use super::nulls::Nulls;
use super::tokenizer::{Span, between_quotes, unescape};
use crate::text::Text;
use crate::views::view_of;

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
        let are_all_plain = nulls.bare.is_empty()
            && plain_views(text, cells.clone(), quote, cast_slice_mut(&mut views));
        let (unescaped, null_rows) = match are_all_plain {
            true => Default::default(),
            false => other_views(text, cells, quote, nulls, &mut views),
        };
        let nulls = (!null_rows.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(rows);
            valid.append_n(rows, true);
            null_rows.into_iter().for_each(|row| valid.set_bit(row, false));
            NullBuffer::new(valid.finish())
        });
        self.strings(views.into(), unescaped, nulls)
    }
}

/// Takes each cell as it stands. True if that is all there is to do: none is empty or quoted.
#[inline(never)]
fn plain_views(
    text: &[u8],
    cells: impl Iterator<Item = Span>,
    quote: u8,
    views: &mut [[u8; 16]],
) -> bool {
    let (mut quotes, mut zeros) = (u8x16::ZERO, u32x4::ZERO);
    for (view, Span { start, end }) in views.iter_mut().zip(cells) {
        let found = view_of(text, 0, start as usize..end as usize);
        quotes |= found.simd_eq(u8x16::splat(quote));
        zeros |= cast::<_, u32x4>(found).simd_eq(u32x4::ZERO);
        *view = found.to_array();
    }
    // The cell's first byte, and its length.
    quotes.to_array()[4] == 0 && zeros.to_array()[0] == 0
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
    (!is_null).then(|| cast(view_of(buffer, index, start..start + length)))
}
