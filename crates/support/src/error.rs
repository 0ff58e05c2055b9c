//! Why work could not be completed.
//!
//! Another program's message can quote any cell, and a job may have to hide its cells. So an error
//! is made of our own words, which must be written in the source, and keeps foreign text apart.
//! Printing it gives only our own.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, in words that name the cause and the fix.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    /// Boxed, since the hottest loops return a `Result`.
    text: Box<Text>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Text {
    place: String,
    own: String,
    foreign: String,
}

/// What a caller can do about a failure. Each kind has a code in the API.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The rules contradict the data, in a way that the rules alone did not show.
    InvalidRequest,
    SourceNotAllowed,
    SourceNotFound,
    SourceUnreadable,
    SourceChanged,
    SourceUnavailable,
    ColumnNotFound,
    AmbiguousInput,
    /// A key was to be found, and there is none.
    NoKey,
    TooManyRows,
    RunNotFound,
    PushdownUnsupported,
    ResourceExhausted,
    Timeout,
    /// The job database or the result store does not answer.
    Unavailable,
    Cancelled,
    Internal,
}

/// A literal, or `format_args!` of one with names and numbers. A `String` is neither, so a message
/// from elsewhere does not compile here, and goes to [`Error::quoting`].
pub trait OwnWords: Display {}

impl OwnWords for &'static str {}
impl OwnWords for fmt::Arguments<'_> {}
impl OwnWords for &dyn OwnWords {}

impl ErrorKind {
    pub fn error(self, words: impl OwnWords) -> Error {
        Error { kind: self, text: Box::new(Text { own: words.to_string(), ..Text::default() }) }
    }
}

impl Error {
    /// Adds what a decoder, a driver or a server has said.
    pub fn quoting(mut self, foreign: impl Display) -> Error {
        self.text.foreign = foreign.to_string();
        self
    }

    /// Puts the place of the failure before it: a side, a file, a line or a column.
    pub fn at(mut self, place: impl Display) -> Error {
        self.text.place = format!("{place}: {}", self.text.place);
        self
    }

    /// Empty if there is none.
    pub fn foreign_text(&self) -> &str {
        &self.text.foreign
    }

    /// Replaces `secret` in the foreign text.
    pub fn without_secret(self, secret: &str) -> Error {
        let rest = self.foreign_text().replace(secret, "***");
        self.quoting(rest)
    }

    /// With the foreign text after the first sentence, for someone who may see every cell.
    pub fn in_full(&self) -> String {
        let Text { place, own, foreign } = &*self.text;
        let (cause, fix) = own.split_at(own.find(". ").unwrap_or(own.len()));
        match foreign.is_empty() {
            true => self.to_string(),
            false => format!("{place}{cause} ({foreign}){fix}"),
        }
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.text.place, self.text.own)
    }
}

impl std::error::Error for Error {}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Error {
        ErrorKind::Internal.error("the rows could not be handled. Please report it").quoting(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_shows_only_in_full() {
        let error = ErrorKind::SourceUnavailable.error("it failed. Try again");
        let error = error.quoting("bad cell 'ann', key k3y").without_secret("k3y").at("side A");
        assert_eq!(error.to_string(), "side A: it failed. Try again");
        assert_eq!(error.in_full(), "side A: it failed (bad cell 'ann', key ***). Try again");
    }
}
