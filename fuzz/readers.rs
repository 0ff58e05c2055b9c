//! Our own parsers, on any bytes. The first byte picks the parser.
//!
//! None may panic, every array must be valid, and rows read again must be those first read. A table
//! must also be identical to itself, which puts its cells through the engine's parsers of values.

#![no_main]

#[path = "../crates/files/src/parquet/snappy.rs"]
mod snappy;

use std::io::{Cursor, Read, Write};
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::Array;
use diffgate_engine::{Cell, Declared, Engine, Mode, Rules, Side, Table};
use diffgate_files::{FileOptions, table_in_memory};
use diffgate_support::{Resources, Result};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((parser, bytes)) = input.split_first() else { return };
    let (name, bytes) = match parser {
        b'c' => ("t.csv", bytes.to_vec()),
        b'j' => ("t.json", bytes.to_vec()),
        b'o' => ("t.ods", as_a_workbook(bytes)),
        b's' => return unpacks_as_snap_does(bytes),
        _ => return,
    };
    // A workbook can repeat a cell millions of times, which is sound but slow.
    if let Ok(table) = table_in_memory(name, bytes.into(), &FileOptions::default())
        && table.parts() == 1
        && reads_alike_twice(&*table).is_ok()
    {
        equals_itself(table);
    }
});

fn as_a_workbook(content: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    archive.start_file("content.xml", stored).unwrap();
    archive.write_all(content).unwrap();
    archive.finish().unwrap().into_inner()
}

fn unpacks_as_snap_does(packed: &[u8]) {
    let mut ours = Vec::new();
    let read = snappy::Snappy::new(packed).and_then(|it| it.take(1 << 16).read_to_end(&mut ours));
    if snap::raw::decompress_len(packed).is_ok_and(|length| (1..1 << 16).contains(&length))
        && packed.iter().take(5).any(|&byte| byte < 0x80)
        && let Ok(theirs) = snap::raw::Decoder::new().decompress_vec(packed)
    {
        assert!(read.is_ok() && ours == theirs);
    }
}

fn reads_alike_twice(table: &dyn Table) -> Result<()> {
    let (schema, columns) = (table.schema(), Vec::from_iter(0..table.schema().fields().len()));
    let read = |rows: Option<&[u32]>| -> Result<Vec<String>> {
        let mut found = Vec::new();
        for batch in table.read(0, &columns, rows)? {
            let batch = batch?;
            batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
            found.extend((0..batch.num_rows()).map(|row| {
                let cells = batch.columns().iter().zip(schema.fields());
                format!("{:?}", Vec::from_iter(cells.map(|(it, field)| Cell::at(it, field, row))))
            }));
        }
        Ok(found)
    };
    let all = read(None)?;
    let odd = Vec::from_iter((1..all.len() as u32).step_by(2));
    assert_eq!(read(Some(&odd)), Ok(Vec::from_iter(all.into_iter().skip(1).step_by(2))));
    Ok(())
}

fn equals_itself(table: Arc<dyn Table>) {
    let kinds = [Declared::Number, Declared::Instant].into_iter().cycle();
    let types = table.schema().fields().iter().map(|it| it.name().clone()).zip(kinds).collect();
    let rules = Rules { mode: Mode::Ordered, types, ..Rules::default() };
    let engine = Engine::new(NonZeroUsize::MIN, 1, 64 << 20);
    let sides = [table.clone(), table].map(Side::whole);
    if let Ok(report) = engine.compare(sides, None, &rules, &Resources::unpooled(), &mut Vec::new())
    {
        assert!(report.counts.is_none_or(|counts| counts.unchanged == counts.rows[0]));
    }
}
