//! Turning bytes into text, which `encoding_rs` does.
//!
//! A file whose encoding is known is rewritten as UTF-8 before it is read. CSV that does not say
//! what it is stays where it is, and is decoded a part at a time.

use std::io::BufRead;

use arrow_buffer::Buffer;
use bytes::Bytes;
use diffgate_support::Result;
use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use parking_lot::Mutex;

use crate::object::{Object, Stream};
use crate::spool::SpoolWriter;

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The offset of the first character of a file in UTF-8.
pub(crate) fn start_of_the_text(object: &Object) -> Result<u64> {
    let mark = BYTE_ORDER_MARK.len() as u64;
    Ok(if object.read_up_to(0, mark)? == BYTE_ORDER_MARK { mark } else { 0 })
}

/// By any of its usual names, Python's too.
pub fn encoding_named(name: &str) -> Option<&'static Encoding> {
    let name = name.to_lowercase();
    let dashed = name.replace('_', "-");
    let spellings = [
        &name,
        dashed.trim_end_matches("-sig"),
        &dashed.replace('-', ""),
        &dashed.replace("16-", "16"),
    ];
    spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
}

/// That of a file which starts so, if it is known. A byte-order mark outranks what the caller has said.
pub(crate) fn encoding_of(
    start: &[u8],
    given: Option<&'static Encoding>,
) -> Option<&'static Encoding> {
    // Some exports are UTF-16 with no mark. Only those decode to a table's digits and delimiters.
    let gives_a_table = |encoding: &&'static Encoding| {
        let (text, _) = encoding.decode_without_bom_handling(start);
        !text.contains('\0') && text.chars().filter(char::is_ascii).count() > start.len() / 8
    };
    let marked = Encoding::for_bom(start).map(|(encoding, _)| encoding);
    marked.or(given).or_else(|| [UTF_16LE, UTF_16BE].into_iter().find(gives_a_table))
}

pub(crate) fn as_utf8(object: Object, encoding: &'static Encoding) -> Result<Object> {
    let (mut out, mut stream) = (SpoolWriter::new(&object), Stream::new(&object, 0));
    let (mut decoder, mut text) = (encoding.new_decoder(), vec![0; 64 << 10]);
    loop {
        let bytes = object.decode("it", || Ok(stream.fill_buf()?))?;
        let is_last = bytes.is_empty();
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(bytes, &mut text, is_last);
        stream.consume(read);
        out.put(&text[..written])?;
        match result {
            DecoderResult::Malformed(..) => {
                let (so_far, name) = (out.finish()?, encoding.name());
                let detail = format_args!(
                    "this is not {name} text. Set `read.encoding`, or the file is cut"
                );
                return Err(so_far.fault(so_far.size, &[], detail));
            }
            DecoderResult::InputEmpty if is_last => return out.finish(),
            _ => {}
        }
    }
}

/// Bytes that are known to be UTF-8.
pub(crate) struct Text(Buffer);

impl Text {
    pub fn from_utf8(bytes: Bytes) -> Result<Text, simdutf8::basic::Utf8Error> {
        simdutf8::basic::from_utf8(&bytes)?;
        Ok(Text(bytes.into()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn buffer(&self) -> Buffer {
        self.0.clone()
    }
}

/// Reads each part of a file as UTF-8, or if it is none, as Windows-1252.
///
/// The two agree on ASCII, so that needs no pass ahead of the scan. Parts that disagree fail the
/// job, whichever is read first.
pub(crate) struct Decoding(Mutex<Seen>);

struct Seen {
    /// Whether a part has been read as UTF-8 that is not ASCII, or the file is known to be UTF-8.
    utf8: bool,
    /// The offset of the first byte that is not UTF-8.
    other: Option<u64>,
}

impl Decoding {
    pub fn new(is_surely_utf8: bool) -> Decoding {
        Decoding(Mutex::new(Seen { utf8: is_surely_utf8, other: None }))
    }

    pub fn encoding(&self) -> &'static Encoding {
        if self.0.lock().other.is_some() { WINDOWS_1252 } else { UTF_8 }
    }

    /// The text of the `bytes` at `offset`, and whether its offsets are still those of the file.
    pub fn text(&self, object: &Object, offset: u64, bytes: Bytes) -> Result<(Text, bool)> {
        // ASCII is UTF-8, so it needs no second pass.
        let checked = (!bytes.is_ascii()).then(|| simdutf8::compat::from_utf8(&bytes));
        let is_only_utf8 = matches!(checked, Some(Ok(_)));
        let bad = checked.and_then(|it| it.err()).map(|it| offset + it.valid_up_to() as u64);
        let mut seen = self.0.lock();
        seen.utf8 |= is_only_utf8;
        seen.other = seen.other.into_iter().chain(bad).min();
        let contradiction = seen.other.filter(|_| seen.utf8);
        drop(seen);
        if let Some(bad) = contradiction {
            let detail = "this is not UTF-8 text, though the file seems to be. Mend it, or set `read.encoding`";
            return Err(object.fault(bad, &[], detail));
        } else if bad.is_none() {
            return Ok((Text(bytes.into()), true));
        }
        let (text, _) = WINDOWS_1252.decode_without_bom_handling(&bytes);
        Ok((Text(Buffer::from_vec(text.into_owned().into_bytes())), false))
    }
}
