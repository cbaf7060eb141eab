use std::collections::BTreeMap;
use std::sync::Arc;

use mrwasm_model::{Cancel, JobSpec, Limits, PipelineSpec, Result, Step};
use mrwasm_sandbox::Sandbox;

use crate::home::Visit;
use crate::job::{Job, JobInput, Run};
use crate::output::{check_output_fits, list_files, prepare_output};
use crate::plan::Planner;
use crate::report::{JobReport, Report};
use crate::resources::Resources;
use crate::sink::Destination;
use crate::{Home, Observer, pipeline};

/// Runs jobs. One engine can run many, also at once.
pub struct Engine {
    sandbox: Sandbox,
    home: Home,
}

impl Engine {
    /// With the [`Home`] that the environment names.
    pub fn new() -> Result<Self> {
        Self::with_home(Home::from_environment())
    }

    pub fn with_home(home: Home) -> Result<Self> {
        let sandbox = Sandbox::new(home.compiled_folder())?;
        Ok(Self { sandbox, home })
    }

    /// Runs a job to its end. On an error, no output folder is made or changed.
    pub fn run(
        &self,
        spec: &JobSpec,
        observer: Arc<dyn Observer>,
        cancel: &Cancel,
    ) -> Result<Report> {
        self.with_run(&spec.limits, observer, cancel, |run| {
            Ok(run.resources.report(vec![run_job(run, spec)?]))
        })
    }

    /// Runs a pipeline file's jobs. Its output folders appear once all have succeeded.
    pub fn run_pipeline(
        &self,
        spec: &PipelineSpec,
        observer: Arc<dyn Observer>,
        cancel: &Cancel,
    ) -> Result<Report> {
        self.with_run(&spec.limits, observer, cancel, |run| {
            Ok(run.resources.report(pipeline::run(run, spec)?))
        })
    }

    /// The steps that `spec.job` says it has, given `spec.parameters`.
    pub fn inspect(&self, spec: &JobSpec, observer: Arc<dyn Observer>) -> Result<Vec<Step>> {
        self.with_run(&spec.limits, observer, &Cancel::default(), |run| {
            let environment = &run.environment(spec, BTreeMap::new(), None)?;
            Ok(Planner::new(run, spec, environment)?.describe(&spec.job)?.1)
        })
    }

    fn with_run<T>(
        &self,
        limits: &Limits,
        observer: Arc<dyn Observer>,
        cancel: &Cancel,
        work: impl FnOnce(Run<'_>) -> Result<T>,
    ) -> Result<T> {
        work(Run {
            sandbox: &self.sandbox,
            resources: &Resources::new(limits, &self.home)?,
            visit: &Visit::new(&self.home, cancel),
            observer: &observer,
            cancel,
            side_by_side: 1,
        })
    }
}

fn run_job(run: Run<'_>, spec: &JobSpec) -> Result<JobReport> {
    let paths: Vec<_> = spec
        .inputs
        .iter()
        .map(|input| input.path.as_path())
        .collect();
    let listed = list_files(run, &paths, &[&spec.output])?;
    let names = spec.inputs.iter().map(|input| input.name.clone());
    let inputs = names
        .zip(listed)
        .map(|(name, data)| JobInput { name, data });
    let job = Job::plan(run, spec, BTreeMap::new())?;
    let sources = job.sources(inputs.collect())?;
    check_output_fits(&spec.output, job.last_step())?;

    let sink = job.file_sink(Destination::open(&spec.output)?)?;
    let finished = job.run(sources, &*sink)?;
    let (destination, report) = prepare_output(&job, &sink, finished)?;
    run.cancel.check()?;
    destination.commit()?;
    Ok(report)
}
