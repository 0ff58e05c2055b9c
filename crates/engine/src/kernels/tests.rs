//! Holds every kernel to the lens: for each cell, its term, its evidence and its measure.

use std::sync::Arc;

use arrow_array::builder::{MapBuilder, StringBuilder};
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use fastrand::Rng;

use super::*;
use crate::fingerprint::{Key, Term};
use crate::{Annotation, Declared, Leniency, Tolerance};

const ROWS: usize = 24;

#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "", " ", "a", "A", " a  b\x0b", "Straße", "\u{a0}É ", "thirteen char", "Monday", "march 3, 2026",
    "a text that is longer than one round of forty-eight bytes", "true", " FALSE", "t", "yes", "NaN",
    "-inf", "infinity", "0", "-0", "1", "1.0", "007", "+7", "5.", ".5", "1.5", "1,5", "1.234", "1,234",
    "1.234,5", "1 234", " 12 ", "1e3", "1.5e-3", "1e400", "0.1", "0.30000000000000004", "16777217",
    "0.10000000000000001", "0.100000001", "9223372036854775808", "12345678901234567890.123456789",
    "1234567890123456789012345678901234567890", "2026-04-03", "2026-02-30", "2026-04-03 00:00:00",
    "2026-04-03T01:02:03.25Z", "2026-04-03 01:02:03.1234567891", "2026-04-03 01:02:03+02:00",
    "2026-04-03 24:00:00", "03/04/2026", "25/04/2026", "04.25.2026", "04-04-2026", "31/04/2026",
    "00/04/2026", "3/4/26", "3 Apr 2026", "01:02:03", "1:02 pm", "P1D", "PT1S", "\\x00ff",
    "c4ca4238-a0b9-2382-0dcc-509a6f75849b", "c4ca4238a0b923820dcc509a6f75849b", "null", "[1", "\"",
    "\"a\"b\"", "\"\t\"", "\"\\ud800\"", "[1] x", " [1]", "{\"a\": 1, \"a\": 2}", "{\"a\": 2, \"a\": 1}",
];
const NAMES: [&str; 4] = ["a", "A", "b", "1"];

#[test]
fn every_kernel_gives_what_the_lens_would() {
    let (mut random, mut by_kernels, mut cells_seen) = (Rng::with_seed(2), 0, 0);
    for _ in 0..4000 {
        let shape = random.u64(..);
        // Partners of one shape get a nested form, and others whatever there is between them.
        let sides = [shape, if random.bool() { shape } else { random.u64(..) }]
            .map(|shape| column(&mut Rng::with_seed(shape), &mut random, "c", 2, ROWS));
        let form = Form::between(&sides[0].0, &sides[1].0);
        let (lens, key) = (any_lens(&form, &mut random), Key::random(1).unwrap()[0]);
        let cut = random.usize(..3);
        let arrays = sides.each_ref().map(|(_, array)| array.slice(cut, ROWS - cut));
        let cells = [0, 1].map(|side| Cells { array: &arrays[side], field: &sides[side].0, lens });
        cells.iter().for_each(|&cells| check_terms(cells, key));
        by_kernels += check_measures(cells, key, &mut random);
        cells_seen += ROWS - cut;
    }
    assert!(by_kernels * 4 > cells_seen, "only {by_kernels} of {cells_seen} pairs had measures");
}

#[test]
fn long_lists_of_a_long_dictionary_are_read_in_pieces() {
    let (lengths, words) = ([30_000, 0, 9_000, 1, 2], (0..200_000).map(|it| it.to_string()));
    let keys = Int32Array::from_iter_values(0..lengths.iter().sum::<usize>() as i32);
    let items =
        Arc::new(DictionaryArray::new(keys, Arc::new(StringArray::from_iter_values(words))));
    let item = Arc::new(Field::new("item", items.data_type().clone(), true));
    let array = ListArray::new(item, OffsetBuffer::from_lengths(lengths), items, None);
    let field = Field::new("c", array.data_type().clone(), true);
    let lens = Lens::new(&Form::Own);
    check_terms(Cells { array: &array, field: &field, lens }, Key::random(1).unwrap()[0]);
}

fn check_terms(cells: Cells, key: Key) {
    let (mut terms, mut expected) = (vec![Term::default(); cells.array.len()], Evidence::default());
    let evidence = reduce(cells, key, &mut terms);
    for (row, term) in terms.into_iter().enumerate() {
        let (cell, value) =
            (Cell::at(cells.array, cells.field, row), cells.value(row, &mut expected));
        assert_eq!(term, key.value(&value, cells.lens.form), "{cell:?} under {:?}", cells.lens);
    }
    // A dictionary is read whole, with the values that a slice has no more.
    let evidence =
        if cells.array.as_any_dictionary_opt().is_some() { evidence & expected } else { evidence };
    assert_eq!(evidence, expected, "{:?} under {:?}", cells.array, cells.lens);
}

