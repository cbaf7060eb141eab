//! Hadoop Streaming's conventions: its options, and rows as lines on a command's stdin and stdout.
//!
//! A [`Request`] becomes a `JobSpec`, like any other way in. The engine then runs a [`Streaming`]
//! where it would run a component, through the same channels.

mod aggregate;
mod commands;
mod key_fields;
mod pipe;
mod properties;
mod request;
mod rows;
mod streaming;
mod variables;

pub use request::Request;
pub use streaming::Streaming;
pub use variables::{InputPlace, TaskPlace};
