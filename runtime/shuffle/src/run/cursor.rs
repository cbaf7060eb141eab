//! Records within a block: three LEB128 numbers (key length, value length and divergence), then
//! the key and the value.

use std::borrow::Cow;
use std::ops::Range;

use mrwasm_model::{Result, Span, prefetch};

use super::Blocks;
use crate::record::{Record, Records};

/// The most that a record takes beyond its key and value.
pub(crate) const MAX_RECORD_HEADER: usize = 15;

#[inline(always)]
pub(crate) fn write_record(record: Record<'_>, block: &mut Vec<u8>) {
    let header = [record.key.len(), record.value.len(), record.divergence];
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
    record.key.append_to(block);
    if !record.value.is_empty() {
        record.value.append_to(block);
    }
}

/// Where a record's parts lie in its block.
#[derive(Clone, Copy, Default)]
struct Place {
    key: usize,
    value: usize,
    end: usize,
    divergence: usize,
}

impl Place {
    #[inline(always)]
    fn parse(block: &[u8], mut at: usize) -> Self {
        let mut number = || {
            let (mut number, mut shift) = (0, 0);
            loop {
                let byte = block[at];
                at += 1;
                number |= (byte as usize & 0x7F) << shift;
                if byte < 0x80 {
                    return number;
                }
                shift += 7;
            }
        };
        let (key_len, value_len, divergence) = (number(), number(), number());
        Self {
            key: at,
            value: at + key_len,
            end: at + key_len + value_len,
            divergence,
        }
    }
}

/// Says whether a key comes before some point in the merged order.
pub(crate) type IsBefore<'a> = Box<dyn Fn(&[u8]) -> bool + Send + 'a>;

/// Reads the records in a stretch of blocks.
pub(crate) struct Cursor<'a> {
    blocks: &'a Blocks,
    unread: Range<u64>,
    block: Cow<'a, [u8]>,
    /// Where the wanted records end in `block`.
    limit: usize,
    place: Option<Place>,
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
            blocks,
            unread: stretch,
            block: Cow::default(),
            limit: 0,
            place: None,
            is_wanted: end,
        };
        cursor.next_block()?;
        if let Some(is_before_start) = start {
            while cursor.current().is_some_and(|it| is_before_start(&it.key)) {
                cursor.advance()?;
            }
        }
        Ok(cursor)
    }

    #[inline(never)]
    fn next_block(&mut self) -> Result<()> {
        self.place = None;
        if self.unread.is_empty() {
            return Ok(());
        }
        self.unread.start = self.blocks.read(self.unread.start, &mut self.block)?;
        self.limit = match &self.is_wanted {
            Some(is_wanted) if self.unread.is_empty() => wanted_len(&self.block, is_wanted),
            _ => self.block.len(),
        };
        if self.limit > 0 {
            self.place = Some(Place::parse(&self.block, 0));
        }
        Ok(())
    }
}

fn wanted_len(block: &[u8], is_wanted: &IsBefore<'_>) -> usize {
    let mut len = 0;
    while len < block.len() {
        let place = Place::parse(block, len);
        if !is_wanted(&block[place.key..place.value]) {
            break;
        }
        len = place.end;
    }
    len
}

impl Records for Cursor<'_> {
    #[inline(always)]
    fn current(&self) -> Option<Record<'_>> {
        let place = self.place?;
        Some(Record {
            key: Span::new(&self.block, place.key..place.value),
            value: Span::new(&self.block, place.value..place.end),
            divergence: place.divergence,
        })
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        match self.place {
            Some(Place { end, .. }) if end < self.limit => {
                // A merge reads more streams than the processor can follow by itself.
                prefetch(&self.block, end + 256);
                prefetch(&self.block, end + 320);
                self.place = Some(Place::parse(&self.block, end));
                Ok(())
            }
            _ => self.next_block(),
        }
    }
}
