//! S3, and stores that speak its protocol.

mod claim;
mod errors;
mod publication;
mod settings;
mod upload;

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use mrwasm_model::{Error, Result, Url};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path as Key;
use object_store::{GetOptions, ListResult, ObjectMeta, ObjectStore, ObjectStoreExt};

use crate::network::{Patience, if_found, wait};
use crate::store::url_of;
use crate::{Entry, FOLDER_MARK, Publication, Remote, Store, Upload};

pub use claim::CLAIM;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub(crate) struct Bucket {
    client: AmazonS3,
    /// The time that an answer may take includes the time to send the request.
    uploader: AmazonS3,
    patience: Patience,
}

type Answer<T> = BoxFuture<'static, io::Result<T>>;

impl Bucket {
    pub(crate) fn new(url: Url<'_>) -> Result<Self> {
        if url.authority.is_empty() {
            return Err(Error::usage("an S3 path is s3://BUCKET/KEY."));
        }
        Ok(Self {
            client: settings::client(url.authority, ANSWER_TIMEOUT)?,
            uploader: settings::client(url.authority, UPLOAD_TIMEOUT)?,
            patience: Patience::default(),
        })
    }

    /// Makes a request about `subject`, as many times as it takes.
    fn ask<S, T, F>(&self, subject: S, request: fn(AmazonS3, S) -> F) -> Answer<T>
    where
        S: Clone + Send + Sync + 'static,
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let (client, patience) = (self.client.clone(), self.patience.clone());
        let once = move || request(client.clone(), subject.clone());
        let explained = move || once().map(|result| result.map_err(errors::explain));
        async move { patience.keep_trying(explained).await }.boxed()
    }

    fn for_uploads(&self) -> Self {
        Self {
            client: self.uploader.clone(),
            ..self.clone()
        }
    }

    /// A page can be empty and yet not be the last, as after many removals.
    fn has_objects_in(&self, folder: &Path) -> io::Result<bool> {
        let mut options = PaginatedListOptions {
            max_keys: Some(1),
            ..PaginatedListOptions::default()
        };
        loop {
            let page;
            (page, options.page_token) = self.page(folder, options.clone())?;
            if !page.objects.is_empty() || options.page_token.is_none() {
                return Ok(!page.objects.is_empty());
            }
        }
    }

    fn page(&self, folder: &Path, options: PaginatedListOptions) -> io::Result<Page> {
        let prefix = Some(url_of(folder).key).filter(|it| !it.is_empty());
        let subject = (prefix.map(|it| format!("{it}/")), options);
        let page = wait(self.ask(subject, |client, (prefix, options)| async move {
            client.list_paginated(prefix.as_deref(), options).await
        }))?;
        Ok((page.result, page.page_token))
    }

    fn list_pages(&self, folder: &Path, delimiter: Option<&'static str>) -> io::Result<Vec<Entry>> {
        let (url, mut entries) = (url_of(folder), Vec::new());
        let mut options = PaginatedListOptions {
            delimiter: delimiter.map(Into::into),
            ..PaginatedListOptions::default()
        };
        loop {
            let page;
            (page, options.page_token) = self.page(folder, options.clone())?;
            let folders = page.common_prefixes.iter();
            entries.extend(folders.map(|it| Entry::folder(url.with_key(it.as_ref()))));
            entries.extend(page.objects.into_iter().map(|it| describe(url, it)));
            if options.page_token.is_none() {
                return Ok(without_folder_marks(entries, folder));
            }
        }
    }

    fn put_empty(&self, path: &Path) -> io::Result<()> {
        wait(self.ask(key_of(path)?, |client, key| async move {
            client.put(&key, Bytes::new().into()).await.map(drop)
        }))
    }

    fn remove_keys(&self, keys: Vec<Key>) -> io::Result<()> {
        wait(self.ask(keys, |client, keys| {
            let removed = client.delete_stream(stream::iter(keys).map(Ok).boxed());
            removed.try_for_each(|_| async { Ok(()) })
        }))
    }
}

/// With the token for the next.
type Page = (ListResult, Option<String>);

fn key_of(path: &Path) -> io::Result<Key> {
    Key::parse(url_of(path).key).map_err(|error| io::Error::new(ErrorKind::InvalidInput, error))
}

fn describe(bucket: Url<'_>, object: ObjectMeta) -> Entry {
    Entry {
        path: bucket.with_key(object.location.as_ref()),
        is_folder: false,
        is_link: false,
        len: object.size,
        modified: Some(object.last_modified.into()),
        version: version_of(&object),
    }
}

