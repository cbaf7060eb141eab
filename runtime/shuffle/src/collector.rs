use std::ops::Range;

use mrwasm_model::{Batch, Column, MIB, Packed, Result, Span};

use crate::fold::{Accumulator, CHUNK_ROWS, FoldTable};
use crate::reader::Reader;
use crate::sort::SortBuffer;
use crate::store::RunId;
use crate::{RunStore, SortedRows};

/// Beyond these sizes, the cache misses cost more than the extra runs would.
const MAX_SORT_BUFFER: usize = 32 * MIB;
const MAX_FOLD_TABLE: usize = 256 * MIB;

/// Shrinks sorted rows before they are stored.
pub trait Combine {
    /// Reads all of `rows`, and gives `emit` the rows to store instead, each with its partition.
    fn combine(
        &mut self,
        rows: &mut dyn SortedRows,
        emit: &mut dyn FnMut(&Batch, &[u16]) -> Result<()>,
    ) -> Result<()>;
}

/// Turns one thread's rows into sorted runs.
///
/// Nothing counts until [`commit`](Self::commit): dropping the collector takes back every row that
/// was pushed since.
pub struct Collector<'a> {
    table: Option<FoldTable<'a>>,
    sorter: Sorter<'a>,
}

struct Sorter<'a> {
    store: &'a RunStore,
    buffer: SortBuffer,
    task: usize,
    uncommitted: Vec<RunId>,
    /// A combiner, and the sorter that its rows go to.
    combiner: Option<(Box<dyn Combine + 'a>, Box<Sorter<'a>>)>,
}

impl<'a> Collector<'a> {
    /// A collector that uses at most `memory`, unless one row is larger.
    pub fn new(
        store: &'a RunStore,
        memory: usize,
        combiner: Option<Box<dyn Combine + 'a>>,
    ) -> Result<Self> {
        if let Some(accumulators) = &store.layout.accumulators {
            let table_memory = MAX_FOLD_TABLE.min(memory / 6 * 5);
            return Ok(Self {
                table: Some(FoldTable::new(accumulators, &store.budget, table_memory)?),
                sorter: Sorter::new(store, memory / 6)?,
            });
        }
        let share = if combiner.is_some() {
            memory / 2
        } else {
            memory
        };
        let mut sorter = Sorter::new(store, share)?;
        if let Some(combiner) = combiner {
            sorter.combiner = Some((combiner, Box::new(Sorter::new(store, share)?)));
        }
        let table = None;
        Ok(Self { table, sorter })
    }

    /// Says which task the next rows come from.
    pub fn start_task(&mut self, task: usize) {
        self.sorter.task = task;
        if let Some((_, combined)) = &mut self.sorter.combiner {
            combined.task = task;
        }
    }

    /// `partitions` has a number for each row, if the layout is partitioned.
    pub fn push(&mut self, batch: &Batch, partitions: &[u16]) -> Result<()> {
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

    /// Whether another task's rows may join those since the last commit. Not if the order of
    /// tasks shows in the result; nor once runs have been written, which bounds what a failure
    /// can undo.
    pub fn can_span_tasks(&self) -> bool {
        let combined = self.sorter.combiner.as_ref();
        let last = combined.map_or(&self.sorter, |(_, combined)| combined);
        !self.sorter.store.layout.order_matters && last.uncommitted.is_empty()
    }

    pub fn commit(&mut self) -> Result<()> {
        if let Some(table) = &mut self.table {
            self.sorter.drain(table)?;
        }
        self.sorter.commit()
    }
}

impl<'a> Sorter<'a> {
    fn new(store: &'a RunStore, memory: usize) -> Result<Self> {
        let has_values = store.layout.value.len() > 0;
        Ok(Self {
            store,
            buffer: SortBuffer::new(&store.budget, memory.min(MAX_SORT_BUFFER), has_values)?,
            task: 0,
            uncommitted: Vec::new(),
            combiner: None,
        })
    }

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
        if let Some((combiner, combined)) = &mut self.combiner {
            let mut rows = Reader::new(sorted, &self.store.layout, None);
            let mut emit = |batch: &Batch, parts: &[u16]| combined.push_batch(batch, parts);
            return combiner.combine(&mut rows, &mut emit);
        }
        let id = RunId {
            task: self.task,
            sequence: self.uncommitted.len(),
        };
        self.store.add(id, sorted)?;
        self.uncommitted.push(id);
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.flush()?;
        if let Some((_, combined)) = &mut self.combiner {
            combined.commit()?;
        }
        self.uncommitted.clear();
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
