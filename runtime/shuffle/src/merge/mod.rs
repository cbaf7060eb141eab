//! Merging runs: in several passes if there are too many, and at last in ranges of keys that
//! different threads can read.

mod ranges;
mod tournament;

use std::collections::BTreeMap;
use std::ops::Range;

use mrwasm_model::{KIB, MIB, Reservation, Result};
use parking_lot::Mutex;

pub use ranges::{Division, KeyRange};

use crate::fold::Folded;
use crate::reader::Reader;
use crate::run::{COPIES_WHILE_WRITING, Cursor, Run};
use crate::{RunStore, SortedRows};
use ranges::Ranges;
use tournament::Tournament;

/// Even a run in memory costs a merge this much, which bounds the number merged at once.
const MIN_CURSOR_BYTES: usize = KIB;
const MAX_RUNS: usize = 1024;
/// A range reads, on average, one block too many from each run; this keeps that a small share.
const BLOCKS_PER_RUN_IN_RANGE: u64 = 12;
const MIN_RANGE_BYTES: u64 = 2 * MIB as u64;

/// All of a shuffle's runs, in input order.
pub struct Merge<'a> {
    store: &'a RunStore,
    runs: Vec<Run>,
    /// The results of this pass's compactions, with the runs that each replaces.
    compacted: Mutex<Vec<(Range<usize>, Run)>>,
    retired: Mutex<Retired>,
}

/// How far the final merge has got for good.
#[derive(Default)]
struct Retired {
    has_started: bool,
    /// The number of the first range that may still be read.
    next: usize,
    /// Later ranges that will not be.
    ahead: BTreeMap<usize, KeyRange>,
    /// By run, the offset before which nothing will be read.
    offsets: BTreeMap<usize, u64>,
}

impl<'a> Merge<'a> {
    pub(crate) fn new(store: &'a RunStore, runs: Vec<Run>) -> Self {
        Self {
            store,
            runs,
            compacted: Mutex::default(),
            retired: Mutex::default(),
        }
    }

    /// The size of all records, uncompressed.
    pub fn bytes(&self) -> u64 {
        self.bytes_in(0..self.runs.len())
    }

    pub fn bytes_in(&self, runs: Range<usize>) -> u64 {
        self.runs[runs].iter().map(|run| run.sizes.bytes).sum()
    }

    /// The neighbouring runs to [`compact`](Self::compact) so that a merge of all fits in
    /// `memory`: no more than needed, in at least `threads` shares. Empty once it fits.
    pub fn plan_pass(&self, memory: usize, threads: usize) -> Vec<Range<usize>> {
        let cost = |run: &Run| cursor_bytes(run).max(memory / MAX_RUNS);
        let total: usize = self.runs.iter().map(cost).sum();
        let mut excess = total.saturating_sub(memory);
        let share = excess.div_ceil(threads);
        let mut pass = Vec::new();
        let mut start = 0;
        while excess > 0 && self.runs.len() > 2 && start + 2 <= self.runs.len() {
            let (mut end, mut used, mut kept) = (start, 0, 0);
            while let Some(next) = self.runs.get(end).map(cost)
                && (end < start + 2 || used + next <= memory && used - kept < share)
            {
                (end, used, kept) = (end + 1, used + next, kept.max(next));
            }
            excess = excess.saturating_sub(used - kept);
            pass.push(start..end);
            start = end;
        }
        pass
    }

    /// Merges some runs into one, which replaces them when the pass is finished.
    pub fn compact(&self, runs: Range<usize>) -> Result<()> {
        assert!(!self.retired.lock().has_started, "compaction comes first");
        let inputs = &self.runs[runs.clone()];
        let reservation = self.reserve_for(inputs.iter())?;
        let cursors = inputs.iter().map(|run| Cursor::whole(&run.data));
        let merged = Tournament::new(cursors.collect::<Result<_>>()?, reservation);
        let run = self.store.spill(merged)?;
        self.compacted.lock().push((runs, run));
        Ok(())
    }

    pub fn finish_pass(&mut self) {
        let mut compacted = std::mem::take(self.compacted.get_mut());
        compacted.sort_by_key(|(replaced, _)| replaced.start);
        for (replaced, run) in compacted.into_iter().rev() {
            self.runs.splice(replaced, [run]).for_each(Run::discard);
        }
    }

    /// The smallest ranges that are efficient to read.
    pub fn good_range_bytes(&self) -> u64 {
        let block_bytes = |run: &Run| run.sizes.largest_block.min(64 * KIB) as u64;
        let blocks: u64 = self.runs.iter().map(block_bytes).sum();
        MIN_RANGE_BYTES.max(BLOCKS_PER_RUN_IN_RANGE * blocks)
    }

    /// Divides the keys into ranges, in order. There is always at least one, and under a
    /// partitioned layout at least one for each part.
    pub fn ranges(
        &self,
        division: Division,
    ) -> Result<impl Iterator<Item = Result<KeyRange>> + Send + '_> {
        let again = std::mem::replace(&mut self.retired.lock().has_started, true);
        assert!(!again, "the keys are divided once");
        let index_blocks = self.runs.iter().map(|run| 2 * run.index.largest_block);
        let reservation = self.store.budget.reserve("the merge", index_blocks.sum())?;
        Ranges::new(&self.runs, &self.store.layout, division, reservation)
    }

    pub fn read<'r>(&'r self, range: &'r KeyRange) -> Result<Box<dyn SortedRows + 'r>> {
        let reservation = self.reserve_for(range.runs().map(|run| &self.runs[run]))?;
        let merged = Tournament::new(range.cursors(&self.runs)?, reservation);
        let layout = &self.store.layout;
        Ok(match &layout.accumulators {
            Some(folds) => Box::new(Reader::new(
                Folded::new(merged, layout, folds)?,
                layout,
                None,
            )),
            None => Box::new(Reader::new(merged, layout, range.resumed_key())),
        })
    }

    /// Takes back a range that has been read for the last time, and frees what only it and those
    /// before it needed. The output's pages then reuse that memory, rather than add to it.
    pub fn retire(&self, range: KeyRange) {
        let retired = &mut *self.retired.lock();
        retired.ahead.insert(range.number, range);
        while let Some(range) = retired.ahead.remove(&retired.next) {
            retired.next += 1;
            for (run, start) in range.starts() {
                let done = retired.offsets.insert(run, start).unwrap_or(0);
                // SAFETY: a reader borrows its range, and this one and all before it have been
                // handed back. Later ranges start no earlier in any run.
                unsafe { self.runs[run].data.release(done, start) };
            }
        }
    }

    /// Room for a block from each run, and for the copies of the largest on its way out.
    fn reserve_for<'r>(&self, runs: impl Iterator<Item = &'r Run> + Clone) -> Result<Reservation> {
        let largest = runs.clone().map(|run| run.sizes.largest_block).max();
        let bytes =
            runs.map(cursor_bytes).sum::<usize>() + COPIES_WHILE_WRITING * largest.unwrap_or(0);
        self.store.budget.reserve("the merge", bytes)
    }
}

/// A cursor holds its current key and, unless the run is in memory, a block.
fn cursor_bytes(run: &Run) -> usize {
    let block = if run.is_in_memory() {
        0
    } else {
        run.data.largest_block
    };
    MIN_CURSOR_BYTES + run.sizes.longest_key + block
}
