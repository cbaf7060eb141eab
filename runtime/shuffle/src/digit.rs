//! Keys as sequences of integers, so that most comparisons are one instruction.
//!
//! A digit is seven key bytes, padded with zeros, and then how many of them are real. Keys order
//! as their digits do, and every key ends with a digit that has fewer than seven.

use mrwasm_model::Span;

pub(crate) const DIGIT_BYTES: usize = 7;

#[inline(always)]
pub(crate) fn digit(key: Span<'_>, position: usize) -> u64 {
    let rest = key.skip(position * DIGIT_BYTES);
    let real = rest.len().min(DIGIT_BYTES) as u64;
    let padding = u64::MAX >> (8 * real);
    u64::from_be_bytes(rest.window()) & !padding | real
}

#[inline(always)]
pub(crate) fn is_last(digit: u64) -> bool {
    (digit as u8) < DIGIT_BYTES as u8
}
