//! One run's handle on the store.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrwasm_io::LockedFolder;
use mrwasm_model::{Cancel, Error, ErrorKind, IoContext, Result, Visibility};
use parking_lot::Mutex;
use rusqlite::Transaction;

use crate::catalog::{Shelf, USER_PREFIX};
use crate::fetch::{Allowance, Format};
use crate::index::{Durability, Index, Outcome};
use crate::lookup::Found;
use crate::pools::check_name;
use crate::source::Surveyor;
use crate::staging::{Disposable, Staged};
use crate::turn::Turn;

/// The user who may see and change everything.
pub const ADMIN: &str = "admin";
const INDEX: &str = "index.sqlite";

pub struct Cache {
    pub(crate) folder: PathBuf,
    pub(crate) user: String,
    pub(crate) cancel: Cancel,
    index: Mutex<Index>,
    /// Its name is this handle's in the index, and its lock shows that the handle lives.
    work: LockedFolder,
    work_names: AtomicU64,
    /// So that every job of a run, and every round, sees one version of a file.
    handed_out: Mutex<HashMap<(PathBuf, bool), PathBuf>>,
    for_this_run: Mutex<Vec<Staged>>,
}

impl Cache {
    /// Whether anything has ever been kept in `folder`.
    pub fn exists(folder: &Path) -> bool {
        folder.join(INDEX).exists()
    }

    /// Acts for `user`, whom the caller has identified.
    pub fn open(folder: &Path, user: &str, cancel: &Cancel) -> Result<Self> {
        check_name("user", user)?;
        let prepare = || {
            mrwasm_io::make_private(folder)?;
            for part in ["entries", "turns", "work"] {
                fs::create_dir_all(folder.join(part))?;
            }
            let folder = folder.canonicalize()?;
            std::io::Result::Ok((LockedFolder::temporary(&folder.join("work"))?, folder))
        };
        let (work, folder) = prepare().map_err(|error| {
            Error::failed(format!(
                "cannot keep the cache in {}: {error}. Set MRWASM_HOME to a folder of your own.",
                folder.display()
            ))
        })?;
        let take_turn = || Turn::wait(&folder.join("turns"), INDEX.as_bytes(), cancel);
        Ok(Self {
            index: Mutex::new(Index::open(&folder.join(INDEX), take_turn)?),
            user: user.to_string(),
            cancel: cancel.clone(),
            work_names: AtomicU64::new(0),
            handed_out: Mutex::default(),
            for_this_run: Mutex::default(),
            folder,
            work,
        })
    }

    /// The path of a read-only copy of a file or folder, or of what an archive holds.
    pub fn side_file(&self, path: &Path, unpack: bool, visibility: Visibility) -> Result<PathBuf> {
        let key = (path.to_path_buf(), unpack);
        if let Some(copy) = self.handed_out.lock().get(&key) {
            return Ok(copy.clone());
        }
        let copy = self.copy_of(path, unpack, visibility).map_err(|error| {
            let noun = if unpack { "archive" } else { "side file" };
            let error = error.at(format_args!("the {noun} {}", path.display()));
            match error.kind() {
                ErrorKind::Transient => error.with_kind(ErrorKind::Failed),
                _ => error,
            }
        })?;
        Ok(self.handed_out.lock().entry(key).or_insert(copy).clone())
    }

    fn copy_of(&self, path: &Path, unpack: bool, visibility: Visibility) -> Result<PathBuf> {
        let surveyor = self.surveyor(self.limits()?.bytes);
        let format = unpack.then(|| Format::of(path)).transpose()?;
        let mut source = surveyor
            .survey(path, format)
            .map_err(|it| match it.kind() {
                ErrorKind::Failed => it.with_kind(ErrorKind::Usage),
                _ => it,
            })?;
        let shelf = match visibility {
            Visibility::Private => Shelf::Private,
            Visibility::Public => Shelf::Public,
            Visibility::Job => {
                let digest = source.digest(&self.cancel)?;
                let staged = Staged::new(self.work_path(), &mut source, digest, surveyor)?;
                return Ok(self.for_this_run.lock().push_mut(staged).path().into());
            }
        };
        let (key, mut found) = (source.path.clone(), Found::default());
        let missed = self.lease_unchanged(vec![source], shelf, &mut found)?;
        self.fetch_missed(&key, missed, shelf, surveyor, &mut found)?;
        match found.failures.pop() {
            Some((_, error)) => Err(error),
            None => Ok(found.copies.remove(&key).expect("it did not fail")),
        }
    }

    pub(crate) fn own_realm(&self) -> String {
        format!("{USER_PREFIX}{}", self.user)
    }

    pub(crate) fn surveyor(&self, max_bytes: u64) -> Surveyor<'_> {
        Surveyor {
            own_folder: &self.folder,
            allowance: Allowance::new(max_bytes),
            cancel: &self.cancel,
        }
    }

    pub(crate) fn change<T>(
        &self,
        durability: Durability,
        work: impl FnOnce(&Transaction<'_>) -> Outcome<T>,
    ) -> Result<T> {
        self.index.lock().change(durability, work)
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(&Transaction<'_>) -> Outcome<T>) -> Result<T> {
        self.index.lock().read(work)
    }

    pub(crate) fn wait_for_turn(&self, source: &Path) -> Result<Turn> {
        let key = source.as_os_str().as_encoded_bytes();
        Turn::wait(&self.folder.join("turns"), key, &self.cancel)
    }

    pub(crate) fn holder(&self) -> &str {
        let name = self.work.path().file_name().and_then(|it| it.to_str());
        name.expect("its name was made of letters")
    }

    pub(crate) fn entry_path(&self, id: i64) -> PathBuf {
        self.folder.join("entries").join(id.to_string())
    }

    /// A free path, where anything goes when this handle does.
    pub(crate) fn work_path(&self) -> PathBuf {
        let number = self.work_names.fetch_add(1, Relaxed);
        self.work.path().join(number.to_string())
    }

    /// Takes whatever is at an entry's path out of the store, in one step.
    pub(crate) fn set_aside(&self, id: i64) -> Result<Disposable> {
        let (from, to) = (self.entry_path(id), self.work_path());
        if from.symlink_metadata().is_ok() {
            fs::rename(&from, &to).cannot(|| format!("remove {}", from.display()))?;
        }
        Ok(Disposable(to))
    }

    pub(crate) fn is_admin(&self) -> bool {
        self.user == ADMIN
    }

    /// `action` completes "only admin may …".
    pub(crate) fn require_admin(&self, action: &str) -> Result<()> {
        match self.is_admin() {
            true => Ok(()),
            false => Err(Error::usage(format!(
                "only {ADMIN} may {action}, and you are {}.",
                self.user
            ))),
        }
    }
}

impl Drop for Cache {
    /// What this handle kept in use may have held the store over its limits. If this fails, the
    /// next handle finds the leases dead and does the same.
    fn drop(&mut self) {
        let _ = self.release();
    }
}
