//! Sends an output's files to a remote store, a part at a time.
//!
//! Until it has a part's worth, a file gathers on the local disk. So any number can be in the
//! making, and only those being sent take memory.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use mrwasm_model::{Budget, IoContext, Reservation, Result};
use mrwasm_storage::{Publication, Remote, part_bytes};

use super::existing::replaceable_files;
use crate::LockedFolder;

const MAX_PARTS_AT_ONCE: usize = 8;

pub(super) struct Shipping {
    store: Arc<dyn Remote>,
    publication: Box<dyn Publication>,
    gathering: LockedFolder,
    /// For each file: how many parts have gone, and how many bytes were in them.
    sent: HashMap<String, (usize, u64)>,
    _reservation: Reservation,
}

impl Shipping {
    pub(super) fn begin(
        store: Arc<dyn Remote>,
        target: &Path,
        temp_folder: &Path,
        budget: &Arc<Budget>,
    ) -> io::Result<Self> {
        let parts = (budget.limit() / 8 / part_bytes(0)).clamp(1, MAX_PARTS_AT_ONCE);
        Ok(Self {
            _reservation: budget.reserve("output on its way", parts * part_bytes(0))?,
            gathering: LockedFolder::temporary(temp_folder)?,
            publication: store.publication(target, parts)?,
            sent: HashMap::new(),
            store,
        })
    }

    pub(super) fn path(&self) -> &Path {
        self.gathering.path()
    }

    /// How much of a file that has come to `len` may gather before it is sent.
    pub(super) fn room(&self, name: &str, len: u64) -> usize {
        let (parts, bytes) = self.sent.get(name).copied().unwrap_or_default();
        part_bytes(parts) - (len - bytes) as usize
    }

    /// Sends what has gathered of a file that has come to `len`.
    pub(super) fn send(&mut self, name: &str, len: u64, is_last: bool) -> io::Result<()> {
        let path = self.path().join(name);
        let (parts, bytes) = self.sent.entry(name.to_string()).or_default();
        let part = fs::read(&path)?;
        if part.len() as u64 != len - *bytes {
            return Err(io::Error::other(format!("{} has changed", path.display())));
        }
        (*parts, *bytes) = (*parts + 1, len);
        File::create(path)?;
        match is_last {
            true => self.publication.close(name, part.into()),
            false => self.publication.push(name, part.into()),
        }
    }

    pub(super) fn prepare(&mut self) -> io::Result<()> {
        self.publication.prepare()
    }

    pub(super) fn check(&self, target: &Path, overwrite: bool) -> Result<()> {
        replaceable_files(&*self.store, target, overwrite).map(drop)
    }

    pub(super) fn commit(self, target: &Path, overwrite: bool) -> Result<()> {
        let replaced = replaceable_files(&*self.store, target, overwrite)?;
        let committed = self.publication.commit(replaced);
        committed.cannot(|| format!("commit the output {}", target.display()))
    }
}
