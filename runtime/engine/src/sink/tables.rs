use std::collections::BTreeMap;
use std::sync::Arc;

use mrwasm_model::{Batch, Field, Result};
use mrwasm_shuffle::{Scratch, Table, TableWriter};
use parking_lot::Mutex;

use super::{Piece, Sink};
use crate::plan::PlannedStep;

/// Keeps a step's outputs, with their types, for later steps.
pub(crate) struct TableSink {
    scratch: Arc<Scratch>,
    /// The main output's, then each named output's.
    fields: Vec<Vec<Field>>,
    /// By output, then by task.
    published: Mutex<BTreeMap<(usize, usize), Table>>,
}

impl TableSink {
    pub(crate) fn new(step: &PlannedStep, scratch: Arc<Scratch>) -> Self {
        let named = step.named_outputs().iter().map(|it| it.fields.clone());
        Self {
            scratch,
            fields: [step.output_fields()].into_iter().chain(named).collect(),
            published: Mutex::default(),
        }
    }

    /// The main output, then each named output.
    pub(crate) fn into_tables(self) -> Vec<Arc<Table>> {
        let mut tables: Vec<_> = self.fields.iter().map(|it| Table::empty(it)).collect();
        for ((output, _), piece) in self.published.into_inner() {
            tables[output].append(piece);
        }
        tables.into_iter().map(Arc::new).collect()
    }
}

impl Sink for TableSink {
    fn start_piece(&self, task: usize, part: u16) -> Box<dyn Piece + '_> {
        Box::new(TablePiece {
            sink: self,
            task,
            part,
            writers: self.fields.iter().map(|_| None).collect(),
        })
    }
}

struct TablePiece<'a> {
    sink: &'a TableSink,
    task: usize,
    part: u16,
    writers: Vec<Option<TableWriter>>,
}

impl Piece for TablePiece<'_> {
    fn write(&mut self, output: Option<usize>, batch: &Batch) -> Result<()> {
        match &mut self.writers[output.map_or(0, |named| named + 1)] {
            Some(writer) => writer.write(batch),
            none => none
                .insert(TableWriter::new(&self.sink.scratch)?)
                .write(batch),
        }
    }

    fn publish(self: Box<Self>) -> Result<()> {
        let mut tables = Vec::new();
        for (output, writer) in self.writers.into_iter().enumerate() {
            if let Some(writer) = writer {
                let table = writer.finish(&self.sink.fields[output], self.part)?;
                tables.push(((output, self.task), table));
            }
        }
        self.sink.published.lock().extend(tables);
        Ok(())
    }
}
