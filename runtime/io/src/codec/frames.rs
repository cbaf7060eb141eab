//! LZ4's and Snappy's own frame formats. Both libraries take some cuts for the end of the file.

use std::io::{self, BufRead, ErrorKind, Read};

pub(super) const LZ4_MAGIC: [u8; 4] = [0x04, 0x22, 0x4D, 0x18];
pub(super) const SNAPPY_MAGIC: [u8; 4] = [0xFF, 0x06, 0x00, 0x00];
/// Stands for `UnexpectedEof`, which they would swallow.
pub(super) const CUT_SHORT: ErrorKind = ErrorKind::ConnectionAborted;

pub(super) fn lz4(file: impl BufRead) -> impl Read {
    Lz4Frames {
        decoder: lz4_flex::frame::FrameDecoder::new(NeverEnding(file)),
        has_ended: false,
    }
}

pub(super) fn snappy(file: impl BufRead) -> impl Read {
    snap::read::FrameDecoder::new(EndingBetweenFields(file))
}

struct Lz4Frames<R: Read> {
    decoder: lz4_flex::frame::FrameDecoder<NeverEnding<R>>,
    has_ended: bool,
}

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !buffer.is_empty() {
            match self.decoder.read(buffer)? {
                // The end of one frame.
                0 => self.has_ended = self.decoder.get_mut().0.fill_buf()?.is_empty(),
                read => return Ok(read),
            }
        }
        Ok(0)
    }
}

struct NeverEnding<R>(R);

impl<R: Read> Read for NeverEnding<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(CUT_SHORT.into()),
            read => Ok(read),
        }
    }
}

/// Snappy's format has no end mark, so the file may end where a header would start.
struct EndingBetweenFields<R>(R);

impl<R: BufRead> Read for EndingBetweenFields<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }

    fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        match self.0.fill_buf()?.is_empty() {
            true => self.0.read_exact(buffer),
            false => NeverEnding(&mut self.0).read_exact(buffer),
        }
    }
}
