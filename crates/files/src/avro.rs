//! Avro container files. Their blocks can be read only in order, so they are written out as Arrow IPC.

use std::io::{self, BufRead, Read};

use arrow_avro::compression::CompressionCodec;
use arrow_avro::reader::{ReaderBuilder, read_header_info};
use arrow_ipc::writer::StreamWriter;
use diffgate_support::{Result, Use};

use crate::MAX_RECORD_BYTES;
use crate::object::{Decoded, Object, Stream};
use crate::spool::{SpoolWriter, check_growth};

pub(crate) const SIGNATURE: &[u8] = b"Obj\x01";

const WHAT: &str = "it as Avro";
const SYNC_BYTES: usize = 16;
const BATCH_BYTES: u64 = 2 << 20;
const MOST_BATCH_ROWS: u64 = 16 << 10;

pub(crate) fn as_ipc(object: &Object) -> Result<Object> {
    let Blocks { largest, widest_rows } = object.decode(WHAT, || measure(object))?;
    // A block as it is stored, unpacked and decoded, and a batch as it is written.
    let _room = object.workspace.resources.reserve(Use::Opening, 4 * largest as usize)?;
    let mut out = SpoolWriter::new(object);
    object.decode(WHAT, || {
        let rows = (BATCH_BYTES / widest_rows.max(1)).clamp(1, MOST_BATCH_ROWS) as usize;
        let reader = ReaderBuilder::new().with_batch_size(rows).build(Stream::new(object, 0))?;
        let mut writer = StreamWriter::try_new(&mut out, &reader.schema())?;
        for batch in reader {
            writer.write(&batch?)?;
        }
        Ok(writer.finish()?)
    })?;
    out.finish()
}

/// In unpacked bytes.
struct Blocks {
    largest: u64,
    /// The mean size of a row, in the block where that is greatest.
    widest_rows: u64,
}

/// The reader unpacks a block whatever its size, and takes a file that is cut inside one for whole.
fn measure(object: &Object) -> Decoded<Blocks> {
    let header = read_header_info(Stream::new(object, 0))?;
    let mut stream = Stream::new(object, header.header_len());
    let (mut blocks, mut total) = (Blocks { largest: 0, widest_rows: 0 }, 0);
    while !stream.fill_buf()?.is_empty() {
        let (rows, length) = (varint(&mut stream)? / 2, varint(&mut stream)? / 2);
        let end = stream.position().saturating_add(length);
        let bytes = unpacked_bytes(header.compression()?, stream.by_ref().take(length))?;
        if bytes.max(length) > MAX_RECORD_BYTES {
            return Err(object
                .unreadable("a block is over 32 MiB, the limit. Write smaller ones")
                .into());
        }
        io::Seek::seek(&mut stream, io::SeekFrom::Start(end))?;
        let mut sync = [0; SYNC_BYTES];
        if stream.read_exact(&mut sync).is_err() || sync != header.sync() {
            return Err("a block does not end as the others do".into());
        }
        // A row of NULLs takes no bytes, so a count could be anything.
        total += bytes.max(rows);
        check_growth(object, total)?;
        blocks.largest = blocks.largest.max(bytes);
        blocks.widest_rows = blocks.widest_rows.max(bytes / rows.max(1));
    }
    Ok(blocks)
}

/// It stops counting past the limit.
fn unpacked_bytes(
    codec: Option<CompressionCodec>,
    mut block: io::Take<impl BufRead>,
) -> Decoded<u64> {
    let decoder: Box<dyn Read> = match codec {
        None => return Ok(block.limit()),
        // It starts with its length.
        Some(CompressionCodec::Snappy) => return varint(&mut block),
        Some(CompressionCodec::Deflate) => Box::new(flate2::bufread::DeflateDecoder::new(block)),
        Some(CompressionCodec::ZStandard) => Box::new(zstd::Decoder::with_buffer(block)?),
        Some(CompressionCodec::Bzip2) => Box::new(bzip2::bufread::BzDecoder::new(block)),
        Some(CompressionCodec::Xz) => Box::new(liblzma::bufread::XzDecoder::new(block)),
    };
    Ok(io::copy(&mut decoder.take(MAX_RECORD_BYTES + 1), &mut io::sink())?)
}

fn varint(stream: &mut impl BufRead) -> Decoded<u64> {
    let mut number = 0;
    for (shift, byte) in (0..63).step_by(7).zip(stream.bytes()) {
        let byte = byte?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(number);
        }
    }
    Err("a block's size is missing".into())
}
