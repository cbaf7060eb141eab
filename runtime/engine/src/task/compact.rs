use std::ops::Range;

use mrwasm_model::Result;
use mrwasm_shuffle::Merge;

use crate::Progress;
use crate::scheduler::{Task, Worker};

/// Merges runs into fewer, when there are too many to merge at once.
pub(crate) struct CompactWorker<'a> {
    pub merge: &'a Merge<'a>,
    pub progress: &'a dyn Progress,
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
