use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mrwasm_model::{Error, IoContext, Result};
use parking_lot::Mutex;

/// Files are written and freed in aligned units of a huge page, which the page cache handles whole.
const UNIT: u64 = 2 << 20;
/// Less than this tends to stay in the page cache, and on many file systems making a hole would
/// first write it out.
const WORTH_FREEING_EARLY: u64 = 2 << 30;

/// Disk space for what does not fit in memory.
///
/// Its files have no names, so they vanish with the process however it ends. Each has one writer
/// at a time and holds many extents, so that few are open however much is spilled.
pub struct Scratch {
    folder: PathBuf,
    /// `None` stores every block as it is.
    pub(super) zstd_level: Option<i32>,
    /// Files that nobody is writing to, with their lengths.
    idle: Mutex<Vec<(Arc<File>, u64)>>,
    bytes_written: AtomicU64,
}

impl Scratch {
    pub fn new(folder: PathBuf, zstd_level: Option<i32>) -> Arc<Self> {
        Arc::new(Self {
            folder,
            zstd_level,
            idle: Mutex::default(),
            bytes_written: AtomicU64::new(0),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn bytes_written(&self) -> u64 {
        self.bytes_written.load(Relaxed)
    }

    pub(crate) fn start_extent(self: &Arc<Self>) -> Result<Extent> {
        let (file, start) = match self.idle.lock().pop() {
            Some(idle) => idle,
            None => (Arc::new(self.create_file()?), 0),
        };
        Ok(Extent {
            scratch: self.clone(),
            file,
            start,
            len: 0,
            unwritten: Vec::new(),
            is_sealed: false,
        })
    }

    fn create_file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.folder).map_err(|error| {
            Error::failed(format!(
                "cannot create {}: {error}. Name another folder with --temp-dir.",
                self.describe()
            ))
        })
    }

    fn describe(&self) -> String {
        format!("a spill file in {}", self.folder.display())
    }
}

/// A stretch of a scratch file.
pub(crate) struct Extent {
    scratch: Arc<Scratch>,
    file: Arc<File>,
    start: u64,
    len: u64,
    unwritten: Vec<u8>,
    is_sealed: bool,
}

/// An attempt that failed gives its file back, to be written over.
impl Drop for Extent {
    fn drop(&mut self) {
        if !self.is_sealed {
            self.scratch
                .idle
                .lock()
                .push((self.file.clone(), self.start));
        }
    }
}

impl Extent {
    pub(crate) fn append(&mut self, mut bytes: &[u8]) -> Result<()> {
        loop {
            let end = self.start + self.len + self.unwritten.len() as u64;
            let to_boundary = (UNIT - end % UNIT) as usize;
            let Some((before, after)) = bytes.split_at_checked(to_boundary) else {
                self.unwritten.extend_from_slice(bytes);
                return Ok(());
            };
            self.unwritten.extend_from_slice(before);
            self.flush()?;
            bytes = after;
        }
    }

    fn flush(&mut self) -> Result<()> {
        let advice = "Free some space, name another disk with --temp-dir, or raise --memory.";
        self.file
            .write_all_at(&self.unwritten, self.start + self.len)
            .cannot_write(|| self.scratch.describe(), advice)?;
        let written = self.unwritten.len() as u64;
        self.len += written;
        self.scratch.bytes_written.fetch_add(written, Relaxed);
        self.unwritten.clear();
        Ok(())
    }

    /// Ends the extent, and lets another writer go on after it.
    pub(crate) fn seal(&mut self) -> Result<()> {
        self.flush()?;
        (self.unwritten, self.is_sealed) = (Vec::new(), true);
        let end = self.start + self.len;
        self.scratch.idle.lock().push((self.file.clone(), end));
        Ok(())
    }

    pub(crate) fn read_at(&self, bytes: &mut [u8], offset: u64) -> Result<()> {
        match self.file.read_exact_at(bytes, self.start + offset) {
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => Err(self.damaged()),
            other => other.cannot(|| format!("read {}", self.scratch.describe())),
        }
    }

    pub(crate) fn damaged(&self) -> Error {
        Error::failed(format!(
            "{} is damaged: what was read back is not what was written. Check that disk, or \
             name another with --temp-dir, and run the job again.",
            self.scratch.describe()
        ))
    }

    /// Frees the space of all of it.
    pub(crate) fn discard(&self) {
        self.make_hole(self.start..self.start + self.len);
    }

    /// Frees the whole units before the offset `end`, knowing that it was done up to `done`.
    pub(crate) fn release(&self, done: u64, end: u64) {
        let [start, end] = [done, end].map(|offset| (self.start + offset) / UNIT * UNIT);
        self.make_hole(start.max(self.start.next_multiple_of(UNIT))..end);
    }

    fn make_hole(&self, bytes: Range<u64>) {
        if bytes.is_empty() || self.scratch.bytes_written() < WORTH_FREEING_EARLY {
            return;
        }
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags, fallocate};
            // Where holes are not supported, the space is freed when the job ends.
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = fallocate(&self.file, hole, bytes.start, bytes.end - bytes.start);
        }
    }
}
