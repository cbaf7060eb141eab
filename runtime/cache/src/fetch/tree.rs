//! Writes a new entry's files, folders and links, none of which may lead outside it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::num::NonZero;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use mrwasm_model::{Cancel, Error, IoContext, MIB, Result};
use mrwasm_storage::Entry;
use reflink_copy::ReflinkBlockBuilder;

use super::Allowance;
use crate::source::{called, link_leaves, locate};

/// How much is copied between looks at the limit and at Ctrl-C.
const STRIDE: u64 = 16 * MIB as u64;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Volume {
    pub bytes: u64,
    pub files: u64,
}

/// Every name that it is given must be relative, and have no `.` or `..`.
pub(super) struct Tree<'a> {
    root: &'a Path,
    allowance: Allowance,
    pub cancel: &'a Cancel,
    /// Made last, so that nothing is ever written through one.
    links: BTreeMap<PathBuf, PathBuf>,
    volume: Volume,
}

impl<'a> Tree<'a> {
    pub(super) fn new(root: &'a Path, allowance: Allowance, cancel: &'a Cancel) -> Self {
        Self {
            root,
            allowance,
            cancel,
            links: BTreeMap::new(),
            volume: Volume::default(),
        }
    }

    pub(super) fn add_folder(&mut self, name: &Path) -> Result<()> {
        stored(name, fs::create_dir_all(locate(self.root, name)))
    }

    /// Shares the blocks where the file system can. Never a hard link, which would share changes.
    pub(super) fn copy_file(&mut self, name: &Path, from: &File, len: u64) -> Result<()> {
        let to = self.create(name)?;
        let reflink = |len| ReflinkBlockBuilder::new(from, &to, len).reflink_block();
        if NonZero::new(len).is_some_and(|len| reflink(len).is_ok()) {
            self.volume.bytes += len;
            return Ok(());
        }
        self.fill(name, to, from).map(drop)
    }

    /// Returns its length.
    pub(super) fn add_file(&mut self, name: &Path, content: impl Read) -> Result<u64> {
        let file = self.create(name)?;
        self.fill(name, file, content)
    }

    /// To a file that has no name, and is no part of the tree.
    pub(super) fn download(&self, remote: &Entry) -> Result<File> {
        let (itself, mut allowance) = (Path::new(""), self.allowance);
        allowance.take_bytes(remote.len)?;
        let folder = self.root.parent().expect("it is in the cache");
        let mut file = stored(itself, tempfile::tempfile_in(folder))?;
        let mut content = mrwasm_storage::open(remote, self.cancel)?;
        stored(itself, io::copy(&mut content, &mut file)).and(Ok(file))
    }

    /// For a second name of a file that is already in the tree.
    pub(super) fn add_name(&mut self, name: &Path, of: &Path) -> Result<()> {
        // `tar` writes this for a file that it is given twice.
        if name == of {
            return Ok(());
        }
        if let Some(target) = self.links.get(of).cloned() {
            return self.add_link(name, &target);
        }
        let path = self.make_way(name)?;
        self.volume.files += 1;
        stored(name, fs::hard_link(self.root.join(of), path))
    }

    pub(super) fn add_link(&mut self, name: &Path, target: &Path) -> Result<()> {
        self.make_way(name)?;
        self.links.insert(name.into(), target.into());
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Volume> {
        for (name, target) in &self.links {
            if !self.stays_inside(name) {
                return Err(link_leaves(name));
            }
            stored(name, symlink(target, self.root.join(name)))?;
        }
        Ok(self.volume)
    }

    /// Follows a path as the system would, since links that each seem to stay inside can lead out
    /// together. A loop leads nowhere.
    fn stays_inside(&self, path: &Path) -> bool {
        const MAX_LINKS_FOLLOWED: usize = 40;
        let (mut reached, mut links_followed) = (PathBuf::new(), 0);
        let mut ahead: Vec<_> = path.components().rev().collect();
        while let Some(step) = ahead.pop().filter(|_| links_followed <= MAX_LINKS_FOLLOWED) {
            match step {
                Component::Normal(name) => reached.push(name),
                Component::CurDir => {}
                Component::ParentDir if reached.pop() => {}
                _ => return false,
            }
            if let Some(target) = self.links.get(&reached) {
                reached.pop();
                ahead.extend(target.components().rev());
                links_followed += 1;
            }
        }
        true
    }

    fn create(&mut self, name: &Path) -> Result<File> {
        let path = self.make_way(name)?;
        self.volume.files += 1;
        let mut options = File::options();
        stored(
            name,
            options.write(true).create_new(true).mode(0o400).open(path),
        )
    }

    /// As in `tar`, the later of two files with one name wins.
    fn make_way(&mut self, name: &Path) -> Result<PathBuf> {
        self.cancel.check()?;
        self.links.remove(name);
        let path = locate(self.root, name);
        match fs::remove_file(&path) {
            Ok(()) => self.volume.files -= 1,
            Err(_) => stored(name, fs::create_dir_all(path.parent().unwrap_or(&path)))?,
        }
        Ok(path)
    }

    fn fill(&mut self, name: &Path, mut file: File, mut content: impl Read) -> Result<u64> {
        let mut len = 0;
        while let copied @ 1.. =
            stored(name, io::copy(&mut (&mut content).take(STRIDE), &mut file))?
        {
            len += copied;
            self.allowance.take_bytes(copied)?;
            self.cancel.check()?;
        }
        self.volume.bytes += len;
        Ok(len)
    }
}

fn stored<T>(name: &Path, result: io::Result<T>) -> Result<T> {
    use io::ErrorKind::{AlreadyExists, NotADirectory};
    match result {
        Err(error) if matches!(error.kind(), AlreadyExists | NotADirectory) => {
            Err(Error::usage(format!(
                "{} needs a name that another of its files, folders or links has.",
                called(name)
            )))
        }
        result => result.cannot_write(
            || format!("{} to the cache", called(name)),
            "Free some space, or set MRWASM_HOME to a folder on another disk.",
        ),
    }
}
