//! The keyed hash of one cell.
//!
//! Two independent halves of folded 64-bit multiplication, keyed at random for each column of each
//! job. It is not a cryptographic hash, and need not be: no key or hash leaves the process, so
//! data cannot be made to collide.

use bytemuck::{Pod, Zeroable};

use super::{document, nested};
use crate::kernels::{Cells, LONGEST_INLINE, Reducer};
use crate::value::{Evidence, Fixed, Form, Lens, Scalar, Value, first_word};
use crate::{ErrorKind, Result};

/// A cell's contribution to its row's fingerprint, which is the sum of these.
///
/// The low 16 bits of `low` are 1 for a NULL and otherwise 0, so a sum also counts its NULLs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Term {
    pub high: u64,
    pub low: u64,
}

impl Term {
    pub fn nulls(self) -> u16 {
        self.low as u16
    }

    #[inline]
    pub fn plus(self, other: Term) -> Term {
        Term { high: self.high.wrapping_add(other.high), low: self.low.wrapping_add(other.low) }
    }

    /// One-to-one with `high`, and spreads even consecutive keys evenly over the top bits.
    #[inline]
    pub fn spread(self) -> u64 {
        (self.high ^ self.high >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// `high` is the half that no state is added to when it is absorbed.
    #[inline(always)]
    pub fn bits(self) -> u128 {
        u128::from(self.high) << 64 | u128::from(self.low)
    }
}

/// Says what the other bytes of a block are. Short text has its length here instead, and so is
/// hashed as the very 16 bytes of its Arrow view.
#[derive(Clone, Copy)]
enum Tag {
    Binary = 1 << 8,
    Encoded = 2 << 8,
    Null = 3 << 8,
    Absent = 4 << 8,
    Boolean = 5 << 8,
    Exact = 6 << 8,
    Float = 7 << 8,
    Instant = 8 << 8,
    LongExact = 9 << 8,
    Time = 10 << 8,
    Duration = 11 << 8,
    List = 12 << 8,
    Object = 13 << 8,
    Repeated = 14 << 8,
}

const ROUND_BYTES: usize = 48;

/// The items of a list so far, in their order.
#[derive(Clone, Copy, Default)]
pub(super) struct Chain {
    state: [u64; 2],
    length: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Key {
    halves: [[u64; 2]; 2],
    lengths: [u64; 2],
}

impl Key {
    pub fn random(count: usize) -> Result<Vec<Key>> {
        let mut keys = vec![Key::zeroed(); count];
        getrandom::fill(bytemuck::cast_slice_mut(&mut keys))
            .map_err(|error| ErrorKind::Internal.error("there is no random seed").quoting(error))?;
        Ok(keys)
    }

    /// The term of any value: the definition, which the kernels follow.
    pub fn value(&self, value: &Value, form: &Form) -> Term {
        let chained = |terms: &mut dyn Iterator<Item = Term>| {
            terms.fold(Chain::default(), |chain, term| self.chain(chain, term))
        };
        match (value, Scalar::of(value, form)) {
            (_, Some(scalar)) => self.scalar(scalar),
            (Value::List(items), _) => {
                self.list(chained(&mut items.iter().map(|item| self.value(item, form.of_items()))))
            }
            (Value::Object(members), _) => {
                let member = |of_one_key: &[(Value, Value)]| {
                    let key = &of_one_key[0].0;
                    let inner =
                        form.of_member(if let Value::Text(name) = key { Some(name) } else { None });
                    let value = match of_one_key {
                        [(_, only)] => self.value(only, inner),
                        // The values of a repeated name have an order, which a sum would lose.
                        all => self.close(
                            Tag::Repeated,
                            chained(&mut all.iter().map(|(_, it)| self.value(it, inner))),
                        ),
                    };
                    self.member(self.value(key, form.of_keys()), value)
                };
                let members = members.chunk_by(|(this, _), (next, _)| this == next).map(member);
                self.object(members.fold(Term::default(), Term::plus))
            }
            _ => {
                let mut encoded = Vec::new();
                value.encode(&mut encoded);
                self.bytes(Tag::Encoded as u64, &encoded)
            }
        }
    }

    /// A column that the side does not have.
    pub fn absent(&self) -> Term {
        self.short(Tag::Absent, 0, 0)
    }

    #[inline(always)]
    pub(super) fn chain(&self, Chain { state, length }: Chain, item: Term) -> Chain {
        Chain { state: self.absorb(state, item.bits()), length: length + 1 }
    }

    #[inline(always)]
    pub(super) fn list(&self, items: Chain) -> Term {
        self.close(Tag::List, items)
    }

    /// One member's share of the sum that makes an object.
    #[inline(always)]
    pub(super) fn member(&self, key: Term, value: Term) -> Term {
        let [high, low] = self.absorb(self.absorb([0; 2], key.bits()), value.bits());
        Term { high, low }
    }

    #[inline(always)]
    pub(super) fn object(&self, members: Term) -> Term {
        self.long(Tag::Object, 0, members.bits())
    }

    #[inline(always)]
    fn close(&self, tag: Tag, Chain { state, length }: Chain) -> Term {
        finish(self.absorb(state, block(tag, 0, length)))
    }

    #[inline(always)]
    fn short(&self, tag: Tag, small: u32, large: u64) -> Term {
        finish(self.absorb([0; 2], block(tag, small, large)))
    }

    #[inline(always)]
    fn long(&self, tag: Tag, small: u32, large: u128) -> Term {
        finish(self.absorb(self.absorb([0; 2], block(tag, small, 0)), large))
    }

    #[inline(always)]
    fn bytes(&self, tag: u64, bytes: &[u8]) -> Term {
        if bytes.len() <= LONGEST_INLINE {
            let [first, rest] =
                [bytes, bytes.get(8..).unwrap_or_default()].map(first_word).map(u128::from);
            return self
                .short_text(u128::from(tag | bytes.len() as u64) | first << 32 | rest << 96);
        }
        let header = bytes.len() as u64 | tag << 48;
        let state = self.lengths.map(|key| header.wrapping_mul(key | 1));
        let state = self.round(state, bytes);
        finish(if bytes.len() > ROUND_BYTES { self.later_blocks(state, bytes) } else { state })
    }

    /// Sixteen bytes at a time, and then the last sixteen, which may overlap those.
    #[inline(always)]
    fn later_blocks(&self, state: [u64; 2], bytes: &[u8]) -> [u64; 2] {
        let absorb = |state, block: &[u8; 16]| self.absorb(state, u128::from_le_bytes(*block));
        let (blocks, _) = bytes[ROUND_BYTES..bytes.len() - 1].as_chunks();
        let state = blocks.iter().fold(state, absorb);
        absorb(state, bytes.last_chunk().expect("a round is longer than a block"))
    }

    /// Past the end, the last word is read again, which is safe because the length is hashed.
    /// So text of any usual length takes one round, and no branch that depends on it.
    #[inline(always)]
    fn round(&self, mut state: [u64; 2], bytes: &[u8]) -> [u64; 2] {
        let word = |at: usize| {
            let word = bytes[at.min(bytes.len() - 8)..].first_chunk().expect("8 bytes are left");
            u128::from(u64::from_le_bytes(*word))
        };
        for block in [0, 16, 32] {
            state = self.absorb(state, word(block) | word(block + 8) << 64);
        }
        state
    }

    #[inline(always)]
    fn absorb(&self, state: [u64; 2], block: u128) -> [u64; 2] {
        [fold(self.halves[0], state[0], block), fold(self.halves[1], state[1], block)]
    }
}

impl Reducer for Key {
    type Output = Term;

    #[inline(always)]
    fn scalar(&self, scalar: Scalar) -> Term {
        match scalar {
            Scalar::Null => self.short(Tag::Null, 0, 0).plus(Term { high: 0, low: 1 }),
            Scalar::Boolean(value) => self.short(Tag::Boolean, 0, value.into()),
            Scalar::Exact(Fixed { digits, scale }) => match i64::try_from(digits) {
                Ok(digits) => self.short(Tag::Exact, scale, digits as u64),
                Err(_) => self.long(Tag::LongExact, scale, digits as u128),
            },
            // Adding zero turns -0 into 0.
            Scalar::Float(float) => self.short(
                Tag::Float,
                0,
                if float.is_nan() { u64::MAX } else { (float + 0.0).to_bits() },
            ),
            Scalar::Instant(seconds, nanos) => self.short(Tag::Instant, nanos, seconds as u64),
            Scalar::Time(nanos) => self.long(Tag::Time, 0, nanos as u128),
            Scalar::Duration(nanos) => self.long(Tag::Duration, 0, nanos as u128),
            Scalar::Text(text) => self.bytes(0, text),
            Scalar::Binary(bytes) => self.bytes(Tag::Binary as u64, bytes),
        }
    }

    #[inline(always)]
    fn short_text(&self, view: u128) -> Term {
        finish(self.absorb([0; 2], view))
    }

    fn document(&self, json: &[u8], lens: Lens) -> Option<Term> {
        document::term(self, json, lens)
    }

    fn nested(&self, cells: Cells) -> Option<Vec<Term>> {
        nested::terms(*self, cells)
    }

    #[cold]
    fn by_the_lens(&self, cells: &Cells, row: usize, evidence: &mut Evidence) -> Term {
        self.value(&cells.value(row, evidence), cells.lens.form)
    }
}

#[inline(always)]
fn block(tag: Tag, small: u32, large: u64) -> u128 {
    tag as u128 | u128::from(small) << 32 | u128::from(large) << 64
}

#[inline(always)]
fn fold([first, second]: [u64; 2], state: u64, block: u128) -> u64 {
    let product = u128::from((block as u64).wrapping_add(first).wrapping_add(state))
        * u128::from(((block >> 64) as u64).wrapping_add(second));
    product as u64 ^ (product >> 64) as u64
}

#[inline]
fn finish([high, low]: [u64; 2]) -> Term {
    Term { high, low: low << 16 }
}
