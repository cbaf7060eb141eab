//! Locks what directives keep into memory, for as long as a long-lived process wants.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use mrwasm_model::{IoContext, Result, Size};
use rustix::process::{Resource, getrlimit};

use crate::Cache;

/// Half of the mappings that Linux allows a process by default. Without one, allocating fails.
const MAX_FILES: usize = 32_000;

pub struct Resident {
    max_bytes: u64,
    /// By the path of the entry. A mapping outlasts its file's removal, so it needs no lease.
    locked: HashMap<PathBuf, Mmap>,
}

/// What a [`Resident`] has done about the directives' entries. Bytes are in whole pages.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Residency {
    pub files_cached: u64,
    pub bytes_cached: u64,
    pub files_locked: u64,
    pub bytes_locked: u64,
    /// What could not be cached or locked, and why, in words for the user.
    pub warnings: Vec<String>,
}

impl Resident {
    pub fn new(max_bytes: u64) -> Self {
        let locked = HashMap::new();
        Self { max_bytes, locked }
    }

    /// Brings every directive up to date, and locks its entries as far as the limit allows.
    pub fn refresh(&mut self, cache: &Cache) -> Result<Residency> {
        cache.require_admin("hold the cache in memory")?;
        let (mut state, mut wanted) = (Residency::default(), HashSet::new());
        for rule in cache.live_rules()? {
            match cache.fill(&rule) {
                Ok(copies) => wanted.extend(copies.into_values()),
                Err(error) => state
                    .warnings
                    .push(format!("directive {}: {error}", rule.id)),
            }
        }
        self.locked.retain(|path, _| wanted.contains(path));
        let mut sizes = Vec::new();
        for path in wanted {
            let bytes = path
                .metadata()
                .cannot(|| format!("read {}", path.display()))?
                .len();
            sizes.push((in_pages(bytes), path));
        }
        sizes.sort_by_key(|(bytes, path)| (Reverse(*bytes), path.clone()));

        state.files_cached = sizes.len() as u64;
        state.bytes_cached = sizes.iter().map(|(bytes, _)| bytes).sum();
        state.bytes_locked = self
            .locked
            .values()
            .map(|it| in_pages(it.len() as u64))
            .sum();
        let refusal = self.lock_more(&sizes, &mut state.bytes_locked).err();
        state
            .warnings
            .extend(refusal.map(|why| format!("{why}. The rest stays cached on disk.")));
        state.files_locked = self.locked.len() as u64;
        cache.release()?;
        Ok(state)
    }

    /// The error is why it stopped before the limit.
    fn lock_more(&mut self, files: &[(u64, PathBuf)], locked: &mut u64) -> Result<(), String> {
        for (bytes, path) in files {
            if self.locked.contains_key(path) || *locked + bytes > self.max_bytes {
                continue;
            }
            if self.locked.len() == MAX_FILES {
                return Err(format!("only the {MAX_FILES} largest files are locked"));
            }
            let map = lock(path).map_err(|error| explain(&error, *locked + bytes))?;
            self.locked.insert(path.clone(), map);
            *locked += bytes;
        }
        Ok(())
    }
}

fn lock(path: &Path) -> std::io::Result<Mmap> {
    // SAFETY: an entry is never changed or shortened, and only this user can reach it.
    let map = unsafe { Mmap::map(&File::open(path)?) }?;
    map.lock().map(|()| map)
}

fn in_pages(bytes: u64) -> u64 {
    bytes.next_multiple_of(rustix::param::page_size() as u64)
}

fn explain(error: &std::io::Error, wanted: u64) -> String {
    match getrlimit(Resource::Memlock).current {
        Some(limit) if limit < wanted => format!(
            "`ulimit -l` lets this process lock only {}. Raise it, or LimitMEMLOCK under systemd",
            Size(limit as usize)
        ),
        _ => format!("the system would lock no more: {error}"),
    }
}
