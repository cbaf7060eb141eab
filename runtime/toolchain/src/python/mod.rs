//! Python is not compiled: one interpreter component runs any job's source.

mod interpreter;
mod sources;

pub(crate) use interpreter::{interpreter, sdk};
pub(crate) use sources::{gather, has_suffix};

/// In a project.
pub(crate) const JOB_FILE: &str = "job.py";
