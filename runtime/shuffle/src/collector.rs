use std::ops::Range;

use mrwasm_model::{Batch, Column, MIB, Packed, Reservation, Result, Span};

use crate::RunStore;
use crate::fold::{Accumulator, CHUNK_ROWS, FoldTable};
use crate::run::COPIES_WHILE_WRITING;
use crate::sort::SortBuffer;
use crate::store::RunId;

/// Beyond these sizes, the cache misses cost more than the extra runs would.
const MAX_SORT_BUFFER: usize = 64 * MIB;
const MAX_FOLD_TABLE: usize = 128 * MIB;
/// Copies of a shorter one are part of what every worker is allowed.
const LONG_RECORD: usize = MIB / 4;
/// This bounds the work that a failure can undo.
const MAX_UNCOMMITTED_RUNS: usize = 8;

/// Turns one thread's rows into sorted runs.
///
/// Nothing counts until [`commit`](Self::commit): dropping the collector takes back every row that
/// was pushed since.
pub struct Collector<'a> {
    table: Option<FoldTable<'a>>,
    sorter: Sorter<'a>,
    long_records: Reservation,
}

struct Sorter<'a> {
    store: &'a RunStore,
    buffer: SortBuffer,
    task: usize,
    uncommitted: Vec<RunId>,
}

impl<'a> Collector<'a> {
    /// A collector that uses at most `memory`, unless one row is larger.
    pub fn new(store: &'a RunStore, memory: usize) -> Result<Self> {
        let folds = store.layout.accumulators.as_deref();
        let table_memory = if folds.is_some() { memory / 6 * 5 } else { 0 };
        let new_table =
            |folds| FoldTable::new(folds, &store.budget, table_memory.min(MAX_FOLD_TABLE));
        let buffer_memory = (memory - table_memory).min(MAX_SORT_BUFFER);
        let sorter = Sorter {
            store,
            buffer: SortBuffer::new(&store.budget, buffer_memory, store.layout.value.len() > 0)?,
            task: 0,
            uncommitted: Vec::new(),
        };
        let table = folds.map(new_table).transpose()?;
        let long_records = store.budget.holder("a long record");
        Ok(Self {
            table,
            sorter,
            long_records,
        })
    }

    /// Says which task the next rows come from.
    pub fn start_task(&mut self, task: usize) {
        self.sorter.task = task;
    }

    /// `partitions` has a number for each row, if the layout is partitioned.
    pub fn push(&mut self, batch: &Batch, partitions: &[u16]) -> Result<()> {
        if batch.bytes() > LONG_RECORD {
            let longest = batch.longest_row().saturating_sub(LONG_RECORD);
            self.long_records.grow_to(COPIES_WHILE_WRITING * longest)?;
        }
        let layout = &self.sorter.store.layout;
        let (Some(table), Some(accumulators)) = (&mut self.table, &layout.accumulators) else {
            return self.sorter.push_batch(batch, partitions);
        };
        let keys = layout.encode_keys(batch, partitions);
        let values = &batch.columns[layout.key.len()..];
        for start in (0..keys.len()).step_by(CHUNK_ROWS) {
            let rows = start..keys.len().min(start + CHUNK_ROWS);
            if table.try_fold(&keys, values, rows.clone())? {
                continue;
            }
            self.sorter.drain(table)?;
            if !table.try_fold(&keys, values, rows.clone())? {
                self.sorter
                    .push_unfolded(accumulators, &keys, values, rows)?;
            }
        }
        Ok(())
    }

    /// Whether another task's rows may join those since the last commit. If the order of rows
    /// shows in the result, it must be the very next task.
    pub fn can_span_tasks(&self, is_adjacent: bool) -> bool {
        let keeps_order = is_adjacent || !self.sorter.store.layout.order_matters;
        keeps_order && self.sorter.uncommitted.len() < MAX_UNCOMMITTED_RUNS
    }

    pub fn commit(&mut self) -> Result<()> {
        if let Some(table) = &mut self.table {
            self.sorter.drain(table)?;
        }
        self.sorter.flush()?;
        self.sorter.uncommitted.clear();
        Ok(())
    }
}

impl Sorter<'_> {
    fn push_batch(&mut self, batch: &Batch, partitions: &[u16]) -> Result<()> {
        let layout = &self.store.layout;
        let keys = layout.encode_keys(batch, partitions);
        let values = &batch.columns[layout.key.len()..];
        if values.is_empty() {
            return keys
                .iter()
                .try_for_each(|key| self.push(key, Span::default()));
        }
        let values = layout.value.encode(values, keys.len());
        let mut records = keys.iter().zip(values.iter());
        records.try_for_each(|(key, value)| self.push(key, value))
    }

    fn drain(&mut self, table: &mut FoldTable<'_>) -> Result<()> {
        table.drain(|key, partials| self.push(key, partials))
    }

    /// Stores rows that are too large for the table, leaving their folding to the merge.
    fn push_unfolded(
        &mut self,
        accumulators: &[Accumulator],
        keys: &Packed,
        values: &[Column],
        rows: Range<usize>,
    ) -> Result<()> {
        let mut partials = Vec::new();
        for row in rows {
            partials.clear();
            for (accumulator, column) in accumulators.iter().zip(values) {
                accumulator.lift(column.get(row)).write(&mut partials);
            }
            self.push(keys.get(row), partials.as_slice().into())?;
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, key: Span<'_>, value: Span<'_>) -> Result<()> {
        if !self.buffer.try_push(key, value) {
            self.flush()?;
            self.buffer.push_first(key, value)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn flush(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let sorted = self.buffer.drain_sorted();
        let id = RunId {
            task: self.task,
            sequence: self.uncommitted.len(),
        };
        self.store.add(id, sorted)?;
        self.uncommitted.push(id);
        Ok(())
    }
}

impl Drop for Sorter<'_> {
    fn drop(&mut self) {
        for &id in &self.uncommitted {
            self.store.remove(id);
        }
    }
}
