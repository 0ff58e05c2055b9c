//! What a verdict covers: all that narrowed or loosened the comparison, in words.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value as Json;

use super::Report;
use super::text::shortened;
use crate::request::*;
use crate::result::{Input, Outcome};

const MOST_ITEMS: usize = 10;
const LONGEST_ITEM: usize = 200;

/// The lines of the section "Compared", each with its label. The words hold callers' text.
pub(super) fn lines(report: &Report) -> Vec<(&'static str, String)> {
    let or_else = |Topic { label, items, if_none }| match items.is_empty() {
        true => if_none.map(|words| (label, words.to_owned())),
        false => Some((label, items.join("; "))),
    };
    topics(report).into_iter().filter_map(or_else).collect()
}

/// Only those that have something to say.
pub(super) fn telling_lines(report: &Report) -> impl Iterator<Item = (&'static str, String)> {
    topics(report)
        .into_iter()
        .filter(|it| !it.items.is_empty())
        .map(|it| (it.label, it.items.join("; ")))
}

struct Topic {
    label: &'static str,
    items: Vec<String>,
    if_none: Option<&'static str>,
}

fn topics(report: &Report) -> [Topic; 7] {
    let request = report.request;
    let sides = [("A", request.a.as_ref()), ("B", request.b.as_ref().or(request.source.as_ref()))];
    let sides = Vec::from_iter(sides.into_iter().filter_map(|(name, side)| Some((name, side?))));
    let filters =
        sides.iter().filter_map(|(name, side)| Some(format!("in {name}, {}", filter(side)?)));
    [
        ("Table", tables(report), None),
        ("Key", [key(report)].into_iter().chain(pairing(request)).collect(), None),
        ("Filter", filters.collect(), Some("none")),
        ("Left out", left_out(report, &sides), Some("no column")),
        ("Taken as equal", leniencies(report, &sides), Some("only equal values")),
        ("Gate", request.gate.iter().flat_map(gate).collect(), Some("any difference fails")),
        ("Excused", excused(report), None),
    ]
    .map(|(label, items, if_none)| Topic { label, items, if_none })
}

/// Of sides that are one sheet of a workbook, or one table of a database file.
fn tables(Report { result, .. }: &Report) -> Vec<String> {
    let inputs = result.inputs.a.iter().map(|it| ("A", it)).chain([("B", &result.inputs.b)]);
    let of_files = inputs.filter(|(_, it)| !it.files.is_empty() && it.version.is_none());
    let tables = of_files.filter_map(|(name, it)| Some((name, it.table.as_ref()?)));
    tables.map(|(name, table)| format!("in {name}, {}", shortened(table, LONGEST_ITEM))).collect()
}

pub(super) fn key(Report { result, layout, request, .. }: &Report) -> String {
    match result.totals.mode {
        _ if result.totals.outcome == Outcome::Baseline => {
            "none, as there is no run to compare with".into()
        }
        _ if result.totals.outcome == Outcome::NotComparable => {
            "none, as no rows were compared".into()
        }
        // On the command line, `auto` may have been a column's name.
        Mode::Join if request.on == Some(On::Auto) && layout.keys != ["auto"] => {
            listed(&layout.keys) + " (found automatically)"
        }
        Mode::Join => listed(&layout.keys),
        Mode::Ordered => "the row's position".into(),
        Mode::Set if request.duplicates == Some(Duplicates::Distinct) => {
            "the whole row, each distinct one once".into()
        }
        Mode::Set => "the whole row".into(),
        Mode::Schema => "none, as only the schemas were compared".into(),
    }
}

fn pairing(request: &DiffRequest) -> Option<String> {
    match request.match_columns? {
        MatchColumns::Position => Some("columns pair by position".into()),
        MatchColumns::Loose => Some("columns pair by loose names".into()),
        MatchColumns::Name => None,
    }
}

fn filter(side: &Side) -> Option<String> {
    let conditions = side.filter.iter().flatten().map(|Condition { column, op, value }| {
        let value = value.as_ref().map(|it| format!(" {}", it.get())).unwrap_or_default();
        format!("{column} {}{value}", plain(op).replace('_', " "))
    });
    Some(joined(conditions, " and ")).filter(|it| !it.is_empty())
}

fn left_out(Report { result, request, .. }: &Report, sides: &[(&str, &Side)]) -> Vec<String> {
    let mut items = Vec::new();
    let mut add = |what: String, names: &[String]| {
        items.extend((!names.is_empty()).then(|| format!("{what} {}", listed(names))));
    };
    for (name, side) in sides {
        add(format!("in {name}, all but"), side.select.as_deref().unwrap_or_default());
        add(format!("in {name},"), side.exclude.as_deref().unwrap_or_default());
    }
    for (name, side) in sides {
        let skipped = side.read.as_ref().and_then(|read| read.skip_rows).filter(|&rows| rows > 0);
        add(
            format!("in {name}, rows above the header:"),
            &Vec::from_iter(skipped.map(|it| it.to_string())),
        );
    }
    add("ignored:".into(), request.ignore_columns.as_deref().unwrap_or_default());
    if !matches!(request.on_schema_mismatch, Some(OnSchemaMismatch::Differ)) {
        for (name, columns) in [("A", &result.schema.only_in_a), ("B", &result.schema.only_in_b)] {
            add(
                format!("only in {name}:"),
                &Vec::from_iter(columns.iter().map(|it| it.name.clone())),
            );
        }
    }
    items
}

