//! Rows reduced to 40 bytes each, a column at a time.

mod document;
mod entry;
mod hash;
mod nested;
mod prints;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;

pub(crate) use entry::{Entry, KeyPrint, Sums};
pub(crate) use hash::{Key, Term};
pub(crate) use prints::Prints;

use crate::batch::Batch;
use crate::kernels::{self, Cells, Slot};
use crate::plan::{Hashing, Pair};
use crate::value::Evidence;
use crate::{Result, SideId};

/// Hashes the cells of one pair of columns. Each thread has its own copy.
#[derive(Clone)]
pub(crate) struct Hasher<'p> {
    pub pair: &'p Pair,
    /// What the cells that were read as values have shown, on each side.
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

    fn put(
        &mut self,
        hashing: Hashing,
        side: SideId,
        batch: &Batch,
        slots: &mut [impl Slot<Term>],
    ) {
        let Some(column) = &self.pair.columns[side] else {
            let absent = self.by_value.key.absent();
            return slots.iter_mut().for_each(|slot| slot.put(absent));
        };
        let [as_values, as_text] =
            [self.pair.lens(side), self.pair.text_lens(side)].map(|lens| column.cells(batch, lens));
        self.evidence[side] |= match hashing {
            Hashing::Value => self.by_value.hash(as_values, slots),
            Hashing::Text => self.by_text.hash(as_text, slots),
            Hashing::TextAndValue => {
                let [mut texts, mut values] = [(); 2].map(|()| vec![Term::default(); batch.rows]);
                self.by_text.hash(as_text, &mut texts);
                let evidence = self.by_value.hash(as_values, &mut values);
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
    fn hash(&mut self, cells: Cells, slots: &mut [impl Slot<Term>]) -> Evidence {
        let Some(dictionary) = cells.array.as_any_dictionary_opt() else {
            return kernels::reduce(cells, self.key, slots);
        };
        let (values, mut evidence) = (dictionary.values(), Evidence::default());
        if !self.dictionary.as_ref().is_some_and(|last| last.to_data().ptr_eq(&values.to_data())) {
            self.dictionary = Some(values.clone());
            self.dictionary_terms.resize(values.len(), Term::default());
            let values = Cells { array: values, ..cells };
            evidence = kernels::reduce(values, self.key, &mut self.dictionary_terms);
        }
        kernels::look_up(dictionary, &self.dictionary_terms, self.key, slots);
        evidence
    }
}
