//! Gathers records and sorts them, a [digit](crate::digit) at a time.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use mrwasm_model::{Budget, Reservation, Result, Span, prefetch};

use crate::digit::{DIGIT_BYTES, digit, is_last};
use crate::record::{Record, Records, SAME_KEY};
use crate::region::Region;

/// Stands in for a record while it is sorted.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    /// The digit being sorted on. Once the entry is in its place, the record's divergence.
    digit: u64,
    offset: u32,
    key_len: u32,
}

const VALUE_LEN_BYTES: usize = size_of::<u32>();
const PREFETCH_DISTANCE: usize = 24;

/// Records fill the buffer from the front, as key, value length and value. Entries fill it from
/// the back, so that it holds as much as it can whatever their proportion.
pub(crate) struct SortBuffer {
    memory: Region<u8>,
    reservation: Reservation,
    record_bytes: usize,
    len: usize,
    has_values: bool,
}

impl SortBuffer {
    pub(crate) fn new(budget: &Arc<Budget>, capacity: usize, has_values: bool) -> Result<Self> {
        let capacity = capacity.next_multiple_of(size_of::<Entry>());
        Ok(Self {
            reservation: budget.reserve("the sort buffer", capacity)?,
            memory: Region::new(capacity)?,
            record_bytes: 0,
            len: 0,
            has_values,
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    fn cost(key: Span<'_>, value: Span<'_>) -> usize {
        key.len() + VALUE_LEN_BYTES + value.len() + size_of::<Entry>()
    }

    #[inline]
    fn entries_start(&self) -> usize {
        self.memory.len() - self.len * size_of::<Entry>()
    }

    /// Adds a record, unless the buffer is too full for it.
    #[inline(always)]
    #[must_use]
    pub(crate) fn try_push(&mut self, key: Span<'_>, value: Span<'_>) -> bool {
        let offset = self.record_bytes;
        let free = offset..self.entries_start();
        if Self::cost(key, value) > free.len() {
            return false;
        }
        let entry = Entry {
            digit: digit(key, 0),
            offset: offset as u32,
            key_len: key.len() as u32,
        };
        let entry_at = free.len() - size_of::<Entry>();
        let (room, entry_room) = self.memory[free].split_at_mut(entry_at);
        entry_room.copy_from_slice(bytemuck::bytes_of(&entry));
        key.copy_over(room);
        self.record_bytes += key.len();
        if self.has_values {
            let (len_room, value_room) = room[key.len()..].split_at_mut(VALUE_LEN_BYTES);
            len_room.copy_from_slice(&(value.len() as u32).to_ne_bytes());
            value.copy_over(value_room);
            self.record_bytes += VALUE_LEN_BYTES + value.len();
        }
        self.len += 1;
        true
    }

    /// Adds a record to an empty buffer, which grows if the record is larger than it.
    pub(crate) fn push_first(&mut self, key: Span<'_>, value: Span<'_>) -> Result<()> {
        let needed = Self::cost(key, value).next_multiple_of(size_of::<Entry>());
        if needed > self.memory.len() {
            self.reservation.grow_to(needed)?;
            self.memory = Region::new(needed)?;
        }
        assert!(self.try_push(key, value), "the buffer was not empty");
        Ok(())
    }

    /// Sorts the records and hands them out, leaving the buffer empty.
    pub(crate) fn drain_sorted(&mut self) -> SortedBuffer<'_> {
        let entries_start = self.entries_start();
        let (records, entries) = self.memory.split_at_mut(entries_start);
        let entries = bytemuck::cast_slice_mut(entries);
        sort(entries, records, self.has_values);
        self.len = 0;
        SortedBuffer {
            records,
            entries,
            has_values: self.has_values,
            bytes: std::mem::take(&mut self.record_bytes),
        }
    }
}

impl Entry {
    #[inline(always)]
    fn key(self, records: &[u8]) -> Span<'_> {
        let start = self.offset as usize;
        Span::new(records, start..start + self.key_len as usize)
    }

    #[inline(always)]
    fn prefetch(self, records: &[u8], position: usize) {
        let start = self.offset as usize + position * DIGIT_BYTES;
        prefetch(records, start);
        prefetch(records, start + 24);
    }
}

/// Entries whose keys agree before the digit at `position`.
struct Tie {
    entries: Range<usize>,
    position: usize,
    /// That of whichever entry turns out to be first.
    divergence: usize,
}

fn sort(entries: &mut [Entry], records: &[u8], stable: bool) {
    let mut ties = vec![Tie {
        entries: 0..entries.len(),
        position: 0,
        divergence: 1,
    }];
    while let Some(tie) = ties.pop() {
        if let Some(next) = ties.last() {
            let first_entries = entries[next.entries.clone()].iter().take(PREFETCH_DISTANCE);
            first_entries.for_each(|entry| entry.prefetch(records, next.position));
        }
        let tied = &mut entries[tie.entries.clone()];
        let position = match tie.position {
            0 => 0,
            from => load_next_digits(tied, records, from),
        };
        tied.sort_unstable_by_key(|entry| entry.digit);

        let mut start = tie.entries.start;
        let mut divergence = tie.divergence;
        for same in tied.chunk_by_mut(|a, b| a.digit == b.digit) {
            if same.len() == 1 {
                same[0].digit = divergence as u64;
            } else if is_last(same[0].digit) {
                settle_equal_keys(same, divergence, stable);
            } else {
                ties.push(Tie {
                    entries: start..start + same.len(),
                    position: position + 1,
                    divergence,
                });
            }
            start += same.len();
            divergence = position + 1;
        }
    }
}

/// Loads the first digit at or after `from` that is not the same in all, and returns its position.
fn load_next_digits(tied: &mut [Entry], records: &[u8], from: usize) -> usize {
    if !load_digits(tied, records, from) || is_last(tied[0].digit) {
        return from;
    }
    let known = (from + 1) * DIGIT_BYTES;
    let mut common = tied[0].key(records).skip(known);
    for entry in &tied[1..] {
        if common.len() < DIGIT_BYTES {
            break;
        }
        common = common.take(common.shared_prefix(entry.key(records).skip(known)));
    }
    let position = from + 1 + common.len() / DIGIT_BYTES;
    load_digits(tied, records, position);
    position
}

/// Returns whether they are all the same.
fn load_digits(tied: &mut [Entry], records: &[u8], position: usize) -> bool {
    let first = digit(tied[0].key(records), position);
    let mut differences = 0;
    for index in 0..tied.len() {
        if let Some(ahead) = tied.get(index + PREFETCH_DISTANCE) {
            ahead.prefetch(records, position);
        }
        let entry = &mut tied[index];
        entry.digit = digit(entry.key(records), position);
        differences |= entry.digit ^ first;
    }
    differences == 0
}

fn settle_equal_keys(same: &mut [Entry], divergence: usize, stable: bool) {
    if stable {
        same.sort_unstable_by_key(|entry| entry.offset);
    }
    for entry in same.iter_mut() {
        entry.digit = SAME_KEY as u64;
    }
    same[0].digit = divergence as u64;
}

pub(crate) struct SortedBuffer<'a> {
    records: &'a [u8],
    entries: &'a [Entry],
    has_values: bool,
    bytes: usize,
}

impl SortedBuffer<'_> {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Records for SortedBuffer<'_> {
    #[inline(always)]
    fn current(&self) -> Option<Record<'_>> {
        let entry = self.entries.first()?;
        let key = entry.key(self.records);
        let mut value = Span::default();
        if self.has_values {
            let len_at = entry.offset as usize + key.len();
            let start = len_at + VALUE_LEN_BYTES;
            let len: u32 = bytemuck::pod_read_unaligned(&self.records[len_at..start]);
            value = Span::new(self.records, start..start + len as usize);
        }
        Some(Record {
            key,
            value,
            divergence: entry.digit as usize,
        })
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        self.entries = &self.entries[1..];
        if let Some(ahead) = self.entries.get(PREFETCH_DISTANCE) {
            let offset = ahead.offset as usize;
            prefetch(self.records, offset);
            prefetch(self.records, offset + 63);
            prefetch(self.records, offset + ahead.key_len as usize);
        }
        Ok(())
    }
}
