use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use mrwasm_model::{Budget, Cancel, Reclaim, Result};
use parking_lot::Mutex;

use crate::record::Records;
use crate::run::{COPIES_WHILE_WRITING, Cursor, Run, RunWriter};
use crate::sort::SortedBuffer;
use crate::{Layout, Merge, Scratch};

/// Where a run stands in input order, which decides ties between equal keys.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RunId {
    pub task: usize,
    pub sequence: usize,
}

/// The runs of one shuffle. They stay in memory until something else needs the room.
pub struct RunStore {
    pub(crate) layout: Layout,
    pub(crate) budget: Arc<Budget>,
    scratch: Arc<Scratch>,
    cancel: Cancel,
    runs: Mutex<BTreeMap<RunId, Run>>,
    spilled_records: AtomicU64,
}

impl RunStore {
    pub fn new(
        layout: Layout,
        budget: Arc<Budget>,
        scratch: Arc<Scratch>,
        cancel: Cancel,
    ) -> Arc<Self> {
        let store = Arc::new(Self {
            layout,
            budget,
            scratch,
            cancel,
            runs: Mutex::default(),
            spilled_records: AtomicU64::new(0),
        });
        let reclaimer = Arc::downgrade(&store) as Weak<dyn Reclaim>;
        store.budget.register(reclaimer);
        store
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub(crate) fn add(&self, id: RunId, sorted: SortedBuffer<'_>) -> Result<()> {
        let reservation = self.budget.holder("a sorted run");
        let run = match RunWriter::in_memory(sorted.len(), sorted.bytes(), reservation)? {
            Some(writer) => writer.write(sorted, &self.layout, &self.cancel)?,
            None => self.spill(sorted)?,
        };
        self.runs.lock().insert(id, run);
        Ok(())
    }

    pub(crate) fn remove(&self, id: RunId) {
        if let Some(run) = self.runs.lock().remove(&id) {
            run.discard();
        }
    }

    pub(crate) fn spill(&self, records: impl Records) -> Result<Run> {
        let run = RunWriter::on_disk(&self.scratch)?.write(records, &self.layout, &self.cancel)?;
        self.spilled_records.fetch_add(run.sizes.records, Relaxed);
        Ok(run)
    }

    /// How many records have been written to disk, counting each time.
    pub fn spilled_records(&self) -> u64 {
        self.spilled_records.load(Relaxed)
    }

    /// Takes every run, first spilling enough that `room` bytes of the budget are free, beyond what
    /// long records need. Runs that are being merged can no longer be moved.
    pub fn merge(&self, room: usize) -> Result<Merge<'_>> {
        let largest = self
            .runs
            .lock()
            .values()
            .map(|run| run.sizes.largest_block)
            .max();
        let room = room.saturating_add(2 * COPIES_WHILE_WRITING * largest.unwrap_or(0));
        while self.budget.free() < room && self.reclaim()? {}
        let runs = std::mem::take(&mut *self.runs.lock());
        Ok(Merge::new(self, runs.into_values().collect()))
    }
}

impl Reclaim for RunStore {
    fn reclaim(&self) -> Result<bool> {
        let mut runs = self.runs.lock();
        let in_memory = runs.values_mut().filter(|run| run.is_in_memory());
        let Some(run) = in_memory.max_by_key(|run| run.data.len) else {
            return Ok(false);
        };
        let on_disk = self.spill(Cursor::whole(&run.data)?)?;
        *run = on_disk;
        Ok(true)
    }
}
