//! Runs guests. All that mrwasm knows of wasmtime is in this crate.
//!
//! State is divided by how long it lives: a [`Sandbox`] for the process, a [`Program`] for each
//! component file, and a [`Guest`] for each instance. While a guest runs, it reads and writes
//! through a [`Channel`].

mod bindings;
mod channel;
mod clock;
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
mod program;
mod side_files;
mod wasm_file;
mod watchdog;

pub use channel::{Channel, RecordsOrigin};
pub use guest::{Environment, Guest, Pass, Sampler};
pub use log::{Log, LogSink};
pub use parameters::Parameters;
pub use program::{Export, Program, Sandbox, THREAD_STACK_BYTES};
pub use side_files::{SharedFolder, SideFiles};
pub use wasm_file::WasmFile;
pub use watchdog::TICK;
