//! Footers that the `parquet` crate would refuse or misread, though other readers take their files.

use std::sync::Arc;

use arrow_schema::Schema;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, encode_arrow_schema};
use parquet::errors::Result;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    FileMetaData, FooterTail, KeyValue, ParquetMetaData, ParquetMetaDataOptions,
    ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::reader::{ChunkReader, Length};

use super::chunks::Chunks;
use super::thrift::without_newer_fields;
use crate::recast::schema_with_wide_integers;

pub(super) fn parse(
    file: &Chunks,
    options: ParquetMetaDataOptions,
) -> Result<Arc<ParquetMetaData>> {
    let reader = ParquetMetaDataReader::new().with_metadata_options(Some(options.clone()));
    let once_more = || {
        let end = file.len().checked_sub(FOOTER_SIZE as u64)?;
        let tail = FooterTail::try_from(&file.get_bytes(end, FOOTER_SIZE).ok()?[..]).ok()?;
        let length = tail.metadata_length();
        let footer = file.get_bytes(end.checked_sub(length as u64)?, length).ok()?;
        ParquetMetaDataReader::decode_metadata_with_options(
            &without_newer_fields(&footer)?,
            Some(&options),
        )
        .ok()
    };
    mended(reader.parse_and_finish(file).or_else(|error| once_more().ok_or(error))?)
}

fn mended(metadata: ParquetMetaData) -> Result<Arc<ParquetMetaData>> {
    let (file, groups) = (metadata.file_metadata(), metadata.row_groups());
    // Old writers leave the total at 0, and put 0 for the offset of a dictionary that they lack.
    let rows = groups.iter().fold(0, |sum, group| group.num_rows().saturating_add(sum));
    let has_a_false_offset = groups
        .iter()
        .flat_map(RowGroupMetaData::columns)
        .any(|it| it.dictionary_page_offset() == Some(0));
    let mut pairs = file.key_value_metadata().cloned();
    let of_polars = pairs.iter_mut().flatten().any(mend_the_arrow_schema);
    if rows == file.num_rows() && !has_a_false_offset && !of_polars {
        return Ok(Arc::new(metadata));
    }
    let mut groups = groups.to_vec();
    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        if chunk.dictionary_page_offset() == Some(0) {
            *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
        }
    }
    let (writer, orders) = (file.created_by().map(str::to_owned), file.column_orders().cloned());
    let file =
        FileMetaData::new(file.version(), rows, writer, pairs, file.schema_descr_ptr(), orders);
    Ok(Arc::new(ParquetMetaData::new(file, groups)))
}

/// Whether `pair` is the embedded schema, and has integers of 128 bits that it has replaced.
fn mend_the_arrow_schema(pair: &mut KeyValue) -> bool {
    let mended = || -> Option<Schema> {
        let bytes = STANDARD
            .decode(pair.value.as_ref().filter(|_| pair.key == ARROW_SCHEMA_META_KEY)?)
            .ok()?;
        // A mark and a length come before the message.
        let written = arrow_ipc::root_as_message(bytes.get(8..)?).ok()?.header_as_schema()?;
        let mut integers = written.fields()?.iter().filter_map(|field| field.type_as_int());
        integers.any(|it| it.bitWidth() == 128).then(|| schema_with_wide_integers(written).ok())?
    };
    mended().map(|schema| pair.value = Some(encode_arrow_schema(&schema))).is_some()
}
