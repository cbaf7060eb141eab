//! Reads a task's input again, to show the records or keys that a guest failed on. So the fast
//! path keeps no copy of them.

use std::ops::Range;

use mrwasm_io::row_as_json;
use mrwasm_model::{Batch, Error, Field, Groups, Result};
use serde_json::{Value, json};

use super::feed::{Numbering, Units};
use crate::source::{MapWork, Place};

pub(super) trait Evidence {
    /// A batch, and what else is known about it.
    type Batch: Units;

    fn read(&self) -> Result<impl Iterator<Item = Result<Self::Batch>>>;

    /// Completes "the mapper failed …" for a guest that had these of the batch in hand.
    fn describe(&self, batch: &Self::Batch, units: Range<usize>) -> Result<String>;

    /// An object for the bad records file.
    fn extract(&self, batch: &Self::Batch, unit: usize) -> Value;

    /// Gives `found` each of `numbers`, which are in order, as a place in a batch.
    fn find(
        &self,
        numbers: impl IntoIterator<Item = u64>,
        mut found: impl FnMut(&Self::Batch, usize) -> Result<()>,
    ) -> Result<()> {
        let vanished = || Error::failed("an input changed while the job was reading it.");
        let (mut batches, mut numbering) = (self.read()?, Numbering::default());
        let mut numbers = numbers.into_iter().peekable();
        while numbers.peek().is_some() {
            let batch = batches.next().ok_or_else(vanished)??;
            let in_batch = numbering.number(&batch);
            while let Some(number) = numbers.next_if(|number| in_batch.contains(number)) {
                found(&batch, (number - in_batch.start) as usize)?;
            }
        }
        Ok(())
    }
}

pub(super) struct RecordEvidence<'a> {
    pub work: &'a MapWork,
    pub fields: &'a [Field],
}

impl Units for (Batch, Place) {
    fn count(&self) -> usize {
        self.0.rows()
    }
}

impl Evidence for RecordEvidence<'_> {
    type Batch = (Batch, Place);

    fn read(&self) -> Result<impl Iterator<Item = Result<Self::Batch>>> {
        let mut reader = self.work.read();
        Ok(std::iter::from_fn(move || reader.next_batch().transpose()))
    }

    fn describe(&self, (batch, place): &Self::Batch, rows: Range<usize>) -> Result<String> {
        let (name, (unit, first)) = (place.name(), place.first_number()?);
        let (from, to) = (first + rows.start as u64, first + rows.end as u64 - 1);
        Ok(match rows.len() {
            1 => format!(
                "at {name}, {unit} {from}, on the record {}",
                batch.show_row(rows.start)
            ),
            _ => format!("in {name}, {unit}s {from} to {to}"),
        })
    }

    fn extract(&self, (batch, place): &Self::Batch, row: usize) -> Value {
        json!({
            "file": place.name(),
            "offset": place.offset_of(row),
            "record": row_as_json(batch, row, self.fields),
        })
    }
}

pub(super) struct KeyEvidence<'a, F> {
    pub open: F,
    pub fields: &'a [Field],
}

impl<F: Fn() -> Result<I>, I: Iterator<Item = Result<Groups>>> Evidence for KeyEvidence<'_, F> {
    type Batch = Groups;

    fn read(&self) -> Result<impl Iterator<Item = Result<Groups>>> {
        (self.open)()
    }

    fn describe(&self, groups: &Groups, units: Range<usize>) -> Result<String> {
        Ok(describe_keys(&groups.keys, units))
    }

    fn extract(&self, groups: &Groups, group: usize) -> Value {
        json!({ "key": row_as_json(&groups.keys, group, self.fields) })
    }
}

pub(super) fn describe_keys(keys: &Batch, rows: Range<usize>) -> String {
    let (first, last) = (keys.show_row(rows.start), keys.show_row(rows.end - 1));
    match rows.len() {
        1 => format!("on the key {first}"),
        _ => format!("on one of the keys from {first} to {last}"),
    }
}
