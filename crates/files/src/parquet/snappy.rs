//! Raw snappy as a stream. The `snap` crate unpacks a block only whole.

use std::io::{self, BufRead, Read};

/// Compressors refer at most 64 KiB back, though the format would let them go further.
const WINDOW: usize = 64 << 10;

pub(super) struct Snappy<R> {
    packed: R,
    /// Bytes still to be unpacked, and those of them that the current literal holds.
    left: usize,
    literal: usize,
    /// The window, and after it what has not been read.
    unpacked: Vec<u8>,
    read: usize,
}

impl<R: BufRead> Snappy<R> {
    pub fn new(packed: R) -> io::Result<Snappy<R>> {
        let mut snappy = Snappy { packed, left: 0, literal: 0, unpacked: Vec::new(), read: 0 };
        for shift in (0..35).step_by(7) {
            let byte = snappy.number(1)?;
            snappy.left |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        Ok(snappy)
    }

    fn number(&mut self, bytes: usize) -> io::Result<usize> {
        let mut number = [0; 4];
        self.packed.read_exact(&mut number[..bytes]).map(|()| u32::from_le_bytes(number) as usize)
    }

    fn unpack_an_element(&mut self) -> io::Result<()> {
        let (start, corrupt) =
            (self.unpacked.len(), || io::Error::other("its snappy data is corrupt"));
        if self.literal > 0 {
            self.unpacked.resize(start + self.literal.min(WINDOW), 0);
            self.packed.read_exact(&mut self.unpacked[start..])?;
            self.literal -= self.unpacked.len() - start;
        } else {
            let tag = self.number(1)?;
            let (length, distance) = match tag & 3 {
                0 => {
                    self.literal =
                        1 + if tag >> 2 < 60 { tag >> 2 } else { self.number((tag >> 2) - 59)? };
                    return Ok(());
                }
                1 => (4 + (tag >> 2 & 7), tag >> 5 << 8 | self.number(1)?),
                2 => (1 + (tag >> 2), self.number(2)?),
                _ => (1 + (tag >> 2), self.number(4)?),
            };
            let from = start.checked_sub(distance).filter(|_| distance > 0).ok_or_else(corrupt)?;
            (from..from + length).for_each(|at| self.unpacked.push(self.unpacked[at]));
        }
        self.left = self.left.checked_sub(self.unpacked.len() - start).ok_or_else(corrupt)?;
        Ok(())
    }
}

impl<R: BufRead> Read for Snappy<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.read == self.unpacked.len() {
            self.unpacked.drain(..self.read.saturating_sub(WINDOW));
            self.read = self.unpacked.len();
            while self.left > 0 && self.unpacked.len() < 8 * WINDOW {
                self.unpack_an_element()?;
            }
        }
        let length = (&self.unpacked[self.read..]).read(buffer)?;
        self.read += length;
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        Snappy::new(packed).and_then(|mut it| it.read_to_end(&mut bytes)).ok().map(|_| bytes)
    }

    #[test]
    fn agrees_with_the_snap_crate() {
        let mut random = fastrand::Rng::with_seed(4);
        for length in [0, 1, 100, 3000, 1_200_000] {
            let mut bytes = Vec::new();
            while bytes.len() < length {
                let letters = random.choice([0, 2, 255]).unwrap();
                bytes.extend((0..random.usize(..=length / 9 + 1)).map(|_| random.u8(..=letters)));
            }
            let mut packed = snap::raw::Encoder::new().compress_vec(&bytes).unwrap();
            assert_eq!(unpack(&packed), Some(bytes));
            for _ in (0..300).take_while(|_| (100..10_000).contains(&length)) {
                let at = random.usize(2..packed.len());
                let sound = std::mem::replace(&mut packed[at], random.u8(..));
                let (ours, theirs) =
                    (unpack(&packed), snap::raw::Decoder::new().decompress_vec(&packed));
                assert!(theirs.is_err() || ours == theirs.ok());
                packed[at] = sound;
            }
        }
    }
}
