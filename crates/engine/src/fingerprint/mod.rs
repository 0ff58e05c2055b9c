//! Rows reduced to 40 bytes each, a column at a time.

mod entry;
mod hash;
mod kernels;
mod prints;
mod sort;

use crate::SideId;
use arrow_array::cast::AsArray;
use arrow_array::{AnyDictionaryArray, Array, ArrayRef, downcast_dictionary_array};
use arrow_buffer::ArrowNativeType;
use arrow_schema::Field;

pub(crate) use entry::{Entry, KeyPrint, Sums};
pub(crate) use hash::{Key, Term};
pub(crate) use prints::Prints;

use self::hash::Slot;
use crate::Result;
use crate::batch::Batch;
use crate::plan::{Hashing, Pair};
use crate::value::{Evidence, Lens};

/// Hashes the cells of one pair of columns. Each thread has its own copy.
#[derive(Clone)]
pub(crate) struct Hasher<'p> {
    pub pair: &'p Pair,
    /// What the cells that needed a full reading have shown, on each side.
    pub evidence: [Evidence; 2],
    by_value: KeyedHasher,
    by_text: KeyedHasher,
}

impl<'p> Hasher<'p> {
    /// One for each pair, with fresh keys.
    pub fn all(pairs: impl IntoIterator<Item = &'p Pair>) -> Result<Vec<Hasher<'p>>> {
        let pairs: Vec<_> = pairs.into_iter().collect();
        let keys = Key::random(pairs.len() * 2)?;
        let keyed = |key| KeyedHasher { key, dictionary: None, dictionary_terms: Vec::new() };
        let hashers =
            pairs.into_iter().zip(keys.as_chunks().0).map(|(pair, &[first, second])| Hasher {
                pair,
                evidence: [Evidence::default(); 2],
                by_value: keyed(first),
                by_text: keyed(second),
            });
        Ok(hashers.collect())
    }

    /// Sets `terms` to those that make up the fingerprints of `batch`.
    pub fn hash(&mut self, side: SideId, batch: &Batch, terms: &mut Vec<Term>) {
        self.hash_as(self.pair.hashing, side, batch, terms)
    }

    pub fn hash_as(
        &mut self,
        hashing: Hashing,
        side: SideId,
        batch: &Batch,
        terms: &mut Vec<Term>,
    ) {
        terms.resize(batch.rows, Term::default());
        self.put(hashing, side, batch, terms)
    }

    fn put(&mut self, hashing: Hashing, side: SideId, batch: &Batch, slots: &mut [impl Slot]) {
        let Some(column) = &self.pair.columns[side] else {
            let absent = self.by_value.key.absent();
            return slots.iter_mut().for_each(|slot| slot.put(absent));
        };
        let (array, field) = (batch.column(column.index), &column.field);
        self.evidence[side] |= match hashing {
            Hashing::Value => self.by_value.hash(array, field, self.pair.lens(side), slots),
            Hashing::Text => self.by_text.hash(array, field, self.pair.text_lens(side), slots),
            Hashing::TextAndValue => {
                let [mut texts, mut values] = [(); 2].map(|()| vec![Term::default(); batch.rows]);
                self.by_text.hash(array, field, self.pair.text_lens(side), &mut texts);
                let evidence = self.by_value.hash(array, field, self.pair.lens(side), &mut values);
                for (slot, (text, value)) in slots.iter_mut().zip(texts.into_iter().zip(values)) {
                    slot.put(if value.nulls() == 0 { text.plus(value) } else { text });
                }
                evidence
            }
        }
    }

    /// Lets go of the last dictionary, which belongs to one part of one side.
    pub fn end_part(&mut self) {
        for keyed in [&mut self.by_value, &mut self.by_text] {
            (keyed.dictionary, keyed.dictionary_terms) = (None, Vec::new());
        }
    }
}

#[derive(Clone)]
struct KeyedHasher {
    key: Key,
    /// The batches of a part mostly share one dictionary, which is then hashed once.
    dictionary: Option<ArrayRef>,
    dictionary_terms: Vec<Term>,
}

impl KeyedHasher {
    fn hash(
        &mut self,
        array: &dyn Array,
        field: &Field,
        lens: Lens,
        slots: &mut [impl Slot],
    ) -> Evidence {
        match array.as_any_dictionary_opt() {
            Some(array) => self.hash_dictionary(array, field, lens, slots),
            None => kernels::hash_column(array, field, lens, self.key, slots),
        }
    }

    fn hash_dictionary(
        &mut self,
        array: &dyn AnyDictionaryArray,
        field: &Field,
        lens: Lens,
        slots: &mut [impl Slot],
    ) -> Evidence {
        let (values, mut evidence) = (array.values(), Evidence::default());
        if !self.dictionary.as_ref().is_some_and(|last| last.to_data().ptr_eq(&values.to_data())) {
            self.dictionary = Some(values.clone());
            self.dictionary_terms.resize(values.len(), Term::default());
            evidence =
                kernels::hash_column(values, field, lens, self.key, &mut self.dictionary_terms);
        }
        let array: &dyn Array = array;
        let terms = self.dictionary_terms.as_slice();
        kernels::around_nulls(array, self.key, slots, |slots| {
            downcast_dictionary_array!(
                array => for (slot, index) in slots.iter_mut().zip(array.keys().values()) {
                    // The index under a NULL may be anything.
                    slot.put(terms.get(index.as_usize()).copied().unwrap_or_default());
                },
                _ => unreachable!("the array is a dictionary")
            )
        });
        evidence
    }
}
