//! Runs one phase's tasks on threads, and decides what a failure leads to.

use std::collections::{BTreeMap, VecDeque};
use std::thread;

use mrwasm_model::{Cancel, Error, ErrorKind, MIB, Result};
use mrwasm_sandbox::THREAD_STACK_BYTES;
use parking_lot::Mutex;

use crate::Observer;
use crate::resources::Resources;
use crate::task::Suspects;

/// The batches and blocks that any worker has in flight, reserved once rather than one by one.
const WORKER_BYTES: usize = 4 * MIB;

pub(crate) struct Task<W> {
    /// Its place in input or key order.
    pub id: usize,
    pub work: W,
    /// What earlier attempts found out about its records.
    pub suspects: Suspects,
    /// How much of it the user has been shown as done.
    pub bytes_shown: u64,
    failures: u32,
}

impl<W> Task<W> {
    fn new(id: usize, work: W) -> Self {
        Self {
            id,
            work,
            suspects: Suspects::default(),
            bytes_shown: 0,
            failures: 0,
        }
    }
}

/// One thread's state. What it has done counts only once it is committed; on any error the worker
/// is dropped, and every task since its last commit runs again.
pub(crate) trait Worker {
    type Work: Send;

    /// An error of kind `Crashed` asks for another attempt, with the task's updated suspects.
    fn run(&mut self, task: &mut Task<Self::Work>) -> Result<()>;

    /// Frees what memory a task holds while it waits for another attempt.
    fn shelve(_work: &mut Self::Work, _resources: &Resources) -> Result<()> {
        Ok(())
    }

    /// How many of the tasks after this one the same worker should take with it.
    fn followers(_work: &Self::Work) -> usize {
        0
    }

    /// Whether another task may add to the results so far, rather than follow a commit.
    /// `is_adjacent` says that it is the very next in order.
    fn can_span_tasks(&self, _is_adjacent: bool) -> bool {
        false
    }

    /// The part of a commit after which the tasks could still be run again.
    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    /// Makes the results count, and takes the tasks' work for good. An error is final, since some
    /// rows may already have been seen.
    fn commit(&mut self, work: Vec<Self::Work>) -> Result<()>;
}

/// How much of the budget a new worker should take.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Appetite {
    Share,
    /// Its share did not leave room for a task, although it was the only worker.
    Minimum,
}

pub(crate) struct Scheduler<'a> {
    /// As in "wordcount map".
    pub name: String,
    pub resources: &'a Resources,
    pub observer: &'a dyn Observer,
    /// Raised on the first failure that is final.
    pub cancel: &'a Cancel,
}

#[derive(Default)]
pub(crate) struct Attempts {
    pub tasks: u64,
    pub launched: u64,
    pub failed: u64,
}

struct Shared<I, W> {
    /// Under a lock of its own, since reading a stream for the next task can take any time.
    fresh: Mutex<(I, usize)>,
    state: Mutex<State<W>>,
}

/// The tasks that one thread has taken.
struct Hand<W> {
    uncommitted: Vec<Task<W>>,
    /// Not yet started. They follow the last uncommitted one in order.
    ahead: VecDeque<Task<W>>,
}

struct State<W> {
    to_repeat: BTreeMap<usize, Task<W>>,
    workers: usize,
    appetite: Appetite,
    attempts: Attempts,
    error: Option<Error>,
}

