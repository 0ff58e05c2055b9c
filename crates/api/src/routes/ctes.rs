//! Two versions of a model, compared CTE by CTE.

use crate::App;
use crate::answer::Answer;
use crate::submission::{Submit, SubmitHeaders};
use axum::Json;
use axum::extract::State;
use diffgate_diff::request::CteRequest;
use diffgate_jobs::CteDiff;

/// Compare two versions of a model
///
/// Marks each CTE. With a `connection`, it also queues a job for each CTE that is `changed` or
/// `reads_changed`, and one for the whole model. `Prefer: wait` waits for all of them.
#[utoipa::path(
    post, path = "/cte-diffs", tag = "diffs",
    request_body = CteRequest,
    params(SubmitHeaders),
    responses(
        (status = 200, description = "The marks, and the jobs' ids.", body = CteDiff),
        (status = 403, description = "`source_not_allowed`: the connection takes no SQL, or no Jinja."),
        (status = 422, description = "`invalid_request`: SQL cannot be split, or dbt cannot render it."),
    )
)]
pub(crate) async fn submit_cte_diff(
    State(app): State<App>,
    submit: Submit,
) -> Answer<Json<CteDiff>> {
    Ok(Json(app.jobs.clone().submit_ctes(submit.submission, submit.patience).await?))
}
