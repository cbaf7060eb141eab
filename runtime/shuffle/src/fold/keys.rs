//! A hash table that numbers keys as they first appear.
//!
//! It takes a few hundred keys at a time through several short loops, each of which prefetches for
//! the next. So cache misses overlap, and the common case of a known short key takes no branch.
//! Entries are in order of arrival, which puts the frequent keys side by side.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use foldhash::SharedSeed;
use foldhash::fast::SeedableRandomState;
use mrwasm_model::{Budget, Packed, Reservation, Result, Span, prefetch};

use super::accumulator::Cell;
use super::heap::{ByteStore, Heap};
use super::index::{Index, MAX_ENTRIES};
use crate::region::Region;

pub(crate) const CHUNK_ROWS: usize = 256;

/// An entry's first cell. A key of up to 15 bytes is held in it, below its length plus one. A
/// longer key is in the heap, and the tag is `LONG`, its hash and its place.
type Tag = Cell;
const INLINE_BYTES: usize = 15;
const LONG: u64 = 0xFF << 56;

static SEED: LazyLock<SharedSeed> = LazyLock::new(|| SharedSeed::from_u64(random_seed()));

fn random_seed() -> u64 {
    getrandom::u64().expect("the system has a source of randomness")
}

pub(crate) struct KeyTable {
    /// Each entry is a tag and then its owner's cells. Entry zero matches no key.
    pub(super) cells: Region<Cell>,
    pub(super) heap: Heap,
    stride: usize,
    len: usize,
    index: Index,
    hasher: SeedableRandomState,
    reservation: Reservation,
    /// The most entries and heap bytes that have been in use, and so are paged in.
    touched: (usize, usize),
    memory_limit: usize,
}

/// Row numbers within a chunk, gathered without a branch.
struct RowList {
    rows: [u8; CHUNK_ROWS],
    len: usize,
}

impl RowList {
    fn new() -> Self {
        let (rows, len) = ([0; CHUNK_ROWS], 0);
        Self { rows, len }
    }

