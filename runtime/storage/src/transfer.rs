//! Copies and moves files and folders, within a store or between two.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use mrwasm_model::{Cancel, IoContext, Result, Url};
use parking_lot::Mutex;

use crate::{Download, Entry, SUCCESS, Upload, local, part_bytes, remote, store_of};

/// The hidden file that stands for an empty folder in a store that has no folders.
pub const FOLDER_MARK: &str = ".mrwasm-folder";
const FILES_AT_ONCE: usize = 8;

pub fn open(file: &Entry, cancel: &Cancel) -> Result<Box<dyn Read + Send>> {
    let Some(store) = remote(&file.path)? else {
        let local = File::open(&file.path).cannot(|| format!("read {}", file.path.display()))?;
        return Ok(Box::new(local));
    };
    let download = Download::start(store, file, 0..file.len, Download::MOST_MEMORY, cancel);
    Ok(Box::new(download))
}

/// Writes all of `source` as the file `to`, which appears only once it is whole.
pub fn copy_from(source: impl Read, to: &Path, cancel: &Cancel) -> io::Result<()> {
    send(source, store_of(to)?.create(to)?, cancel)
}

fn copy_file(from: &Entry, to: &Path, cancel: &Cancel) -> io::Result<()> {
    let source = open(from, cancel)?;
    let upload = match Url::of(&from.path).or(Url::of(to)) {
        // The copy of a private file is private.
        None => local::new_file(to, from.path.metadata()?.permissions())?,
        Some(_) => store_of(to)?.create(to)?,
    };
    send(source, upload, cancel)
}

fn send(mut source: impl Read, mut upload: Box<dyn Upload>, cancel: &Cancel) -> io::Result<()> {
    for parts in 0.. {
        cancel.check()?;
        let mut part = Vec::new();
        let wanted = part_bytes(parts);
        let read = (&mut source).take(wanted as u64).read_to_end(&mut part)?;
        if read > 0 {
            upload.push(part.into())?;
        }
        if read < wanted {
            break;
        }
    }
    upload.finish()
}

/// `to` is the copy's own path.
pub fn copy(from: &Entry, to: &Path, cancel: &Cancel) -> Result<()> {
    if !from.is_folder {
        let copied = copy_file(from, to, cancel);
        return copied.cannot(|| format!("copy {} to {}", from.path.display(), to.display()));
    }
    let listed = store_of(&from.path)?.walk(&from.path);
    let entries = listed.cannot(|| format!("list {}", from.path.display()))?;
    let (store, making) = (store_of(to)?, || format!("make {}", to.display()));
    if entries.is_empty() {
        return store.make_folder(to).cannot(making);
    }
    let followers = entries.iter().skip(1).map(Some).chain([None]);
    let is_leaf = |(it, next): &(&Entry, Option<&Entry>)| {
        !it.is_folder || next.is_none_or(|next| !next.path.starts_with(&it.path))
    };
    let leaves = entries.iter().zip(followers).filter(is_leaf).map(|it| it.0);
    let copy_leaf = |leaf: &Entry| {
        let to = to.join(leaf.path.strip_prefix(&from.path).expect("it is inside"));
        match leaf.is_folder {
            true => store.make_folder(&to).cannot(making),
            false if leaf.path.ends_with(FOLDER_MARK) => {
                let folder = to.parent().expect("it is inside");
                store.make_folder(folder).cannot(making)
            }
            false => copy(leaf, &to, cancel),
        }
    };
    // So that a copy that is cut short is never taken for a job's whole output.
    let (markers, others): (Vec<_>, Vec<_>) = leaves.partition(|it| it.path.ends_with(SUCCESS));
    side_by_side(others, copy_leaf)?;
    side_by_side(markers, copy_leaf)
}

/// Where it has to copy, it removes the original only once the copy is whole.
pub fn rename(from: &Entry, to: &Path, cancel: &Cancel) -> Result<()> {
    let moving = || format!("move {} to {}", from.path.display(), to.display());
    let is_one_store = match (remote(&from.path)?, remote(to)?) {
        (Some(one), Some(other)) => Arc::ptr_eq(&one, &other),
        (one, other) => one.is_none() && other.is_none(),
    };
    let store = store_of(&from.path)?;
    if is_one_store && store.rename(&from.path, to).cannot(moving)? {
        return Ok(());
    }
    let snapshot = || match from.is_folder {
        true => store.walk(&from.path),
        false => store.stat(&from.path).map(Vec::from_iter),
    };
    let before = snapshot().cannot(moving)?;
    copy(from, to, cancel)?;
    if snapshot().cannot(moving)? != before {
        return Err(from.changed());
    }
    store.remove(from).cannot(moving)
}

fn side_by_side(entries: Vec<&Entry>, work: impl Fn(&Entry) -> Result<()> + Sync) -> Result<()> {
    let threads = entries.len().min(FILES_AT_ONCE);
    let queue = Mutex::new(entries.into_iter());
    let serve = || {
        let mut entries = std::iter::from_fn(|| queue.lock().next());
        let outcome = entries.try_for_each(&work);
        outcome.inspect_err(|_| *queue.lock() = Default::default())
    };
    thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|_| scope.spawn(serve)).collect();
        let mut outcomes = running.into_iter().map(|it| it.join());
        outcomes.try_for_each(|it| it.expect("copying does not panic"))
    })
}
