//! Expands a pattern one path component at a time, so that only folders that can match are read.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use globset::Glob;
use mrwasm_model::{Error, IoContext, Result};

use super::listing::is_hidden;

pub(super) fn is_pattern(text: &OsStr) -> bool {
    let bytes = text.as_encoded_bytes();
    bytes.iter().any(|byte| b"*?[{".contains(byte))
}

/// The paths that match, sorted. None lies inside another, so no file is reached twice.
pub(super) fn expand(pattern: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = vec![PathBuf::new()];
    for component in pattern.iter() {
        let mut next = Vec::new();
        for path in paths {
            if component == "**" {
                add_with_subfolders(path, &mut next)?;
            } else if path.join(component).symlink_metadata().is_ok() {
                next.push(path.join(component));
            } else if is_pattern(component) {
                add_matches(&path, component, &mut next)?;
            }
        }
        paths = next;
    }
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    for path in paths.iter_mut().filter(|path| **path == Path::new("")) {
        path.push(".");
    }
    Ok(paths)
}

fn add_matches(folder: &Path, pattern: &OsStr, matches: &mut Vec<PathBuf>) -> Result<()> {
    let glob = Glob::new(&pattern.to_string_lossy()).map_err(|error| {
        Error::usage(format!(
            "the input does not exist, and is not a valid glob: {error}"
        ))
    })?;
    let matcher = glob.compile_matcher();
    for name in names_in(folder)? {
        if matcher.is_match(&name) && (is_hidden(pattern) || !is_hidden(&name)) {
            matches.push(folder.join(name));
        }
    }
    Ok(())
}

fn add_with_subfolders(folder: PathBuf, folders: &mut Vec<PathBuf>) -> Result<()> {
    for name in names_in(&folder)? {
        let path = folder.join(&name);
        if !is_hidden(&name) && path.is_dir() && !path.is_symlink() {
            add_with_subfolders(path, folders)?;
        }
    }
    folders.push(folder);
    Ok(())
}

fn names_in(folder: &Path) -> Result<Vec<OsString>> {
    let folder = Path::new(".").join(folder);
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    fs::read_dir(&folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect())
        .cannot(|| format!("list {}", folder.display()))
}
