//! Decimals that are kept as text, since any of them may be NaN, and that leave as decimals.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field};
use diffgate_engine::{Cell, SideId, declared_digits};
use diffgate_files::cast_exactly;
use diffgate_support::Result;

use super::Manifest;

/// The positions of those in which a cell is no number.
pub(super) fn with_nan(batch: &RecordBatch) -> impl Iterator<Item = usize> {
    (0..batch.num_columns()).filter(|&at| {
        let (array, field) = (batch.column(at), batch.schema_ref().field(at));
        let text = Field::new("", DataType::Utf8, true);
        let is_a_word = |row| Cell::at(array, &text, row).to_text().ends_with(char::is_alphabetic);
        declared_digits(field).is_some() && (0..array.len()).any(is_a_word)
    })
}

impl Manifest {
    /// A side's column `at` as a decimal, if it is one of those and holds only numbers.
    pub(super) fn as_a_decimal(
        &self,
        side: SideId,
        at: usize,
        array: &ArrayRef,
    ) -> Result<Option<ArrayRef>> {
        let digits = self.layout.declared_digits[side].get(&at);
        let decimal = |&(precision, scale)| match precision <= DECIMAL128_MAX_PRECISION {
            true => cast_exactly(array, &DataType::Decimal128(precision, scale)),
            false => cast_exactly(array, &DataType::Decimal256(precision, scale)),
        };
        Ok(digits.filter(|_| !self.with_nan[side].contains(&at)).map(decimal).transpose()?)
    }
}
