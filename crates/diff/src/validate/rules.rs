//! A request's options as the engine's rules.

use diffgate_engine::{self as engine, Declared, Fold, Leniency, Rules, Tolerance};

use super::Faults;
use crate::problem::pointer_step;
use crate::request::*;

const DEFAULT_LIMIT: u64 = 1000;

pub(super) fn check(request: &DiffRequest, faults: &mut Faults) -> Rules {
    let for_all = request.rule_for_all_columns();
    let leniency = overridden(Leniency::default(), &for_all, "", faults);
    let column_rules = (request.column_rules.iter().flatten())
        .map(|(name, rule)| {
            let pointer = format!("/column_rules/{}", pointer_step(name));
            (name.clone(), overridden(leniency.clone(), rule, &pointer, faults))
        })
        .collect();
    let rules = Rules {
        mode: mode(request, faults),
        leniency,
        column_rules,
        ignore_columns: request.ignore_columns.clone().unwrap_or_default(),
        types: (request.types.iter().flatten())
            .map(|(name, &declared)| (name.clone(), declared.into()))
            .collect(),
        match_columns: match request.match_columns {
            None | Some(MatchColumns::Name) => engine::MatchColumns::Name,
            Some(MatchColumns::Loose) => engine::MatchColumns::Loose,
            Some(MatchColumns::Position) => engine::MatchColumns::Position,
        },
        on_schema_mismatch: match request.on_schema_mismatch {
            None | Some(OnSchemaMismatch::CompareShared) => engine::OnSchemaMismatch::CompareShared,
            Some(OnSchemaMismatch::Refuse) => engine::OnSchemaMismatch::Refuse,
            Some(OnSchemaMismatch::Differ) => engine::OnSchemaMismatch::Differ,
        },
        redact: request.redact.clone().unwrap_or_default(),
        counts_only: request.store_rows == Some(false),
        limit: Some(request.limit.unwrap_or(DEFAULT_LIMIT)).filter(|&limit| limit > 0),
        segment_by: request.segment_by.clone().unwrap_or_default(),
        ..Rules::default()
    };
    if request.segment_by.is_some() {
        check_segments(&rules, faults);
    }
    match &rules.mode {
        engine::Mode::Set | engine::Mode::DistinctSet => refuse_leniency(&rules, faults),
        engine::Mode::Join(_) if request.on == Some(On::Auto) => {}
        engine::Mode::Join(keys) => check_keys(keys, &rules.ignore_columns, faults),
        engine::Mode::Ordered | engine::Mode::Schema => {}
    }
    rules
}

fn mode(request: &DiffRequest, faults: &mut Faults) -> engine::Mode {
    let mode = request.mode.unwrap_or(if request.on.is_some() { Mode::Join } else { Mode::Set });
    let keys = if let Some(On::Columns(keys)) = &request.on { keys.clone() } else { Vec::new() };
    if mode != Mode::Join && (!keys.is_empty() || request.on == Some(On::Auto)) {
        faults.add("/on", "only `join` takes keys. Leave out `on`, or `mode`");
    }
    let is_distinct = request.duplicates == Some(Duplicates::Distinct);
    if mode != Mode::Set && is_distinct {
        faults.add("/duplicates", "only `set` can count distinct rows. Leave it out");
    }
    match mode {
        Mode::Set if is_distinct => engine::Mode::DistinctSet,
        Mode::Set => engine::Mode::Set,
        Mode::Ordered => engine::Mode::Ordered,
        Mode::Join => engine::Mode::Join(keys),
        Mode::Schema => engine::Mode::Schema,
    }
}

fn overridden(mut base: Leniency, rule: &ColumnRule, at: &str, faults: &mut Faults) -> Leniency {
    for (field, given, tolerance) in [
        ("tolerance", &rule.tolerance, &mut base.absolute),
        ("tolerance_pct", &rule.tolerance_pct, &mut base.percent),
        ("time_tolerance_seconds", &rule.time_tolerance_seconds, &mut base.seconds),
    ] {
        match given.as_ref().map(|number| Tolerance::parse(number.as_str())) {
            Some(Some(parsed)) => *tolerance = parsed,
            Some(None) => faults.add(format!("{at}/{field}"), "must be 0 or more, and not absurd"),
            None => {}
        }
    }
    base.fold.case = rule.ignore_case.unwrap_or(base.fold.case);
    base.fold.spaces = rule.ignore_spaces.unwrap_or(base.fold.spaces);
    base
}

fn refuse_leniency(
    Rules { leniency, column_rules, ignore_columns, .. }: &Rules,
    faults: &mut Faults,
) {
    // Every field is named, so that a new option does not compile until it has a row here.
    let Leniency { absolute, percent, seconds, fold: Fold { case, spaces } } = leniency;
    let options = [
        ("/tolerance", !absolute.is_zero()),
        ("/tolerance_pct", !percent.is_zero()),
        ("/time_tolerance_seconds", !seconds.is_zero()),
        ("/ignore_case", *case),
        ("/ignore_spaces", *spaces),
        ("/ignore_columns", !ignore_columns.is_empty()),
        ("/column_rules", !column_rules.is_empty()),
    ];
    for (pointer, _) in options.into_iter().filter(|(_, is_set)| *is_set) {
        faults.add(
            pointer,
            "`set` compares whole rows exactly. Match rows by key with `on`, or leave a column out \
             with each side's `exclude`",
        );
    }
}

fn check_segments(
    Rules { segment_by, redact, counts_only, mode, .. }: &Rules,
    faults: &mut Faults,
) {
    const MOST_COLUMNS: usize = 8;
    if !(1..=MOST_COLUMNS).contains(&segment_by.len()) {
        return faults.add("/segment_by", format!("must name 1 to {MOST_COLUMNS} columns"));
    } else if *mode == engine::Mode::Schema {
        faults.add("/segment_by", "`schema` mode compares no rows. Leave it out");
    } else if *counts_only {
        faults.add(
            "/segment_by",
            "segments show values, which `store_rows` keeps out. Leave one out",
        );
    }
    for (index, name) in segment_by.iter().enumerate() {
        if redact.iter().any(|it| engine::loosely_equal(it, name)) {
            faults
                .add(format!("/segment_by/{index}"), format!("{name:?} is redacted. Leave it out"));
        } else if segment_by[..index].contains(name) {
            faults.add(format!("/segment_by/{index}"), format!("{name:?} is named twice"));
        }
    }
}

fn check_keys(keys: &[String], ignored: &[String], faults: &mut Faults) {
    const MOST_KEYS: usize = 1000;
    if !(1..=MOST_KEYS).contains(&keys.len()) {
        return faults.add("/on", format!("`join` needs 1 to {MOST_KEYS} key columns"));
    }
    for (index, key) in keys.iter().enumerate() {
        if keys[..index].contains(key) {
            faults.add(format!("/on/{index}"), format!("{key:?} is named twice"));
        }
    }
    for (index, name) in ignored.iter().enumerate().filter(|(_, name)| keys.contains(name)) {
        faults.add(
            format!("/ignore_columns/{index}"),
            format!("{name:?} is a key, and a key cannot be ignored"),
        );
    }
}

impl From<DeclaredType> for Declared {
    fn from(declared: DeclaredType) -> Declared {
        match declared {
            DeclaredType::Text => Declared::Text,
            DeclaredType::Number => Declared::Number,
            DeclaredType::Boolean => Declared::Boolean,
            DeclaredType::Date | DeclaredType::Timestamp => Declared::Instant,
        }
    }
}
