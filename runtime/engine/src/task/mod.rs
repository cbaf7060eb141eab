//! What one task does. The scheduler decides when, and how often.

mod blame;
mod compact;
mod evidence;
mod feed;
mod map;
mod meter;
mod reduce;
mod shuffle_input;

pub(crate) use compact::CompactWorker;
pub(crate) use feed::Suspects;
pub(crate) use map::{MapOutput, MapWorker};
pub(crate) use reduce::ReduceWorker;

use mrwasm_model::MIB;

/// The batches and blocks that any worker has in flight, reserved once rather than one by one.
const WORKER_BYTES: usize = 4 * MIB;
