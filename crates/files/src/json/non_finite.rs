//! `NaN` and `Infinity`, which are not JSON, but which Python and DuckDB write all the same.

use std::io::BufRead;

use diffgate_engine::Result;

use crate::object::{Object, Stream};
use crate::spool::SpoolWriter;

const WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

pub(super) fn starts_with_one(text: &[u8]) -> bool {
    WORDS.iter().any(|word| text.starts_with(word))
}

/// The same lines with those words as strings, which is how other writers give them.
pub(super) fn quoted(object: &Object) -> Result<Object> {
    let (mut out, mut stream) = (SpoolWriter::new(object), Stream::new(object, 0));
    let mut quoter = Quoter::default();
    while let bytes @ [_, ..] = object.decode("it", || Ok(stream.fill_buf()?))? {
        let length = bytes.len();
        bytes.iter().for_each(|&byte| quoter.push(byte));
        stream.consume(length);
        out.put(&std::mem::take(&mut quoter.done))?;
    }
    out.put(&quoter.word)?;
    out.finish()
}

#[derive(Default)]
struct Quoter {
    done: Vec<u8>,
    /// Held back while it may yet become one of the words.
    word: Vec<u8>,
    in_string: bool,
    escaped: bool,
}

impl Quoter {
    fn push(&mut self, byte: u8) {
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return self.done.push(byte);
        }
        self.in_string = byte == b'"';
        self.word.push(byte);
        if WORDS.contains(&&self.word[..]) {
            self.word.insert(0, b'"');
            self.word.push(b'"');
        } else if WORDS.iter().any(|word| word.starts_with(&self.word)) {
            return;
        }
        self.done.append(&mut self.word);
    }
}
