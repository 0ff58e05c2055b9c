use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use diffgate_support::ErrorKind;

use super::*;

type Rows = Vec<Vec<Option<String>>>;

fn open(text: &[u8], part_bytes: u64, options: CsvOptions) -> Result<CsvTable> {
    let object = Object::in_memory("t.csv", text.to_vec().into());
    let start = header::start_of(&object)?;
    CsvTable::open_in_parts_of(part_bytes, object.into(), &start, options)
}

fn read_part(table: &CsvTable, part: usize, wanted: Option<&[u32]>) -> Result<Rows> {
    let columns: Vec<usize> = (0..table.schema.fields().len()).collect();
    let mut rows = Rows::new();
    for batch in table.read(part, &columns, wanted)? {
        let batch = batch?;
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
        let cell = |column: &ArrayRef, row| {
            column.is_valid(row).then(|| column.as_string_view().value(row).into())
        };
        rows.extend(
            (0..batch.num_rows())
                .map(|row| batch.columns().iter().map(|it| cell(it, row)).collect()),
        );
    }
    Ok(rows)
}

/// Reads the last part first, so that it must find the ends of the others by itself.
fn read(text: &[u8], part_bytes: u64, options: CsvOptions) -> Result<Rows> {
    let table = open(text, part_bytes, options)?;
    let parts: Vec<_> =
        (0..table.parts()).rev().map(|part| read_part(&table, part, None)).collect();
    Ok(parts.into_iter().rev().collect::<Result<Vec<_>>>()?.concat())
}

fn rows(cells: &[&[&str]]) -> Rows {
    cells
        .iter()
        .map(|row| row.iter().map(|cell| (*cell != "∅").then(|| (*cell).into())).collect())
        .collect()
}

#[test]
fn reads_what_the_csv_crate_writes_however_it_is_cut() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..100 {
        let width = random.usize(2..5);
        let cell = |random: &mut fastrand::Rng| -> String {
            let pieces = ["a", "é", ",", "\"", "\n", "\r\n", " ", "a longer piece of text"];
            (0..random.usize(1..5)).filter_map(|_| random.choice(pieces)).collect()
        };
        let written: Vec<Vec<String>> = (0..random.usize(1..300))
            .map(|_| (0..width).map(|_| cell(&mut random)).collect())
            .collect();
        let terminators =
            [::csv::Terminator::CRLF, ::csv::Terminator::Any(b'\n'), ::csv::Terminator::Any(b'\r')];
        let mut writer = ::csv::WriterBuilder::new()
            .terminator(random.choice(terminators).unwrap())
            .quote_style(
                random.choice([::csv::QuoteStyle::Always, ::csv::QuoteStyle::Necessary]).unwrap(),
            )
            .from_writer(Vec::new());
        written.iter().for_each(|row| writer.write_record(row).unwrap());
        let text = writer.into_inner().unwrap();

        let expected: Rows =
            written.into_iter().map(|row| row.into_iter().map(Some).collect()).collect();
        let options =
            CsvOptions { header: Some(false), delimiter: Some(b','), ..CsvOptions::default() };
        let part_bytes = random.u64(1..200).pow(random.u32(1..3));
        assert_eq!(read(&text, part_bytes, options).unwrap(), expected, "{part_bytes}: {text:?}");
    }
}

#[test]
fn any_text_reads_the_same_however_it_is_cut() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..3000 {
        let body = (0..random.usize(..40)).filter_map(|_| random.choice(*b"aaa,\"\"\n\r"));
        let text: Vec<u8> = b"p,q,r\n".iter().copied().chain(body).collect();
        let whole = read(&text, 1 << 20, CsvOptions::default());
        let cut = read(&text, random.u64(1..12), CsvOptions::default());
        assert_eq!(cut, whole, "{:?}", String::from_utf8_lossy(&text));
    }
}

#[test]
fn picks_rows_by_their_place_among_the_kept_ones() {
    let table = open(b"k,v\n0,a\n,\n1,b\n2,c\n3,d\n", 64, CsvOptions::default()).unwrap();
    assert_eq!(read_part(&table, 0, Some(&[1, 3])).unwrap(), rows(&[&["1", "b"], &["3", "d"]]));
}

#[test]
fn any_rows_read_again_are_those_of_the_first_read() {
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..2000 {
        let mut text = random.choice(["p\n", "p,q\n"]).unwrap().to_owned();
        let pieces = ["a", "b", "\"\n\"", "\n", "\r"];
        text.extend((0..random.usize(..200)).filter_map(|_| random.choice(pieces)).chain(["\n"]));
        let empty_rows = random.choice([EmptyRows::Keep, EmptyRows::Skip]).unwrap();
        let options = CsvOptions { empty_rows, ..CsvOptions::default() };
        let table = open(text.as_bytes(), random.u64(4..100), options).unwrap();
        for part in 0..table.parts() {
            let Ok(all) = read_part(&table, part, None) else { break };
            let some: Vec<u32> = (0..all.len() as u32).filter(|_| random.u8(..4) == 0).collect();
            let expected: Rows = some.iter().map(|&row| all[row as usize].clone()).collect();
            assert_eq!(read_part(&table, part, Some(&some)).unwrap(), expected, "{text:?}");
        }
    }
}

#[test]
fn odd_but_readable() {
    let strict = CsvOptions { empty_is_null: false, ..CsvOptions::default() };
    let with_na = CsvOptions { null_values: vec!["NA".into()], ..CsvOptions::default() };
    let keeping = CsvOptions { empty_rows: EmptyRows::Keep, ..CsvOptions::default() };
    for (text, options, expected) in [
        ("a,b\n5\" pipe,\"5\" pipe\n", CsvOptions::default(), rows(&[&["5\" pipe", "\"5\" pipe"]])),
        ("\u{feff}\na;b\n1,5;2", CsvOptions::default(), rows(&[&["1,5", "2"]])),
        ("a,b\n1\n", CsvOptions::default(), rows(&[&["1", "∅"]])),
        ("a\n1\n\n2\n\n\n", CsvOptions::default(), rows(&[&["1"], &["∅"], &["2"]])),
        ("a,b\n,\"\"\n", strict, rows(&[&["∅", ""]])),
        ("a,b\nNA,NAN\n", with_na, rows(&[&["∅", "NAN"]])),
        ("a,b\n,\n", keeping, rows(&[&["∅", "∅"]])),
    ] {
        assert_eq!(read(text.as_bytes(), 3, options).unwrap(), expected, "{text:?}");
    }
}

#[test]
fn faults_name_their_line() {
    for (text, says) in [
        (&b"a,b\r\n1,2\r\n3,4,5\r\n"[..], "t.csv: line 3: the row has 3 cells"),
        (b"a,b\n\"x\ny\",2\n3", "line 4: the file ends after 1 of 2"),
        (b"a,b\n1,\"open\n2,x\n", "line 2: a quote opens"),
        (b"a,b\n1,\"open\n2,\"x\"\n", "line 2: a quote opens"),
        (b"a,b\n1,\xc3\xa9\n2,plain\n3,plain\n4,\xe9\n", "line 5: this is not UTF-8"),
        (b"", "the file is empty"),
    ] {
        let error = read(text, 5, CsvOptions::default()).unwrap_err();
        assert_eq!(error.kind, ErrorKind::SourceUnreadable);
        assert!(error.in_full().contains(says), "{error}");
    }
}
