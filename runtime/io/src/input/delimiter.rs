use std::ops::{ControlFlow, Range};

use memchr::memmem;

use crate::columns::csv::{Dialect, Quotes};
use crate::scan::for_each_block;

/// What ends a record.
#[derive(Debug, Clone)]
pub(crate) enum Delimiter {
    /// LF, CRLF or CR.
    LineEnding,
    /// Never empty.
    Bytes(Vec<u8>),
    /// A line ending outside quotes.
    RowEnding(Dialect),
    EndOfFile,
}

impl Delimiter {
    pub(super) fn longest(&self) -> usize {
        match self {
            Delimiter::LineEnding | Delimiter::RowEnding(_) => 2,
            Delimiter::EndOfFile => 1,
            Delimiter::Bytes(bytes) => bytes.len(),
        }
    }

    /// Whether a reader that starts in the middle of a file finds the same records as one that
    /// starts at the top. Not so for `\n\n`: where `\n\n\n` is cut depends on what came before.
    pub(super) fn can_start_anywhere(&self) -> bool {
        match self {
            Delimiter::LineEnding => true,
            Delimiter::RowEnding(_) | Delimiter::EndOfFile => false,
            Delimiter::Bytes(bytes) => !(1..bytes.len()).any(|len| bytes.ends_with(&bytes[..len])),
        }
    }

    /// How far before an offset to start, for the first delimiter found to end at or after it.
    pub(super) fn look_behind(&self) -> usize {
        match self {
            Delimiter::LineEnding => 1,
            // Rows are read from where one is known to start.
            Delimiter::RowEnding(_) | Delimiter::EndOfFile => 0,
            Delimiter::Bytes(bytes) => bytes.len(),
        }
    }

    /// Gives `found` the place of each delimiter, until it breaks. If more text follows, one that
    /// may go on there is left out.
    #[inline(always)]
    pub(crate) fn find_each(
        &self,
        text: &[u8],
        more_follows: bool,
        mut found: impl FnMut(Range<usize>) -> ControlFlow<()>,
    ) {
        let _ = match self {
            Delimiter::LineEnding => for_each_block(text, |block| {
                let line_breaks = block.mask_of(*b"\n\r");
                block.each_of(line_breaks, |at| {
                    ending_at(text, at, more_follows, &mut found)
                })
            }),
            Delimiter::RowEnding(dialect) => {
                let mut quotes = Quotes::new(*dialect);
                for_each_block(text, |block| {
                    let line_breaks = quotes.marks_in(block).line_breaks;
                    block.each_of(line_breaks, |at| {
                        ending_at(text, at, more_follows, &mut found)
                    })
                })
            }
            Delimiter::Bytes(bytes) => {
                memmem::find_iter(text, bytes).try_for_each(|at| found(at..at + bytes.len()))
            }
            Delimiter::EndOfFile => ControlFlow::Continue(()),
        };
    }

    /// How much of `text`, which more follows, is surely whole rows. It is much quicker than
    /// finding each.
    pub(super) fn whole_rows_in(&self, text: &[u8]) -> usize {
        let Delimiter::RowEnding(dialect) = self else {
            return 0;
        };
        let (mut quotes, mut len) = (Quotes::new(*dialect), 0);
        let _ = for_each_block(text, |block| {
            let line_feeds = quotes.marks_in(block).line_breaks & block.mask_of(*b"\n");
            let end = block.start + 64 - line_feeds.leading_zeros() as usize;
            len = std::hint::select_unpredictable(line_feeds == 0, len, end);
            ControlFlow::Continue(())
        });
        len
    }
}

/// For a place that has CR or LF.
#[inline(always)]
fn ending_at(
    text: &[u8],
    at: usize,
    more_follows: bool,
    found: &mut impl FnMut(Range<usize>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let len = match (text[at], text.get(at + 1)) {
        (b'\n', _) if at > 0 && text[at - 1] == b'\r' => return ControlFlow::Continue(()),
        (b'\r', None) if more_follows => return ControlFlow::Continue(()),
        (b'\r', Some(b'\n')) => 2,
        _ => 1,
    };
    found(at..at + len)
}

pub(super) fn count_line_endings(text: &[u8]) -> u64 {
    let mut count = 0;
    Delimiter::LineEnding.find_each(text, false, |_| {
        count += 1;
        ControlFlow::Continue(())
    });
    count
}
