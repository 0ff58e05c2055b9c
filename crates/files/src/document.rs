//! One JSON file that is no table.

use std::io::BufReader;
use std::sync::Arc;

use diffgate_support::{ErrorKind, Result};
use serde::de::DeserializeOwned;

use crate::file::Pinned;
use crate::object::{Object, Stream};
use crate::text::start_of_the_text;
use crate::{FileOptions, Format, Location, Workspace};

/// One version of it, unpacked and in UTF-8.
pub struct Document(Object);

impl Location {
    pub fn document(&self, workspace: &Arc<Workspace>) -> Result<Document> {
        let missing = || ErrorKind::SourceNotFound.error("there is no such file");
        let file = self.named_file(workspace).and_then(|file| file.ok_or_else(missing));
        Document::new(file.map_err(|error| error.at(&self.path))?)
    }
}

impl Document {
    pub(crate) fn new(file: Object) -> Result<Document> {
        let options = FileOptions { format: Some(Format::Json), ..FileOptions::default() };
        Pinned::new(file, &options, false)?.content.whole().map(Document)
    }

    pub fn bytes(&self) -> u64 {
        self.0.size
    }

    /// Holds only what `T` keeps. An error says that the file cannot be read as `what`.
    pub fn parse<T: DeserializeOwned>(&self, what: &str) -> Result<T> {
        let start = start_of_the_text(&self.0)?;
        self.0.decode(format_args!("it as {what}"), || {
            // The parser takes a byte at a time, which only this reader makes cheap.
            serde_json::from_reader(BufReader::new(Stream::new(&self.0, start)))
                .map_err(with_its_cause)
        })
    }
}

/// A failure of the reading itself is ours, and must keep its kind.
pub(crate) fn with_its_cause(error: serde_json::Error) -> Box<dyn std::error::Error> {
    if error.is_io() { std::io::Error::from(error).into() } else { error.into() }
}
