//! Reads a task's input again, to show the records or keys that a guest failed on. So the fast
//! path keeps no copy of them.

use std::ops::Range;

use mrwasm_io::{Misfits, row_as_json};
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

impl Units for (Batch, Place, Misfits) {
    fn count(&self) -> usize {
        self.0.rows()
    }
}

impl Evidence for RecordEvidence<'_> {
    type Batch = (Batch, Place, Misfits);

    fn read(&self) -> Result<impl Iterator<Item = Result<Self::Batch>>> {
        let mut reader = self.work.read();
        Ok(std::iter::from_fn(move || reader.next_batch().transpose()))
    }

    fn describe(
        &self,
        (batch, place, misfits): &Self::Batch,
        rows: Range<usize>,
    ) -> Result<String> {
        let (row, described) = (rows.start, place.describe(rows.clone())?);
        let record = match place.text_of(row) {
            _ if rows.len() > 1 => return Ok(format!("in {described}")),
            Some(text) => mrwasm_model::Value::Bytes(text).to_string(),
            None if misfits.contains_key(&row) => return Ok(format!("at {described}")),
            None => batch.show_row(row),
        };
        Ok(format!("at {described}, on the record {record}"))
    }

    fn extract(&self, (batch, place, misfits): &Self::Batch, row: usize) -> Value {
        let record = match place.text_of(row) {
            Some(text) => String::from_utf8_lossy(&text).into(),
            None if misfits.contains_key(&row) => Value::Null,
            None => row_as_json(batch, row, self.fields),
        };
        json!({ "file": place.name(), "offset": place.offset_of(row), "record": record })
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
