//! The object by which one run at a time owns an output folder.
//!
//! It is made by a conditional put, and its holder rewrites it every second, each time on the
//! condition that nobody else has. One that stops changing is a dead run's, and can be taken over.
//! No clocks are compared.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytes::Bytes;
use mrwasm_model::Error;
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::upload::Ticket;
use super::{Bucket, key_of};
use crate::network::{if_found, wait};

/// The name of the object, in the output folder.
pub const CLAIM: &str = "_mrwasm-claim";
const FORMAT_VERSION: u32 = 1;
const HEARTBEAT: Duration = Duration::from_secs(1);
const BEATS_MISSED_BY_THE_DEAD: u32 = 10;

/// All that another run needs to finish or undo this one's work.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Work {
    /// Whose uploads these are.
    pub owner: String,
    pub uploads: Vec<Ticket>,
    /// Whether the uploads are whole, and are to be shown.
    pub is_committed: bool,
    /// The keys of the earlier output.
    pub replaced: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Content {
    version: u32,
    holder: u64,
    /// Makes each write differ from every other.
    nonce: u64,
    work: Work,
}

struct Held {
    bucket: Bucket,
    key: Key,
    holder: u64,
    work: Work,
    /// `None` before the first write.
    e_tag: Option<String>,
}

pub(super) struct Claim {
    held: Arc<Mutex<Held>>,
    /// Dropping the sender stops the thread.
    heart: (mpsc::Sender<()>, JoinHandle<()>),
}

impl Claim {
    /// Fails if there is one already.
    pub(super) fn make(bucket: &Bucket, folder: &Path, work: Work) -> io::Result<Self> {
        Self::hold(bucket, folder, work, None)
    }

    /// Returns a dead run's claim, if there is one. Fails if there is a living run's.
    pub(super) fn inherit(bucket: &Bucket, folder: &Path) -> io::Result<Option<Self>> {
        let key = key_of(&folder.join(CLAIM))?;
        let Some((e_tag, bytes)) = read(bucket, &key)? else {
            return Ok(None);
        };
        for _ in 0..4 * BEATS_MISSED_BY_THE_DEAD {
            thread::sleep(HEARTBEAT / 4);
            match read(bucket, &key)? {
                Some((_, latest)) if latest == bytes => {}
                Some(_) => return Err(taken(folder)),
                None => return Ok(None),
            }
        }
        let content = serde_json::from_slice::<Content>(&bytes).ok();
        let Some(content) = content.filter(|it| it.version == FORMAT_VERSION) else {
            let why = format!("its {CLAIM} is damaged, or is from a later version of mrwasm");
            return Err(io::Error::new(ErrorKind::InvalidData, why));
        };
        Self::hold(bucket, folder, content.work, e_tag).map(Some)
    }

    fn hold(bucket: &Bucket, folder: &Path, work: Work, e_tag: Option<String>) -> io::Result<Self> {
        let mut held = Held {
            bucket: bucket.clone(),
            key: key_of(&folder.join(CLAIM))?,
            holder: fastrand::u64(..),
            work,
            e_tag,
        };
        held.write().map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => taken(folder),
            _ => error,
        })?;
        let held = Arc::new(Mutex::new(held));
        let (beating, (stop, stopped)) = (held.clone(), mpsc::channel());
        let heart = thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(mpsc::RecvTimeoutError::Timeout) {
                // If the claim is lost, the commit's own write will say so.
                let _ = beating.lock().write();
            }
        })?;
        let heart = (stop, heart);
        Ok(Self { held, heart })
    }

    pub(super) fn work(&self) -> Work {
        self.held.lock().work.clone()
    }

    /// The next heartbeat stores it.
    pub(super) fn note(&self, upload: Ticket) {
        self.held.lock().work.uploads.push(upload);
    }

    /// Stores the work now, and fails if another run has taken the claim.
    pub(super) fn store(&self, work: Work) -> io::Result<()> {
        let mut held = self.held.lock();
        held.work = work;
        held.write()
    }

    pub(super) fn release(self) -> io::Result<()> {
        let (stop, heart) = self.heart;
        drop(stop);
        heart.join().expect("the heartbeat does not panic");
        let mut held = self.held.lock();
        // A removal cannot be conditional, so this is what shows that the claim is still ours.
        held.write()?;
        held.bucket.remove_keys(vec![held.key.clone()])
    }
}

impl Held {
    fn write(&mut self) -> io::Result<()> {
        loop {
            match self.put() {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => self.catch_up()?,
                result => return result,
            }
        }
    }

    /// A put whose answer was lost may have landed, so a claim that has changed can still be ours.
    fn catch_up(&mut self) -> io::Result<()> {
        let is_ours = |bytes: &[u8]| {
            serde_json::from_slice::<Content>(bytes).is_ok_and(|it| it.holder == self.holder)
        };
        match read(&self.bucket, &self.key)? {
            Some((e_tag, bytes)) if is_ours(&bytes) && e_tag != self.e_tag => {
                self.e_tag = e_tag;
                Ok(())
            }
            _ => Err(io::Error::new(
                ErrorKind::AlreadyExists,
                "another job has taken it over",
            )),
        }
    }

    fn put(&mut self) -> io::Result<()> {
        let content = Content {
            version: FORMAT_VERSION,
            holder: self.holder,
            nonce: fastrand::u64(..),
            work: self.work.clone(),
        };
        let bytes = Bytes::from(serde_json::to_vec(&content)?);
        let mode = match self.e_tag.clone() {
            None => PutMode::Create,
            e_tag => PutMode::Update(UpdateVersion {
                e_tag,
                version: None,
            }),
        };
        let subject = (self.key.clone(), bytes, mode);
        let put = self
            .bucket
            .ask(subject, |client, (key, bytes, mode)| async move {
                client.put_opts(&key, bytes.into(), mode.into()).await
            });
        self.e_tag = wait(put)?.e_tag;
        Ok(())
    }
}

/// Its ETag and its content.
fn read(bucket: &Bucket, key: &Key) -> io::Result<Option<(Option<String>, Bytes)>> {
    if_found(wait(bucket.ask(key.clone(), |client, key| async move {
        let object = client.get(&key).await?;
        Ok((object.meta.e_tag.clone(), object.bytes().await?))
    })))
}

fn taken(folder: &Path) -> io::Error {
    let folder = folder.display();
    Error::usage(format!(
        "another job is writing to {folder}. Wait for it, or choose another --output."
    ))
    .into()
}
