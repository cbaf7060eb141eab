//! Byte blocks stored end to end, each after a header.
//!
//! The header is three little-endian `u32`s: a CRC-32 of all that follows it in the block, the
//! stored length and the plain length. Equal lengths mean that the block is stored as it is;
//! otherwise it is one zstd frame. In memory, blocks are neither compressed nor checksummed.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

use mrwasm_model::{IoContext, Result};
use zstd::bulk::{Compressor, Decompressor};

use super::scratch::{Extent, Scratch};
use crate::region::Region;

pub(crate) const HEADER_BYTES: usize = 12;
/// How many blocks are stored as they are after one that did not compress well.
const BLOCKS_BETWEEN_TRIES: u32 = 31;

pub(crate) struct Blocks {
    storage: Storage,
    /// The stored length, which offsets refer to.
    pub len: u64,
    pub largest_block: usize,
}

enum Storage {
    Memory(Region<u8>),
    Disk(Extent),
}

struct Header {
    checksum: u32,
    stored_len: usize,
    plain_len: usize,
}

impl Header {
    fn to_bytes(&self) -> [u8; HEADER_BYTES] {
        let words = [self.checksum, self.stored_len as u32, self.plain_len as u32];
        bytemuck::cast(words.map(u32::to_le))
    }

    fn parse(bytes: &[u8]) -> Self {
        let words: [u32; 3] = bytemuck::pod_read_unaligned(&bytes[..HEADER_BYTES]);
        let [checksum, stored_len, plain_len] = words.map(u32::from_le);
        Self {
            checksum,
            stored_len: stored_len as usize,
            plain_len: plain_len as usize,
        }
    }
}

fn checksum(stored: &[u8], plain_len: usize) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&(stored.len() as u32).to_le_bytes());
    hasher.update(&(plain_len as u32).to_le_bytes());
    hasher.update(stored);
    hasher.finalize()
}

impl Blocks {
    /// Puts the block at `offset` in `block`, and returns the offset of the next.
    pub(crate) fn read<'a>(&'a self, offset: u64, block: &mut Cow<'a, [u8]>) -> Result<u64> {
        let start = offset + HEADER_BYTES as u64;
        let stored_len = match &self.storage {
            Storage::Memory(memory) => {
                let start = start as usize;
                let len = Header::parse(memory.slice(offset as usize..start)).stored_len;
                *block = Cow::Borrowed(memory.slice(start..start + len));
                len
            }
            Storage::Disk(extent) => self.read_from_disk(extent, offset, block.to_mut())?,
        };
        Ok(start + stored_len as u64)
    }

    fn read_from_disk(&self, extent: &Extent, offset: u64, plain: &mut Vec<u8>) -> Result<usize> {
        let mut header = [0; HEADER_BYTES];
        extent.read_at(&mut header, offset)?;
        let header = Header::parse(&header);
        if header.stored_len > header.plain_len || header.plain_len > self.largest_block {
            return Err(extent.damaged());
        }

        let read_checked = |stored: &mut [u8]| {
            extent.read_at(stored, offset + HEADER_BYTES as u64)?;
            let intact = checksum(stored, header.plain_len) == header.checksum;
            if intact {
                Ok(())
            } else {
                Err(extent.damaged())
            }
        };
        plain.reserve_exact(header.plain_len.saturating_sub(plain.len()));
        plain.resize(header.plain_len, 0);
        if header.stored_len == header.plain_len {
            read_checked(plain)?;
        } else {
            thread_local!(static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default());
            let mut stored = vec![0; header.stored_len];
            read_checked(&mut stored)?;
            DECOMPRESSOR
                .with_borrow_mut(|zstd| zstd.decompress_to_buffer(&stored, plain.as_mut_slice()))
                .map_err(|_| extent.damaged())?;
        }
        Ok(header.stored_len)
    }

    /// The memory that the blocks themselves take.
    pub(crate) fn footprint(&self) -> usize {
        match &self.storage {
            Storage::Memory(memory) => memory.footprint(self.len as usize),
            Storage::Disk(_) => 0,
        }
    }

    /// Frees the disk space now, rather than when the job ends.
    pub(crate) fn discard(&self) {
        if let Storage::Disk(extent) = &self.storage {
            extent.discard();
        }
    }

    /// Frees most of the space before `end`, knowing that it was done up to `done`.
    ///
    /// # Safety
    ///
    /// No block before `end` may be borrowed, now or later.
    pub(crate) unsafe fn release(&self, done: u64, end: u64) {
        match &self.storage {
            // SAFETY: the caller answers for it.
            Storage::Memory(memory) => unsafe { memory.release(done as usize, end as usize) },
            Storage::Disk(extent) => extent.release(done, end),
        }
    }
}

