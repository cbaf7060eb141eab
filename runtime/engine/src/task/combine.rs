//! The guests that a map task's rows pass through on their way to the shuffle.

use std::cell::RefCell;
use std::rc::Rc;

use mrwasm_model::{Batch, Counter, Counters, Error, Groups, Result, Role};
use mrwasm_sandbox::{Channel, Guest, Pass};
use mrwasm_shuffle::{Combine, Layout, RunStore, SortedRows};

use crate::plan::Bound;
use crate::step::StepRun;

pub(super) type SharedCounters = Rc<RefCell<Counters>>;

/// Gives each row its part, in a step that is partitioned.
pub(super) struct Partitioner<'a> {
    step: &'a StepRun<'a>,
    layout: &'a Layout,
    guest: Option<Guest>,
    counters: SharedCounters,
}

impl<'a> Partitioner<'a> {
    pub(super) fn new(
        step: &'a StepRun<'a>,
        store: &'a RunStore,
        counters: &SharedCounters,
    ) -> Self {
        Self {
            step,
            layout: store.layout(),
            guest: None,
            counters: counters.clone(),
        }
    }

    /// Empty if the step is not partitioned.
    pub(super) fn partition(&mut self, batch: &Batch) -> Result<Vec<u16>> {
        let plan = self.step.plan;
        if !plan.is_partitioned() {
            return Ok(Vec::new());
        }
        let Some(partitioner) = &plan.partitioner else {
            return Ok(self.layout.hash_partitions(batch, plan.parts));
        };
        let columns = batch.columns[..partitioner.role.takes.len()].to_vec();
        let keys = Batch { columns };
        self.ask(&keys).map_err(|error| {
            let culprit = self.find_culprit(&keys, &error);
            let when = culprit.map_or(String::new(), |key| format!("on the key {key}"));
            self.step.failure("partitioner", &when, error)
        })
    }

    fn ask(&mut self, keys: &Batch) -> Result<Vec<u16>> {
        let plan = self.step.plan;
        let Bound {
            program,
            step,
            role,
        } = plan.partitioner.as_ref().expect("it was checked");
        let tag = format!("{} partitioner", plan.name);
        let mut guest = self.step.guest(self.guest.take(), program, &tag)?;
        let partitions = guest.partition(*step, role, keys, plan.parts)?;
        self.counters.borrow_mut().merge(guest.take_counters())?;
        self.guest = Some(guest);
        Ok(partitions)
    }

    /// After a crash, tries the keys one at a time.
    fn find_culprit(&mut self, keys: &Batch, error: &Error) -> Option<String> {
        let mut rows =
            (error.kind() == mrwasm_model::ErrorKind::Crashed).then(|| 0..keys.rows())?;
        let row = rows.find(|&row| self.ask(&keys.select(row..row + 1)).is_err())?;
        Some(keys.show_row(row))
    }
}

pub(super) struct Combiner<'a> {
    step: &'a StepRun<'a>,
    bound: &'a Bound<Role>,
    guest: Option<Guest>,
    partitioner: Partitioner<'a>,
}

impl<'a> Combiner<'a> {
    pub(super) fn for_step(
        step: &'a StepRun<'a>,
        store: &'a RunStore,
        counters: &SharedCounters,
    ) -> Option<Box<dyn Combine + 'a>> {
        Some(Box::new(Self {
            step,
            bound: step.plan.combiner.as_ref()?,
            guest: None,
            partitioner: Partitioner::new(step, store, counters),
        }))
    }
}

impl Combine for Combiner<'_> {
    fn combine(
        &mut self,
        rows: &mut dyn SortedRows,
        emit: &mut dyn FnMut(&Batch, &[u16]) -> Result<()>,
    ) -> Result<()> {
        let Bound {
            program,
            step,
            role,
        } = self.bound;
        let mut channel = CombineChannel {
            rows,
            emit,
            partitioner: &mut self.partitioner,
            keys: Batch::default(),
            rejected: None,
            host_failed: false,
        };
        let tag = format!("{} combiner", self.step.plan.name);
        let outcome = self
            .step
            .guest(self.guest.take(), program, &tag)
            .and_then(|mut guest| {
                guest.reduce(*step, Pass::Combine, role, &mut channel)?;
                channel
                    .partitioner
                    .counters
                    .borrow_mut()
                    .merge(guest.take_counters())?;
                self.guest = role.independent.then_some(guest);
                Ok(())
            });
        outcome.map_err(|error| match channel.host_failed {
            true => error,
            false => self.step.failure("combiner", &channel.describe(), error),
        })
    }
}

struct CombineChannel<'t, 'a> {
    rows: &'t mut dyn SortedRows,
    emit: &'t mut dyn FnMut(&Batch, &[u16]) -> Result<()>,
    partitioner: &'t mut Partitioner<'a>,
    /// The keys that the guest has in hand. Unlike a task's input, they cannot be read again.
    keys: Batch,
    rejected: Option<usize>,
    host_failed: bool,
}

impl CombineChannel<'_, '_> {
    fn count(&self, counter: Counter, rows: usize) {
        self.partitioner
            .counters
            .borrow_mut()
            .add(counter, rows as u64);
    }

    fn describe(&self) -> String {
        match (self.rejected, self.keys.rows()) {
            (_, 0) => String::new(),
            (Some(row), count) if row < count => format!("on the key {}", self.keys.show_row(row)),
            (_, 1) => format!("on the key {}", self.keys.show_row(0)),
            (_, count) => {
                let (first, last) = (self.keys.show_row(0), self.keys.show_row(count - 1));
                format!("on one of the keys from {first} to {last}")
            }
        }
    }
}

impl Channel for CombineChannel<'_, '_> {
    fn next_groups(&mut self) -> Result<Option<Groups>> {
        let groups = self.rows.next_groups()?;
        self.keys = groups
            .as_ref()
            .map(|it| it.keys.clone())
            .unwrap_or_default();
        self.count(
            Counter::CombineInputRecords,
            groups.as_ref().map_or(0, Groups::rows),
        );
        Ok(groups)
    }

    fn emit(&mut self, _: Option<usize>, batch: Batch) -> Result<()> {
        self.count(Counter::CombineOutputRecords, batch.rows());
        let partitions = self.partitioner.partition(&batch);
        let emitted = partitions.and_then(|partitions| (self.emit)(&batch, &partitions));
        self.host_failed = emitted.is_err();
        emitted
    }

    /// A combiner sees an arbitrary part of a key's values, so skipping would change the result
    /// from run to run.
    fn reject(&mut self, position: usize, message: String) -> Result<()> {
        self.rejected = Some(position);
        Err(Error::failed(message))
    }
}
