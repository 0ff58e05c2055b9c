//! Text and binary columns whose pages are too large to hold.
//!
//! pyarrow ends a page only after 1,024 values, so cells of a megabyte make pages of a gigabyte.
//! Such a column is unpacked into the spool once. The decoder gets its pages with each value
//! replaced by its place there, and so still does the work of levels and dictionaries.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::BinaryViewBuilder;
use arrow_schema::DataType;
use bytes::Bytes;
use parking_lot::Mutex;
use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::ByteArrayType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::pages;
use super::snappy::Snappy;
use crate::object::{Decoded, Object, Stream};
use crate::spool::SpoolWriter;

/// Below this, the places of a column's cells would themselves take much memory.
const LEAST_CELL_BYTES: i64 = 16 << 10;

pub(super) struct LongCells {
    spooled: Object,
    /// For each row of the row group.
    places: Vec<Option<Range<u64>>>,
}

/// Whether a leaf needs this, and can have it.
pub(super) fn suits(metadata: &ParquetMetaData, leaf: usize, object: &Object) -> bool {
    let column = metadata.file_metadata().schema_descr().column(leaf);
    let chunks = || metadata.row_groups().iter().map(|group| group.column(leaf));
    let is_plain = |chunk: &ColumnChunkMetaData| {
        use Compression::*;
        use Encoding::*;
        matches!(chunk.compression(), UNCOMPRESSED | SNAPPY | GZIP(_) | ZSTD(_))
            && chunk
                .encodings()
                .all(|it| matches!(it, PLAIN | RLE | PLAIN_DICTIONARY | RLE_DICTIONARY))
    };
    let (bytes, cells) = chunks().fold((0_i64, 1_i64), |(bytes, cells), chunk| {
        (
            bytes.saturating_add(chunk.uncompressed_size()),
            cells.saturating_add(chunk.num_values().max(0)),
        )
    });
    (column.physical_type(), column.path().parts().len(), column.max_rep_level())
        == (Type::BYTE_ARRAY, 1, 0)
        && bytes / cells >= LEAST_CELL_BYTES
        && chunks().all(is_plain)
        && chunks().any(|chunk| pages::held_by(chunk) > object.workspace.memory / 4)
}

impl LongCells {
    pub fn unpack(
        object: &Arc<Object>,
        chunk: &ColumnChunkMetaData,
        rows: usize,
    ) -> Decoded<LongCells> {
        let headers = Arc::new(Headers { object: object.clone(), body: Mutex::default() });
        let as_stored =
            chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        let (mut out, mut pages) = (SpoolWriter::new(object), Vec::new());
        let has_levels = chunk.column_descr().max_def_level() > 0;
        for page in SerializedPageReader::new(headers.clone(), &as_stored, rows, None)? {
            let (mut page, body) = (page?, headers.body.lock().clone());
            let stored = Stream::new(object, body.start).take(body.end - body.start);
            rewrite(&mut page, stored, chunk.compression(), has_levels, &mut out)?;
            pages.push(page);
        }

        let pages = Box::new(Rewritten(pages.into_iter()));
        let mut reader = ColumnReaderImpl::<ByteArrayType>::new(chunk.column_descr_ptr(), pages);
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
            return Err("its rows are not as many as the footer says".into());
        }
        let mut places = values.iter().map(|value| match value.data().as_chunks().0 {
            &[start, end] => Some(u64::from_le_bytes(start)..u64::from_le_bytes(end)),
            _ => None,
        });
        let place = |row: usize| if levels.get(row) == Some(&0) { None } else { places.next()? };
        Ok(LongCells { places: (0..rows).map(place).collect(), spooled: out.finish()? })
    }

    pub fn read(
        &self,
        rows: impl Iterator<Item = usize>,
        data_type: &DataType,
    ) -> Decoded<ArrayRef> {
        let mut cells = BinaryViewBuilder::new();
        for row in rows {
            cells.append_option(
                self.places[row].clone().map(|place| self.spooled.read(place)).transpose()?,
            );
        }
        Ok(match data_type {
            DataType::Utf8View => Arc::new(cells.finish().to_string_view()?),
            _ => Arc::new(cells.finish()),
        })
    }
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

/// Lets the decoder parse a page's header, and only notes where its body lies.
struct Headers {
    object: Arc<Object>,
    body: Mutex<Range<u64>>,
}

impl Length for Headers {
    fn len(&self) -> u64 {
        self.object.size
    }
}

impl ChunkReader for Headers {
    type T = io::Cursor<Vec<u8>>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let header = self.object.read_up_to(start, 64 << 10);
        let mut header = header.map_err(|error| ParquetError::External(error.into()))?.to_vec();
        pages::hide_checksum(&mut header);
        Ok(io::Cursor::new(header))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        *self.body.lock() = start..start + length as u64;
        Ok(Bytes::new())
    }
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
