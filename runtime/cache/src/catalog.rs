//! The index's rows for entries, their sources and their leases.

use blake3::Hash;
use rusqlite::{Connection, ToSql, named_params, params};

use crate::Cache;
use crate::fetch::Volume;
use crate::index::{Outcome, now, select};
use crate::source::Source;

pub(crate) const PUBLIC: &str = "public";
pub(crate) const DIRECTIVES: &str = "directives";
pub(crate) const USER_PREFIX: &str = "user:";

/// Where a new entry goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shelf {
    /// A public entry, or a directive's, will do as well.
    Private,
    Public,
    /// With its id.
    Directive(i64),
}

/// One shelf, during one transaction. Each `lease_` method returns an entry's id.
pub(crate) struct Catalog<'a> {
    cache: &'a Cache,
    index: &'a Connection,
    realm: String,
    directive: Option<i64>,
    may_borrow: bool,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(cache: &'a Cache, index: &'a Connection, shelf: Shelf) -> Self {
        let (realm, directive) = match shelf {
            Shelf::Private => (cache.own_realm(), None),
            Shelf::Public => (PUBLIC.into(), None),
            Shelf::Directive(id) => (DIRECTIVES.into(), Some(id)),
        };
        Self {
            cache,
            index,
            realm,
            directive,
            may_borrow: shelf == Shelf::Private,
        }
    }

    pub(crate) fn lease_version(&self, source: &Source) -> Outcome<Option<i64>> {
        self.lease_first(
            "SELECT entry FROM sources
             WHERE path = :path AND is_unpacked = :is_unpacked AND version = :version
             AND (realm = :realm AND directive IS :directive
                  OR :may_borrow AND realm IN ('public', 'directives'))",
            named_params! {
                ":path": source.key(),
                ":is_unpacked": source.format.is_some(),
                ":version": source.version.as_bytes(),
                ":realm": self.realm,
                ":directive": self.directive,
                ":may_borrow": self.may_borrow,
            },
        )
    }

    /// Another realm's entry is borrowed only if it came from the same path.
    pub(crate) fn lease_content(&self, source: &Source, digest: Hash) -> Outcome<Option<i64>> {
        match self.lease_own(digest)? {
            None if self.may_borrow => self.lease_first(
                "SELECT id FROM sources JOIN entries ON id = entry
                 WHERE path = ? AND digest = ? AND sources.realm IN ('public', 'directives')",
                params![source.key(), digest.as_bytes()],
            ),
            own => Ok(own),
        }
    }

    pub(crate) fn lease_own(&self, digest: Hash) -> Outcome<Option<i64>> {
        let query = "SELECT id FROM entries WHERE realm = ? AND digest = ?";
        self.lease_first(query, params![self.realm, digest.as_bytes()])
    }

    /// It is leased at once.
    pub(crate) fn add_entry(&self, digest: Hash, Volume { bytes, files }: Volume) -> Outcome<i64> {
        let (digest, user) = (digest.as_bytes(), &self.cache.user);
        self.execute(
            "INSERT INTO entries (realm, digest, added_by, bytes, files, last_used)
             VALUES (?, ?, ?, ?, ?, ?)",
            params![self.realm, digest, user, bytes, files, now()],
        )?;
        let id = self.index.last_insert_rowid();
        self.execute("UPDATE store SET fetches = fetches + 1", &[])?;
        self.lease(id)
    }

    /// Records that the entry holds the source as it is now.
    pub(crate) fn note_source(&self, source: &Source, id: i64) -> Outcome<()> {
        let version = source.is_settled.then_some(source.version.as_bytes());
        let (path, is_unpacked) = (source.key(), source.format.is_some());
        let realm = "SELECT realm FROM entries WHERE id = ?";
        match select(self.index, realm, [id], |row| row.get::<_, String>(0))?.contains(&self.realm)
        {
            true => self.execute(
                "INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?, ?)",
                params![path, is_unpacked, self.realm, self.directive, version, id],
            ),
            false => self.execute(
                "UPDATE sources SET version = ? WHERE path = ? AND entry = ?",
                params![version, path, id],
            ),
        }
    }

    /// Counts a hit on the first of the entries that `query` finds, unless its content is gone.
    fn lease_first(&self, query: &str, parameters: impl rusqlite::Params) -> Outcome<Option<i64>> {
        for id in select(self.index, query, parameters, |row| row.get(0))? {
            if self.cache.entry_path(id).exists() {
                let count = "UPDATE entries SET hits = hits + 1, last_used = ? WHERE id = ?";
                self.execute(count, params![now(), id])?;
                self.execute("UPDATE store SET hits = hits + 1", &[])?;
                return self.lease(id).map(Some);
            }
            self.execute("DELETE FROM entries WHERE id = ?", params![id])?;
        }
        Ok(None)
    }

    fn lease(&self, id: i64) -> Outcome<i64> {
        let holder = self.cache.holder();
        self.execute(
            "INSERT OR IGNORE INTO leases VALUES (?, ?)",
            params![holder, id],
        )?;
        Ok(id)
    }

    fn execute(&self, statement: &str, parameters: &[&dyn ToSql]) -> Outcome<()> {
        self.index.prepare_cached(statement)?.execute(parameters)?;
        Ok(())
    }
}
