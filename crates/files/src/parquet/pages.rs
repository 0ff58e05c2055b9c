//! What can be told of a column's pages without unpacking them.

use diffgate_engine::Footprint;
use parquet::basic::{Encoding, PageType};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

/// DuckDB's limit, and the largest that a writer aims for.
const LARGEST_PAGE: usize = 100 << 20;
/// A decoder's own buffers, its codec's, and a batch.
const DECODER_BYTES: usize = 128 << 10;

const NEXT_FIELD_IS_A_NUMBER: u8 = 0x15;

/// The most that a page may unpack to.
pub(super) fn largest_page(object: &crate::object::Object) -> usize {
    (object.workspace.memory / 3).max(LARGEST_PAGE + (32 << 20))
}

/// A page header is Thrift. It starts with numbers: the page's type, its unpacked size, its packed
/// size, and perhaps a checksum. Gives each one's value, and where it ends.
fn leading_numbers(header: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let number = header[end..].strip_prefix(&[NEXT_FIELD_IS_A_NUMBER])?;
        let length = 1 + number.iter().take(5).position(|byte| byte & 0x80 == 0)?;
        end += 1 + length;
        Some((
            number[..length].iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f))
                / 2,
            end,
        ))
    })
}

pub(super) fn unpacked_page_bytes(header: &[u8]) -> Option<usize> {
    leading_numbers(header).nth(1).map(|(bytes, _)| bytes)
}

/// For a decoder that is not given the body. The header keeps its length.
pub(super) fn hide_checksum(header: &mut [u8]) {
    let ends: Vec<_> = leading_numbers(header).skip(2).take(2).map(|(_, end)| end).collect();
    // Fields are numbered by their distance from the last. The checksum's bytes become the
    // padding of the number before it, and the field after it is then one further away.
    if let [size_end, end] = ends[..]
        && end < header.len()
    {
        header[size_end - 1] |= 0x80;
        header[size_end..end].fill(0x80);
        header[end - 1] = 0;
        header[end] = header[end].wrapping_add(0x10);
    }
}

/// For each top-level column, the most over all row groups.
pub(super) fn footprints(metadata: &ParquetMetaData, columns: usize) -> Vec<Footprint> {
    let schema = metadata.file_metadata().schema_descr();
    let mut all = vec![Footprint::default(); columns];
    for leaf in 0..schema.num_columns() {
        let (mut held, mut per_row) = (0, 0);
        for group in metadata.row_groups() {
            let chunk = group.column(leaf);
            held = held.max(held_by(chunk));
            per_row = per_row.max(size(chunk.uncompressed_size() / group.num_rows().max(1)));
        }
        if let Some(sum) = all.get_mut(schema.get_column_root_idx(leaf)) {
            sum.held += held + DECODER_BYTES;
            sum.per_row += per_row + size_of::<u128>();
        }
    }
    all
}

pub(super) fn held_by(chunk: &ColumnChunkMetaData) -> usize {
    let (bytes, packed) = (size(chunk.uncompressed_size()), size(chunk.compressed_size()));
    let packed_dictionary = chunk
        .dictionary_page_offset()
        .filter(|&at| at > 0)
        .map_or(0, |at| size(chunk.data_page_offset().saturating_sub(at)));
    let dictionary =
        (bytes as f64 * packed_dictionary.min(packed) as f64 / packed.max(1) as f64) as usize;
    let data = bytes.saturating_sub(dictionary);
    let page = match data_pages(chunk).map(|pages| pages.map(|(_, count)| count).sum::<usize>()) {
        Some(count) => data / count.max(1),
        None => data.min(LARGEST_PAGE),
    };
    // While a page is unpacked, its packed form and the page before it are still there.
    2 * dictionary + (3 * page).min(data + packed)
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
