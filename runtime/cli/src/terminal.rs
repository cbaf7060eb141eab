//! Answers on stdout; progress bars and guests' logs on stderr.

use std::io::{self, IsTerminal, Write};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use mrwasm_engine::{Observer, Progress, Silent};
use mrwasm_model::{IoContext, Result};

/// Like `eprintln!`, without its panic when stderr is closed.
pub(crate) fn say(line: &str) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub(crate) fn print_line(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").cannot(|| "write to stdout".to_string())
}

pub(crate) fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print_line(&serde_json::to_string_pretty(value).expect("it is plain data"))
}

pub(crate) struct Terminal {
    /// `None` if stderr is not a terminal, or the user wants quiet.
    bars: Option<MultiProgress>,
}

impl Terminal {
    pub(crate) fn new(quiet: bool) -> Self {
        let shows_bars = !quiet && io::stderr().is_terminal();
        let bars =
            shows_bars.then(|| MultiProgress::with_draw_target(ProgressDrawTarget::stderr()));
        Self { bars }
    }
}

impl Observer for Terminal {
    fn start_phase(&self, phase: &mrwasm_engine::Phase<'_>) -> Box<dyn Progress> {
        // A bar would be drawn over the results, whether they come straight or through a pager.
        let shares_screen = phase.writes_to_stdout && !stdout_is_a_file();
        let Some(bars) = self.bars.as_ref().filter(|_| !shares_screen) else {
            return Box::new(Silent);
        };
        let template = match phase.total_bytes {
            Some(_) => {
                "{prefix:.bold} {wide_bar} {bytes}/{total_bytes}  {bytes_per_sec}  {eta} left"
            }
            None => "{prefix:.bold} {spinner} {bytes}  {bytes_per_sec}",
        };
        let bar = ProgressBar::with_draw_target(phase.total_bytes, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_prefix(format!("{} {}", phase.step, phase.name))
            .with_finish(ProgressFinish::AndClear);
        let bar = bars.add(bar);
        bar.enable_steady_tick(std::time::Duration::from_millis(100));
        Box::new(Bar(bar))
    }

    fn log(&self, task: &str, line: &str) {
        let print = || say(&format!("[{task}] {line}"));
        match &self.bars {
            Some(bars) => bars.suspend(print),
            None => print(),
        }
    }
}

fn stdout_is_a_file() -> bool {
    std::fs::metadata("/dev/stdout").is_ok_and(|metadata| metadata.is_file())
}

struct Bar(ProgressBar);

impl Progress for Bar {
    fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}
