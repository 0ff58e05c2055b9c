//! A file's footer, and what it says of a read.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{Field, Schema};
use diffgate_support::Result;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::LogicalType;
use parquet::file::metadata::ColumnChunkMetaData;

use super::chunks::{Chunks, encrypted};
use super::{guarded, schema};
use crate::MAX_COLUMNS;
use crate::geometry::GeoMetadata;
use crate::object::Object;
use crate::recast::VARIANT;

pub(super) struct Footer {
    pub plain: ArrowReaderMetadata,
    /// For reads of all rows.
    pub with_dictionaries: ArrowReaderMetadata,
}

impl Footer {
    pub fn load(object: &Arc<Object>) -> Result<Arc<Footer>> {
        let whole = Chunks::new(object.clone(), Vec::new());
        guarded(&whole, "its footer", || {
            let is_encrypted = || object.read_up_to(0, 4).is_ok_and(|start| start == b"PARE"[..]);
            let plain = schema::load(&whole).map_err(|error| match is_encrypted() {
                true => whole.fail(encrypted(object)),
                false => error,
            })?;
            // Changed rows are stored with the columns of both sides.
            if plain.parquet_schema().num_columns() > 3 * MAX_COLUMNS {
                return Err(object.unreadable("it has more than 50,000 columns, the limit").into());
            }
            Ok(Arc::new(Footer { with_dictionaries: schema::with_dictionaries(&plain)?, plain }))
        })
    }

    /// What the writer has put under `key`. The inner `None` is a key with no value.
    pub fn value(&self, key: &str) -> Option<Option<&str>> {
        let pairs = self.plain.metadata().file_metadata().key_value_metadata()?;
        pairs.iter().find(|pair| pair.key == key).map(|pair| pair.value.as_deref())
    }

    /// The columns, with what only the rest of the footer says of their types.
    pub fn schema(&self) -> Schema {
        let geo = GeoMetadata::new(self.value("geo").flatten());
        let in_parquet = self.plain.parquet_schema().root_schema().get_fields();
        let fields = self.plain.schema().fields().iter().zip(in_parquet).map(|(field, own)| {
            let (mut field, logical) =
                (Field::clone(field), own.get_basic_info().logical_type_ref());
            if let Some(LogicalType::Variant { .. }) = logical {
                field.metadata_mut().insert(EXTENSION_TYPE_NAME_KEY.to_owned(), VARIANT.to_owned());
            }
            geo.annotate(field, logical)
        });
        Schema::new(Vec::from_iter(fields))
    }

    pub fn ranges(&self, row_group: usize, mask: &ProjectionMask) -> Vec<Range<u64>> {
        self.chunks(row_group, mask).map(range_of).collect()
    }

    fn chunks(
        &self,
        row_group: usize,
        mask: &ProjectionMask,
    ) -> impl Iterator<Item = &ColumnChunkMetaData> {
        let all = self.plain.metadata().row_group(row_group).columns().iter();
        all.enumerate().filter(|(leaf, _)| mask.leaf_included(*leaf)).map(|(_, chunk)| chunk)
    }
}

fn range_of(chunk: &ColumnChunkMetaData) -> Range<u64> {
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) as u64;
    start..start.saturating_add(chunk.compressed_size() as u64)
}
