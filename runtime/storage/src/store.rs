//! What every kind of storage can do.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use futures::future::BoxFuture;
use mrwasm_model::{Error, MIB, Result, Url};
use parking_lot::Mutex;

use crate::hdfs::Cluster;
use crate::local::Disk;
use crate::s3::Bucket;

/// The empty file that marks a folder as a job's whole output.
pub const SUCCESS: &str = "_SUCCESS";

/// A file or folder, as it was when it was listed.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub path: PathBuf,
    pub is_folder: bool,
    pub is_link: bool,
    pub len: u64,
    /// A folder in S3 has none.
    pub modified: Option<SystemTime>,
    /// For a remote file. It differs whenever the content does.
    pub version: String,
}

impl Entry {
    pub(crate) fn folder(path: PathBuf) -> Self {
        Self {
            path,
            is_folder: true,
            is_link: false,
            len: 0,
            modified: None,
            version: String::new(),
        }
    }

    pub fn changed(&self) -> Error {
        Error::failed(format!(
            "{} was changed or removed while it was being read. Run again once nothing is \
             writing to it.",
            self.path.display()
        ))
    }
}

pub trait Store: Send + Sync {
    /// `None` if nothing is there.
    fn stat(&self, path: &Path) -> io::Result<Option<Entry>>;

    /// What is directly in a folder, by name.
    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>>;

    /// All that is beneath a folder, by path. S3 has only files.
    fn walk(&self, folder: &Path) -> io::Result<Vec<Entry>>;

    /// Starts a file, which takes the place of any other once it is finished.
    fn create(&self, path: &Path) -> io::Result<Box<dyn Upload>>;

    /// Makes its parents too. It may exist already.
    fn make_folder(&self, path: &Path) -> io::Result<()>;

    /// Removes a file, or a folder with all that is in it.
    fn remove(&self, entry: &Entry) -> io::Result<()>;

    /// Replaces any file at `to`. Returns false, having done nothing, if it would have to copy.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<bool>;
}

/// A file being written. Dropped before it is finished, it leaves nothing.
pub trait Upload: Send {
    /// Every part but the last must have at least [`part_bytes`].
    fn push(&mut self, part: Bytes) -> io::Result<()>;

    fn finish(self: Box<Self>) -> io::Result<()>;
}

/// S3 takes 10,000 parts of at least 5 MiB. Doubling after each thousand reaches its largest file.
pub fn part_bytes(parts_so_far: usize) -> usize {
    (5 * MIB) << (parts_so_far / 1000).min(9)
}

/// A store across a network.
pub trait Remote: Store {
    /// Fails if the file is no longer the one that was listed.
    fn fetch(&self, file: &Entry, range: Range<u64>) -> BoxFuture<'static, io::Result<Bytes>>;

    /// Finishes or undoes what a run that died has left of a [`Publication`]. `may_replace` is
    /// asked before the folder is removed as a whole.
    fn recover(&self, folder: &Path, may_replace: &dyn Fn() -> Result<()>) -> io::Result<()>;

    /// Up to `parts_at_once` are in memory, on their way.
    fn publication(&self, folder: &Path, parts_at_once: usize) -> io::Result<Box<dyn Publication>>;
}

/// A job's output folder, which no reader sees until it is committed. Dropped before that, it
/// leaves nothing.
pub trait Publication: Send {
    /// As [`Upload::push`], for the file of this name.
    fn push(&mut self, name: &str, part: Bytes) -> io::Result<()>;

    /// Adds a file's last part, which may be empty.
    fn close(&mut self, name: &str, part: Bytes) -> io::Result<()>;

    /// Waits until the store has every part.
    fn prepare(&mut self) -> io::Result<()>;

    /// Shows the files with [`SUCCESS`]. `replaced` has the files of an earlier output, if any.
    fn commit(self: Box<Self>, replaced: Option<Vec<Entry>>) -> io::Result<()>;
}

pub fn store_of(path: &Path) -> Result<Arc<dyn Store>> {
    Ok(match remote(path)? {
        Some(remote) => remote,
        None => Arc::new(Disk),
    })
}

/// `None` for a local path.
pub fn remote(path: &Path) -> Result<Option<Arc<dyn Remote>>> {
    static KNOWN: Mutex<BTreeMap<PathBuf, Arc<dyn Remote>>> = Mutex::new(BTreeMap::new());
    let Some(url) = Url::of(path) else {
        return Ok(None);
    };
    let mut known = KNOWN.lock();
    if let Some(remote) = known.get(&url.with_key("")) {
        return Ok(Some(remote.clone()));
    }
    let remote = connect(url)?;
    known.insert(url.with_key(""), remote.clone());
    Ok(Some(remote))
}

/// A URL that is refused is not repeated, as it may hold a password.
fn connect(url: Url<'_>) -> Result<Arc<dyn Remote>> {
    match url.scheme {
        "s3" | "s3a" | "hdfs" | "viewfs" if url.authority.contains('@') => Err(Error::usage(
            "an s3:// or hdfs:// URL cannot name a user. Set AWS_ACCESS_KEY_ID and \
             AWS_SECRET_ACCESS_KEY, or HADOOP_USER_NAME.",
        )),
        "s3" | "s3a" => Ok(Arc::new(Bucket::new(url)?)),
        "hdfs" | "viewfs" => Ok(Arc::new(Cluster::new(url)?)),
        scheme => Err(Error::usage(format!(
            "{scheme}:// is not supported here. Files can be local, or at s3:// or hdfs://, and \
             a job's output can also go to postgres://, mysql:// or sqlite://."
        ))),
    }
}

pub(crate) fn url_of(path: &Path) -> Url<'_> {
    Url::of(path).expect("a remote store is chosen by its URL")
}
