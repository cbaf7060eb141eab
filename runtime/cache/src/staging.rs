//! Content on its way into or out of the store.

use std::fs;
use std::path::{Path, PathBuf};

use blake3::Hash;
use mrwasm_model::Result;

use crate::fetch::{Volume, fetch};
use crate::source::{Source, Surveyor, changed};

/// Whatever is at this path when it is dropped is removed.
pub(crate) struct Disposable(pub PathBuf);

impl Drop for Disposable {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0).or_else(|_| fs::remove_dir_all(&self.0));
    }
}

/// A whole copy of a source, outside the store.
pub(crate) struct Staged {
    place: Disposable,
    pub volume: Volume,
}

impl Staged {
    /// Copies or unpacks a source whose content had this digest.
    pub(crate) fn new(
        path: PathBuf,
        source: &mut Source,
        digest: Hash,
        surveyor: Surveyor<'_>,
    ) -> Result<Self> {
        let place = Disposable(path);
        let fetched = fetch(source, &place.0, surveyor.allowance, surveyor.cancel);
        // First, since a source that is being written can seem damaged.
        let mut again = confirm(source, surveyor)?;
        if !source.is_settled {
            if again.digest(surveyor.cancel)? != digest {
                return Err(changed());
            }
            source.is_settled = again.is_settled;
        }
        let volume = fetched?;
        Ok(Self { place, volume })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.place.0
    }
}

/// Surveys a source again, and fails if its version has changed.
pub(crate) fn confirm(source: &Source, surveyor: Surveyor<'_>) -> Result<Source> {
    let again = surveyor.survey(&source.path, source.format)?;
    match again.version == source.version {
        true => Ok(again),
        false => Err(changed()),
    }
}
