//! The Arrow types that a Parquet file is read as.
//!
//! The `parquet` crate's own choice loses data twice: it drops the months of an `INTERVAL`, and
//! wraps an `INT96` outside the years 1677 to 2262. Either could make different values equal.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use diffgate_engine::{Annotation, too_deep};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::Int96Type;
use parquet::errors::Result;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataOptions, ParquetStatisticsPolicy};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::chunks::Chunks;
use super::mend;
use super::pages::is_all_dictionary;

pub(super) fn load(file: &Chunks) -> Result<ArrowReaderMetadata> {
    let parse = |schema: Option<Arc<SchemaDescriptor>>| {
        let mut options = ParquetMetaDataOptions::new()
            .with_encoding_stats_as_mask(false)
            .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
        schema.into_iter().for_each(|schema| options.set_schema(schema));
        ArrowReaderMetadata::try_new(mend::parse(file, options)?, ArrowReaderOptions::new())
    };
    let as_written = parse(None).map_err(|error| {
        // The verifier of the embedded Arrow schema has a limit of its own.
        match error.to_string().contains("DepthLimitReached") {
            true => file.fail(too_deep("a column").at(&file.object().path)),
            false => error,
        }
    })?;
    let leaves = as_written.parquet_schema().columns();

    let mut loaded = as_written.clone();
    if leaves.iter().any(|leaf| is_misread(leaf.self_type())) {
        let root = reannotated(&as_written.parquet_schema().root_schema_ptr())?;
        loaded = parse(Some(Arc::new(SchemaDescriptor::new(root))))?;
    }

    let mut next_leaf = 0..;
    let mut choose = |field: Field, at_top: bool| -> Result<Field> {
        let at = next_leaf.next().unwrap_or_default();
        let data_type = match (field.data_type(), leaves[at].physical_type()) {
            _ if leaves[at].converted_type() == ConvertedType::INTERVAL => {
                return Ok(Annotation::ParquetInterval.put_on(field));
            }
            (DataType::Timestamp(_, zone), Physical::INT96) => {
                DataType::Timestamp(int96_unit(file, loaded.metadata(), at)?, zone.clone())
            }
            (DataType::Date64, Physical::INT32) => DataType::Date32,
            // Views point into the page instead of copying from it.
            (DataType::Utf8 | DataType::LargeUtf8, _) if at_top => DataType::Utf8View,
            (DataType::Binary | DataType::LargeBinary, _) if at_top => DataType::BinaryView,
            (&DataType::Decimal128(precision @ ..=18, scale), Physical::INT64) if at_top => {
                DataType::Decimal64(precision, scale)
            }
            (other, _) => other.clone(),
        };
        Ok(field.with_data_type(data_type))
    };
    let fields = loaded.schema().fields().iter().map(|field| map_leaves(field, true, &mut choose));
    let schema = Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?));
    ArrowReaderMetadata::try_new(
        loaded.metadata().clone(),
        ArrowReaderOptions::new().with_schema(schema),
    )
}

/// The same, but with text left in its dictionaries where a column has nothing else.
pub(super) fn with_dictionaries(plain: &ArrowReaderMetadata) -> Result<ArrowReaderMetadata> {
    let mut fields = plain.schema().fields().to_vec();
    for leaf in 0..plain.parquet_schema().num_columns() {
        if let Some(field) = fields.get_mut(plain.parquet_schema().get_column_root_idx(leaf))
            && field.data_type() == &DataType::Utf8View
            && is_all_dictionary(plain.metadata(), leaf)
        {
            let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
            *field = Arc::new(Field::clone(field).with_data_type(dictionary));
        }
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(plain.metadata().clone(), options)
}

/// An interval must be read as its bytes, and an enum as the text that it is.
fn is_misread(leaf: &Type) -> bool {
    matches!(leaf.get_basic_info().converted_type(), ConvertedType::INTERVAL | ConvertedType::ENUM)
}

fn reannotated(node: &TypePtr) -> Result<TypePtr> {
    Ok(Arc::new(match &**node {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields.iter().map(reannotated).collect::<Result<_>>()?,
        },
        Type::PrimitiveType { basic_info, physical_type, type_length, .. } if is_misread(node) => {
            let is_enum = basic_info.converted_type() == ConvertedType::ENUM;
            Type::primitive_type_builder(basic_info.name(), *physical_type)
                .with_repetition(basic_info.repetition())
                .with_length(*type_length)
                .with_logical_type(is_enum.then_some(LogicalType::String))
                .build()?
        }
        leaf => leaf.clone(),
    }))
}