fn leniencies(Report { result, request, .. }: &Report, sides: &[(&str, &Side)]) -> Vec<String> {
    let mut items = rule(&request.rule_for_all_columns());
    let of_columns = request.column_rules.iter().flatten().map(|(name, own)| (name, rule(own)));
    let of_columns = of_columns.map(|(name, words)| format!("in {name}, {}", words.join(" and ")));
    items.push(joined(of_columns, "; "));
    let types =
        request.types.iter().flatten().map(|(name, of)| format!("{name} is read as {}", plain(of)));
    items.push(joined(types, "; "));

    let is_a_grid = |input: &Input| ["csv", "xlsx", "xlsb", "xls", "ods"].contains(&&*input.format);
    let has_a_grid = result.inputs.a.iter().chain([&result.inputs.b]).any(is_a_grid);
    if request.null_equals_empty.unwrap_or(has_a_grid) {
        items.push("NULL and empty text".into());
    }
    for (name, side) in sides {
        let renamed = side.rename.iter().flatten().map(|(old, new)| format!("{old} is {new}"));
        let renamed = joined(renamed, ", ");
        items.extend((!renamed.is_empty()).then(|| format!("in {name}, {renamed}")));
        let values = side.read.iter().flat_map(|read| read.null_values.iter().flatten());
        let values = joined(values.map(|value| format!("{value:?}")), ", ");
        items.extend((!values.is_empty()).then(|| format!("in {name}, NULL and {values}")));
    }
    items.retain(|item| !item.is_empty());
    items
}

fn rule(rule: &ColumnRule) -> Vec<String> {
    let ColumnRule { tolerance, tolerance_pct, time_tolerance_seconds, ignore_case, ignore_spaces } =
        rule;
    let fold = |is_on: Option<bool>, what| {
        is_on.map(|it| format!("{}text that differs in {what}", if it { "" } else { "not " }))
    };
    let items = [
        tolerance.as_ref().map(|it| format!("numbers within {it}")),
        tolerance_pct.as_ref().map(|it| format!("numbers within {it}%")),
        time_tolerance_seconds.as_ref().map(|it| format!("times within {it} s")),
        fold(*ignore_case, "case"),
        fold(*ignore_spaces, "spaces"),
    ];
    items.into_iter().flatten().collect()
}

/// Each setting under its name in the request, such as `fail.changed 5%`.
fn gate(gate: &Gate) -> Option<String> {
    fn settings(path: String, json: Json, out: &mut Vec<String>) {
        match json {
            Json::Object(members) => members.into_iter().for_each(|(name, value)| {
                settings(
                    format!("{path}{}{name}", if path.is_empty() { "" } else { "." }),
                    value,
                    out,
                )
            }),
            value => out.push(format!("{path} {}", plain(&value))),
        }
    }
    let mut all = Vec::new();
    settings(String::new(), serde_json::to_value(gate).ok()?, &mut all);
    (!all.is_empty()).then(|| format!("{}; any other difference fails", listed(&all)))
}

fn excused(Report { result, request, .. }: &Report) -> Vec<String> {
    let in_flight = request.in_flight.iter().map(|InFlight { column, since, seconds }| {
        let since = since.clone().unwrap_or(format!("{} s before the job", seconds.unwrap_or(0)));
        let count = result.totals.in_flight_count.unwrap_or(0);
        shortened(&format!("rows in flight: {count}, by {column} since {since}"), LONGEST_ITEM)
            .into_owned()
    });
    let accepted = request.accept.iter().filter(|entries| !entries.is_empty()).map(|entries| {
        let mut seen = HashSet::new();
        let reasons =
            entries.iter().filter_map(|it| it.reason.clone()).filter(|it| seen.insert(it.clone()));
        let reasons =
            Some(joined(reasons, ", ")).filter(|it| !it.is_empty()).map(|it| format!(" ({it})"));
        let count = result.totals.accepted_count.unwrap_or(0);
        format!("accepted rows: {count}{}", reasons.unwrap_or_default())
    });
    let respelled = result.columns.iter().map(|column| column.respelled_count).sum();
    let counts = [
        (
            result.totals.within_tolerance_count.unwrap_or(0),
            "cells within a tolerance or a folding",
        ),
        (respelled, "cells that spell one value in two ways"),
    ];
    let found = counts.into_iter().filter(|(count, _)| *count > 0);
    accepted.chain(in_flight).chain(found.map(|(count, what)| format!("{what}: {count}"))).collect()
}

fn listed(names: &[String]) -> String {
    joined(names.iter().cloned(), ", ")
}

/// The first few, each cut to size, and how many more there are.
fn joined(mut items: impl Iterator<Item = String>, between: &str) -> String {
    let first = items.by_ref().take(MOST_ITEMS).map(|it| shortened(&it, LONGEST_ITEM).into_owned());
    let first = Vec::from_iter(first).join(between);
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// As the request writes it, less any quotes.
fn plain(value: &impl Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        Json::String(text) => text,
        other => other.to_string(),
    }
}
