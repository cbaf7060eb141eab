//! Records within a block.
//!
//! A record is three LEB128 numbers (the length of its key's new part, the length of its value,
//! and its divergence), then that part and the value. The new part is the key from the digit at
//! which it diverges; in a block's first record, it is the whole key.

use std::borrow::Cow;
use std::ops::Range;

use mrwasm_model::{Result, Span, prefetch};

use super::Blocks;
use crate::digit::DIGIT_BYTES;
use crate::record::{Record, Records, SAME_KEY};

/// The most that a record takes beyond its key and value.
pub(crate) const MAX_RECORD_HEADER: usize = 15;

/// How much of its key a record takes from the one before, whose key has `len_before` bytes.
#[inline(always)]
fn kept_len(divergence: usize, len_before: usize) -> usize {
    let kept = divergence.wrapping_sub(1).wrapping_mul(DIGIT_BYTES);
    std::hint::select_unpredictable(divergence == SAME_KEY, len_before, kept)
}

#[inline(always)]
pub(crate) fn write_record(record: Record<'_>, block: &mut Vec<u8>) {
    let kept = if block.is_empty() {
        0
    } else {
        kept_len(record.divergence, record.key.len())
    };
    let new_part = record.key.skip(kept);
    let header = [new_part.len(), record.value.len(), record.divergence];
    if header[0] | header[1] | header[2] < 0x80 {
        block.extend_from_slice(&header.map(|number| number as u8));
    } else {
        for mut number in header {
            while number >= 0x80 {
                block.push(number as u8 | 0x80);
                number >>= 7;
            }
            block.push(number as u8);
        }
    }
    new_part.append_to(block);
    if !record.value.is_empty() {
        record.value.append_to(block);
    }
}

/// Returns a record's three numbers, and where its key's new part starts.
#[inline(always)]
fn read_header(block: &[u8], at: usize) -> ([usize; 3], usize) {
    let short: [u8; 3] = *block[at..].first_chunk().expect("a record has a header");
    if short[0] | short[1] | short[2] < 0x80 {
        return (short.map(usize::from), at + 3);
    }
    read_long_header(block, at)
}

#[inline(never)]
fn read_long_header(block: &[u8], mut at: usize) -> ([usize; 3], usize) {
    let header = [(); 3].map(|()| {
        let len = 1 + block[at..].iter().take_while(|&&byte| byte >= 0x80).count();
        at += len;
        let add = |number, byte: &u8| number << 7 | *byte as usize & 0x7F;
        block[at - len..at].iter().rev().fold(0, add)
    });
    (header, at)
}

pub(crate) fn first_key_in(block: &[u8]) -> &[u8] {
    let ([len, ..], at) = read_header(block, 0);
    &block[at..at + len]
}

pub(crate) fn last_key_in(block: &[u8]) -> Vec<u8> {
    let (mut key, mut next) = (Vec::new(), 0);
    while next < block.len() {
        let ([new_len, value_len, divergence], at) = read_header(block, next);
        key.truncate(kept_len(divergence, key.len()));
        key.extend_from_slice(&block[at..at + new_len]);
        next = at + new_len + value_len;
    }
    key
}

/// Says whether a key comes before some point in the merged order.
pub(crate) type IsBefore<'a> = Box<dyn Fn(&[u8]) -> bool + Send + 'a>;

/// Reads the records in a stretch of blocks.
pub(crate) struct Cursor<'a> {
    block: Cow<'a, [u8]>,
    /// Starts with the current key, and is longer so that a [`Span`] can read past it.
    key: Vec<u8>,
    key_len: usize,
    /// Where the current value is in the block. The next record follows it.
    value: Range<usize>,
    /// `None` once the stream has ended.
    divergence: Option<usize>,
    /// Up to where in the block records are sure to be wanted.
    surely_wanted: usize,
    blocks: &'a Blocks,
    unread: Range<u64>,
    is_wanted: Option<IsBefore<'a>>,
}

impl<'a> Cursor<'a> {
    pub(crate) fn whole(blocks: &'a Blocks) -> Result<Self> {
        Self::new(blocks, 0..blocks.len, None, None)
    }

    /// Reads from `start`, which must lie in the stretch's first block or at its end, to `end`,
    /// which must lie in the last.
    pub(crate) fn new(
        blocks: &'a Blocks,
        stretch: Range<u64>,
        start: Option<IsBefore<'a>>,
        end: Option<IsBefore<'a>>,
    ) -> Result<Self> {
        let mut cursor = Self {
            block: Cow::default(),
            key: Vec::new(),
            key_len: 0,
            value: 0..0,
            divergence: None,
            surely_wanted: 0,
            blocks,
            unread: stretch,
            is_wanted: end,
        };
        cursor.advance()?;
        if let Some(is_before_start) = start {
            while cursor.current().is_some_and(|it| is_before_start(&it.key)) {
                cursor.advance()?;
            }
        }
        Ok(cursor)
    }

    #[inline(always)]
    fn read_record(&mut self, starts_block: bool) {
        let block = &*self.block;
        let ([new_len, value_len, divergence], at) = read_header(block, self.value.end);
        // A merge reads more streams than the processor can follow by itself.
        prefetch(block, at + 256);
        prefetch(block, at + 320);
        let kept = if starts_block {
            0
        } else {
            kept_len(divergence, self.key_len)
        };
        self.key_len = kept + new_len;
        if self.key.len() < self.key_len + Span::SLACK {
            self.key.resize(self.key_len + Span::SLACK, 0);
        }
        Span::new(block, at..at + new_len).copy_over(&mut self.key[kept..]);
        self.value = at + new_len..at + new_len + value_len;
        self.divergence = Some(divergence);
    }

    /// Advances at the end of a block, or anywhere in the last one.
    #[inline(never)]
    fn advance_with_care(&mut self) -> Result<()> {
        if self.value.end < self.block.len() {
            self.read_record(false);
        } else if self.unread.is_empty() {
            self.divergence = None;
            return Ok(());
        } else {
            self.unread.start = self.blocks.read(self.unread.start, &mut self.block)?;
            let may_end_here = self.unread.is_empty() && self.is_wanted.is_some();
            self.surely_wanted = if may_end_here { 0 } else { self.block.len() };
            self.value = 0..0;
            self.read_record(true);
        }
        if let Some(is_wanted) = self.is_wanted.as_ref().filter(|_| self.unread.is_empty())
            && !is_wanted(&self.key[..self.key_len])
        {
            self.divergence = None;
        }
        Ok(())
    }
}

impl Records for Cursor<'_> {
    #[inline(always)]
    fn current(&self) -> Option<Record<'_>> {
        Some(Record {
            divergence: self.divergence?,
            key: Span::new(&self.key, 0..self.key_len),
            value: Span::new(&self.block, self.value.clone()),
        })
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        if self.value.end >= self.surely_wanted {
            return self.advance_with_care();
        }
        self.read_record(false);
        Ok(())
    }
}
