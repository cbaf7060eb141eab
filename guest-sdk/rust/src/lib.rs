//! Write mrwasm jobs in Rust.
//!
//! A job is a `cdylib` crate built for `wasm32-wasip2`. It has a function of one record, perhaps a
//! function of a key and its values, and one [`job!`] that joins them:
//!
//! ```
//! use mrwasm_sdk::{Emitter, Sum, map, words};
//!
//! mrwasm_sdk::job!(map(count_words).fold(Sum).columns(["word", "count"]));
//!
//! fn count_words(line: &str, out: &mut Emitter<String, i64>) {
//!     for word in words(line) {
//!         out.emit(word, 1);
//!     }
//! }
//!
//! // They are plain functions, so `cargo test` can call them.
//! let rows = Emitter::collect(|out| count_words("to be", out));
//! assert_eq!(rows, [("to".into(), 1), ("be".into(), 1)]);
//! ```
//!
//! Start from [`map`] and follow [`Step`]'s methods. [`Data`] lists the types of keys and values.

#[doc(hidden)]
pub mod columns;
mod data;
mod emitter;
#[cfg(target_family = "wasm")]
mod exports;
mod host;
mod job;
#[cfg(feature = "json")]
mod json;
mod mapper;
mod outcome;
mod reducer;
mod step;
mod words;

pub use data::{Data, Put};
pub use emitter::{Emitter, Output};
pub use host::Fold::{self, First, Max, Min, Sum};
pub use host::{parameter, parameter_or};
pub use job::Job;
#[cfg(feature = "json")]
pub use json::Json;
pub use mapper::{Record, map, map_batches, map_stateful, map_with};
pub use mrwasm_sdk_derive::Data;
pub use outcome::{Error, Outcome, Result};
pub use reducer::Values;
pub use step::Step;
pub use words::words;

/// Makes this crate a job. It takes a [`Step`] or a [`Job`], in an expression that may use `?`.
///
/// The expression is evaluated in every instance, so leave slow set-up to [`map_with`] and
/// [`Step::reduce_with`].
#[macro_export]
macro_rules! job {
    ($job:expr) => {
        #[doc(hidden)]
        #[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
        pub fn mrwasm_job() -> $crate::Result<$crate::Job> {
            Ok($crate::Job::from($job))
        }
    };
}
