use mrwasm_model::{Batch, Counters, MapperRole, PartitionerRole, Result, Role};
use mrwasm_sandbox::{Channel, Guest, Pass, Program};
use mrwasm_streaming::TaskPlace;

use crate::job::Job;
use crate::plan::{Bound, Code};

/// A worker's place for one role's instance, which stays there from task to task if it may.
///
/// Each call returns what the role counted.
pub(super) struct Seat<'a, R> {
    job: &'a Job<'a>,
    bound: &'a Bound<R>,
    guest: Option<Guest>,
}

impl<'a, R> Seat<'a, R> {
    pub(super) fn new(job: &'a Job<'a>, bound: &'a Bound<R>) -> Self {
        let guest = None;
        Self { job, bound, guest }
    }

    /// An instance that fails is never used again.
    fn with_guest(
        &mut self,
        program: &Program,
        tag: &str,
        is_reusable: bool,
        call: impl FnOnce(&mut Guest) -> Result<()>,
    ) -> Result<Counters> {
        let mut guest = match self.guest.take() {
            Some(mut guest) => {
                guest.start_task(tag);
                guest
            }
            None => Guest::new(program, &self.job.environment, tag)?,
        };
        call(&mut guest)?;
        let counters = guest.take_counters();
        self.guest = is_reusable.then_some(guest);
        Ok(counters)
    }
}

impl Seat<'_, MapperRole> {
    /// `index` is the mapper's among those of its step.
    pub(super) fn map(
        &mut self,
        index: usize,
        task: TaskPlace<'_>,
        channel: &mut dyn Channel,
    ) -> Result<Counters> {
        let (step, role) = (self.bound.step, &self.bound.role.role);
        match &self.bound.code {
            Code::Streaming(streaming) => streaming.map(task, channel),
            Code::Component(program) => {
                self.with_guest(program, task.tag, role.independent, |it| {
                    it.map(step, index as u32, role, channel)
                })
            }
        }
    }
}

impl Seat<'_, Role> {
    pub(super) fn reduce(
        &mut self,
        pass: Pass,
        task: TaskPlace<'_>,
        channel: &mut dyn Channel,
    ) -> Result<Counters> {
        let (step, role) = (self.bound.step, &self.bound.role);
        match &self.bound.code {
            Code::Streaming(streaming) => streaming.reduce(pass, task, channel),
            Code::Component(program) => {
                self.with_guest(program, task.tag, role.independent, |it| {
                    it.reduce(step, pass, role, channel)
                })
            }
        }
    }
}

impl Seat<'_, PartitionerRole> {
    pub(super) fn partition(
        &mut self,
        tag: &str,
        keys: &Batch,
        parts: u16,
    ) -> Result<(Vec<u16>, Counters)> {
        let (step, role) = (self.bound.step, &self.bound.role);
        let mut partitions = Vec::new();
        let counters = match &self.bound.code {
            Code::Streaming(streaming) => {
                partitions = streaming.partition(keys, parts);
                Counters::default()
            }
            Code::Component(program) => self.with_guest(program, tag, true, |it| {
                partitions = it.partition(step, role, keys, parts)?;
                Ok(())
            })?,
        };
        Ok((partitions, counters))
    }
}
