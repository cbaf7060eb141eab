//! Hadoop's framing for Snappy and LZ4.
//!
//! A block is its plain length, then chunks that come to that much, each a length and raw
//! compressed bytes. Lengths are 32 bits, big-endian.

use std::io::{self, BufRead, Read};

use mrwasm_model::{KIB, MIB};

/// Half of the buffer that Hadoop decodes a chunk in, which leaves room for one that grew.
const WRITTEN_BLOCK_BYTES: usize = 128 * KIB;
/// Hadoop's buffer can be configured, but this is far above what is usual.
const MAX_CHUNK_BYTES: usize = 16 * MIB;

pub(super) trait Raw {
    fn compress(&self, plain: &[u8]) -> io::Result<Vec<u8>>;

    /// Returns how much of `plain` was filled.
    fn decompress(&self, chunk: &[u8], plain: &mut [u8]) -> io::Result<usize>;
}

pub(super) struct Snappy;

impl Raw for Snappy {
    fn compress(&self, plain: &[u8]) -> io::Result<Vec<u8>> {
        Ok(snap::raw::Encoder::new().compress_vec(plain)?)
    }

    fn decompress(&self, chunk: &[u8], plain: &mut [u8]) -> io::Result<usize> {
        Ok(snap::raw::Decoder::new().decompress(chunk, plain)?)
    }
}

pub(super) struct Lz4;

impl Raw for Lz4 {
    fn compress(&self, plain: &[u8]) -> io::Result<Vec<u8>> {
        Ok(lz4_flex::block::compress(plain))
    }

    fn decompress(&self, chunk: &[u8], plain: &mut [u8]) -> io::Result<usize> {
        lz4_flex::block::decompress_into(chunk, plain).map_err(io::Error::other)
    }
}

pub(super) struct BlockReader<C, R> {
    codec: C,
    file: R,
    /// How much of the current block is still in the file.
    left_in_block: usize,
    plain: io::Cursor<Vec<u8>>,
}

impl<C: Raw, R: BufRead> BlockReader<C, R> {
    pub(super) fn new(codec: C, file: R) -> Self {
        Self {
            codec,
            file,
            left_in_block: 0,
            plain: io::Cursor::default(),
        }
    }

    fn read_length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.file.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes) as usize)
    }

    /// Returns false at the end of the file.
    fn next_chunk(&mut self) -> io::Result<bool> {
        while self.left_in_block == 0 {
            if self.file.fill_buf()?.is_empty() {
                return Ok(false);
            }
            self.left_in_block = self.read_length()?;
        }
        let len = self.read_length()?;
        if len > MAX_CHUNK_BYTES {
            return Err(io::Error::other("it is not in Hadoop's framing"));
        }
        let mut chunk = vec![0; len];
        self.file.read_exact(&mut chunk)?;
        let mut plain = vec![0; self.left_in_block.min(MAX_CHUNK_BYTES)];
        let len = self.codec.decompress(&chunk, &mut plain)?;
        plain.truncate(len);
        self.left_in_block -= len;
        self.plain = io::Cursor::new(plain);
        Ok(true)
    }
}

impl<C: Raw, R: BufRead> Read for BlockReader<C, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.plain.fill_buf()?.is_empty() && self.next_chunk()? {}
        self.plain.read(buffer)
    }
}

pub(super) fn write(codec: &impl Raw, plain: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
    for block in plain.chunks(WRITTEN_BLOCK_BYTES) {
        let chunk = codec.compress(block)?;
        let lengths = [block.len(), chunk.len()].map(|it| (it as u32).to_be_bytes());
        output.extend_from_slice(lengths.as_flattened());
        output.extend_from_slice(&chunk);
    }
    Ok(())
}
