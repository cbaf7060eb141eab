//! Expands a pattern one path component at a time, so that only folders that can match are read.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use globset::Glob;
use mrwasm_model::{Error, IoContext, Result, Url};

use crate::{Entry, Store, store_of};

/// As in Hadoop: markers such as `_SUCCESS`, checksums and editors' files are not data.
pub fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'_' | b'.'))
}

pub fn is_pattern(text: &OsStr) -> bool {
    let bytes = text.as_encoded_bytes();
    bytes.iter().any(|byte| b"*?[{".contains(byte))
}

/// What is at `pattern` or else what matches it, sorted. None lies inside another, so no file is
/// reached twice.
pub fn expand(pattern: &Path) -> Result<Vec<Entry>> {
    let store = store_of(pattern)?;
    let reading = || format!("read {}", pattern.display());
    match store.stat(pattern).cannot(reading)? {
        Some(entry) => return Ok(vec![entry]),
        None if !is_pattern(pattern.as_os_str()) => return Ok(Vec::new()),
        None => {}
    }
    let (root, rest) = match Url::of(pattern) {
        Some(url) => (url.with_key(""), Path::new(url.key)),
        None => (PathBuf::new(), pattern),
    };
    let components: Vec<_> = rest.iter().collect();
    let mut matches = Vec::new();
    add_matches(&*store, root, &components, &mut matches).cannot(reading)?;
    matches.sort_by(|one, other| one.path.cmp(&other.path));
    matches.dedup_by(|later, earlier| later.path.starts_with(&earlier.path));
    Ok(matches)
}

fn add_matches(
    store: &dyn Store,
    path: PathBuf,
    components: &[&OsStr],
    matches: &mut Vec<Entry>,
) -> io::Result<()> {
    let Some((&component, rest)) = components.split_first() else {
        matches.extend(store.stat(&path)?);
        return Ok(());
    };
    if !is_pattern(component) {
        return add_matches(store, path.join(component), rest, matches);
    }
    let children = children(store, &path)?;
    // At the end it is as `*`, since a folder stands for all that is in it.
    if component == "**" && !rest.is_empty() {
        let is_entered = |it: &Entry| it.is_folder && !it.is_link && !is_hidden(name_of(it));
        for folder in children.into_iter().filter(is_entered) {
            add_matches(store, folder.path, components, matches)?;
        }
        return add_matches(store, path, rest, matches);
    }
    for child in matching(children, component)? {
        match rest {
            [] => matches.push(child),
            _ if child.is_folder => add_matches(store, child.path, rest, matches)?,
            _ => {}
        }
    }
    Ok(())
}

fn children(store: &dyn Store, path: &Path) -> io::Result<Vec<Entry>> {
    match store.stat(path)? {
        Some(Entry {
            is_folder: true, ..
        }) => store.list(path),
        _ => Ok(Vec::new()),
    }
}

/// A name that exists is taken as it is.
fn matching(mut entries: Vec<Entry>, pattern: &OsStr) -> Result<Vec<Entry>> {
    if let Some(exact) = entries.iter().position(|it| name_of(it) == pattern) {
        return Ok(vec![entries.swap_remove(exact)]);
    }
    let invalid = |error| {
        Error::usage(format!(
            "the path does not exist, and is not a valid glob: {error}"
        ))
    };
    let glob = Glob::new(&pattern.to_string_lossy()).map_err(invalid)?;
    let matcher = glob.compile_matcher();
    let is_match = |name| matcher.is_match(name) && (is_hidden(pattern) || !is_hidden(name));
    let found = entries.iter().filter(|it| is_match(name_of(it)));
    Ok(found.cloned().collect())
}

fn name_of(entry: &Entry) -> &OsStr {
    entry.path.file_name().unwrap_or_default()
}
