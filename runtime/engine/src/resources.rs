use std::num::NonZero;
use std::sync::Arc;
use std::time::Instant;

use mrwasm_io::LockedFolder;
use mrwasm_model::{Budget, Error, GIB, IoContext, Limits, MIB, Result, Size};
use mrwasm_shuffle::Scratch;
use parking_lot::{Condvar, Mutex};

use crate::report::{JobReport, Report};
use crate::{Home, machine};

const MIN_MEMORY: Size = Size(16 * MIB);
/// With less than this for each thread, fewer threads are faster.
const MIN_MEMORY_PER_THREAD: usize = 16 * MIB;
const MAX_THREADS: usize = 1024;
/// Batches have 32-bit offsets, and a row may hold its record more than once.
const MAX_RECORD_LIMIT: Size = Size(GIB);

/// What a run has to work with. The jobs of a pipeline share one.
pub(crate) struct Resources {
    pub limits: Limits,
    pub budget: Arc<Budget>,
    pub scratch: Arc<Scratch>,
    pub threads: usize,
    idle_cores: Mutex<usize>,
    core_freed: Condvar,
    started: Instant,
}

impl Resources {
    pub(crate) fn new(limits: &Limits, home: &Home) -> Result<Self> {
        let started = Instant::now();
        check(limits)?;
        let default_memory = || machine::default_memory().max(MIN_MEMORY.0);
        let memory = limits.memory.map_or_else(default_memory, |size| size.0);
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = limits.threads.unwrap_or_else(cores);
        let threads = threads.min(memory / MIN_MEMORY_PER_THREAD);
        let usual_folder = || machine::default_temp_folder(home.folder.clone());
        Ok(Self {
            limits: limits.clone(),
            budget: Budget::new(memory),
            scratch: Scratch::new(
                limits.temp_dir.clone().unwrap_or_else(usual_folder),
                limits.shuffle_level,
            ),
            threads,
            idle_cores: Mutex::new(threads),
            core_freed: Condvar::new(),
            started,
        })
    }

    /// How many jobs have room for all of their threads at once.
    pub(crate) fn jobs_that_fit(&self) -> usize {
        self.budget.limit() / self.threads / MIN_MEMORY_PER_THREAD
    }

    /// Does `work` once fewer than `threads` others are at work.
    pub(crate) fn on_a_core<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Core<'a>(&'a Resources);

        impl Drop for Core<'_> {
            fn drop(&mut self) {
                *self.0.idle_cores.lock() += 1;
                self.0.core_freed.notify_one();
            }
        }

        let mut idle = self.idle_cores.lock();
        self.core_freed.wait_while(&mut idle, |idle| *idle == 0);
        *idle -= 1;
        drop(idle);
        let _core = Core(self);
        work()
    }

    pub(crate) fn temporary_folder(&self) -> Result<LockedFolder> {
        let parent = self.scratch.folder();
        LockedFolder::temporary(parent).cannot(|| format!("make a folder in {}", parent.display()))
    }

    /// The time since the run started.
    pub(crate) fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    pub(crate) fn report(&self, jobs: Vec<JobReport>) -> Report {
        Report {
            seconds: self.seconds(),
            threads: self.threads,
            memory_limit: self.budget.limit() as u64,
            peak_memory: machine::peak_memory(),
            spilled_bytes: self.scratch.bytes_written(),
            jobs,
        }
    }
}

fn check(limits: &Limits) -> Result<()> {
    let wrong = if limits.memory.is_some_and(|memory| memory < MIN_MEMORY) {
        format!("--memory must be at least {MIN_MEMORY}.")
    } else if limits
        .threads
        .is_some_and(|it| !(1..=MAX_THREADS).contains(&it))
    {
        format!("--threads must be from 1 to {MAX_THREADS}.")
    } else if limits.attempts == 0 {
        "--attempts must be at least 1.".to_string()
    } else if limits.max_record_size > MAX_RECORD_LIMIT {
        format!("--max-record-size can be at most {MAX_RECORD_LIMIT}.")
    } else if let Some(folder) = limits.temp_dir.as_ref().filter(|it| !it.is_dir()) {
        format!(
            "--temp-dir {} is not a folder. Create it first.",
            folder.display()
        )
    } else {
        return Ok(());
    };
    Err(Error::usage(wrong))
}
