//! Directives: paths that are to be kept in the cache.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use humantime::format_duration;
use mrwasm_model::{Error, ErrorKind, IoContext, Result, Size};
use mrwasm_storage::{is_hidden, resolve, store_of};
use rusqlite::{Row, Transaction, params};
use serde::Serialize;

use crate::index::{Durability, Outcome, micros, now, select, show_time};
use crate::pools::{all_pools, pool_named};
use crate::source::Source;
use crate::{Cache, Pool};

const MAX_TTL: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub struct NewDirective {
    pub path: PathBuf,
    pub pool: String,
    /// `None` is the longest that the pool allows, and `Some(None)` is for ever.
    pub ttl: Option<Option<Duration>>,
    /// Lets it go past the pool's limit of bytes.
    pub force: bool,
}

/// A directive matches if it has all that is given.
#[derive(Debug, Clone, Default)]
pub struct DirectiveFilter {
    pub id: Option<i64>,
    pub path: Option<PathBuf>,
    pub pool: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Directive {
    pub id: i64,
    pub pool: String,
    pub path: String,
    pub expires: Option<String>,
    pub is_expired: bool,
    pub is_forced: bool,
    pub files_needed: u64,
    pub bytes_needed: u64,
    /// Of those needed, what the cache has as it is now.
    pub files_cached: u64,
    pub bytes_cached: u64,
    /// Why its path cannot be listed now, if so. What it has is kept meanwhile.
    pub problem: Option<String>,
}

/// A directive as the index has it.
pub(crate) struct Rule {
    pub id: i64,
    pub pool: String,
    pub path: PathBuf,
    pub is_forced: bool,
    expires: Option<u64>,
}

impl Rule {
    /// A hidden file is not covered, as listing the directive's path would not find it.
    pub(crate) fn covers(&self, file: &Path) -> bool {
        let inside = file.strip_prefix(&self.path);
        inside.is_ok_and(|inside| !inside.iter().any(is_hidden))
    }

    pub(crate) fn is_live(&self) -> bool {
        self.expires.is_none_or(|time| time > now() as u64)
    }
}

impl Cache {
    /// Caches the path's files before it returns.
    pub fn add_directive(&self, new: &NewDirective) -> Result<Directive> {
        let path = resolve(&new.path)?;
        let found = store_of(&path)?.stat(&path);
        let found = found.and_then(|it| it.ok_or(io::ErrorKind::NotFound.into()));
        found
            .cannot(|| format!("read {}", new.path.display()))
            .map_err(|error| error.with_kind(ErrorKind::Usage))?;
        // So that two cannot both take the last of a pool's room.
        let turn = self.wait_for_turn(new.pool.as_ref())?;
        let pool = self.read(|index| pool_named(index, &new.pool))?;
        self.require_adder(&pool)?;
        let ttl = choose_ttl(new.ttl, &pool)?;
        let needed = bytes_in(&self.files_under(&path)?);
        if !new.force {
            self.check_room(&pool, &new.path, needed)?;
        }
        let id = self.change(Durability::Lasting, |index| {
            let expires = ttl.map(|ttl| now() + micros(ttl));
            index.execute(
                "INSERT INTO directives (pool, path, expires, is_forced) VALUES (?, ?, ?, ?)",
                params![pool.name, path.as_os_str().as_bytes(), expires, new.force],
            )?;
            Ok(index.last_insert_rowid())
        })?;
        drop(turn);
        let filter = DirectiveFilter {
            id: Some(id),
            ..DirectiveFilter::default()
        };
        let filled = self
            .matching(&filter)?
            .iter()
            .try_for_each(|it| self.fill(&it.0).map(drop));
        if let Err(error) = filled {
            self.remove_directives(&filter)?;
            return Err(error);
        }
        let added = self.directives(&filter)?.pop();
        added.ok_or_else(|| Error::failed("the directive was removed while it was being added."))
    }

    /// Those that the user may list, with what each needs and has as of now.
    pub fn directives(&self, filter: &DirectiveFilter) -> Result<Vec<Directive>> {
        self.tidy()?;
        let matching = self.matching(filter)?;
        matching
            .iter()
            .map(|(rule, _)| self.describe(rule))
            .collect()
    }

