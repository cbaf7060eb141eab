//! Runs a WASI command, with the host at both ends of its standard streams.

use std::sync::Arc;

use bytes::Bytes;
use mrwasm_model::{Error, ErrorKind, Result};
use scoped_tls_hkt::scoped_thread_local;
use wasmtime::{CallHook, Engine, Module, Store, component};
use wasmtime_wasi::p2::bindings::sync::CommandPre;
use wasmtime_wasi::{I32Exit, WasiCtxBuilder};

use crate::log::{GuestLog, MAX_LINE_BYTES};
use crate::stdio::{Reader, Stream, Writer};
use crate::store::{self, Environment, State};
use crate::watchdog::{Ticker, Watchdog};
use crate::{failure, preview1};

const MAIN: &str = "_start";

/// A compiled and linked program that has a `main`.
#[derive(Clone)]
pub struct Command {
    pub(crate) entry: Entry,
    pub(crate) _ticker: Arc<Ticker>,
}

#[derive(Clone)]
pub(crate) enum Entry {
    Component(CommandPre<State>),
    Module(wasmtime::InstancePre<State>),
}

/// An error from these completes "it is not a WASI command: …".
impl Entry {
    pub(crate) fn of_component(component: component::InstancePre<State>) -> Result<Self, String> {
        let no_main =
            |_| "it has no `main`. If it is a job made with an SDK, use `mrwasm run`.".into();
        CommandPre::new(component)
            .map(Entry::Component)
            .map_err(no_main)
    }

    pub(crate) fn of_module(module: &Module) -> Result<Self, String> {
        if module.get_export(MAIN).is_none() {
            return Err("it has no `main`. Build it as a program, for wasm32-wasip1.".into());
        }
        let mut linker = wasmtime::Linker::new(module.engine());
        let linked = preview1::add_to(&mut linker).and_then(|()| linker.instantiate_pre(module));
        linked
            .map(Entry::Module)
            .map_err(|error| failure::one_line(&format!("{error:#}.")))
    }

    fn engine(&self) -> &Engine {
        match self {
            Entry::Component(component) => component.engine(),
            Entry::Module(module) => module.module().engine(),
        }
    }

    /// Returns the exit status.
    fn run(&self, store: &mut Store<State>) -> wasmtime::Result<i32> {
        let mut run = || match self {
            Entry::Component(component) => {
                let command = component.instantiate(&mut *store)?;
                Ok(command
                    .wasi_cli_run()
                    .call_run(&mut *store)?
                    .is_err()
                    .into())
            }
            Entry::Module(module) => {
                store.data_mut().root_inode = preview1::adopt_root(store.data_mut());
                let main = module
                    .instantiate(&mut *store)?
                    .get_typed_func(&mut *store, MAIN)?;
                main.call(&mut *store, ()).map(|()| 0)
            }
        };
        run().or_else(|error| error.downcast_ref().map(|I32Exit(it)| *it).ok_or(error))
    }
}

/// The host's side of a running command. An error from it stops the command, and is returned
/// unchanged.
pub trait Console {
    /// At least one and at most `most` bytes of stdin; `None` at its end.
    fn read(&mut self, most: usize) -> Result<Option<Bytes>>;

    /// Only keeps the bytes. It is called from inside WASI's executor, where no other guest, such
    /// as a combiner, could run.
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Follows each of the command's calls to the host. Returns whether it passed any output on.
    fn digest(&mut self) -> Result<bool>;

    /// Takes a line of stderr, and says what it was.
    fn report(&mut self, line: &[u8]) -> Result<Remark>;
}

pub enum Remark {
    /// It goes to the log.
    Chatter,
    /// A sign of life, with anything that the log should say in its place.
    Progress(Option<String>),
}

pub struct Launch<'a> {
    pub command: &'a Command,
    /// The first is the program's name.
    pub arguments: &'a [String],
    pub variables: &'a [(String, String)],
    /// Tags what it logs.
    pub task: &'a str,
}

