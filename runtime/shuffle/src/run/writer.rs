use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use mrwasm_model::{Cancel, KIB, Reservation, Result, Span};

use super::blocks::{BlockWriter, HEADER_BYTES};
use super::cursor::{MAX_RECORD_HEADER, last_key_in, write_record};
use super::{Run, Scratch, Sizes};
use crate::Layout;
use crate::record::{Record, Records};
use crate::region::Region;

/// Larger blocks compress better and take fewer reads; smaller ones waste less where a range of
/// keys starts or ends inside one, and need less memory to merge.
const MEMORY_BLOCK_BYTES: usize = 8 * KIB;
const DISK_BLOCK_BYTES: usize = 24 * KIB;
const INDEX_BLOCK_BYTES: usize = 2 * KIB;
const TYPICAL_RECORD_HEADER: usize = 3;
/// Small runs get smaller blocks, so that their keys can still be divided evenly.
const MIN_BLOCKS_IN_MEMORY: usize = 512;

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
        let (data, index) = (BlockWriter::on_disk(scratch)?, BlockWriter::on_disk(scratch)?);
        Ok(Self::new(data, index, DISK_BLOCK_BYTES, None))
    }

    fn new(data: BlockWriter, index: BlockWriter, block_bytes: usize, reservation: Option<Reservation>) -> Self {
        Self { data, index, index_block: Vec::new(), block_bytes, sizes: Sizes::default(), reservation }
    }

    /// Writes all of `records`, of which there must be some.
    pub(crate) fn write(
        mut self,
        mut records: impl Records,
        layout: &Layout,
        cancel: &Cancel,
    ) -> Result<Run> {
        let mut block = Vec::with_capacity(self.block_bytes + KIB);
        let mut last_key = Vec::new();
        while let Some(first) = records.current() {
            cancel.check()?;
            let before = (self.sizes.records > 0).then_some(last_key.as_slice());
            let separator = separator(before, first.key, layout).to_vec();
            let bytes = self.fill_block(&mut records, &mut block, &mut last_key)?;
            let start = self.data.len();
            self.data.write(&block)?;
            self.add_to_index(&separator, start, bytes)?;
        }
        let last_key = last_key_in(&block);
        let last_group = separator(None, last_key.as_slice().into(), layout);
        self.add_to_index(last_group, self.data.len(), 0)?;
        self.finish()
    }

    /// Returns the size of the block's records, with their keys whole. Sets `last_key` if more may follow.
    fn fill_block(
        &mut self,
        records: &mut impl Records,
        block: &mut Vec<u8>,
        last_key: &mut Vec<u8>,
    ) -> Result<usize> {
        block.clear();
        let mut bytes = 0;
        while let Some(record) = records.current() {
            write_record(record, block);
            self.sizes.records += 1;
            self.sizes.longest_key = self.sizes.longest_key.max(record.key.len());
            bytes += record.key.len() + record.value.len() + TYPICAL_RECORD_HEADER;
            let is_full = bytes >= self.block_bytes;
            if is_full {
                record.key.bytes().clone_into(last_key);
            }
            records.advance()?;
            if is_full {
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

/// The shortest start of `key`'s group that is not below the group of the key before it.
fn separator<'a>(before: Option<&[u8]>, key: Span<'a>, layout: &Layout) -> &'a [u8] {
    let distinct_len = before.map_or(key.len(), |before| key.shared_prefix(before.into()) + 1);
    &key.bytes()[..distinct_len.min(layout.group_len(key))]
}
