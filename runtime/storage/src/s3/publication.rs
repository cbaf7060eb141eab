//! An output folder in a store that cannot rename.
//!
//! Files are sent as uploads and left incomplete. The commit is one write, which lists them in the
//! folder's claim. All that follows it can be repeated, by this run or by the next: remove
//! `_SUCCESS`, complete the uploads, remove the rest of the old output, and write `_SUCCESS`.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use mrwasm_model::Error;

use super::claim::{Claim, Work};
use super::upload::{Multipart, Window, new_owner};
use super::{Bucket, key_of};
use crate::network::{wait, wait_for_all};
use crate::store::url_of;
use crate::{Entry, Publication, SUCCESS};

pub(super) struct Output {
    bucket: Bucket,
    folder: PathBuf,
    /// `None` once the commit has begun.
    claim: Option<Claim>,
    window: Window,
    uploads: BTreeMap<String, Multipart>,
    work: Work,
}

impl Output {
    pub(super) fn begin(bucket: &Bucket, folder: &Path, parts_at_once: usize) -> io::Result<Self> {
        let work = Work {
            owner: new_owner(),
            ..Work::default()
        };
        Ok(Self {
            bucket: bucket.clone(),
            folder: folder.to_path_buf(),
            claim: Some(Claim::make(bucket, folder, work.clone())?),
            window: Window::new(parts_at_once),
            uploads: BTreeMap::new(),
            work,
        })
    }

    fn start(&mut self, name: &str) -> io::Result<&mut Multipart> {
        let key = key_of(&self.folder.join(name))?;
        let upload = Multipart::new(&self.bucket, key, &self.work.owner, &self.window);
        Ok(self.uploads.entry(name.to_string()).or_insert(upload))
    }
}

impl Publication for Output {
    fn push(&mut self, name: &str, part: Bytes) -> io::Result<()> {
        // So that, if this run is killed, the next can free the parts.
        if !self.uploads.contains_key(name) {
            let ticket = wait(self.start(name)?.ticket())?;
            self.claim.iter().for_each(|it| it.note(ticket.clone()));
        }
        self.start(name)?.push(part)
    }

    fn close(&mut self, name: &str, part: Bytes) -> io::Result<()> {
        match self.start(name)? {
            upload if upload.has_parts() && part.is_empty() => Ok(()),
            upload => upload.push(part),
        }
    }

    fn prepare(&mut self) -> io::Result<()> {
        let tickets = self.uploads.values_mut().map(Multipart::seal);
        self.work.uploads = tickets.collect::<io::Result<_>>()?;
        let claim = self.claim.as_ref().expect("it is not yet committed");
        claim.store(self.work.clone())
    }

    fn commit(mut self: Box<Self>, replaced: Option<Vec<Entry>>) -> io::Result<()> {
        let replaced = replaced.iter().flatten();
        self.work.replaced = replaced.map(|it| url_of(&it.path).key.into()).collect();
        self.work.is_committed = true;
        // A write that seems to fail may have landed, so from here on nothing is undone.
        let claim = self.claim.take().expect("it is not yet committed");
        claim.store(self.work.clone())?;
        finish(&self.bucket, &self.folder, claim)
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let Some(claim) = self.claim.take() else {
            return;
        };
        let abort = |upload: Multipart| {
            let (bucket, ticket) = (self.bucket.clone(), upload.ticket());
            async move { ticket.await?.abort(&bucket).await }
        };
        let uploads = std::mem::take(&mut self.uploads).into_values();
        // Whatever this fails to remove, the next run does.
        let _ = wait_for_all(uploads.map(abort).collect()).and_then(|_| claim.release());
    }
}

pub(super) fn recover(bucket: &Bucket, folder: &Path) -> io::Result<()> {
    let Some(claim) = Claim::inherit(bucket, folder)? else {
        return Ok(());
    };
    let work = claim.work();
    if work.is_committed {
        return finish(bucket, folder, claim);
    }
    wait_for_all(
        work.uploads
            .into_iter()
            .map(|it| it.abort(bucket))
            .collect(),
    )?;
    claim.release()
}

fn finish(bucket: &Bucket, folder: &Path, claim: Claim) -> io::Result<()> {
    let (work, success) = (claim.work(), folder.join(SUCCESS));
    bucket.remove_keys(vec![key_of(&success)?])?;

    let uploads = work.uploads.iter().cloned();
    match wait_for_all(uploads.map(|it| it.complete(bucket, &work.owner)).collect()) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return claim.release().and(Err(expired(folder).into()));
        }
        result => drop(result?),
    }

    claim.store(work.clone())?;
    let new: HashSet<_> = work.uploads.iter().map(|it| &it.key).collect();
    let old = work.replaced.iter().filter(|it| !new.contains(it));
    let old: Vec<_> = old.map(|key| url_of(folder).with_key(key)).collect();
    bucket.remove_files(old.iter().map(PathBuf::as_path))?;
    // Each step that could harm another run's output first makes sure of the claim.
    claim.store(work.clone())?;
    bucket.put_empty(&success)?;
    claim.release()
}

fn expired(folder: &Path) -> Error {
    Error::failed(format!(
        "the output {0} was interrupted and cannot be finished, since the store has dropped its \
         uploads. Remove what is there with `mrwasm fs rm -r {0}`, and run the job again.",
        folder.display()
    ))
}
