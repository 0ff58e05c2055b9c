//! The keyed hash of one cell.
//!
//! Two independent halves of folded 64-bit multiplication, keyed at random for each column of each
//! job. It is not a cryptographic hash, and need not be: no key or hash leaves the process, so
//! data cannot be made to collide.

use bigdecimal::{BigDecimal, ToPrimitive};
use bytemuck::{Pod, Zeroable};

use crate::value::{Form, NANOS_PER_SECOND, Value};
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
}

/// Where a kernel leaves the term of a row's cell.
pub(crate) trait Slot: Copy {
    fn put(&mut self, term: Term);
}

/// The term itself, in place of what was there.
impl Slot for Term {
    #[inline(always)]
    fn put(&mut self, term: Term) {
        *self = term;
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
}

pub(crate) const LONGEST_INLINE: usize = 12;
const ROUND_BYTES: usize = 48;

pub(crate) const POWERS_OF_TEN: [i64; 19] = {
    let mut powers = [1; 19];
    let mut at = 1;
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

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

    /// The term of any value. The methods below give the same for the values that they take.
    pub fn value(&self, value: &Value, form: &Form) -> Term {
        let quick = match value {
            Value::Null => Some(self.null()),
            Value::Boolean(value) => Some(self.boolean(*value)),
            Value::Number(number) => self.number(number, form),
            Value::NaN => Some(self.float(f64::NAN)),
            Value::Infinity => Some(self.float(f64::INFINITY)),
            Value::NegativeInfinity => Some(self.float(f64::NEG_INFINITY)),
            Value::Instant(nanos) => {
                let second = i128::from(NANOS_PER_SECOND);
                Some(self.instant(nanos.div_euclid(second) as i64, nanos.rem_euclid(second) as u32))
            }
            Value::Text(text) => Some(self.text(text.as_bytes())),
            Value::Binary(bytes) => Some(self.binary(bytes)),
            _ => None,
        };
        quick.unwrap_or_else(|| {
            let mut encoded = Vec::new();
            value.encode(&mut encoded);
            self.bytes(Tag::Encoded as u64, &encoded)
        })
    }

    fn number(&self, number: &BigDecimal, form: &Form) -> Option<Term> {
        if let Form::Float(width) = form {
            let float = width.parse(&number.to_scientific_notation())?;
            return (width.shortest(float) == *number).then(|| self.float(float));
        }
        let (digits, scale) = number.normalized().into_bigint_and_scale();
        let zeros = POWERS_OF_TEN.get((-scale).max(0) as usize)?;
        let digits = digits.to_i64()?.checked_mul(*zeros)?;
        Some(self.stripped(digits, scale.max(0) as u32, form.scale()))
    }

    pub fn null(&self) -> Term {
        self.scalar(Tag::Null, 0, 0).plus(Term { high: 0, low: 1 })
    }

    /// A column that the side does not have.
    pub fn absent(&self) -> Term {
        self.scalar(Tag::Absent, 0, 0)
    }

    pub fn boolean(&self, value: bool) -> Term {
        self.scalar(Tag::Boolean, 0, value.into())
    }

    /// A number written at the form's scale.
    #[inline]
    pub fn exact(&self, digits: i64, form_scale: u32) -> Term {
        self.scalar(Tag::Exact, form_scale, digits as u64)
    }

    /// A number with no zero at the end of its fraction. It takes the form's scale if it can.
    #[inline]
    pub fn stripped(&self, digits: i64, scale: u32, form_scale: u32) -> Term {
        let rescaled = match form_scale.checked_sub(scale) {
            _ if digits == 0 => Some(0),
            Some(zeros) => POWERS_OF_TEN.get(zeros as usize).and_then(|it| digits.checked_mul(*it)),
            None => None,
        };
        let (digits, scale) = rescaled.map_or((digits, scale), |digits| (digits, form_scale));
        self.scalar(Tag::Exact, scale, digits as u64)
    }

    #[inline]
    pub fn float(&self, float: f64) -> Term {
        // Adding zero turns -0 into 0.
        let bits = if float.is_nan() { u64::MAX } else { (float + 0.0).to_bits() };
        self.scalar(Tag::Float, 0, bits)
    }

    #[inline]
    pub fn instant(&self, seconds: i64, nanos: u32) -> Term {
        self.scalar(Tag::Instant, nanos, seconds as u64)
    }

    #[inline(always)]
    pub fn text(&self, text: &[u8]) -> Term {
        self.bytes(0, text)
    }

    /// Text short enough to lie in its view.
    #[inline]
    pub fn inline_text(&self, view: u128) -> Term {
        finish(self.absorb([0; 2], view))
    }

    #[inline]
    pub fn binary(&self, bytes: &[u8]) -> Term {
        self.bytes(Tag::Binary as u64, bytes)
    }

    #[inline]
    fn scalar(&self, tag: Tag, small: u32, large: u64) -> Term {
        finish(self.absorb([0; 2], tag as u128 | u128::from(small) << 32 | u128::from(large) << 64))
    }

    #[inline(always)]
    fn bytes(&self, tag: u64, bytes: &[u8]) -> Term {
        if bytes.len() <= LONGEST_INLINE {
            let mut block = [0; 16];
            block[4..4 + bytes.len()].copy_from_slice(bytes);
            return self
                .inline_text(u128::from_le_bytes(block) | u128::from(tag | bytes.len() as u64));
        }
        let header = bytes.len() as u64 | tag << 48;
        let state = self.lengths.map(|key| header.wrapping_mul(key | 1));
        let state = self.round(state, bytes, 0);
        finish(if bytes.len() > ROUND_BYTES { self.later_rounds(state, bytes) } else { state })
    }

    #[inline(never)]
    fn later_rounds(&self, state: [u64; 2], bytes: &[u8]) -> [u64; 2] {
        let starts = (ROUND_BYTES..bytes.len()).step_by(ROUND_BYTES);
        starts.fold(state, |state, start| self.round(state, bytes, start))
    }

    /// Past the end, the last word is read again, which is safe because the length is hashed.
    /// So text of any usual length takes one round, and no branch that depends on it.
    #[inline(always)]
    fn round(&self, mut state: [u64; 2], bytes: &[u8], start: usize) -> [u64; 2] {
        let word = |at: usize| {
            let word = bytes[at.min(bytes.len() - 8)..].first_chunk().expect("8 bytes are left");
            u128::from(u64::from_le_bytes(*word))
        };
        for block in [start, start + 16, start + 32] {
            state = self.absorb(state, word(block) | word(block + 8) << 64);
        }
        state
    }

    #[inline(always)]
    fn absorb(&self, state: [u64; 2], block: u128) -> [u64; 2] {
        [fold(self.halves[0], state[0], block), fold(self.halves[1], state[1], block)]
    }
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
