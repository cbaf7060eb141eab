//! One job: its steps in turn, each feeding the next.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrwasm_io::{Input, ReadLimits, Reader, Taker};
use mrwasm_model::{Cancel, Counter, Error, JobSpec, MIB, Result, Size};
use mrwasm_sandbox::{Environment, Log, Parameters, Sampler, Sandbox};
use mrwasm_shuffle::Spool;
use parking_lot::Mutex;

use crate::home::Visit;
use crate::inputs::Listed;
use crate::plan::{PlannedStep, Planner, check_takes, job_name};
use crate::profile::Profile;
use crate::report::JobReport;
use crate::resources::Resources;
use crate::scheduler::Scheduler;
use crate::sink::{Sink, TableSink};
use crate::source::{self, Rows, Source, SourceData};
use crate::{Observer, side_files, step};

/// What the jobs of one run share.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub sandbox: &'a Sandbox,
    pub resources: &'a Resources,
    pub visit: &'a Visit<'a>,
    pub observer: &'a Arc<dyn Observer>,
    pub cancel: &'a Cancel,
    /// How many jobs are running on the budget at once.
    pub side_by_side: usize,
}

/// An input that has been found, and the name that chooses its mapper.
#[derive(Clone)]
pub(crate) struct JobInput {
    pub name: Option<String>,
    pub data: InputData,
}

#[derive(Clone)]
pub(crate) enum InputData {
    Files(Listed),
    Rows(Rows),
}

/// A job that has been planned.
pub(crate) struct Job<'a> {
    pub name: String,
    pub spec: &'a JobSpec,
    pub resources: &'a Resources,
    pub observer: &'a dyn Observer,
    pub environment: Arc<Environment>,
    /// The files that its rows come from, through any earlier jobs.
    pub upstream: Vec<Input>,
    side_by_side: usize,
    steps: Vec<PlannedStep>,
    skipped: AtomicU64,
    profile: Option<Arc<Mutex<Profile>>>,
}

/// What a job leaves, beside the rows in its sink.
pub(crate) struct Finished {
    pub report: JobReport,
    pub bad_records: Vec<Spool>,
}

impl Run<'_> {
    /// `made` has the side files that earlier jobs made, by alias.
    pub(crate) fn environment(
        &self,
        spec: &JobSpec,
        made: BTreeMap<String, PathBuf>,
        sampler: Option<Box<Sampler>>,
    ) -> Result<Arc<Environment>> {
        let (limits, observer) = (&self.resources.limits, self.observer.clone());
        let holds_two_records = (2 * limits.max_record_size.0 + 16 * MIB).max(128 * MIB);
        Ok(Arc::new(Environment {
            parameters: Parameters::new(&spec.parameters),
            side_files: side_files::gather(*self, &spec.attachments, made)?,
            budget: self.resources.budget.clone(),
            guest_memory: limits.guest_memory,
            max_batch_size: Size(holds_two_records.min(self.resources.budget.limit() / 2)),
            timeout: limits.task_timeout,
            cancel: self.cancel.child(),
            log: Arc::new(Log::new(Box::new(move |task, line| {
                observer.log(task, line)
            }))),
            sampler,
        }))
    }
}

impl<'a> Job<'a> {
    pub(crate) fn plan(
        run: Run<'a>,
        spec: &'a JobSpec,
        made: BTreeMap<String, PathBuf>,
    ) -> Result<Self> {
        let new_profile = |_| Arc::new(Mutex::new(Profile::new(&job_name(&spec.job))));
        let profile = spec.profile.as_ref().map(new_profile);
        let sampler = profile
            .clone()
            .map(|it| Box::new(move |calls| it.lock().add(calls)) as _);
        let environment = run.environment(spec, made, sampler)?;
        let planner = Planner::new(run, spec, &environment)?;
        Ok(Self {
            name: job_name(&spec.job),
            spec,
            resources: run.resources,
            observer: &**run.observer,
            steps: planner.plan(spec)?,
            environment,
            upstream: Vec::new(),
            side_by_side: run.side_by_side,
            skipped: AtomicU64::new(0),
            profile,
        })
    }

    pub(crate) fn last_step(&self) -> &PlannedStep {
        self.steps.last().expect("a plan has a step")
    }

    /// Gives each input to its mapper, and checks that every mapper can read what it is given.
    pub(crate) fn sources(&mut self, inputs: Vec<JobInput>) -> Result<Vec<Source>> {
        let step = &self.steps[0];
        let mut sources: Vec<Source> = Vec::new();
        for JobInput { name, data } in inputs {
            let mapper = step.mapper_for(name.as_deref());
            let mapper = mapper.ok_or_else(|| self.wrong_input_name(name.as_deref()))?;
            let data = self
                .readable(mapper, data)
                .map_err(|it| it.at(&step.name))?;
            source::add(&mut sources, Source { mapper, data });
        }
        for (index, mapper) in step.mappers.iter().enumerate() {
            if let Some(name) = &mapper.role.input
                && sources.iter().all(|source| source.mapper != index)
            {
                let (step, name) = (&step.name, name.escape_debug());
                return Err(Error::usage(format!(
                    "{step} needs an input named {name}. Give it as --input PATH#{name}."
                )));
            }
        }
        self.upstream = source::upstream(&sources);
        Ok(sources)
    }

