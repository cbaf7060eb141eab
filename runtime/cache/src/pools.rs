//! Pools: who may add directives, and for how much.

use std::time::Duration;

use mrwasm_model::{Error, Result};
use rusqlite::{Row, Transaction, params};
use serde::Serialize;

use crate::Cache;
use crate::index::{Durability, Outcome, micros, select};

const EVERYONE: &str = "*";

#[derive(Debug, Clone, Serialize)]
pub struct Pool {
    pub name: String,
    pub owner: String,
    /// Who else may list its directives; `*` is everyone.
    pub listers: Vec<String>,
    /// Who else may add and remove them, and so list them too.
    pub adders: Vec<String>,
    pub max_bytes: Option<u64>,
    pub max_ttl_seconds: Option<f64>,
    /// What its directives keep.
    pub bytes_cached: u64,
}

/// What to set in a pool. `None` leaves a setting as it is, and `Some(None)` lifts a limit.
#[derive(Debug, Clone, Default)]
pub struct PoolChange {
    pub owner: Option<String>,
    pub listers: Option<Vec<String>>,
    pub adders: Option<Vec<String>>,
    pub max_bytes: Option<Option<u64>>,
    pub max_ttl: Option<Option<Duration>>,
}

impl Cache {
    /// Those whose directives the user may list.
    pub fn pools(&self) -> Result<Vec<Pool>> {
        self.tidy()?;
        let mut pools = self.read(all_pools)?;
        pools.retain(|pool| self.may_list(pool));
        Ok(pools)
    }

    pub fn add_pool(&self, name: &str, settings: &PoolChange) -> Result<()> {
        self.require_admin("add a pool")?;
        check_name("pool", name)?;
        self.change(Durability::Lasting, |index| {
            let insert = "INSERT OR IGNORE INTO pools (name, owner) VALUES (?, ?)";
            if index.execute(insert, (name, &self.user))? == 0 {
                return Err(Error::usage(format!("there is already a pool called {name}.")).into());
            }
            apply(index, name, settings)
        })
    }

    pub fn modify_pool(&self, name: &str, change: &PoolChange) -> Result<()> {
        self.require_admin("change a pool")?;
        self.change(Durability::Lasting, |index| apply(index, name, change))
    }

    /// Its directives go with it.
    pub fn remove_pool(&self, name: &str) -> Result<()> {
        self.require_admin("remove a pool")?;
        self.change(Durability::Lasting, |index| {
            pool_named(index, name)?;
            Ok(index.execute("DELETE FROM pools WHERE name = ?", [name])?)
        })?;
        self.tidy()
    }

    pub(crate) fn may_add(&self, pool: &Pool) -> bool {
        self.is_admin() || pool.owner == self.user || self.is_among(&pool.adders)
    }

    pub(crate) fn may_list(&self, pool: &Pool) -> bool {
        self.may_add(pool) || self.is_among(&pool.listers)
    }

    fn is_among(&self, users: &[String]) -> bool {
        users.iter().any(|it| it == EVERYONE || *it == self.user)
    }
}

fn apply(index: &Transaction<'_>, name: &str, change: &PoolChange) -> Outcome<()> {
    let pool = pool_named(index, name)?;
    let owner = change.owner.as_ref().unwrap_or(&pool.owner);
    let listers = change.listers.as_ref().unwrap_or(&pool.listers);
    let adders = change.adders.as_ref().unwrap_or(&pool.adders);
    let others = listers.iter().chain(adders).filter(|it| *it != EVERYONE);
    others
        .chain([owner])
        .try_for_each(|it| check_name("user", it))?;
    let max_bytes = change.max_bytes.unwrap_or(pool.max_bytes);
    let max_ttl = change.max_ttl.unwrap_or(pool.max_ttl());
    index.execute(
        "UPDATE pools SET owner = ?, listers = ?, adders = ?, max_bytes = ?, max_ttl = ?
         WHERE name = ?",
        params![
            owner,
            listers.join(","),
            adders.join(","),
            max_bytes.map(|it| it.min(i64::MAX as u64)),
            max_ttl.map(micros),
            name
        ],
    )?;
    Ok(())
}

pub(crate) fn check_name(noun: &str, name: &str) -> Result<()> {
    let is_plain = |char: char| char.is_alphanumeric() || "-_.@".contains(char);
    match (1..=200).contains(&name.len()) && name.chars().all(is_plain) {
        true => Ok(()),
        false => Err(Error::usage(format!(
            "{name:?} cannot name a {noun}. Use 1 to 200 letters, digits and any of - _ . @"
        ))),
    }
}

pub(crate) fn pool_named(index: &Transaction<'_>, name: &str) -> Outcome<Pool> {
    let missing = || {
        Error::usage(format!(
            "there is no pool called {name}. `mrwasm cache pool list` shows them."
        ))
    };
    let mut pools = all_pools(index)?.into_iter();
    Ok(pools.find(|it| it.name == name).ok_or_else(missing)?)
}

pub(crate) fn all_pools(index: &Transaction<'_>) -> Outcome<Vec<Pool>> {
    let query = "SELECT *, (
                     SELECT ifnull(sum(bytes), 0) FROM directives
                     JOIN sources ON directive = directives.id JOIN entries ON entry = entries.id
                     WHERE pool = name
                 ) AS bytes_cached FROM pools ORDER BY name";
    Ok(select(index, query, (), read_pool)?)
}

fn read_pool(row: &Row<'_>) -> rusqlite::Result<Pool> {
    let users = |column| -> rusqlite::Result<_> {
        let joined: String = row.get(column)?;
        Ok(joined.split_terminator(',').map(String::from).collect())
    };
    let max_ttl: Option<u64> = row.get("max_ttl")?;
    Ok(Pool {
        name: row.get("name")?,
        owner: row.get("owner")?,
        listers: users("listers")?,
        adders: users("adders")?,
        max_bytes: row.get("max_bytes")?,
        max_ttl_seconds: max_ttl.map(|it| Duration::from_micros(it).as_secs_f64()),
        bytes_cached: row.get("bytes_cached")?,
    })
}

impl Pool {
    pub fn max_ttl(&self) -> Option<Duration> {
        self.max_ttl_seconds.map(Duration::from_secs_f64)
    }
}
