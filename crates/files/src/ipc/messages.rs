//! Where an IPC file's messages lie, and what each unpacks to. Arrow's own readers trust both.

use std::fmt::Display;
use std::ops::Range;

use arrow_buffer::Buffer;
use arrow_schema::{DataType, Schema, TimeUnit};
use bytes::Bytes;
use diffgate_engine::too_deep;
use diffgate_support::{ErrorKind, Result};

use crate::object::{Decoded, Object};
use crate::recast::schema_with_wide_integers;
use crate::{MAX_COLUMNS, MAX_RECORD_BYTES};

const MAGIC: &[u8] = b"ARROW1";
const CONTINUATION: i32 = -1;

pub(super) struct Message {
    header: Range<u64>,
    body: Range<u64>,
    pub rows: usize,
    pub unpacked_bytes: usize,
    /// `None` for a batch of rows.
    pub dictionary: Option<DictionaryHeader>,
}

#[derive(Clone, Copy)]
pub(super) struct DictionaryHeader {
    pub id: i64,
    /// Whether it adds to the dictionary, in place of replacing it.
    pub is_an_addition: bool,
}

/// The schema, and the dictionaries and batches in the order in which they apply.
pub(super) fn list(object: &Object) -> Decoded<(Schema, Vec<Message>)> {
    let (schema, messages) =
        if object.read_up_to(0, 6)? == MAGIC { of_a_file(object)? } else { of_a_stream(object)? };
    if schema.fields().len() > MAX_COLUMNS {
        return Err(object.unreadable("it has more than 50,000 columns, the limit").into());
    }
    Ok((schema, messages))
}

fn of_a_file(object: &Object) -> Decoded<(Schema, Vec<Message>)> {
    let end = object.size.saturating_sub(10);
    let length =
        arrow_ipc::reader::read_footer_length(object.read_up_to(end, 10)?[..].try_into()?)? as u64;
    let footer = object.read(end.saturating_sub(length.min(MAX_RECORD_BYTES))..end)?;
    let footer = arrow_ipc::root_as_footer(&footer).map_err(|error| unsound(object, error))?;
    let blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    let messages = blocks.map(|block| {
        Message::at(object, block.offset() as u64)?.ok_or("a batch is missing".into())
    });
    Ok((schema_of(footer.schema())?, messages.collect::<Decoded<_>>()?))
}

fn of_a_stream(object: &Object) -> Decoded<(Schema, Vec<Message>)> {
    let first = Message::at(object, 0)?.ok_or("the schema is missing")?;
    let header = first.header(object)?;
    let schema = schema_of(
        arrow_ipc::root_as_message(&header).map_err(|it| it.to_string())?.header_as_schema(),
    )?;
    let (mut messages, mut offset) = (Vec::new(), first.body.end);
    // The format lets a stream end with no mark, but then a cut one could pass for whole.
    while let Some(message) = Message::at(object, offset)? {
        offset = message.body.end;
        messages.push(message);
    }
    match object.size - offset <= 8 {
        true => Ok((schema, messages)),
        false => Err("more follows the end of the stream".into()),
    }
}

/// Why a header did not pass the verifier, which has a limit of its own on depth.
fn unsound(object: &Object, error: impl Display) -> Box<dyn std::error::Error> {
    match error.to_string() {
        reason if reason.contains("depth limit") => too_deep("a column").at(&object.path).into(),
        reason => reason.into(),
    }
}

fn schema_of(schema: Option<arrow_ipc::Schema>) -> Decoded<Schema> {
    let schema = schema.filter(|it| it.endianness().equals_to_target_endianness());
    let schema =
        schema_with_wide_integers(schema.ok_or("the schema is missing, or is big-endian")?)?;
    schema.fields().iter().try_for_each(|field| check_sound(field.data_type()))?;
    Ok(schema)
}

