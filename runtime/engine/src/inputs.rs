//! Finds a run's input files, before the run and again after it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrwasm_io::{InputFile, OutputCheck};
use mrwasm_model::{Error, ErrorKind, InputSpec, OutputSpec, ReadingSpec, Result};

use crate::job::Run;

/// The files that one input's path stands for.
#[derive(Clone)]
pub(crate) struct Listed {
    path: PathBuf,
    pub files: Vec<Arc<InputFile>>,
    pub reading: ReadingSpec,
}

impl Listed {
    /// Whether any of it can be read only once.
    pub(crate) fn has_stream(&self) -> bool {
        self.files.iter().any(|file| file.is_pipe())
    }

    /// A remote file can change after its last read, and no open file would show it.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        mrwasm_io::check_unchanged(&self.path, &self.files)
    }
}

/// Lists each input, and checks that the folders among `outputs` are free and apart from them all.
pub(crate) fn list(
    run: Run<'_>,
    inputs: &[&InputSpec],
    outputs: &[&OutputSpec],
) -> Result<Vec<Listed>> {
    if inputs.iter().filter(|it| it.path.as_path() == "-").count() > 1 {
        return Err(Error::usage(
            "stdin can be read only once. Give the input - once.",
        ));
    }
    let mut checks = Vec::new();
    for output in outputs {
        if let Some(folder) = output.folder() {
            checks.push(OutputCheck::new(folder, output.overwrite)?);
        }
    }
    let is_apart = |input: &Path| checks.iter().try_for_each(|it| it.is_apart_from(input));
    let listed = inputs.iter().map(|it| mrwasm_io::list(&it.path, &is_apart));
    let mut listed = listed.collect::<Result<Vec<_>>>()?;
    // Last, since for an output that both exists and overlaps, --overwrite is no way out.
    checks.iter().try_for_each(OutputCheck::is_free)?;
    use_cached_copies(run, listed.iter_mut().flatten().collect())?;
    let shared = |(input, files): (&&InputSpec, Vec<_>)| Listed {
        path: input.path.clone(),
        files: files.into_iter().map(Arc::new).collect(),
        reading: input.reading.clone(),
    };
    Ok(inputs.iter().zip(listed).map(shared).collect())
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
