//! A guest's state in the host, and the limits that every call into a guest is under.

use std::sync::Arc;
use std::time::Duration;

use mrwasm_model::{Budget, Cancel, Counters, Error, ErrorKind, MIB, Result, Size};
use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Store, StoreContextMut, UpdateDeadline, WasmBacktrace};
use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::{WasiCtxBuilder, WasiCtxView, WasiView};

use crate::imports::Running;
use crate::limiter::Limiter;
use crate::log::GuestLog;
use crate::refusal::Refusal;
use crate::stdio::Stream;
use crate::watchdog::Watchdog;
use crate::{Log, Parameters, SideFiles, failure};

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
    pub watchdog: Watchdog,
    pub running: Option<Running>,
    pub counters: Counters,
    pub own_files: Option<Dir>,
    pub refusal: Option<Refusal>,
    /// It serves WASI 0.2 as well.
    pub wasi: WasiP1Ctx,
    /// For a core module, whose descriptors are only numbers.
    pub root_inode: Option<u64>,
    limiter: Limiter,
    pub log: GuestLog,
}

impl State {
    pub(crate) fn table(&mut self) -> &mut ResourceTable {
        self.wasi.ctx().table
    }

    /// An error in the guest's own words.
    pub(crate) fn crashed(&self, message: &str) -> Error {
        self.with_hint(failure::crashed(message))
    }

    fn with_hint(&self, error: Error) -> Error {
        match &self.refusal {
            Some(refusal) if error.kind() == ErrorKind::Crashed => {
                let hint = refusal.hint(&self.environment.side_files);
                Error::new(error.kind(), format!("{error}\n{hint}"))
            }
            _ => error,
        }
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.ctx()
    }
}

/// The only place where stores are made, so none is without its limits.
///
/// Its stdout and stderr go to the log, tagged with `task`, unless `adjust` says otherwise.
pub(crate) fn new(
    engine: &Engine,
    environment: &Arc<Environment>,
    task: &str,
    adjust: impl FnOnce(&mut WasiCtxBuilder, &Watchdog, &GuestLog),
) -> Store<State> {
    let log = GuestLog::new(environment.log.clone());
    log.start_task(task);
    let watchdog = Watchdog::new(environment.timeout, environment.cancel.clone());
    let mut wasi = WasiCtxBuilder::new();
    wasi.stdout(Stream(log.clone()))
        .stderr(Stream(log.clone()))
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .max_random_size(MAX_RANDOM_BYTES)
        .allow_blocking_current_thread(true);
    adjust(&mut wasi, &watchdog, &log);
    let mut wasi = wasi.build_p1();
    wasi.ctx().table.set_max_capacity(MAX_HANDLES);
    let state = State {
        environment: environment.clone(),
        watchdog,
        running: None,
        counters: Counters::default(),
        own_files: None,
        root_inode: None,
        refusal: None,
        wasi,
        limiter: Limiter {
            reservation: environment.budget.holder("a guest"),
            limit: environment.guest_memory,
        },
        log,
    };

    let mut store = Store::new(engine, state);
    store.limiter(|state| &mut state.limiter);
    store.set_hostcall_fuel(environment.max_batch_size.0);
    store.epoch_deadline_callback(on_tick);
    store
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
pub(crate) fn call<T>(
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
