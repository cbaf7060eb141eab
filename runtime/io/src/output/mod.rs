//! Rows become bytes, and bytes become a folder that appears whole or not at all.

mod existing;
mod folder;
mod folder_by;
mod render;
mod staging;

pub use existing::OutputCheck;
pub use folder::Folder;
pub use folder_by::FolderSplitter;
pub use render::{Renderer, row_as_json};
