//! Finds a source's entry, or makes it.
//!
//! The cheapest proof of a hit comes first: an unchanged version, then the same content.

use std::fs;
use std::path::{Path, PathBuf};

use blake3::Hash;
use mrwasm_model::{IoContext, Result};
use rusqlite::{Transaction, params};

use crate::Cache;
use crate::fetch::{Volume, fetch};
use crate::index::{Durability, Outcome, now, select};
use crate::source::{Source, Surveyor, changed};

pub(crate) const PUBLIC: &str = "public";
pub(crate) const DIRECTIVES: &str = "directives";
pub(crate) const USER_PREFIX: &str = "user:";
/// New entries that share one wait for the disk.
const STAGED_AT_ONCE: usize = 4096;

/// Where a new entry goes.
#[derive(Clone, Copy)]
pub(crate) enum Shelf {
    Private,
    Public,
    /// With its id.
    Directive(i64),
}

/// Content that is whole, and not yet in the store.
pub(crate) struct Staged {
    pub path: PathBuf,
    volume: Volume,
}

/// A source whose version was not known, and what was done about that.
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
    /// Leases an entry for each source. Those who name the same `key` fetch one after another.
    pub(crate) fn obtain(
        &self,
        key: &Path,
        sources: Vec<Source>,
        shelf: Shelf,
        surveyor: Surveyor<'_>,
    ) -> Result<Vec<Result<PathBuf>>> {
        let mut copies: Vec<_> = sources.iter().map(|_| Err(changed())).collect();
        let mut wanted: Vec<_> = sources.into_iter().enumerate().collect();
        self.take_unchanged(&mut wanted, shelf, &mut copies)?;
        if wanted.is_empty() {
            return Ok(copies);
        }
        let _turn = self.wait_for_turn(key)?;
        self.take_unchanged(&mut wanted, shelf, &mut copies)?;
        while !wanted.is_empty() {
            let mut examined = Vec::new();
            for (place, source) in wanted.drain(..wanted.len().min(STAGED_AT_ONCE)) {
                match self.examine(source, shelf, surveyor) {
                    Ok(it) => examined.push((place, it)),
                    Err(error) => copies[place] = Err(error),
                }
                self.cancel.check()?;
            }
            self.publish(&examined, shelf, &mut copies)?;
        }
        self.tidy()?;
        Ok(copies)
    }

    /// New content reaches the disk before the index names it.
    fn publish(
        &self,
        examined: &[(usize, Examined)],
        shelf: Shelf,
        copies: &mut [Result<PathBuf>],
    ) -> Result<()> {
        let new = examined.iter().filter_map(|(_, it)| match &it.content {
            Content::New(staged) => Some(staged.path.as_path()),
            Content::Stored(_) => None,
        });
        let new: Vec<_> = new.collect();
        mrwasm_io::sync_trees(&new).cannot(|| "write to the cache".to_string())?;
        let durability = match new.is_empty() {
            true => Durability::Expendable,
            false => Durability::Lasting,
        };
        self.change(durability, |index| {
            for (place, it) in examined {
                copies[*place] = Ok(self.entry_path(self.record(index, it, shelf)?));
            }
            Ok(())
        })
    }

    /// Moves the sources whose versions are known from `wanted` to `copies`.
    fn take_unchanged(
        &self,
        wanted: &mut Vec<(usize, Source)>,
        shelf: Shelf,
        copies: &mut [Result<PathBuf>],
    ) -> Result<()> {
        let query = "SELECT entry FROM sources
                     WHERE path = ? AND is_unpacked = ? AND version = ? AND realm IN (?, ?, ?)
                     AND (?7 IS NULL OR directive = ?7)";
        let [own, public, directives] = self.realms(shelf);
        self.change(Durability::Expendable, |index| {
            for (place, source) in wanted.iter() {
                let (path, version) = (source.key(), source.version.as_bytes());
                let (is_unpacked, directive) = (source.format.is_some(), shelf.directive());
                let key = params![
                    path,
                    is_unpacked,
                    version,
                    own,
                    public,
                    directives,
                    directive
                ];
                if let Some(id) = self.lease_first(index, query, key)? {
                    copies[*place] = Ok(self.entry_path(id));
                }
            }
            Ok(())
        })?;
        wanted.retain(|(place, _)| copies[*place].is_err());
        Ok(())
    }

    fn examine(
        &self,
        mut source: Source,
        shelf: Shelf,
        surveyor: Surveyor<'_>,
    ) -> Result<Examined> {
        let digest = source.digest(&self.cancel)?;
        let query = "SELECT id FROM entries WHERE digest = ?1 AND realm IN (?2, ?3, ?4)
                     AND (realm = ?2 OR id IN (SELECT entry FROM sources WHERE path = ?5))";
        let [own, public, directives] = self.realms(shelf);
        let stored = self.change(Durability::Expendable, |index| {
            let key = params![digest.as_bytes(), own, public, directives, source.key()];
            self.lease_first(index, query, key)
        })?;
        let content = match stored {
            Some(id) => self
                .confirm(&mut source, None, surveyor)
                .and(Ok(Content::Stored(id)))?,
            None => Content::New(self.stage(&mut source, digest, surveyor)?),
        };
        Ok(Examined {
            source,
            digest,
            content,
        })
    }

    /// Copies or unpacks a source whose content had this digest.
    pub(crate) fn stage(
        &self,
        source: &mut Source,
        digest: Hash,
        surveyor: Surveyor<'_>,
    ) -> Result<Staged> {
        let path = self.work_path();
        let fetched = fetch(source, &path, surveyor.allowance, &self.cancel);
        // First, since a source that is being written can seem damaged.
        self.confirm(source, Some(digest), surveyor)?;
        let volume = fetched?;
        Ok(Staged { path, volume })
    }

    /// Fails if the source changed while it was read. Where its version might not show that, and
    /// a copy depends on it, its content is compared with `digest`.
    fn confirm(
        &self,
        source: &mut Source,
        digest: Option<Hash>,
        surveyor: Surveyor<'_>,
    ) -> Result<()> {
        let mut again = surveyor.survey(&source.path, source.format)?;
        if again.version != source.version {
            return Err(changed());
        }
        if let Some(digest) = digest.filter(|_| !source.is_settled) {
            if again.digest(&self.cancel)? != digest {
                return Err(changed());
            }
            source.is_settled = again.is_settled;
        }
        Ok(())
    }

    /// Notes where the source's content is, after moving it into the store if it is new.
    fn record(&self, index: &Transaction<'_>, it: &Examined, shelf: Shelf) -> Outcome<i64> {
        let [realm, ..] = self.realms(shelf);
        let id = match &it.content {
            Content::Stored(id) => *id,
            Content::New(staged) => self.insert(index, &realm, it.digest, staged)?,
        };
        self.lease(index, id)?;
        let source = &it.source;
        let version = source.is_settled.then_some(source.version.as_bytes());
        // The entry may be another realm's, where the source is already known.
        let update = "UPDATE sources SET version = ? WHERE path = ? AND entry = ?";
        index
            .prepare_cached(update)?
            .execute((version, source.key(), id))?;
        let insert = "INSERT OR REPLACE INTO sources
                      SELECT ?, ?, realm, ?, ?, id FROM entries WHERE id = ? AND realm = ?";
        let row = (
            source.key(),
            source.format.is_some(),
            shelf.directive(),
            version,
            id,
            realm,
        );
        index.prepare_cached(insert)?.execute(row)?;
        Ok(id)
    }

    /// Returns the entry's id. The same content may have come from another path meanwhile.
    fn insert(
        &self,
        index: &Transaction<'_>,
        realm: &str,
        digest: Hash,
        Staged { path, volume }: &Staged,
    ) -> Outcome<i64> {
        let twin = "SELECT id FROM entries WHERE realm = ? AND digest = ?";
        if let Some(&id) = select(index, twin, (realm, digest.as_bytes()), |it| it.get(0))?.first()
        {
            return Ok(id);
        }
        index.execute(
            "INSERT INTO entries (realm, digest, added_by, bytes, files, last_used)
             VALUES (?, ?, ?, ?, ?, ?)",
            params![
                realm,
                digest.as_bytes(),
                self.user,
                volume.bytes,
                volume.files,
                now()
            ],
        )?;
        let id = index.last_insert_rowid();
        index.execute("UPDATE store SET fetches = fetches + 1", ())?;
        // A process that was killed before its commit had this id too.
        self.set_aside(id)?;
        fs::rename(path, self.entry_path(id)).cannot(|| "write to the cache".to_string())?;
        Ok(id)
    }

    /// Counts a hit on the first of the entries that `query` finds, unless its content is gone.
    fn lease_first(
        &self,
        index: &Transaction<'_>,
        query: &str,
        parameters: &[&dyn rusqlite::ToSql],
    ) -> Outcome<Option<i64>> {
        for id in select(index, query, parameters, |row| row.get(0))? {
            if self.entry_path(id).exists() {
                self.lease(index, id)?;
                let count = "UPDATE entries SET hits = hits + 1, last_used = ? WHERE id = ?";
                index.prepare_cached(count)?.execute((now(), id))?;
                index
                    .prepare_cached("UPDATE store SET hits = hits + 1")?
                    .execute(())?;
                return Ok(Some(id));
            }
            index.execute("DELETE FROM entries WHERE id = ?", [id])?;
        }
        Ok(None)
    }

    fn lease(&self, index: &Transaction<'_>, id: i64) -> rusqlite::Result<usize> {
        let mut statement = index.prepare_cached("INSERT OR IGNORE INTO leases VALUES (?, ?)")?;
        statement.execute((self.holder(), id))
    }

    /// The shelf's own realm, then others whose entries will serve as well.
    fn realms(&self, shelf: Shelf) -> [String; 3] {
        match shelf {
            Shelf::Private => [self.own_realm(), PUBLIC.into(), DIRECTIVES.into()],
            Shelf::Public => [PUBLIC; 3].map(String::from),
            Shelf::Directive(_) => [DIRECTIVES; 3].map(String::from),
        }
    }

    pub(crate) fn own_realm(&self) -> String {
        format!("{USER_PREFIX}{}", self.user)
    }
}

impl Shelf {
    fn directive(self) -> Option<i64> {
        match self {
            Shelf::Directive(id) => Some(id),
            Shelf::Private | Shelf::Public => None,
        }
    }
}
