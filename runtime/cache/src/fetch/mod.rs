//! Makes an entry's content from a source, by copying or unpacking it.

mod allowance;
mod archive;
mod tree;

use std::path::Path;

use mrwasm_model::{Cancel, Result};

pub(crate) use allowance::{Allowance, check_depth};
pub(crate) use archive::Format;
pub(crate) use tree::Volume;

use crate::source::{ItemKind, Source};
use tree::Tree;

/// Creates `target`, which is a file if the source is one and is not an archive.
pub(crate) fn fetch(
    source: &Source,
    target: &Path,
    allowance: Allowance,
    cancel: &Cancel,
) -> Result<Volume> {
    let mut tree = Tree::new(target, allowance, cancel);
    match source.format {
        Some(format) => archive::unpack(source, format, allowance, &mut tree)?,
        None => copy(source, &mut tree)?,
    }
    tree.finish()
}

fn copy(source: &Source, tree: &mut Tree<'_>) -> Result<()> {
    source.items.iter().try_for_each(|item| match &item.kind {
        ItemKind::File { len } => tree.copy_file(&item.name, &source.open(item)?, *len),
        ItemKind::Remote(file) => {
            let content = mrwasm_storage::open(file, tree.cancel)?;
            tree.add_file(&item.name, content).map(drop)
        }
        ItemKind::Folder => tree.add_folder(&item.name),
        ItemKind::Link { target } => tree.add_link(&item.name, target),
    })
}
