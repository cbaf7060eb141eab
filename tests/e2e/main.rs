//! The `mrwasm` command with real guests. `make test` builds the guests first.

mod bad_records;
mod compile_cache;
mod disk;
mod examples;
mod faults;
mod feedback;
mod inputs;
mod memory;
mod model;
mod outputs;
mod pipelines;
mod refusals;
mod same_bytes;
mod sandbox;
mod support;
mod tutorial;
