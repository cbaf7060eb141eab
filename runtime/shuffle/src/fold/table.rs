//! A hash table that folds rows as they arrive.
//!
//! It works on a few hundred rows at a time, in three loops: hash and prefetch, find each slot,
//! then fold a column at a time. So cache misses overlap, and no loop branches on a type.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use foldhash::SharedSeed;
use foldhash::quality::SeedableRandomState;
use mrwasm_model::prefetch;
use mrwasm_model::{Budget, Column, Fold, Kind, Packed, Reservation, Result, Span, Value, Values};

use super::accumulator::{Accumulator, Cell};
use crate::region::Region;

const CHUNK_ROWS: usize = 256;
const INITIAL_SLOTS: usize = 2 * CHUNK_ROWS;

/// A slot's first cell. Zero is an empty slot. A key of up to 15 bytes is held in it, below its
/// length plus one. A longer key is in the heap, and the tag is `LONG`, its hash and its place.
type Tag = Cell;
const INLINE_BYTES: usize = 15;
const LONG: u64 = 0xFF << 56;

static SEED: LazyLock<SharedSeed> = LazyLock::new(|| SharedSeed::from_u64(random_seed()));

fn random_seed() -> u64 {
    getrandom::u64().expect("the system has a source of randomness")
}

pub(crate) struct FoldTable {
    accumulators: Vec<Accumulator>,
    /// Each slot is a tag and then a cell for each accumulator.
    cells: Region<Cell>,
    slots: usize,
    len: usize,
    heap: Vec<u8>,
    hasher: SeedableRandomState,
    reservation: Reservation,
    memory_limit: usize,
}

impl FoldTable {
    pub(crate) const CHUNK_ROWS: usize = CHUNK_ROWS;

    pub(crate) fn new(
        accumulators: &[Accumulator],
        budget: &Arc<Budget>,
        memory_limit: usize,
    ) -> Result<Self> {
        let cells = INITIAL_SLOTS * (1 + accumulators.len());
        Ok(Self {
            accumulators: accumulators.to_vec(),
            reservation: budget.reserve("the fold table", cells * size_of::<Cell>())?,
            cells: Region::new(cells)?,
            slots: INITIAL_SLOTS,
            len: 0,
            heap: Vec::new(),
            hasher: SeedableRandomState::with_seed(random_seed(), &SEED),
            memory_limit,
        })
    }

    #[inline]
    fn stride(&self) -> usize {
        1 + self.accumulators.len()
    }

    /// Folds up to [`Self::CHUNK_ROWS`] rows, unless the table cannot grow to hold them.
    pub(crate) fn try_fold(
        &mut self,
        keys: &Packed,
        values: &[Column],
        rows: Range<usize>,
    ) -> Result<bool> {
        let packed_values = values.iter().filter_map(|column| match &column.values {
            Values::Packed(packed) => Some(packed),
            _ => None,
        });
        let packed = packed_values.chain([keys]);
        let heap_bytes = packed.map(|packed| packed.bytes_in(rows.clone())).sum();
        if !self.make_room(rows.len())? || !self.make_heap_room(heap_bytes) {
            return Ok(false);
        }

        let mut slots = [0; CHUNK_ROWS];
        let slots = &mut slots[..rows.len()];
        self.find_slots(keys, rows.clone(), slots);
        for (index, column) in values.iter().enumerate() {
            self.fold_column(index, column, rows.clone(), slots);
        }
        Ok(true)
    }

    /// Sets `slots` to the position in `cells` of each row's slot, adding those that are new.
    fn find_slots(&mut self, keys: &Packed, rows: Range<usize>, slots: &mut [u32]) {
        let stride = self.stride();
        let cells = &mut *self.cells;
        let mut tags = [0; CHUNK_ROWS];
        for ((key, tag), slot) in keys.rows(rows.clone()).zip(&mut tags).zip(&mut *slots) {
            *tag = tag_for(key, &self.hasher);
            let home = home_slot(*tag, self.slots, &self.hasher) * stride;
            prefetch(cells, home);
            *slot = home as u32;
        }

        for ((row, &tag), slot) in rows.zip(&tags).zip(slots) {
            let mut at = *slot as usize;
            while cells[at] != tag {
                let held = cells[at];
                if held == 0 {
                    cells[at] = store_key(tag, keys.get(row), &mut self.heap);
                    self.len += 1;
                    break;
                }
                let same_hash = is_long(tag) && held >> 64 == tag >> 64;
                if same_hash && *long_key(held, &self.heap) == *keys.get(row) {
                    break;
                }
                at = next_slot(at, stride, cells.len());
            }
            *slot = at as u32;
        }
    }

