use std::borrow::Cow;
use std::sync::Arc;

use mrwasm_model::{KIB, Result};

use super::Scratch;
use super::blocks::{BlockWriter, Blocks};

const BLOCK_BYTES: usize = 256 * KIB;

/// Sets bytes aside on disk, in the same checked blocks as spilled runs.
pub struct SpoolWriter(BlockWriter);

impl SpoolWriter {
    pub fn new(scratch: &Arc<Scratch>) -> Result<Self> {
        BlockWriter::on_disk(scratch).map(Self)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let mut blocks = bytes.chunks(BLOCK_BYTES);
        blocks.try_for_each(|block| self.0.write(block))
    }

    pub fn finish(self) -> Result<Spool> {
        self.0.finish().map(Spool)
    }
}

pub struct Spool(Blocks);

impl Spool {
    /// Gives `sink` the bytes that were written, and frees their space.
    pub fn drain(self, mut sink: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut block = Cow::default();
        let mut offset = 0;
        while offset < self.0.len {
            offset = self.0.read(offset, &mut block)?;
            sink(&block)?;
        }
        self.0.discard();
        Ok(())
    }
}
