//! Writes one file in HDFS.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::{Buf, Bytes};
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, HdfsError, WriteOptions};

use super::{Cluster, beside, explain, inside};
use crate::Upload;
use crate::network::wait;

const LEASE_CHECK_INTERVAL: Duration = Duration::from_millis(250);
const MAX_LEASE_CHECKS: usize = 240;

pub(super) struct Writer {
    client: Client,
    path: String,
    /// `None` only while it is being replaced.
    file: Option<FileWriter>,
    len: usize,
}

impl Writer {
    pub(super) async fn create(cluster: Cluster, path: PathBuf) -> io::Result<Self> {
        let file = cluster.ask(&path, |client, path| async move {
            client
                .create(&path, WriteOptions::default().overwrite(true))
                .await
        });
        Ok(Self {
            file: Some(file.await?),
            client: cluster.client,
            path: inside(&path),
            len: 0,
        })
    }

    pub(super) async fn write(mut self, mut part: Bytes) -> io::Result<Self> {
        let end = self.len + part.len();
        loop {
            let file = self.file.as_mut().expect("it was put back");
            match file.write_bytes(part.clone()).await {
                Ok(_) => break,
                Err(HdfsError::RPCError(class, _))
                    if class.ends_with("NotReplicatedYetException") =>
                {
                    self.reopen().await.map_err(explain)?;
                }
                Err(error) => return Err(explain(error)),
            }
            let left = end.checked_sub(self.len).filter(|&it| it <= part.len());
            let left = left.ok_or(io::Error::other("the cluster has lost part of the file"))?;
            part.advance(part.len() - left);
        }
        self.len = end;
        Ok(self)
    }

    /// A NameNode gives no new block until it has heard of the earlier ones. Hadoop's client asks
    /// again, but this one forgets its place. So the file is closed as it is, and appended to.
    async fn reopen(&mut self) -> hdfs_native::Result<()> {
        self.file = None;
        for check in 0..MAX_LEASE_CHECKS {
            // Asking again too soon would start the recovery over.
            if check % 20 == 0 && self.client.recover_lease(&self.path).await? {
                break;
            }
            tokio::time::sleep(LEASE_CHECK_INTERVAL).await;
        }
        self.file = Some(self.client.append(&self.path).await?);
        self.len = self.client.get_file_info(&self.path).await?.length;
        Ok(())
    }

    pub(super) async fn close(mut self) -> io::Result<()> {
        let file = self.file.as_mut().expect("it was put back");
        file.close().await.map_err(explain)
    }
}

/// A file on its own, which has a hidden name until it is finished.
pub(super) struct NewFile {
    cluster: Cluster,
    /// `None` after a failure.
    writer: Option<Writer>,
    temporary: PathBuf,
    path: PathBuf,
    is_finished: bool,
}

impl NewFile {
    pub(super) fn create(cluster: &Cluster, path: &Path) -> io::Result<Self> {
        let temporary = beside(path, &format!("copying-{:016x}", fastrand::u64(..)));
        Ok(Self {
            writer: Some(wait(Writer::create(cluster.clone(), temporary.clone()))?),
            cluster: cluster.clone(),
            temporary,
            path: path.to_path_buf(),
            is_finished: false,
        })
    }

    fn take_writer(&mut self) -> io::Result<Writer> {
        self.writer
            .take()
            .ok_or(io::Error::other("a write has failed"))
    }
}

impl Upload for NewFile {
    fn push(&mut self, part: Bytes) -> io::Result<()> {
        self.writer = Some(wait(self.take_writer()?.write(part))?);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        wait(self.take_writer()?.close())?;
        self.cluster.move_path(&self.temporary, &self.path, true)?;
        self.is_finished = true;
        Ok(())
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        if !self.is_finished {
            let _ = self.cluster.remove_tree(&self.temporary);
        }
    }
}
