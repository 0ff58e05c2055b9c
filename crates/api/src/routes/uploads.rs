//! Files that callers send, to name as sides.

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use diffgate_diff::Code;
use diffgate_jobs::{Arriving, Upload};

use crate::answer::Answer;
use crate::document::Binary;
use crate::params::{Query, invalid};
use crate::{App, Who, body};

/// Upload a file
///
/// The body is the file itself. `{"upload": ID}` is then a side, with a path's options. Only this key or an
/// admin can use it, or see a job that does. It is kept for 24 hours, and as long as a job needs it.
#[utoipa::path(
    post, path = "/uploads", tag = "uploads",
    params(("name" = String, Query, example = "orders.csv",
        description = "The file's name, whose ending can tell its format. In a folder, its path there.")),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses(
        (status = 201, description = "The file is stored.", body = Upload),
        (status = 403, description = "`forbidden`: the key may only read, or the server takes no uploads."),
        (status = 408, description = "`request_timeout`: the body arrived too slowly."),
        (status = 413, description = "`too_large`: the key's uploads would take more than `max_upload`."),
        (status = 422, description = "`invalid_request`: a parameter is missing or wrong."),
    )
)]
pub(crate) async fn upload_file(
    State(app): State<App>,
    Extension(caller): Who,
    request: Request,
) -> Answer<(StatusCode, Json<Upload>)> {
    let query = Query::new(request.uri().query().map(str::to_owned), &["name"]);
    let is_a_form = request
        .headers()
        .get("content-type")
        .is_some_and(|it| it.as_bytes().starts_with(b"multipart/"));
    let parts = body::Parts::new(request, &app).await?;
    let name = query?.optional("name")?.ok_or_else(|| invalid("name", "give the file's name"))?;
    if is_a_form {
        let detail = "the body is a form. Send the file itself, as `curl --data-binary @FILE` does";
        return Err(Code::InvalidRequest.problem(detail).into());
    }
    let file =
        Arriving { caller, name, length: parts.length, parts: Box::pin(parts.into_stream()) };
    Ok((StatusCode::CREATED, Json(app.jobs.upload(file).await?)))
}

/// Delete an upload
///
/// Jobs that have been submitted with it still read it.
#[utoipa::path(
    delete, path = "/uploads/{id}", tag = "uploads",
    params(("id" = Uuid, Path, description = "The upload's id.")),
    responses(
        (status = 204, description = "The upload is gone."),
        (status = 404, description = "`not_found`: the key has no such upload."),
    )
)]
pub(crate) async fn delete_upload(
    State(app): State<App>,
    Extension(caller): Who,
    Path(id): Path<String>,
) -> Answer<StatusCode> {
    let id = id
        .parse()
        .map_err(|_| Code::NotFound.problem("there is no such upload: their ids are UUIDs"))?;
    app.jobs.delete_upload(&caller, id).await?;
    Ok(StatusCode::NO_CONTENT)
}