/// How a command ended, if it was by its own choice.
pub enum Exit {
    Success,
    /// What to tell the user of it.
    Failure(Error),
}

// WASI's streams must be `'static`, and a console borrows its task's state.
scoped_thread_local!(static mut CONSOLE: for<'a> &'a mut (dyn Console + 'a));

pub fn run_command(
    launch: &Launch<'_>,
    environment: &Arc<Environment>,
    console: &mut dyn Console,
) -> Result<Exit> {
    let (entry, mut stderr, mut preopened) = (&launch.command.entry, None, Ok(()));
    let set_up = |wasi: &mut WasiCtxBuilder, watchdog: &Watchdog, log: &GuestLog| {
        let errors = stderr.insert(Stderr::new(watchdog.clone(), log.clone()));
        wasi.args(launch.arguments)
            .envs(launch.variables)
            .stdin(Stream(DataStream(watchdog.clone())))
            .stdout(Stream(DataStream(watchdog.clone())))
            .stderr(Stream(errors.clone()));
        if let Entry::Module(_) = entry {
            preopened = preview1::add_preopens(wasi);
        }
    };
    let mut store = store::new(entry.engine(), environment, launch.task, set_up);
    preopened.map_err(|error| Error::failed(format!("cannot make a temporary folder: {error}")))?;
    store.call_hook(|store, hook| {
        if matches!(hook, CallHook::ReturningFromHost) && CONSOLE.with(|it| it.digest())? {
            store.data().watchdog.note_progress();
        }
        Ok(())
    });
    let status = CONSOLE.set(console, || {
        let outcome = store::call(&mut store, |store| entry.run(store));
        let last_line = stderr.expect("it was set up").end_line();
        outcome.and_then(|it| last_line.and(Ok(it)))
    });
    // A command may read ahead, so replaying its records one by one could blame the wrong one.
    let status = status.map_err(|error| match error.kind() {
        ErrorKind::Crashed => error.with_kind(ErrorKind::Failed),
        _ => error,
    })?;
    let failure = store.data().crashed(&match (status, entry) {
        (0, _) => return Ok(Exit::Success),
        // WASI 0.2 carries only whether it failed.
        (1, Entry::Component(_)) => "it exited with a status other than 0.".to_string(),
        _ => format!("it exited with status {status}."),
    });
    Ok(Exit::Failure(failure.with_kind(ErrorKind::Failed)))
}

/// Stdin or stdout.
#[derive(Clone)]
struct DataStream(Watchdog);

impl Reader for DataStream {
    fn read(&mut self, most: usize) -> Result<Option<Bytes>> {
        let bytes = CONSOLE.with(|console| console.read(most))?;
        Ok(bytes.inspect(|_| self.0.note_progress()))
    }
}

impl Writer for DataStream {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if !bytes.is_empty() {
            CONSOLE.with(|console| console.write(bytes))?;
            self.0.note_progress();
        }
        Ok(())
    }
}

/// Clones share one unfinished line.
#[derive(Clone)]
struct Stderr {
    line: Arc<parking_lot::Mutex<Vec<u8>>>,
    watchdog: Watchdog,
    log: GuestLog,
}

impl Stderr {
    fn new(watchdog: Watchdog, log: GuestLog) -> Self {
        let line = Arc::default();
        Self {
            line,
            watchdog,
            log,
        }
    }

    fn end_line(&self) -> Result<()> {
        let line = std::mem::take(&mut *self.line.lock());
        match CONSOLE.with(|console| console.report(line.trim_ascii_end()))? {
            Remark::Chatter => self.log.append(&line),
            Remark::Progress(text) => {
                self.watchdog.note_progress();
                text.inspect(|it| self.log.append(format!("{it}\n").as_bytes()));
            }
        }
        self.log.flush_line();
        Ok(())
    }
}

impl Writer for Stderr {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.lock().extend_from_slice(piece);
            if piece.ends_with(b"\n") || self.line.lock().len() >= MAX_LINE_BYTES {
                self.end_line()?;
            }
        }
        Ok(())
    }
}
