//! A job's output: what is checked before the job, and what is done after it.

use std::sync::Arc;

use mrwasm_model::{Counter, Error, Result, Target};

use crate::job::{Finished, Job, Run};
use crate::report::{JobReport, PhaseReport};
use crate::sink::{
    DatabaseSink, Destination, Encoders, FileSink, PendingLoad, Sink, write_bad_records_here,
};

/// Where a job's rows go while it runs.
pub(crate) enum Output {
    Files(Arc<FileSink>),
    Database(Box<DatabaseSink>),
}

/// An output that is whole, and has only to be shown.
pub(crate) enum Prepared {
    Files(Destination),
    Database(Box<PendingLoad>),
}

impl Output {
    /// Finds all that would stop [`open`](Self::open), without claiming anything.
    pub(crate) fn check(job: &Job<'_>) -> Result<()> {
        check_fits(job)?;
        match &job.spec.output.target {
            Some(Target::Database(url)) => DatabaseSink::new(job, url).map(drop),
            _ => Encoders::new(job).map(drop),
        }
    }

    pub(crate) fn open(job: &Job<'_>) -> Result<Self> {
        check_fits(job)?;
        if let Some(Target::Database(url)) = &job.spec.output.target {
            return Ok(Self::Database(DatabaseSink::new(job, url)?.into()));
        }
        let encoders = Encoders::new(job)?;
        let destination = Destination::open(&job.spec.output, job.resources)?;
        Ok(Self::Files(FileSink::new(job, encoders, destination)))
    }

    pub(crate) fn sink(&self) -> &dyn Sink {
        match self {
            Self::Files(files) => &**files,
            Self::Database(database) => database.sink(),
        }
    }

    /// Whether an earlier run with the same job id has left nothing to do.
    pub(crate) fn is_done(&self) -> bool {
        matches!(self, Self::Database(database) if database.is_loaded)
    }

    /// Finishes a job's files and makes them durable, leaving only the commit.
    pub(crate) fn prepare(
        self,
        job: &Job<'_>,
        finished: Finished,
    ) -> Result<(Prepared, JobReport)> {
        let started = job.resources.seconds();
        let (mut report, bad_records) = (finished.report, finished.bad_records);
        let mut prepared = match self {
            Self::Files(files) => Prepared::Files(files.finish(&mut report)?),
            Self::Database(database) => Prepared::Database(database.finish(&mut report).into()),
        };
        report
            .counters
            .add(Counter::BytesWritten, report.output_bytes);
        if !bad_records.is_empty() {
            report.bad_records_file = Some(match &mut prepared {
                Prepared::Files(files) => files.keep_bad_records(&report.name, bad_records)?,
                Prepared::Database(_) => write_bad_records_here(&report.name, bad_records)?,
            });
        }
        if let (Prepared::Files(destination), Some(folder)) =
            (&mut prepared, job.spec.output.folder())
        {
            destination.prepare()?;
            report.output_folder = Some(folder.into());
            add_phase(&mut report, "commit", started, job.resources.seconds());
        }
        Ok((prepared, report))
    }
}

impl Prepared {
    pub(crate) fn is_database(&self) -> bool {
        matches!(self, Self::Database(_))
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self {
            Self::Files(destination) => destination.check(),
            Self::Database(_) => Ok(()),
        }
    }

    pub(crate) fn commit(self, run: Run<'_>, report: &mut JobReport) -> Result<()> {
        match self {
            Self::Files(destination) => destination.commit(),
            Self::Database(load) => {
                let started = run.resources.seconds();
                load.run(run, report)?;
                add_phase(report, "load", started, run.resources.seconds());
                Ok(())
            }
        }
    }
}

fn add_phase(report: &mut JobReport, name: &'static str, started: f64, ended: f64) {
    if let Some(last_step) = report.steps.last_mut() {
        last_step.phases.push(PhaseReport {
            name,
            started,
            seconds: ended - started,
            tasks: 1,
        });
    }
}

fn check_fits(job: &Job<'_>) -> Result<()> {
    let (output, step) = (&job.spec.output, job.last_step());
    let is_database = matches!(output.target, Some(Target::Database(_)));
    if is_database && (output.compression.is_some() || output.format != Default::default()) {
        return Err(Error::usage(
            "a table has no format or compression. Leave out --output-format and --compress.",
        ));
    }
    if !is_database && output.table != Default::default() {
        return Err(Error::usage(
            "--table, --append and --job-id are for an --output of postgres://, mysql:// or \
             sqlite://.",
        ));
    }
    let needs_folder = match (&output.folder_by, step.named_outputs().first()) {
        _ if output.folder().is_some() => return Ok(()),
        (None, None) => return Ok(()),
        (Some(_), _) => "--folder-by makes subfolders".to_string(),
        (None, Some(named)) => format!("{} has the named output {}", step.name, named.name),
    };
    let place = if is_database { "a table" } else { "stdout" };
    Err(Error::usage(format!(
        "{needs_folder}, which {place} cannot hold. Pass --output FOLDER."
    )))
}
