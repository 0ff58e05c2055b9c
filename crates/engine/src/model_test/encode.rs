//! The many ways in which Arrow, or a CSV file, can hold each plain value.

use std::sync::Arc;

use arrow_array::builder::{Int64Builder, MapBuilder, StringBuilder};
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::i256;
use arrow_schema::Field;
use bigdecimal::BigDecimal;

use super::generate::{Column, Domain, Plain};
use crate::*;

impl Column {
    pub fn is_loose(&self, side: SideId) -> bool {
        self.encodings[side] < 2 && !matches!(self.domain, Domain::List | Domain::Record)
    }

    /// How a CSV file on `side` writes the value.
    pub fn spell(&self, side: SideId, value: &Plain) -> Option<String> {
        let (long, Notation { day_first, decimal }) =
            (self.encodings[side] == 0, self.notations[side]);
        Some(match value {
            Plain::Null | Plain::List(_) => return None,
            Plain::Cents(cents) => {
                let number = BigDecimal::from((*cents, 2));
                let text = if long { number } else { number.normalized() }.to_plain_string();
                text.replace('.', if decimal.is_some() { "," } else { "." })
            }
            Plain::Seconds(seconds) => {
                let nanos = i128::from(*seconds) * 1_000_000_000;
                let iso = Cell::Timestamp { nanos, zoned: long }.to_text().into_owned();
                let (year, month, day, time) = (&iso[..4], &iso[5..7], &iso[8..10], &iso[10..]);
                let date = match day_first {
                    Some(true) => format!("{day}/{month}/{year}"),
                    Some(false) => format!("{month}/{day}/{year}"),
                    None => iso[..10].to_owned(),
                };
                date + &time.replace("T00:00:00", if long { " 00:00" } else { "" })
            }
            Plain::Boolean(value) if long => value.to_string().to_uppercase(),
            Plain::Boolean(value) => value.to_string(),
            Plain::Text(text) => text.clone(),
        })
    }

