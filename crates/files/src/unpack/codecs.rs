//! The kinds of compression: how each starts, and what decodes it.

use std::io::{self, BufRead, Read};

use bzip2::bufread::BzDecoder;
use diffgate_support::Result;
use flate2::bufread::{GzDecoder, ZlibDecoder};
use liblzma::bufread::XzDecoder;
use zip::{CompressionMethod, ZipArchive};

use crate::object::{Decoded, Object, Stream};
use crate::sheet::format_of_archive;

/// The extensions of compressed files.
pub(crate) const EXTENSIONS: [&str; 9] =
    ["gz", "gzip", "zst", "zstd", "bz2", "xz", "deflate", "zz", "zip"];

/// Twice what `xz -9` needs.
const MOST_XZ_BYTES: u64 = 128 << 20;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    /// zlib, as Hadoop writes it.
    Deflate,
    /// An archive of one file, which has this place in it.
    Zip(usize),
}

/// It can tell how many packed bytes it has taken.
pub(super) trait Decoder: Read {
    fn position(&self) -> u64;
}

impl Codec {
    /// That which a file's `start` shows.
    pub fn of(object: &Object, start: &[u8]) -> Result<Option<Codec>> {
        // Text may start as zlib does.
        let is_named_zlib = [".deflate", ".zz"].iter().any(|it| object.path.ends_with(it));
        Ok(Some(match start {
            [0x1f, 0x8b, ..] => Codec::Gzip,
            // The second is a frame to be skipped, with which parallel compressors start.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Codec::Zstd,
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', _, 0x17, b'r', ..] => {
                Codec::Bzip2
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Codec::Xz,
            [0x78, 0x9c, ..] => Codec::Deflate,
            [0x78, 0x01 | 0x5e | 0xda, ..] if is_named_zlib => Codec::Deflate,
            [b'P', b'K', 3, 4, ..] if format_of_archive(object)?.is_none() => {
                Codec::Zip(object.decode("it as a zip archive", || only_file_in(object))?)
            }
            _ => return Ok(None),
        }))
    }

    pub fn name(self) -> &'static str {
        match self {
            Codec::Gzip => "gzip",
            Codec::Zstd => "zstd",
            Codec::Bzip2 => "bzip2",
            Codec::Xz => "xz",
            Codec::Deflate => "deflate",
            Codec::Zip(_) => "zip",
        }
    }

    pub(super) fn decode(
        self,
        packed: &Object,
        take: &mut dyn FnMut(&mut dyn Decoder) -> Decoded<()>,
    ) -> Decoded<()> {
        let stream = Stream::new(packed, 0);
        match self {
            Codec::Gzip => {
                take(&mut Members::new(stream, |it| Ok(GzDecoder::new(it)), GzDecoder::get_ref)?)
            }
            Codec::Bzip2 => {
                take(&mut Members::new(stream, |it| Ok(BzDecoder::new(it)), BzDecoder::get_ref)?)
            }
            Codec::Deflate => take(&mut Members::new(
                stream,
                |it| Ok(ZlibDecoder::new(it)),
                ZlibDecoder::get_ref,
            )?),
            Codec::Xz => take(&mut Members::new(stream, xz_decoder, XzDecoder::get_ref)?),
            Codec::Zstd => {
                let frame = |it| Ok(zstd::Decoder::with_buffer(it)?.single_frame());
                take(&mut Members::new(stream, frame, zstd::Decoder::get_ref)?)
            }
            Codec::Zip(place) => {
                let mut archive = ZipArchive::new(stream)?;
                let file = archive.by_index(place)?;
                let ratio = packed.size as f64 / file.size().max(1) as f64;
                take(&mut Archived { file, ratio, unpacked_bytes: 0 })
            }
        }
    }
}

/// For one stream.
pub(crate) fn xz_decoder<R: BufRead>(packed: R) -> io::Result<XzDecoder<R>> {
    Ok(XzDecoder::new_stream(
        packed,
        liblzma::stream::Stream::new_stream_decoder(MOST_XZ_BYTES, 0)?,
    ))
}

/// What macOS adds to an archive does not count.
fn only_file_in(object: &Object) -> Decoded<usize> {
    let (mut archive, mut files) = (ZipArchive::new(Stream::new(object, 0))?, Vec::new());
    for place in 0..archive.len() {
        let file = archive.by_index_raw(place)?;
        let name = String::from_utf8_lossy(file.name_raw()).into_owned();
        if file.encrypted() {
            return Err(object
                .unreadable("the archive is protected by a password. Unpack it")
                .into());
        } else if ![CompressionMethod::STORE, CompressionMethod::DEFLATE]
            .contains(&file.compression())
        {
            return Err(object
                .unreadable("the archive is packed with another method than deflate. Unpack it")
                .into());
        } else if !file.is_dir() && !name.starts_with("__MACOSX/") && !name.ends_with(".DS_Store") {
            files.push((place, name));
        }
    }
    let names = Vec::from_iter(files.iter().take(5).map(|(_, name)| name));
    match files[..] {
        [(only, _)] => Ok(only),
        _ => Err(object.unreadable(format_args!(
            "the zip archive holds {} files, such as {names:?}, and only one of a single file is read. Unpack it",
            files.len()
        )).into()),
    }
}

/// A file in a zip archive, whose position can only be estimated.
struct Archived<R> {
    file: R,
    /// Of packed to unpacked bytes.
    ratio: f64,
    unpacked_bytes: usize,
}

impl<R: Read> Read for Archived<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|length| self.unpacked_bytes += length)
    }
}

impl<R: Read> Decoder for Archived<R> {
    fn position(&self) -> u64 {
        (self.unpacked_bytes as f64 * self.ratio) as u64
    }
}

/// Packed streams one after another. Zeros may follow each, as `tar` and tapes pad a file to a block.
struct Members<'o, D> {
    current: D,
    start: fn(Stream<'o>) -> io::Result<D>,
    stream_of: fn(&D) -> &Stream<'o>,
}

impl<'o, D> Members<'o, D> {
    fn new(
        stream: Stream<'o>,
        start: fn(Stream<'o>) -> io::Result<D>,
        stream_of: fn(&D) -> &Stream<'o>,
    ) -> io::Result<Self> {
        Ok(Members { current: start(stream)?, start, stream_of })
    }
}

impl<D: Read> Read for Members<'_, D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.current.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let mut rest = (self.stream_of)(&self.current).clone();
            while let zeros @ 1.. = rest.fill_buf()?.iter().take_while(|&&it| it == 0).count() {
                rest.consume(zeros);
            }
            if rest.fill_buf()?.is_empty() {
                return Ok(0);
            }
            self.current = (self.start)(rest)?;
        }
    }
}

impl<D: Read> Decoder for Members<'_, D> {
    fn position(&self) -> u64 {
        (self.stream_of)(&self.current).position()
    }
}
