//! Removes entries, but never one that is in use.

use mrwasm_io::LockedFolder;
use mrwasm_model::Result;
use rusqlite::Transaction;

use crate::Cache;
use crate::catalog::DIRECTIVES;
use crate::contents::limits;
use crate::index::{Durability, Outcome, now, select};
use crate::staging::Disposable;

/// A condition on a row of `entries`.
pub(crate) const IS_IDLE: &str = "NOT EXISTS (SELECT 1 FROM leases WHERE entry = id)";

impl Cache {
    /// Gives up this handle's leases. With none, it waits for no other process.
    pub(crate) fn release(&self) -> Result<()> {
        let holder = [self.holder()];
        let query = "SELECT 1 FROM leases WHERE holder = ?";
        if !self.read(|index| Ok(index.prepare(query)?.exists(holder)?))? {
            return Ok(());
        }
        self.change(Durability::Expendable, |index| {
            Ok(index.execute("DELETE FROM leases WHERE holder = ?", holder)?)
        })?;
        self.tidy()
    }

    /// Removes what nothing leads to any more, then the least recently used beyond the limits.
    pub(crate) fn tidy(&self) -> Result<()> {
        self.remove(|index| {
            let expired = "DELETE FROM sources
                           WHERE directive IN (SELECT id FROM directives WHERE expires <= ?)";
            index.execute(expired, [now()])?;
            let outdated = format!(
                "SELECT id FROM entries
                 WHERE NOT EXISTS (SELECT 1 FROM sources WHERE entry = id) AND {IS_IDLE}"
            );
            Ok(select(index, &outdated, (), |row| row.get(0))?)
        })?;
        self.remove(beyond_limits)
    }

    /// Removes the entries that `choose` finds, once the leases of dead processes have gone.
    pub(crate) fn remove(
        &self,
        choose: impl FnOnce(&Transaction<'_>) -> Outcome<Vec<i64>>,
    ) -> Result<()> {
        // Were a power cut to undo this, a hit would find the content missing and fetch it again.
        let discarded = self.change(Durability::Expendable, |index| {
            self.drop_dead_leases(index)?;
            let mut discarded = self.set_aside_orphans(index)?;
            for id in choose(index)? {
                index.execute("DELETE FROM entries WHERE id = ?", [id])?;
                discarded.push(self.set_aside(id)?);
            }
            Ok(discarded)
        })?;
        // Only now, as it can take long.
        drop(discarded);
        Ok(())
    }

    /// A process that was killed before its commit leaves content under the ids that come next.
    fn set_aside_orphans(&self, index: &Transaction<'_>) -> Outcome<Vec<Disposable>> {
        let query = "SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = 'entries'";
        let last: i64 = index.query_row(query, (), |row| row.get(0))?;
        let orphans = (last + 1..).take_while(|&id| self.entry_path(id).exists());
        Ok(orphans
            .map(|id| self.set_aside(id))
            .collect::<Result<_>>()?)
    }

    fn drop_dead_leases(&self, index: &Transaction<'_>) -> Outcome<()> {
        let holders = "SELECT DISTINCT holder FROM leases";
        for holder in select(index, holders, (), |row| row.get::<_, String>(0))? {
            if !LockedFolder::is_held(&self.folder.join("work").join(&holder)) {
                index.execute("DELETE FROM leases WHERE holder = ?", [holder])?;
            }
        }
        Ok(())
    }
}

/// Directives' entries do not count: their pools have limits of their own.
fn beyond_limits(index: &Transaction<'_>) -> Outcome<Vec<i64>> {
    let limits = limits(index)?;
    let oldest_first =
        format!("SELECT id, bytes, {IS_IDLE} FROM entries WHERE realm != ? ORDER BY last_used");
    let entries: Vec<(i64, u64, bool)> =
        select(index, &oldest_first, [DIRECTIVES], |row| row.try_into())?;
    let mut total: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
    let mut evicted = Vec::new();
    for &(id, bytes, is_idle) in &entries {
        if total <= limits.bytes && (entries.len() - evicted.len()) as u64 <= limits.entries {
            break;
        }
        if is_idle {
            total -= bytes;
            evicted.push(id);
        }
    }
    if !evicted.is_empty() {
        index.execute(
            "UPDATE store SET evictions = evictions + ?",
            [evicted.len()],
        )?;
    }
    Ok(evicted)
}
