//! WASI's monotonic clock, with sleeps that the watchdog can end.
//!
//! Interrupts reach only running wasm, so a guest inside the stock sleep could never be stopped.
//! This one wakes early when the watchdog would stop the guest, which the next interrupt then does.

use std::time::{Duration, Instant};

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock::{self, Host};
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};

use crate::store::State;
use crate::watchdog::Watchdog;

pub(crate) const CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub(crate) fn replace_in(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    monotonic_clock::add_to_linker::<_, HasSelf<State>>(linker, |state| state)
}

impl Host for State {
    fn now(&mut self) -> wasmtime::Result<u64> {
        Host::now(&mut self.clocks())
    }

    fn resolution(&mut self) -> wasmtime::Result<u64> {
        Host::resolution(&mut self.clocks())
    }

    fn subscribe_instant(&mut self, when: u64) -> wasmtime::Result<Resource<DynPollable>> {
        let nanoseconds = when.saturating_sub(self.now()?);
        self.subscribe_duration(nanoseconds)
    }

    fn subscribe_duration(&mut self, nanoseconds: u64) -> wasmtime::Result<Resource<DynPollable>> {
        let sleep = Sleep {
            since: Instant::now(),
            length: Duration::from_nanos(nanoseconds),
            watchdog: self.watchdog.clone(),
        };
        let sleep = self.table().push(sleep)?;
        subscribe(self.table(), sleep)
    }
}

struct Sleep {
    since: Instant,
    length: Duration,
    watchdog: Watchdog,
}

#[wasmtime_wasi::async_trait]
impl Pollable for Sleep {
    async fn ready(&mut self) {
        while let Some(left) = self.length.checked_sub(self.since.elapsed())
            && self.watchdog.check().is_ok()
        {
            tokio::time::sleep(left.min(CHECK_INTERVAL)).await;
        }
    }
}
