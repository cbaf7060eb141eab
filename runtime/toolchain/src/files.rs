//! Sets of files in memory, such as an SDK.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry};
use mrwasm_model::{IoContext, Result};

/// What tools leave in a checkout.
const LITTER: [&str; 4] = ["__pycache__", "node_modules", ".mypy_cache", ".ruff_cache"];
const STAMP: &str = ".stamp";

/// By relative path.
#[derive(Default)]
pub(crate) struct FileSet(pub BTreeMap<PathBuf, Vec<u8>>);

impl FileSet {
    pub(crate) fn add(&mut self, path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), content.into());
    }

    /// Adds an embedded folder's contents beneath `prefix`.
    pub(crate) fn add_embedded(&mut self, prefix: &str, folder: &Dir<'_>) {
        for entry in folder.entries() {
            match entry {
                _ if LITTER.iter().any(|name| entry.path().ends_with(name)) => {}
                DirEntry::Dir(inner) => self.add_embedded(prefix, inner),
                DirEntry::File(file) => {
                    self.add(Path::new(prefix).join(file.path()), file.contents())
                }
            }
        }
    }

    /// Short, for a name.
    pub(crate) fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for (path, content) in &self.0 {
            hasher.update(path.as_os_str().as_encoded_bytes());
            hasher.update(blake3::hash(content).as_bytes());
        }
        hasher.finalize().to_hex()[..16].to_string()
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        for (name, content) in &self.0 {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, content))
                .cannot(|| format!("write {}", path.display()))?;
        }
        Ok(())
    }

    /// Makes these all that `folder` holds. If it has them already, their times stay, so that
    /// compilers find nothing to do.
    pub(crate) fn replace(&self, folder: &Path) -> Result<()> {
        let (stamp, fingerprint) = (folder.join(STAMP), self.fingerprint());
        if fs::read_to_string(&stamp).is_ok_and(|it| it == fingerprint) {
            return Ok(());
        }
        match fs::remove_dir_all(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            removed => removed.cannot(|| format!("clear {}", folder.display()))?,
        }
        self.write(folder)?;
        fs::write(&stamp, fingerprint).cannot(|| format!("write {}", stamp.display()))
    }
}
