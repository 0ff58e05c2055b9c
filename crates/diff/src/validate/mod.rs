//! All that a request alone shows to be wrong, told at once.

pub(crate) mod connection;
pub(crate) mod excuses;
mod gate;
mod read;
mod rules;
mod side;
pub(crate) mod track;

use std::collections::BTreeMap;

use chrono::Utc;

use self::side::Forms;
use crate::problem::pointer_step;
use crate::request::SchemaDetail;
use crate::source::PlannedSide;
use crate::{Code, Diff, DiffRequest, Differ, FieldError, Order, Problem};

const MOST_FAULTS: usize = 20;
const MOST_LABELS: usize = 64;
const LONGEST_LABEL: usize = 1024;

pub(crate) fn order(differ: &Differ, order: &Order) -> Result<Diff, Problem> {
    let (request, mut faults) = (&order.request, Faults(Vec::new()));
    let (names, sides) = match &order.track {
        Some(track) => (["against", "source"], track::sides(differ, track, request, &mut faults)),
        None => (["a", "b"], two_sides(differ, order, &mut faults)),
    };
    let mut rules = rules::check(request, &mut faults);
    let gate = request.gate.clone().unwrap_or_default();
    gate::check(&gate, &rules, &mut faults);
    let compares_definitions = request.schema_detail == Some(SchemaDetail::Declared);
    if gate.schema.as_ref().is_some_and(|it| it.declared.is_some()) && !compares_definitions {
        faults.add("/gate/schema/declared", "applies only under `\"schema_detail\": \"declared\"`");
    }
    // A worker prepares its job anew, so for it this is the job's start.
    excuses::check(request, Utc::now(), &mut rules, &mut faults);

    rules.max_input_rows = differ.max_input_rows;
    if request.unlimited == Some(true)
        && let Some(most) = rules.max_input_rows.take()
        && !differ.allow_unlimited
    {
        let detail = format!("this server does not let a job lift its limit of {most} rows");
        faults.add("/unlimited", detail);
    }
    if request.timeout_seconds == Some(0) {
        faults.add("/timeout_seconds", "must be 1 or more");
    }
    if let Some(labels) = &request.labels {
        find_faults_of_labels(labels, &mut faults);
    }

    // The faults of the whole request come before what one side may not read.
    let (a, b) = match sides {
        _ if !faults.0.is_empty() => return Err(Code::InvalidRequest.of_fields(faults.0)),
        [Ok(a), Ok(b)] => (a, b),
        [Err(Rejected::NotAllowed(problem)), _] | [_, Err(Rejected::NotAllowed(problem))] => {
            return Err(problem);
        }
        _ => return Err(Code::InvalidRequest.of_fields(faults.0)),
    };
    let (sides, wanted) = ([a, b], request.pushdown.unwrap_or_default());
    Ok(Diff {
        shortcuts: connection::shortcuts(
            &sides,
            names,
            &rules.mode,
            order.track.is_some(),
            wanted,
        )?,
        sides,
        rules,
        null_equals_empty: request.null_equals_empty,
        gate,
        compares_definitions,
        unfitted: None,
        keeps_b: order.track.is_some(),
        is_rendered: order.is_rendered,
        held: order.held.clone(),
        auto_may_be_a_column: order.auto_may_be_a_column,
    })
}

/// Why a side cannot be used.
enum Rejected {
    /// It is written wrongly, and the [`Faults`] say how.
    AtFault,
    /// It is sound, but may not be read.
    NotAllowed(Problem),
}

type Checked<T> = Result<T, Rejected>;

fn two_sides(differ: &Differ, order: &Order, faults: &mut Faults) -> [Checked<PlannedSide>; 2] {
    let DiffRequest { a, path_a, table_a, b, path_b, table_b, b_db, source, against, keep, .. } =
        &order.request;
    let of_tracks =
        [("/source", source.is_some()), ("/against", against.is_some()), ("/keep", keep.is_some())];
    faults.refuse(of_tracks, "is only for a track's run, at `POST /tracks/{name}/runs`");
    let sides = [
        Forms { name: "a", whole: a, path: path_a, table: table_a, database: &None },
        Forms { name: "b", whole: b, path: path_b, table: table_b, database: b_db },
    ];
    sides.map(|forms| side::check(differ, forms, order.is_rendered, faults))
}

pub fn check_labels(labels: &BTreeMap<String, String>) -> Result<(), Problem> {
    let mut faults = Faults(Vec::new());
    find_faults_of_labels(labels, &mut faults);
    if faults.0.is_empty() { Ok(()) } else { Err(Code::InvalidRequest.of_fields(faults.0)) }
}

fn find_faults_of_labels(labels: &BTreeMap<String, String>, faults: &mut Faults) {
    if labels.len() > MOST_LABELS {
        faults.add("/labels", format!("a job can have at most {MOST_LABELS} labels"));
    }
    for (name, value) in labels {
        if name.is_empty() || name.len() > LONGEST_LABEL {
            faults.add("/labels", format!("a label's name must have 1 to {LONGEST_LABEL} bytes"));
        } else if value.len() > LONGEST_LABEL {
            let pointer = format!("/labels/{}", pointer_step(name));
            faults.add(pointer, format!("must have at most {LONGEST_LABEL} bytes"));
        }
    }
}

struct Faults(Vec<FieldError>);

impl Faults {
    /// Those of `fields` that are given.
    fn refuse<const N: usize>(&mut self, fields: [(&str, bool); N], why: &str) {
        fields.into_iter().filter(|(_, is_given)| *is_given).for_each(|(at, _)| self.add(at, why));
    }

    fn reject(&mut self, pointer: impl Into<String>, detail: impl Into<String>) -> Rejected {
        self.add(pointer, detail);
        Rejected::AtFault
    }

    fn add(&mut self, pointer: impl Into<String>, detail: impl Into<String>) {
        if self.0.len() < MOST_FAULTS {
            self.0.push(FieldError { pointer: pointer.into(), detail: detail.into() });
        }
    }
}
