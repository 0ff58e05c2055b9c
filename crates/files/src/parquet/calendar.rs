//! Spark's legacy calendar, which is Julian before 15 October 1582.
//!
//! Everyone else counts Gregorian days all the way back. Spark's 0001-01-01, the usual "no date",
//! would read as 0000-12-30. Each day is moved to the Gregorian one of the same name, as Spark does.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, RecordBatch, make_array};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use diffgate_support::Result;
use parquet::basic::Type as Physical;

use super::footer::Footer;

/// In days since 1970.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
const FIRST_DAY_OF_1900: i64 = -25_567;

pub(super) struct LegacyCalendar {
    /// Whether it holds for dates and for timestamps of 64 bits, and whether for `INT96`.
    of_dates: bool,
    of_int96: bool,
    /// By column.
    has_int96: Vec<bool>,
    is_in_utc: bool,
    /// Whether a timestamp was read that a zone's old offset may also have moved, by some minutes.
    may_be_shifted: AtomicBool,
}

impl LegacyCalendar {
    pub fn of(footer: &Footer) -> Option<LegacyCalendar> {
        let spark = |key: &str| footer.value(&format!("org.apache.spark.{key}"));
        let is_before = |version| spark("version").flatten().is_some_and(|it| it < version);
        let of_hive = footer.value("writer.date.proleptic") == Some(Some("false"));
        let of_dates = of_hive || is_before("3.0.0") || spark("legacyDateTime").is_some();
        let of_int96 = of_hive || is_before("3.1.0") || spark("legacyINT96").is_some();

        let leaves = footer.plain.parquet_schema();
        let mut has_int96 = vec![false; footer.plain.schema().fields().len()];
        for (leaf, column) in leaves.columns().iter().enumerate() {
            if let Some(has) = has_int96.get_mut(leaves.get_column_root_idx(leaf)) {
                *has |= column.physical_type() == Physical::INT96;
            }
        }
        let zone = spark("timeZone").or(footer.value("writer.time.zone")).flatten();
        let zone = zone.map(|it| it.trim_start_matches("Etc/"));
        let is_in_utc = matches!(zone, Some("UTC" | "GMT" | "Z" | "+00:00"));
        let may_be_shifted = AtomicBool::new(false);
        (of_dates || of_int96).then_some(LegacyCalendar {
            of_dates,
            of_int96,
            has_int96,
            is_in_utc,
            may_be_shifted,
        })
    }

    pub fn may_be_shifted(&self) -> bool {
        self.may_be_shifted.load(Relaxed)
    }

    /// `batch` holds the file's `columns`.
    pub fn rebase(&self, columns: &[usize], batch: RecordBatch) -> Result<RecordBatch> {
        let (schema, arrays, rows) = batch.into_parts();
        let arrays = (arrays.into_iter().zip(columns))
            .map(|(array, &column)| self.rebased(array, self.has_int96[column]));
        diffgate_engine::batch_of(schema, arrays.collect::<Result<_, _>>()?, rows)
    }

    fn rebased(&self, array: ArrayRef, is_int96: bool) -> Result<ArrayRef, ArrowError> {
        Ok(match array.data_type() {
            DataType::Date32 if self.of_dates => {
                let moved = |day: i32| day.wrapping_add(correction(day.into()) as i32);
                Arc::new(array.as_primitive::<Date32Type>().unary::<_, Date32Type>(moved))
            }
            // Spark never had a legacy calendar for timestamps of 64 bits with no zone.
            DataType::Timestamp(unit, zone)
                if if is_int96 { self.of_int96 } else { self.of_dates && zone.is_some() } =>
            {
                match unit {
                    TimeUnit::Second => self.timestamps::<TimestampSecondType>(&array, 1),
                    TimeUnit::Millisecond => {
                        self.timestamps::<TimestampMillisecondType>(&array, 1000)
                    }
                    TimeUnit::Microsecond => {
                        self.timestamps::<TimestampMicrosecondType>(&array, 1_000_000)
                    }
                    TimeUnit::Nanosecond => {
                        self.timestamps::<TimestampNanosecondType>(&array, 1_000_000_000)
                    }
                }
            }
            nested if nested.is_nested() => {
                let data = array.to_data();
                let children = data.child_data().iter().map(|child| {
                    self.rebased(make_array(child.clone()), is_int96).map(|it| it.to_data())
                });
                let children = children.collect::<Result<_, _>>()?;
                make_array(data.into_builder().child_data(children).build()?)
            }
            _ => array,
        })
    }

    fn timestamps<T: ArrowTimestampType>(&self, array: &ArrayRef, per_second: i64) -> ArrayRef {
        let (times, per_day) = (array.as_primitive::<T>(), 86_400 * per_second);
        if !self.is_in_utc && times.iter().flatten().any(|it| it < FIRST_DAY_OF_1900 * per_day) {
            self.may_be_shifted.store(true, Relaxed);
        }
        let moved = |time: i64| time.wrapping_add(correction(time.div_euclid(per_day)) * per_day);
        Arc::new(times.unary::<_, T>(moved).with_data_type(array.data_type().clone()))
    }
}

/// The days from a Julian date to the Gregorian one of the same name.
fn correction(day: i64) -> i64 {
    const FIRST_OF_MARCH_IN_THE_YEAR_0: i64 = -719_470;
    if day >= FIRST_GREGORIAN_DAY {
        return 0;
    }
    // Years start in March here, so that a leap day ends its year.
    let year = (4 * (day - FIRST_OF_MARCH_IN_THE_YEAR_0) + 3).div_euclid(1461);
    2 - year.div_euclid(100) + year.div_euclid(400)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn julian_days_keep_their_names() {
        // 0001-01-01; 0100-02-28 and 0100-03-01; 1000-03-01; 1582-10-04 and 1582-10-15.
        let days = [
            (-719_164, -719_162),
            (-682_947, -682_945),
            (-682_945, -682_944),
            (-354_220, -354_226),
            (-141_428, -141_438),
            (-141_427, -141_427),
        ];
        for (julian, gregorian) in days {
            assert_eq!(julian + correction(julian), gregorian, "{julian}");
        }
    }
}
