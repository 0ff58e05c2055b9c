//! Taking off a file's compression.

use std::io;

use diffgate_support::Result;

use crate::object::{Object, Stream};
use crate::spool::SpoolWriter;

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
            match error.get_ref().is_some_and(|it| it.is::<diffgate_support::Error>()) {
                true => error.into(),
                false => format!("{error}, after {} unpacked bytes", out.len()).into(),
            }
        })
    })?;
    Ok(Some((out.finish()?, name)))
}
