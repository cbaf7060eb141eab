//! The `mrwasm` command with real servers and other programs. `make test-all` starts them, through
//! `launch.py`.

mod databases;
mod duckdb;
mod filing;
mod hdfs;
mod loading;
mod proxy;
mod s3;
mod storing;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/support.rs"]
mod support;
mod tools;

/// What `launch.py` says of a server.
fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run `make test-all`"))
}

/// A name that no other test has.
fn unique_name() -> String {
    format!("t{:016x}", fastrand::u64(..))
}
