//! Paths become files, files become splits, and a split is read as batches of records.
//!
//! Text is cut into records first, and parsed into columns after. So one thread can cut a stream
//! that all of the others parse.

mod delimiter;
mod encoding;
mod file;
mod framer;
mod handle;
mod listing;
mod origin;
mod parquet;
mod reader;
mod split;
mod text;

pub(crate) use delimiter::Delimiter;
pub use file::InputFile;
pub use listing::{check_unchanged, list};
pub use origin::{Origin, Records};
pub use reader::{ReadLimits, Reader, Taker};
pub use split::{Input, Split, SplitReader, Splits, default_split_size};
