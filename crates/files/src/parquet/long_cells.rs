//! Text and binary columns whose pages are too large to hold.
//!
//! pyarrow ends a page only after 1,024 values, so cells of a megabyte make pages of a gigabyte.
//! Such a chunk is unpacked into the spool once. The decoder gets its pages with each value replaced
//! by its place there, and so still does the work of levels and dictionaries.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::BinaryViewBuilder;
use arrow_schema::DataType;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::ByteArrayType;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;

use super::headers::{StoredPage, pages_of};
use super::pages::{ChunkCost, is_nested};
use super::snappy::Snappy;
use crate::object::{Decoded, Object, Stream};
use crate::spool::SpoolWriter;

/// Below this, the places of a page's values would themselves take as much memory as the page.
const LEAST_VALUE_BYTES: usize = 256;

/// A cell's start and end in the spool, and what stands for them under a NULL.
const PLACE_BYTES: usize = 16;
const NULL: [u8; PLACE_BYTES] = [0xff; PLACE_BYTES];

/// One chunk, in the spool.
pub(super) struct LongCells {
    cells: Object,
    /// One for each row of the row group.
    places: Object,
    pub longest: usize,
}

/// Whether a chunk needs this, and can have it.
pub(super) fn suits(chunk: &ColumnChunkMetaData, cost: ChunkCost, object: &Object) -> bool {
    use Compression::*;
    use Encoding::*;
    cost.held > object.workspace.process_bytes() / 4
        && cost.value_of_largest_page >= LEAST_VALUE_BYTES
        && !is_nested(chunk)
        && chunk.column_descr().max_rep_level() == 0
        && matches!(chunk.compression(), UNCOMPRESSED | SNAPPY | GZIP(_) | ZSTD(_))
        && chunk.encodings().all(|it| matches!(it, PLAIN | RLE | PLAIN_DICTIONARY | RLE_DICTIONARY))
}

impl LongCells {
    pub fn unpack(
        object: &Arc<Object>,
        chunk: &ColumnChunkMetaData,
        rows: usize,
    ) -> Decoded<LongCells> {
        let (mut cells, mut places) = (SpoolWriter::new(object), SpoolWriter::new(object));
        let (mut dictionary, mut longest) = (None, 0);
        let has_levels = chunk.column_descr().max_def_level() > 0;
        for stored in pages_of(object, chunk, rows)? {
            let StoredPage { mut page, place } = stored?;
            let body =
                Stream::new(object, place.body.start).take(place.body.end - place.body.start);
            rewrite(&mut page, body, chunk.compression(), has_levels, &mut cells)?;
            if page.is_dictionary_page() {
                dictionary = Some(page);
                continue;
            }
            let pages =
                Rewritten(Vec::from_iter(dictionary.iter().cloned().chain([page])).into_iter());
            each_place(chunk, pages, |place| {
                longest = longest.max(range_of(place).map_or(0, |it| it.end - it.start));
                Ok(places.put(place)?)
            })?;
        }
        if places.len() != (rows * PLACE_BYTES) as u64 {
            return Err("its rows are not as many as the footer says".into());
        }
        Ok(LongCells {
            cells: cells.finish()?,
            places: places.finish()?,
            longest: longest as usize,
        })
    }

    /// `rows` ascend. Neighbours are read together.
    pub fn read(&self, rows: &[usize], data_type: &DataType) -> Decoded<ArrayRef> {
        let mut cells = BinaryViewBuilder::with_capacity(rows.len());
        for rows in rows.chunk_by(|row, next| row + 1 == *next) {
            let start = (rows[0] * PLACE_BYTES) as u64;
            let places = self.places.read(start..start + (rows.len() * PLACE_BYTES) as u64)?;
            let places = Vec::from_iter(places.as_chunks().0.iter().map(range_of));
            let follows = |this: &Option<Range<u64>>, next: &Option<Range<u64>>| {
                this.as_ref().zip(next.as_ref()).is_some_and(|(this, next)| this.end == next.start)
            };
            for run in places.chunk_by(follows) {
                let (Some(first), Some(last)) = (&run[0], &run[run.len() - 1]) else {
                    cells.append_null();
                    continue;
                };
                let block = cells.append_block(self.cells.read(first.start..last.end)?.into());
                for Range { start, end } in run.iter().flatten() {
                    cells.try_append_view(
                        block,
                        (start - first.start) as u32,
                        (end - start) as u32,
                    )?;
                }
            }
        }
        Ok(match data_type {
            DataType::Utf8View => Arc::new(cells.finish().to_string_view()?),
            _ => Arc::new(cells.finish()),
        })
    }
}

