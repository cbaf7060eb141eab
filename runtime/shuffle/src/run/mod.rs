//! Sorted runs, and the blocks that they are stored in.

mod blocks;
mod cursor;
mod scratch;
mod spool;
mod writer;

use mrwasm_model::Reservation;

pub(crate) use blocks::{BlockWriter, Blocks};
pub(crate) use cursor::{Cursor, IsBefore};
pub use scratch::Scratch;
pub use spool::{Spool, SpoolWriter};
pub(crate) use writer::{COPIES_WHILE_WRITING, IndexEntry, RunWriter};

/// Records in key order, in memory or on disk. It never changes once written.
pub(crate) struct Run {
    pub data: Blocks,
    /// A record for each block of `data` and one for its end, with an [`IndexEntry`] as value.
    /// Its key is no greater than the block's first group, and no less than the group before;
    /// for the end, no less than the last group.
    pub index: Blocks,
    pub sizes: Sizes,
    /// Held while the run is in memory.
    pub reservation: Option<Reservation>,
}

/// Of a run's records as they are read, with their keys whole.
#[derive(Default)]
pub(crate) struct Sizes {
    pub records: u64,
    pub bytes: u64,
    pub largest_block: usize,
    pub longest_key: usize,
}

impl Run {
    pub(crate) fn is_in_memory(&self) -> bool {
        self.reservation.is_some()
    }

    /// Frees the run's disk space now, rather than when the job ends.
    pub(crate) fn discard(self) {
        self.data.discard();
        self.index.discard();
    }
}
