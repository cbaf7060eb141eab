//! Multipart uploads. Nobody sees one until it is completed, which moves no data.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use mrwasm_model::Cancel;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as Key;
use object_store::{Attribute, Attributes, GetOptions, ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Answer, Bucket};
use crate::Upload;
use crate::network::{Pending, if_found, wait};

/// The metadata by which an object can be told to be a certain run's.
const OWNER: &str = "mrwasm-run";

/// An upload that anyone can complete or abort.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ticket {
    pub key: String,
    id: String,
    /// Their ETags, once all have been sent.
    parts: Vec<String>,
}

impl Ticket {
    fn key(&self) -> Key {
        Key::parse(&self.key).unwrap_or_default()
    }

    /// It is no error if the upload, which is `owner`'s, has been completed already.
    pub(super) fn complete(self, bucket: &Bucket, owner: &str) -> Answer<()> {
        let expected = attributes(owner);
        let head = bucket.ask(self.key(), |client, key| async move {
            let options = GetOptions::new().with_head(true);
            Ok(client.get_opts(&key, options).await?.attributes)
        });
        let completed = bucket.ask(self, |client, ticket| async move {
            let (key, parts) = (ticket.key(), ticket.parts.into_iter());
            let parts = parts.map(|content_id| PartId { content_id }).collect();
            client.complete_multipart(&key, &ticket.id, parts).await
        });
        Box::pin(async move {
            let Err(error) = completed.await else {
                return Ok(());
            };
            let is_ours = |found: Attributes| expected.iter().all(|(k, v)| found.get(k) == Some(v));
            match if_found(head.await)?.is_some_and(is_ours) {
                true => Ok(()),
                false => Err(error),
            }
        })
    }

    pub(super) fn abort(self, bucket: &Bucket) -> Answer<()> {
        let aborted = bucket.ask(self, |client, ticket| async move {
            client.abort_multipart(&ticket.key(), &ticket.id).await
        });
        aborted.map(|result| if_found(result).map(drop)).boxed()
    }
}

fn attributes(owner: &str) -> Attributes {
    Attributes::from_iter([(Attribute::Metadata(OWNER.into()), owner.to_string())])
}

pub(super) fn new_owner() -> String {
    format!("{:032x}", fastrand::u128(..))
}

/// Limits the bytes that are on their way. A small part takes little room, so many go at once.
#[derive(Clone)]
pub(super) struct Window(Arc<Semaphore>);

impl Window {
    const SLOTS_IN_A_PART: usize = 8;

    pub(super) fn new(parts: usize) -> Self {
        Self(Arc::new(Semaphore::new(parts * Self::SLOTS_IN_A_PART)))
    }

    fn enter(&self, part: &Bytes) -> io::Result<OwnedSemaphorePermit> {
        let slots = Self::SLOTS_IN_A_PART * part.len() / crate::part_bytes(0);
        let slots = slots.clamp(1, Self::SLOTS_IN_A_PART) as u32;
        let entered = self.0.clone().acquire_many_owned(slots);
        wait(entered.map(|it| it.map_err(io::Error::other)))
    }
}

/// An upload whose parts are being sent.
pub(super) struct Multipart {
    bucket: Bucket,
    window: Window,
    started: Shared<BoxFuture<'static, Result<Ticket, Arc<io::Error>>>>,
    parts: Vec<Pending<PartId>>,
}

impl Multipart {
    /// Nothing is sent until the first part is.
    pub(super) fn new(bucket: &Bucket, key: Key, owner: &str, window: &Window) -> Self {
        let subject = (key, attributes(owner));
        let started = bucket.ask(subject, |client, (key, attributes)| async move {
            Ok(Ticket {
                id: client
                    .create_multipart_opts(&key, attributes.into())
                    .await?,
                key: key.into(),
                parts: Vec::new(),
            })
        });
        Self {
            bucket: bucket.clone(),
            window: window.clone(),
            started: started.map(|it| it.map_err(Arc::new)).boxed().shared(),
            parts: Vec::new(),
        }
    }

    pub(super) fn has_parts(&self) -> bool {
        !self.parts.is_empty()
    }

    /// Has no parts yet, so it is good only for aborting.
    pub(super) fn ticket(&self) -> Answer<Ticket> {
        let unshare = |it: Arc<io::Error>| io::Error::new(it.kind(), it.to_string());
        self.started
            .clone()
            .map(move |it| it.map_err(unshare))
            .boxed()
    }

    pub(super) fn push(&mut self, part: Bytes) -> io::Result<()> {
        let room = self.window.enter(&part)?;
        let (bucket, ticket, index) = (self.bucket.clone(), self.ticket(), self.parts.len());
        self.parts.push(Pending::start(async move {
            let _room = room;
            let subject = (ticket.await?, index, part);
            let sent =
                bucket
                    .for_uploads()
                    .ask(subject, |client, (ticket, index, part)| async move {
                        let key = ticket.key();
                        client.put_part(&key, &ticket.id, index, part.into()).await
                    });
            sent.await
        }));
        Ok(())
    }

    /// Waits until every part has arrived.
    pub(super) fn seal(&mut self) -> io::Result<Ticket> {
        let mut ticket = wait(self.ticket())?;
        for part in self.parts.drain(..) {
            ticket.parts.push(part.wait(&Cancel::default())?.content_id);
        }
        Ok(ticket)
    }
}

/// A file on its own. One that has a single part is sent in a single request.
pub(super) struct NewObject {
    key: Key,
    owner: String,
    latest_part: Option<Bytes>,
    upload: Multipart,
    needs_abort: bool,
}

impl NewObject {
    const PARTS_AT_ONCE: usize = 4;

    pub(super) fn new(bucket: &Bucket, key: Key) -> Self {
        let (owner, window) = (new_owner(), Window::new(Self::PARTS_AT_ONCE));
        Self {
            upload: Multipart::new(bucket, key.clone(), &owner, &window),
            key,
            owner,
            latest_part: None,
            needs_abort: false,
        }
    }
}

impl Upload for NewObject {
    fn push(&mut self, part: Bytes) -> io::Result<()> {
        if let Some(earlier) = self.latest_part.replace(part) {
            self.needs_abort = true;
            self.upload.push(earlier)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        let (bucket, last_part) = (self.upload.bucket.clone(), self.latest_part.take());
        if !self.upload.has_parts() {
            let subject = (self.key.clone(), last_part.unwrap_or_default());
            return wait(bucket.ask(subject, |client, (key, bytes)| async move {
                client.put(&key, bytes.into()).await.map(drop)
            }));
        }
        self.upload.push(last_part.unwrap_or_default())?;
        wait(self.upload.seal()?.complete(&bucket, &self.owner))?;
        self.needs_abort = false;
        Ok(())
    }
}

impl Drop for NewObject {
    fn drop(&mut self) {
        self.upload.parts.clear();
        if self.needs_abort
            && let Ok(ticket) = wait(self.upload.ticket())
        {
            let _ = wait(ticket.abort(&self.upload.bucket));
        }
    }
}
