//! Writing Parquet that this crate reads back exactly, and that other readers understand.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use diffgate_engine::Annotation;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::arrow::{ArrowSchemaConverter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::{Compression, ConvertedType};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type, TypePtr};

use super::schema::map_leaves;

pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    schema: SchemaRef,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(out: W, schema: SchemaRef) -> Result<ParquetWriter<W>> {
        let mut is_interval = Vec::new();
        let mut leaf = |field: Field, _| {
            is_interval.push(Annotation::of(&field) == Some(Annotation::ParquetInterval));
            Ok(portable(field))
        };
        let fields = schema.fields().iter().map(|field| map_leaves(field, true, &mut leaf));
        let described = Schema::new(fields.collect::<Result<Vec<_>>>()?);

        let mut properties = properties();
        add_encoded_arrow_schema_to_metadata(&described, &mut properties);
        let root = ArrowSchemaConverter::new().convert(&schema)?.root_schema_ptr();
        let root = with_intervals(&root, &mut is_interval.into_iter())?;
        let file = SerializedFileWriter::new(out, root, Arc::new(properties))?;
        Ok(ParquetWriter { file, schema })
    }

    /// Encodes one column at a time, so that memory does not grow with their number.
    pub fn write_row_group(&mut self, batches: &[RecordBatch]) -> Result<()> {
        let (root, properties) =
            (self.file.schema_descr().root_schema_ptr(), Arc::new(properties()));
        let mut group = self.file.next_row_group()?;
        for (column, field) in self.schema.fields().iter().enumerate() {
            let mut writers = writers_of(field, &root, column, &properties)?.into_iter();
            let leaves = batches.iter().map(|batch| compute_leaves(field, batch.column(column)));
            let leaves = leaves.collect::<Result<Vec<_>>>()?;
            for leaf in 0..leaves.first().map_or(0, Vec::len) {
                let missing = || ParquetError::General("a leaf has no column".into());
                let mut writer = writers.next().ok_or_else(missing)?;
                leaves.iter().try_for_each(|of_batch| writer.write(&of_batch[leaf]))?;
                writer.close()?.append_to_row_group(&mut group)?;
            }
        }
        group.close().map(drop)
    }

    pub fn finish(self) -> Result<W> {
        self.file.into_inner()
    }
}

/// Nothing searches these files, so dictionaries and statistics would only cost time.
fn properties() -> WriterProperties {
    WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .build()
}

/// One for each leaf of a column. The crate makes a file's writers all at once, at some kilobytes
/// each, so these come from a file that has only this column, and is thrown away.
fn writers_of(
    field: &FieldRef,
    root: &Type,
    column: usize,
    properties: &Arc<WriterProperties>,
) -> Result<Vec<ArrowColumnWriter>> {
    let only =
        Type::group_type_builder(root.name()).with_fields(vec![root.get_fields()[column].clone()]);
    let file = SerializedFileWriter::new(io::sink(), Arc::new(only.build()?), properties.clone())?;
    let schema = Arc::new(Schema::new([field.clone()]));
    ArrowRowGroupWriterFactory::try_new(&file, schema)?.create_column_writers(0)
}

/// The same values, in an Arrow type that older readers know too.
fn portable(field: Field) -> Field {
    match *field.data_type() {
        DataType::Utf8View => field.with_data_type(DataType::Utf8),
        DataType::BinaryView => field.with_data_type(DataType::Binary),
        DataType::Decimal32(precision, scale) | DataType::Decimal64(precision, scale) => {
            field.with_data_type(DataType::Decimal128(precision, scale))
        }
        _ if Annotation::of(&field) == Some(Annotation::ParquetInterval) => {
            Annotation::remove_from(field)
        }
        _ => field,
    }
}

/// `is_interval` has one item for each leaf.
fn with_intervals(node: &TypePtr, is_interval: &mut impl Iterator<Item = bool>) -> Result<TypePtr> {
    Ok(Arc::new(match &**node {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields
                .iter()
                .map(|it| with_intervals(it, is_interval))
                .collect::<Result<_>>()?,
        },
        Type::PrimitiveType { basic_info, physical_type, type_length, .. }
            if is_interval.next() == Some(true) =>
        {
            Type::primitive_type_builder(basic_info.name(), *physical_type)
                .with_repetition(basic_info.repetition())
                .with_length(*type_length)
                .with_converted_type(ConvertedType::INTERVAL)
                .build()?
        }
        leaf => leaf.clone(),
    }))
}
