//! Runs guests. All that mrwasm knows of wasmtime is in this crate.
//!
//! State is divided by how long it lives: a [`Sandbox`] for the process, a [`Program`] for each
//! component file, and a [`Guest`] for each instance. While a guest runs, it reads and writes
//! through a [`Channel`] or, if it is a plain WASI command, a [`Console`].

mod bindings;
mod channel;
mod clock;
mod command;
mod compile;
mod compose;
mod convert;
mod failure;
mod filesystem;
mod guest;
mod imports;
mod limiter;
mod log;
mod parameters;
mod preview1;
mod program;
mod refusal;
mod side_files;
mod stdio;
mod store;
mod wasm_file;
mod watchdog;

pub use channel::{Channel, RecordsOrigin};
pub use command::{Command, Console, Exit, Launch, Remark, run_command};
pub use guest::{Guest, Pass};
pub use log::{Log, LogSink};
pub use parameters::Parameters;
pub use program::{Export, Program, Sandbox, THREAD_STACK_BYTES};
pub use side_files::{SharedFolder, SideFiles};
pub use store::{Environment, Sampler};
pub use wasm_file::{MAX_FILE_SIZE, WasmFile};
pub use watchdog::TICK;
