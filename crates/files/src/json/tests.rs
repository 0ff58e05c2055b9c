use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::*;

type Row = Map<String, Value>;

/// As a job does, with a survey unless reading has proven the table.
fn read(text: &[u8], part_bytes: u64) -> Result<Vec<Row>> {
    let object = Object::in_memory("t.json", text.to_vec().into());
    let table = JsonTable::open_in_parts_of(part_bytes, object.into())?;
    let rows = rows_of(&table);
    table.surveyed()?.map_or(rows, |surveyed| rows_of(&surveyed))
}

fn rows_of(table: &JsonTable) -> Result<Vec<Row>> {
    let (columns, mut rows): (Vec<_>, _) = ((0..table.schema.fields().len()).collect(), Vec::new());
    for part in 0..table.parts() {
        for batch in table.read(part, &columns, None)? {
            let batch = batch?;
            rows.extend((0..batch.num_rows()).map(|row| {
                let cells = table
                    .schema
                    .fields()
                    .iter()
                    .zip(batch.columns())
                    .filter(|(_, it)| it.is_valid(row));
                let parsed = |it: &ArrayRef| {
                    serde_json::from_str(it.as_string_view().value(row)).unwrap_or(json!("?"))
                };
                cells.map(|(field, column)| (field.name().clone(), parsed(column))).collect::<Row>()
            }));
        }
    }
    Ok(rows)
}

fn value(random: &mut Rng, depth: usize) -> Value {
    match random.usize(..if depth == 0 { 4 } else { 6 }) {
        0 => json!(random.bool()),
        1 => random
            .choice(["-1", "1.50", "1e-7", "123456789012345678901234567890"])
            .unwrap()
            .parse()
            .unwrap(),
        2 | 3 => json!(random.choice(["", "{", "},{", "\"", "\\", "é\n", "null"])),
        4 => (0..random.usize(..3)).map(|_| value(random, depth - 1)).collect(),
        _ => Value::Object(row(random, depth - 1)),
    }
}

fn row(random: &mut Rng, depth: usize) -> Row {
    (0..random.usize(..4))
        .map(|_| (random.choice(["a", "b", "\"", "é"]).unwrap().into(), value(random, depth)))
        .collect()
}

#[test]
fn reads_what_serde_writes_and_refuses_what_it_refuses_however_it_is_cut() {
    let mut random = Rng::with_seed(3);
    for _ in 0..3000 {
        let rows: Vec<Row> = (0..random.usize(1..8)).map(|_| row(&mut random, 2)).collect();
        let lines: String = rows.iter().map(|row| format!("{}\r\n", json!(row))).collect();
        let mut array = serde_json::to_vec_pretty(&rows).unwrap();
        for text in [lines.as_bytes(), &array] {
            assert_eq!(read(text, random.u64(1..60)).unwrap(), rows);
        }

        let at = random.usize(1..array.len());
        array[at] = random.choice(*b"{}[],:\" 1").unwrap();
        array.truncate(if random.bool() { at } else { array.len() });
        match (read(&array, random.u64(1..60)), serde_json::from_slice::<Vec<Row>>(&array)) {
            (Ok(ours), Ok(theirs)) => assert_eq!(ours, theirs),
            (Err(ours), theirs) => {
                assert!(theirs.is_err() || ours.in_full().contains("twice"), "{ours}");
                assert_eq!(read(&array, 1 << 20), Err(ours));
            }
            (Ok(_), Err(error)) => panic!("{error}: {}", String::from_utf8_lossy(&array)),
        }
    }
}

#[test]
fn non_finite_numbers_are_read_as_their_names() {
    for first in ["NaN", "Infinity", "-Infinity"] {
        let text = format!(r#"{{"a": {first}, "b": [-1, -Infinity], "NaN": "\\", "c": "\"NaN"}}"#);
        let row = json!({"a": first, "b": [-1, "-Infinity"], "NaN": "\\", "c": "\"NaN"});
        for part_bytes in 1..20 {
            assert_eq!(json!(read(text.as_bytes(), part_bytes).unwrap()), json!([row]));
        }
    }
}

#[test]
fn faults_name_their_line() {
    let deep = format!("{{}}\n{{\"a\": {}{}}}", "[".repeat(101), "]".repeat(101));
    for (text, says) in [
        ("{\"a\": NaN}\n{\"a\": NaNo}\n", "line 2: this is not JSON"),
        ("{\"a\": NaN}\n{\"a\": \"\\NaN\"}\n", "line 2: this is not JSON"),
        ("[{\"a\": 1},\n{\"a\":\n\n2,}]", "line 4: this is not JSON"),
        ("{\"a\": 1}\n{\"a\": 2", "line 2: the file ends inside"),
        ("[{\"a\": 1},\n", "line 2: the array is not closed"),
        ("[[1, 2]]", "line 1: the file must hold JSON objects"),
        ("{\"a\": 1, \"a\": 2}", "\"a\" twice"),
        (&deep, "line 2: a cell is nested more than 100"),
    ] {
        let error = read(text.as_bytes(), 4).unwrap_err();
        assert!(error.in_full().contains(says), "{error}");
    }
}
