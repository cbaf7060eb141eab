//! Runs remote requests for blocking callers, and decides how long to keep trying.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use mrwasm_model::Cancel;
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

const FIRST_CONTACT: Duration = Duration::from_secs(8);
const SECONDS_BETWEEN_TRIES: [u64; 4] = [1, 2, 4, 8];
const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
pub(crate) const REQUESTS_AT_ONCE: usize = 16;

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    let built = builder.thread_name("network").enable_all().build();
    built.expect("threads can be started")
});

/// A request that is under way. Dropping it ends the request.
pub(crate) struct Pending<T> {
    result: mpsc::Receiver<io::Result<T>>,
    task: AbortHandle,
}

impl<T: Send + 'static> Pending<T> {
    pub(crate) fn start(request: impl Future<Output = io::Result<T>> + Send + 'static) -> Self {
        let (sender, result) = mpsc::sync_channel(1);
        let task = RUNTIME.spawn(async move { drop(sender.send(request.await)) });
        let task = task.abort_handle();
        Self { result, task }
    }

    /// Unlike `block_on`, this also works on a thread that is inside another runtime.
    pub(crate) fn wait(self, cancel: &Cancel) -> io::Result<T> {
        loop {
            match self.result.recv_timeout(CANCEL_CHECK_INTERVAL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => cancel.check()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(io::Error::other("the client failed"));
                }
            }
        }
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub(crate) fn wait<T: Send + 'static>(
    request: impl Future<Output = io::Result<T>> + Send + 'static,
) -> io::Result<T> {
    Pending::start(request).wait(&Cancel::default())
}

/// Makes several requests at a time, and returns their results in order.
pub(crate) fn wait_for_all<T: Send + 'static>(
    requests: Vec<impl Future<Output = io::Result<T>> + Send + 'static>,
) -> io::Result<Vec<T>> {
    wait(
        stream::iter(requests)
            .buffered(REQUESTS_AT_ONCE)
            .try_collect(),
    )
}

/// A server that has never answered is probably misnamed, and is given up on at once. One that
/// has answered is probably coming back.
#[derive(Clone, Default)]
pub(crate) struct Patience {
    has_answered: Arc<AtomicBool>,
}

impl Patience {
    /// `request` must be safe to repeat. Its errors of kind `Other` are those that may pass.
    pub(crate) async fn keep_trying<T, F: Future<Output = io::Result<T>>>(
        &self,
        request: impl Fn() -> F,
    ) -> io::Result<T> {
        if !self.has_answered.load(Relaxed) {
            let silence = || io::Error::other(format!("no answer in {FIRST_CONTACT:?}"));
            let result = timeout(FIRST_CONTACT, request()).await;
            let result = result.unwrap_or_else(|_| Err(silence()));
            self.has_answered.fetch_or(!may_pass(&result), Relaxed);
            return result;
        }
        let mut result = request().await;
        for seconds in SECONDS_BETWEEN_TRIES {
            if may_pass(&result) {
                sleep(Duration::from_secs(seconds)).await;
                result = request().await;
            }
        }
        result
    }
}

fn may_pass<T>(result: &io::Result<T>) -> bool {
    result
        .as_ref()
        .is_err_and(|it| it.kind() == ErrorKind::Other)
}

/// Takes "not found" for an answer.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
