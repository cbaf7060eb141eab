use std::ops::Range;

use mrwasm_model::{Reservation, Result};
use mrwasm_shuffle::Merge;

use super::WORKER_BYTES;
use crate::Progress;
use crate::resources::Resources;
use crate::scheduler::{Task, Worker};

/// Merges runs into fewer, when there are too many to merge at once.
pub(crate) struct CompactWorker<'a> {
    merge: &'a Merge<'a>,
    progress: &'a dyn Progress,
    _reservation: Reservation,
}

impl<'a> CompactWorker<'a> {
    pub(crate) fn new(
        merge: &'a Merge<'a>,
        progress: &'a dyn Progress,
        resources: &Resources,
    ) -> Result<Self> {
        Ok(Self {
            merge,
            progress,
            _reservation: resources.budget.reserve("a worker", WORKER_BYTES)?,
        })
    }
}

impl Worker for CompactWorker<'_> {
    type Work = Range<usize>;

    fn run(&mut self, task: &mut Task<Range<usize>>) -> Result<()> {
        self.merge.compact(task.work.clone())?;
        self.progress
            .advance(self.merge.bytes_in(task.work.clone()));
        Ok(())
    }

    fn commit(&mut self, _: Vec<Range<usize>>) -> Result<()> {
        Ok(())
    }
}
