//! Rows on their way to a database. They wait on disk until the job has succeeded, so the
//! transaction is short, and can be tried again.

use std::sync::Arc;

use mrwasm_database::{Column, Load, Outcome};
use mrwasm_io::Layout;
use mrwasm_model::{Batch, DatabaseUrl, Result};
use mrwasm_shuffle::Table;

use super::{Sink, TableSink};
use crate::Phase;
use crate::job::{Job, Run};
use crate::report::JobReport;

pub(crate) struct DatabaseSink {
    rows: TableSink,
    layout: Layout,
    load: Load,
    /// By an earlier run with the same job id.
    pub is_loaded: bool,
}

pub(crate) struct PendingLoad {
    rows: Arc<Table>,
    layout: Layout,
    load: Load,
}

impl DatabaseSink {
    /// Checks the server and the table.
    pub(crate) fn new(job: &Job<'_>, url: &DatabaseUrl) -> Result<Self> {
        let step = job.last_step();
        let layout = Layout::new(&step.output_fields(), &job.upstream)?;
        let columns = layout.fields.iter().enumerate().map(|(index, it)| Column {
            field: it.clone(),
            is_untyped: layout.is_passed(index),
        });
        let mut load = Load::new(url, &job.spec.output, columns.collect(), job.cancel())?;
        Ok(Self {
            is_loaded: load.check()? == Outcome::Repeat,
            rows: TableSink::new(step, job.resources.scratch.clone()),
            layout,
            load,
        })
    }

    pub(crate) fn sink(&self) -> &dyn Sink {
        &self.rows
    }

    pub(crate) fn finish(self, report: &mut JobReport) -> PendingLoad {
        let rows = self.rows.into_tables().remove(0);
        (report.output_rows, report.output_bytes) = (rows.rows(), rows.bytes());
        report.output_table = Some(self.load.shown());
        PendingLoad {
            rows,
            layout: self.layout,
            load: self.load,
        }
    }
}

impl PendingLoad {
    pub(crate) fn run(self, run: Run<'_>, report: &mut JobReport) -> Result<()> {
        let progress = run.observer.start_phase(&Phase {
            step: &report.name,
            name: "load",
            total_bytes: Some(self.rows.bytes()),
            writes_to_stdout: false,
        });
        let laid_out = |batch: Result<Batch>| {
            let batch = batch?;
            progress.advance(batch.value_bytes() as u64);
            Ok(self.layout.apply(&batch)?.into_owned())
        };
        let read = || {
            let mut rows = self.rows.read(0..self.rows.rows());
            std::iter::from_fn(move || rows.next_batch().transpose()).map(&laid_out)
        };
        if self.load.run(run.resources.limits.attempts, read)? == Outcome::Repeat {
            (report.output_rows, report.output_bytes) = (0, 0);
            let notice = "a run with this --job-id has loaded the table already; nothing was added";
            run.observer.log(&report.name, notice);
        }
        Ok(())
    }
}
