//! Finds a source's entry, or makes it.
//!
//! The cheapest proof of a hit comes first: an unchanged version, then the same content.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use blake3::Hash;
use mrwasm_model::{Error, IoContext, Result};

use crate::Cache;
use crate::catalog::{Catalog, Shelf};
use crate::index::{Durability, Outcome};
use crate::source::{Source, Surveyor};
use crate::staging::{Staged, confirm};

/// New entries that share one wait for the disk.
const STAGED_AT_ONCE: usize = 4096;

/// What became of some sources.
#[derive(Default)]
pub(crate) struct Found {
    /// The paths of leased entries, by those of their sources.
    pub copies: HashMap<PathBuf, PathBuf>,
    pub failures: Vec<(PathBuf, Error)>,
}

/// A source whose version was not known, and where its content is.
struct Examined {
    source: Source,
    digest: Hash,
    content: Content,
}

enum Content {
    /// In the entry with this id, which has been leased.
    Stored(i64),
    New(Staged),
}

impl Cache {
    /// Adds the sources whose versions are known to `found`, and returns the others.
    pub(crate) fn lease_unchanged(
        &self,
        sources: Vec<Source>,
        shelf: Shelf,
        found: &mut Found,
    ) -> Result<Vec<Source>> {
        self.with_catalog(shelf, Durability::Expendable, |catalog| {
            let mut missed = Vec::new();
            for source in sources {
                match catalog.lease_version(&source)? {
                    Some(id) => drop(found.copies.insert(source.path, self.entry_path(id))),
                    None => missed.push(source),
                }
            }
            Ok(missed)
        })
    }

    /// Of the processes that name the same `key`, one fetches and the others find its entries.
    pub(crate) fn fetch_missed(
        &self,
        key: &Path,
        missed: Vec<Source>,
        shelf: Shelf,
        surveyor: Surveyor<'_>,
        found: &mut Found,
    ) -> Result<()> {
        if missed.is_empty() {
            return Ok(());
        }
        let _turn = self.wait_for_turn(key)?;
        let mut missed = self.lease_unchanged(missed, shelf, found)?.into_iter();
        while missed.len() > 0 {
            let mut examined = Vec::new();
            for source in missed.by_ref().take(STAGED_AT_ONCE) {
                let path = source.path.clone();
                match self.examine(source, shelf, surveyor) {
                    Ok(it) => examined.push(it),
                    Err(error) => found.failures.push((path, error)),
                }
                self.cancel.check()?;
            }
            self.publish(&examined, shelf, found)?;
        }
        self.tidy()
    }

    fn examine(
        &self,
        mut source: Source,
        shelf: Shelf,
        surveyor: Surveyor<'_>,
    ) -> Result<Examined> {
        let digest = source.digest(&self.cancel)?;
        // So that a file that is being written is not copied as well.
        confirm(&source, surveyor)?;
        let lease = |catalog: &Catalog<'_>| catalog.lease_content(&source, digest);
        let content = match self.with_catalog(shelf, Durability::Expendable, lease)? {
            Some(id) => Content::Stored(id),
            None => Content::New(Staged::new(
                self.work_path(),
                &mut source,
                digest,
                surveyor,
            )?),
        };
        Ok(Examined {
            source,
            digest,
            content,
        })
    }

    /// New content reaches the disk before the index names it.
    fn publish(&self, examined: &[Examined], shelf: Shelf, found: &mut Found) -> Result<()> {
        let new = examined.iter().filter_map(|it| match &it.content {
            Content::New(staged) => Some(staged.path()),
            Content::Stored(_) => None,
        });
        let new: Vec<_> = new.collect();
        mrwasm_io::sync_trees(&new).cannot(|| "write to the cache".to_string())?;
        let durability = match new.is_empty() {
            true => Durability::Expendable,
            false => Durability::Lasting,
        };
        self.with_catalog(shelf, durability, |catalog| {
            for Examined {
                source,
                digest,
                content,
            } in examined
            {
                let id = match content {
                    Content::Stored(id) => *id,
                    Content::New(staged) => self.store(catalog, staged, *digest)?,
                };
                catalog.note_source(source, id)?;
                found
                    .copies
                    .insert(source.path.clone(), self.entry_path(id));
            }
            Ok(())
        })
    }

    fn store(&self, catalog: &Catalog<'_>, staged: &Staged, digest: Hash) -> Outcome<i64> {
        // The same content may have come from another path meanwhile.
        if let Some(twin) = catalog.lease_own(digest)? {
            return Ok(twin);
        }
        let id = catalog.add_entry(digest, staged.volume)?;
        // A process that was killed before its commit may have had this id.
        drop(self.set_aside(id)?);
        fs::rename(staged.path(), self.entry_path(id))
            .cannot(|| "write to the cache".to_string())?;
        Ok(id)
    }

    fn with_catalog<T>(
        &self,
        shelf: Shelf,
        durability: Durability,
        work: impl FnOnce(&Catalog<'_>) -> Outcome<T>,
    ) -> Result<T> {
        self.change(durability, |index| work(&Catalog::new(self, index, shelf)))
    }
}
