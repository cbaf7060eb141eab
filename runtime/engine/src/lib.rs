//! Plans and runs jobs on one machine. This is the library to embed.
//!
//! ```no_run
//! use mrwasm_engine::{Engine, Silent};
//! use mrwasm_model::{Cancel, InputSpec, JobSpec};
//!
//! let spec = JobSpec {
//!     job: "wordcount.wasm".into(),
//!     inputs: vec![InputSpec::new("in")],
//!     ..JobSpec::default()
//! };
//! let report = Engine::new()?.run(&spec, std::sync::Arc::new(Silent), &Cancel::default())?;
//! eprintln!("{} rows", report.jobs[0].output_rows);
//! # Ok::<(), mrwasm_model::Error>(())
//! ```

mod engine;
mod home;
mod inputs;
mod job;
mod ledger;
mod machine;
mod observer;
mod output;
mod pipeline;
mod plan;
mod profile;
mod report;
mod resources;
mod scheduler;
mod side_files;
mod sink;
mod source;
mod step;
mod task;

pub use engine::Engine;
pub use home::Home;
pub use observer::{Observer, Phase, Progress, Silent};
pub use report::{HeavyKey, HeavyPart, JobReport, PhaseReport, Report, StepReport};
