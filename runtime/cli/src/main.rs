//! The `mrwasm` command: arguments in, terminal output out. The work is in `mrwasm-engine`.

mod allocator;
mod arguments;
mod cache;
mod fs;
mod inspect;
mod interrupt;
mod parse;
mod project;
mod summary;
mod table;
mod terminal;

use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use mrwasm_engine::{Engine, Observer, Report};
use mrwasm_model::{Cancel, ErrorKind, IoContext, Limits, Result};

use arguments::{Arguments, Command, Feedback};
use interrupt::Interrupts;
use terminal::{Terminal, say};

fn main() -> ExitCode {
    let Err(error) = Arguments::read().and_then(|it| execute(it.command)) else {
        return ExitCode::SUCCESS;
    };
    if error.kind() == ErrorKind::OutputClosed {
        return ExitCode::SUCCESS;
    }
    say(&format!("error: {error}"));
    ExitCode::from(if error.kind() == ErrorKind::Usage {
        2
    } else {
        1
    })
}

fn execute(command: Command) -> Result<()> {
    match command {
        Command::New(flags) => project::new(&flags),
        Command::Build(flags) => project::build(&flags),
        Command::Run(run) => {
            let spec = run.spec()?;
            watch(&spec.limits, &run.feedback, |observer, cancel| {
                Engine::new()?.run(&spec, observer, cancel)
            })
        }
        Command::Pipeline(pipeline) => {
            let spec = pipeline.spec();
            watch(&spec.limits, &pipeline.feedback, |observer, cancel| {
                Engine::new()?.run_pipeline(&spec, observer, cancel)
            })
        }
        Command::Streaming(streaming) => {
            let spec = streaming.spec()?;
            watch(&spec.limits, &streaming.feedback, |observer, cancel| {
                Engine::new()?.run(&spec, observer, cancel)
            })
            .map_err(mrwasm_streaming::Request::reword)
        }
        Command::Inspect(inspect) => {
            let steps = Engine::new()?.inspect(&inspect.spec(), Arc::new(Terminal::new(true)))?;
            inspect::print(&steps, inspect.json)
        }
        Command::Fs(command) => fs::execute(command),
        Command::Cache(command) => cache::execute(command),
    }
}

/// Runs `work` with progress bars and Ctrl-C, and then tells how it went.
fn watch(
    limits: &Limits,
    feedback: &Feedback,
    work: impl FnOnce(Arc<dyn Observer>, &Cancel) -> Result<Report>,
) -> Result<()> {
    allocator::return_large_blocks(limits.memory);
    let interrupts = Interrupts::watch()?;
    let outcome = work(Arc::new(Terminal::new(feedback.quiet)), &interrupts.cancel);
    if let Err(error) = &outcome {
        // It may say that something was stored after all.
        if error.kind() == ErrorKind::Failed && interrupts.cancel.check().is_err() {
            say(&error.to_string());
        }
        interrupts.exit_if_interrupted();
    }
    let report = outcome?;
    summary::print(&report, feedback.quiet);
    feedback
        .report
        .as_ref()
        .map_or(Ok(()), |path| write_report(&report, path))
}

fn write_report(report: &Report, path: &Path) -> Result<()> {
    let json = serde_json::to_string_pretty(report).map_err(io::Error::from);
    json.and_then(|json| std::fs::write(path, json + "\n"))
        .cannot(|| format!("write the report {}", path.display()))
}
