//! The JSON scanner against `serde_json`: both take the same records, and find the same members.
//!
//! Each line of the input is a record, and one scanner reads them all, as it does a file's.

#![no_main]

#[path = "../crates/files/src/json/scanner.rs"]
mod scanner;

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

const MAX_COLUMNS: usize = 50_000;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut scanner = scanner::Scanner::default();
    for start in [0].into_iter().chain(input.match_indices('\n').map(|(at, _)| at + 1)) {
        let mut found = Vec::new();
        let end = scanner.record(input.as_bytes(), start, |name, value| found.push((name, value)));
        let ours = end.map(|end| {
            let members =
                found.into_iter().map(|(name, it)| (scanner.names[name].clone(), &input[it]));
            (members.collect(), end - start)
        });
        let text = &input[start..];
        let may_be_too_deep = text.matches(['[', '{']).count() > scanner::DEEPEST;
        assert!(ours == by_serde(text) || ours.is_none() && may_be_too_deep, "{text:?}");
    }
});

type Members<'t> = Vec<(String, &'t str)>;

/// With the record's length. `None` also for one that has a name twice.
fn by_serde(text: &str) -> Option<(Members<'_>, usize)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let record = values.next()?.ok()?.get();
    let members = serde_json::Deserializer::from_str(record).deserialize_map(Object).ok()?;
    let names = HashSet::<&String>::from_iter(members.iter().map(|(name, _)| name)).len();
    (names == members.len()).then(|| (members, values.byte_offset()))
}

struct Object;

impl<'t> Visitor<'t> for Object {
    type Value = Members<'t>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'t>>(self, mut map: M) -> Result<Members<'t>, M::Error> {
        let next = || map.next_entry::<String, &RawValue>().transpose();
        std::iter::from_fn(next).map(|it| it.map(|(name, value)| (name, value.get()))).collect()
    }
}
