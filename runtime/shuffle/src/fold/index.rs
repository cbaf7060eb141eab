use mrwasm_model::{Result, prefetch};
use wide::u32x4;

use crate::region::Region;

const ENTRY_BITS: u32 = 23;
const ENTRY_MASK: u32 = (1 << ENTRY_BITS) - 1;
pub(super) const MAX_ENTRIES: usize = ENTRY_MASK as usize;

/// Four slots, filled in order. A slot is zero, or some bits of a hash above an entry's number.
type Bucket = [u32; 4];

/// Finds entries, numbered from 1, by hash. At a few bytes for each, it stays in the cache long
/// after the entries themselves have outgrown it.
pub(super) struct Index {
    buckets: Region<Bucket>,
}

impl Index {
    /// `capacity` must be a power of two.
    pub(super) fn new(capacity: usize) -> Result<Self> {
        let buckets = Region::new(capacity / 2)?;
        Ok(Self { buckets })
    }

    /// The entries that it can take while it is at most half full.
    pub(super) fn capacity(&self) -> usize {
        2 * self.buckets.len()
    }

    pub(super) fn bytes_for(capacity: usize) -> usize {
        capacity / 2 * size_of::<Bucket>()
    }

    pub(super) fn clear(&mut self) {
        self.buckets.fill([0; 4]);
    }

    #[inline(always)]
    pub(super) fn slots(&mut self) -> Slots<'_> {
        Slots(&mut self.buckets)
    }
}

/// A borrow of the index, which lets a loop keep its bounds in registers.
pub(super) struct Slots<'a>(&'a mut [Bucket]);

impl Slots<'_> {
    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (hash >> 32) as usize & (self.0.len() - 1)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, hash: u64) {
        prefetch(self.0, self.home(hash));
    }

    /// Without a branch, the entry that most likely has this hash. It may be any entry, or zero.
    #[inline(always)]
    pub(super) fn guess(&self, hash: u64) -> usize {
        let bucket = &self.0[self.home(hash)];
        let hashes = u32x4::from_array(*bucket) & u32x4::splat(!ENTRY_MASK);
        let matches = hashes.simd_eq(u32x4::splat(hash as u32 & !ENTRY_MASK));
        (bucket[matches.to_bitmask().trailing_zeros() as usize % 4] & ENTRY_MASK) as usize
    }

    /// Returns the entry that `is_match` accepts or, having added it, `new_entry`.
    #[inline(always)]
    pub(super) fn find_or_add(
        &mut self,
        hash: u64,
        new_entry: usize,
        is_match: impl Fn(usize) -> bool,
    ) -> usize {
        let hash_bits = hash as u32 & !ENTRY_MASK;
        let mut at = self.home(hash);
        loop {
            let bucket = &mut self.0[at];
            let slots = u32x4::from_array(*bucket);
            let free = slots.simd_eq(u32x4::splat(0)).to_bitmask();
            let same_bits = (slots & u32x4::splat(!ENTRY_MASK)).simd_eq(u32x4::splat(hash_bits));
            let mut candidates = same_bits.to_bitmask() & !free;
            while candidates != 0 {
                let entry = (bucket[candidates.trailing_zeros() as usize] & ENTRY_MASK) as usize;
                if is_match(entry) {
                    return entry;
                }
                candidates &= candidates - 1;
            }
            if free != 0 {
                bucket[free.trailing_zeros() as usize] = hash_bits | new_entry as u32;
                return new_entry;
            }
            at = (at + 1) & (self.0.len() - 1);
        }
    }
}
