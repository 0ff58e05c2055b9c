//! From the arrays that a warehouse sent to the types that its columns were described with.
//!
//! Only conversions that lose nothing are made. A need for any other means that the column has been
//! altered since it was described.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::*;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use diffgate_engine::{Annotation, Cell, Type};
use diffgate_support::{ErrorKind, Result};

pub(crate) fn all(arrays: &[ArrayRef], fields: &[FieldRef]) -> Result<Vec<ArrayRef>> {
    if arrays.len() != fields.len() {
        return Err(ErrorKind::SourceChanged.error("its columns changed while it was read"));
    }
    let column = |(array, field): (&ArrayRef, &FieldRef)| {
        let conformed = conform(array, field).map_err(|error| match error {
            ArrowError::SchemaError(sent) => ErrorKind::SourceChanged.error(format_args!(
                "its type changed to {sent} while it was read. Run the job again"
            )),
            other => ErrorKind::SourceUnreadable
                .error("a value does not fit its type. Leave the column out")
                .quoting(other),
        });
        conformed.map_err(|error| error.at(format_args!("column {:?}", field.name())))
    };
    arrays.iter().zip(fields).map(column).collect()
}

fn conform(array: &ArrayRef, field: &Field) -> Result<ArrayRef, ArrowError> {
    use DataType::*;
    let (from, to) = (array.data_type(), field.data_type());
    let sent = Field::new("", from.clone(), true);
    let cast = |array: &dyn Array, to: &DataType| {
        cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
    };
    Ok(match (from, to) {
        (Utf8, Utf8) if Annotation::of(field) == Some(Annotation::Json) => without_undefined(array),
        _ if from == to => array.clone(),
        _ if array.logical_null_count() == array.len() => new_null_array(to, array.len()),
        (Dictionary(_, values), _) => conform(&cast(array, values)?, field)?,
        (Binary | LargeUtf8 | Utf8View, _) => conform(&cast(array, &Utf8)?, field)?,
        (LargeList(item) | FixedSizeList(item, _), List(_)) => {
            conform(&cast(array, &List(item.clone()))?, field)?
        }
        (List(_), List(item)) => {
            let (_, offsets, values, nulls) = array.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(item.clone(), offsets, conform(&values, item)?, nulls)?)
        }
        (Struct(members), Struct(fields)) if members.len() == fields.len() => {
            let members = array.as_struct().columns().iter().zip(fields);
            let members = members.map(|(member, field)| conform(member, field));
            let (members, nulls) = (members.collect::<Result<_, _>>()?, array.nulls().cloned());
            Arc::new(StructArray::try_new(fields.clone(), members, nulls)?)
        }
        (Map(entry, _), Map(..)) => {
            let (_, offsets, entries, nulls, _) = array.as_map().clone().into_parts();
            let entries = ListArray::try_new(entry.clone(), offsets, Arc::new(entries), nulls)?;
            conform(&(Arc::new(entries) as _), field)?
        }
        (List(_), Map(entry, _)) => {
            let (_, offsets, entries, nulls) = array.as_list::<i32>().clone().into_parts();
            let entries = conform(&entries, entry)?.as_struct().clone();
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, false)?)
        }
        (Utf8, FixedSizeBinary(16)) => {
            let parse = |text: &str| uuid::Uuid::try_parse(text).map(uuid::Uuid::into_bytes);
            let uuids = array.as_string::<i32>().iter().map(|text| text.map(parse).transpose());
            let uuids: Vec<_> = (uuids.collect::<Result<_, _>>())
                .map_err(|error| ArrowError::ParseError(error.to_string()))?;
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(uuids.into_iter(), 16)?)
        }
        // Arrow would round.
        (Utf8, &Decimal128(_, scale)) if has_more_places(array.as_string(), scale) => {
            return Err(ArrowError::SchemaError("a finer decimal".into()));
        }
        (Utf8, _) if !to.is_nested() => cast(array, to)?,
        (_, Utf8) if Type::of(&sent).is_some() => {
            let cells = (0..array.len()).map(|row| Cell::at(array, &sent, row));
            let texts = cells.map(|it| (it != Cell::Null).then(|| it.to_text().into_owned()));
            Arc::new(texts.collect::<StringArray>())
        }
        // The counts are of UTC already. A cast would refuse an infinity.
        (Timestamp(sent, _), Timestamp(unit, _)) if sent == unit => {
            make_array(array.to_data().into_builder().data_type(to.clone()).build()?)
        }
        _ if only_the_width_differs(from, to) => cast(array, to)?,
        _ => return Err(ArrowError::SchemaError(from.to_string())),
    })
}

/// Snowflake writes `[1,undefined]` for an array with an SQL NULL. In no JSON is that word bare.
fn without_undefined(documents: &ArrayRef) -> ArrayRef {
    const WORD: &str = "undefined";
    let texts = documents.as_string::<i32>();
    if !texts.iter().flatten().any(|text| text.contains(WORD)) {
        return documents.clone();
    }
    let mended = |text: &str| {
        let (mut is_in_a_string, mut whole) = (false, String::new());
        for run in text.split_inclusive('"') {
            whole += &if is_in_a_string { run.to_owned() } else { run.replace(WORD, "null") };
            let backslashes = run.bytes().rev().skip(1).take_while(|&it| it == b'\\').count();
            is_in_a_string ^= backslashes % 2 == 0;
        }
        whole
    };
    Arc::new(texts.iter().map(|text| text.map(mended)).collect::<StringArray>())
}

fn has_more_places(texts: &StringArray, scale: i8) -> bool {
    let places = |text: &str| text.split_once('.').map_or(0, |it| it.1.trim_end_matches('0').len());
    texts.iter().flatten().any(|text| places(text) > scale.max(0) as usize)
}

/// A value that does not fit the narrower type is an error of the cast.
fn only_the_width_differs(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    let scale = |of: &DataType| match *of {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) => Some(scale),
        _ => of.is_integer().then_some(0),
    };
    match (from, to) {
        (Timestamp(sent, _), Timestamp(unit, _)) => sent <= unit,
        (Int8, Boolean) | (LargeBinary | BinaryView, Binary) => true,
        // Where a protocol has one kind of float, singles come as doubles.
        (Float64, Float32) => true,
        _ => scale(from).zip(scale(to)).is_some_and(|(sent, scale)| sent <= scale),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_undefined_becomes_null() {
        let sent: ArrayRef =
            Arc::new(StringArray::from(vec![r#"[undefined,"\"undefined\\",undefined]"#]));
        let held = all(&[sent], &[crate::column::json().into()]).unwrap();
        assert_eq!(held[0].as_string::<i32>().value(0), r#"[null,"\"undefined\\",null]"#);
    }

    #[test]
    fn a_column_that_was_altered_is_not_cut_to_fit() {
        let altered: [(ArrayRef, DataType); 5] = [
            (Arc::new(StringArray::from(vec!["[a]"])), DataType::new_list(DataType::Utf8, true)),
            (Arc::new(Float64Array::from(vec![1.5])), DataType::Int64),
            (Arc::new(StringArray::from(vec!["1.005"])), DataType::Decimal128(9, 2)),
            (Arc::new(TimestampMicrosecondArray::from(vec![1])), DataType::Date32),
            (
                Arc::new(TimestampNanosecondArray::from(vec![1])),
                crate::column::timestamp(false).data_type().clone(),
            ),
        ];
        for (array, described) in altered {
            let error = all(&[array], &[Field::new("x", described, true).into()]).unwrap_err();
            assert_eq!(error.kind, ErrorKind::SourceChanged, "{error}");
        }
    }
}
