//! The one shape of every error: a refused call's answer, and a failed job's `error`.

use diffgate_support::{Error, ErrorKind};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

/// An RFC 9457 problem document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(examples(json!(Problem::field("/tolerence", "unknown field. Did you mean `tolerance`?"))))]
pub struct Problem {
    /// The `code`, as a URI.
    pub r#type: String,
    /// The `code`, in words.
    pub title: String,
    /// The HTTP status that goes with the `code`.
    pub status: u16,
    pub code: Code,
    /// Whether the same call or job may succeed later.
    pub retryable: bool,
    /// The cause, and what to do about it.
    pub detail: String,
    /// The request's fields that are at fault.
    pub errors: Vec<FieldError>,
}

/// A fault in one field of a request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FieldError {
    /// A JSON pointer into the body, such as `/a/filter/0/op`.
    pub pointer: String,
    pub detail: String,
}

/// What went wrong, for programs. Later releases may add codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    MalformedRequest,
    Unauthorized,
    Forbidden,
    SourceNotAllowed,
    NotFound,
    MethodNotAllowed,
    RequestTimeout,
    ResultNotReady,
    RowsTruncated,
    NotRepairable,
    TooLarge,
    QueueFull,
    InvalidRequest,
    UnknownConnection,
    IdempotencyKeyReused,
    SourceNotFound,
    SourceUnreadable,
    SourceChanged,
    SourceUnavailable,
    ColumnNotFound,
    AmbiguousInput,
    RunNotFound,
    PushdownUnsupported,
    TooManyRows,
    ResourceExhausted,
    Timeout,
    Cancelled,
    WorkerLost,
    Unavailable,
    // A later release may have stored a code of its own.
    #[serde(other)]
    Internal,
}

impl Code {
    pub fn problem(self, detail: impl Into<String>) -> Problem {
        let name = self.name();
        Problem {
            r#type: format!("urn:diffgate:problem:{name}"),
            title: name[..1].to_uppercase() + &name[1..].replace('_', " "),
            status: self.status(),
            code: self,
            retryable: matches!(
                self,
                Code::SourceChanged
                    | Code::SourceUnavailable
                    | Code::Unavailable
                    | Code::QueueFull
                    | Code::RequestTimeout
            ),
            detail: detail.into(),
            errors: Vec::new(),
        }
    }

    /// The problem of one or more fields, whose detail tells them all.
    pub(crate) fn of_fields(self, errors: Vec<FieldError>) -> Problem {
        let told = |error: &FieldError| match error.pointer.strip_prefix('/') {
            Some(field) => format!("`{}`: {}", field.replace('/', "."), error.detail),
            None => error.detail.clone(),
        };
        let detail = errors.iter().map(told).collect::<Vec<_>>().join("; ");
        Problem { errors, ..self.problem(detail) }
    }

    pub fn of_field(self, pointer: impl Into<String>, detail: impl Into<String>) -> Problem {
        self.of_fields(vec![FieldError { pointer: pointer.into(), detail: detail.into() }])
    }

    pub fn name(self) -> String {
        json!(self).as_str().unwrap_or_default().to_owned()
    }

    fn status(self) -> u16 {
        use Code::*;
        match self {
            MalformedRequest => 400,
            Unauthorized => 401,
            Forbidden | SourceNotAllowed => 403,
            NotFound | SourceNotFound | RunNotFound => 404,
            MethodNotAllowed => 405,
            RequestTimeout => 408,
            ResultNotReady | RowsTruncated | NotRepairable | SourceChanged | Cancelled => 409,
            TooLarge => 413,
            InvalidRequest | UnknownConnection | IdempotencyKeyReused | SourceUnreadable
            | ColumnNotFound | AmbiguousInput | PushdownUnsupported | TooManyRows => 422,
            QueueFull => 429,
            WorkerLost | Internal => 500,
            SourceUnavailable | Unavailable => 503,
            Timeout => 504,
            ResourceExhausted => 507,
        }
    }
}

impl Problem {
    /// With the error's foreign text, for where that can quote no hidden cell.
    pub fn in_full(error: Error) -> Problem {
        Problem { detail: error.in_full(), ..error.into() }
    }

    /// For a request that stands at `pointer` in the caller's body.
    pub fn within(self, pointer: &str) -> Problem {
        let moved = |error: FieldError| FieldError {
            pointer: format!("{pointer}{}", error.pointer),
            ..error
        };
        match self.errors.is_empty() {
            true => self,
            false => self.code.of_fields(self.errors.into_iter().map(moved).collect()),
        }
    }

    /// An `invalid_request` with one field at fault.
    pub fn field(pointer: impl Into<String>, detail: impl Into<String>) -> Problem {
        Code::InvalidRequest.of_field(pointer, detail)
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {}", self.code.name(), self.detail)
    }
}

impl std::error::Error for Problem {}

/// It has none of the error's foreign text.
impl From<Error> for Problem {
    fn from(error: Error) -> Problem {
        let code = match error.kind {
            ErrorKind::InvalidRequest => Code::InvalidRequest,
            ErrorKind::SourceNotAllowed => Code::SourceNotAllowed,
            ErrorKind::SourceNotFound => Code::SourceNotFound,
            ErrorKind::SourceUnreadable => Code::SourceUnreadable,
            ErrorKind::SourceChanged => Code::SourceChanged,
            ErrorKind::SourceUnavailable => Code::SourceUnavailable,
            ErrorKind::ColumnNotFound => Code::ColumnNotFound,
            ErrorKind::AmbiguousInput | ErrorKind::NoKey => Code::AmbiguousInput,
            ErrorKind::TooManyRows => Code::TooManyRows,
            ErrorKind::ResourceExhausted => Code::ResourceExhausted,
            ErrorKind::RunNotFound => Code::RunNotFound,
            ErrorKind::PushdownUnsupported => Code::PushdownUnsupported,
            ErrorKind::Timeout => Code::Timeout,
            ErrorKind::Unavailable => Code::Unavailable,
            ErrorKind::Cancelled => Code::Cancelled,
            ErrorKind::Internal => Code::Internal,
        };
        code.problem(error.to_string())
    }
}

/// A name as one step of a JSON pointer.
pub fn pointer_step(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}
