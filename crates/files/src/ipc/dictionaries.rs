//! An IPC file's dictionaries. They can unpack to far more than the file, so they are loaded only
//! for a read, and a folder's files take turns.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use arrow_array::ArrayRef;
use arrow_ipc::reader::read_dictionary;
use arrow_schema::Schema;
use parking_lot::Mutex;

use super::messages::{DictionaryHeader, Message};
use crate::object::{Decoded, Object};

/// By their ids.
type Loaded = HashMap<i64, ArrayRef>;

/// Those of a file, in its order.
#[derive(Default)]
pub(super) struct Dictionaries {
    messages: Vec<(DictionaryHeader, Message)>,
    latest: HashMap<i64, Version>,
    in_force: Option<Arc<InForce>>,
}

/// A dictionary as a message has set it anew, with what later ones have added.
#[derive(Clone, Copy)]
struct Version {
    first_message: usize,
    bytes: usize,
}

/// The dictionaries of some consecutive batches.
pub(super) struct InForce {
    versions: HashMap<i64, Version>,
    /// How many messages come before those batches.
    messages: usize,
    pub bytes: usize,
    loaded: Mutex<Weak<Loaded>>,
}

impl Dictionaries {
    pub fn add(&mut self, header: DictionaryHeader, message: Message) {
        let new = Version { first_message: self.messages.len(), bytes: 0 };
        let version = self.latest.entry(header.id).or_insert(new);
        if !header.is_an_addition {
            *version = new;
        }
        version.bytes += message.unpacked_bytes;
        self.messages.push((header, message));
        self.in_force = None;
    }

    /// For a batch that comes next.
    pub fn in_force(&mut self) -> Arc<InForce> {
        let new = || InForce {
            versions: self.latest.clone(),
            messages: self.messages.len(),
            bytes: self.latest.values().map(|version| version.bytes).sum(),
            loaded: Mutex::default(),
        };
        self.in_force.get_or_insert_with(|| Arc::new(new())).clone()
    }

    pub fn load(&self, wanted: &InForce, object: &Object, schema: &Schema) -> Decoded<Arc<Loaded>> {
        let Some(first) = wanted.versions.values().map(|it| it.first_message).min() else {
            return Ok(Arc::default());
        };
        let mut known = wanted.loaded.lock();
        if let Some(loaded) = known.upgrade() {
            return Ok(loaded);
        }
        let loaded = object.workspace.cache(wanted.bytes, || -> Decoded<Loaded> {
            let mut loaded = Loaded::new();
            for (at, (header, message)) in (first..).zip(&self.messages[first..wanted.messages]) {
                if at >= wanted.versions[&header.id].first_message {
                    let header = message.header(object)?;
                    let header =
                        arrow_ipc::root_as_message(&header).map_err(|it| it.to_string())?;
                    let batch =
                        header.header_as_dictionary_batch().ok_or("a dictionary is missing")?;
                    read_dictionary(
                        &message.body(object)?,
                        batch,
                        schema,
                        &mut loaded,
                        &header.version(),
                    )?;
                }
            }
            Ok(loaded)
        })?;
        *known = Arc::downgrade(&loaded);
        Ok(loaded)
    }
}
