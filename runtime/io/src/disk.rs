//! Folders that can be trusted: with what is in them, and after a power cut.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use walkdir::WalkDir;

const MAX_SINGLE_SYNCS: usize = 2000;

/// Creates the folder if need be, and fails unless only this user can write to it.
pub fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let metadata = folder.metadata()?;
    match metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0 {
        true => Ok(()),
        false => Err(io::Error::other("other users can write to it")),
    }
}

/// Waits until these files and folders, which are on one file system, are on its disk.
pub fn sync_trees(roots: &[&Path]) -> io::Result<()> {
    let walk = |root| WalkDir::new(root).contents_first(true);
    let entries = || roots.iter().flat_map(walk);
    // Each sync waits for the disk, so past some number it is quicker to sync all that is on it.
    #[cfg(target_os = "linux")]
    if entries().nth(MAX_SINGLE_SYNCS).is_some() {
        return Ok(rustix::fs::syncfs(File::open(roots[0])?)?);
    }
    for entry in entries() {
        let entry = entry?;
        if !entry.path_is_symlink() {
            File::open(entry.path())?.sync_all()?;
        }
    }
    Ok(())
}
