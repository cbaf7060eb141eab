//! Cuts records into cells.

use std::ops::{ControlFlow, Range};

use mrwasm_model::Span;

use super::quotes::{Dialect, Quotes};
use crate::columns::without_ending;
use crate::scan::for_each_block;

/// Is given the records of a text in order.
pub(super) struct RowSplitter<'a> {
    text: &'a [u8],
    dialect: Dialect,
    separators: Places,
    escapes: Places,
    faults: Places,
    is_left_open: bool,
}

/// Places in the text, in order, and how many are in the records so far.
#[derive(Default)]
struct Places {
    all: Vec<u32>,
    passed: usize,
}

impl Places {
    /// Those before `end` that have not been taken, of which there are usually `expected`.
    #[inline(always)]
    fn take_before(&mut self, end: usize, expected: usize) -> &[u32] {
        let rest = &self.all[self.passed..];
        let is_before = |index: usize| rest.get(index).is_some_and(|&it| (it as usize) < end);
        let count = match (expected == 0 || is_before(expected - 1)) && !is_before(expected) {
            true => expected,
            false => (0..).take_while(|&it| is_before(it)).count(),
        };
        self.passed += count;
        &rest[..count]
    }
}

impl<'a> RowSplitter<'a> {
    pub(super) fn new(text: &'a [u8], dialect: Dialect) -> Self {
        let [mut separators, mut escapes, mut faults] = [(); 3].map(|()| Places::default());
        separators.all.reserve(text.len() / 4);
        let mut quotes = Quotes::new(dialect);
        let _ = for_each_block(text, |block| {
            let marks = quotes.marks_in(block);
            block.collect(marks.separators, &mut separators.all);
            if marks.escapes | marks.faults != 0 {
                block.collect(marks.escapes, &mut escapes.all);
                block.collect(marks.faults, &mut faults.all);
            }
            ControlFlow::Continue(())
        });
        Self {
            text,
            dialect,
            separators,
            escapes,
            faults,
            is_left_open: quotes.is_open(),
        }
    }

    /// `range` leaves out the record's ending. It is expected to have `width` cells.
    #[inline(always)]
    pub(super) fn split(&mut self, range: Range<usize>, width: usize) -> Result<Row<'_>, String> {
        let separators = self
            .separators
            .take_before(range.end, width.saturating_sub(1));
        let has_escapes = !self.escapes.take_before(range.end, 0).is_empty();
        if !self.faults.take_before(range.end, 0).is_empty() {
            return Err(bad_quotes("a cell goes on after its closing quote"));
        }
        if self.is_left_open && range.end == without_ending(self.text).len() {
            return Err(bad_quotes("a quote is never closed"));
        }
        Ok(Row {
            text: self.text,
            range,
            separators,
            dialect: self.dialect,
            has_escapes,
        })
    }
}

#[cold]
fn bad_quotes(fault: &str) -> String {
    format!(
        "{fault}. Inside quotes, a quote is written twice, not after a backslash. If the file does not quote its cells, \
         pass --no-quotes."
    )
}

pub(super) struct Row<'a> {
    text: &'a [u8],
    range: Range<usize>,
    separators: &'a [u32],
    dialect: Dialect,
    has_escapes: bool,
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.separators.len() + 1
    }

    /// As it is in the file.
    #[inline(always)]
    fn cell(&self, index: usize) -> Span<'a> {
        let before = self.separators.get(index.wrapping_sub(1));
        let start = before.map_or(self.range.start, |&it| it as usize + 1);
        let after = self.separators.get(index);
        Span::new(
            self.text,
            start..after.map_or(self.range.end, |&it| it as usize),
        )
    }

    /// `None` for an empty cell without quotes, which is null. `room` holds one that had to be
    /// rewritten.
    #[inline(always)]
    pub(super) fn value<'b>(&'b self, index: usize, room: &'b mut Vec<u8>) -> Option<Span<'b>> {
        let mut cell = self.cell(index);
        if self.dialect.is_spaced && self.is_spaced_at(index) {
            cell = cell.skip(1);
        }
        if *cell.first()? != b'"' || !self.dialect.has_quotes {
            return Some(cell);
        }
        let inside = cell.take(cell.len() - 1).skip(1);
        Some(if self.has_escapes {
            undoubled(&inside, room)
        } else {
            inside
        })
    }

    #[inline(always)]
    pub(super) fn is_spaced_at(&self, index: usize) -> bool {
        index > 0 && self.cell(index).first() == Some(&b' ')
    }

    pub(super) fn is_empty_at(&self, index: usize) -> bool {
        self.value(index, &mut Vec::new())
            .is_none_or(Span::is_empty)
    }

    /// A spreadsheet saves an empty row as its separators.
    #[inline(always)]
    pub(super) fn is_blank(&self) -> bool {
        (0..self.len()).all(|it| self.cell(it).iter().all(u8::is_ascii_whitespace))
    }
}

fn undoubled<'a>(text: &[u8], room: &'a mut Vec<u8>) -> Span<'a> {
    room.clear();
    let mut pieces = text.split_inclusive(|&it| it == b'"');
    while let Some(piece) = pieces.next() {
        room.extend_from_slice(piece);
        pieces.next();
    }
    room.as_slice().into()
}
