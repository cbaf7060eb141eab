//! Loads a job's rows into a table of PostgreSQL, MySQL or SQLite, exactly once.
//!
//! The rows go in one transaction, which also adds the job's id to the table `mrwasm_jobs`. So a
//! load that may or may not have been committed can simply be tried again.

mod catalog;
mod connection;
mod copy;
mod dialect;
mod load;
mod table;

pub use load::{Load, Outcome};
pub use table::Column;
