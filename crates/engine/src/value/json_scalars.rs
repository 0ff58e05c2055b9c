//! Reading a JSON document that is one plain value, with no parser.

use jiter::Jiter;
use wide::u8x16;

use super::digits::first_word;
use super::fixed::Fixed;
use super::notation::Evidence;
use super::number::{json_as_fixed, plain_number};

/// The content of a JSON document that is a string with no escape in it.
#[inline(always)]
pub(crate) fn json_string(json: &[u8]) -> Option<&[u8]> {
    let [b'"', content @ .., b'"'] = json else { return None };
    stands_for_itself(content).then_some(content)
}

#[inline(always)]
pub(crate) fn json_boolean(json: &[u8]) -> Option<bool> {
    let (word, length) = (first_word(json), json.len());
    let is = |other: &[u8]| (word == first_word(other)) & (length == other.len());
    (is(b"true") | is(b"false")).then_some(length == 4)
}

/// For a JSON document that is a plain number.
#[inline(always)]
pub(crate) fn json_number(json: &[u8]) -> Option<Fixed> {
    let mut evidence = Evidence::default();
    plain_number(json, None, &mut evidence).filter(|_| evidence != Evidence::COMMA)
}

/// Also for one that is long, or has an exponent.
pub(super) fn any_json_number(json: &[u8]) -> Option<Fixed> {
    let is_valid = Jiter::new(json).next_number_bytes().is_ok_and(|it| it.len() == json.len());
    json_as_fixed(Some(json).filter(|_| is_valid)?)
}

/// Whether the inside of a JSON string has no escape, and nothing that would need one.
#[inline(always)]
fn stands_for_itself(content: &[u8]) -> bool {
    let Some(&last) = content.last_chunk() else {
        let words = [first_word(content), first_word(content.get(8..).unwrap_or_default())];
        return escapes_in(bytemuck::cast(words), content.len()) == 0;
    };
    let blocks = content.as_chunks().0.iter();
    blocks.fold(need_escapes(last), |found, &it| found | need_escapes(it)).to_bitmask() == 0
}

/// A bit for each of the first `length` of some `bytes` that a JSON string cannot hold as it is.
#[inline(always)]
pub(crate) fn escapes_in(bytes: u128, length: usize) -> u32 {
    need_escapes(bytes.to_le_bytes()).to_bitmask() & ((1 << length) - 1)
}

#[inline(always)]
fn need_escapes(bytes: [u8; 16]) -> u8x16 {
    let bytes = u8x16::from_array(bytes);
    let is_control = bytes.min(u8x16::splat(0x1f)).simd_eq(bytes);
    bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\')) | is_control
}
