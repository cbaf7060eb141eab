//! The one folder that guests see, as `/cache` and as their working folder.
//!
//! On disk it holds only an empty stand-in for each side file, which is enough to list them. A
//! path that starts with an alias is sent on to the real thing, wherever that is kept. So nothing
//! is copied or linked for a job, and WASI's own checks still confine every path.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::{FsPerms, OpenMode};

/// Languages differ in which of these a relative path, or an absolute one, is looked up under.
pub(crate) const ROOT_NAMES: [&str; 3] = ["/cache", ".", "/"];

/// A folder that lasts for as long as this is kept.
pub type SharedFolder = Arc<dyn AsRef<Path> + Send + Sync>;

#[derive(Default)]
pub struct SideFiles {
    pub(crate) root: Option<Dir>,
    mounts: BTreeMap<String, Mount>,
    _stand_ins: Option<SharedFolder>,
}

struct Mount {
    path: PathBuf,
    /// The folder itself, or the one that the file is in.
    folder: Dir,
    /// For a file, its name there.
    file_name: Option<String>,
}

/// Where a path in the guests' folder leads.
pub(crate) enum Route<'a> {
    /// To this path beneath this folder.
    Into(&'a Dir, String),
    /// To the stand-ins, where WASI finds the root itself or the right error.
    Stay,
    /// Likewise, but it names something that the guest was not given.
    Outside,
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
        for (alias, path) in files {
            let (folder, file_name) = match (path.parent(), path.file_name()) {
                (Some(parent), Some(name)) if path.is_file() => {
                    File::create_new(root.join(&alias))?;
                    let parent = parents
                        .entry(parent.to_path_buf())
                        .or_insert(read_only(parent)?);
                    (parent.clone(), Some(name.to_string_lossy().into_owned()))
                }
                _ => {
                    fs::create_dir(root.join(&alias))?;
                    (read_only(&path)?, None)
                }
            };
            mounts.insert(
                alias,
                Mount {
                    path,
                    folder,
                    file_name,
                },
            );
        }
        Ok(Self {
            root: Some(read_only(root)?),
            mounts,
            _stand_ins: Some(stand_ins),
        })
    }

    /// Where the host has the file that a guest would open as `path`, if there is one.
    pub fn locate(&self, path: &str) -> Option<PathBuf> {
        let (alias, rest) = split_alias(path)?;
        let mount = self.mounts.get(alias)?.path.canonicalize().ok()?;
        let found = rest.map_or(mount.clone(), |rest| mount.join(rest));
        found.canonicalize().ok().filter(|it| it.starts_with(mount))
    }

    pub(crate) fn aliases(&self) -> impl Iterator<Item = &str> {
        self.mounts.keys().map(String::as_str)
    }

    /// Also true for a handle that a guest got by opening `.`.
    pub(crate) fn is_root(&self, folder: &Dir) -> bool {
        let identity = |it: &Dir| it.dir.metadata().ok().map(|it| (it.dev(), it.ino()));
        let is_same = |root: &Dir| {
            Arc::ptr_eq(&root.dir, &folder.dir)
                || identity(root).is_some_and(|it| identity(folder) == Some(it))
        };
        self.root.as_ref().is_some_and(is_same)
    }

    pub(crate) fn route(&self, path: &str) -> Route<'_> {
        let Some((alias, rest)) = split_alias(path) else {
            return Route::Stay;
        };
        let Some(mount) = self.mounts.get(alias) else {
            return Route::Outside;
        };
        match (&mount.file_name, rest) {
            (None, rest) => Route::Into(&mount.folder, format!("./{}", rest.unwrap_or(""))),
            (Some(name), None) => Route::Into(&mount.folder, name.clone()),
            (Some(_), Some(_)) => Route::Stay,
        }
    }
}

/// The last name in `path` that is taken in the root, and what follows its slash. `None` if the
/// path ends at the root.
fn split_alias(path: &str) -> Option<(&str, Option<&str>)> {
    let (mut found, mut depth, mut end) = (None, 0usize, 0);
    for name in path.split('/') {
        end += name.len() + 1;
        match (name, depth) {
            ("" | ".", _) => {}
            ("..", 0) => return Some((name, None)),
            ("..", _) => depth -= 1,
            (_, 0) => (found, depth) = (Some((name, path.get(end..))), 1),
            _ => depth += 1,
        }
    }
    found.filter(|_| depth > 0)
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
