//! Rows become bytes, and bytes become a folder that appears whole or not at all.
//!
//! Each task encodes and compresses its own [`Segment`] of a file. One thread at a time lays those
//! end to end, within the file's [`Framing`].

mod encoder;
mod existing;
mod folder;
mod folder_by;
mod formats;
mod layout;
mod names;
mod shipping;
mod staging;

pub use encoder::{Encoder, Framing, Segment};
pub use existing::OutputCheck;
pub use folder::Folder;
pub use folder_by::FolderSplitter;
pub(crate) use folder_by::NULL_NAME;
pub use formats::row_as_json;
pub(crate) use formats::write_plain;
pub use layout::Layout;
pub use names::part_name;
