use mrwasm_model::{Result, Span};

/// An encoded row in a sorted stream.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub key: Span<'a>,
    pub value: Span<'a>,
    /// Which [digit](crate::digit), counted from 1, is the first to differ from the key before;
    /// [`SAME_KEY`] if none does. The sort finds this out, and it saves the merge from comparing
    /// shared prefixes again.
    pub divergence: usize,
}

pub(crate) const SAME_KEY: usize = 0;

/// A stream of records in key order, with equal keys in input order.
pub(crate) trait Records {
    /// The record that the stream is at, or `None` once it has ended.
    fn current(&self) -> Option<Record<'_>>;

    /// Moves past the current record, which must exist.
    fn advance(&mut self) -> Result<()>;
}
