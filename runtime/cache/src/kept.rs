//! Brings what directives keep up to date, and hands it to jobs.

use std::collections::{HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use mrwasm_io::InputFile;
use mrwasm_model::{ErrorKind, Result};

use crate::Cache;
use crate::directives::{Rule, all_rules};
use crate::index::{Durability, select};
use crate::lookup::Shelf;
use crate::pools::pool_named;
use crate::source::Source;

/// The paths of copies, by the paths of their sources.
pub(crate) type Copies = HashMap<PathBuf, PathBuf>;

type HashBytes = [u8; blake3::OUT_LEN];

impl Cache {
    /// Has each of `files` that a directive covers read from its copy.
    pub fn serve_inputs(&self, files: &mut [&mut InputFile]) -> Result<()> {
        let mut rules = self.live_rules()?;
        if rules.is_empty() {
            return Ok(());
        }
        let real_path = |file: &&mut InputFile| file.size().and(file.path().canonicalize().ok());
        let paths: Vec<_> = files.iter().map(real_path).collect();
        rules.retain(|rule| paths.iter().flatten().any(|it| it.starts_with(&rule.path)));
        let copies = self.fill_all(&rules)?;
        for (file, path) in files.iter_mut().zip(paths) {
            if let Some(copy) = path.and_then(|path| copies.get(&path)) {
                file.read_from(copy)?;
            }
        }
        Ok(())
    }

    pub(crate) fn live_rules(&self) -> Result<Vec<Rule>> {
        let mut rules = self.read(all_rules)?;
        rules.retain(Rule::is_live);
        Ok(rules)
    }

    pub(crate) fn fill_all(&self, rules: &[Rule]) -> Result<Copies> {
        let mut copies = Copies::new();
        for rule in rules {
            copies.extend(self.fill(rule)?);
        }
        Ok(copies)
    }

    /// Caches and leases the directive's files, as far as its pool has room. One that is being
    /// written is left for another time.
    pub(crate) fn fill(&self, rule: &Rule) -> Result<Copies> {
        let mut sources = self.files_needed(rule)?;
        let mut room = self.room_for(rule)?;
        sources.retain(|it| {
            room.checked_sub(it.bytes())
                .map(|left| room = left)
                .is_some()
        });
        let paths: Vec<_> = sources.iter().map(|it| it.path.clone()).collect();
        self.forget_others(rule, &paths)?;

        let (shelf, surveyor) = (Shelf::Directive(rule.id), self.surveyor(u64::MAX));
        let outcomes = self.obtain(&rule.path, sources, shelf, surveyor)?;
        let mut copies = Copies::new();
        for (path, outcome) in paths.into_iter().zip(outcomes) {
            match outcome {
                Ok(copy) => drop(copies.insert(path, copy)),
                Err(error) if error.kind() == ErrorKind::Transient || !path.exists() => {}
                Err(error) => return Err(error.at(path.display())),
            }
        }
        Ok(copies)
    }

    /// None if it has expired, or its path can no longer be read.
    pub(crate) fn files_needed(&self, rule: &Rule) -> Result<Vec<Source>> {
        match rule.is_live().then(|| self.files_under(&rule.path)) {
            Some(Err(error)) if error.kind() == ErrorKind::Cancelled => Err(error),
            Some(Ok(files)) => Ok(files),
            Some(Err(_)) | None => Ok(Vec::new()),
        }
    }

    /// The files that `--input` would find there, except those that links lead out to.
    pub(crate) fn files_under(&self, path: &Path) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        let mut seen = HashSet::new();
        for file in mrwasm_io::list(path, &|_| Ok(()))? {
            let source = self.surveyor(u64::MAX).survey(file.path(), None);
            let source = source.map_err(|error| error.at(file.path().display()))?;
            let is_inside = source.path.starts_with(path) && !source.path.starts_with(&self.folder);
            if is_inside && seen.insert(source.path.clone()) {
                sources.push(source);
            }
        }
        Ok(sources)
    }

    /// Leaves the sources that the directive has in the cache just as they are now.
    pub(crate) fn keep_cached(&self, rule: &Rule, sources: &mut Vec<Source>) -> Result<()> {
        let query = "SELECT path, version, digest FROM sources JOIN entries ON entry = id
                     WHERE directive = ?";
        let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, (row.get(1)?, row.get(2)?)));
        let known = self.read(|index| Ok(select(index, query, [rule.id], read)?))?;
        let known: HashMap<Vec<u8>, (Option<HashBytes>, HashBytes)> = known.into_iter().collect();
        sources.retain_mut(|source| match known.get(source.key()) {
            Some((Some(version), _)) => source.version == *version,
            Some((None, digest)) => source.digest(&self.cancel).is_ok_and(|it| it == *digest),
            None => false,
        });
        self.cancel.check()
    }

    fn room_for(&self, rule: &Rule) -> Result<u64> {
        self.tidy()?;
        self.read(|index| {
            let pool = pool_named(index, &rule.pool)?;
            let Some(limit) = pool.max_bytes.filter(|_| !rule.is_forced) else {
                return Ok(u64::MAX);
            };
            // Older directives come first, so a forced one takes no room from them.
            let query = "SELECT ifnull(sum(bytes), 0) FROM directives
                         JOIN sources ON directive = directives.id JOIN entries ON entry = entries.id
                         WHERE pool = ?1 AND directive != ?2 AND (directive < ?2 OR NOT is_forced)";
            let taken = index.query_row(query, (&rule.pool, rule.id), |row| row.get(0))?;
            Ok(limit.saturating_sub(taken))
        })
    }

    /// Lets go of the directive's files that are gone, or that no longer fit.
    fn forget_others(&self, rule: &Rule, kept: &[PathBuf]) -> Result<()> {
        let kept: HashSet<_> = kept.iter().map(|it| it.as_os_str().as_bytes()).collect();
        self.change(Durability::Expendable, |index| {
            let query = "SELECT rowid, path FROM sources WHERE directive = ?";
            let known: Vec<(i64, Vec<u8>)> = select(index, query, [rule.id], |row| row.try_into())?;
            for (row, _) in known.iter().filter(|(_, path)| !kept.contains(&path[..])) {
                index.execute("DELETE FROM sources WHERE rowid = ?", [row])?;
            }
            Ok(())
        })
    }
}
