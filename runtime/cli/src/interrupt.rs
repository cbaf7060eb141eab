//! Ctrl-C and its like.

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use mrwasm_model::{Cancel, IoContext, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::terminal::say;

/// A run that has not stopped by then is blocked, as on a full pipe. The next run clears anything
/// that it leaves.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(2);

pub(crate) struct Interrupts {
    pub cancel: Cancel,
    received: Arc<OnceLock<i32>>,
}

impl Interrupts {
    pub(crate) fn watch() -> Result<Self> {
        let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        let wanted = [SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hangup);
        let mut signals = Signals::new(wanted).cannot(|| "watch for Ctrl-C".to_string())?;
        let interrupts = Self {
            cancel: Cancel::default(),
            received: Arc::default(),
        };
        let (cancel, received) = (interrupts.cancel.clone(), interrupts.received.clone());
        thread::spawn(move || {
            // Caught, a file size limit shows as a failed write instead of ending the process.
            if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
                received.get_or_init(|| signal);
                cancel.cancel();
                thread::sleep(TIME_TO_CLEAN_UP);
                exit_by(signal);
            }
        });
        Ok(interrupts)
    }

    pub(crate) fn exit_if_interrupted(&self) {
        if let Some(&signal) = self.received.get() {
            exit_by(signal);
        }
    }
}

/// As under `nohup`, whose choice a handler would undo.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Dies of the signal, so that a shell loop around this command stops too.
fn exit_by(signal: i32) {
    say("error: interrupted before the job finished.");
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}
