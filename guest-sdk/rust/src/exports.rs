//! The component's exports, which run the job that `job!` defines.

use std::cell::RefCell;
use std::panic::{self, PanicHookInfo};

use crate::host::bindings::exports::mrwasm::job::{descriptor, mapper, partitioner, reducer};
use crate::host::{bindings, context, plan, types};
use crate::job::Roles;
use crate::{Job, Result};

// SAFETY: `job!` defines it, with this signature.
unsafe extern "Rust" {
    safe fn mrwasm_job() -> Result<Job>;
}

thread_local! {
    static JOB: RefCell<Result<Job, String>> = {
        panic::set_hook(Box::new(report_panic));
        RefCell::new(mrwasm_job().map_err(|error| error.to_string()))
    };
}

fn report_panic(panic: &PanicHookInfo<'_>) {
    let message = panic.payload_as_str().unwrap_or("no message");
    match panic.location() {
        Some(place) => context::abort(&format!("panicked at {place}: {message}")),
        None => context::abort(&format!("panicked: {message}")),
    }
}

fn with_steps<T>(action: impl FnOnce(&mut [Roles]) -> Result<T, String>) -> Result<T, String> {
    JOB.with_borrow_mut(|job| action(&mut job.as_mut().map_err(|error| error.clone())?.steps))
}

struct Component;

bindings::export!(Component with_types_in bindings);

impl descriptor::Guest for Component {
    fn describe() -> Result<Vec<plan::Step>, String> {
        with_steps(|steps| Ok(steps.iter().map(Roles::describe).collect()))
    }
}

impl mapper::Guest for Component {
    fn run(step: u32, mapper: u32) -> Result<(), String> {
        with_steps(|steps| steps[step as usize].mappers[mapper as usize].1.run())
    }
}

impl reducer::Guest for Component {
    fn run(step: u32, pass: reducer::Pass) -> Result<(), String> {
        with_steps(|steps| {
            let role = match pass {
                reducer::Pass::Combine => &mut steps[step as usize].combiner,
                reducer::Pass::Reduce => &mut steps[step as usize].reducer,
            };
            role.as_mut().expect("the role was described").run()
        })
    }
}

impl partitioner::Guest for Component {
    fn partition(step: u32, keys: types::Batch, partitions: u32) -> Result<Vec<u32>, String> {
        with_steps(|steps| {
            let partitioner = steps[step as usize].partitioner.as_ref();
            let partitioner = partitioner.expect("the role was described");
            Ok((partitioner.run)(keys, partitions))
        })
    }
}
