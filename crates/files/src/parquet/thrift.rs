//! What footers and page headers share of compact Thrift.

/// Takes a number off the start of `bytes`. A signed one is doubled, with its sign in the lowest bit.
/// None here passes 32 bits.
pub(super) fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = 1 + bytes.iter().take(5).position(|byte| byte & 0x80 == 0)?;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}
