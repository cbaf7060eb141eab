use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use mrwasm_model::{Cancel, KIB, Reservation, Result};

use super::blocks::{BlockWriter, HEADER_BYTES};
use super::cursor::{MAX_RECORD_HEADER, first_key_in, last_key_in, write_record};
use super::{Run, Scratch, Sizes};
use crate::Layout;
use crate::digit::DIGIT_BYTES;
use crate::record::{Record, Records, SAME_KEY};
use crate::region::Region;

/// Larger blocks compress better and take fewer reads; smaller ones waste less where a range of
/// keys starts or ends inside one, and need less memory to merge.
const MEMORY_BLOCK_BYTES: usize = 8 * KIB;
const DISK_BLOCK_BYTES: usize = 24 * KIB;
const INDEX_BLOCK_BYTES: usize = 2 * KIB;
/// This much of a run's first and last keys is enough to say where it starts and ends.
const BOUND_BYTES: usize = KIB;
const TYPICAL_RECORD_HEADER: usize = 3;
/// Small runs get smaller blocks, so that their keys can still be divided evenly.
const MIN_BLOCKS_IN_MEMORY: usize = 512;

/// While it is written, a record is also in its block and in the index, plain and compressed.
pub(crate) const COPIES_WHILE_WRITING: usize = 4;

/// Where a block is stored, and the size of its records.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct IndexEntry {
    start: u64,
    end: u64,
    pub bytes: u64,
}

impl IndexEntry {
    pub(crate) fn stretch(&self) -> Range<u64> {
        self.start..self.end
    }
}

pub(crate) struct RunWriter {
    data: BlockWriter,
    index: BlockWriter,
    index_block: Vec<u8>,
    block_bytes: usize,
    sizes: Sizes,
    reservation: Option<Reservation>,
}

impl RunWriter {
    /// A writer for `records` records of `bytes` bytes in all, if the budget can spare the room.
    pub(crate) fn in_memory(
        records: usize,
        bytes: usize,
        mut reservation: Reservation,
    ) -> Result<Option<Self>> {
        let expected = bytes + 4 * records;
        let overhead = MAX_RECORD_HEADER + HEADER_BYTES + size_of::<IndexEntry>();
        let at_most = 2 * bytes + (records + 1) * overhead;
        let data = Region::partly_used(at_most, expected)?;
        if !reservation.try_grow(data.footprint(expected)) {
            return Ok(None);
        }
        let data = BlockWriter::in_memory(data);
        let index = BlockWriter::in_memory(Region::partly_used(at_most, 0)?);
        let block_bytes = MEMORY_BLOCK_BYTES.min(expected / MIN_BLOCKS_IN_MEMORY);
        Ok(Some(Self::new(data, index, block_bytes, Some(reservation))))
    }

    pub(crate) fn on_disk(scratch: &Arc<Scratch>) -> Result<Self> {
        let (data, index) = (
            BlockWriter::on_disk(scratch)?,
            BlockWriter::on_disk(scratch)?,
        );
        Ok(Self::new(data, index, DISK_BLOCK_BYTES, None))
    }

    fn new(
        data: BlockWriter,
        index: BlockWriter,
        block_bytes: usize,
        reservation: Option<Reservation>,
    ) -> Self {
        Self {
            data,
            index,
            index_block: Vec::new(),
            block_bytes,
            sizes: Sizes::default(),
            reservation,
        }
    }

    /// Writes all of `records`, of which there must be some.
    pub(crate) fn write(
        mut self,
        mut records: impl Records,
        layout: &Layout,
        cancel: &Cancel,
    ) -> Result<Run> {
        let mut block = Vec::with_capacity(self.block_bytes + KIB);
        while let Some(first) = records.current() {
            cancel.check()?;
            let separator_len = self.separator_len(first, layout);
            let bytes = self.fill_block(&mut records, &mut block)?;
            let start = self.data.len();
            self.data.write(&block)?;
            self.add_to_index(&first_key_in(&block)[..separator_len], start, bytes)?;
        }
        let mut last_group = last_key_in(&block);
        last_group.truncate(layout.group_len(last_group.as_slice().into()));
        self.add_to_index(&upper_bound(last_group), self.data.len(), 0)?;
        self.finish()
    }

    /// How much of a block's first key it takes to tell its group from the one before.
    fn separator_len(&self, first: Record<'_>, layout: &Layout) -> usize {
        let group_len = layout.group_len(first.key);
        match first.divergence {
            _ if self.sizes.records == 0 => group_len.min(BOUND_BYTES),
            SAME_KEY => group_len,
            divergence => group_len.min(divergence * DIGIT_BYTES),
        }
    }

    /// Returns the size of the block's records, with their keys whole.
    fn fill_block(&mut self, records: &mut impl Records, block: &mut Vec<u8>) -> Result<usize> {
        block.clear();
        let mut bytes = 0;
        while let Some(record) = records.current() {
            write_record(record, block);
            self.sizes.records += 1;
            self.sizes.longest_key = self.sizes.longest_key.max(record.key.len());
            bytes += record.key.len() + record.value.len() + TYPICAL_RECORD_HEADER;
            records.advance()?;
            if bytes >= self.block_bytes {
                break;
            }
        }
        Ok(bytes)
    }

    fn add_to_index(&mut self, separator: &[u8], start: u64, bytes: usize) -> Result<()> {
        self.sizes.bytes += bytes as u64;
        self.sizes.largest_block = self.sizes.largest_block.max(bytes);
        if self.index_block.len() >= INDEX_BLOCK_BYTES {
            self.index.write(&self.index_block)?;
            self.index_block.clear();
        }
        let entry = IndexEntry {
            start,
            end: self.data.len(),
            bytes: bytes as u64,
        };
        let record = Record {
            key: separator.into(),
            value: bytemuck::bytes_of(&entry).into(),
            divergence: 1,
        };
        write_record(record, &mut self.index_block);
        Ok(())
    }

    fn finish(mut self) -> Result<Run> {
        self.index.write(&self.index_block)?;
        // In this order, so that the next run's data and index go on in the same two files.
        let index = self.index.finish()?;
        let data = self.data.finish()?;
        if let Some(reservation) = &mut self.reservation {
            let footprint = data.footprint() + index.footprint();
            reservation.shrink_to(footprint);
            reservation.grow_to(footprint)?;
        }
        Ok(Run {
            data,
            index,
            sizes: self.sizes,
            reservation: self.reservation,
        })
    }
}

/// `key` if it is short, and otherwise a short key just above it.
fn upper_bound(mut key: Vec<u8>) -> Vec<u8> {
    let mut places = BOUND_BYTES..key.len().saturating_sub(1);
    if let Some(at) = places.find(|&at| key[at] < u8::MAX) {
        key.truncate(at + 1);
        key[at] += 1;
    }
    key
}
