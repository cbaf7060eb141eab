//! Which files hold data, for a job or a command that reads folders.

use std::collections::BTreeSet;
use std::path::Path;

use mrwasm_model::{Error, IoContext, Result, Url};

use crate::s3::CLAIM;
use crate::{Entry, SUCCESS, is_hidden, store_of};

/// The files among `named`, and those in its folders that are not hidden. Fails if any is part of
/// an output that is half committed.
pub fn data_files(named: &[Entry]) -> Result<Vec<Entry>> {
    let parts = named.iter().filter(|it| is_remote_part(&it.path));
    let outputs: BTreeSet<_> = parts.flat_map(|it| it.path.parent()).collect();
    outputs.into_iter().try_for_each(check_finished)?;
    let mut files = Vec::new();
    for entry in named {
        match entry.is_folder {
            true => files.extend(files_in(&entry.path)?),
            false => files.push(entry.clone()),
        }
    }
    Ok(files)
}

fn is_remote_part(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    Url::of(path).is_some() && name.as_encoded_bytes().starts_with(b"part-")
}

fn check_finished(folder: &Path) -> Result<()> {
    let store = store_of(folder)?;
    // Keys that cannot list are refused, rather than told that there is nothing.
    let has = |name| matches!(store.stat(&folder.join(name)), Ok(Some(_)));
    match has(CLAIM) && !has(SUCCESS) {
        true => Err(unfinished(folder)),
        false => Ok(()),
    }
}

fn files_in(root: &Path) -> Result<Vec<Entry>> {
    let entries = store_of(root)?.walk(root);
    let entries = entries.cannot(|| format!("list {}", root.display()))?;
    let is_data = |entry: &Entry| {
        let inside = entry.path.strip_prefix(root).unwrap_or(&entry.path);
        !entry.is_folder && !inside.iter().any(is_hidden)
    };
    let claims = entries.iter().filter(|it| it.path.ends_with(CLAIM));
    for folder in claims.flat_map(|it| it.path.parent()) {
        let mut inside = entries.iter().filter(|it| it.path.starts_with(folder));
        let has_success = inside.clone().any(|it| it.path == folder.join(SUCCESS));
        if !has_success && inside.any(is_data) {
            return Err(unfinished(folder));
        }
    }
    Ok(entries.into_iter().filter(is_data).collect())
}

fn unfinished(folder: &Path) -> Error {
    Error::failed(format!(
        "{} is an output that a job has not finished writing. Wait for that job or, if it was \
         interrupted, run it again.",
        folder.display()
    ))
}
