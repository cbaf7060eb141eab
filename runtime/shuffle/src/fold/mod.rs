//! Host-side folds: in a hash table while mapping, and again as runs are merged.

mod accumulator;
mod heap;
mod index;
mod keys;
mod stream;
mod table;

pub(crate) use accumulator::Accumulator;
pub(crate) use keys::{CHUNK_ROWS, KeyTable};
pub(crate) use stream::Folded;
pub(crate) use table::FoldTable;
