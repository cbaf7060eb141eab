//! The SDKs other than Rust's, and Streaming beside Hadoop's. `make test-all` installs what they
//! need and builds the guests first.

mod conformance;
mod hadoop;
mod preview1;
mod projects;
mod python;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/support.rs"]
mod support;