/// Also holds terms to values, across two columns. Returns how many pairs the measures have settled.
fn check_measures(cells: [Cells; 2], key: Key, random: &mut Rng) -> usize {
    let mut tolerance = || {
        Tolerance::parse(random.choice(["0", "0.1", "0.5", "1", "50", "1e400"]).unwrap()).unwrap()
    };
    let leniency = Leniency {
        absolute: tolerance(),
        percent: tolerance(),
        seconds: tolerance(),
        fold: Fold::default(),
    };
    let (measures, terms) =
        (cells.map(|it| reduced(it, Measurer)), cells.map(|it| reduced(it, key)));
    let settled = (0..cells[0].array.len()).filter(|&row| {
        let [a, b] = cells.map(|cells| cells.value(row, &mut Evidence::default()));
        assert_eq!(terms[0][row] == terms[1][row], a == b, "{a:?} and {b:?}");
        let measures = [measures[0][row], measures[1][row]];
        if let [Some(of_a), Some(of_b)] = measures.map(Measure::rank)
            && std::mem::discriminant(&measures[0]) == std::mem::discriminant(&measures[1])
        {
            assert_eq!(of_a.cmp(&of_b), a.cmp(&b), "{a:?} and {b:?}");
        }
        let margins = Margins::new(&leniency).filter(|_| a != b);
        let are_near = margins.and_then(|it| it.are_near(measures, cells[0].lens.form));
        assert!(
            are_near.is_none_or(|it| it == a.is_near(&b, &leniency)),
            "{a:?} and {b:?}, {leniency:?}"
        );
        are_near.is_some()
    });
    settled.count()
}

fn any_lens<'f>(form: &'f Form, random: &mut Rng) -> Lens<'f> {
    let declared = [Declared::Text, Declared::Number, Declared::Boolean, Declared::Instant];
    let notation = Notation {
        day_first: [true, false].get(random.usize(..3)).copied(),
        decimal: [DecimalMark::Point, DecimalMark::Comma].get(random.usize(..3)).copied(),
    };
    let fold = Fold { case: random.usize(..4) == 0, spaces: random.usize(..4) == 0 };
    let declared = declared.get(random.usize(..16)).copied();
    Lens { form, declared, notation, fold, empty_is_null: random.bool() }
}

/// `shape` decides how it nests, and `random` the rest.
fn column(
    shape: &mut Rng,
    random: &mut Rng,
    name: &str,
    levels: usize,
    rows: usize,
) -> (Field, ArrayRef) {
    let nulls = Some(NullBuffer::from_iter((0..rows).map(|_| random.usize(..8) > 0)));
    let lengths = Vec::from_iter((0..rows).map(|_| random.usize(..3)));
    let (offsets, items) =
        (OffsetBuffer::<i32>::from_lengths(lengths.clone()), lengths.iter().sum());
    let kind = if levels == 0 { 9 } else { shape.usize(..10) };
    let mut child = |random: &mut Rng, name: &str, rows| {
        let (field, array) = column(shape, random, name, levels - 1, rows);
        (Arc::new(field), array)
    };
    let array: ArrayRef = match (kind, random.usize(..3)) {
        (0, 0) => {
            let (item, values) = child(random, "item", 2 * rows);
            Arc::new(FixedSizeListArray::new(item, 2, values, nulls))
        }
        (0, 1) => {
            let (item, values) = child(random, "item", items);
            Arc::new(LargeListArray::new(item, OffsetBuffer::from_lengths(lengths), values, nulls))
        }
        (0, _) => {
            let (item, values) = child(random, "item", items);
            Arc::new(ListArray::new(item, offsets, values, nulls))
        }
        (1, _) => {
            let names = [(); 2].map(|()| random.choice(NAMES).unwrap());
            let (fields, arrays): (Vec<_>, _) =
                names.map(|name| child(random, name, rows)).into_iter().unzip();
            Arc::new(StructArray::new(fields.into(), arrays, nulls))
        }
        (2, _) => {
            let mut maps = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
            for &length in &lengths {
                for _ in 0..length {
                    maps.keys().append_value(random.choice(NAMES).unwrap());
                    maps.values()
                        .append_option(random.choice([None, Some("a"), Some("A ")]).unwrap());
                }
                maps.append(length > 0 || random.bool()).unwrap();
            }
            Arc::new(maps.finish())
        }
        (3..6, _) => return text_column(random, name, rows),
        _ if levels == 0 && random.usize(..4) == 0 => return text_column(random, name, rows),
        _ => typed(random, rows),
    };
    (Field::new(name, array.data_type().clone(), true), array)
}

