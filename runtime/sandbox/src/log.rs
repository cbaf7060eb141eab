//! Guests' stdout and stderr, as lines that are safe to show and cannot flood.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mrwasm_model::{KIB, MIB, Result, Size};
use parking_lot::Mutex;

use crate::failure::printable;
use crate::stdio::Writer;

pub(crate) const MAX_LINE_BYTES: usize = 4 * KIB;
const MAX_TASK_BYTES: usize = 64 * KIB;
const MAX_JOB_BYTES: usize = MIB;

/// Takes a task's name and one line that its guest wrote.
pub type LogSink = dyn Fn(&str, &str) + Send + Sync;

/// The log of one job.
pub struct Log {
    sink: Box<LogSink>,
    bytes: AtomicUsize,
}

impl Log {
    pub fn new(sink: Box<LogSink>) -> Self {
        let bytes = AtomicUsize::new(0);
        Self { sink, bytes }
    }

    fn write(&self, task: &str, line: &str) {
        let cost = task.len() + line.len() + 1;
        let before = self.bytes.fetch_add(cost, Relaxed);
        if before + cost <= MAX_JOB_BYTES {
            (self.sink)(task, line);
        } else if before <= MAX_JOB_BYTES {
            (self.sink)(task, &dropped_notice("job", MAX_JOB_BYTES));
        }
    }
}

fn dropped_notice(whose: &str, limit: usize) -> String {
    format!(
        "(the {whose} has logged {}; the rest is dropped)",
        Size(limit)
    )
}

/// One guest's stdout and stderr. Clones write to the same place.
#[derive(Clone)]
pub(crate) struct GuestLog(Arc<Mutex<TaskLog>>);

struct TaskLog {
    log: Arc<Log>,
    task: String,
    line: Vec<u8>,
    bytes: usize,
}

impl GuestLog {
    pub(crate) fn new(log: Arc<Log>) -> Self {
        Self(Arc::new(Mutex::new(TaskLog {
            log,
            task: String::new(),
            line: Vec::new(),
            bytes: 0,
        })))
    }

    pub(crate) fn start_task(&self, task: &str) {
        let mut log = self.0.lock();
        task.clone_into(&mut log.task);
        log.bytes = 0;
    }

    pub(crate) fn append(&self, bytes: &[u8]) {
        self.0.lock().write(bytes);
    }

    /// Shows a last line that has no line feed.
    pub(crate) fn flush_line(&self) {
        let mut log = self.0.lock();
        if !log.line.is_empty() {
            log.end_line();
        }
    }
}

impl TaskLog {
    fn write(&mut self, bytes: &[u8]) {
        let room = MAX_TASK_BYTES.saturating_sub(self.bytes);
        for &byte in bytes.iter().take(room) {
            if byte != b'\n' {
                self.line.push(byte);
            }
            if byte == b'\n' || self.line.len() == MAX_LINE_BYTES {
                self.end_line();
            }
        }
        if bytes.len() > room && self.bytes <= MAX_TASK_BYTES {
            self.line.clear();
            self.log
                .write(&self.task, &dropped_notice("task", MAX_TASK_BYTES));
        }
        self.bytes = self.bytes.saturating_add(bytes.len());
    }

    fn end_line(&mut self) {
        let line = String::from_utf8_lossy(&self.line);
        self.log
            .write(&self.task, &printable(line.trim_end_matches('\r')));
        self.line.clear();
    }
}

impl Writer for GuestLog {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.append(bytes);
        Ok(())
    }
}
