use std::ops::{ControlFlow, Range};

use memchr::memmem;
use wide::u8x16;

/// What ends a record.
#[derive(Debug, Clone)]
pub(super) enum Delimiter {
    /// LF, CRLF or CR.
    LineEnding,
    /// Never empty.
    Bytes(Vec<u8>),
}

impl Delimiter {
    pub(super) fn longest(&self) -> usize {
        match self {
            Delimiter::LineEnding => 2,
            Delimiter::Bytes(bytes) => bytes.len(),
        }
    }

    /// Whether a reader that starts in the middle of a file finds the same records as one that
    /// starts at the top. Not so for `\n\n`: where `\n\n\n` is cut depends on what came before.
    pub(super) fn can_start_anywhere(&self) -> bool {
        match self {
            Delimiter::LineEnding => true,
            Delimiter::Bytes(bytes) => !(1..bytes.len()).any(|len| bytes.ends_with(&bytes[..len])),
        }
    }

    /// How far before an offset to start, for the first delimiter found to end at or after it.
    pub(super) fn look_behind(&self) -> usize {
        match self {
            Delimiter::LineEnding => 1,
            Delimiter::Bytes(bytes) => bytes.len(),
        }
    }

    /// Gives `found` the place of each delimiter, until it breaks. If more text follows, one that
    /// may go on there is left out.
    #[inline(always)]
    pub(super) fn find_each(
        &self,
        text: &[u8],
        more_follows: bool,
        mut found: impl FnMut(Range<usize>) -> ControlFlow<()>,
    ) {
        let _ = match self {
            Delimiter::LineEnding => find_line_endings(text, more_follows, found),
            Delimiter::Bytes(bytes) => {
                memmem::find_iter(text, bytes).try_for_each(|at| found(at..at + bytes.len()))
            }
        };
    }
}

/// Lines are often too short for a call to `memchr` each, so this takes them from a bit mask.
#[inline(always)]
fn find_line_endings(
    text: &[u8],
    more_follows: bool,
    mut found: impl FnMut(Range<usize>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last_block = [0; 64];
    last_block[..rest.len()].copy_from_slice(rest);

    for (index, block) in blocks.iter().chain([&last_block]).enumerate() {
        let mut endings = ending_bytes(block);
        while endings != 0 {
            let at = 64 * index + endings.trailing_zeros() as usize;
            endings &= endings - 1;
            match (text[at], text.get(at + 1)) {
                (b'\n', _) if at > 0 && text[at - 1] == b'\r' => {}
                (b'\r', None) if more_follows => {}
                (b'\r', Some(b'\n')) => found(at..at + 2)?,
                _ => found(at..at + 1)?,
            }
        }
    }
    ControlFlow::Continue(())
}

#[inline(always)]
fn ending_bytes(block: &[u8; 64]) -> u64 {
    let mut mask = 0;
    for (index, &lanes) in block.as_chunks::<16>().0.iter().enumerate() {
        let lanes = u8x16::from_array(lanes);
        let endings = lanes.simd_eq(u8x16::splat(b'\n')) | lanes.simd_eq(u8x16::splat(b'\r'));
        mask |= u64::from(endings.to_bitmask()) << (16 * index);
    }
    mask
}
