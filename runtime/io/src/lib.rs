//! Where rows come from and where they go: listing, splitting and reading inputs; rendering and
//! committing output.

mod codec;
mod disk;
mod input;
mod locked_folder;
mod output;
mod pipe;

pub use disk::{make_private, sync_trees};
pub use input::{
    Input, InputFile, LineFormat, Origin, Reading, Records, Split, SplitReader, Splits,
};
pub use input::{default_split_size, is_hidden, list};
pub use locked_folder::LockedFolder;
pub use output::{Folder, FolderSplitter, OutputCheck, Renderer, row_as_json};
pub use pipe::{widen_pipe, write_patiently};
