use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// A folder that lasts no longer than its owner, even one that is killed.
///
/// The owner holds a lock on it, which the system releases however the process ends. So a folder
/// of the same kind that can be locked is a dead run's, and the next run to make one removes it.
pub struct LockedFolder {
    path: PathBuf,
    remove: fn(&Path),
    _lock: File,
}

impl LockedFolder {
    /// A private folder, which is removed with all that is in it.
    pub fn temporary(parent: &Path) -> io::Result<Self> {
        Self::new(parent, ".mrwasm-temporary-", 0o700, |path| {
            drop(fs::remove_dir_all(path))
        })
    }

    pub(crate) fn new(
        parent: &Path,
        prefix: &str,
        mode: u32,
        remove: fn(&Path),
    ) -> io::Result<Self> {
        remove_abandoned(parent, prefix, remove);
        loop {
            let made = tempfile::Builder::new()
                .prefix(prefix)
                .disable_cleanup(true)
                .make_in(parent, |path| DirBuilder::new().mode(mode).create(path))?;
            let path = made.path().to_path_buf();
            // Until it is locked, another run may take it for abandoned and remove it.
            match File::open(&path).and_then(|lock| lock.lock().map(|()| lock)) {
                Ok(lock) if path.exists() => {
                    return Ok(Self {
                        path,
                        remove,
                        _lock: lock,
                    });
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the folder at `path` has an owner that still lives.
    pub fn is_held(path: &Path) -> bool {
        match File::open(path) {
            Ok(folder) => folder.try_lock_shared().is_err(),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }
}

impl AsRef<Path> for LockedFolder {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl Drop for LockedFolder {
    fn drop(&mut self) {
        (self.remove)(&self.path);
    }
}

fn remove_abandoned(parent: &Path, prefix: &str, remove: fn(&Path)) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(prefix.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            remove(&entry.path());
        }
    }
}
