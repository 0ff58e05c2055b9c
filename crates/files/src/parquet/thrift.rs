//! What footers and page headers share of compact Thrift.

/// Takes a number off the start of `bytes`. A signed one is doubled, with its sign in the lowest bit.
/// None here passes 32 bits.
pub(super) fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = 1 + bytes.iter().take(5).position(|byte| byte & 0x80 == 0)?;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

const BOOLEANS: [u8; 2] = [1, 2];
const BYTE: u8 = 3;
pub(super) const INTEGERS: [u8; 3] = [4, 5, 6];
pub(super) const BINARY: u8 = 8;
pub(super) const LIST: u8 = 9;
pub(super) const STRUCT: u8 = 12;

/// The bytes that are still to be read.
pub(super) struct Thrift<'f>(pub &'f [u8]);

impl Thrift<'_> {
    /// The number and the type of the field after the `last`. Both are 0 at the end of a struct.
    pub fn field(&mut self, last: u64) -> Option<(u64, u8)> {
        let byte = *self.0.split_off_first()?;
        Some(match (byte >> 4, byte & 15) {
            (_, 0) => (0, 0),
            (0, kind) => (Some(self.varint()? / 2).filter(|&it| it > 0)?, kind),
            (step, kind) => (last + u64::from(step), kind),
        })
    }

    pub fn list_length(&mut self) -> Option<u64> {
        match *self.0.split_off_first()? >> 4 {
            15 => self.varint(),
            short => Some(short.into()),
        }
    }

    /// Passes a value, in which so many more `levels` of structs may lie. It takes only what a schema
    /// holds, since the check of a schema's depth must never read bytes otherwise than the decoder.
    pub fn skip(&mut self, kind: u8, levels: usize) -> Option<()> {
        match kind {
            _ if BOOLEANS.contains(&kind) => Some(()),
            _ if INTEGERS.contains(&kind) => self.varint().map(drop),
            BYTE => self.0.split_off_first().map(drop),
            BINARY => {
                let length = usize::try_from(self.varint()?).ok()?;
                self.0.split_off(..length).map(drop)
            }
            STRUCT => {
                while let (1.., kind) = self.field(0)? {
                    self.skip(kind, levels.checked_sub(1)?)?;
                }
                Some(())
            }
            _ => None,
        }
    }

    /// As `skip`, for what follows a footer's schema: it has lists, and numbers of 64 bits.
    fn skip_with_lists(&mut self, kind: u8, levels: usize) -> Option<()> {
        match kind {
            _ if INTEGERS.contains(&kind) => {
                self.0.split_off(..=self.0.iter().position(|byte| byte & 0x80 == 0)?).map(drop)
            }
            LIST => {
                let (items, levels) = (self.0.first()? & 15, levels.checked_sub(1)?);
                let items = if BOOLEANS.contains(&items) { BYTE } else { items };
                (0..self.list_length()?).try_for_each(|_| self.skip_with_lists(items, levels))
            }
            STRUCT => {
                while let (1.., kind) = self.field(0)? {
                    self.skip_with_lists(kind, levels.checked_sub(1)?)?;
                }
                Some(())
            }
            _ => self.skip(kind, 0),
        }
    }

    pub fn varint(&mut self) -> Option<u64> {
        take_varint(&mut self.0)
    }
}

/// Whether a footer, which is itself in the clear, names the cipher of its columns.
pub(super) fn names_a_cipher(footer: &[u8]) -> bool {
    const ENCRYPTION_ALGORITHM: u64 = 8;
    let (mut thrift, mut last) = (Thrift(footer), 0);
    while let Some((number @ 1..=ENCRYPTION_ALGORITHM, kind)) = thrift.field(last) {
        if number == ENCRYPTION_ALGORITHM || thrift.skip_with_lists(kind, 12).is_none() {
            return (number, kind) == (ENCRYPTION_ALGORITHM, STRUCT);
        }
        last = number;
    }
    false
}

/// The footer less the newer fields of each column chunk, none of which a read needs.
///
/// One old writer has fields of its own under their numbers. Thrift has readers pass over a field of
/// the wrong type, but the decoder does not.
pub(super) fn without_newer_fields(footer: &[u8]) -> Option<Vec<u8>> {
    /// The row groups, their chunks, and a chunk's metadata.
    const PATH: [u64; 3] = [4, 1, 3];
    const FIRST_NEWER: u64 = 14;

    fn copy_struct(thrift: &mut Thrift, path: &[u64], out: &mut Vec<u8>) -> Option<()> {
        let mut last = 0;
        loop {
            let before = thrift.0;
            let taken = |thrift: &Thrift| &before[..before.len() - thrift.0.len()];
            let (number @ 1.., kind) = thrift.field(last)? else { break };
            if path.first() == Some(&number) {
                let structs = if kind == LIST { thrift.list_length()? } else { 1 };
                out.extend(taken(thrift));
                (0..structs).try_for_each(|_| copy_struct(thrift, &path[1..], out))?;
            } else {
                thrift.skip_with_lists(kind, 12)?;
                out.extend(
                    taken(thrift).iter().filter(|_| !path.is_empty() || number < FIRST_NEWER),
                );
            }
            last = number;
        }
        out.push(0);
        Some(())
    }
    let mut out = Vec::new();
    copy_struct(&mut Thrift(footer), &PATH, &mut out).map(|()| out)
}
