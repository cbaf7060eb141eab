use std::collections::BTreeMap;
use std::sync::Arc;

use mrwasm_model::{Cancel, JobSpec, Limits, PipelineSpec, Result, Step};
use mrwasm_sandbox::Sandbox;

use crate::home::Visit;
use crate::inputs::{self, Listed};
use crate::job::{InputData, Job, JobInput, Run};
use crate::output::Output;
use crate::plan::Planner;
use crate::report::{JobReport, Report};
use crate::resources::Resources;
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

    /// Runs a job to its end. On an error, no output is made or changed.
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
    let listed = inputs::list(run, &Vec::from_iter(&spec.inputs), &[&spec.output])?;
    let inputs = spec
        .inputs
        .iter()
        .zip(&listed)
        .map(|(it, listed)| JobInput {
            name: it.name.clone(),
            data: InputData::Files(listed.clone()),
        });
    let mut job = Job::plan(run, spec, BTreeMap::new())?;
    let sources = job.sources(inputs.collect())?;

    let output = Output::open(&job)?;
    let finished = match output.is_done() {
        true => job.skip(),
        false => job.run(sources, output.sink())?,
    };
    let (prepared, mut report) = output.prepare(&job, finished)?;
    listed.iter().try_for_each(Listed::check_unchanged)?;
    run.cancel.check()?;
    prepared.commit(run, &mut report)?;
    Ok(report)
}
