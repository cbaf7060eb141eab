//! HDFS, with the settings in `HADOOP_CONF_DIR` or under `HADOOP_HOME`.

mod publication;
mod writer;

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, ClientBuilder, HdfsError};
use mrwasm_model::{Error, Result, Url};

use crate::network::{Patience, RUNTIME, if_found, wait};
use crate::store::url_of;
use crate::{Entry, Publication, Remote, Store, Upload};

#[derive(Clone)]
pub(crate) struct Cluster {
    client: Client,
    patience: Patience,
}

impl Cluster {
    pub(crate) fn new(url: Url<'_>) -> Result<Self> {
        let root = url.with_key("").display().to_string();
        let _inside = RUNTIME.enter();
        let builder = ClientBuilder::new().with_url(&root);
        let client = builder.with_io_runtime(RUNTIME.handle().clone()).build();
        let client = client.map_err(|error| {
            Error::usage(format!(
                "cannot use {root}: {}. Name a NameNode, as in hdfs://HOST:8020/PATH, or set \
                 HADOOP_CONF_DIR to the folder that has core-site.xml.",
                explain(error)
            ))
        })?;
        let patience = Patience::default();
        Ok(Self { client, patience })
    }

    /// Makes a request that is safe to repeat, as many times as it takes.
    fn ask<T, F>(
        &self,
        path: &Path,
        request: impl Fn(Client, String) -> F + Send + Sync + 'static,
    ) -> BoxFuture<'static, io::Result<T>>
    where
        T: Send + 'static,
        F: Future<Output = hdfs_native::Result<T>> + Send,
    {
        let (Self { client, patience }, path) = (self.clone(), inside(path));
        let once = move || request(client.clone(), path.clone()).map(|it| it.map_err(explain));
        async move { patience.keep_trying(once).await }.boxed()
    }

    fn list_status(&self, folder: &Path, recursive: bool) -> io::Result<Vec<Entry>> {
        let statuses = wait(self.ask(folder, move |client, path| async move {
            client.list_status(&path, recursive).await
        }))?;
        let described = statuses.into_iter().map(|it| describe(url_of(folder), it));
        let mut entries: Vec<_> = described.collect();
        entries.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(entries)
    }

    /// In one step. Without `replace` it fails if anything is at `to`.
    fn move_path(&self, from: &Path, to: &Path, replace: bool) -> io::Result<()> {
        let (client, from, to) = (self.client.clone(), inside(from), inside(to));
        wait(async move { client.rename(&from, &to, replace).await.map_err(explain) })
    }

    fn remove_tree(&self, path: &Path) -> io::Result<()> {
        wait(self.ask(path, |client, path| async move {
            client.delete(&path, true).await.map(drop)
        }))
    }
}

/// The path within the cluster.
fn inside(path: &Path) -> String {
    format!("/{}", url_of(path).key)
}

/// A hidden path beside `path`.
fn beside(path: &Path, role: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().display();
    folder_of(path).join(format!(".{name}.mrwasm-{role}"))
}

/// Unlike `parent`, it keeps the slash of a root.
fn folder_of(path: &Path) -> PathBuf {
    let url = url_of(path);
    url.with_key(url.key.rsplit_once('/').unwrap_or_default().0)
}

fn describe(cluster: Url<'_>, status: FileStatus) -> Entry {
    Entry {
        path: cluster.with_key(&status.path),
        is_folder: status.isdir,
        is_link: false,
        len: status.length as u64,
        modified: Some(UNIX_EPOCH + Duration::from_millis(status.modification_time)),
        version: version_of(&status),
    }
}

/// The time is to the millisecond, and a file cannot be changed in place.
fn version_of(status: &FileStatus) -> String {
    format!("{}-{}", status.modification_time, status.length)
}

fn explain(error: HdfsError) -> io::Error {
    let (kind, why) = match error {
        HdfsError::FileNotFound(_) => (ErrorKind::NotFound, "it does not exist".into()),
        HdfsError::AlreadyExists(why) => (ErrorKind::AlreadyExists, why),
        HdfsError::PermissionDenied(why) => (ErrorKind::PermissionDenied, why),
        HdfsError::RPCError(_, why)
        | HdfsError::FatalRPCError(_, why)
        | HdfsError::InvalidArgument(why)
        | HdfsError::InvalidPath(why)
        | HdfsError::SASLError(why) => (ErrorKind::InvalidInput, why),
        HdfsError::IOError(cause) => (ErrorKind::Other, cause.to_string()),
        HdfsError::DataTransferError(why) | HdfsError::OperationFailed(why) => {
            (ErrorKind::Other, why)
        }
        other => (ErrorKind::InvalidData, other.to_string()),
    };
    // The rest is Java's stack.
    io::Error::new(kind, why.lines().next().unwrap_or_default())
}

impl Store for Cluster {
    fn stat(&self, path: &Path) -> io::Result<Option<Entry>> {
        let status = if_found(wait(self.ask(path, |client, path| async move {
            client.get_file_info(&path).await
        })))?;
        Ok(status.map(|it| describe(url_of(path), it)))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        self.list_status(folder, false)
    }

    fn walk(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        self.list_status(folder, true)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn Upload>> {
        Ok(Box::new(writer::NewFile::create(self, path)?))
    }

    fn make_folder(&self, path: &Path) -> io::Result<()> {
        // The client applies the configured umask.
        wait(self.ask(path, |client, path| async move {
            client.mkdirs(&path, 0o777, true).await
        }))
    }

    fn remove(&self, entry: &Entry) -> io::Result<()> {
        self.remove_tree(&entry.path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<bool> {
        self.make_folder(&folder_of(to))?;
        self.move_path(from, to, true).and(Ok(true))
    }
}

impl Remote for Cluster {
    fn fetch(&self, file: &Entry, range: Range<u64>) -> BoxFuture<'static, io::Result<Bytes>> {
        let (start, len) = (range.start as usize, (range.end - range.start) as usize);
        let fetched = self.ask(&file.path, move |client, path| async move {
            let reader = client.read(&path).await?;
            let bytes = match start + len <= reader.file_length() {
                true => Some(reader.read_range(start, len).await?),
                false => None,
            };
            Ok(bytes.zip(Some(version_of(&client.get_file_info(&path).await?))))
        });
        let file = file.clone();
        Box::pin(async move {
            match if_found(fetched.await)?.flatten() {
                Some((bytes, version)) if version == file.version => Ok(bytes),
                _ => Err(file.changed().into()),
            }
        })
    }

    fn recover(&self, folder: &Path, may_replace: &dyn Fn() -> Result<()>) -> io::Result<()> {
        publication::recover(self, folder, may_replace)
    }

    fn publication(&self, folder: &Path, _: usize) -> io::Result<Box<dyn Publication>> {
        Ok(Box::new(publication::Output::begin(self, folder)?))
    }
}
