//! One step: map, then if it has keys, compact and reduce.

use std::sync::Arc;

use mrwasm_model::{Counter, Error, ErrorKind, MIB, Result, Shuffle};
use mrwasm_shuffle::{Division, Layout, Merge, RunStore, Spool};
use parking_lot::Mutex;

use crate::job::Job;
use crate::ledger::Ledger;
use crate::plan::PlannedStep;
use crate::report::{PhaseReport, StepReport};
use crate::scheduler::{Attempts, Scheduler};
use crate::sink::Sink;
use crate::source::{self, Source};
use crate::task::{CompactWorker, MapOutput, MapWorker, ReduceWorker};
use crate::{Phase, Progress};

/// The most that a thread needs in order to merge and write at full speed.
const MERGE_BYTES_PER_THREAD: usize = 256 * MIB;

pub(crate) struct StepRun<'a> {
    pub job: &'a Job<'a>,
    pub plan: &'a PlannedStep,
    ledger: Mutex<Ledger>,
    phases: Mutex<Vec<PhaseReport>>,
}

/// Runs a step into `sink`. Returns its report and the records that it set aside.
pub(crate) fn run(
    job: &Job<'_>,
    plan: &PlannedStep,
    sources: Vec<Source>,
    sink: &dyn Sink,
) -> Result<(StepReport, Vec<Spool>)> {
    let step = StepRun {
        job,
        plan,
        ledger: Mutex::default(),
        phases: Mutex::default(),
    };
    match &plan.shuffle {
        None => step.map(sources, MapOutput::Direct(sink))?,
        Some(shuffle) => step.map_and_reduce(sources, shuffle, sink)?,
    }
    let mut report = StepReport {
        name: plan.name.clone(),
        phases: step.phases.into_inner(),
        ..StepReport::default()
    };
    let bad_records = step.ledger.into_inner().close(&mut report);
    Ok((report, bad_records))
}

impl StepRun<'_> {
    fn map_and_reduce(
        &self,
        sources: Vec<Source>,
        shuffle: &Shuffle,
        sink: &dyn Sink,
    ) -> Result<()> {
        let resources = self.job.resources;
        let layout = Layout::new(
            &self.plan.mapped_fields(),
            shuffle,
            self.plan.is_partitioned(),
        );
        let (budget, scratch) = (resources.budget.clone(), Arc::clone(&resources.scratch));
        let store = RunStore::new(layout, budget, scratch, self.job.cancel().clone());
        self.map(sources, MapOutput::Shuffle(&store))?;

        let mut merge = store.merge(self.room_to_reduce())?;
        self.compact(&mut merge)?;
        self.reduce(&merge, sink)?;
        self.count(Counter::SpilledRecords, store.spilled_records());
        Ok(())
    }

    fn map(&self, sources: Vec<Source>, output: MapOutput<'_>) -> Result<()> {
        let total_bytes = source::total_bytes(&sources);
        let (sink, bytes_in_stretches) = match output {
            MapOutput::Direct(sink) => (Some(sink), None),
            MapOutput::Shuffle(runs) => (None, total_bytes.filter(|_| runs.layout().order_matters)),
        };
        let tasks = source::tasks(&sources, self.job.spec.split_size);
        let threads = self.job.resources.threads;
        let tasks = source::in_stretches(tasks, bytes_in_stretches.unwrap_or(0), threads);
        let attempts = self.phase("map", total_bytes, sink, |scheduler, progress| {
            scheduler.run(tasks, |appetite| {
                MapWorker::new(self, output, progress, appetite)
            })
        })?;
        self.count(Counter::TotalLaunchedMaps, attempts.launched);
        self.count(Counter::NumFailedMaps, attempts.failed);
        Ok(())
    }

    /// The memory to free before merging, when runs can no longer be spilled to make room.
    fn room_to_reduce(&self) -> usize {
        let resources = self.job.resources;
        let memory = self.job.memory_per_thread() * resources.threads;
        let to_merge = (memory / 4 * 3).min(MERGE_BYTES_PER_THREAD * resources.threads);
        let guest = self
            .plan
            .reducer
            .as_ref()
            .map(|_| resources.limits.guest_memory.0);
        to_merge
            .saturating_add(guest.unwrap_or(0))
            .min(memory / 16 * 15)
    }

    fn compact(&self, merge: &mut Merge<'_>) -> Result<()> {
        let resources = self.job.resources;
        loop {
            let pass = merge.plan_pass(self.job.memory_per_thread() / 4, resources.threads);
            if pass.is_empty() {
                return Ok(());
            }
            let bytes = pass.iter().map(|runs| merge.bytes_in(runs.clone())).sum();
            self.phase("compact", Some(bytes), None, |scheduler, progress| {
                let tasks = pass.into_iter().map(Ok);
                scheduler.run(tasks, |_| Ok(CompactWorker { merge, progress }))
            })?;
            merge.finish_pass();
        }
    }

    fn reduce(&self, merge: &Merge<'_>, sink: &dyn Sink) -> Result<()> {
        let an_even_share = merge.bytes() / (4 * self.job.resources.threads as u64);
        let fits_in_a_piece = self.job.memory_per_thread() as u64 / 5;
        let ranges = merge.ranges(Division {
            parts: self.plan.parts,
            range_bytes: match self.plan.has_stateful_reducer() {
                true => u64::MAX,
                false => merge
                    .good_range_bytes()
                    .min(an_even_share)
                    .min(fits_in_a_piece),
            },
            within_keys: self.plan.reducer.is_none(),
        })?;
        let attempts = self.phase(
            "reduce",
            Some(merge.bytes()),
            Some(sink),
            |scheduler, progress| {
                scheduler.run(ranges, |_| {
                    Ok(ReduceWorker::new(self, merge, sink, progress))
                })
            },
        )?;
        self.count(Counter::TotalLaunchedReduces, attempts.launched);
        self.count(Counter::NumFailedReduces, attempts.failed);
        Ok(())
    }

    fn phase(
        &self,
        name: &'static str,
        total_bytes: Option<u64>,
        sink: Option<&dyn Sink>,
        run: impl FnOnce(&Scheduler<'_>, &dyn Progress) -> Result<Attempts>,
    ) -> Result<Attempts> {
        let started = self.job.resources.seconds();
        let progress = self.job.observer.start_phase(&Phase {
            step: &self.plan.name,
            name,
            total_bytes,
            writes_to_stdout: sink.is_some_and(Sink::is_stdout),
        });
        let attempts = run(
            &self.job.scheduler(format!("{} {name}", self.plan.name)),
            &*progress,
        )?;
        self.phases.lock().push(PhaseReport {
            name,
            started,
            seconds: self.job.resources.seconds() - started,
            tasks: attempts.tasks,
        });
        Ok(attempts)
    }

    fn count(&self, counter: Counter, amount: u64) {
        self.ledger.lock().counters.add(counter, amount);
    }

    /// Makes a worker's counts part of the step's.
    pub(crate) fn commit(&self, ledger: Ledger) -> Result<()> {
        self.job.note_skipped(ledger.counters.skipped())?;
        self.ledger.lock().merge(ledger)
    }

    /// Says whose failure this is and, if `when` is not empty, on what. A crash becomes final.
    pub(crate) fn failure(&self, role: &str, when: &str, error: Error) -> Error {
        let whose = format!("the {role} of {} failed {when}", self.plan.name);
        match error.at(whose.trim_end()) {
            crash if crash.kind() == ErrorKind::Crashed => crash.with_kind(ErrorKind::Failed),
            error => error,
        }
    }
}
