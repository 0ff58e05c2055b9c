//! What reading a column chunk takes, as far as that can be told without unpacking it.
//!
//! The footer gives only sums, which hide a run of long cells. So the page headers of a large chunk
//! of text are looked at too, and that of the dictionary of nested text.

use std::sync::Arc;

use parquet::basic::{Encoding, PageType, Type};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::headers::{StoredPage, pages_of};
use crate::object::{Decoded, Object};

/// DuckDB's limit, and the largest that a writer aims for.
const LARGEST_PAGE: usize = 100 << 20;
/// A local chunk up to this size fits in a lane, whatever its pages are.
const SMALL_CHUNK: usize = 8 << 20;
/// On a store each header takes a request, so the first ones stand for the rest.
const MOST_REMOTE_HEADERS: usize = 8;
/// Lists that unpack to so much more than their pages may lie in a few of the rows.
const SUSPICIOUS_GROWTH: usize = 64;
const SUSPICIOUS_ROW_BYTES: usize = 128 << 10;

/// The most that a page may unpack to.
pub(super) fn largest_page(object: &Object) -> usize {
    (object.workspace.process_bytes() / 3).max(LARGEST_PAGE + (32 << 20))
}

/// In bytes.
#[derive(Clone, Copy)]
pub(super) struct ChunkCost {
    /// The pages that a decoder holds at once.
    pub held: usize,
    /// A decoded row on average, and where the rows are longest.
    pub mean_row: usize,
    pub long_row: usize,
    /// A value of the largest page on average. Zero unless the headers were looked at.
    pub value_of_largest_page: usize,
}

impl ChunkCost {
    /// Going by the footer alone.
    pub fn estimated(chunk: &ColumnChunkMetaData, rows: usize) -> ChunkCost {
        let (bytes, packed) = (size(chunk.uncompressed_size()), size(chunk.compressed_size()));
        let packed_dictionary = chunk
            .dictionary_page_offset()
            .filter(|&at| at > 0)
            .map_or(0, |at| size(chunk.data_page_offset().saturating_sub(at)));
        let dictionary =
            (bytes as f64 * packed_dictionary.min(packed) as f64 / packed.max(1) as f64) as usize;
        let data = bytes.saturating_sub(dictionary);
        let page = match data_pages(chunk).map(|pages| pages.map(|(_, count)| count).sum::<usize>())
        {
            Some(count) => data / count.max(1),
            None => data.min(LARGEST_PAGE),
        };
        // A run of equal values takes no room in a page, and each is decoded with its levels.
        let text = chunk.unencoded_byte_array_data_bytes().filter(|_| is_text_copied(chunk));
        let decoded = bytes.max(size(chunk.num_values()) * 12).max(text.map_or(0, size));
        let is_suspicious = chunk.column_descr().max_rep_level() > 0
            && decoded > SMALL_CHUNK.max(bytes * SUSPICIOUS_GROWTH);
        let mean_row = decoded / rows.max(1);
        ChunkCost {
            held: held(dictionary, page, data + packed),
            mean_row,
            long_row: if is_suspicious { mean_row.max(SUSPICIOUS_ROW_BYTES) } else { mean_row },
            value_of_largest_page: 0,
        }
    }

    /// Going by the page headers. `None` for a chunk that needs no closer look.
    pub fn surveyed(
        object: &Arc<Object>,
        chunk: &ColumnChunkMetaData,
        rows: usize,
    ) -> Decoded<Option<ChunkCost>> {
        let (small_chunk, most_headers) = match object.remote() {
            Some(_) => (object.workspace.process_bytes() / 8, MOST_REMOTE_HEADERS),
            None => (SMALL_CHUNK, usize::MAX),
        };
        let bytes = size(chunk.uncompressed_size());
        if chunk.column_type() != Type::BYTE_ARRAY {
            return Ok(None);
        }
        let most_headers = match bytes > small_chunk {
            true => most_headers,
            // The first page is the dictionary, if there is one.
            false if is_nested(chunk) && object.remote().is_none() => 1,
            false => return Ok(None),
        };
        let values_in_a_row = size(chunk.num_values()).div_ceil(rows.max(1));
        let mut cost = ChunkCost::estimated(chunk, rows);
        let (mut dictionary, mut largest, mut seen) = (0, 0, 0);
        for stored in pages_of(object, chunk, rows)?.take(most_headers) {
            object.workspace.watch().check()?;
            let StoredPage { page, place } = stored?;
            let value = place.unpacked_bytes / page.num_values().max(1) as usize;
            if place.unpacked_bytes >= dictionary.max(largest) {
                cost.value_of_largest_page = value;
            }
            match page.is_dictionary_page() {
                true => dictionary = place.unpacked_bytes,
                false => largest = largest.max(place.unpacked_bytes),
            }
            (cost.long_row, seen) = (cost.long_row.max(value * values_in_a_row), seen + 1);
        }
        let by_headers = held(dictionary, largest, bytes + size(chunk.compressed_size()));
        cost.held = if seen < most_headers { by_headers } else { by_headers.max(cost.held) };
        Ok(Some(cost))
    }
}

pub(super) fn is_nested(chunk: &ColumnChunkMetaData) -> bool {
    chunk.column_descr().path().parts().len() > 1
}

/// Other text is read as views into its page or its dictionary, however often it is repeated.
fn is_text_copied(chunk: &ColumnChunkMetaData) -> bool {
    is_nested(chunk) || chunk.encodings().any(|it| it == Encoding::DELTA_BYTE_ARRAY)
}

/// While a page is unpacked, its packed form and the page before it are still there. That is never
/// more than `all`.
fn held(dictionary: usize, page: usize, all: usize) -> usize {
    2 * dictionary + (3 * page).min(all)
}

/// Whether all of a leaf's values lie in dictionaries, so that each need be hashed only once.
pub(super) fn is_all_dictionary(metadata: &ParquetMetaData, leaf: usize) -> bool {
    let is_an_index =
        |encoding| matches!(encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
    metadata.row_groups().iter().map(|group| group.column(leaf)).all(|chunk| {
        match data_pages(chunk) {
            Some(mut pages) => pages.all(|(encoding, _)| is_an_index(encoding)),
            None => {
                chunk.encodings().any(is_an_index)
                    && chunk.encodings().all(|it| it != Encoding::PLAIN)
            }
        }
    })
}

/// Each encoding, with its number of pages. Not every writer says.
fn data_pages(chunk: &ColumnChunkMetaData) -> Option<impl Iterator<Item = (Encoding, usize)>> {
    let of_data =
        chunk.page_encoding_stats()?.iter().filter(|it| it.page_type != PageType::DICTIONARY_PAGE);
    Some(of_data.map(|pages| (pages.encoding, size(pages.count.into()))))
}

/// A corrupt footer may give any number.
fn size(number: i64) -> usize {
    number.clamp(0, 1 << 36) as usize
}