    pub fn encode<'v>(
        &self,
        side: SideId,
        values: impl Iterator<Item = &'v Plain> + Clone,
    ) -> (Field, ArrayRef) {
        let texts = values.clone().map(|value| self.spell(side, value));
        let numbers = values.clone().map(|value| match value {
            Plain::Cents(number) | Plain::Seconds(number) => Some(*number),
            Plain::Boolean(value) => Some((*value).into()),
            _ => None,
        });
        fn array<T: ArrowPrimitiveType>(
            numbers: impl Iterator<Item = Option<i64>>,
            convert: impl Fn(i64) -> T::Native,
        ) -> PrimitiveArray<T> {
            numbers.map(|number| number.map(&convert)).collect()
        }
        let lists = values.map(|value| match value {
            Plain::List(items) => Some(items.iter().copied().map(Some).collect::<Vec<_>>()),
            _ => None,
        });
        use Domain::*;
        let array: ArrayRef = match (self.domain, self.encodings[side]) {
            (List | Record, ..2) => {
                Arc::new(lists.map(|it| Some(self.json(it?))).collect::<StringViewArray>())
            }
            (Record, 2..5) => records_as_structs(lists.collect(), self.encodings[side] == 2),
            (Record, _) => records_as_maps(lists),
            (List, ..4) => Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(lists)),
            (List, _) => {
                Arc::new(LargeListArray::from_iter_primitive::<Float64Type, _, _>(lists.map(
                    |list| list.map(|items| items.into_iter().map(|it| it.map(|it| it as f64))),
                )))
            }
            (_, ..2) | (Text, 2 | 3) => Arc::new(texts.collect::<StringViewArray>()),
            (Text, 4 | 5) => Arc::new(texts.collect::<StringArray>()),
            (Text, _) => Arc::new(texts.collect::<LargeStringArray>()),
            (Long, 2..6) => {
                let scale = [2, 18][self.encodings[side] % 2];
                let digits = |cents| i128::from(cents) * 10_i128.pow(scale as u32 - 2);
                Arc::new(
                    array::<Decimal128Type>(numbers, digits)
                        .with_precision_and_scale(38, scale)
                        .unwrap(),
                )
            }
            (Long, _) => {
                let digits = |cents| i256::from(cents) * i256::from_i128(10_i128.pow(28));
                Arc::new(
                    array::<Decimal256Type>(numbers, digits)
                        .with_precision_and_scale(76, 30)
                        .unwrap(),
                )
            }
            (Whole, 2) => Arc::new(array::<Int8Type>(numbers, |it| (it / 100) as i8)),
            (Whole, 3) => Arc::new(array::<Int64Type>(numbers, |it| it / 100)),
            (Whole | Cents, 2 | 4) => Arc::new(
                array::<Decimal64Type>(numbers, |it| it).with_precision_and_scale(9, 2).unwrap(),
            ),
            (Whole | Cents, 3 | 5) => Arc::new(
                array::<Decimal128Type>(numbers, |it| i128::from(it) * 10_i128.pow(16))
                    .with_precision_and_scale(38, 18)
                    .unwrap(),
            ),
            (Whole | Cents, 6) => Arc::new(array::<Float32Type>(numbers, |it| it as f32 / 100.0)),
            (Whole | Cents, _) => Arc::new(array::<Float64Type>(numbers, |it| it as f64 / 100.0)),
            (Days, 2 | 3) => Arc::new(array::<Date32Type>(numbers, |it| (it / 86_400) as i32)),
            (Days, 4) => Arc::new(array::<Date64Type>(numbers, |it| it * 1000)),
            (Days | Seconds, ..6) => {
                Arc::new(array::<TimestampMillisecondType>(numbers, |it| it * 1000))
            }
            (Days | Seconds, _) => Arc::new(
                array::<TimestampNanosecondType>(numbers, |it| it * 1_000_000_000)
                    .with_timezone("+02:00"),
            ),
            (Boolean, _) => {
                Arc::new(numbers.map(|it| it.map(|it| it == 1)).collect::<BooleanArray>())
            }
        };
        let field = Field::new(&self.name, array.data_type().clone(), true);
        match (self.is_loose(side), self.encodings[side]) {
            (true, _) => (Annotation::LooseText.put_on(field), array),
            (false, ..2) => (Annotation::Json.put_on(field), array),
            _ => (field, array),
        }
    }

    fn json(&self, items: Vec<Option<i64>>) -> String {
        match (self.domain, &items[..]) {
            (Domain::Record, [Some(a), Some(b)]) => format!(r#"{{"b": {b}.0, "\u0061": {a}}}"#),
            _ => serde_json::json!(items).to_string(),
        }
    }
}

type Items = Option<Vec<Option<i64>>>;

fn records_as_structs(records: Vec<Items>, is_reversed: bool) -> ArrayRef {
    let member = |at: usize| records.iter().map(move |record| record.as_ref()?[at]);
    let mut members: [(_, ArrayRef); 2] = [
        ("a", Arc::new(Int64Array::from_iter(member(0)))),
        ("b", Arc::new(Float32Array::from_iter(member(1).map(|it| Some(it? as f32))))),
    ];
    members.rotate_left(is_reversed.into());
    let fields =
        members.iter().map(|(name, array)| Field::new(*name, array.data_type().clone(), true));
    let nulls = records.iter().map(Option::is_some).collect();
    Arc::new(StructArray::new(
        fields.collect(),
        members.map(|(_, array)| array).into(),
        Some(nulls),
    ))
}

fn records_as_maps(records: impl Iterator<Item = Items>) -> ArrayRef {
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    for record in records {
        for (name, value) in ["b", "a"].into_iter().zip(record.iter().flatten().rev()) {
            maps.keys().append_value(name);
            maps.values().append_option(*value);
        }
        maps.append(record.is_some()).unwrap();
    }
    Arc::new(maps.finish())
}
