//! Locks what directives keep into memory, for as long as a long-lived process wants.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use mrwasm_model::{IoContext, Result, Size};
use rustix::process::{Resource, getrlimit};

use crate::Cache;

pub struct Resident {
    max_bytes: u64,
    /// By the path of the entry. A mapping outlasts its file's removal, so it needs no lease.
    locked: BTreeMap<PathBuf, Mmap>,
}

/// What a [`Resident`] has done about the directives' entries.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Residency {
    pub files_cached: u64,
    pub bytes_cached: u64,
    pub files_locked: u64,
    pub bytes_locked: u64,
    /// Why the system would not lock more, in words for the user.
    pub refusal: Option<String>,
}

impl Resident {
    pub fn new(max_bytes: u64) -> Self {
        let locked = BTreeMap::new();
        Self { max_bytes, locked }
    }

    /// Brings every directive up to date, and locks its entries as far as the limit allows.
    pub fn refresh(&mut self, cache: &Cache) -> Result<Residency> {
        cache.require_admin("hold the cache in memory")?;
        let copies = cache.fill_all(&cache.live_rules()?)?;
        let wanted: HashSet<_> = copies.into_values().collect();
        self.locked.retain(|path, _| wanted.contains(path));
        let mut wanted = Vec::from_iter(wanted);
        wanted.sort();

        let mut state = Residency {
            bytes_locked: self.locked.values().map(|it| it.len() as u64).sum(),
            ..Residency::default()
        };
        for path in wanted {
            let bytes = path.metadata().cannot(|| reading(&path))?.len();
            state.files_cached += 1;
            state.bytes_cached += bytes;
            if self.locked.contains_key(&path) || state.bytes_locked + bytes > self.max_bytes {
                continue;
            }
            let file = File::open(&path).cannot(|| reading(&path))?;
            // SAFETY: an entry is never changed or shortened, and only this user can reach it.
            let map = unsafe { Mmap::map(&file) };
            match map.and_then(|map| map.lock().map(|()| map)) {
                Ok(map) => {
                    state.bytes_locked += bytes;
                    self.locked.insert(path, map);
                }
                Err(error) => state.refusal = Some(refusal(&error, state.bytes_locked + bytes)),
            }
        }
        state.files_locked = self.locked.len() as u64;
        cache.release()?;
        Ok(state)
    }
}

fn reading(path: &Path) -> String {
    format!("read {}", path.display())
}

fn refusal(error: &std::io::Error, wanted: u64) -> String {
    let why = match getrlimit(Resource::Memlock).current {
        Some(limit) if limit < wanted => format!(
            "`ulimit -l` lets this process lock only {}. Raise it, or LimitMEMLOCK under systemd",
            Size(limit as usize)
        ),
        _ => format!("the system would lock no more: {error}"),
    };
    format!("{why}. The rest stays cached on disk.")
}
