//! The `mrwasm` command with real guests. `make test` builds the guests first.

mod archives;
mod bad_records;
mod cache;
mod codecs;
mod compile_cache;
mod directives;
mod disk;
mod examples;
mod faults;
mod feedback;
mod inputs;
mod libs;
mod memory;
mod model;
mod outputs;
mod pipelines;
mod projects;
mod refusals;
mod same_bytes;
mod sandbox;
mod side_files;
mod streaming;
mod support;
mod tutorial;
