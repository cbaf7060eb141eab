use std::sync::Arc;

use mrwasm_model::{Batch, Counters, Error, IoContext, PartitionerRole, Result, Role, Step};
use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

pub use crate::bindings::reducer::Pass;
use crate::bindings::{descriptor, mapper, partitioner, reducer};
use crate::imports::Running;
use crate::side_files::read_only;
use crate::store::{self, Environment, State, call};
use crate::{Channel, Program, convert, failure};

/// One instance of a program. After any error it must be dropped.
pub struct Guest {
    store: Store<State>,
    instance: Instance,
    instance_pre: InstancePre<State>,
}

impl Guest {
    /// `task` tags what the guest logs.
    pub fn new(program: &Program, environment: &Arc<Environment>, task: &str) -> Result<Self> {
        let instance_pre = program.instance_pre.clone();
        let mut store = store::new(instance_pre.engine(), environment, task, |_, _, _| {});
        if let Some(folder) = program.own_files.as_deref() {
            let folder = read_only(folder.as_ref()).cannot(|| "open its own files".to_string())?;
            store.data_mut().own_files = Some(folder);
        }
        let instance = call(&mut store, |store| instance_pre.instantiate(store))?;
        Ok(Self {
            store,
            instance,
            instance_pre,
        })
    }

    pub fn start_task(&mut self, task: &str) {
        self.store.data().log.start_task(task);
    }

    /// What the guest has counted since this was last called.
    pub fn take_counters(&mut self) -> Counters {
        std::mem::take(&mut self.store.data_mut().counters)
    }

    pub fn describe(&mut self) -> Result<Vec<Step>> {
        let steps = call(&mut self.store, |store| {
            let exports = descriptor::GuestIndices::new(&self.instance_pre)?;
            let exports = exports
                .load(&mut *store, &self.instance)
                .map_err(failure::mismatch)?;
            exports.call_describe(store)
        })?;
        let steps = steps.map_err(|message| self.store.data().crashed(&message))?;
        Ok(steps.into_iter().map(convert::step_from_guest).collect())
    }

    pub fn map(&mut self, step: u32, mapper: u32, role: &Role, io: &mut dyn Channel) -> Result<()> {
        let (instance, instance_pre) = (self.instance, &self.instance_pre);
        run(&mut self.store, role, io, |store| {
            let exports = mapper::GuestIndices::new(instance_pre)?;
            exports
                .load(&mut *store, &instance)
                .map_err(failure::mismatch)?
                .call_run(store, step, mapper)
        })
    }

    pub fn reduce(
        &mut self,
        step: u32,
        pass: Pass,
        role: &Role,
        io: &mut dyn Channel,
    ) -> Result<()> {
        let (instance, instance_pre) = (self.instance, &self.instance_pre);
        run(&mut self.store, role, io, |store| {
            let exports = reducer::GuestIndices::new(instance_pre)?;
            exports
                .load(&mut *store, &instance)
                .map_err(failure::mismatch)?
                .call_run(store, step, pass)
        })
    }

    /// Asks for a partition below `parts` for each row of `keys`.
    pub fn partition(
        &mut self,
        step: u32,
        role: &PartitionerRole,
        keys: &Batch,
        parts: u16,
    ) -> Result<Vec<u16>> {
        let columns = convert::batch_to_guest(keys.clone(), &role.takes, role.wants_strings);
        let numbers = call(&mut self.store, |store| {
            let exports = partitioner::GuestIndices::new(&self.instance_pre)?;
            let exports = exports
                .load(&mut *store, &self.instance)
                .map_err(failure::mismatch)?;
            exports.call_partition(store, step, &columns, parts.into())
        })?;
        let numbers = numbers.map_err(|message| self.store.data().crashed(&message))?;
        if numbers.len() != keys.rows() {
            let (found, wanted) = (numbers.len(), keys.rows());
            return Err(Error::failed(format!(
                "it gave {found} partitions for {wanted} keys"
            )));
        }
        if let Some(row) = numbers.iter().position(|&number| number >= parts.into()) {
            return Err(Error::failed(format!(
                "it sent the key {} to partition {}, but --reducers is {parts}, so the last is {}.",
                keys.show_row(row),
                numbers[row],
                parts - 1
            )));
        }
        Ok(numbers.into_iter().map(|number| number as u16).collect())
    }
}

/// Calls a `run` export with `channel` as its input and output.
fn run(
    store: &mut Store<State>,
    role: &Role,
    channel: &mut dyn Channel,
    enter: impl FnOnce(&mut Store<State>) -> wasmtime::Result<Result<(), String>>,
) -> Result<()> {
    struct Loan<'a>(&'a mut Store<State>);

    impl Drop for Loan<'_> {
        fn drop(&mut self) {
            self.0.data_mut().running = None;
        }
    }

    let loan = Loan(store);
    // SAFETY: `loan` removes it from the store before this function returns or unwinds.
    loan.0.data_mut().running = Some(unsafe { Running::new(channel, role) });
    call(loan.0, enter)?.map_err(|message| loan.0.data().crashed(&message))?;
    match &loan.0.data().running {
        Some(running) if running.input_ended => Ok(()),
        _ => Err(Error::failed(
            "it returned before it had read all of its input, and the rest would be lost. Read \
             until the host gives `none`.",
        )),
    }
}
