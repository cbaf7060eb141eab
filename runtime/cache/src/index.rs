//! The SQLite database, and its schema.

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use mrwasm_model::{Error, Result};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior};

/// Each takes the index from the version that is its position to the next.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Index(Connection);

/// Whether a change must outlast a power cut. Waiting for the disk would dominate a hit.
#[derive(Clone, Copy)]
pub(crate) enum Durability {
    Lasting,
    Expendable,
}

/// What can stop a transaction.
pub(crate) enum Fault {
    Index(rusqlite::Error),
    Other(Error),
}

pub(crate) type Outcome<T> = Result<T, Fault>;

impl Index {
    /// `take_turn` keeps other processes from setting the index up at the same time, since SQLite
    /// does not wait to change a journal mode.
    pub(crate) fn open<T>(path: &Path, take_turn: impl FnOnce() -> Result<T>) -> Result<Self> {
        let connect = || {
            let connection = Connection::open(path)?;
            connection.busy_timeout(PATIENCE)?;
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            connection
                .execute_batch("PRAGMA wal_autocheckpoint = 200; PRAGMA foreign_keys = ON;")?;
            Ok(Self(connection))
        };
        let explained = |error| explain(path, &error);
        // A log beside it shows that its journal mode is set.
        if path.with_extension("sqlite-wal").exists() {
            let index = connect().map_err(explained)?;
            if version(&index.0).map_err(explained)? == MIGRATIONS.len() {
                return Ok(index);
            }
        }
        let _turn = take_turn()?;
        let mut index = connect().map_err(explained)?;
        index
            .0
            .execute_batch("PRAGMA journal_mode = WAL")
            .map_err(explained)?;
        index.change(Durability::Lasting, |index| migrate(index, path))?;
        Ok(index)
    }

    /// Sees the index as it is at one moment, and waits for no other process.
    pub(crate) fn read<T>(
        &mut self,
        work: impl FnOnce(&Transaction<'_>) -> Outcome<T>,
    ) -> Result<T> {
        let outcome = self
            .0
            .transaction()
            .map_err(Fault::from)
            .and_then(|it| work(&it));
        outcome.map_err(|fault| self.explain(fault))
    }

    /// Does all of `work` or none, while no other process changes the index.
    pub(crate) fn change<T>(
        &mut self,
        durability: Durability,
        work: impl FnOnce(&Transaction<'_>) -> Outcome<T>,
    ) -> Result<T> {
        let synchronous = match durability {
            Durability::Lasting => "FULL",
            Durability::Expendable => "NORMAL",
        };
        let transact = |connection: &mut Connection| {
            connection.pragma_update(None, "synchronous", synchronous)?;
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        };
        transact(&mut self.0).map_err(|fault| self.explain(fault))
    }

    fn explain(&self, fault: Fault) -> Error {
        match fault {
            Fault::Index(error) => explain(self.0.path().unwrap_or_default().as_ref(), &error),
            Fault::Other(error) => error,
        }
    }
}

fn version(index: &Connection) -> rusqlite::Result<usize> {
    index.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn migrate(index: &Transaction<'_>, path: &Path) -> Outcome<()> {
    let version = version(index)?;
    let Some(pending) = MIGRATIONS.get(version..) else {
        return Err(Fault::Other(Error::failed(format!(
            "{} has schema version {version}, and this mrwasm knows up to {}. Use the newer \
             mrwasm, or give this one another MRWASM_HOME.",
            path.display(),
            MIGRATIONS.len()
        ))));
    };
    for migration in pending {
        index.execute_batch(migration)?;
        index.pragma_update(None, "user_version", MIGRATIONS.len())?;
    }
    Ok(())
}

fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
    let advice = match error.sqlite_error_code() {
        Some(DatabaseCorrupt | NotADatabase) => {
            " Remove its folder to start again, with no entries, pools or directives."
        }
        _ => "",
    };
    let path = path.display();
    Error::failed(format!(
        "cannot use the cache's index {path}: {error}.{advice}"
    ))
}

/// Every row of a query.
pub(crate) fn select<T>(
    index: &Connection,
    query: &str,
    parameters: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    let mut statement = index.prepare_cached(query)?;
    statement.query_map(parameters, read)?.collect()
}

/// The index keeps times as microseconds since 1970, and spans as microseconds.
pub(crate) fn now() -> i64 {
    micros(UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub(crate) fn micros(span: Duration) -> i64 {
    span.as_micros().try_into().unwrap_or(i64::MAX)
}

/// As in `2026-01-31T09:30:00Z`.
pub(crate) fn show_time(micros: u64) -> String {
    let time: SystemTime = UNIX_EPOCH + Duration::from_micros(micros);
    humantime::format_rfc3339_seconds(time).to_string()
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Fault::Index(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Fault::Other(error)
    }
}
