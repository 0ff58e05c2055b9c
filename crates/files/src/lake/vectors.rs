//! Deletion vectors, which both formats store alike: a length, a roaring bitmap and a checksum.

use diffgate_support::Result;
use roaring::{RoaringBitmap, RoaringTreemap};

use super::corrupt;
use super::reach::Reach;

const PORTABLE: [u8; 4] = 1_681_511_377_u32.to_le_bytes();
/// Of Delta's first writers.
const NATIVE: [u8; 4] = 1_681_511_376_u32.to_le_bytes();

pub(super) struct Vector {
    pub place: Place,
    /// How many rows it deletes, going by the log.
    pub cardinality: u64,
}

pub(super) enum Place {
    Inline(Vec<u8>),
    InAFile { path: String, offset: u64 },
}

impl Vector {
    pub fn read(&self, reach: &Reach) -> Result<RoaringTreemap> {
        let checked = |bytes: &[u8]| {
            let positions = parse(bytes).filter(|it| it.len() == self.cardinality);
            positions.ok_or_else(|| corrupt("a deletion vector is not as its entry says"))
        };
        match &self.place {
            Place::Inline(bytes) => checked(bytes),
            Place::InAFile { path, offset } => {
                let object = reach.file(path)?.object;
                let start = offset.saturating_add(4);
                let length = object
                    .read(*offset..start)?
                    .iter()
                    .fold(0, |length, &byte| length << 8 | u64::from(byte));
                reach.hold(length.min(object.size) as usize)?;
                let bytes = object.read(start..start.saturating_add(length + 4))?;
                let (vector, checksum) = bytes.split_at(length as usize);
                match crc32fast::hash(vector).to_be_bytes() == checksum {
                    true => checked(vector).map_err(|error| error.at(&object.path)),
                    false => Err(object.unreadable(
                        "a deletion vector fails its checksum, so the file is corrupt",
                    )),
                }
            }
        }
    }
}

fn parse(bytes: &[u8]) -> Option<RoaringTreemap> {
    let (&magic, mut rest) = bytes.split_first_chunk()?;
    if magic == PORTABLE {
        return RoaringTreemap::deserialize_from(rest).ok();
    }
    // A count of bitmaps, and then each after its size.
    let from_bytes = if magic == NATIVE { u32::from_le_bytes } else { u32::from_be_bytes };
    let number = |rest: &mut &[u8]| rest.split_off(..4)?.try_into().ok().map(from_bytes);
    (from_bytes(magic) == u32::from_le_bytes(NATIVE)).then_some(())?;
    let bitmaps = (0..number(&mut rest)?).map(|high| {
        let size = number(&mut rest)? as usize;
        Some((high, RoaringBitmap::deserialize_from(rest.split_off(..size)?).ok()?))
    });
    bitmaps.collect::<Option<Vec<_>>>().map(RoaringTreemap::from_bitmaps)
}

#[cfg(test)]
mod tests {
    /// The inline example of Delta's protocol.
    #[test]
    fn the_first_layout_is_read() {
        let bytes = z85::decode("wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L").unwrap();
        assert_eq!(Vec::from_iter(super::parse(&bytes).unwrap()), [3, 4, 7, 11, 18, 29]);
    }
}
