//! An output folder in HDFS: it is written under a hidden name, and renamed.
//!
//! HDFS cannot exchange two folders. So one that replaces another is first renamed to a name that
//! says it is whole, and any run that finds that name finishes the replacement.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use mrwasm_model::{Cancel, MIB};

use super::writer::Writer;
use super::{Cluster, beside, folder_of};
use crate::network::{Pending, REQUESTS_AT_ONCE, if_found, wait};
use crate::store::url_of;
use crate::{Entry, Publication, SUCCESS, Store};

const STAGING: &str = "staging-";
const READY: &str = "ready";

pub(super) struct Output {
    cluster: Cluster,
    folder: PathBuf,
    staging: PathBuf,
    open: BTreeMap<String, Writer>,
    closing: VecDeque<Pending<()>>,
    lengths: BTreeMap<PathBuf, u64>,
}

impl Output {
    pub(super) fn begin(cluster: &Cluster, folder: &Path) -> io::Result<Self> {
        let staging = new_staging(folder);
        cluster.make_folder(&staging)?;
        Ok(Self {
            cluster: cluster.clone(),
            folder: folder.to_path_buf(),
            staging,
            open: BTreeMap::new(),
            closing: VecDeque::new(),
            lengths: BTreeMap::new(),
        })
    }

    /// Starts the file if need be.
    fn write(
        &mut self,
        name: &str,
        part: Bytes,
    ) -> impl Future<Output = io::Result<Writer>> + use<> {
        let path = self.staging.join(name);
        *self.lengths.entry(path.clone()).or_default() += part.len() as u64;
        let (open, cluster) = (self.open.remove(name), self.cluster.clone());
        async move {
            match open {
                Some(writer) => writer.write(part).await,
                None => Writer::create(cluster, path).await?.write(part).await,
            }
        }
    }

    fn wait_until_closing(&mut self, at_most: usize) -> io::Result<()> {
        let mut earliest = self
            .closing
            .drain(..self.closing.len().saturating_sub(at_most));
        earliest.try_for_each(|it| it.wait(&Cancel::default()))
    }

    fn check_whole(&self) -> io::Result<()> {
        let entries = if_found(self.cluster.walk(&self.staging))?.unwrap_or_default();
        let files = entries.iter().filter(|it| !it.is_folder);
        match files.map(|it| (&it.path, &it.len)).eq(&self.lengths) {
            true => Ok(()),
            false => Err(io::Error::new(
                ErrorKind::AlreadyExists,
                "another job has written it meanwhile",
            )),
        }
    }

    /// They are of runs that died, or that have lost to this one.
    fn remove_other_stagings(&self) -> io::Result<()> {
        let prefix = beside(&self.folder, STAGING);
        let siblings = self.cluster.list(&folder_of(&prefix))?;
        let is_staging = |it: &&Entry| url_of(&it.path).key.starts_with(url_of(&prefix).key);
        let mut stagings = siblings.iter().filter(is_staging);
        stagings.try_for_each(|it| self.cluster.remove(it))
    }
}

fn new_staging(folder: &Path) -> PathBuf {
    beside(folder, &format!("{STAGING}{:016x}", fastrand::u64(..)))
}

impl Publication for Output {
    fn push(&mut self, name: &str, part: Bytes) -> io::Result<()> {
        let writer = wait(self.write(name, part))?;
        self.open.insert(name.to_string(), writer);
        Ok(())
    }

    fn close(&mut self, name: &str, part: Bytes) -> io::Result<()> {
        let is_small = part.len() < MIB;
        let written = self.write(name, part);
        self.closing
            .push_back(Pending::start(async { written.await?.close().await }));
        self.wait_until_closing(if is_small { REQUESTS_AT_ONCE } else { 1 })
    }

    fn prepare(&mut self) -> io::Result<()> {
        self.close(SUCCESS, Bytes::new())?;
        self.wait_until_closing(0)
    }

    fn commit(self: Box<Self>, replaced: Option<Vec<Entry>>) -> io::Result<()> {
        self.check_whole()?;
        let (cluster, folder) = (&self.cluster, &self.folder);
        if replaced.is_some() {
            cluster.move_path(&self.staging, &beside(folder, READY), false)?;
            finish_replacing(cluster, folder)?;
        } else {
            cluster.move_path(&self.staging, folder, false)?;
        }
        // The output is in place. What this leaves, the next run removes.
        let _ = self.remove_other_stagings();
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = self.wait_until_closing(0);
        let _ = self.cluster.remove_tree(&self.staging);
    }
}

pub(super) fn finish_replacing(cluster: &Cluster, folder: &Path) -> io::Result<()> {
    let (ready, old) = (beside(folder, READY), new_staging(folder));
    if cluster.stat(&ready)?.is_none() {
        return Ok(());
    }
    let has_moved = if_found(cluster.move_path(folder, &old, false))?.is_some();
    match if_found(cluster.move_path(&ready, folder, false))? {
        // Another run finished it first, so what was moved away is the new output.
        None if has_moved && cluster.stat(folder)?.is_none() => {
            cluster.move_path(&old, folder, false)
        }
        _ => cluster.remove_tree(&old),
    }
}
