//! Sorted records, straight from memory or, for a bucket too large for that, merged from runs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::marker::PhantomData;
use std::mem;

use super::Record;
use super::blocks::{BlockFile, Link};
use crate::Result;
use crate::context::Context;

/// An ascending stream of records.
pub(crate) struct Sorted<'s, T> {
    /// Never empty before the end of the stream.
    ready: std::vec::IntoIter<T>,
    merge: Option<Box<Merge<'s, T>>>,
}

impl<T> From<Vec<T>> for Sorted<'_, T> {
    fn from(ascending: Vec<T>) -> Self {
        Sorted { ready: ascending.into_iter(), merge: None }
    }
}

impl<T: Record> Sorted<'_, T> {
    #[inline]
    pub fn peek(&self) -> Option<&T> {
        self.ready.as_slice().first()
    }

    #[inline]
    pub fn pop(&mut self) -> Result<Option<T>> {
        let record = self.ready.next();
        if self.ready.len() == 0 {
            self.refill()?;
        }
        Ok(record)
    }

    #[inline]
    pub fn pop_if(&mut self, wanted: impl FnOnce(&T) -> bool) -> Result<Option<T>> {
        if self.peek().is_some_and(wanted) { self.pop() } else { Ok(None) }
    }

    #[cold]
    fn refill(&mut self) -> Result<()> {
        if let Some(merge) = &mut self.merge {
            self.ready = merge.next_block()?.into_iter();
        }
        Ok(())
    }
}

/// Sorted runs on disk.
pub(super) struct Runs<'s, T> {
    context: Context<'s>,
    file: BlockFile,
    firsts: Vec<Link>,
    largest_block: usize,
    record: PhantomData<T>,
}

impl<'s, T: Record> Runs<'s, T> {
    pub fn new(context: Context<'s>) -> Runs<'s, T> {
        let file = BlockFile::new(context.storage);
        Runs { context, file, firsts: Vec::new(), largest_block: 1, record: PhantomData }
    }

    pub fn is_empty(&self) -> bool {
        self.firsts.is_empty()
    }

    pub fn add(&mut self, mut run: Sorted<T>) -> Result<()> {
        self.write(|| run.pop()).map(|first| self.firsts.push(first))
    }

    /// A block links to the one after it, so each is written once the next has its place.
    fn write(&mut self, mut next: impl FnMut() -> Result<Option<T>>) -> Result<Link> {
        let (mut first, mut held, mut block) = (Link::default(), None, Vec::new());
        loop {
            self.context.watch.check()?;
            while block.len() < self.context.storage.block_bytes
                && let Some(record) = next()?
            {
                record.encode(&mut block);
            }
            self.largest_block = self.largest_block.max(block.len());
            let ended = block.is_empty();
            let place = if ended { Link::default() } else { self.file.allot(block.len()) };
            match held.replace((place, mem::take(&mut block))) {
                Some((at, mut earlier)) => {
                    self.file.write(at, &mut earlier, place)?;
                    block = earlier;
                }
                None => first = place,
            }
            if ended {
                return Ok(first);
            }
        }
    }

    /// Merges as many runs at a time as leave a block and a record of each in the sort's memory.
    pub fn merge(mut self) -> Result<Sorted<'s, T>> {
        let fan_in = (self.context.storage.sort_bytes / self.largest_block / 2).max(2);
        while self.firsts.len() > fan_in {
            let mut longer = Runs::new(self.context);
            for group in self.firsts.chunks(fan_in) {
                let mut heads = Heads::new(&self.file, group)?;
                let first = longer.write(|| heads.pop(&self.file))?;
                longer.firsts.push(first);
            }
            self = longer;
        }
        let heads = Heads::new(&self.file, &self.firsts)?;
        let merge = Merge { context: self.context, file: self.file, heads };
        let mut sorted = Sorted { ready: Vec::new().into_iter(), merge: Some(Box::new(merge)) };
        sorted.refill()?;
        Ok(sorted)
    }
}

struct Merge<'s, T> {
    context: Context<'s>,
    file: BlockFile,
    heads: Heads<T>,
}

impl<T: Record> Merge<'_, T> {
    fn next_block(&mut self) -> Result<Vec<T>> {
        self.context.watch.check()?;
        let (mut records, mut bytes) = (Vec::new(), 0);
        while bytes < self.context.storage.block_bytes
            && let Some(record) = self.heads.pop(&self.file)?
        {
            bytes += record.encoded_len();
            records.push(record);
        }
        Ok(records)
    }
}

/// The next record of each of some runs.
struct Heads<T> {
    heap: BinaryHeap<Reverse<(T, usize)>>,
    readers: Vec<RunReader>,
}

impl<T: Record> Heads<T> {
    fn new(file: &BlockFile, firsts: &[Link]) -> Result<Heads<T>> {
        let mut heads = Heads { heap: BinaryHeap::new(), readers: Vec::new() };
        for (run, &rest) in firsts.iter().enumerate() {
            let mut reader = RunReader { rest, block: Vec::new(), read: 0 };
            heads.heap.extend(reader.next(file)?.map(|record| Reverse((record, run))));
            heads.readers.push(reader);
        }
        Ok(heads)
    }

    fn pop(&mut self, file: &BlockFile) -> Result<Option<T>> {
        let Some(mut least) = self.heap.peek_mut() else { return Ok(None) };
        let Reverse((record, run)) = &mut *least;
        Ok(Some(match self.readers[*run].next(file)? {
            Some(following) => mem::replace(record, following),
            None => std::collections::binary_heap::PeekMut::pop(least).0.0,
        }))
    }
}

struct RunReader {
    rest: Link,
    block: Vec<u8>,
    read: usize,
}

impl RunReader {
    fn next<T: Record>(&mut self, file: &BlockFile) -> Result<Option<T>> {
        if self.read == self.block.len() {
            self.block.clear();
            self.read = 0;
            file.read(&mut self.rest, &mut self.block)?;
        }
        let mut unread = &self.block[self.read..];
        let record = T::decode(&mut unread);
        self.read = self.block.len() - unread.len();
        Ok(record)
    }
}