pub(crate) struct BlockWriter {
    blocks: Blocks,
    compressor: Option<Compressor<'static>>,
    compressed: Vec<u8>,
    blocks_until_next_try: u32,
}

impl BlockWriter {
    /// `memory` must have room for all the blocks and their headers.
    pub(crate) fn in_memory(memory: Region<u8>) -> Self {
        Self::new(Storage::Memory(memory), None)
    }

    pub(crate) fn on_disk(scratch: &Arc<Scratch>) -> Result<Self> {
        let compressor = scratch.zstd_level.map(Compressor::new).transpose();
        let compressor = compressor.cannot(|| "start zstd".to_string())?;
        let storage = Storage::Disk(scratch.start_extent()?);
        Ok(Self::new(storage, compressor))
    }

    fn new(storage: Storage, compressor: Option<Compressor<'static>>) -> Self {
        Self {
            blocks: Blocks {
                storage,
                len: 0,
                largest_block: 0,
            },
            compressor,
            compressed: Vec::new(),
            blocks_until_next_try: 0,
        }
    }

    /// The offset that the next block will have.
    pub(crate) fn len(&self) -> u64 {
        self.blocks.len
    }

    pub(crate) fn write(&mut self, plain: &[u8]) -> Result<()> {
        let is_compressed = self.try_compress(plain);
        let stored = if is_compressed {
            &self.compressed
        } else {
            plain
        };
        let mut header = Header {
            checksum: 0,
            stored_len: stored.len(),
            plain_len: plain.len(),
        };
        match &mut self.blocks.storage {
            Storage::Memory(memory) => {
                let room = &mut memory[self.blocks.len as usize..];
                room[..HEADER_BYTES].copy_from_slice(&header.to_bytes());
                room[HEADER_BYTES..][..stored.len()].copy_from_slice(stored);
            }
            Storage::Disk(extent) => {
                header.checksum = checksum(stored, plain.len());
                extent.append(&header.to_bytes())?;
                extent.append(stored)?;
            }
        }
        self.blocks.len += (HEADER_BYTES + stored.len()) as u64;
        self.blocks.largest_block = self.blocks.largest_block.max(plain.len());
        Ok(())
    }

    /// Fills `self.compressed`, if that saves at least a quarter.
    fn try_compress(&mut self, plain: &[u8]) -> bool {
        let Some(compressor) = &mut self.compressor else {
            return false;
        };
        if self.blocks_until_next_try > 0 {
            self.blocks_until_next_try -= 1;
            return false;
        }
        self.compressed.clear();
        self.compressed.reserve(plain.len());
        let result = compressor.compress_to_buffer(plain, &mut self.compressed);
        let worthwhile = result.is_ok_and(|len| len < plain.len() / 4 * 3);
        if !worthwhile {
            self.blocks_until_next_try = BLOCKS_BETWEEN_TRIES;
        }
        worthwhile
    }

    pub(crate) fn finish(mut self) -> Result<Blocks> {
        if let Storage::Disk(extent) = &mut self.blocks.storage {
            extent.seal()?;
        }
        Ok(self.blocks)
    }
}
