//! Arrow IPC, as a file (Feather 2) or a stream. A part is a record batch.

mod dictionaries;
mod messages;
mod types;

use std::sync::Arc;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_ipc::reader::read_record_batch;
use arrow_schema::{Schema, SchemaRef};
use diffgate_engine::{Batches, Table, batch_of};
use diffgate_support::Result;

use self::dictionaries::{Dictionaries, InForce};
use self::messages::Message;
use crate::geometry::GeoMetadata;
use crate::object::{Decoded, Object};
use crate::omission::{Omission, Reader};

const BATCH_CELLS: usize = 64 << 10;

pub(crate) struct IpcTable {
    object: Object,
    written: SchemaRef,
    schema: SchemaRef,
    parts: Vec<Part>,
    dictionaries: Dictionaries,
    /// The metadata called `pandas`, until the file is open.
    pub of_pandas: Option<String>,
}

struct Part {
    message: Message,
    /// A stream may replace them between batches.
    dictionaries: Arc<InForce>,
}

impl IpcTable {
    pub fn open(object: Object) -> Result<IpcTable> {
        let (written, parts, dictionaries) = object.decode("it as Arrow IPC", || index(&object))?;
        let metadata = |key| written.metadata().get(key).map(String::as_str);
        let geo = GeoMetadata::new(metadata("geo"));
        let fields = written.fields().iter().map(|it| geo.annotate(types::storable(it), None));
        let schema = Schema::new(Vec::from_iter(fields));
        Ok(IpcTable {
            of_pandas: metadata("pandas").map(str::to_owned),
            schema: object.workspace.shared(schema.into()),
            written: object.workspace.shared(written),
            parts,
            dictionaries,
            object,
        })
    }

    fn decode(&self, part: &Part, columns: &[usize]) -> Decoded<RecordBatch> {
        let (header, body) = (part.message.header(&self.object)?, part.message.body(&self.object)?);
        let message = arrow_ipc::root_as_message(&header).map_err(|error| error.to_string())?;
        let batch = message.header_as_record_batch().ok_or("a batch is missing")?;
        let batch = read_record_batch(
            &body,
            batch,
            self.written.clone(),
            &*self.dictionaries.load(&part.dictionaries, &self.object, &self.written)?,
            Some(columns),
            &message.version(),
        )?;
        if batch.num_rows() == part.message.rows {
            Ok(batch)
        } else {
            Err("its rows are not as many as it says".into())
        }
    }
}

fn index(object: &Object) -> Decoded<(SchemaRef, Vec<Part>, Dictionaries)> {
    let (schema, messages) = messages::list(object)?;
    let (mut dictionaries, mut parts) = (Dictionaries::default(), Vec::new());
    for message in messages {
        match message.dictionary {
            Some(of) => dictionaries.add(of, message),
            None => {
                let in_force = dictionaries.in_force();
                messages::check_fits(object, in_force.bytes)?;
                parts.push(Part { message, dictionaries: in_force });
            }
        }
    }
    Ok((schema.into(), parts, dictionaries))
}

impl Reader for IpcTable {
    /// Layouts change, and no value does.
    fn omissions(&self) -> Vec<(Omission, u64)> {
        Vec::new()
    }
}

impl Table for IpcTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        Some(self.parts[part].message.rows)
    }

    /// A batch is read whole, whichever columns are wanted.
    fn held_by_a_read(&self) -> usize {
        let bytes = |part: &Part| part.message.unpacked_bytes + part.dictionaries.bytes;
        self.parts.iter().map(bytes).max().unwrap_or(0)
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        let what = move || format!("batch {} as Arrow IPC", part + 1);
        let whole = self.object.decode(what(), || self.decode(&self.parts[part], columns))?;
        let (schema, count) =
            (Arc::new(self.schema.project(columns)?), rows.map_or(whole.num_rows(), <[u32]>::len));
        let step = (BATCH_CELLS / columns.len().max(1)).clamp(16, 4096);
        Ok(Box::new((0..count).step_by(step).map(move |start| {
            let length = step.min(count - start);
            let picked = rows.map(|rows| UInt32Array::from(rows[start..start + length].to_vec()));
            let arrays = whole.columns().iter().zip(schema.fields()).map(|(array, field)| {
                let array = match &picked {
                    Some(picked) => arrow_select::take::take(array, picked, None)?,
                    None => array.slice(start, length),
                };
                types::stored_as(&array, field)
            });
            let arrays = self.object.decode(what(), || Ok(arrays.collect::<Result<_, _>>()?))?;
            batch_of(schema.clone(), arrays, length)
        })))
    }
}
