//! Output is compressed in pieces, each by the task that made it. In every one of these formats,
//! pieces that are laid end to end make a valid file.

use std::io::{self, Write};

use flate2::write::{GzEncoder, ZlibEncoder};
use lz4_flex::frame::{BlockSize, FrameEncoder, FrameInfo};
use mrwasm_model::{Compression, MIB};

use super::blocks::{self, Lz4, Snappy};

/// The usual 6 takes three times the memory, for a dictionary that is larger than a piece.
const XZ_PRESET: u32 = 3;

/// The memory that [`compress`] needs, where that is much.
pub(crate) fn compressor_bytes(compression: Compression) -> usize {
    match compression {
        Compression::Xz => 32 * MIB,
        Compression::Bzip2 => 8 * MIB,
        _ => 0,
    }
}

/// Adds one whole member, stream or frame to `output`.
pub(crate) fn compress(
    compression: Compression,
    plain: &[u8],
    output: &mut Vec<u8>,
) -> io::Result<()> {
    fn fed<W: Write>(mut encoder: W, plain: &[u8]) -> io::Result<W> {
        encoder.write_all(plain).and(Ok(encoder))
    }
    match compression {
        Compression::Gzip => fed(GzEncoder::new(output, Default::default()), plain)?.try_finish(),
        Compression::Deflate => {
            fed(ZlibEncoder::new(output, Default::default()), plain)?.try_finish()
        }
        Compression::Bzip2 => {
            let encoder = bzip2::write::BzEncoder::new(output, bzip2::Compression::best());
            fed(encoder, plain)?.try_finish()
        }
        Compression::Xz => {
            fed(liblzma::write::XzEncoder::new(output, XZ_PRESET), plain)?.try_finish()
        }
        Compression::Zstd => {
            let mut encoder = zstd::Encoder::new(output, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            fed(encoder, plain)?.do_finish()
        }
        Compression::Snappy => blocks::write(&Snappy, plain, output),
        Compression::Lz4 => blocks::write(&Lz4, plain, output),
        Compression::SnappyFrame => fed(snap::write::FrameEncoder::new(output), plain)?.flush(),
        Compression::Lz4Frame => {
            let frame = FrameInfo::new().block_size(BlockSize::Max256KB);
            let encoder = FrameEncoder::with_frame_info(frame.content_checksum(true), output);
            Ok(fed(encoder, plain)?.try_finish()?)
        }
    }
}
