//! An object as `Read` and `Seek`, for decoders that want those.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use bytes::{Buf, Bytes};

use super::Object;

const LOCAL_STEP: u64 = 256 << 10;
const REMOTE_STEP: u64 = 4 << 20;

#[derive(Clone)]
pub(crate) struct Stream<'o> {
    object: &'o Object,
    position: u64,
    /// From `position` on.
    ahead: Bytes,
}

impl<'o> Stream<'o> {
    /// The most that it holds.
    pub const LARGEST_STEP: usize = REMOTE_STEP as usize;

    pub fn new(object: &'o Object, position: u64) -> Stream<'o> {
        Stream { object, position, ahead: Bytes::new() }
    }

    pub fn position(&self) -> u64 {
        self.position
    }
}

impl BufRead for Stream<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.ahead.is_empty() {
            let object = self.object;
            let step = object.remote().map_or(LOCAL_STEP, |_| REMOTE_STEP);
            let read = object
                .workspace
                .watch()
                .check()
                .and_then(|()| object.read_up_to(self.position, step));
            self.ahead = read.map_err(io::Error::other)?;
        }
        Ok(&self.ahead)
    }

    fn consume(&mut self, length: usize) {
        self.ahead.advance(length);
        self.position += length as u64;
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl Seek for Stream<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.object.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        let target = target.ok_or(io::ErrorKind::InvalidInput)?;
        match target.checked_sub(self.position).filter(|&step| step <= self.ahead.len() as u64) {
            Some(step) => self.consume(step as usize),
            None => (self.position, self.ahead) = (target, Bytes::new()),
        }
        Ok(target)
    }
}