fn range_of(place: &[u8; PLACE_BYTES]) -> Option<Range<u64>> {
    let both = u128::from_le_bytes(*place);
    (*place != NULL).then_some(both as u64..(both >> 64) as u64)
}

/// Decodes rewritten pages, and gives `each` the place of one row after the other.
fn each_place(
    chunk: &ColumnChunkMetaData,
    pages: Rewritten,
    mut each: impl FnMut(&[u8; PLACE_BYTES]) -> Decoded<()>,
) -> Decoded<()> {
    let mut reader =
        ColumnReaderImpl::<ByteArrayType>::new(chunk.column_descr_ptr(), Box::new(pages));
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    while let (rows @ 1.., ..) = reader.read_records(8192, Some(&mut levels), None, &mut values)? {
        let mut places = values.drain(..);
        for row in 0..rows {
            match levels.get(row) {
                Some(0) => each(&NULL)?,
                _ => each(places.next().ok_or("a value is missing")?.data().try_into()?)?,
            }
        }
        levels.clear();
    }
    Ok(())
}

/// Gives `page` its levels and indexes as they are, and places for its values.
fn rewrite(
    page: &mut Page,
    mut stored: impl io::BufRead,
    codec: Compression,
    has_levels: bool,
    out: &mut SpoolWriter,
) -> Decoded<()> {
    const MOST_KEPT: u64 = 32 << 20;
    let (mut kept, holds_values) =
        (Vec::new(), page.is_dictionary_page() || page.encoding() == Encoding::PLAIN);
    let mut codec = codec;
    if let Page::DataPageV2 { def_levels_byte_len, is_compressed, .. } = *page {
        stored.by_ref().take(def_levels_byte_len.into()).read_to_end(&mut kept)?;
        codec = if is_compressed && !stored.fill_buf()?.is_empty() {
            codec
        } else {
            Compression::UNCOMPRESSED
        };
    }
    let mut body: Box<dyn Read> = match codec {
        Compression::SNAPPY => Box::new(Snappy::new(stored)?),
        Compression::GZIP(_) => Box::new(flate2::bufread::MultiGzDecoder::new(stored)),
        Compression::ZSTD(_) => Box::new(zstd::Decoder::with_buffer(stored)?),
        _ => Box::new(stored),
    };
    if matches!(page, Page::DataPage { .. }) && has_levels {
        let length = next_length(&mut body)?.ok_or("a page is empty")?;
        kept.extend(length.to_le_bytes());
        body.by_ref().take(MOST_KEPT.min(length.into())).read_to_end(&mut kept)?;
    }
    for _ in (0..page.num_values()).take_while(|_| holds_values) {
        let (Some(length), start) = (next_length(&mut body)?, out.len()) else { break };
        if io::copy(&mut body.by_ref().take(length.into()), out)? != u64::from(length) {
            return Err("a page ends inside a value".into());
        }
        kept.write_all(
            &[&16_u32.to_le_bytes()[..], &start.to_le_bytes(), &out.len().to_le_bytes()].concat(),
        )?;
    }
    body.take(MOST_KEPT).read_to_end(&mut kept)?;
    let (Page::DataPage { buf, .. }
    | Page::DataPageV2 { buf, .. }
    | Page::DictionaryPage { buf, .. }) = page;
    *buf = kept.into();
    Ok(())
}

fn next_length(body: &mut impl Read) -> io::Result<Option<u32>> {
    let mut bytes = Vec::new();
    body.take(4).read_to_end(&mut bytes)?;
    Ok(bytes.try_into().ok().map(u32::from_le_bytes))
}

struct Rewritten(std::vec::IntoIter<Page>);

impl Iterator for Rewritten {
    type Item = Result<Page, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(Ok)
    }
}

impl PageReader for Rewritten {
    fn get_next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        Ok(self.0.next())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>, ParquetError> {
        let described = |page: &Page| PageMetadata {
            num_rows: None,
            num_levels: Some(page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        };
        Ok(self.0.as_slice().first().map(described))
    }

    fn skip_next_page(&mut self) -> Result<(), ParquetError> {
        self.get_next_page().map(drop)
    }
}
