//! Starts a job's project, and builds it with its language's own toolchain.
//!
//! The SDKs and `wit/` are embedded, and are written into each project's `.mrwasm` folder with
//! their bindings. So a user needs no checkout, no registry and no WebAssembly tools.

mod bundle;
mod files;
mod languages;
mod project;
mod python;
mod tool;
mod wit;

pub use bundle::Bundle;
pub use languages::Language;
pub use project::{Workshop, create};
