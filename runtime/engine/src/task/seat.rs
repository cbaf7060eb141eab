use mrwasm_model::{Counters, Result};
use mrwasm_sandbox::{Guest, Program};

use crate::job::Job;

/// A worker's place for one role's instance, which stays there from task to task if it may.
pub(super) struct Seat<'a> {
    job: &'a Job<'a>,
    program: &'a Program,
    is_reusable: bool,
    guest: Option<Guest>,
}

impl<'a> Seat<'a> {
    pub(super) fn new(job: &'a Job<'a>, program: &'a Program, is_reusable: bool) -> Self {
        Self {
            job,
            program,
            is_reusable,
            guest: None,
        }
    }

    /// Runs `call` on an instance, as the task called `tag`, and returns what it counted too. An
    /// instance that fails is never used again.
    pub(super) fn run<T>(
        &mut self,
        tag: &str,
        call: impl FnOnce(&mut Guest) -> Result<T>,
    ) -> Result<(T, Counters)> {
        let mut guest = match self.guest.take() {
            Some(mut guest) => {
                guest.start_task(tag);
                guest
            }
            None => Guest::new(self.program, &self.job.environment, tag)?,
        };
        let outcome = (call(&mut guest)?, guest.take_counters());
        self.guest = self.is_reusable.then_some(guest);
        Ok(outcome)
    }
}