/// Changes each leaf, in the file's order of columns, and unwraps dictionaries on the way.
pub(super) fn map_leaves(
    field: &FieldRef,
    at_top: bool,
    change: &mut impl FnMut(Field, bool) -> Result<Field>,
) -> Result<FieldRef> {
    use DataType::*;
    let retyped = |data_type| Field::clone(field).with_data_type(data_type);
    let mut inner = |field| map_leaves(field, false, change);
    Ok(Arc::new(match field.data_type() {
        List(item) | ListView(item) => retyped(List(inner(item)?)),
        LargeList(item) | LargeListView(item) => retyped(LargeList(inner(item)?)),
        FixedSizeList(item, length) => retyped(FixedSizeList(inner(item)?, *length)),
        Map(entries, sorted) => retyped(Map(inner(entries)?, *sorted)),
        Struct(fields) => retyped(Struct(fields.iter().map(inner).collect::<Result<_>>()?)),
        Dictionary(_, values) => change(retyped(DataType::clone(values)), at_top)?,
        _ => change(Field::clone(field), at_top)?,
    }))
}

/// Reads a whole `INT96` column, to find a unit in which every value of it is exact.
fn int96_unit(file: &Chunks, metadata: &ParquetMetaData, leaf: usize) -> Result<TimeUnit> {
    let (mut fits_nanos, mut fits_micros) = (true, true);
    for group in metadata.row_groups() {
        let chunk = group.column(leaf);
        let pages = SerializedPageReader::new(
            Arc::new(file.clone()),
            chunk,
            group.num_rows() as usize,
            None,
        )?;
        let mut reader =
            ColumnReaderImpl::<Int96Type>::new(chunk.column_descr_ptr(), Box::new(pages));
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        while reader
            .read_records(8192, Some(&mut definitions), Some(&mut repetitions), &mut values)?
            .0
            > 0
        {
            for value in values.drain(..) {
                const JULIAN_DAY_OF_1970: i128 = 2_440_588;
                let words = value.data();
                let of_day = (u64::from(words[1]) << 32 | u64::from(words[0])) as i64;
                let days = i128::from(words[2] as i32) - JULIAN_DAY_OF_1970;
                let nanos = days * 86_400_000_000_000 + i128::from(of_day);
                fits_nanos &= i64::try_from(nanos).is_ok();
                // Spark counts from the Julian day 0, which wraps in its last 6,000 years. So does the decoder.
                let of_spark = nanos / 1000 + JULIAN_DAY_OF_1970 * 86_400_000_000;
                fits_micros &= nanos % 1000 == 0
                    && [nanos / 1000, of_spark].iter().any(|&it| i64::try_from(it).is_ok());
            }
            definitions.clear();
            repetitions.clear();
        }
    }
    match (fits_micros, fits_nanos) {
        (true, _) => Ok(TimeUnit::Microsecond),
        (_, true) => Ok(TimeUnit::Nanosecond),
        _ => Err(file.fail(file.object().unreadable(format_args!(
            "the INT96 column {} has both nanoseconds and years outside 1677 to 2262, which no \
             timestamp type holds. Write it as a TIMESTAMP",
            metadata.file_metadata().schema_descr().column(leaf).path()
        )))),
    }
}