    /// Returns their ids. It is an error if there is none.
    pub fn remove_directives(&self, filter: &DirectiveFilter) -> Result<Vec<i64>> {
        let matching = self.matching(filter)?;
        let permitted = matching.iter().filter(|(_, pool)| self.may_add(pool));
        let ids: Vec<_> = permitted.map(|(rule, _)| rule.id).collect();
        if ids.is_empty() {
            let none = "there is no such directive. `mrwasm cache directive list` shows them.";
            self.require_adder(&matching.first().ok_or(Error::usage(none))?.1)?;
        }
        self.change(Durability::Lasting, |index| {
            for id in &ids {
                index.execute("DELETE FROM directives WHERE id = ?", [id])?;
            }
            Ok(())
        })?;
        self.tidy()?;
        Ok(ids)
    }

    fn matching(&self, filter: &DirectiveFilter) -> Result<Vec<(Rule, Pool)>> {
        let path = filter.path.as_deref().map(resolve).transpose()?;
        let matches = |rule: &Rule| {
            filter.id.is_none_or(|id| id == rule.id)
                && path.as_ref().is_none_or(|path| *path == rule.path)
                && filter.pool.as_ref().is_none_or(|pool| *pool == rule.pool)
        };
        self.read(|index| {
            if let Some(name) = &filter.pool {
                pool_named(index, name)?;
            }
            let pools = all_pools(index)?;
            let with_pool = |rule: Rule| {
                let pool = pools.iter().find(|it| it.name == rule.pool)?;
                self.may_list(pool).then(|| (rule, pool.clone()))
            };
            let rules = all_rules(index)?.into_iter().filter(matches);
            Ok(rules.filter_map(with_pool).collect())
        })
    }

    fn describe(&self, rule: &Rule) -> Result<Directive> {
        let (needed, problem) = match self.files_needed(rule) {
            Ok(needed) => (needed, None),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        let (files_needed, bytes_needed) = (needed.len() as u64, bytes_in(&needed));
        let cached = self.only_cached(rule, needed)?;
        Ok(Directive {
            id: rule.id,
            pool: rule.pool.clone(),
            path: rule.path.display().to_string(),
            expires: rule.expires.map(show_time),
            is_expired: !rule.is_live(),
            is_forced: rule.is_forced,
            files_needed,
            bytes_needed,
            files_cached: cached.len() as u64,
            bytes_cached: bytes_in(&cached),
            problem,
        })
    }

    fn files_needed(&self, rule: &Rule) -> Result<Vec<Source>> {
        match rule.is_live() {
            true => self.files_under(&rule.path),
            false => Ok(Vec::new()),
        }
    }

    fn require_adder(&self, pool: &Pool) -> Result<()> {
        match self.may_add(pool) {
            true => Ok(()),
            false => Err(Error::usage(format!(
                "{} may not add or remove directives in the pool {}.",
                self.user, pool.name
            ))),
        }
    }

    fn check_room(&self, pool: &Pool, path: &Path, needed: u64) -> Result<()> {
        let Some(limit) = pool.max_bytes else {
            return Ok(());
        };
        let mut taken = 0;
        for rule in self
            .read(all_rules)?
            .iter()
            .filter(|it| it.pool == pool.name)
        {
            taken += bytes_in(&self.files_needed(rule).unwrap_or_default());
        }
        if taken + needed <= limit {
            return Ok(());
        }
        let [needed, taken, limit] = [needed, taken, limit].map(|it| Size(it as usize));
        Err(Error::usage(format!(
            "{} needs {needed}, and the pool {} already needs {taken} of its {limit}. Remove a \
             directive, raise the pool's limit, or pass --force.",
            path.display(),
            pool.name
        )))
    }
}

fn bytes_in(sources: &[Source]) -> u64 {
    sources.iter().map(Source::bytes).sum()
}

fn choose_ttl(asked: Option<Option<Duration>>, pool: &Pool) -> Result<Option<Duration>> {
    let ttl = asked.unwrap_or(pool.max_ttl());
    match pool.max_ttl() {
        Some(most) if ttl.is_none_or(|ttl| ttl > most) => Err(Error::usage(format!(
            "the pool {} allows a --ttl of at most {}.",
            pool.name,
            format_duration(most)
        ))),
        _ => Ok(ttl.map(|ttl| ttl.min(MAX_TTL))),
    }
}

pub(crate) fn all_rules(index: &Transaction<'_>) -> Outcome<Vec<Rule>> {
    let read = |row: &Row<'_>| {
        Ok(Rule {
            id: row.get("id")?,
            pool: row.get("pool")?,
            path: OsStr::from_bytes(row.get_ref("path")?.as_blob()?).into(),
            is_forced: row.get("is_forced")?,
            expires: row.get("expires")?,
        })
    };
    Ok(select(
        index,
        "SELECT * FROM directives ORDER BY id",
        (),
        read,
    )?)
}
