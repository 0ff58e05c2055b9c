//! What a sorter can hold.

/// A record is held as bytes, so that its memory is known exactly and a spill is one write.
pub(crate) trait Record: Ord + Sized {
    fn encoded_len(&self) -> usize;

    fn encode(&self, block: &mut Vec<u8>);

    /// Takes one record off the front of `block`, or `None` at its end.
    fn decode(block: &mut &[u8]) -> Option<Self>;

    /// The records of `blocks`, which all belong to one bucket, in order.
    fn sort(blocks: &[&[u8]]) -> Vec<Self> {
        let mut records = Vec::new();
        for mut block in blocks.iter().copied() {
            records.extend(std::iter::from_fn(|| Self::decode(&mut block)));
        }
        records.sort_unstable();
        records
    }
}

/// The required methods of [`Record`], for a type that is plain old data.
macro_rules! plain_record {
    () => {
        #[inline]
        fn encoded_len(&self) -> usize {
            size_of::<Self>()
        }

        #[inline]
        fn encode(&self, block: &mut Vec<u8>) {
            block.extend_from_slice(bytemuck::bytes_of(self));
        }

        #[inline]
        fn decode(block: &mut &[u8]) -> Option<Self> {
            block.split_off(..size_of::<Self>()).map(bytemuck::pod_read_unaligned)
        }
    };
}
pub(crate) use plain_record;

/// Bytes of any length that were made from one row.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Blob {
    pub tag: u64,
    pub bytes: Vec<u8>,
    pub row: u64,
}

type BlobHeader = [u64; 3];

impl Record for Blob {
    fn encoded_len(&self) -> usize {
        size_of::<BlobHeader>() + self.bytes.len()
    }

    fn encode(&self, block: &mut Vec<u8>) {
        let header: BlobHeader = [self.tag, self.row, self.bytes.len() as u64];
        block.extend_from_slice(bytemuck::bytes_of(&header));
        block.extend_from_slice(&self.bytes);
    }

    fn decode(block: &mut &[u8]) -> Option<Blob> {
        let header = block.split_off(..size_of::<BlobHeader>())?;
        let [tag, row, length]: BlobHeader = bytemuck::pod_read_unaligned(header);
        Some(Blob { tag, row, bytes: block.split_off(..length as usize)?.to_vec() })
    }
}
