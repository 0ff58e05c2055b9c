//! Answers that stay under 100 kB, and that say what they have left out.

use diffgate_diff::result::FullResult;
use diffgate_diff::{Code, DiffResult, Problem};
use diffgate_jobs::{Job, JobState, StoredRows};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::routes::rows::{Place, ROWS_IN_A_RESULT};

/// These two leave room for the protocol's envelope.
const MOST_BYTES: usize = 90_000;
const LONGEST_TEXT: usize = 4_000;
const TABLES: [&str; 4] = ["only_in_a", "only_in_b", "changed_a", "changed_b"];

/// What `/result` gives, with as many rows as fit. It blocks.
pub(super) fn of_a_result(id: Uuid, stored: &StoredRows) -> Result<CallToolResult, Problem> {
    let with = |rows| FullResult::new(&stored.result, stored.layout(), stored, rows);
    let mut rows = ROWS_IN_A_RESULT;
    let mut result = loop {
        match if_it_fits(&with(rows))? {
            Some(result) => break result,
            None if rows == 0 => break json!(with(0)),
            None => rows /= 2,
        }
    };
    let is_cut = TABLES.iter().any(|it| result[it]["truncated"] == true);
    (result["truncated"], result["job_id"]) = (is_cut.into(), json!(id));
    let more =
        is_cut.then_some("Not all rows are shown. `get_diff_rows` has those that are stored.");
    Ok(answer(in_words(id, &stored.result, more), result))
}

pub(super) fn of_schemas(id: Uuid, result: &DiffResult) -> CallToolResult {
    let mut schemas = json!(result.schema);
    (schemas["warnings"], schemas["job_id"]) = (json!(result.warnings), json!(id));
    answer(in_words(id, result, None), schemas)
}

/// It blocks.
pub(super) fn of_a_page(
    stored: &StoredRows,
    place: &Place,
    mut size: u64,
) -> Result<CallToolResult, Problem> {
    loop {
        let page = place.page(stored, size)?;
        match (if_it_fits(&page)?, size) {
            (Some(page), _) => {
                let rows = page["items"].as_array().map_or(0, Vec::len);
                let text = format!(
                    "{rows} of {} rows. `next_cursor` is {}.",
                    page["total_count"], page["next_cursor"]
                );
                return Ok(answer(text, page));
            }
            (None, 1) => {
                return Err(Code::TooLarge.problem(format!(
                    "the next row alone is too long for an answer. Go on with the cursor {}, or compare again with `exclude` \
                     for its long columns",
                    json!(page)["next_cursor"]
                )));
            }
            (None, _) => size /= 2,
        }
    }
}

pub(super) fn of_a_job_with_no_result(
    Job { state, error, .. }: Job,
) -> Result<CallToolResult, Problem> {
    let JobState { id, status, progress, .. } = state;
    if status.has_ended() {
        return Err(
            error.unwrap_or_else(|| Code::Cancelled.problem(format!("the job {id} was cancelled")))
        );
    }
    let text = format!("The job has not ended. Call `get_diff` with the `job_id` {id}.");
    Ok(answer(text, json!({"job_id": id, "status": status, "progress": progress})))
}

pub(super) fn of_a_problem(mut problem: Problem) -> CallToolResult {
    let details = problem.errors.iter_mut().flat_map(|it| [&mut it.pointer, &mut it.detail]);
    details.chain([&mut problem.detail]).for_each(shorten);
    let mut result = answer(problem.to_string(), json!(problem));
    result.is_error = Some(true);
    result
}

fn in_words(id: Uuid, result: &DiffResult, more: Option<&str>) -> String {
    let verdict = json!(result.gate.verdict);
    let head = format!(
        "{}\nThe verdict of job {id} is {}.",
        result.totals.summary,
        verdict.as_str().unwrap_or_default()
    );
    let warnings = result.warnings.iter().map(|it| format!("Warning: {}", it.detail));
    Vec::from_iter([head].into_iter().chain(more.map(str::to_owned)).chain(warnings)).join("\n")
}

/// Thousands of columns are too many even with no row. The largest fields then go, and `left_out` names them.
fn answer(mut text: String, mut content: Value) -> CallToolResult {
    let fields = content.as_object().into_iter().flatten();
    let mut sizes = Vec::from_iter(fields.map(|(name, it)| (it.to_string().len(), name.clone())));
    sizes.sort();
    let mut left_out = Vec::new();
    while sizes.iter().map(|(bytes, _)| bytes).sum::<usize>() > MOST_BYTES {
        left_out.extend(sizes.pop().map(|(_, name)| name));
    }
    if let Some(fields) = content.as_object_mut().filter(|_| !left_out.is_empty()) {
        fields.retain(|name, _| !left_out.contains(name));
        text.insert_str(
            0,
            &format!(
                "Left out for their size: {}. Compare fewer columns to see them.\n",
                left_out.join(", ")
            ),
        );
        fields.extend([("truncated".into(), true.into()), ("left_out".into(), left_out.into())]);
    }
    shorten(&mut text);
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = Some(content);
    result
}

fn shorten(text: &mut String) {
    if text.len() > LONGEST_TEXT {
        text.replace_range(text.floor_char_boundary(LONGEST_TEXT).., "…");
    }
}

/// Writing stops as soon as it is clear that it does not.
fn if_it_fits(value: &impl Serialize) -> Result<Option<Value>, Problem> {
    let mut buffer = vec![0; MOST_BYTES];
    let mut room = &mut buffer[..];
    let length = serde_json::to_writer(&mut room, value).map(|()| MOST_BYTES - room.len());
    match length.and_then(|length| serde_json::from_slice(&buffer[..length])) {
        Err(error) if error.is_io() => Ok(None),
        read => read.map(Some).map_err(|error| Code::Internal.problem(error.to_string())),
    }
}
