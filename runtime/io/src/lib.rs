//! Where rows come from and where they go: listing, splitting and reading inputs; encoding and
//! committing output.

mod codec;
mod columns;
mod disk;
pub mod fs;
mod input;
mod locked_folder;
mod output;
mod pipe;
mod scan;

pub use columns::Misfits;
pub use disk::{make_private, sync_trees};
pub use input::{
    Input, InputFile, Origin, ReadLimits, Reader, Records, Split, SplitReader, Splits, Taker,
};
pub use input::{check_unchanged, default_split_size, list};
pub use locked_folder::LockedFolder;
pub use output::{
    Encoder, Folder, FolderSplitter, Framing, Layout, OutputCheck, Segment, part_name, row_as_json,
};
pub use pipe::{widen_pipe, write_patiently};
