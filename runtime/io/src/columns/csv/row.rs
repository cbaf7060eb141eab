//! Cuts a record into cells.

use std::ops::{ControlFlow, Range};

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use mrwasm_model::Span;

use crate::scan::find_bytes;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Dialect {
    pub separator: u8,
    pub has_quotes: bool,
}

/// Follows a text's quotes, from the start of a row.
pub(crate) struct Quotes {
    separator: u8,
    pub is_open: bool,
    /// Just past the latest that closed.
    closed_at: usize,
}

impl Quotes {
    pub(crate) fn new(separator: u8) -> Self {
        Self {
            separator,
            is_open: false,
            closed_at: 0,
        }
    }

    /// A doubled quote closes, and opens again.
    #[inline(always)]
    pub(crate) fn note(&mut self, text: &[u8], at: usize) {
        if self.is_open {
            (self.is_open, self.closed_at) = (false, at + 1);
        } else {
            self.is_open =
                at == self.closed_at || [self.separator, b'\n', b'\r'].contains(&text[at - 1]);
        }
    }
}

/// The library would make some sense of any row, and so drop quotes that were meant as text.
fn check_quotes(record: &[u8], separator: u8) -> Result<(), String> {
    let mut quotes = Quotes::new(separator);
    let ending = find_bytes(record, [b'"'], |at| {
        quotes.note(record, at);
        match record.get(at + 1).filter(|_| quotes.closed_at == at + 1) {
            Some(&next) if next != separator && next != b'"' => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    });
    let fault = match (ending, quotes.is_open) {
        (ControlFlow::Break(()), _) => "a cell goes on after its closing quote",
        (_, true) => "a quote is never closed",
        (_, false) => return Ok(()),
    };
    Err(format!(
        "{fault}. Inside quotes, a quote is written twice. If the file does not quote its cells, \
         pass --no-quotes."
    ))
}

pub(super) struct Row<'a> {
    text: &'a [u8],
    range: Range<usize>,
    separators: &'a [u32],
    /// For each cell; empty if the record has no quotes.
    was_quoted: &'a [bool],
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.separators.len() + 1
    }

    #[inline(always)]
    pub(super) fn cell(&self, index: usize) -> Span<'a> {
        let before = self.separators.get(index.wrapping_sub(1));
        let start = before.map_or(self.range.start, |&it| it as usize + 1);
        let after = self.separators.get(index);
        Span::new(self.text, start..after.map_or(self.range.end, |&it| it as usize))
    }

    /// `None` for an empty cell without quotes, which is null.
    #[inline(always)]
    pub(super) fn value(&self, index: usize) -> Option<Span<'a>> {
        let cell = self.cell(index);
        (!cell.is_empty() || self.was_quoted.get(index) == Some(&true)).then_some(cell)
    }

    /// A spreadsheet saves an empty row as its separators.
    #[inline(always)]
    pub(super) fn is_blank(&self) -> bool {
        let is_empty = |index| self.cell(index).iter().all(u8::is_ascii_whitespace);
        self.was_quoted.is_empty() && (0..self.len()).all(is_empty)
    }
}

/// Is given a text's records in order.
pub(super) struct RowSplitter<'a> {
    text: &'a [u8],
    /// Where every one is in the text, quoted or not. Finding all at once is much the faster way.
    separators: Vec<u32>,
    separators_passed: usize,
    next_quote: usize,
    unquoter: Option<Box<Unquoter>>,
    dialect: Dialect,
}

impl<'a> RowSplitter<'a> {
    pub(super) fn new(text: &'a [u8], dialect: Dialect) -> Self {
        let mut separators = Vec::with_capacity(text.len() / 4);
        let _ = find_bytes(text, [dialect.separator], |at| {
            separators.push(at as u32);
            ControlFlow::Continue(())
        });
        let first_quote = memchr::memchr(b'"', text).filter(|_| dialect.has_quotes);
        Self {
            text,
            separators,
            separators_passed: 0,
            next_quote: first_quote.unwrap_or(usize::MAX),
            unquoter: None,
            dialect,
        }
    }

    /// `range` leaves out the record's ending.
    #[inline(always)]
    pub(super) fn split(&mut self, range: Range<usize>) -> Result<Row<'_>, String> {
        let rest = &self.separators[self.separators_passed..];
        let count = rest.iter().take_while(|&&it| (it as usize) < range.end).count();
        self.separators_passed += count;
        if self.next_quote < range.end {
            let later = memchr::memchr(b'"', &self.text[range.end..]);
            self.next_quote = later.map_or(usize::MAX, |it| range.end + it);
            let new = || Unquoter::new(self.dialect.separator).into();
            return self.unquoter.get_or_insert_with(new).split(&self.text[range]);
        }
        Ok(Row {
            text: self.text,
            range,
            separators: &rest[..count],
            was_quoted: &[],
        })
    }
}

/// Writes a record out again without its quotes.
struct Unquoter {
    reader: csv_core::Reader,
    separator: u8,
    text: Vec<u8>,
    separators: Vec<u32>,
    was_quoted: Vec<bool>,
}

impl Unquoter {
    fn new(separator: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).terminator(Terminator::CRLF);
        let mut reader = builder.build();
        // It would drop a byte order mark from the first bytes that it sees.
        reader.read_field(b"\n", &mut [0]);
        Self {
            reader,
            separator,
            text: Vec::new(),
            separators: Vec::new(),
            was_quoted: Vec::new(),
        }
    }

    #[inline(never)]
    fn split(&mut self, mut record: &[u8]) -> Result<Row<'_>, String> {
        check_quotes(record, self.separator)?;
        self.text.resize(self.text.len().max(record.len() + 64), 0);
        self.separators.clear();
        self.was_quoted.clear();
        let mut len = 0;
        loop {
            self.was_quoted.push(record.first() == Some(&b'"'));
            if record.is_empty() {
                break;
            }
            let (result, read, written) = self.reader.read_field(record, &mut self.text[len..]);
            (record, len) = (&record[read..], len + written);
            if !matches!(result, ReadFieldResult::Field { .. }) {
                break;
            }
            self.separators.push(len as u32);
            len += 1;
        }
        self.reader.read_field(b"\n", &mut [0]);
        Ok(Row {
            text: &self.text,
            range: 0..len,
            separators: &self.separators,
            was_quoted: &self.was_quoted,
        })
    }
}
