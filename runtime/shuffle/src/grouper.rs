//! Brings rows with equal keys together for a combiner, by hashing rather than sorting.

use std::ops::Range;
use std::sync::Arc;

use mrwasm_model::{BATCH_BYTES, Batch, Budget, Groups, MIB, Reservation, Result};

use crate::Layout;
use crate::fold::{CHUNK_ROWS, KeyTable};

const MAX_MEMORY: usize = 128 * MIB;
/// A row's key number, and its place once the rows are put in order.
const ROW_OVERHEAD: usize = 2 * size_of::<u32>();

pub struct Grouper<'a> {
    layout: &'a Layout,
    keys: KeyTable,
    /// The number of each row's key, from 1.
    key_numbers: Vec<u32>,
    values: Batch,
    reservation: Reservation,
}

impl<'a> Grouper<'a> {
    pub fn new(layout: &'a Layout, budget: &Arc<Budget>, memory: usize) -> Result<Self> {
        let half = memory.min(MAX_MEMORY) / 2;
        Ok(Self {
            layout,
            keys: KeyTable::new(0, budget, half)?,
            key_numbers: Vec::new(),
            values: Batch::empty(&layout.fields[layout.key.len()..]),
            reservation: budget.reserve("the combiner's input", half)?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.key_numbers.is_empty()
    }

    /// Takes as many of the batch's rows from `start` as fit, and returns where it stopped.
    pub fn push(&mut self, batch: &Batch, mut start: usize) -> Result<usize> {
        let (keys, values) = batch.columns.split_at(self.layout.key.len());
        let keys = self.layout.key.encode(keys, batch.rows());
        let mut numbers = [0; CHUNK_ROWS];
        while start < keys.len() {
            let rows = start..keys.len().min(start + CHUNK_ROWS);
            let added: usize = values.iter().map(|it| it.value_bytes(rows.clone())).sum();
            let held = self.values.bytes() + ROW_OVERHEAD * (self.key_numbers.len() + rows.len());
            // Half, since a growing vector may have twice the room that it uses.
            if held + added > self.reservation.bytes() / 2
                || !self
                    .keys
                    .try_reserve(rows.len(), keys.bytes_in(rows.clone()))?
            {
                break;
            }
            self.keys.look_up(&keys, rows.clone(), &mut numbers);
            self.key_numbers.extend_from_slice(&numbers[..rows.len()]);
            for (held, column) in self.values.columns.iter_mut().zip(values) {
                held.extend_from(column, rows.clone());
            }
            start = rows.end;
        }
        Ok(start)
    }

    /// The rows in groups, one for each whole key, in the order in which the keys first came.
    pub fn groups(&self) -> impl Iterator<Item = Groups> {
        let (order, ends) = self.sort_by_key_number();
        let mut keys = self.keys.entries().map(|(key, _)| key).zip(ends).peekable();
        let mut next_row = 0;
        std::iter::from_fn(move || {
            let mut batch = Batch::with_room(&self.layout.fields[..self.layout.key.len()]);
            let rows = next_row..self.batch_end(&order, next_row);
            let (mut ends, mut continues, mut key_bytes) = (Vec::new(), false, 0);
            while let Some(&(key, end)) = keys
                .peek()
                .filter(|_| next_row < rows.end && key_bytes < BATCH_BYTES)
            {
                self.layout.key.decode(key, &mut batch.columns);
                key_bytes += key.len();
                next_row = rows.end.min(end as usize);
                ends.push((next_row - rows.start) as u32);
                continues = keys.next_if(|_| next_row == end as usize).is_none();
            }
            let values = self.values.select(rows_at(&order, rows.start..next_row));
            (!ends.is_empty()).then_some(Groups {
                keys: batch,
                values,
                ends,
                continues,
            })
        })
    }

    /// Where a batch that starts at this place in `order` should end.
    fn batch_end(&self, order: &[u32], start: usize) -> usize {
        let average_row = self.values.bytes() / order.len().max(1) + ROW_OVERHEAD;
        order.len().min(start + BATCH_BYTES.div_ceil(average_row))
    }

    /// A counting sort. Returns the rows in order, and where each key's rows end in that order.
    fn sort_by_key_number(&self) -> (Vec<u32>, Vec<u32>) {
        let mut places = vec![0; self.keys.len()];
        for &number in &self.key_numbers {
            places[number as usize - 1] += 1;
        }
        let mut total = 0;
        for place in &mut places {
            (*place, total) = (total, total + *place);
        }
        let mut order = vec![0; self.key_numbers.len()];
        for (row, &number) in self.key_numbers.iter().enumerate() {
            let place = &mut places[number as usize - 1];
            order[*place as usize] = row as u32;
            *place += 1;
        }
        (order, places)
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.key_numbers.clear();
        self.values
            .columns
            .iter_mut()
            .for_each(|column| column.clear());
    }
}

fn rows_at(order: &[u32], places: Range<usize>) -> impl Iterator<Item = usize> + Clone {
    order[places].iter().map(|&row| row as usize)
}
