use std::fs::{self, File};
use std::io;
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::existing::remove_job_files;
use crate::LockedFolder;

/// A hidden folder in which output is built.
pub(super) struct Staging(LockedFolder);

impl Staging {
    /// Makes one on the file system that `target` will be on.
    pub(super) fn for_target(target: &Path) -> io::Result<Self> {
        let mut existing = target.ancestors().skip(1).filter(|path| path.exists());
        let parent = existing.next().ok_or(io::ErrorKind::InvalidInput)?;
        LockedFolder::new(parent, ".mrwasm-staging-", 0o777, remove_job_files).map(Self)
    }

    pub(super) fn path(&self) -> &Path {
        self.0.path()
    }

    /// False on a file system that is known not to, such as NFS.
    pub(super) fn can_exchange(&self) -> bool {
        let [one, other] = ["one", "other"].map(|name| self.path().join(name));
        let made = fs::create_dir(&one).and(fs::create_dir(&other));
        let exchanged = renameat_with(CWD, &one, CWD, &other, RenameFlags::EXCHANGE);
        let _ = (fs::remove_dir(one), fs::remove_dir(other));
        made.is_err() || exchanged != Err(Errno::INVAL)
    }

    /// Moves the folder to `target` in one step. With `replace`, what was there takes its place
    /// here, and goes when this is dropped.
    pub(super) fn publish(&self, target: &Path, replace: bool) -> io::Result<()> {
        let parent = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
        let staged_in = self.path().parent().expect("it was made in a folder");
        fs::create_dir_all(parent)?;
        let rename = |flags| renameat_with(CWD, self.path(), CWD, target, flags);
        match rename(RenameFlags::NOREPLACE) {
            Err(Errno::EXIST) if replace => rename(RenameFlags::EXCHANGE)?,
            // As on NFS. A plain rename still refuses to replace a folder with anything in it.
            Err(Errno::INVAL) => fs::rename(self.path(), target)?,
            result => result?,
        }
        let mut changed = parent
            .ancestors()
            .take_while(|it| it.starts_with(staged_in));
        changed.try_for_each(|folder| File::open(folder)?.sync_all())
    }
}
