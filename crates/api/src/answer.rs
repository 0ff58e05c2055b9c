//! The two kinds of answer that need help: problems, and bodies too large to build in memory.

use std::io::{self, BufWriter, Write};

use axum::body::{Body, Bytes};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use diffgate_diff::{Code, Problem};
use futures_util::{StreamExt, stream};
use tokio::sync::{Semaphore, mpsc};

use crate::App;

pub(crate) const PROBLEM_JSON: &str = "application/problem+json";
const CHUNK_BYTES: usize = 256 << 10;

/// Each streamed answer holds a thread, and slow readers must leave the workers theirs.
static STREAMS: Semaphore = Semaphore::const_new(128);

pub(crate) type Answer<T> = Result<T, Refusal>;

pub(crate) struct Refusal(pub Problem);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Refusal {
        Refusal(problem)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status =
            StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let advice = match self.0.code {
            Code::Unauthorized => Some((header::WWW_AUTHENTICATE, "Bearer")),
            Code::QueueFull => Some((header::RETRY_AFTER, "10")),
            _ => self.0.retryable.then_some((header::RETRY_AFTER, "1")),
        };
        (status, [(header::CONTENT_TYPE, PROBLEM_JSON)], AppendHeaders(advice), axum::Json(self.0))
            .into_response()
    }
}

/// Rewrites the errors that the framework and the docs page make on their own.
pub(crate) async fn bare_errors_as_problems(response: Response) -> Response {
    // Plain JSON is an error of MCP's own.
    let content_type = response.headers().get(header::CONTENT_TYPE);
    let is_worded = content_type.is_some_and(|it| it == PROBLEM_JSON || it == "application/json");
    let problem = match response.status() {
        status if is_worded || status.as_u16() < 400 => return response,
        StatusCode::NOT_FOUND => {
            Code::NotFound.problem("there is no such page. /docs lists the routes")
        }
        StatusCode::METHOD_NOT_ALLOWED => Code::MethodNotAllowed
            .problem("this route does not take that method. The Allow header lists its methods"),
        status if status.is_client_error() => {
            Code::MalformedRequest.problem("the request cannot be read. /docs describes the routes")
        }
        _ => diffgate_jobs::crashed(),
    };
    let mut rewritten = Refusal(problem).into_response();
    if let Some(allowed) = response.headers().get(header::ALLOW) {
        rewritten.headers_mut().insert(header::ALLOW, allowed.clone());
    }
    rewritten
}

/// A body that `write` makes on a blocking thread, no faster than the caller reads it. It takes
/// about so many `bytes` to do so.
///
/// A failure before the first chunk is a problem document. A later one breaks the connection, so
/// that a part cannot pass for the whole.
pub(crate) async fn streamed(
    app: &App,
    bytes: usize,
    content_type: &'static str,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<(), Problem> + Send + 'static,
) -> Answer<Response> {
    let (sender, mut chunks) = mpsc::channel(2);
    let busy =
        |_| Code::Unavailable.problem("the server is sending too many large answers. Try again");
    let turn =
        tokio::time::timeout(app.settings.client_timeout, STREAMS.acquire()).await.map_err(busy)?;
    let room = app.reserve(bytes).await?;
    let writing = tokio::spawn(diffgate_jobs::blocking(move || {
        let _held = (turn, room);
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, Chunks(sender));
        let written = write(&mut out);
        let (mut chunks, rest) = out.into_parts();
        // The caller has gone, and so needs no error.
        written.map(|()| drop(chunks.write_all(&rest.unwrap_or_default())))
    }));
    let outcome = async { writing.await.unwrap_or_else(|_| Err(diffgate_jobs::crashed())) };
    let body = match chunks.recv().await {
        None => outcome.await.map(|()| Body::empty())?,
        Some(first) => {
            let rest = stream::poll_fn(move |context| chunks.poll_recv(context));
            let end = stream::once(outcome).map(|outcome| outcome.map(|()| Bytes::new()));
            Body::from_stream(stream::iter([first]).chain(rest).map(Ok).chain(end))
        }
    };
    Ok(([(header::CONTENT_TYPE, HeaderValue::from_static(content_type))], body).into_response())
}

struct Chunks(mpsc::Sender<Bytes>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.0
            .blocking_send(Bytes::copy_from_slice(chunk))
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
