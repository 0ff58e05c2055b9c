//! A file that is one object, and yet holds many rows: what pandas' `to_json` writes, or an API's answer.

use std::borrow::Cow;

use diffgate_support::{Result, Use};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::faults::Record;
use crate::MAX_RECORD_BYTES;
use crate::object::Object;
use crate::pandas::UNNAMED;
use crate::spool::SpoolWriter;
use crate::text::start_of_the_text;

/// A file's first line is looked for this far, to see whether it goes on in JSON Lines.
const PEEK_BYTES: u64 = 64 << 10;
/// How many times its size a document takes, once it is split into cells.
const GROWTH: usize = 12;

pub(super) enum Layout {
    /// One object for each row, or whatever else it is.
    Rows,
    /// pandas', written anew as JSON Lines.
    Rewritten(Object),
    /// One row, which has an array of objects at this pointer.
    Wrapper(String),
}

type Members<'t> = Vec<(Cow<'t, str>, &'t RawValue)>;

pub(super) fn of(object: &Object) -> Result<Layout> {
    let start = start_of_the_text(object)?;
    let peek = object.read_up_to(start, PEEK_BYTES)?;
    let peek = peek.trim_ascii_start();
    let has_a_second = peek.windows(3).any(|it| matches!(it, [b'}' | b'\r', b'\n', b'{']));
    if object.size > MAX_RECORD_BYTES || !peek.starts_with(b"{") || has_a_second {
        return Ok(Layout::Rows);
    }
    let _room = object.workspace.resources.reserve(Use::Opening, GROWTH * object.size as usize)?;
    let text = object.read(start..object.size)?;
    let Some(members) = str::from_utf8(&text).ok().and_then(members_of) else {
        return Ok(Layout::Rows);
    };
    let Some(Frame { labels, rows }) = Frame::of(&members) else {
        return Ok(first_array(&members, 3).map_or(Layout::Rows, Layout::Wrapper));
    };
    // An index that only numbers the rows is left out, as it is from Parquet.
    let has_an_index = (0..).zip(&labels).any(|(nth, label): (u64, _)| *label != nth.to_string());
    let mut out = SpoolWriter::new(object);
    out.put(if rows.is_empty() { b"[]" } else { b"" })?;
    for (nth, row) in rows.iter().enumerate() {
        let cells = row.iter().map(|(name, cell)| (&**name, cell.get()));
        let cells =
            cells.chain(labels.get(nth).filter(|_| has_an_index).map(|it| (UNNAMED, &**it)));
        let cells =
            Vec::from_iter(cells.map(|(name, cell)| format!("{}:{cell}", Json::from(name))));
        out.put(format!("{{{}}}\n", cells.join(",")).as_bytes())?;
    }
    out.finish().map(Layout::Rewritten)
}

struct Frame<'t> {
    /// The index, as JSON. Empty if the rows have it themselves.
    labels: Vec<Cow<'t, str>>,
    rows: Vec<Members<'t>>,
}

impl<'t> Frame<'t> {
    /// By pandas' names for its layouts. `None` where it might as well be one row.
    fn of(members: &Members<'t>) -> Option<Frame<'t>> {
        let member = |name: &str| members.iter().find(|(it, _)| it == name).map(|(_, it)| it.get());
        let items = |json: &'t str| serde_json::from_str::<Vec<&RawValue>>(json).ok();
        let frame = match &Vec::from_iter(members.iter().map(|(name, _)| &**name))[..] {
            // `split`
            ["columns", "index", "data"] | ["columns", "data"] => {
                let name = |it: &'t RawValue| match it.get().parse::<i64>() {
                    Ok(_) => Some(it.get().into()),
                    Err(_) => serde_json::from_str(it.get()).ok(),
                };
                let names: Vec<Cow<str>> =
                    items(member("columns")?)?.into_iter().map(name).collect::<Option<_>>()?;
                let row = |row: &'t RawValue| {
                    let cells = items(row.get()).filter(|it| it.len() == names.len())?;
                    Some(names.iter().cloned().zip(cells).collect())
                };
                let labels =
                    items(member("index").unwrap_or("[]"))?.into_iter().map(|it| it.get().into());
                Frame {
                    labels: labels.collect(),
                    rows: items(member("data")?)?.into_iter().map(row).collect::<Option<_>>()?,
                }
            }
            // `table`
            ["schema", "data"] if member("schema")?.contains("\"pandas_version\"") => {
                let rows = items(member("data")?)?.into_iter().map(|it| members_of(it.get()));
                let mut rows: Vec<Members> = rows.collect::<Option<_>>()?;
                let is_numbered = |(nth, row): (usize, &Members)| {
                    row.first()
                        .is_some_and(|(name, it)| name == "index" && it.get() == nth.to_string())
                };
                if rows.iter().enumerate().all(is_numbered) {
                    rows.iter_mut().for_each(|row| drop(row.remove(0)));
                }
                let schema: Json = serde_json::from_str(member("schema")?).ok()?;
                let is_a_duration = |name: &str| {
                    let mut fields = schema["fields"].as_array().into_iter().flatten();
                    fields.any(|it| it["name"] == name && it["type"] == "duration")
                };
                // This layout alone writes a missing duration as text.
                rows.iter_mut()
                    .flatten()
                    .filter(|(name, it)| it.get() == "\"NaT\"" && is_a_duration(name))
                    .for_each(|(_, it)| *it = RawValue::NULL);
                Frame { labels: Vec::new(), rows }
            }
            _ => Frame::of_objects(members)?,
        };
        [0, frame.rows.len()].contains(&frame.labels.len()).then_some(frame)
    }

    /// `columns` and `index`, which are told apart by where the rows' numbers stand.
    fn of_objects(outer: &Members<'t>) -> Option<Frame<'t>> {
        let inner: Vec<Members> =
            outer.iter().map(|(_, it)| members_of(it.get())).collect::<Option<_>>()?;
        let names =
            |members: &Members<'t>| Vec::from_iter(members.iter().map(|(name, _)| name.clone()));
        let are_numbers = |names: &[Cow<str>]| {
            names.iter().all(|it| it.parse::<i64>().is_ok_and(|number| *it == number.to_string()))
        };
        let (outer_names, inner_names) = (names(outer), names(inner.first()?));
        if inner_names.is_empty() || inner.iter().any(|it| names(it) != inner_names) {
            return None;
        }
        match (are_numbers(&outer_names), are_numbers(&inner_names)) {
            (true, false) => Some(Frame { labels: outer_names, rows: inner }),
            (false, true) => {
                let row = |nth: usize| {
                    outer_names.iter().cloned().zip(inner.iter().map(|it| it[nth].1)).collect()
                };
                Some(Frame { rows: (0..inner_names.len()).map(row).collect(), labels: inner_names })
            }
            _ => None,
        }
    }
}

fn members_of(json: &str) -> Option<Members<'_>> {
    // Here a member may be a row, and room for all of them has been reserved.
    serde_json::from_str::<Record<{ usize::MAX }>>(json).ok().map(|it| it.0)
}

/// The pointer to an array of objects, at most so many `levels` down.
fn first_array(members: &Members, levels: usize) -> Option<String> {
    members.iter().find_map(|(name, value)| {
        let rest = match value.get().strip_prefix('[') {
            Some(items) => items.trim_start().starts_with('{').then(String::new)?,
            None => first_array(&members_of(value.get())?, levels.checked_sub(1)?)?,
        };
        Some(format!("/{}{rest}", name.replace('~', "~0").replace('/', "~1")))
    })
}
