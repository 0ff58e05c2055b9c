//! Columns of Parquet and Arrow files whose stored type is not what they mean.
//!
//! Each is turned into a type that the engine knows. Only whole columns are, and none inside another.

mod int128;
mod periods;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringViewArray};
use arrow_schema::{DataType, Field};
use diffgate_engine::{Annotation, Conversion, Table, converted};
use parquet_variant_compute::{VariantArray, unshred_variant};
use parquet_variant_json::VariantToJson;
use serde_json::Value as Json;

pub(crate) use int128::schema_with_wide_integers;

use crate::cast_exactly;
use crate::object::{Decoded, Object};

/// The name of Arrow's extension type.
pub(crate) const VARIANT: &str = "arrow.parquet.variant";

type Recast = (Field, Box<dyn Fn(&ArrayRef) -> Decoded<ArrayRef> + Send + Sync>);

/// `of_pandas` is the file's metadata called `pandas`.
pub(crate) fn as_meant(
    table: Arc<dyn Table>,
    object: &Object,
    of_pandas: Option<&str>,
) -> Arc<dyn Table> {
    let (schema, durations) = (table.schema(), durations_in(of_pandas));
    let conversions = schema.fields().iter().enumerate().filter_map(|(column, field)| {
        let (field, recast) = match (field.extension_type_name(), field.data_type()) {
            (Some(VARIANT), DataType::Struct(_)) => variant(field),
            (Some(periods::NAME), DataType::Int64) => periods::recast(field)?,
            // fastparquet stores a duration as a time of day.
            (None, &DataType::Time64(unit)) if durations.contains(field.name()) => {
                let to = DataType::Duration(unit);
                let field = Field::clone(field).with_data_type(to.clone());
                (
                    field,
                    Box::new(move |it: &ArrayRef| {
                        Ok(cast_exactly(&cast_exactly(it, &DataType::Int64)?, &to)?)
                    }) as _,
                )
            }
            _ => int128::recast(field)?,
        };
        let (object, what) = (object.clone(), format!("the column {:?}", field.name()));
        let convert = Box::new(move |array: &ArrayRef| object.decode(&what, || recast(array)));
        Some(Conversion { column, field, convert })
    });
    converted(table, conversions.collect())
}

fn durations_in(of_pandas: Option<&str>) -> Vec<String> {
    let described = of_pandas.filter(|it| it.contains("timedelta64"));
    let described: Json =
        described.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    let columns = described["columns"].as_array().into_iter().flatten();
    let durations = columns.filter(|it| it["pandas_type"] == "timedelta64");
    durations.filter_map(|it| Some(it["field_name"].as_str()?.to_owned())).collect()
}

/// As JSON, which is the same however the values were shredded.
fn variant(field: &Field) -> Recast {
    let recast = |array: &ArrayRef| {
        let whole = unshred_variant(&VariantArray::try_new(array.as_struct())?)?;
        let json =
            |row| whole.is_valid(row).then(|| whole.try_value(row)?.to_json_string()).transpose();
        let documents: StringViewArray = (0..whole.len()).map(json).collect::<Result<_, _>>()?;
        Ok(Arc::new(documents) as _)
    };
    (Annotation::Json.put_on(Field::new(field.name(), DataType::Utf8View, true)), Box::new(recast))
}
