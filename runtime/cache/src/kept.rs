//! Brings what directives keep up to date, and hands it to jobs.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use mrwasm_io::InputFile;
use mrwasm_model::{ErrorKind, Result, Url};
use mrwasm_storage::resolve;
use rusqlite::Row;

use crate::Cache;
use crate::catalog::Shelf;
use crate::directives::{Rule, all_rules};
use crate::index::{Durability, select};
use crate::lookup::Found;
use crate::pools::pool_named;
use crate::source::Source;

/// The paths of copies, by the paths of their sources.
pub(crate) type Copies = HashMap<PathBuf, PathBuf>;

/// A file that a directive has in the cache.
struct Kept {
    bytes: u64,
    version: Option<[u8; blake3::OUT_LEN]>,
    digest: [u8; blake3::OUT_LEN],
}

impl Cache {
    /// Has each of `files` that a directive covers read from its copy.
    pub fn serve_inputs(&self, files: &mut [&mut InputFile]) -> Result<()> {
        let rules = self.live_rules()?;
        if rules.is_empty() {
            return Ok(());
        }
        let real_path = |file: &&mut InputFile| file.size().and(resolve(file.path()).ok());
        let paths: Vec<_> = files.iter().map(real_path).collect();
        let mut copies = Copies::new();
        for rule in &rules {
            let is_covered =
                |path: &Option<PathBuf>| path.as_ref().is_some_and(|it| rule.covers(it));
            let covered = files.iter().zip(&paths).filter(|it| is_covered(it.1));
            let sources = self.survey_each(&rule.path, covered.map(|it| &**it.0).collect())?;
            copies.extend(self.keep(rule, sources)?);
        }
        for (file, path) in files.iter_mut().zip(paths) {
            if let Some(copy) = path.and_then(|path| copies.get(&path)) {
                file.read_from(copy)?;
            }
        }
        Ok(())
    }

    /// Frees what the others kept.
    pub(crate) fn live_rules(&self) -> Result<Vec<Rule>> {
        let (live, expired): (_, Vec<_>) =
            self.read(all_rules)?.into_iter().partition(Rule::is_live);
        for rule in &expired {
            if !self.kept_by(rule)?.is_empty() {
                self.tidy()?;
            }
        }
        Ok(live)
    }

    /// Caches and leases all of the directive's files.
    pub(crate) fn fill(&self, rule: &Rule) -> Result<Copies> {
        let sources = self.files_under(&rule.path)?;
        self.forget_gone(rule)?;
        self.keep(rule, sources)
    }

    /// Caches and leases these files, as far as the directive's pool has room. One that is being
    /// written is left for another time.
    fn keep(&self, rule: &Rule, sources: Vec<Source>) -> Result<Copies> {
        let (shelf, mut found) = (Shelf::Directive(rule.id), Found::default());
        if sources.is_empty() {
            return Ok(found.copies);
        }
        let mut missed = self.lease_unchanged(sources, shelf, &mut found)?;
        if !missed.is_empty() {
            self.forget_gone(rule)?;
            missed = self.within_room(rule, missed)?;
        }
        self.fetch_missed(
            &rule.path,
            missed,
            shelf,
            self.surveyor(u64::MAX),
            &mut found,
        )?;
        let mut failures = found.failures.into_iter();
        let remains = |path: &Path| path.exists() || Url::of(path).is_some();
        match failures.find(|(path, error)| error.kind() != ErrorKind::Transient && remains(path)) {
            Some((path, error)) => Err(error.at(path.display())),
            None => Ok(found.copies),
        }
    }

    /// The files that `--input` would find there.
    pub(crate) fn files_under(&self, path: &Path) -> Result<Vec<Source>> {
        let files = mrwasm_io::list(path, &|_| Ok(()))?;
        self.survey_each(path, files.iter().collect())
    }