impl Scheduler<'_> {
    /// `work` is drawn lazily. It is asked again after an error for want of memory.
    pub(crate) fn run<W: Worker>(
        &self,
        work: impl Iterator<Item = Result<W::Work>> + Send,
        new_worker: impl Fn(Appetite) -> Result<W> + Sync,
    ) -> Result<Attempts> {
        let shared = Shared {
            fresh: Mutex::new((work, 0)),
            state: Mutex::new(State {
                to_repeat: BTreeMap::new(),
                workers: self.resources.threads,
                appetite: Appetite::Share,
                attempts: Attempts::default(),
                error: None,
            }),
        };
        thread::scope(|scope| {
            for number in 0..self.resources.threads {
                let thread = thread::Builder::new()
                    .name(format!("worker {number}"))
                    .stack_size(THREAD_STACK_BYTES);
                if let Err(error) = thread.spawn_scoped(scope, || self.serve(&shared, &new_worker))
                {
                    let error = format!("cannot start a thread: {error}. Lower --threads.");
                    self.fail(&mut shared.state.lock(), Error::failed(error));
                }
            }
        });
        let mut state = shared.state.into_inner();
        state.attempts.tasks = shared.fresh.into_inner().1 as u64;
        state.error.map_or(Ok(state.attempts), Err)
    }

    fn serve<W: Worker>(
        &self,
        shared: &Shared<impl Iterator<Item = Result<W::Work>>, W::Work>,
        new_worker: &impl Fn(Appetite) -> Result<W>,
    ) {
        loop {
            let mut hand = Hand {
                uncommitted: Vec::new(),
                ahead: VecDeque::new(),
            };
            let was_alone = shared.state.lock().workers == 1;
            let mut outcome = self.work(shared, new_worker, &mut hand);
            if outcome
                .as_ref()
                .is_err_and(|it| it.kind() == ErrorKind::OutOfMemory)
            {
                let shelve = |task: &mut Task<_>| W::shelve(&mut task.work, self.resources);
                outcome = hand
                    .uncommitted
                    .iter_mut()
                    .chain(&mut hand.ahead)
                    .try_for_each(shelve)
                    .and(outcome);
            }
            let mut state = shared.state.lock();
            let carry_on = match outcome {
                Ok(()) => !state.to_repeat.is_empty(),
                Err(error) => self.recover(&mut state, error, hand, was_alone),
            };
            if !carry_on {
                state.workers -= 1;
                return;
            }
        }
    }

    /// Runs tasks on one worker until there are none or one fails.
    fn work<W: Worker>(
        &self,
        shared: &Shared<impl Iterator<Item = Result<W::Work>>, W::Work>,
        new_worker: &impl Fn(Appetite) -> Result<W>,
        Hand { uncommitted, ahead }: &mut Hand<W::Work>,
    ) -> Result<()> {
        let mut allowance = self.resources.budget.holder("a worker");
        let mut worker = None;
        while let Some(task) = self.next_task::<W>(shared, ahead)? {
            let task = uncommitted.push_mut(task);
            let (appetite, all_is_well) = {
                let mut state = shared.state.lock();
                state.attempts.launched += 1;
                (state.appetite, state.attempts.failed == 0)
            };
            allowance.grow_to(WORKER_BYTES)?;
            let worker = match &mut worker {
                Some(worker) => worker,
                None => worker.insert(new_worker(appetite)?),
            };
            self.resources.on_a_core(|| worker.run(task))?;
            // After one failure more are likely, and each would undo all that is uncommitted.
            if !(all_is_well && worker.can_span_tasks(!ahead.is_empty())) {
                self.commit(shared, worker, uncommitted)?;
            }
        }
        match &mut worker {
            Some(worker) if !uncommitted.is_empty() => self.commit(shared, worker, uncommitted),
            _ => Ok(()),
        }
    }

    fn commit<W: Worker, I>(
        &self,
        shared: &Shared<I, W::Work>,
        worker: &mut W,
        tasks: &mut Vec<Task<W::Work>>,
    ) -> Result<()> {
        self.resources.on_a_core(|| {
            worker.prepare()?;
            let committed = worker.commit(tasks.drain(..).map(|task| task.work).collect());
            committed.map_err(|error| self.fail(&mut shared.state.lock(), error))
        })
    }

    fn next_task<W: Worker>(
        &self,
        shared: &Shared<impl Iterator<Item = Result<W::Work>>, W::Work>,
        ahead: &mut VecDeque<Task<W::Work>>,
    ) -> Result<Option<Task<W::Work>>> {
        self.cancel.check()?;
        let to_repeat = || Some(shared.state.lock().to_repeat.pop_first()?.1);
        if let Some(task) = ahead.pop_front().or_else(to_repeat) {
            return Ok(Some(task));
        }
        let (source, next_id) = &mut *shared.fresh.lock();
        self.cancel.check()?;
        while ahead
            .front()
            .is_none_or(|first| ahead.len() <= W::followers(&first.work))
        {
            match source.next() {
                Some(Ok(work)) => ahead.push_back(Task::new(*next_id, work)),
                None => break,
                Some(Err(error)) if error.kind() == ErrorKind::OutOfMemory => return Err(error),
                // Before the lock is released, so that nobody reads on from a broken source.
                Some(Err(error)) => return Err(self.fail(&mut shared.state.lock(), error)),
            }
            *next_id += 1;
        }
        Ok(ahead.pop_front())
    }

    /// Returns whether this thread should go on.
    fn recover<W>(
        &self,
        state: &mut State<W>,
        error: Error,
        mut hand: Hand<W>,
        was_alone: bool,
    ) -> bool {
        state.attempts.failed += 1;
        let carry_on = match (error.kind(), hand.uncommitted.last_mut()) {
            (ErrorKind::Crashed, Some(_)) => true,
            (ErrorKind::Transient, Some(task))
                if task.failures + 1 < self.resources.limits.attempts =>
            {
                task.failures += 1;
                let notice = format!("attempt {} failed; trying again: {error}", task.failures);
                self.observer
                    .log(&format!("{} {}", self.name, task.id), &notice);
                true
            }
            (ErrorKind::OutOfMemory, _) if state.workers > 1 => false,
            (ErrorKind::OutOfMemory, _) if !was_alone || state.appetite == Appetite::Share => {
                state.appetite = Appetite::Minimum;
                true
            }
            _ => {
                self.fail(state, error);
                return false;
            }
        };
        state.to_repeat.extend(
            hand.uncommitted
                .into_iter()
                .chain(hand.ahead)
                .map(|task| (task.id, task)),
        );
        carry_on
    }

    /// Ends the phase with `error`, unless it has already failed. Returns what others will see.
    fn fail<W>(&self, state: &mut State<W>, error: Error) -> Error {
        state.error.get_or_insert(error);
        self.cancel.cancel();
        Error::cancelled()
    }
}
