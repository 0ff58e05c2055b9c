//! Walking a column chunk's page headers, with no page read or unpacked.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::basic::Compression;
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::thrift::take_varint;
use crate::object::Object;

const NEXT_FIELD_IS_A_NUMBER: u8 = 0x15;

pub(super) struct StoredPage {
    /// With an empty body.
    pub page: Page,
    pub place: Place,
}

#[derive(Clone, Default)]
pub(super) struct Place {
    /// In the file.
    pub body: Range<u64>,
    pub unpacked_bytes: usize,
}

/// The pages of a chunk of so many `rows`.
pub(super) fn pages_of(
    object: &Arc<Object>,
    chunk: &ColumnChunkMetaData,
    rows: usize,
) -> Result<impl Iterator<Item = Result<StoredPage>> + use<>> {
    let headers = Arc::new(Headers { object: object.clone(), last: Mutex::default() });
    let as_stored =
        chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
    let pages = SerializedPageReader::new(headers.clone(), &as_stored, rows, None)?;
    Ok(pages.map(move |page| Ok(StoredPage { page: page?, place: headers.last.lock().clone() })))
}

/// Lets the decoder parse a page's header, and only notes where its body lies.
struct Headers {
    object: Arc<Object>,
    last: Mutex<Place>,
}

impl Length for Headers {
    fn len(&self) -> u64 {
        self.object.size
    }
}

impl ChunkReader for Headers {
    type T = io::Cursor<Vec<u8>>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let header = self.object.read_up_to(start, 64 << 10);
        let mut header = header.map_err(|error| ParquetError::External(error.into()))?.to_vec();
        self.last.lock().unpacked_bytes = unpacked_page_bytes(&header).unwrap_or(0);
        hide_checksum(&mut header);
        Ok(io::Cursor::new(header))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.last.lock().body = start..start + length as u64;
        Ok(Bytes::new())
    }
}

/// One of the numbers with which a page header starts.
struct Number {
    value: usize,
    /// The offset after its last byte.
    end: usize,
}

/// A page header is Thrift. It starts with the page's type, its unpacked size, its packed size, and
/// perhaps a checksum. Each is a varint of twice its value.
fn leading_numbers(header: &[u8]) -> impl Iterator<Item = Number> {
    let mut rest = header;
    std::iter::from_fn(move || {
        rest = rest.strip_prefix(&[NEXT_FIELD_IS_A_NUMBER])?;
        let value = take_varint(&mut rest)? as usize / 2;
        Some(Number { value, end: header.len() - rest.len() })
    })
}

pub(super) fn unpacked_page_bytes(header: &[u8]) -> Option<usize> {
    leading_numbers(header).nth(1).map(|number| number.value)
}

/// For a decoder that is not given the body. The header keeps its length.
fn hide_checksum(header: &mut [u8]) {
    let ends: Vec<_> = leading_numbers(header).skip(2).take(2).map(|number| number.end).collect();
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
