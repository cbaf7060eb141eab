use mrwasm_model::{Result, Span, prefetch};

use crate::region::Region;

/// Where some bytes are in a [`ByteStore`]: their offset, above their length.
pub(crate) type Place = u64;

/// Byte strings that are added one by one and dropped all at once.
pub(crate) trait ByteStore {
    fn bytes(&self) -> &[u8];

    /// Returns the offset that the value was put at.
    fn append(&mut self, value: Span<'_>) -> usize;

    #[inline]
    fn add(&mut self, value: Span<'_>) -> Place {
        (self.append(value) as Place) << 32 | value.len() as Place
    }

    #[inline]
    fn get(&self, place: Place) -> Span<'_> {
        let (offset, len) = ((place >> 32) as usize, place as u32 as usize);
        Span::new(self.bytes(), offset..offset + len)
    }
}

/// Holds one value: the latest replaces the one before. That is all that one cell needs.
#[derive(Clone, Default)]
pub(crate) struct Latest(Vec<u8>);

impl ByteStore for Latest {
    fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn append(&mut self, value: Span<'_>) -> usize {
        value.bytes().clone_into(&mut self.0);
        0
    }
}

/// A table's store. Its owner makes sure that there is room.
pub(crate) struct Heap {
    bytes: Region<u8>,
    len: usize,
}

impl Heap {
    pub(crate) fn new(capacity: usize) -> Result<Self> {
        let bytes = Region::growing(capacity)?;
        Ok(Self { bytes, len: 0 })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn footprint(&self, len: usize) -> usize {
        self.bytes.footprint(len)
    }

    #[inline]
    pub(crate) fn prefetch(&self, place: Place) {
        prefetch(&self.bytes, (place >> 32) as usize);
    }

    pub(crate) fn clear(&mut self) {
        self.len = 0;
    }
}

impl ByteStore for Heap {
    #[inline]
    fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    fn append(&mut self, value: Span<'_>) -> usize {
        value.copy_over(&mut self.bytes[self.len..]);
        self.len += value.len();
        self.len - value.len()
    }
}
