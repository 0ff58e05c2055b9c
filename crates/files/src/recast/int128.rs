//! Polars' integers of 128 bits. It declares them in an Arrow schema, though Arrow has no such type.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Decimal256Array};
use arrow_buffer::i256;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field, Schema};

use super::Recast;
use crate::object::Decoded;

/// Mark their bytes until those are recast.
const SIGNED: &str = "diffgate.int128";
const UNSIGNED: &str = "diffgate.uint128";
const DIGITS: u8 = 39;

/// As Arrow's own conversion, but that such a column is its 16 bytes.
pub(crate) fn schema_with_wide_integers(written: arrow_ipc::Schema) -> Decoded<Schema> {
    let wide = |field: &arrow_ipc::Field| {
        field.type_as_int().filter(|it| it.bitWidth() == 128).map(|it| it.is_signed())
    };
    let fields = || written.fields().into_iter().flatten();
    if fields().all(|field| wide(&field).is_none()) {
        return Ok(try_fb_to_schema(written)?);
    }
    let fields = fields().map(|field| match wide(&field) {
        None => Field::from(field),
        Some(is_signed) => {
            let mut bytes =
                Field::new(field.name().unwrap_or_default(), DataType::FixedSizeBinary(16), true);
            let name = if is_signed { SIGNED } else { UNSIGNED };
            bytes.metadata_mut().insert(EXTENSION_TYPE_NAME_KEY.to_owned(), name.to_owned());
            bytes
        }
    });
    Ok(Schema::new(Vec::from_iter(fields)))
}

pub(super) fn recast(field: &Field) -> Option<Recast> {
    let name = field.extension_type_name().filter(|it| [SIGNED, UNSIGNED].contains(it))?;
    let is_signed = name == SIGNED;
    let recast = move |array: &ArrayRef| -> Decoded<ArrayRef> {
        let number = |bytes: &[u8]| {
            let low = u128::from_le_bytes(bytes.try_into().ok()?);
            Some(if is_signed { i256::from_i128(low as i128) } else { i256::from_parts(low, 0) })
        };
        let numbers =
            Decimal256Array::from_iter(array.as_fixed_size_binary().iter().map(|it| number(it?)));
        Ok(Arc::new(numbers.with_precision_and_scale(DIGITS, 0)?) as _)
    };
    let numbers = Field::new(field.name(), DataType::Decimal256(DIGITS, 0), true);
    (*field.data_type() == DataType::FixedSizeBinary(16)).then(|| (numbers, Box::new(recast) as _))
}
