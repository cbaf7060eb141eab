use std::sync::Arc;
use std::time::Duration;

use mrwasm_model::{
    Batch, Budget, Cancel, Counters, Error, ErrorKind, Field, IoContext, MIB, PartitionerRole,
    Result, Role, Size, Step,
};
use wasmtime::component::{Instance, InstancePre, ResourceTable};
use wasmtime::{Store, StoreContextMut, UpdateDeadline, WasmBacktrace};
use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

pub use crate::bindings::reducer::Pass;
use crate::bindings::{descriptor, mapper, partitioner, reducer};
use crate::filesystem::Refusal;
use crate::imports::Running;
use crate::limiter::Limiter;
use crate::log::GuestLog;
use crate::watchdog::Watchdog;
use crate::{Channel, Log, Parameters, Program, SideFiles, convert, failure, side_files};

const JUST_BACK_FROM_HOST: Duration = Duration::from_micros(10);
const HOST_FRAME: &str = "(mrwasm)";
const MAX_HANDLES: usize = 10_000;
const MAX_RANDOM_BYTES: u64 = 16 * MIB as u64;

/// Takes a running guest's stack, outermost call first, once in every [`TICK`](crate::TICK).
pub type Sampler = dyn Fn(Vec<String>) + Send + Sync;

/// What all of a job's guests are given, and held to.
pub struct Environment {
    pub parameters: Parameters,
    pub side_files: SideFiles,
    pub budget: Arc<Budget>,
    pub guest_memory: Size,
    /// The most that a guest can hand over in one call.
    pub max_batch_size: Size,
    pub timeout: Duration,
    pub cancel: Cancel,
    pub log: Arc<Log>,
    pub sampler: Option<Box<Sampler>>,
}

pub(crate) struct State {
    pub environment: Arc<Environment>,
    pub table: ResourceTable,
    pub watchdog: Watchdog,
    pub running: Option<Running>,
    pub counters: Counters,
    pub own_files: Option<Dir>,
    pub refusal: Option<Refusal>,
    wasi: WasiCtx,
    limiter: Limiter,
    log: GuestLog,
}

impl State {
    /// An error in the guest's own words.
    pub(crate) fn crashed(&self, message: &str) -> Error {
        self.with_hint(failure::crashed(message))
    }

    fn with_hint(&self, error: Error) -> Error {
        match self
            .file_hint()
            .filter(|_| error.kind() == ErrorKind::Crashed)
        {
            Some(hint) => Error::new(error.kind(), format!("{error}\n{hint}")),
            None => error,
        }
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi,
            table: &mut self.table,
        }
    }
}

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
        let mut store = new_store(program, environment)?;
        store.data().log.start_task(task);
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

    pub fn describe(&mut self, input: &[Field]) -> Result<Vec<Step>> {
        let input: Vec<_> = input.iter().map(convert::field_to_guest).collect();
        let steps = call(&mut self.store, |store| {
            let exports = descriptor::GuestIndices::new(&self.instance_pre)?;
            let exports = exports
                .load(&mut *store, &self.instance)
                .map_err(failure::mismatch)?;
            exports.call_describe(store, &input)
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

/// The only place where stores are made, so none is without its limits.
fn new_store(program: &Program, environment: &Arc<Environment>) -> Result<Store<State>> {
    let log = GuestLog::new(environment.log.clone());
    let mut wasi = WasiCtx::builder();
    wasi.stdout(log.clone())
        .stderr(log.clone())
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .max_random_size(MAX_RANDOM_BYTES)
        .allow_blocking_current_thread(true);
    let own_files = program.own_files.as_deref();
    let own_files = own_files.map(|folder| side_files::read_only(folder.as_ref()));
    let mut table = ResourceTable::new();
    table.set_max_capacity(MAX_HANDLES);
    let state = State {
        environment: environment.clone(),
        table,
        watchdog: Watchdog::new(environment.timeout, environment.cancel.clone()),
        running: None,
        counters: Counters::default(),
        own_files: own_files
            .transpose()
            .cannot(|| "open its own files".to_string())?,
        refusal: None,
        wasi: wasi.build(),
        limiter: Limiter {
            reservation: environment.budget.holder("a guest"),
            limit: environment.guest_memory,
        },
        log,
    };

    let mut store = Store::new(program.instance_pre.engine(), state);
    store.limiter(|state| &mut state.limiter);
    store.set_hostcall_fuel(environment.max_batch_size.0);
    store.epoch_deadline_callback(on_tick);
    Ok(store)
}

fn on_tick(store: StoreContextMut<'_, State>) -> wasmtime::Result<UpdateDeadline> {
    let state = store.data();
    state.watchdog.check()?;
    if let Some(sampler) = &state.environment.sampler {
        // A tick that comes during a call to the host is only noticed once the guest runs again.
        sampler(if state.watchdog.idle_time() < JUST_BACK_FROM_HOST {
            vec![HOST_FRAME.to_string()]
        } else {
            let backtrace = WasmBacktrace::force_capture(&store);
            let calls = backtrace.frames().iter().flat_map(failure::calls_in);
            calls.rev().map(|call| call.function).collect()
        });
    }
    Ok(UpdateDeadline::Continue(1))
}

/// Enters the guest under its watchdog.
fn call<T>(
    store: &mut Store<State>,
    enter: impl FnOnce(&mut Store<State>) -> wasmtime::Result<T>,
) -> Result<T> {
    store.data().watchdog.note_progress();
    store.set_epoch_deadline(1);
    let result = enter(store);
    store.data().log.flush_line();
    let max_batch_size = store.data().environment.max_batch_size;
    let value = result.map_err(|error| {
        store
            .data()
            .with_hint(failure::explain(&error, max_batch_size))
    })?;
    // A guest woken early from a sleep may return before it is next interrupted.
    store.data().watchdog.check()?;
    Ok(value)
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
