//! An output folder in HDFS: it is written under a hidden name, and renamed.
//!
//! HDFS cannot exchange two folders. So one that replaces another is first renamed to a name that
//! says it is whole, and any run that finds that name finishes the replacement.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use mrwasm_model::{Cancel, MIB, Result};

use super::writer::Writer;
use super::{Cluster, beside, folder_of};
use crate::network::{Pending, REQUESTS_AT_ONCE, if_found, wait};
use crate::store::url_of;
use crate::{Entry, Publication, SUCCESS, Store};

const STAGING: &str = "staging-";
/// Followed by the time. Until it is stale, a run may still have to move it back.
const SET_ASIDE: &str = "old-";
const STALE_AFTER: Duration = Duration::from_secs(60 * 60);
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
        let staging = beside(folder, &format!("{STAGING}{:016x}", fastrand::u64(..)));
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
    fn remove_leftovers(&self) -> io::Result<()> {
        let staging = beside(&self.folder, STAGING);
        let set_aside = beside(&self.folder, SET_ASIDE);
        let is_stale = |time: &str| {
            time.parse()
                .is_ok_and(|it: u128| it + STALE_AFTER.as_nanos() < now())
        };
        let is_leftover = |it: &&Entry| {
            let after = |prefix| url_of(&it.path).key.strip_prefix(url_of(prefix).key);
            after(&staging).is_some() || after(&set_aside).is_some_and(is_stale)
        };
        let siblings = self.cluster.list(&folder_of(&staging))?;
        let mut leftovers = siblings.iter().filter(is_leftover);
        leftovers.try_for_each(|it| self.cluster.remove(it))
    }
}

fn now() -> u128 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_nanos()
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
        let _ = self.remove_leftovers();
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = self.wait_until_closing(0);
        let _ = self.cluster.remove_tree(&self.staging);
    }
}

pub(super) fn recover(
    cluster: &Cluster,
    folder: &Path,
    may_replace: &dyn Fn() -> Result<()>,
) -> io::Result<()> {
    if cluster.stat(&beside(folder, READY))?.is_none() {
        return Ok(());
    }
    may_replace()?;
    finish_replacing(cluster, folder)
}

fn finish_replacing(cluster: &Cluster, folder: &Path) -> io::Result<()> {
    let ready = beside(folder, READY);
    let old = beside(folder, &format!("{SET_ASIDE}{}", now()));
    let has_moved = if_found(cluster.move_path(folder, &old, false))?.is_some();
    match if_found(cluster.move_path(&ready, folder, false))? {
        // Another run finished it first, so what was moved away is the new output.
        None if has_moved && cluster.stat(folder)?.is_none() => {
            cluster.move_path(&old, folder, false)
        }
        _ => cluster.remove_tree(&old),
    }
}
