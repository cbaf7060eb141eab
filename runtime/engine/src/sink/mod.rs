//! Where a step's rows go: to files or stdout, to a database, or to tables for later steps.

mod database;
mod destination;
mod encoders;
mod files;
mod parts;
mod tables;

pub(crate) use database::{DatabaseSink, PendingLoad};
pub(crate) use destination::{Destination, write_bad_records_here};
pub(crate) use encoders::Encoders;
pub(crate) use files::FileSink;
pub(crate) use tables::TableSink;

use mrwasm_model::{Batch, Result};

/// Takes the output of a phase's tasks, in whatever order they finish, and keeps it in task order.
pub(crate) trait Sink: Sync {
    /// Every task from 0 up must publish one piece.
    fn start_piece(&self, task: usize, part: u16) -> Box<dyn Piece + '_>;

    fn is_stdout(&self) -> bool {
        false
    }
}

/// One attempt's rows. Dropped without being published, it leaves no trace.
pub(crate) trait Piece {
    /// Adds rows to the main output, or to the named output with this index.
    fn write(&mut self, output: Option<usize>, batch: &Batch) -> Result<()>;

    /// Follows the last write. After an error here, the task can still be run again.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    fn publish(self: Box<Self>) -> Result<()>;
}