    fn wrong_input_name(&self, name: Option<&str>) -> Error {
        let step = &self.steps[0];
        let known = step.mappers.iter().flat_map(|it| it.role.input.as_deref());
        let known: Vec<_> = known
            .map(|it| format!("--input PATH#{}", it.escape_debug()))
            .collect();
        let which = name.map_or("without a name".to_string(), |it| format!("named {it}"));
        let (step, known) = (&step.name, known.join(" and "));
        Error::usage(format!(
            "{step} has no mapper for an input {which}. It reads {known}."
        ))
    }

    fn readable(&self, mapper: usize, data: InputData) -> Result<SourceData> {
        let takes = &self.steps[0].mappers[mapper].role.role.takes;
        let listed = match data {
            InputData::Files(listed) => listed,
            InputData::Rows(rows) => {
                check_takes("mapper", takes, rows.table.fields())?;
                return Ok(SourceData::Rows(rows));
            }
        };
        let taker = match self.spec.streaming {
            Some(_) => Taker::Command,
            None => Taker::Mapper(takes),
        };
        let limits = ReadLimits {
            max_record_size: self.resources.limits.max_record_size,
            budget: self.resources.budget.clone(),
            threads: self.resources.threads,
            cancel: self.cancel().clone(),
        };
        let reader = Reader::new(listed.reading.or(&self.spec.reading), taker, limits)?;
        let files = listed.files;
        files.iter().try_for_each(|file| reader.check(file))?;
        Ok(SourceData::Files(Input { files, reader }))
    }

    /// What it leaves if it is not run.
    pub(crate) fn skip(&self) -> Finished {
        let report = JobReport {
            name: self.name.clone(),
            ..JobReport::default()
        };
        let bad_records = Vec::new();
        Finished {
            report,
            bad_records,
        }
    }

    pub(crate) fn run(&self, mut sources: Vec<Source>, sink: &dyn Sink) -> Result<Finished> {
        let mut finished = self.skip();
        let cached_bytes = source::cached_bytes(&sources);
        let mut run_step = |plan, sources, sink: &dyn Sink| {
            let (report, bad_records) = step::run(self, plan, sources, sink)?;
            finished.bad_records.extend(bad_records);
            finished.report.counters.merge(report.counters.clone())?;
            finished.report.steps.push(report);
            Ok::<_, Error>(())
        };
        for plan in &self.steps[..self.steps.len() - 1] {
            let tables = TableSink::new(plan, self.resources.scratch.clone());
            run_step(plan, sources, &tables)?;
            let (name, table) = (plan.name.as_str().into(), tables.into_tables().remove(0));
            let upstream = Vec::new();
            let data = SourceData::Rows(Rows {
                name,
                table,
                upstream,
            });
            sources = vec![Source { mapper: 0, data }];
        }
        run_step(self.last_step(), sources, sink)?;

        if let Some((profile, path)) = self.profile.as_ref().zip(self.spec.profile.as_ref()) {
            profile.lock().write(path)?;
        }
        let report = &mut finished.report;
        report.input_bytes = report.steps[0].counters.get(Counter::BytesRead);
        report.cached_input_bytes = cached_bytes;
        report.input_records = report.steps[0].counters.get(Counter::MapInputRecords);
        report.unread_parameters = self.environment.parameters.unread();
        report.skipped_records = report.counters.skipped();
        Ok(finished)
    }

    pub(crate) fn scheduler(&self, name: String) -> Scheduler<'_> {
        Scheduler {
            name,
            resources: self.resources,
            observer: self.observer,
            cancel: self.cancel(),
        }
    }

    pub(crate) fn cancel(&self) -> &Cancel {
        &self.environment.cancel
    }

    /// What each of this job's threads can count on.
    pub(crate) fn memory_per_thread(&self) -> usize {
        self.resources.budget.limit() / self.side_by_side / self.resources.threads
    }

    pub(crate) fn skips_left(&self) -> u64 {
        self.spec
            .skip_bad_records
            .saturating_sub(self.skipped.load(Relaxed))
    }

    /// Tasks that run together can each be within the allowance, and pass it between them.
    pub(crate) fn note_skipped(&self, records: u64) -> Result<()> {
        match self.skipped.fetch_add(records, Relaxed) + records <= self.spec.skip_bad_records {
            true => Ok(()),
            false => Err(Error::failed(self.skip_advice())),
        }
    }

    pub(crate) fn skip_advice(&self) -> String {
        match self.spec.skip_bad_records {
            0 => "To set such records aside and go on, pass --skip-bad-records N.".to_string(),
            allowed => format!(
                "There are more bad records than the {allowed} that --skip-bad-records allows."
            ),
        }
    }
}