    #[inline(always)]
    fn push_if(&mut self, condition: bool, row: usize) {
        self.rows[self.len % CHUNK_ROWS] = row as u8;
        self.len += condition as usize;
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = usize> {
        self.rows[..self.len].iter().map(|&row| row as usize)
    }
}

impl KeyTable {
    /// Each entry has `cells` cells for the owner, which start as zero.
    pub(crate) fn new(cells: usize, budget: &Arc<Budget>, memory_limit: usize) -> Result<Self> {
        Ok(Self {
            cells: Region::growing(memory_limit / size_of::<Cell>())?,
            heap: Heap::new(memory_limit)?,
            stride: 1 + cells,
            len: 0,
            index: Index::new(CHUNK_ROWS)?,
            hasher: SeedableRandomState::with_seed(random_seed(), &SEED),
            reservation: budget.holder("a hash table"),
            touched: (0, 0),
            memory_limit,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Makes room for some more keys and heap bytes, unless that takes too much memory.
    pub(crate) fn try_reserve(&mut self, keys: usize, heap_bytes: usize) -> Result<bool> {
        let entries = self.touched.0.max(1 + self.len + keys);
        let heap_bytes = self.touched.1.max(self.heap.len() + heap_bytes);
        let capacity = self
            .index
            .capacity()
            .max((self.len + keys).next_power_of_two());
        let needed = self.cells.footprint(entries * self.stride)
            + self.heap.footprint(heap_bytes)
            + Index::bytes_for(capacity);
        let more = needed.saturating_sub(self.reservation.bytes());
        if entries > MAX_ENTRIES
            || needed > self.memory_limit
            || more > 0 && !self.reservation.try_grow(more)
        {
            return Ok(false);
        }
        self.touched = (entries, heap_bytes);
        if capacity > self.index.capacity() {
            self.index = Index::new(capacity)?;
            self.reindex();
        }
        Ok(true)
    }

    fn reindex(&mut self) {
        const AHEAD: usize = 16;
        let (cells, mut slots) = (&*self.cells, self.index.slots());
        let hash_of = |entry: usize| {
            self.hasher
                .hash_one(without_place(cells[entry * self.stride]))
        };
        for entry in 1..=self.len {
            slots.prefetch(hash_of(self.len.min(entry + AHEAD)));
            slots.find_or_add(hash_of(entry), entry, |_| false);
        }
    }

    /// Sets `places` to where each row's entry starts in `cells`, adding those that are new. There
    /// can be [`CHUNK_ROWS`] rows, and room must have been reserved for them.
    #[inline(never)]
    pub(crate) fn look_up(
        &mut self,
        keys: &Packed,
        rows: Range<usize>,
        places: &mut [u32; CHUNK_ROWS],
    ) {
        let count = rows.len().min(CHUNK_ROWS);
        let key_at = |row: usize| keys.get(rows.start + row);
        let (cells, stride, hasher) = (&mut *self.cells, self.stride, self.hasher.clone());
        let mut slots = self.index.slots();

        let (mut tags, mut hashes) = ([0; CHUNK_ROWS], [0; CHUNK_ROWS]);
        let mut long_rows = RowList::new();
        for (row, key) in (0..count).zip(keys.rows(rows.clone())) {
            long_rows.push_if(key.len() > INLINE_BYTES, row);
            tags[row] = inline_tag(key);
            hashes[row] = hasher.hash_one(tags[row]);
            slots.prefetch(hashes[row]);
        }
        for row in long_rows.iter() {
            tags[row] = ((LONG | hasher.hash_one(key_at(row).bytes())) as Tag) << 64;
            hashes[row] = hasher.hash_one(tags[row]);
            slots.prefetch(hashes[row]);
        }

        for row in 0..count {
            places[row] = (slots.guess(hashes[row]) * stride) as u32;
            prefetch(cells, places[row] as usize);
        }
        // A long key's tag has no place yet, so it never matches here.
        let mut unsure_rows = RowList::new();
        for row in 0..count {
            unsure_rows.push_if(cells[places[row] as usize] != tags[row], row);
        }
        for row in long_rows.iter() {
            self.heap.prefetch(cells[places[row] as usize] as u64);
        }

        for row in unsure_rows.iter() {
            let (tag, key, heap) = (tags[row], key_at(row), &self.heap);
            let entry = slots.find_or_add(hashes[row], self.len + 1, |entry| {
                let held = cells[entry * stride];
                without_place(held) == tag && (!is_long(tag) || heap.get(held as u64).equals(key))
            });
            if entry > self.len {
                self.len = entry;
                let place = if is_long(tag) { self.heap.add(key) } else { 0 };
                cells[entry * stride] = tag | place as Tag;
            }
            places[row] = (entry * stride) as u32;
        }
    }

    /// Each key with its owner's cells, in order of arrival.
    #[inline]
    pub(crate) fn entries(&self) -> impl Iterator<Item = (Span<'_>, &[Cell])> {
        let (cells, stride) = (&*self.cells, self.stride);
        let bytes: &[u8] = bytemuck::cast_slice(cells);
        (1..=self.len).map(move |entry| {
            let (place, tag) = (entry * stride, cells[entry * stride]);
            let start = place * size_of::<Cell>();
            let key = match is_long(tag) {
                true => self.heap.get(tag as u64),
                false => Span::new(bytes, start..start + (tag >> 120) as usize - 1),
            };
            (key, &cells[place + 1..place + stride])
        })
    }

    pub(crate) fn clear(&mut self) {
        if self.len > 0 {
            self.cells[..(1 + self.len) * self.stride].fill(0);
            self.index.clear();
            self.heap.clear();
            self.len = 0;
        }
    }
}

#[cfg(target_endian = "big")]
compile_error!("a short key is read from its tag in place, which needs a little-endian machine");

/// The tag of a key that fits in one.
#[inline(always)]
fn inline_tag(key: Span<'_>) -> Tag {
    const MASKS: [Tag; INLINE_BYTES + 1] = {
        let mut masks = [0; INLINE_BYTES + 1];
        let mut len = 0;
        while len <= INLINE_BYTES {
            masks[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        masks
    };
    let len = key.len() % MASKS.len();
    Tag::from_le_bytes(key.window()) & MASKS[len] | (len as Tag + 1) << 120
}

#[inline(always)]
fn is_long(tag: Tag) -> bool {
    (tag >> 64) as u64 >= LONG
}

#[inline(always)]
fn without_place(tag: Tag) -> Tag {
    if is_long(tag) { tag >> 64 << 64 } else { tag }
}