    fn fold_column(&mut self, index: usize, column: &Column, rows: Range<usize>, slots: &[u32]) {
        let accumulator = self.accumulators[index];
        let cells = &mut self.cells[1 + index..];
        let heap = &mut self.heap;
        let mut absorb = |accumulator: Accumulator, slot: u32, value: Value<'_>| {
            accumulator.absorb(&mut cells[slot as usize], accumulator.lift(value), heap);
        };
        match &column.values {
            // The same call with constants, from which the compiler makes a loop without branches.
            Values::Ints(ints) if accumulator.is_int_sum() && column.nulls.is_empty() => {
                const INT_SUM: Accumulator = Accumulator::new(Fold::Sum, Kind::Int);
                for (&slot, &int) in slots.iter().zip(&ints[rows]) {
                    absorb(INT_SUM, slot, Value::Int(int));
                }
            }
            _ => {
                for (&slot, row) in slots.iter().zip(rows) {
                    absorb(accumulator, slot, column.get(row));
                }
            }
        }
    }

    fn try_reserve(&mut self, bytes: usize) -> bool {
        self.reservation.bytes() + bytes <= self.memory_limit && self.reservation.try_grow(bytes)
    }

    fn release(&mut self, bytes: usize) {
        self.reservation.shrink_to(self.reservation.bytes() - bytes);
    }

    fn make_room(&mut self, new_keys: usize) -> Result<bool> {
        if self.len + new_keys <= self.slots / 2 {
            return Ok(true);
        }
        let old_bytes = size_of_val(&*self.cells);
        if !self.try_reserve(2 * old_bytes) {
            return Ok(false);
        }
        let doubled = Region::new(2 * self.cells.len())?;
        let old = std::mem::replace(&mut self.cells, doubled);
        self.slots *= 2;
        let stride = self.stride();
        let cells = &mut *self.cells;
        for slot in old.chunks_exact(stride).filter(|slot| slot[0] != 0) {
            let mut at = home_slot(slot[0], self.slots, &self.hasher) * stride;
            while cells[at] != 0 {
                at = next_slot(at, stride, cells.len());
            }
            cells[at..at + stride].copy_from_slice(slot);
        }
        self.release(old_bytes);
        Ok(true)
    }

    fn make_heap_room(&mut self, bytes: usize) -> bool {
        let (needed, old_capacity) = (self.heap.len() + bytes, self.heap.capacity());
        if needed <= old_capacity {
            return true;
        }
        let capacity = needed.next_power_of_two();
        if !self.try_reserve(capacity) {
            return false;
        }
        self.heap.reserve_exact(capacity - self.heap.len());
        self.release(old_capacity);
        true
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Empties the table, giving `sink` each key with its partial states as a record.
    pub(crate) fn drain(
        &mut self,
        mut sink: impl FnMut(Span<'_>, Span<'_>) -> Result<()>,
    ) -> Result<()> {
        let stride = self.stride();
        let mut record = Vec::new();
        for slot in self.cells.chunks_exact_mut(stride) {
            let tag = slot[0];
            if tag == 0 {
                continue;
            }
            record.clear();
            if is_long(tag) {
                long_key(tag, &self.heap).append_to(&mut record);
            } else {
                record.extend_from_slice(&tag.to_le_bytes());
                record.truncate((tag >> 120) as usize - 1);
            }
            let key_len = record.len();
            for (accumulator, &cell) in self.accumulators.iter().zip(&slot[1..]) {
                accumulator.partial(cell, &self.heap).write(&mut record);
            }
            let len = record.len();
            record.extend_from_slice(&[0; 64]);
            sink(
                Span::new(&record, 0..key_len),
                Span::new(&record, key_len..len),
            )?;
            slot.fill(0);
        }
        self.len = 0;
        self.heap.clear();
        Ok(())
    }
}

#[inline(always)]
fn tag_for(key: Span<'_>, hasher: &SeedableRandomState) -> Tag {
    const MASKS: [Tag; INLINE_BYTES + 1] = {
        let mut masks = [0; INLINE_BYTES + 1];
        let mut len = 0;
        while len <= INLINE_BYTES {
            masks[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        masks
    };
    match MASKS.get(key.len()) {
        Some(mask) => Tag::from_le_bytes(key.window()) & mask | (key.len() as Tag + 1) << 120,
        // No stored key has this place, so such a tag never equals one in the table.
        None => ((LONG | hasher.hash_one(key.bytes())) as Tag) << 64,
    }
}

#[inline(always)]
fn is_long(tag: Tag) -> bool {
    (tag >> 64) as u64 >= LONG
}

/// Taken from the hash's top bits, so that doubling the table moves keys in order.
#[inline(always)]
fn home_slot(tag: Tag, slots: usize, hasher: &SeedableRandomState) -> usize {
    let without_place = if is_long(tag) { tag >> 64 << 64 } else { tag };
    (hasher.hash_one(without_place) >> (slots.leading_zeros() + 1)) as usize
}

#[inline(always)]
fn next_slot(at: usize, stride: usize, end: usize) -> usize {
    if at + stride == end { 0 } else { at + stride }
}

fn store_key(tag: Tag, key: Span<'_>, heap: &mut Vec<u8>) -> Tag {
    if !is_long(tag) {
        return tag;
    }
    let place = (heap.len() as Tag) << 32 | key.len() as Tag;
    heap.extend_from_slice(&key);
    tag | place
}

#[inline]
fn long_key(tag: Tag, heap: &[u8]) -> Span<'_> {
    let (start, len) = ((tag >> 32) as u32 as usize, tag as u32 as usize);
    Span::new(heap, start..start + len)
}
