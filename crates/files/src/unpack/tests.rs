use std::io::Write;

use diffgate_engine::Table;

use super::*;
use crate::FileOptions;
use crate::file::Pinned;

/// Over 100 MiB of `row`, after `head`, as gzip members. It has lost its last bytes.
fn cut_file(name: &str, head: &str, row: &str) -> Arc<dyn Table> {
    let member = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let mut packed =
        [member(head), member(&row.repeat((1 << 20) / row.len())).repeat(101)].concat();
    packed.truncate(packed.len() - 4);
    let (object, options) = (Object::in_memory(name, packed.into()), FileOptions::default());
    Pinned::new(object, &options, true).unwrap().open(&options).unwrap().table
}

#[test]
fn the_first_rows_do_not_wait_for_the_end_and_the_last_tell_of_its_damage() {
    let json_row = format!("{{\"id\": 1, \"note\": \"{}\"}}\n", "x".repeat(200));
    for table in
        [cut_file("t.csv.gz", "id,note\n", "1,some text\n"), cut_file("t.json.gz", "", &json_row)]
    {
        let rows_in = |part| {
            table.read(part, &[0], None)?.map(|it| Ok(it?.num_rows())).sum::<Result<usize>>()
        };
        assert!(table.has_part(0) && rows_in(0).unwrap() > 4000);

        let parts = table.parts();
        assert!((100..=101).contains(&parts) && !table.has_part(parts));
        assert!(rows_in(parts - 1).unwrap_err().in_full().contains("cannot read it as gzip"));
    }
}

#[test]
fn waiting_for_all_of_a_file_shows_progress() {
    let packed = zstd::encode_all(&[0; 3 * EXTENT_BYTES][..], 1).unwrap();
    let object = Object::in_memory("t.zst", packed.into());
    let workspace = object.workspace.clone();
    let room = workspace.resources.memory.try_reserve(diffgate_support::Use::Opening, 0);
    let content = Content::unpacked(object, super::Codec::Zstd, room);
    assert_eq!(content.whole().unwrap().size, 3 * EXTENT_BYTES as u64);
    assert!(workspace.watch().fraction() > 0.0);
}
