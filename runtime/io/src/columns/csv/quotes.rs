//! Tells which separators and line endings are outside quotes, for 64 bytes at a time.
//!
//! A quote is special only at the start of a cell, as it is to spreadsheets and to the `csv`
//! crate. That crate reads a byte at a time, which made a quoted file three times as slow.

use crate::scan::Block;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Dialect {
    pub separator: u8,
    pub has_quotes: bool,
    /// Whether a space after a separator belongs to it, as in `a, b`.
    pub is_spaced: bool,
}

impl Dialect {
    pub(crate) const USUAL: Self = Self {
        separator: b',',
        has_quotes: true,
        is_spaced: false,
    };
}

/// Is given a text's blocks in order, from the start of a row. Its numbers are 0 or 1, and are
/// about the byte before the next block.
pub(crate) struct Quotes {
    dialect: Dialect,
    is_inside: u64,
    /// It ends a cell, or it is the first of a doubled quote.
    may_open_after: u64,
    has_closed: u64,
    is_separator: u64,
}

/// A bit for each byte of a block.
pub(crate) struct Marks {
    pub separators: u64,
    pub line_breaks: u64,
    /// The second of each doubled quote.
    pub escapes: u64,
    /// What follows a closing quote and should not.
    pub faults: u64,
}

impl Quotes {
    pub(crate) fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            is_inside: 0,
            may_open_after: 1,
            has_closed: 0,
            is_separator: 0,
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_inside == 1
    }

    #[inline(always)]
    pub(crate) fn marks_in(&mut self, block: Block<'_>) -> Marks {
        let separators = block.mask_of([self.dialect.separator]);
        let line_breaks = block.mask_of(*b"\n\r");
        let cell_ends = separators | line_breaks;
        let mut before_cells = cell_ends;
        if self.dialect.is_spaced {
            before_cells |= block.mask_of(*b" ") & (separators << 1 | self.is_separator);
            self.is_separator = separators >> 63;
        }
        let mut quotes = block.mask_of(*b"\"") * u64::from(self.dialect.has_quotes);
        // A doubled quote closes and opens again. One that would open within a cell is only text.
        let inside = loop {
            let inside = prefix_xor(quotes) ^ self.is_inside.wrapping_neg();
            let may_open = (before_cells | quotes) << 1 | self.may_open_after;
            match quotes & inside & !may_open {
                0 => break inside,
                strays => quotes ^= 1 << strays.trailing_zeros(),
            }
        };
        let closing = quotes & !inside;
        let after_closing = (closing << 1 | self.has_closed) & block.present;
        self.is_inside = inside >> 63;
        self.may_open_after = (before_cells | quotes) >> 63;
        self.has_closed = closing >> 63;
        Marks {
            separators: separators & !inside,
            line_breaks: line_breaks & !inside,
            escapes: after_closing & quotes,
            faults: after_closing & !(cell_ends | quotes),
        }
    }
}

/// Each bit says whether an odd number are set, up to and including it.
#[inline(always)]
fn prefix_xor(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32]
        .iter()
        .fold(bits, |bits, shift| bits ^ bits << shift)
}