    /// Leaves out a file that cannot be read, and one that a link leads out of `root` to.
    fn survey_each(&self, root: &Path, files: Vec<&InputFile>) -> Result<Vec<Source>> {
        let remote: Vec<_> = files.iter().flat_map(|it| it.remote_entry()).collect();
        let local = files.iter().filter(|it| it.remote_entry().is_none());
        let local = local.flat_map(|it| self.surveyor(u64::MAX).survey(it.path(), None));
        let mut sources: Vec<_> = local.chain(Source::of_each(&remote)?).collect();
        let mut seen = HashSet::new();
        sources.retain(|it| it.path.starts_with(root) && !it.path.starts_with(&self.folder));
        sources.retain(|it| seen.insert(it.path.clone()));
        self.cancel.check().and(Ok(sources))
    }

    /// Those of the sources that the directive has just as they are now.
    pub(crate) fn only_cached(&self, rule: &Rule, mut sources: Vec<Source>) -> Result<Vec<Source>> {
        let kept = self.kept_by(rule)?;
        sources.retain_mut(|source| match kept.get(&source.path) {
            Some(Kept {
                version: Some(version),
                ..
            }) => source.version == *version,
            Some(Kept { digest, .. }) => source.digest(&self.cancel).is_ok_and(|it| it == *digest),
            None => false,
        });
        self.cancel.check().and(Ok(sources))
    }

    /// A file that has grown out of its pool's room is let go.
    fn within_room(&self, rule: &Rule, sources: Vec<Source>) -> Result<Vec<Source>> {
        let pool = self.read(|index| pool_named(index, &rule.pool))?;
        let Some(limit) = pool.max_bytes.filter(|_| !rule.is_forced) else {
            return Ok(sources);
        };
        let kept = self.kept_by(rule)?;
        let (mut taken, mut fitting, mut outgrown) = (pool.bytes_cached, Vec::new(), Vec::new());
        for source in sources {
            let before = kept.get(&source.path).map_or(0, |it| it.bytes);
            taken = taken.saturating_sub(before);
            if source.bytes() <= before || taken + source.bytes() <= limit {
                taken += source.bytes();
                fitting.push(source);
            } else {
                outgrown.push(source.path);
            }
        }
        self.forget(rule, outgrown).and(Ok(fitting))
    }

    /// Unless the whole path is gone, as a share is while it is not mounted.
    fn forget_gone(&self, rule: &Rule) -> Result<()> {
        let mut kept: Vec<_> = self.kept_by(rule)?.into_keys().collect();
        if Url::of(&rule.path).is_some() {
            let listed = mrwasm_io::list(&rule.path, &|_| Ok(()))?;
            let listed: HashSet<_> = listed.iter().map(InputFile::path).collect();
            kept.retain(|path| !listed.contains(&**path));
        } else {
            let is_gone = |path: &PathBuf| matches!(path.try_exists(), Ok(false));
            kept.retain(|path| is_gone(path) && !is_gone(&rule.path));
        }
        self.forget(rule, kept)
    }

    fn forget(&self, rule: &Rule, paths: Vec<PathBuf>) -> Result<()> {
        self.change(Durability::Expendable, |index| {
            let mut delete =
                index.prepare("DELETE FROM sources WHERE path = ? AND +directive = ?")?;
            for path in paths {
                delete.execute((path.as_os_str().as_bytes(), rule.id))?;
            }
            Ok(())
        })
    }

    fn kept_by(&self, rule: &Rule) -> Result<HashMap<PathBuf, Kept>> {
        let query = "SELECT path, bytes, version, digest FROM sources JOIN entries ON entry = id
                     WHERE directive = ?";
        let read = |row: &Row<'_>| {
            let path = OsStr::from_bytes(row.get_ref("path")?.as_blob()?).into();
            let (bytes, version, digest) =
                (row.get("bytes")?, row.get("version")?, row.get("digest")?);
            Ok((
                path,
                Kept {
                    bytes,
                    version,
                    digest,
                },
            ))
        };
        let rows = self.read(|index| Ok(select(index, query, [rule.id], read)?))?;
        Ok(rows.into_iter().collect())
    }
}