/// Not every store quotes an ETag in a listing, or has them at all.
fn version_of(object: &ObjectMeta) -> String {
    match &object.e_tag {
        Some(e_tag) => e_tag.trim_matches('"').to_string(),
        None => object.last_modified.timestamp().to_string(),
    }
}

/// Other tools mark a folder with an empty object whose key ends in a slash. The client drops the
/// slash, so such an object looks like a file with others beneath it.
fn without_folder_marks(mut entries: Vec<Entry>, folder: &Path) -> Vec<Entry> {
    entries.retain(|it| it.path != folder);
    entries.sort_by(|one, other| other.path.cmp(&one.path));
    entries.dedup_by(|it, next| !it.is_folder && it.len == 0 && next.path.starts_with(&it.path));
    entries.reverse();
    entries
}

impl Store for Bucket {
    fn stat(&self, path: &Path) -> io::Result<Option<Entry>> {
        let key = key_of(path)?;
        let is_root = key.is_root();
        let head = self.ask(key, |client, key| async move { client.head(&key).await });
        let object = if is_root { None } else { if_found(wait(head))? };
        if object.as_ref().is_none_or(|it| it.size == 0) {
            // Keys that may read a file need not be able to list.
            match self.has_objects_in(path) {
                Ok(has_objects) if is_root || has_objects => {
                    return Ok(Some(Entry::folder(path.into())));
                }
                Err(error) if object.is_none() => return Err(error),
                _ => {}
            }
        }
        Ok(object.map(|it| describe(url_of(path), it)))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = self.list_pages(folder, Some("/"))?;
        entries.retain(|it| !it.path.ends_with(FOLDER_MARK));
        Ok(entries)
    }

    fn walk(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        self.list_pages(folder, None)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn Upload>> {
        Ok(Box::new(upload::NewObject::new(self, key_of(path)?)))
    }

    fn make_folder(&self, path: &Path) -> io::Result<()> {
        match self.stat(path)? {
            Some(entry) if entry.is_folder => Ok(()),
            Some(_) => Err(ErrorKind::AlreadyExists.into()),
            None => self.put_empty(&path.join(FOLDER_MARK)),
        }
    }

    fn remove(&self, entry: &Entry) -> io::Result<()> {
        let files = match entry.is_folder {
            true => self.walk(&entry.path)?,
            false => vec![entry.clone()],
        };
        self.remove_files(files.iter().map(|it| &*it.path))
    }

    fn rename(&self, _: &Path, _: &Path) -> io::Result<bool> {
        Ok(false)
    }
}

impl Bucket {
    /// Markers go first, so that what is left after an interruption is not taken for whole.
    fn remove_files<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> io::Result<()> {
        let (markers, others): (Vec<_>, Vec<_>) =
            paths.partition(|it| it.ends_with(crate::SUCCESS));
        for paths in [markers, others] {
            self.remove_keys(paths.into_iter().map(key_of).collect::<io::Result<_>>()?)?;
        }
        Ok(())
    }
}

impl Remote for Bucket {
    fn fetch(&self, file: &Entry, range: Range<u64>) -> BoxFuture<'static, io::Result<Bytes>> {
        let (bucket, file) = (self.clone(), file.clone());
        let len = range.end - range.start;
        let options = GetOptions {
            range: Some(range.into()),
            ..GetOptions::default()
        };
        Box::pin(async move {
            let subject = (key_of(&file.path)?, options);
            let fetched = bucket.ask(subject, |client, (key, options)| async move {
                let object = client.get_opts(&key, options).await?;
                Ok((version_of(&object.meta), object.bytes().await?))
            });
            match fetched.await {
                Ok((version, bytes)) if version == file.version && bytes.len() as u64 == len => {
                    Ok(bytes)
                }
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
                _ => Err(file.changed().into()),
            }
        })
    }

    /// Only the keys that the claim lists are removed, so there is nothing to check.
    fn recover(&self, folder: &Path, _: &dyn Fn() -> Result<()>) -> io::Result<()> {
        publication::recover(self, folder)
    }

    fn publication(&self, folder: &Path, parts_at_once: usize) -> io::Result<Box<dyn Publication>> {
        let output = publication::Output::begin(self, folder, parts_at_once)?;
        Ok(Box::new(output))
    }
}
