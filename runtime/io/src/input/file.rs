use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrwasm_model::{Cancel, Compression, Error, IoContext, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};

/// One source of bytes, as it was when the job started.
#[derive(Debug)]
pub struct InputFile {
    path: PathBuf,
    /// What is opened in its place.
    copy: Option<PathBuf>,
    access: Access,
}

#[derive(Debug)]
enum Access {
    Stdin,
    /// A pipe or the like, which can be read once, from its start.
    Stream,
    Regular(Version),
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Version {
    identity: (u64, u64),
    len: u64,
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
    pub(super) fn stdin() -> Self {
        Self {
            path: "stdin".into(),
            copy: None,
            access: Access::Stdin,
        }
    }

    pub(super) fn named(path: &Path, metadata: &Metadata) -> Self {
        // Files such as those in /proc claim to be empty and are not.
        let is_compressed = crate::codec::of_file(path).is_some();
        if metadata.is_file() && (metadata.len() > 0 || is_compressed) {
            return Self::in_folder(path, metadata);
        }
        Self {
            path: path.to_path_buf(),
            copy: None,
            access: Access::Stream,
        }
    }

    pub(super) fn in_folder(path: &Path, metadata: &Metadata) -> Self {
        Self {
            path: path.to_path_buf(),
            copy: None,
            access: Access::Regular(metadata.into()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Has it read from `copy`, under its own name.
    pub fn read_from(&mut self, copy: &Path) -> Result<()> {
        self.access = Access::Regular((&copy.metadata().cannot(|| self.reading())?).into());
        self.copy = Some(copy.to_path_buf());
        Ok(())
    }

    /// An empty file has no lines, whatever its name.
    pub(super) fn compression(&self) -> Option<Compression> {
        crate::codec::of_file(&self.path).filter(|_| self.size() != Some(0))
    }

    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// `None` for a stream.
    pub fn size(&self) -> Option<u64> {
        match self.access {
            Access::Regular(version) => Some(version.len),
            Access::Stdin | Access::Stream => None,
        }
    }

    /// Whether what is read from it is gone.
    pub fn is_pipe(&self) -> bool {
        match self.access {
            Access::Stdin => true,
            Access::Stream => !self.path.is_file(),
            Access::Regular(_) => false,
        }
    }

    pub(super) fn reading(&self) -> String {
        format!("read {}", self.path.display())
    }

    /// Opens the file to be read from `offset`, which for a stream must be zero.
    pub(super) fn open(self: &Arc<Self>, offset: u64, cancel: &Cancel) -> Result<FileReader> {
        let descriptor = match self.access {
            Access::Stdin => io::stdin().as_fd().try_clone_to_owned(),
            // Without NONBLOCK, opening a pipe waits for a writer and cannot be cancelled.
            Access::Stream | Access::Regular(_) => {
                let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
                let path = self.copy.as_ref().unwrap_or(&self.path);
                rustix::fs::open(path, flags, Mode::empty()).map_err(io::Error::from)
            }
        };
        let descriptor = descriptor.cannot(|| self.reading())?;
        if self.size().is_none() {
            crate::widen_pipe(&descriptor);
        }
        Ok(FileReader {
            handle: Arc::new(descriptor.into()),
            file: self.clone(),
            offset,
            cancel: cancel.clone(),
        })
    }

    fn changed(&self, how: &str) -> Error {
        Error::failed(format!(
            "{} {how} while the job was reading it. Run the job again once nothing is writing \
             to it.",
            self.path.display()
        ))
    }
}

/// Reads a stream to its end, or a regular file up to the length that it was listed with.
#[derive(Clone)]
pub(super) struct FileReader {
    handle: Arc<File>,
    file: Arc<InputFile>,
    offset: u64,
    cancel: Cancel,
}

impl FileReader {
    /// Fails if what was read may not be the file that was listed. Appending, as to a log, is fine.
    pub(super) fn check_unchanged(&self) -> Result<()> {
        let Access::Regular(listed) = self.file.access else {
            return Ok(());
        };
        let now = Version::from(&self.handle.metadata().cannot(|| self.file.reading())?);
        if now.identity != listed.identity {
            Err(self.file.changed("was replaced"))
        } else if now.len < listed.len {
            Err(self.file.changed("shrank"))
        } else if now.len == listed.len && now.modified != listed.modified {
            Err(self.file.changed("was modified"))
        } else {
            Ok(())
        }
    }

    fn read_stream(&self, buffer: &mut [u8]) -> io::Result<usize> {
        const CANCEL_CHECK_INTERVAL: Timespec = Timespec {
            tv_sec: 0,
            tv_nsec: 50_000_000,
        };
        loop {
            let mut readable = [PollFd::new(&self.handle, PollFlags::IN)];
            if poll(&mut readable, Some(&CANCEL_CHECK_INTERVAL))? > 0 {
                match self.handle.as_ref().read(buffer) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    result => return result,
                }
            }
            self.cancel.check()?;
        }
    }
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancel.check()?;
        let Some(size) = self.file.size() else {
            return self.read_stream(buffer);
        };
        let wanted = (size - self.offset).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let read = self.handle.read_at(&mut buffer[..wanted], self.offset)?;
        if read == 0 {
            return Err(self.file.changed("shrank").into());
        }
        self.offset += read as u64;
        Ok(read)
    }
}
