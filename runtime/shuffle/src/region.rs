use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;
use mrwasm_model::{Error, ErrorKind, KIB, MIB, Result, Size};

const PAGE: usize = 4 * KIB;
const HUGE_PAGE: usize = 2 * MIB;

/// A zeroed array mapped straight from the system.
///
/// Unlike the allocator's memory, it costs nothing until touched and is really given back when
/// dropped, so the budget's figures are the process's. Large ones use huge pages, which makes
/// both filling them and random access several times cheaper.
pub(crate) struct Region<T> {
    map: MmapMut,
    len: usize,
    page: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Region<T> {
    pub(crate) fn new(len: usize) -> Result<Self> {
        Self::partly_used(len, len)
    }

    /// Room for `len` items, of which about `expected` will be touched.
    pub(crate) fn partly_used(len: usize, expected: usize) -> Result<Self> {
        let is_large = expected * size_of::<T>() >= 2 * HUGE_PAGE;
        let page = if is_large { HUGE_PAGE } else { PAGE };
        let bytes = (len * size_of::<T>()).max(1).next_multiple_of(page);
        let map = MmapMut::map_anon(bytes).map_err(|error| {
            let size = Size(bytes);
            let message = format!("the system refused {size} of memory: {error}. Lower --memory.");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        #[cfg(target_os = "linux")]
        {
            use memmap2::Advice::{HugePage, NoHugePage};
            // Only a hint, which a kernel without huge pages refuses.
            let _ = map.advise(if is_large { HugePage } else { NoHugePage });
        }
        Ok(Self {
            map,
            len,
            page,
            item: PhantomData,
        })
    }

    /// The memory in use once the first `touched` items have been written.
    pub(crate) fn footprint(&self, touched: usize) -> usize {
        (touched * size_of::<T>()).next_multiple_of(self.page)
    }
}

impl<T: Pod> Deref for Region<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Region<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[..self.len * size_of::<T>()])
    }
}
