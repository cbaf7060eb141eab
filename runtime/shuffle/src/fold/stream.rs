use mrwasm_model::{Error, Result, Span};

use super::accumulator::{Accumulator, Cell};
use super::heap::Latest;
use crate::Layout;
use crate::record::{Record, Records, SAME_KEY};

/// Turns a stream of partial states into one finished row for each key.
pub(crate) struct Folded<'a, S> {
    partials: S,
    layout: &'a Layout,
    accumulators: &'a [Accumulator],
    cells: Vec<(Cell, Latest)>,
    /// The key, then the value, then padding that lets a [`Span`] read past them.
    record: Vec<u8>,
    key_len: usize,
    /// `None` once the stream has ended.
    record_len: Option<usize>,
}

impl<'a, S: Records> Folded<'a, S> {
    pub(crate) fn new(
        partials: S,
        layout: &'a Layout,
        accumulators: &'a [Accumulator],
    ) -> Result<Self> {
        let mut folded = Self {
            partials,
            layout,
            accumulators,
            cells: vec![Default::default(); accumulators.len()],
            record: Vec::new(),
            key_len: 0,
            record_len: None,
        };
        folded.advance()?;
        Ok(folded)
    }

    #[inline]
    fn absorb_one_key(&mut self) -> Result<()> {
        self.cells.iter_mut().for_each(|(cell, _)| *cell = 0);
        let mut first = true;
        while let Some(mut record) = self.partials.current()
            && (first || record.divergence == SAME_KEY)
        {
            for (accumulator, (cell, bytes)) in self.accumulators.iter().zip(&mut self.cells) {
                let partial = accumulator.read(&mut record.value);
                accumulator.absorb(cell, partial, bytes);
            }
            first = false;
            self.partials.advance()?;
        }
        Ok(())
    }

    #[cold]
    fn overflow(&self, value_index: usize) -> Error {
        let layout = self.layout;
        Error::failed(format!(
            "the sum of ({}) for the key {} does not fit in 64 bits. Emit it as a float.",
            layout.fields[layout.key.len() + value_index],
            layout.show(&layout.key, self.record[..self.key_len].into()),
        ))
    }
}

impl<S: Records> Records for Folded<'_, S> {
    #[inline(always)]
    fn current(&self) -> Option<Record<'_>> {
        Some(Record {
            key: Span::new(&self.record, 0..self.key_len),
            value: Span::new(&self.record, self.key_len..self.record_len?),
            divergence: 1,
        })
    }

    fn advance(&mut self) -> Result<()> {
        let Some(Record { key, .. }) = self.partials.current() else {
            self.record_len = None;
            return Ok(());
        };
        self.record.clear();
        key.append_to(&mut self.record);
        self.key_len = key.len();
        self.absorb_one_key()?;

        for (index, accumulator) in self.accumulators.iter().enumerate() {
            let (cell, bytes) = &self.cells[index];
            let Some(value) = accumulator.finish(*cell, bytes) else {
                return Err(self.overflow(index));
            };
            self.layout
                .value
                .encode_field(index, value, &mut self.record);
        }
        self.record_len = Some(self.record.len());
        self.record.extend_from_slice(&[0; Span::SLACK]);
        Ok(())
    }
}
