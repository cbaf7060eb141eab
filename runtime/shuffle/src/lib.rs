//! Folds, sorts, spills and merges rows. It knows nothing of wasm, inputs or threads.
//!
//! Each map worker pushes batches to a [`Collector`], which turns them into sorted runs in a
//! shared [`RunStore`]. The store's runs then become a [`Merge`], whose [`KeyRange`]s can be read
//! independently and give, one after another, every row in key order.

mod codec;
mod collector;
mod digit;
mod fold;
mod grouper;
mod layout;
mod merge;
mod reader;
mod record;
mod region;
mod run;
mod sort;
mod store;
mod table;
mod tally;

pub use collector::Collector;
pub use grouper::Grouper;
pub use layout::Layout;
pub use merge::{Division, KeyRange, Merge};
pub use reader::SortedRows;
pub use run::{Scratch, Spool, SpoolWriter};
pub use store::RunStore;
pub use table::{Table, TableReader, TableWriter};
pub use tally::{HEAVIEST_KEPT, HeavyKey, Tally};
