//! A job's output: what is checked before the job, and what is done after it.

use std::path::Path;
use std::sync::Arc;

use mrwasm_io::{FolderSplitter, InputFile, OutputCheck};
use mrwasm_model::{Counter, Error, ErrorKind, OutputSpec, Result};

use crate::job::{Finished, InputData, Job, Run};
use crate::plan::PlannedStep;
use crate::report::{JobReport, PhaseReport};
use crate::sink::{Destination, FileSink};

/// Lists each input, and checks that `outputs` can be written and are apart from them all.
pub(crate) fn list_files(
    run: Run<'_>,
    inputs: &[&Path],
    outputs: &[&OutputSpec],
) -> Result<Vec<InputData>> {
    if inputs.iter().filter(|&&path| path == "-").count() > 1 {
        return Err(Error::usage(
            "stdin can be read only once. Give the input - once.",
        ));
    }
    let mut checks = Vec::new();
    for output in outputs {
        if let Some(folder) = &output.folder {
            checks.push(OutputCheck::new(folder, output.overwrite)?);
        }
    }
    let is_apart = |input: &Path| checks.iter().try_for_each(|it| it.is_apart_from(input));
    let listed = inputs.iter().map(|path| mrwasm_io::list(path, &is_apart));
    let mut listed = listed.collect::<Result<Vec<_>>>()?;
    // Last, since for an output that both exists and overlaps, --overwrite is no way out.
    checks.iter().try_for_each(OutputCheck::is_free)?;
    use_cached_copies(run, listed.iter_mut().flatten().collect())?;
    let shared = |files: Vec<_>| InputData::Files(files.into_iter().map(Arc::new).collect());
    Ok(listed.into_iter().map(shared).collect())
}

/// The files themselves will do as well, so trouble with the cache does not fail the job.
fn use_cached_copies(run: Run<'_>, mut files: Vec<&mut InputFile>) -> Result<()> {
    if !run.visit.has_cache() {
        return Ok(());
    }
    match run.visit.cache().and_then(|it| it.serve_inputs(&mut files)) {
        Err(error) if error.kind() != ErrorKind::Cancelled => {
            let notice = format!("reading the inputs themselves: {error}");
            run.observer.log("cache", &notice);
            Ok(())
        }
        outcome => outcome,
    }
}

pub(crate) fn check_output_fits(output: &OutputSpec, step: &PlannedStep) -> Result<()> {
    if let Some(column) = &output.folder_by {
        FolderSplitter::new(column, &step.output_fields())?;
    }
    let needs_folder = match (&output.folder_by, step.named_outputs().first()) {
        _ if output.folder.is_some() => return Ok(()),
        (None, None) => return Ok(()),
        (Some(_), _) => "--folder-by makes subfolders".to_string(),
        (None, Some(named)) => format!("{} has the named output {}", step.name, named.name),
    };
    Err(Error::usage(format!(
        "{needs_folder}, which stdout cannot hold. Pass --output FOLDER."
    )))
}

/// Finishes a job's files and makes them durable, leaving only the commit.
pub(crate) fn prepare_output(
    job: &Job<'_>,
    sink: &FileSink,
    finished: Finished,
) -> Result<(Destination, JobReport)> {
    let (started, output) = (job.resources.seconds(), &job.spec.output);
    let Finished {
        mut report,
        bad_records,
    } = finished;
    let mut destination;
    (destination, report.output_rows, report.output_bytes) = sink.finish()?;
    report
        .counters
        .add(Counter::BytesWritten, report.output_bytes);
    if !bad_records.is_empty() {
        report.bad_records_file = Some(destination.keep_bad_records(&report.name, bad_records)?);
    }
    destination.prepare()?;
    report.output_folder = output.folder.clone();
    if let Some(last_step) = report.steps.last_mut().filter(|_| output.folder.is_some()) {
        last_step.phases.push(PhaseReport {
            name: "commit",
            started,
            seconds: job.resources.seconds() - started,
            tasks: 1,
        });
    }
    Ok((destination, report))
}
