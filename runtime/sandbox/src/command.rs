//! Runs a WASI command, with the host at both ends of its standard streams.

use std::sync::Arc;

use bytes::Bytes;
use mrwasm_model::{ErrorKind, Result};
use scoped_tls_hkt::scoped_thread_local;
use wasmtime::CallHook;
use wasmtime_wasi::p2::bindings::sync::Command;
use wasmtime_wasi::{I32Exit, WasiCtxBuilder};

use crate::Program;
use crate::log::{GuestLog, MAX_LINE_BYTES};
use crate::stdio::{Reader, Stream, Writer};
use crate::store::{self, Environment};
use crate::watchdog::Watchdog;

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
    pub program: &'a Program,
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
    Failure(mrwasm_model::Error),
}

// WASI's streams must be `'static`, and a console borrows its task's state.
scoped_thread_local!(static mut CONSOLE: for<'a> &'a mut (dyn Console + 'a));

pub fn run_command(
    launch: &Launch<'_>,
    environment: &Arc<Environment>,
    console: &mut dyn Console,
) -> Result<Exit> {
    let mut stderr = None;
    let set_up = |wasi: &mut WasiCtxBuilder, watchdog: &Watchdog, log: &GuestLog| {
        let errors = stderr.insert(Stderr::new(watchdog.clone(), log.clone()));
        wasi.args(launch.arguments)
            .envs(launch.variables)
            .stdin(Stream(Pipe(watchdog.clone())))
            .stdout(Stream(Pipe(watchdog.clone())))
            .stderr(Stream(errors.clone()));
    };
    let mut store = store::new(launch.program, environment, launch.task, set_up)?;
    store.call_hook(|store, hook| {
        if matches!(hook, CallHook::ReturningFromHost) && CONSOLE.with(|it| it.digest())? {
            store.data().watchdog.note_progress();
        }
        Ok(())
    });
    let has_succeeded = CONSOLE.set(console, || {
        let outcome = store::call(&mut store, |store| {
            let mut run = || {
                let instance = launch.program.instance_pre.instantiate(&mut *store)?;
                let command = Command::new(&mut *store, &instance)?;
                command.wasi_cli_run().call_run(&mut *store)
            };
            match run() {
                Ok(status) => Ok(status.is_ok()),
                Err(error) => error
                    .downcast_ref()
                    .map(|I32Exit(it)| *it == 0)
                    .ok_or(error),
            }
        });
        let last_line = stderr.expect("it was set up").end_line();
        outcome.and_then(|it| last_line.and(Ok(it)))
    });
    // A command may read ahead, so replaying its records one by one could blame the wrong one.
    let has_succeeded = has_succeeded.map_err(|error| match error.kind() {
        ErrorKind::Crashed => error.with_kind(ErrorKind::Failed),
        _ => error,
    })?;
    if has_succeeded {
        return Ok(Exit::Success);
    }
    // WASI 0.2 does not carry the number.
    let failure = store
        .data()
        .crashed("it exited with a status other than 0.");
    Ok(Exit::Failure(failure.with_kind(ErrorKind::Failed)))
}

/// Stdin or stdout.
#[derive(Clone)]
struct Pipe(Watchdog);

impl Reader for Pipe {
    fn read(&mut self, most: usize) -> Result<Option<Bytes>> {
        let bytes = CONSOLE.with(|console| console.read(most))?;
        Ok(bytes.inspect(|_| self.0.note_progress()))
    }
}

impl Writer for Pipe {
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
