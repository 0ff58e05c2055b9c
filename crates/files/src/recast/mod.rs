//! Columns of Parquet and Arrow files whose stored type is not what they mean.
//!
//! Each is turned into a type that the engine knows. Only whole columns are, and none inside another.

mod int128;
mod periods;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StringViewArray};
use arrow_schema::{ArrowError, DataType, Field};
use diffgate_engine::{Annotation, Conversion, Table, converted};
use parquet_variant::Variant;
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
            (None, DataType::Struct(fields)) if fields.is_empty() => empty_objects(field),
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

/// A struct with no field, which stored rows could not hold.
fn empty_objects(field: &Field) -> Recast {
    let recast = |array: &ArrayRef| {
        let documents = (0..array.len()).map(|row| array.is_valid(row).then_some("{}"));
        Ok(Arc::new(StringViewArray::from_iter(documents)) as _)
    };
    (as_json(field), Box::new(recast))
}

fn as_json(field: &Field) -> Field {
    Annotation::Json.put_on(Field::new(field.name(), DataType::Utf8View, true))
}

/// As JSON, which is the same however the values were shredded.
fn variant(field: &Field) -> Recast {
    let recast = |array: &ArrayRef| {
        let whole = unshred_variant(&VariantArray::try_new(array.as_struct())?)?;
        let json = |row| whole.is_valid(row).then(|| json_of(&whole.try_value(row)?)).transpose();
        let documents: StringViewArray = (0..whole.len()).map(json).collect::<Result<_, _>>()?;
        Ok(Arc::new(documents) as _)
    };
    (as_json(field), Box::new(recast))
}

/// As the crate's own, but that a float that is not finite is the string that JSON files give for it.
fn json_of(variant: &Variant) -> Result<String, ArrowError> {
    let float = |float: f64| match float {
        f64::INFINITY => Ok("\"Infinity\"".to_owned()),
        f64::NEG_INFINITY => Ok("\"-Infinity\"".to_owned()),
        _ if float.is_nan() => Ok("\"NaN\"".to_owned()),
        _ => variant.to_json_string(),
    };
    match variant {
        &Variant::Float(single) => float(single.into()),
        &Variant::Double(double) => float(double),
        Variant::List(items) => {
            let items: Vec<_> = items.iter().map(|it| json_of(&it)).collect::<Result<_, _>>()?;
            Ok(format!("[{}]", items.join(",")))
        }
        Variant::Object(members) => {
            let member =
                |(name, it)| json_of(&it).map(|json| format!("{}:{json}", Json::from(name)));
            Ok(format!(
                "{{{}}}",
                members.iter().map(member).collect::<Result<Vec<_>, _>>()?.join(",")
            ))
        }
        _ => variant.to_json_string(),
    }
}
