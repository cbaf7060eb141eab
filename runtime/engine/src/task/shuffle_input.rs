//! The way from a mapper to the shuffle: through the combiner and the partitioner, if any.

use mrwasm_model::{
    Batch, Counter, Counters, Error, ErrorKind, Groups, PartitionerRole, Result, Role,
};
use mrwasm_sandbox::Channel;
use mrwasm_shuffle::{Collector, Grouper, Layout, RunStore};
use mrwasm_streaming::TaskPlace;

use super::blame::{Culprit, Inquiry};
use super::evidence::{KeyEvidence, describe_keys};
use super::feed::{Feed, Suspects, Trail};
use super::seat::Seat;
use crate::plan::Bound;
use crate::step::StepRun;

pub(super) struct ShuffleInput<'a> {
    combiner: Option<Combiner<'a>>,
    store: Store<'a>,
}

impl<'a> ShuffleInput<'a> {
    pub(super) fn new(
        step: &'a StepRun<'a>,
        runs: &'a RunStore,
        mut memory: usize,
    ) -> Result<Self> {
        let mut combiner = None;
        if let Some(bound) = &step.plan.combiner {
            memory /= 2;
            let grouper = Grouper::new(runs.layout(), &step.job.resources.budget, memory)?;
            combiner = Some(Combiner {
                bound,
                grouper,
                seat: Seat::new(step.job, bound),
                task: 0,
            });
        }
        let store = Store {
            step,
            layout: runs.layout(),
            partitioner: step
                .plan
                .partitioner
                .as_ref()
                .map(|it| Seat::new(step.job, it)),
            collector: Collector::new(runs, memory)?,
            counters: Counters::default(),
        };
        Ok(Self { combiner, store })
    }

    pub(super) fn start_task(&mut self, task: usize) {
        self.store.collector.start_task(task);
        if let Some(combiner) = &mut self.combiner {
            combiner.task = task;
        }
    }

    pub(super) fn push(&mut self, batch: &Batch) -> Result<()> {
        match &mut self.combiner {
            Some(combiner) => combiner.push(batch, &mut self.store),
            None => self.store.push(batch),
        }
    }

    pub(super) fn can_span_tasks(&self, is_adjacent: bool) -> bool {
        self.store.collector.can_span_tasks(is_adjacent)
    }

    /// Returns what has been counted since the last commit.
    pub(super) fn commit(&mut self) -> Result<Counters> {
        if let Some(combiner) = &mut self.combiner {
            combiner.flush(&mut self.store)?;
        }
        self.store.collector.commit()?;
        Ok(std::mem::take(&mut self.store.counters))
    }
}

/// Gives each row its part, and stores it.
struct Store<'a> {
    step: &'a StepRun<'a>,
    layout: &'a Layout,
    partitioner: Option<Seat<'a, PartitionerRole>>,
    collector: Collector<'a>,
    counters: Counters,
}

impl Store<'_> {
    fn push(&mut self, batch: &Batch) -> Result<()> {
        let plan = self.step.plan;
        let partitions = match &plan.partitioner {
            _ if !plan.is_partitioned() => Vec::new(),
            None => self.layout.hash_partitions(batch, plan.parts),
            Some(partitioner) => {
                let columns = batch.columns[..partitioner.role.takes.len()].to_vec();
                let keys = Batch { columns };
                self.partition(&keys)
                    .map_err(|error| self.blame(&keys, error))?
            }
        };
        self.collector.push(batch, &partitions)
    }

    fn partition(&mut self, keys: &Batch) -> Result<Vec<u16>> {
        let plan = self.step.plan;
        let seat = self.partitioner.as_mut().expect("the step has one");
        let tag = format!("{} partitioner", plan.name);
        let (partitions, counted) = seat.partition(&tag, keys, plan.parts)?;
        self.counters.merge(counted)?;
        Ok(partitions)
    }

    /// After a crash, tries the keys one at a time to find which it was.
    fn blame(&mut self, keys: &Batch, error: Error) -> Error {
        let suspects = if error.kind() == ErrorKind::Crashed {
            0..keys.rows()
        } else {
            0..0
        };
        let culprit = suspects
            .into_iter()
            .find(|&row| self.partition(&keys.select(row..row + 1)).is_err());
        let when = culprit.map_or(String::new(), |row| describe_keys(keys, row..row + 1));
        self.step.failure("partitioner", &when, error)
    }
}

struct Combiner<'a> {
    bound: &'a Bound<Role>,
    grouper: Grouper<'a>,
    seat: Seat<'a, Role>,
    /// The latest map task whose rows it has.
    task: usize,
}

impl<'a> Combiner<'a> {
    fn push(&mut self, batch: &Batch, store: &mut Store<'a>) -> Result<()> {
        let mut taken = self.grouper.push(batch, 0)?;
        while taken < batch.rows() {
            if self.grouper.is_empty() {
                // Rows too large to gather go on as they are, since combining is optional.
                return store.push(&batch.select(taken..batch.rows()));
            }
            self.flush(store)?;
            taken = self.grouper.push(batch, taken)?;
        }
        Ok(())
    }

    fn flush(&mut self, store: &mut Store<'a>) -> Result<()> {
        if self.grouper.is_empty() {
            return Ok(());
        }
        let mut suspects = Suspects::default();
        loop {
            let (outcome, trail) = self.combine(&suspects, store);
            let inquiry = Inquiry {
                step: store.step,
                role: Culprit::Combiner,
                is_independent: self.bound.role.independent,
                evidence: KeyEvidence {
                    open: || Ok(self.grouper.groups().map(Ok)),
                    fields: &self.bound.role.takes,
                },
                suspects: &mut suspects,
            };
            match inquiry.conclude(outcome, trail) {
                // A replay only looks for the key: a combiner's failure always fails the task.
                Err(error) if error.kind() == ErrorKind::Crashed => {}
                Err(error) => return Err(error),
                Ok(_) => break,
            }
        }
        self.grouper.clear();
        Ok(())
    }

    fn combine(&mut self, suspects: &Suspects, store: &mut Store<'a>) -> (Result<()>, Trail) {
        let step = store.step;
        let mut channel = CombineChannel {
            groups: &mut self.grouper.groups(),
            feed: Feed::new(suspects, 0, &step.job.resources.budget),
            store,
        };
        let place = TaskPlace {
            tag: &format!("{} combiner", step.plan.name),
            number: self.task,
            is_map: true,
            input: None,
        };
        let counted = self
            .seat
            .reduce(step.plan.combiner_pass, place, &mut channel);
        let outcome = counted.and_then(|it| channel.store.counters.merge(it));
        (outcome, channel.feed.into_trail())
    }
}

struct CombineChannel<'t, 'a> {
    groups: &'t mut dyn Iterator<Item = Groups>,
    feed: Feed<'t, Groups>,
    store: &'t mut Store<'a>,
}

impl Channel for CombineChannel<'_, '_> {
    fn next_groups(&mut self) -> Result<Option<Groups>> {
        let groups = self.feed.next(|| Ok(self.groups.next()))?;
        let rows = groups.as_ref().map_or(0, Groups::rows);
        self.store
            .counters
            .add(Counter::CombineInputRecords, rows as u64);
        Ok(groups)
    }

    fn emit(&mut self, _: Option<usize>, batch: Batch) -> Result<()> {
        self.store
            .counters
            .add(Counter::CombineOutputRecords, batch.rows() as u64);
        self.feed.on_host(self.store.push(&batch))
    }

    fn reject(&mut self, position: usize, message: String) -> Result<()> {
        self.feed.reject(position, message)
    }
}