fn typed(random: &mut Rng, rows: usize) -> ArrayRef {
    fn of<T: ArrowPrimitiveType>(
        random: &mut Rng,
        rows: usize,
        values: &[T::Native],
    ) -> PrimitiveArray<T> {
        (0..rows).map(|_| values.get(random.usize(..=values.len())).copied()).collect()
    }
    const DAY: i64 = 20_546 * SECONDS_PER_DAY;
    let floats = [
        0.0,
        -0.0,
        1.0,
        1.5,
        1.6,
        0.1,
        0.1_f32.into(),
        0.1 + 0.2,
        1e15,
        1e300,
        5e-324,
        f64::NAN,
        f64::INFINITY,
    ];
    let long = [
        0,
        1,
        15,
        1500,
        10_i128.pow(18),
        15 * 10_i128.pow(17),
        -10_i128.pow(37),
        12345678901234567890123456789,
    ];
    let scale = random.choice([-2, 0, 1, 3, 9, 18, 38]).unwrap();
    match random.usize(..17) {
        0 => Arc::new(of::<Int8Type>(random, rows, &[0, 1, 7, -128])),
        1 => Arc::new(of::<Int64Type>(random, rows, &[0, 1, 1234, 16_777_217, i64::MIN, i64::MAX])),
        2 => Arc::new(of::<UInt64Type>(random, rows, &[0, 1, 1 << 63, u64::MAX])),
        3 | 4 => Arc::new(
            of::<Decimal128Type>(random, rows, &long).with_precision_and_scale(38, scale).unwrap(),
        ),
        5 => {
            let values =
                [long.map(i256::from_i128).as_slice(), &[i256::from_parts(0, 1 << 70)]].concat();
            Arc::new(
                of::<Decimal256Type>(random, rows, &values)
                    .with_precision_and_scale(76, scale)
                    .unwrap(),
            )
        }
        6 => Arc::new(of::<Float16Type>(random, rows, &floats.map(half::f16::from_f64))),
        7 => Arc::new(of::<Float32Type>(random, rows, &floats.map(|it| it as f32))),
        8 | 9 => Arc::new(of::<Float64Type>(random, rows, &floats)),
        10 => Arc::new(of::<Date32Type>(random, rows, &[20_546, -1, i32::MAX])),
        11 => Arc::new(of::<Date64Type>(random, rows, &[DAY * 1000, -1, i64::MAX])),
        12 => Arc::new(of::<TimestampMicrosecondType>(
            random,
            rows,
            &[DAY * 1_000_000, -1, 500_000, i64::MAX],
        )),
        13 => Arc::new(of::<Time32MillisecondType>(random, rows, &[0, 500, 3_723_000])),
        14 => Arc::new(of::<DurationSecondType>(random, rows, &[0, 1, SECONDS_PER_DAY])),
        15 => Arc::new(BooleanArray::from_iter(
            (0..rows).map(|_| [true, false].get(random.usize(..3)).copied()),
        )),
        _ => Arc::new(LargeBinaryArray::from_iter(
            (0..rows).map(|_| [&b""[..], b"a", b"\0\xff"].get(random.usize(..4)).copied()),
        )),
    }
}

fn text_column(random: &mut Rng, name: &str, rows: usize) -> (Field, ArrayRef) {
    use Annotation::*;
    let written = Written(
        random.choice([Type::Decimal, Type::Integer, Type::Date, Type::Timestamp]).unwrap(),
    );
    let annotation =
        [LooseText, LooseText, LooseJson, LooseJson, Json, written].get(random.usize(..8)).copied();
    let json_in_ten = if matches!(annotation, Some(LooseJson | Json)) { 7 } else { 2 };
    let texts = Vec::from_iter((0..rows).map(|_| match random.usize(..11) {
        10 => None,
        nth if nth < json_in_ten => Some(json(random, 2)),
        _ => Some(random.choice(TEXTS).unwrap().to_string()),
    }));
    let array: ArrayRef = match random.usize(..5) {
        0 => Arc::new(StringArray::from(texts)),
        1 => Arc::new(LargeStringArray::from(texts)),
        2 => Arc::new(DictionaryArray::new(
            Int32Array::from_iter((0..rows as i32).rev()),
            Arc::new(StringArray::from(texts)),
        )),
        _ => Arc::new(StringViewArray::from_iter(texts)),
    };
    let field = Field::new(name, array.data_type().clone(), true);
    (annotation.map_or(field.clone(), |it| it.put_on(field)), array)
}

fn json(random: &mut Rng, levels: usize) -> String {
    let text = *random.choice(TEXTS).unwrap();
    let several = |random: &mut Rng, item: &dyn Fn(&mut Rng) -> String| {
        Vec::from_iter((0..random.usize(..3)).map(|_| item(random))).join(", ")
    };
    match random.usize(..if levels == 0 { 2 } else { 4 }) {
        0 if serde_json::from_str::<serde_json::Value>(text).is_ok() => text.trim().to_owned(),
        0 => random.choice(["1", "1.50", "-2e-1", "false", "null"]).unwrap().to_owned(),
        1 => serde_json::Value::from(text).to_string(),
        2 => format!("[{}]", several(random, &|random| json(random, levels - 1))),
        _ => {
            let member = |random: &mut Rng| {
                format!("{:?}:{}", random.choice(NAMES).unwrap(), json(random, levels - 1))
            };
            format!("{{{}}}", several(random, &member))
        }
    }
}
