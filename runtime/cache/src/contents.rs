//! What the store holds and may hold, as its users see and change that.

use mrwasm_model::{Result, Visibility};
use rusqlite::{Row, Transaction};
use serde::Serialize;

use crate::Cache;
use crate::catalog::{DIRECTIVES, PUBLIC, USER_PREFIX};
use crate::eviction::IS_IDLE;
use crate::index::{Durability, Outcome, select, show_time};

#[derive(Debug, Clone, Serialize)]
pub struct EntryInfo {
    #[serde(skip)]
    id: i64,
    /// The BLAKE3 hash that the content is known by.
    pub digest: String,
    /// `None` for an entry that a directive keeps.
    pub visibility: Option<Visibility>,
    pub added_by: String,
    /// One of the paths where the content was last seen; none if all of those have changed.
    pub source: Option<String>,
    pub is_unpacked: bool,
    pub bytes: u64,
    pub files: u64,
    pub hits: u64,
    pub last_used: String,
    pub is_in_use: bool,
}

/// These bound the side files, and any one of them. Pools bound what directives keep.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct CacheLimits {
    pub bytes: u64,
    pub entries: u64,
}

/// For the whole store.
#[derive(Debug, Clone, Serialize)]
pub struct Stats {
    pub folder: String,
    pub limits: CacheLimits,
    pub entries: u64,
    pub bytes: u64,
    pub directive_entries: u64,
    pub directive_bytes: u64,
    pub hits: u64,
    pub fetches: u64,
    pub evictions: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Cleared {
    pub entries: u64,
    pub bytes: u64,
    /// Entries that were left because a job has them.
    pub in_use: u64,
}

impl Cache {
    /// The user's own entries and the public ones, or for the admin all; last used first.
    pub fn entries(&self) -> Result<Vec<EntryInfo>> {
        self.tidy()?;
        self.read(|index| self.visible_entries(index))
    }

    fn visible_entries(&self, index: &Transaction<'_>) -> Outcome<Vec<EntryInfo>> {
        let query = format!(
            "SELECT id, lower(hex(digest)) AS digest, entries.realm, added_by, min(path) AS path,
                    is_unpacked, bytes, files, hits, last_used, {IS_IDLE} AS is_idle
             FROM entries LEFT JOIN sources ON entry = id
             WHERE ? OR entries.realm IN (?, ?) GROUP BY id ORDER BY last_used DESC"
        );
        let whose = (self.is_admin(), self.own_realm(), PUBLIC);
        Ok(select(index, &query, whose, read_entry)?)
    }

    /// Removes the side files that the user added, or for the admin all.
    pub fn clear(&self) -> Result<Cleared> {
        let mut cleared = Cleared::default();
        self.remove(|index| {
            let mut entries = self.visible_entries(index)?;
            entries.retain(|it| it.visibility.is_some());
            entries.retain(|it| self.is_admin() || it.added_by == self.user);
            cleared.in_use = entries.extract_if(.., |it| it.is_in_use).count() as u64;
            cleared.entries = entries.len() as u64;
            cleared.bytes = entries.iter().map(|it| it.bytes).sum();
            Ok(entries.iter().map(|it| it.id).collect())
        })?;
        Ok(cleared)
    }

    pub fn stats(&self) -> Result<Stats> {
        self.require_admin("see the whole cache's figures")?;
        self.tidy()?;
        self.read(|index| {
            let total = "SELECT count(*), ifnull(sum(bytes), 0) FROM entries WHERE (realm = ?) = ?";
            let total = |kept: bool| index.query_row(total, (DIRECTIVES, kept), |it| it.try_into());
            let (entries, bytes) = total(false)?;
            let (directive_entries, directive_bytes) = total(true)?;
            let counts = "SELECT hits, fetches, evictions FROM store";
            let (hits, fetches, evictions) = index.query_row(counts, (), |it| it.try_into())?;
            Ok(Stats {
                folder: self.folder.display().to_string(),
                limits: limits(index)?,
                entries,
                bytes,
                directive_entries,
                directive_bytes,
                hits,
                fetches,
                evictions,
            })
        })
    }

    pub fn limits(&self) -> Result<CacheLimits> {
        self.read(limits)
    }

    /// `None` leaves a limit as it is.
    pub fn set_limits(&self, bytes: Option<u64>, entries: Option<u64>) -> Result<()> {
        self.require_admin("change the cache's limits")?;
        let update = "UPDATE store
                      SET max_bytes = ifnull(?, max_bytes), max_entries = ifnull(?, max_entries)";
        let limits = [bytes, entries].map(|limit| limit.map(|it| it.min(i64::MAX as u64)));
        self.change(Durability::Lasting, |index| {
            Ok(index.execute(update, limits)?)
        })?;
        self.tidy()
    }
}

pub(crate) fn limits(index: &Transaction<'_>) -> Outcome<CacheLimits> {
    let query = "SELECT max_bytes, max_entries FROM store";
    let (bytes, entries) = index.query_row(query, (), |row| row.try_into())?;
    Ok(CacheLimits { bytes, entries })
}

fn read_entry(row: &Row<'_>) -> rusqlite::Result<EntryInfo> {
    let path: Option<Vec<u8>> = row.get("path")?;
    Ok(EntryInfo {
        id: row.get("id")?,
        digest: row.get("digest")?,
        visibility: match row.get_ref("realm")?.as_str()? {
            PUBLIC => Some(Visibility::Public),
            realm => realm
                .starts_with(USER_PREFIX)
                .then_some(Visibility::Private),
        },
        added_by: row.get("added_by")?,
        source: path.map(|it| String::from_utf8_lossy(&it).into_owned()),
        is_unpacked: row.get::<_, Option<bool>>("is_unpacked")? == Some(true),
        bytes: row.get("bytes")?,
        files: row.get("files")?,
        hits: row.get("hits")?,
        last_used: show_time(row.get("last_used")?),
        is_in_use: !row.get::<_, bool>("is_idle")?,
    })
}
