//! Cuts a bzip2 file at its marks: 48 bits, at any offset, that start a block or end a stream.
//! Either can also occur by chance inside a block.

use std::io::{self, BufRead};

use mrwasm_model::MIB;

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
const MARK_BITS: usize = 48;
const CRC_BITS: usize = 32;
/// A block of 900,000 symbols, at the longest code of 20 bits each.
pub(super) const MAX_BLOCK_BITS: usize = 8 * 3 * MIB;

/// Whether a byte is the second that a mark touches, at any offset.
const MAY_BE_IN_MARK: [bool; 256] = {
    let (mut table, mut shift) = ([false; 256], 0);
    while shift < 8 {
        table[(BLOCK_MARK >> (32 + shift)) as u8 as usize] = true;
        table[(END_MARK >> (32 + shift)) as u8 as usize] = true;
        shift += 1;
    }
    table
};

/// Bits, the first of each byte highest.
#[derive(Clone, Default)]
pub(super) struct Bits {
    bytes: Vec<u8>,
    pub len: usize,
}

/// The 57 or more bits from `at`, as the highest of a number. There are zeros past the end.
fn bits_at(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at / 8..).unwrap_or_default();
    let word = rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 8];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    u64::from_be_bytes(word) << (at % 8)
}

impl Bits {
    fn extend(&mut self, bytes: &[u8], range: std::ops::Range<usize>) {
        for at in range.clone().step_by(MARK_BITS) {
            let count = MARK_BITS.min(range.end - at);
            self.push(bits_at(bytes, at) >> (64 - count), count);
        }
    }

    /// Adds the lowest `count` bits, from 1 to 56.
    fn push(&mut self, value: u64, count: usize) {
        let used = self.len % 8;
        let unfinished = self.bytes.pop_if(|_| used > 0).unwrap_or(0);
        let word = u64::from(unfinished) << 56 | value << (64 - used - count);
        self.bytes.extend_from_slice(&word.to_be_bytes());
        self.len += count;
        self.bytes.truncate(self.len.div_ceil(8));
    }

    pub(super) fn append(&mut self, other: &Bits) {
        self.extend(&other.bytes, 0..other.len);
    }
}

/// From one mark up to the next.
#[derive(Clone)]
pub(super) struct Piece {
    pub bits: Bits,
    /// How far into a byte of the file it starts.
    shift: usize,
    pub is_last: bool,
}

impl Piece {
    pub(super) fn is_block(&self) -> bool {
        bits_at(&self.bits.bytes, 0) >> 16 == BLOCK_MARK
    }

    /// A block's, or a whole stream's.
    pub(super) fn crc(&self) -> u32 {
        (bits_at(&self.bits.bytes, MARK_BITS) >> 32) as u32
    }

    /// A stream of this one block.
    pub(super) fn as_stream(&self) -> Vec<u8> {
        let mut stream = Bits {
            bytes: [b"BZh9", &self.bits.bytes[..]].concat(),
            len: 32 + self.bits.len,
        };
        stream.push(END_MARK, MARK_BITS);
        stream.push(self.crc().into(), CRC_BITS);
        stream.bytes
    }

    /// After the end of a stream comes the next one's header, or nothing.
    pub(super) fn check_end(&self) -> io::Result<()> {
        let padded = (self.shift + MARK_BITS + CRC_BITS).next_multiple_of(8) - self.shift;
        let header = (bits_at(&self.bits.bytes, padded) >> 32) as u32;
        match (self.bits.len.checked_sub(padded), self.is_last) {
            (Some(0), true) => Ok(()),
            (Some(32), false) if is_header(&header.to_be_bytes()) => Ok(()),
            (None, true) => Err(io::ErrorKind::UnexpectedEof.into()),
            (Some(_), true) if header >> 24 == u32::from(b'B') => {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            _ => Err(io::Error::other("something else follows a stream")),
        }
    }
}

fn is_header(bytes: &[u8]) -> bool {
    matches!(bytes, [b'B', b'Z', b'h', b'1'..=b'9', ..])
}

fn is_mark_at(bytes: &[u8], at: usize) -> bool {
    at + MARK_BITS <= 8 * bytes.len() && matches!(bits_at(bytes, at) >> 16, BLOCK_MARK | END_MARK)
}

pub(super) struct Pieces<R> {
    file: R,
    /// From the byte that the next piece starts in.
    buffer: Vec<u8>,
    /// `None` before the header is read.
    shift: Option<usize>,
    has_ended: bool,
}

impl<R: BufRead> Pieces<R> {
    pub(super) fn new(file: R) -> Self {
        Self {
            file,
            buffer: Vec::new(),
            shift: None,
            has_ended: false,
        }
    }

    pub(super) fn next(&mut self) -> io::Result<Option<Piece>> {
        if self.has_ended {
            return Ok(None);
        }
        let shift = self.shift.map_or_else(|| self.read_header(), Ok)?;
        let mark = self.find_mark(shift + MARK_BITS)?;
        let end = mark.unwrap_or(8 * self.buffer.len());
        let mut bits = Bits::default();
        bits.extend(&self.buffer, shift..end);
        self.buffer.drain(..end / 8);
        (self.shift, self.has_ended) = (Some(end % 8), mark.is_none());
        Ok(Some(Piece {
            bits,
            shift,
            is_last: self.has_ended,
        }))
    }

    fn read_header(&mut self) -> io::Result<usize> {
        let mut start = [0; 10];
        self.file.read_exact(&mut start)?;
        if !is_header(&start) || !is_mark_at(&start, 32) {
            return Err(io::Error::other("it has no bzip2 header"));
        }
        self.buffer.extend(&start[4..]);
        Ok(0)
    }

    /// `None` if the file ends first.
    fn find_mark(&mut self, mut from: usize) -> io::Result<Option<usize>> {
        loop {
            let (bytes, first) = (&self.buffer, from / 8);
            let second_bytes = bytes.iter().enumerate().skip(first + 1);
            let likely = second_bytes.filter(|&(_, &it)| MAY_BE_IN_MARK[it as usize]);
            let mut offsets = likely.flat_map(|(index, _)| 8 * (index - 1)..8 * index);
            if let Some(at) = offsets.find(|&at| at >= from && is_mark_at(bytes, at)) {
                return Ok(Some(at));
            }
            from = from.max((8 * bytes.len()).saturating_sub(MARK_BITS));
            if from > MAX_BLOCK_BITS {
                return Err(io::Error::other("a block is too long"));
            }
            let more = self.file.fill_buf()?;
            let len = more.len();
            self.buffer.extend_from_slice(more);
            self.file.consume(len);
            if len == 0 {
                return Ok(None);
            }
        }
    }
}
