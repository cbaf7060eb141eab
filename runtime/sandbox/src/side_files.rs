//! The one folder that guests see, as `/cache` and as their working folder.
//!
//! On disk it holds only an empty stand-in for each side file, which is enough to list them. A
//! path that starts with an alias is sent on to the real thing, wherever that is kept. So nothing
//! is copied or linked for a job, and WASI's own checks still confine every path.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::{FsPerms, OpenMode};

/// A folder that lasts for as long as this is kept.
pub type SharedFolder = Arc<dyn AsRef<Path> + Send + Sync>;

#[derive(Default)]
pub struct SideFiles {
    pub(crate) root: Option<Dir>,
    mounts: BTreeMap<String, Mount>,
    paths: BTreeMap<String, PathBuf>,
    _stand_ins: Option<SharedFolder>,
}

enum Mount {
    Folder(Dir),
    /// The folder that it is in, and its name there.
    File(Dir, String),
}

/// Where a path in the guests' folder leads.
pub(crate) enum Route<'a> {
    Root,
    /// To this path beneath this folder.
    Into(&'a Dir, String),
    BeneathFile,
    Nowhere,
}

impl SideFiles {
    /// Guests still get a folder, so that the host sees what they look for in it.
    pub fn none() -> Self {
        let empty = tempfile::tempdir().and_then(|folder| read_only(folder.path()));
        Self {
            root: empty.ok(),
            ..Self::default()
        }
    }

    /// `files` has a path for each alias. `stand_ins` must be empty.
    pub fn new(files: BTreeMap<String, PathBuf>, stand_ins: SharedFolder) -> io::Result<Self> {
        let root = (*stand_ins).as_ref();
        let (mut mounts, mut parents) = (BTreeMap::new(), BTreeMap::new());
        for (alias, path) in &files {
            let mount = match (path.parent(), path.file_name()) {
                (Some(parent), Some(name)) if path.is_file() => {
                    File::create_new(root.join(alias))?;
                    let opened = read_only(parent)?;
                    let parent = parents.entry(parent.to_path_buf()).or_insert(opened);
                    Mount::File(parent.clone(), name.to_string_lossy().into_owned())
                }
                _ => {
                    fs::create_dir(root.join(alias))?;
                    Mount::Folder(read_only(path)?)
                }
            };
            mounts.insert(alias.clone(), mount);
        }
        Ok(Self {
            root: Some(read_only(root)?),
            mounts,
            paths: files,
            _stand_ins: Some(stand_ins),
        })
    }

    /// Where the host has the file that a guest would open as `path`.
    pub fn locate(&self, path: &str) -> Option<PathBuf> {
        let names = names_in(path)?;
        let (alias, rest) = names.split_first()?;
        let mut found = self.paths.get(*alias)?.clone();
        found.extend(rest);
        Some(found)
    }

    pub(crate) fn aliases(&self) -> impl Iterator<Item = &str> {
        self.mounts.keys().map(String::as_str)
    }

    pub(crate) fn route(&self, path: &str) -> Route<'_> {
        let Some(names) = names_in(path) else {
            return Route::Nowhere;
        };
        let Some((alias, rest)) = names.split_first() else {
            return Route::Root;
        };
        match (self.mounts.get(*alias), rest) {
            (Some(Mount::Folder(folder)), _) => {
                Route::Into(folder, format!("./{}", rest.join("/")))
            }
            (Some(Mount::File(parent, name)), []) => Route::Into(parent, name.clone()),
            (Some(Mount::File(..)), _) => Route::BeneathFile,
            (None, _) => Route::Nowhere,
        }
    }
}

/// `None` if the path climbs out.
fn names_in(path: &str) -> Option<Vec<&str>> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => names.truncate(names.len().checked_sub(1)?),
            name => names.push(name),
        }
    }
    Some(names)
}

pub(crate) fn read_only(folder: &Path) -> io::Result<Dir> {
    let may_block = true;
    let folder = File::open(folder)?;
    Ok(Dir::new(
        folder,
        FsPerms::ReadOnly,
        OpenMode::READ,
        may_block,
    ))
}
