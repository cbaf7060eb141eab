use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::slice;

use bytemuck::Pod;
use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};
use mrwasm_model::{Error, ErrorKind, KIB, MIB, Result, Size};

const PAGE: usize = 4 * KIB;
const HUGE_PAGE: usize = 2 * MIB;

/// A zeroed array mapped straight from the system.
///
/// Unlike the allocator's memory, it costs nothing until touched and is really given back when
/// dropped, so the budget's figures are the process's. Large ones use huge pages, which makes
/// both filling them and random access several times cheaper.
pub(crate) struct Region<T> {
    map: MmapRaw,
    len: usize,
    /// The bytes at the start that are in small pages; the rest are in huge ones.
    small_page_bytes: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Region<T> {
    /// For an array that will be used from end to end.
    pub(crate) fn new(len: usize) -> Result<Self> {
        Self::partly_used(len, len)
    }

    /// Room for `len` items, of which about `expected` will be touched.
    pub(crate) fn partly_used(len: usize, expected: usize) -> Result<Self> {
        let is_large = expected * size_of::<T>() >= HUGE_PAGE;
        Self::map(len, if is_large { 0 } else { usize::MAX })
    }

    /// For an array that is filled from the start, to an unknown length.
    pub(crate) fn growing(len: usize) -> Result<Self> {
        let could_be_large = len * size_of::<T>() >= 8 * HUGE_PAGE;
        Self::map(
            len,
            if could_be_large {
                HUGE_PAGE
            } else {
                usize::MAX
            },
        )
    }

    fn map(len: usize, small_page_bytes: usize) -> Result<Self> {
        let bytes = (len * size_of::<T>()).max(1);
        // The system aligns a mapping for huge pages if its length is a multiple of them.
        let bytes = bytes.next_multiple_of(if small_page_bytes < bytes {
            HUGE_PAGE
        } else {
            PAGE
        });
        let map = MmapOptions::new()
            .len(bytes)
            .no_reserve_swap()
            .map_anon()
            .map_err(|error| {
                let size = Size(bytes);
                let message =
                    format!("the system refused {size} of memory: {error}. Lower --memory.");
                Error::new(ErrorKind::OutOfMemory, message)
            })?;
        let map = MmapRaw::from(map);
        let small_page_bytes = small_page_bytes.min(bytes);
        #[cfg(target_os = "linux")]
        {
            use memmap2::Advice::{HugePage, NoHugePage};
            // Only hints, which a kernel without huge pages refuses.
            let _ = map.advise_range(NoHugePage, 0, small_page_bytes);
            let _ = map.advise_range(HugePage, small_page_bytes, bytes - small_page_bytes);
        }
        Ok(Self {
            map,
            len,
            small_page_bytes,
            item: PhantomData,
        })
    }

    /// Borrows these items alone, so that others can be [released](Self::release) meanwhile.
    #[inline]
    pub(crate) fn slice(&self, items: Range<usize>) -> &[T] {
        assert!(items.start <= items.end && items.end <= self.len);
        // SAFETY: the mapping is page-aligned, private and has room for `len` items, and any
        // bytes are a valid `Pod`.
        unsafe {
            slice::from_raw_parts(self.map.as_ptr().cast::<T>().add(items.start), items.len())
        }
    }

    /// The memory in use once the first `touched` items have been written.
    pub(crate) fn footprint(&self, touched: usize) -> usize {
        let bytes = touched * size_of::<T>();
        bytes.next_multiple_of(if bytes <= self.small_page_bytes {
            PAGE
        } else {
            HUGE_PAGE
        })
    }

    /// Gives back the whole huge pages before `end`, knowing that it was done up to `done`.
    ///
    /// # Safety
    ///
    /// They become zero, so nothing may be borrowing them.
    pub(crate) unsafe fn release(&self, done: usize, end: usize) {
        let [start, end] = [done, end].map(|items| items * size_of::<T>() / HUGE_PAGE * HUGE_PAGE);
        if start < end {
            // SAFETY: the caller answers for it. If it fails, the memory is freed later.
            let _ = unsafe {
                self.map
                    .unchecked_advise_range(UncheckedAdvice::DontNeed, start, end - start)
            };
        }
    }
}

impl<T: Pod> Deref for Region<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.slice(0..self.len)
    }
}

impl<T: Pod> DerefMut for Region<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `slice`, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(self.map.as_mut_ptr().cast(), self.len) }
    }
}
