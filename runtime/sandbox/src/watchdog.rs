//! Stops guests that make no progress, or whose job was cancelled.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use mrwasm_model::{Cancel, Error, ErrorKind, Result};
use parking_lot::Mutex;
use wasmtime::Engine;

/// How often a running guest is interrupted to be checked, and sampled if it is being profiled.
pub const TICK: Duration = Duration::from_millis(2);

/// Interrupts an engine's guests every [`TICK`], until it is dropped.
pub(crate) struct Ticker {
    _stop_on_drop: Sender<()>,
}

impl Ticker {
    pub(crate) fn start(engine: Engine) -> Self {
        let (stop_on_drop, stopped) = mpsc::channel();
        thread::spawn(move || {
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                engine.increment_epoch();
            }
        });
        Self {
            _stop_on_drop: stop_on_drop,
        }
    }
}

/// Clones watch the same guest.
#[derive(Clone)]
pub(crate) struct Watchdog {
    /// Zero is no limit.
    timeout: Duration,
    last_progress: Arc<Mutex<Instant>>,
    cancel: Cancel,
}

impl Watchdog {
    pub(crate) fn new(timeout: Duration, cancel: Cancel) -> Self {
        Self {
            timeout,
            last_progress: Arc::new(Mutex::new(Instant::now())),
            cancel,
        }
    }

    pub(crate) fn note_progress(&self) {
        *self.last_progress.lock() = Instant::now();
    }

    /// The time since the guest last took or emitted rows.
    pub(crate) fn idle_time(&self) -> Duration {
        self.last_progress.lock().elapsed()
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.cancel.check()?;
        if self.timeout.is_zero() || self.idle_time() < self.timeout {
            return Ok(());
        }
        let message = format!(
            "it made no progress for {}: it neither read nor emitted a row. If it is slow and \
             not stuck, raise --task-timeout.",
            humantime::format_duration(self.timeout)
        );
        Err(Error::new(ErrorKind::Transient, message))
    }
}
