//! Avro container files. Their blocks can be read only in order, so they are written out as Arrow IPC.
//!
//! `arrow_avro` decodes the rows, but not the blocks: its reader unpacks one whatever its size, takes
//! a file that is cut inside one for whole, and never ends on one that miscounts its rows.

use std::io::{BufRead, Read};

use arrow_avro::compression::CompressionCodec;
use arrow_avro::errors::AvroError;
use arrow_avro::reader::{Decoder, DecoderMode, HeaderInfo, ReaderBuilder, read_header_info};
use arrow_avro::schema::SchemaStore;
use arrow_ipc::writer::StreamWriter;
use diffgate_support::{Result, Use};

use crate::MAX_RECORD_BYTES;
use crate::object::{Decoded, Object, Stream};
use crate::spool::{SpoolWriter, check_growth};

pub(crate) const SIGNATURE: &[u8] = b"Obj\x01";

const WHAT: &str = "it as Avro";
const BATCH_BYTES: usize = 2 << 20;
const BATCH_ROWS: usize = 16 << 10;

pub(crate) fn as_ipc(object: &Object) -> Result<Object> {
    let header = object
        .decode(WHAT, || Ok(read_header_info(Stream::new(&object.up_to(MAX_RECORD_BYTES), 0))?))?;
    let mut decoder = object.decode(WHAT, || {
        Ok(decoder_for(&header).map_err(|error| {
            let detail = "its schema is not that of a table: a record that does not hold itself, with \
                decimals of up to 76 digits. Convert it to JSON";
            object.unreadable(detail).quoting(error)
        })?)
    })?;
    let mut out = SpoolWriter::new(object);
    object.decode(WHAT, || {
        let mut writer = StreamWriter::try_new(&mut out, &decoder.schema())?;
        let (mut stream, mut all_rows, mut in_the_batch) =
            (Stream::new(object, header.header_len()), 0, 0);
        while !stream.fill_buf()?.is_empty() {
            let (rows, block) = next_block(object, &mut stream, &header)?;
            // The block, its rows as they are decoded, and those as they are written.
            let _room = object.workspace.resources.reserve(Use::Opening, 3 * block.len())?;
            // A row of NULLs takes no bytes, so a count could be anything.
            all_rows = rows.saturating_add(all_rows);
            check_growth(object, all_rows)?;
            let mut rest = &block[..];
            for _ in 0..rows {
                let length = decoder.decode(rest)?;
                (rest, in_the_batch) = (&rest[length..], in_the_batch + length);
                if decoder.batch_is_full() || in_the_batch >= BATCH_BYTES {
                    decoder.flush()?.iter().try_for_each(|batch| writer.write(batch))?;
                    in_the_batch = 0;
                }
            }
            if !rest.is_empty() {
                return Err("a block holds more rows than it says".into());
            }
        }
        decoder.flush()?.iter().try_for_each(|batch| writer.write(batch))?;
        Ok(writer.finish()?)
    })?;
    out.finish()
}

fn decoder_for(header: &HeaderInfo) -> Result<Decoder, AvroError> {
    let mut schemas = SchemaStore::new();
    let own = schemas.register(header.writer_schema()?)?;
    let builder = ReaderBuilder::new()
        .with_batch_size(BATCH_ROWS)
        .with_decoder_mode(DecoderMode::UnframedDatum);
    Ok(builder.with_writer_schema_store(schemas).with_active_fingerprint(own).build_decoder()?)
}

/// Its count of rows, and those unpacked.
fn next_block(
    object: &Object,
    stream: &mut Stream,
    header: &HeaderInfo,
) -> Decoded<(u64, Vec<u8>)> {
    let within_the_limit = |bytes: u64| match bytes <= MAX_RECORD_BYTES {
        true => Ok(bytes as usize),
        false => Err(object.unreadable("a block is over 32 MiB, the limit. Write smaller ones")),
    };
    let rows = count(stream)?;
    let (mut packed, mut sync) = (vec![0; within_the_limit(count(stream)?)?], [0; 16]);
    stream.read_exact(&mut packed)?;
    stream.read_exact(&mut sync)?;
    if sync != header.sync() {
        return Err("a block does not end as the others do".into());
    }
    let decoder: Box<dyn Read> = match header.compression()? {
        None => return Ok((rows, packed)),
        Some(CompressionCodec::Snappy) => {
            let (packed, checksum) = packed.split_last_chunk().ok_or("a block has no checksum")?;
            within_the_limit(snap::raw::decompress_len(packed)? as u64)?;
            let block = snap::raw::Decoder::new().decompress_vec(packed)?;
            let is_sound = crc32fast::hash(&block) == u32::from_be_bytes(*checksum);
            return if is_sound {
                Ok((rows, block))
            } else {
                Err("a block's checksum is wrong".into())
            };
        }
        Some(CompressionCodec::Deflate) => {
            Box::new(flate2::bufread::DeflateDecoder::new(&packed[..]))
        }
        Some(CompressionCodec::ZStandard) => Box::new(zstd::Decoder::with_buffer(&packed[..])?),
        Some(CompressionCodec::Bzip2) => Box::new(bzip2::bufread::BzDecoder::new(&packed[..])),
        Some(CompressionCodec::Xz) => Box::new(crate::unpack::xz_decoder(&packed[..])?),
    };
    let mut block = Vec::new();
    within_the_limit(decoder.take(MAX_RECORD_BYTES + 1).read_to_end(&mut block)? as u64)?;
    Ok((rows, block))
}

/// It is doubled, with its sign in the lowest bit, and has seven bits in each byte.
fn count(stream: &mut Stream) -> Decoded<u64> {
    let mut number = 0;
    for (shift, byte) in (0..63).step_by(7).zip(stream.bytes()) {
        let byte = byte?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 && number % 2 == 0 {
            return Ok(number / 2);
        }
    }
    Err("a block does not start with its counts".into())
}
