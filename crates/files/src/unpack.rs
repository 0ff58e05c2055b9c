//! Taking off a file's wrappings: its compression, and any encoding but UTF-8.

use std::io::{self, BufRead};

use diffgate_engine::Result;
use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::object::{Object, Stream};
use crate::spool::SpoolWriter;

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

/// The content and the name of its compression, if `start` shows one.
pub(crate) fn decompressed(
    object: &Object,
    start: &[u8],
) -> Result<Option<(Object, &'static str)>> {
    let (mut out, stream) = (SpoolWriter::new(object), Stream::new(object, 0));
    let name = match start {
        [0x1f, 0x8b, ..] => "gzip",
        // The second is a frame to be skipped, with which parallel compressors start.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => "zstd",
        _ => return Ok(None),
    };
    object.decode(format_args!("it as {name}"), || {
        let copied = match name {
            "gzip" => io::copy(&mut flate2::bufread::MultiGzDecoder::new(stream), &mut out),
            _ => io::copy(&mut zstd::Decoder::with_buffer(stream)?, &mut out),
        };
        copied.map_err(|error| {
            match error.get_ref().is_some_and(|it| it.is::<diffgate_engine::Error>()) {
                true => error.into(),
                false => format!("{error}, after {} unpacked bytes", out.len()).into(),
            }
        })
    })?;
    Ok(Some((out.finish()?, name)))
}

/// What the first bytes of a text prove. A byte-order mark outranks what the caller has said.
pub(crate) fn encoding_of(
    start: &[u8],
    given: Option<&'static Encoding>,
) -> Option<&'static Encoding> {
    // Text has no NUL, but every ASCII character of UTF-16 has one.
    let nuls = |byte: usize| start.iter().skip(byte).step_by(2).filter(|&&it| it == 0).count();
    let unmarked = match (nuls(0) > start.len() / 8, nuls(1) > start.len() / 8) {
        (true, false) => Some(UTF_16BE),
        (false, true) => Some(UTF_16LE),
        _ => None,
    };
    Encoding::for_bom(start).map(|(encoding, _)| encoding).or(given).or(unmarked)
}

pub(crate) fn as_utf8(object: Object, encoding: &'static Encoding) -> Result<Object> {
    if encoding == UTF_8 {
        return Ok(object);
    }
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
                let detail =
                    format!("this is not {name} text. Set `read.encoding`, or the file is cut");
                return Err(so_far.fault(so_far.size, &[], detail));
            }
            DecoderResult::InputEmpty if is_last => return out.finish(),
            _ => {}
        }
    }
}
