//! Python is not compiled: one interpreter component runs any job's source.

mod interpreter;
mod sources;

pub(crate) use interpreter::{interpreter, sdk};
pub(crate) use sources::gather;
