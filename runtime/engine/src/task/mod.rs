//! What one task does. The scheduler decides when, and how often.

mod blame;
mod compact;
mod evidence;
mod feed;
mod map;
mod meter;
mod reduce;
mod seat;
mod shuffle_input;

pub(crate) use compact::CompactWorker;
pub(crate) use feed::Suspects;
pub(crate) use map::{MapOutput, MapWorker};
pub(crate) use reduce::ReduceWorker;