/// Arrow takes any numbers and children for a type, and fails only where it uses them.
fn check_sound(data_type: &DataType) -> Decoded<()> {
    use DataType::*;
    let digits = |precision: u8, scale: i8, most: u8| {
        (1..=most).contains(&precision) && (-76..=precision as i8).contains(&scale)
    };
    let (is_sound, children): (bool, Vec<&DataType>) = match data_type {
        &Decimal32(precision, scale) => (digits(precision, scale, 9), vec![]),
        &Decimal64(precision, scale) => (digits(precision, scale, 18), vec![]),
        &Decimal128(precision, scale) => (digits(precision, scale, 38), vec![]),
        &Decimal256(precision, scale) => (digits(precision, scale, 76), vec![]),
        &FixedSizeBinary(bytes) => ((0..=MAX_RECORD_BYTES as i32).contains(&bytes), vec![]),
        Time32(unit) => (matches!(unit, TimeUnit::Second | TimeUnit::Millisecond), vec![]),
        FixedSizeList(item, length) => {
            ((0..=MAX_RECORD_BYTES as i32).contains(length), vec![item.data_type()])
        }
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => {
            (true, vec![item.data_type()])
        }
        Map(entries, _) => {
            (matches!(entries.data_type(), Struct(it) if it.len() == 2), vec![entries.data_type()])
        }
        Struct(fields) => (true, fields.iter().map(|it| it.data_type()).collect()),
        Dictionary(_, values) => (true, vec![values]),
        RunEndEncoded(ends, values) => {
            (matches!(ends.data_type(), Int16 | Int32 | Int64), vec![values.data_type()])
        }
        _ => (true, vec![]),
    };
    match is_sound {
        true => children.into_iter().try_for_each(check_sound),
        false => Err(format!("its schema has the type {data_type}, which cannot be").into()),
    }
}

impl Message {
    /// `None` for the mark that ends a stream.
    fn at(object: &Object, offset: u64) -> Decoded<Option<Message>> {
        object.workspace.watch().check()?;
        let prefix = object.read_up_to(offset, 8)?;
        let words: Vec<_> =
            prefix.as_chunks().0.iter().map(|word| i32::from_le_bytes(*word)).collect();
        let (start, length) = match words[..] {
            [CONTINUATION, 0] | [0, ..] => return Ok(None),
            [CONTINUATION, length @ (1..)] => (offset + 8, length as u64),
            [length @ (1..), ..] => (offset + 4, length as u64),
            _ => return Err(format!("no message starts at byte {offset}").into()),
        };
        let header = start..start + length.min(MAX_RECORD_BYTES);
        let bytes = object.read(header.clone())?;
        let parsed = arrow_ipc::root_as_message(&bytes).map_err(|error| unsound(object, error))?;
        let body = header.end..header.end.saturating_add(parsed.bodyLength() as u64);
        if body.end > object.size {
            return Err(format!("the message at byte {offset} ends after the file").into());
        }

        let batch = parsed
            .header_as_record_batch()
            .or(parsed.header_as_dictionary_batch().and_then(|it| it.data()));
        let mut unpacked_bytes = (body.end - body.start) as usize;
        check_fits(object, unpacked_bytes)?;
        if let Some(batch) = batch.filter(|batch| batch.compression().is_some()) {
            // Each packed buffer starts with its length, or with -1 if it is not packed after all.
            let packed = object.read(body.clone())?;
            for buffer in batch.buffers().into_iter().flatten().filter(|it| it.length() > 0) {
                let claim = packed
                    .get(buffer.offset() as usize..)
                    .and_then(|it| it.first_chunk())
                    .ok_or("a buffer is missing")?;
                unpacked_bytes =
                    unpacked_bytes.saturating_add(i64::from_le_bytes(*claim).max(0) as usize);
            }
        }
        // A column of NULLs takes no bytes, so a corrupt count could be anything.
        let rows = u32::try_from(batch.map_or(0, |batch| batch.length()))? as usize;
        check_fits(object, unpacked_bytes.max(rows))?;
        let dictionary = (parsed.header_as_dictionary_batch())
            .map(|it| DictionaryHeader { id: it.id(), is_an_addition: it.isDelta() });
        Ok(Some(Message { header, body, rows, unpacked_bytes, dictionary }))
    }

    pub fn header(&self, object: &Object) -> Result<Bytes> {
        object.read(self.header.clone())
    }

    pub fn body(&self, object: &Object) -> Result<Buffer> {
        object.read(self.body.clone()).map(Buffer::from)
    }
}

pub(super) fn check_fits(object: &Object, bytes: usize) -> Result<()> {
    let detail =
        "a batch of it takes more than half of `--memory`. Raise that, or write smaller batches";
    match bytes <= object.workspace.process_bytes() / 2 {
        true => Ok(()),
        false => Err(ErrorKind::ResourceExhausted.error(detail).at(&object.path)),
    }
}
