//! Cells as Arrow string views, which point into the text that they were read from.

use arrow_array::StringViewArray;
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer};

use super::CsvOptions;
use super::tokenizer::{Span, between_quotes, unescape};

const LONGEST_INLINE: usize = 12;

/// Text that is known to be UTF-8.
pub(super) struct Text(Buffer);

impl From<String> for Text {
    fn from(text: String) -> Text {
        Text(Buffer::from_vec(text.into_bytes()))
    }
}

impl Text {
    /// `Err` holds the offset of the first byte that is not UTF-8.
    pub fn new(bytes: bytes::Bytes) -> Result<Text, usize> {
        match simdutf8::basic::from_utf8(&bytes) {
            Ok(_) => Ok(Text(bytes.into())),
            Err(_) => Err(str::from_utf8(&bytes).err().map_or(0, |error| error.valid_up_to())),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// `cells` are the tokenizer's, for this text and an ASCII delimiter and quote.
    pub fn column(
        &self,
        cells: impl ExactSizeIterator<Item = Span> + Clone,
        quote: u8,
        options: &CsvOptions,
    ) -> StringViewArray {
        let (text, rows) = (self.bytes(), cells.len());
        let mut any_unusual = !options.null_values.is_empty();
        let mut views = vec![0; rows];
        for (slot, span) in views.iter_mut().zip(cells.clone()) {
            let length = (span.end - span.start) as usize;
            *slot = view(text, 0, span.start as usize, length);
            any_unusual |= is_unusual(*slot, quote);
        }
        let (mut unescaped, mut null_rows) = (Vec::new(), Vec::new());
        for (row, (slot, span)) in
            views.iter_mut().zip(cells).enumerate().take_while(|_| any_unusual)
        {
            if is_unusual(*slot, quote) || !options.null_values.is_empty() {
                *slot =
                    unusual_view(text, span, quote, options, &mut unescaped).unwrap_or_else(|| {
                        null_rows.push(row);
                        0
                    });
            }
        }
        let nulls = (!null_rows.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(rows);
            valid.append_n(rows, true);
            null_rows.into_iter().for_each(|row| valid.set_bit(row, false));
            NullBuffer::new(valid.finish())
        });
        let buffers = [self.0.clone(), Buffer::from_vec(unescaped)].into();
        // SAFETY: `view` takes each string from its buffer with a checked slice. Cells are cut from
        // UTF-8 at ASCII bytes, and unescaping drops only ASCII bytes, so they are UTF-8 too.
        #[expect(
            unsafe_code,
            reason = "validating every cell again would double the cost of reading"
        )]
        unsafe {
            StringViewArray::new_unchecked(views.into(), buffers, nulls)
        }
    }
}

/// Empty, or quoted.
#[inline(always)]
fn is_unusual(view: u128, quote: u8) -> bool {
    (view as u32 == 0) | ((view >> 32) as u8 == quote)
}

/// A cell that is empty, is quoted or may stand for NULL. `None` is NULL.
fn unusual_view(
    text: &[u8],
    span: Span,
    quote: u8,
    options: &CsvOptions,
    unescaped: &mut Vec<u8>,
) -> Option<u128> {
    let (cell, start) = (span.of(text), span.start as usize);
    let (buffer, index, start, length) = match between_quotes(cell, quote) {
        None if cell.is_empty() => return None,
        Some([]) if options.empty_is_null => return None,
        None => (text, 0, start, cell.len()),
        Some(inner) if !inner.contains(&quote) => (text, 0, start + 1, inner.len()),
        Some(inner) => {
            let start = unescaped.len();
            unescape(inner, quote, unescaped);
            (unescaped.as_slice(), 1, start, unescaped.len() - start)
        }
    };
    let is_null =
        options.null_values.iter().any(|null| null.as_bytes() == &buffer[start..start + length]);
    (!is_null).then(|| view(buffer, index, start, length))
}

/// Arrow's layout: the length, then the bytes if they fit, or else the first four and their place.
#[inline(always)]
fn view(buffer: &[u8], index: u32, start: usize, length: usize) -> u128 {
    const MASKS: [u128; LONGEST_INLINE + 1] = {
        let mut masks = [0; LONGEST_INLINE + 1];
        let mut length = 1;
        while length <= LONGEST_INLINE {
            masks[length] = masks[length - 1] << 8 | 0xff << 32;
            length += 1;
        }
        masks
    };
    let Some(&block) = buffer[start..].first_chunk().filter(|_| start + length <= buffer.len())
    else {
        return view_near_the_end(buffer, index, start, length);
    };
    let bytes = u128::from_le_bytes(block) << 32;
    length as u128
        | match MASKS.get(length) {
            Some(mask) => bytes & mask,
            None => bytes & MASKS[4] | u128::from(index) << 64 | (start as u128) << 96,
        }
}

#[cold]
fn view_near_the_end(buffer: &[u8], index: u32, start: usize, length: usize) -> u128 {
    arrow_array::builder::make_view(&buffer[start..start + length], index, start as u32)
}
