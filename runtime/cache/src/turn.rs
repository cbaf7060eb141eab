//! Lets one process at a time do a piece of work, while the others wait for its result.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mrwasm_model::{Cancel, IoContext, Result};

/// It passes to the next when it is dropped, or when its process dies.
pub(crate) struct Turn {
    path: PathBuf,
    _lock: File,
}

impl Turn {
    pub(crate) fn wait(folder: &Path, work: &[u8], cancel: &Cancel) -> Result<Self> {
        let path = folder.join(blake3::hash(work).to_hex().as_str());
        loop {
            match try_lock(&path).cannot(|| format!("lock {}", path.display()))? {
                Some(lock) => return Ok(Self { path, _lock: lock }),
                None => std::thread::sleep(Duration::from_millis(2)),
            }
            cancel.check()?;
        }
    }
}

fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().create(true).append(true).open(path)?;
    match file.try_lock() {
        // The last holder may have removed the file since it was opened.
        Ok(()) => Ok((file.metadata()?.nlink() > 0).then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
