//! Paths become files, files become splits, and a split is read as batches of lines.

mod delimiter;
mod file;
mod framer;
mod glob;
mod lines;
mod listing;
mod split;
mod text;

pub use file::InputFile;
pub use lines::{LineFormat, Origin, Reading, Records};
pub use listing::{is_hidden, list};
pub use split::{Input, Split, SplitReader, Splits, default_split_size};
