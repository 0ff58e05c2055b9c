//! A result in one line.

use diffgate_engine::{Counts, Excused};

use super::{Column, Outcome, SchemaComparison};

const MOST_NAMES: usize = 10;
const LONGEST_NAME: usize = 80;

pub(super) fn line(
    outcome: Outcome,
    counts: Option<&Counts>,
    excused: Option<&Excused>,
    schema: &SchemaComparison,
) -> String {
    let mut sentences = Vec::new();
    if let Some(Counts { only_in: [removed, added], changed, unchanged, .. }) = counts {
        sentences.push(format!(
            "+{added} added, -{removed} removed, ~{changed} changed, {unchanged} unchanged"
        ));
    }
    if let Some(&Excused { accepted, in_flight, .. }) = excused {
        let parts = [(accepted, "accepted"), (in_flight, "in flight")].into_iter();
        let parts = Vec::from_iter(
            parts.filter(|(rows, _)| *rows > 0).map(|(rows, why)| format!("{rows} {why}")),
        );
        sentences.extend((!parts.is_empty()).then(|| format!("Excused: {}", parts.join(", "))));
    }
    match outcome {
        Outcome::SameSchema => return "Same schema".to_owned(),
        Outcome::NotComparable => {
            return format!("Schema mismatch - cannot compare: {}", differences(schema));
        }
        Outcome::DuplicatesOnly => {
            sentences.push("Same distinct rows; the counts differ only by duplicates.".to_owned());
        }
        _ => {}
    }
    if !schema.identical {
        sentences.push(format!("Schemas differ: {}", differences(schema)));
    }
    let joined = sentences
        .into_iter()
        .reduce(|line, next| format!("{}. {next}", line.trim_end_matches('.')));
    joined.unwrap_or_default()
}

fn differences(schema: &SchemaComparison) -> String {
    let names = |columns: &[Column]| columns.iter().map(|it| name(&it.name)).collect();
    let retyped = (schema.type_mismatches.iter())
        .map(|it| format!("{} ({} in A, {} in B)", name(&it.name), name(&it.a), name(&it.b)));
    let declared = (schema.declared_mismatches.iter().flatten())
        .map(|it| format!("{} ({})", name(&it.name), name(&it.in_words())));
    let groups: [(_, Vec<_>); 4] = [
        ("only in A", names(&schema.only_in_a)),
        ("only in B", names(&schema.only_in_b)),
        ("types differ", retyped.collect()),
        ("declared otherwise", declared.collect()),
    ];
    let told: Vec<_> = (groups.iter().filter(|(_, names)| !names.is_empty()))
        .map(|(what, names)| match names.split_at_checked(MOST_NAMES) {
            Some((first, rest @ [_, ..])) => {
                format!("{what}: {} and {} more", first.join(", "), rest.len())
            }
            _ => format!("{what}: {}", names.join(", ")),
        })
        .collect();
    if told.is_empty() { "there are no columns to compare".to_owned() } else { told.join("; ") }
}

/// Short, and with no character that could break the line or steer a terminal.
pub(super) fn name(column: &str) -> String {
    let shown = column.chars().take(LONGEST_NAME).map(|character| match character {
        '\u{2028}' | '\u{2029}' => character.escape_default().to_string(),
        _ if character.is_control() => character.escape_default().to_string(),
        _ => character.to_string(),
    });
    shown.chain(column.chars().nth(LONGEST_NAME).map(|_| "...".to_owned())).collect()
}
