use std::ops::Range;
use std::sync::Arc;

use mrwasm_model::{Budget, Column, Fold, Kind, Packed, Result, Span, Value, Values};

use super::accumulator::Accumulator;
use super::keys::{CHUNK_ROWS, KeyTable};

/// Folds rows as they arrive: it finds each row's entry, and then folds a column at a time.
pub(crate) struct FoldTable<'a> {
    accumulators: &'a [Accumulator],
    table: KeyTable,
}

impl<'a> FoldTable<'a> {
    pub(crate) fn new(
        accumulators: &'a [Accumulator],
        budget: &Arc<Budget>,
        memory_limit: usize,
    ) -> Result<Self> {
        let table = KeyTable::new(accumulators.len(), budget, memory_limit)?;
        Ok(Self {
            accumulators,
            table,
        })
    }

    /// Folds up to [`CHUNK_ROWS`] rows, unless the table cannot grow to hold them.
    pub(crate) fn try_fold(
        &mut self,
        keys: &Packed,
        values: &[Column],
        rows: Range<usize>,
    ) -> Result<bool> {
        let packed_values = values.iter().filter_map(|column| match &column.values {
            Values::Packed(packed) => Some(packed),
            _ => None,
        });
        let packed = packed_values.chain([keys]);
        let heap_bytes = packed.map(|packed| packed.bytes_in(rows.clone())).sum();
        if !self.table.try_reserve(rows.len(), heap_bytes)? {
            return Ok(false);
        }

        let mut places = [0; CHUNK_ROWS];
        self.table.look_up(keys, rows.clone(), &mut places);
        for (index, column) in values.iter().enumerate() {
            self.fold_column(index, column, rows.clone(), &places);
        }
        Ok(true)
    }

    fn fold_column(&mut self, index: usize, column: &Column, rows: Range<usize>, places: &[u32]) {
        let accumulator = self.accumulators[index];
        let (cells, heap) = (&mut self.table.cells[1 + index..], &mut self.table.heap);
        match &column.values {
            // The same call with constants, from which the compiler makes a loop without branches.
            Values::Ints(ints) if accumulator.is_int_sum() && column.nulls.is_empty() => {
                const SUM: Accumulator = Accumulator::new(Fold::Sum, Kind::Int);
                for (&place, &int) in places.iter().zip(&ints[rows]) {
                    SUM.absorb(&mut cells[place as usize], SUM.lift(Value::Int(int)), heap);
                }
            }
            _ => {
                for (&place, row) in places.iter().zip(rows) {
                    let value = accumulator.lift(column.get(row));
                    accumulator.absorb(&mut cells[place as usize], value, heap);
                }
            }
        }
    }

    /// Empties the table, giving `sink` each key with its partial states as a value.
    pub(crate) fn drain(
        &mut self,
        mut sink: impl FnMut(Span<'_>, Span<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut partials = Vec::new();
        for (key, cells) in self.table.entries() {
            partials.clear();
            for (accumulator, &cell) in self.accumulators.iter().zip(cells) {
                accumulator
                    .partial(cell, &self.table.heap)
                    .write(&mut partials);
            }
            sink(key, partials.as_slice().into())?;
        }
        self.table.clear();
        Ok(())
    }
}
