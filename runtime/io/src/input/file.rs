use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrwasm_model::{Error, IoContext, Result};
use mrwasm_storage::Entry;
use parking_lot::Mutex;

use crate::codec::Codec;

/// One source of bytes, as it was when the job started.
#[derive(Debug)]
pub struct InputFile {
    path: PathBuf,
    /// What is opened in its place.
    copy: Option<PathBuf>,
    pub(super) access: Access,
}

#[derive(Debug)]
pub(super) enum Access {
    /// It can be read once, from its start.
    Pipe(Mutex<Pipe>),
    /// A file that claims to be empty, as those in /proc do.
    Unsized,
    Regular(Version),
    Remote(Box<Entry>),
}

#[derive(Debug, Default)]
pub(super) struct Pipe {
    pub is_stdin: bool,
    pub opened: Option<Arc<File>>,
    /// What was read ahead of the job, to find a header.
    pub peeked: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Version {
    identity: (u64, u64),
    pub len: u64,
    modified: (i64, i64),
}

impl From<&Metadata> for Version {
    fn from(metadata: &Metadata) -> Self {
        Self {
            identity: (metadata.dev(), metadata.ino()),
            len: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
        }
    }
}

impl InputFile {
    fn new(path: PathBuf, access: Access) -> Self {
        let copy = None;
        Self { path, copy, access }
    }

    pub(super) fn stdin() -> Self {
        let pipe = Pipe {
            is_stdin: true,
            ..Pipe::default()
        };
        Self::new("stdin".into(), Access::Pipe(pipe.into()))
    }

    pub(super) fn named(path: PathBuf, metadata: &Metadata) -> Self {
        let access = match metadata.len() {
            _ if !metadata.is_file() => Access::Pipe(Mutex::default()),
            0 if Codec::of(&path).is_none() => Access::Unsized,
            _ => Access::Regular(metadata.into()),
        };
        Self::new(path, access)
    }

    pub(super) fn in_folder(path: PathBuf, metadata: &Metadata) -> Self {
        Self::new(path, Access::Regular(metadata.into()))
    }

    pub(super) fn remote(entry: Entry) -> Self {
        Self::new(entry.path.clone(), Access::Remote(entry.into()))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn opened_path(&self) -> &Path {
        self.copy.as_ref().unwrap_or(&self.path)
    }

    /// Has it read from `copy`, under its own name.
    pub fn read_from(&mut self, copy: &Path) -> Result<()> {
        self.access = Access::Regular((&copy.metadata().cannot(|| self.reading())?).into());
        self.copy = Some(copy.to_path_buf());
        Ok(())
    }

    pub(super) fn codec(&self) -> Option<Codec> {
        Codec::of(&self.path)
    }

    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// As it was listed, if it is read across a network.
    pub fn remote_entry(&self) -> Option<&Entry> {
        match &self.access {
            Access::Remote(entry) => Some(entry),
            _ => None,
        }
    }

    /// `None` for a stream.
    pub fn size(&self) -> Option<u64> {
        match &self.access {
            Access::Regular(version) => Some(version.len),
            Access::Remote(entry) => Some(entry.len),
            Access::Pipe(_) | Access::Unsized => None,
        }
    }

    /// Whether what is read from it is gone.
    pub fn is_pipe(&self) -> bool {
        matches!(self.access, Access::Pipe(_))
    }

    pub(super) fn reading(&self) -> String {
        format!("read {}", self.path.display())
    }

    /// Fails if what was read may not be the file that was listed. Appending, as to a log, is fine.
    pub(super) fn check_unchanged(&self, opened: &File) -> Result<()> {
        let Access::Regular(listed) = self.access else {
            return Ok(());
        };
        let now = Version::from(&opened.metadata().cannot(|| self.reading())?);
        if now.identity != listed.identity {
            Err(self.changed("was replaced"))
        } else if now.len < listed.len {
            Err(self.changed("shrank"))
        } else if now.len == listed.len && now.modified != listed.modified {
            Err(self.changed("was modified"))
        } else {
            Ok(())
        }
    }

    pub(super) fn changed(&self, how: &str) -> Error {
        Error::failed(format!(
            "{} {how} while the job was reading it. Run the job again once nothing is writing \
             to it.",
            self.path.display()
        ))
    }
}
