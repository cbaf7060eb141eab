//! Keeps copies of side files, unpacked archives and inputs, for all of a machine's jobs.
//!
//! A [`Cache`] is one run's handle on the store. Whatever it hands out stays as it is until the
//! handle is dropped or its process dies. The folder holds:
//!
//! ```text
//! index.sqlite   what is stored, where it came from, who is using it; pools and directives
//! entries/ID     a file or a folder, whole and never changed
//! work/HOLDER/   one handle's unfinished and discarded entries; locked while it lives
//! turns/KEY      locked by the process that is fetching a source
//! ```

mod cache;
mod catalog;
mod contents;
mod directives;
mod eviction;
mod fetch;
mod index;
mod kept;
mod lookup;
mod pools;
mod remote;
mod resident;
mod source;
mod staging;
mod turn;

pub use cache::{ADMIN, Cache};
pub use contents::{CacheLimits, Cleared, EntryInfo, Stats};
pub use directives::{Directive, DirectiveFilter, NewDirective};
pub use pools::{Pool, PoolChange};
pub use resident::{Residency, Resident};
