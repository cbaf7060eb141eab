//! What `mrwasm fs` does. Every path can be local or a URL, and every source can be a glob.

mod merge;
mod print;

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use mrwasm_model::{Cancel, Error, IoContext, Result, Url};
use mrwasm_storage::{resolve, store_of};

use crate::codec;

pub use merge::merge;
pub use mrwasm_storage::Entry;
pub use print::print;

#[derive(Clone, Copy)]
pub struct Transfer {
    pub is_move: bool,
    /// Replaces a file that is in the way, but never a folder.
    pub force: bool,
}

fn matches(pattern: &Path) -> Result<Vec<Entry>> {
    let found = Some(mrwasm_storage::expand(pattern)?).filter(|it| !it.is_empty());
    found.ok_or_else(|| Error::failed(format!("there is nothing at {}.", pattern.display())))
}

fn all_matches(patterns: &[PathBuf]) -> Result<Vec<Entry>> {
    let found: Result<Vec<_>> = patterns.iter().map(|it| matches(it)).collect();
    Ok(found?.concat())
}

fn stat(path: &Path) -> Result<Option<Entry>> {
    store_of(path)?
        .stat(path)
        .cannot(|| format!("read {}", path.display()))
}

/// A file is its own content.
fn contents(entry: &Entry, recursive: bool) -> Result<Vec<Entry>> {
    let store = store_of(&entry.path)?;
    let listed = match (entry.is_folder, recursive) {
        (false, _) => Ok(vec![entry.clone()]),
        (true, false) => store.list(&entry.path),
        (true, true) => store.walk(&entry.path),
    };
    listed.cannot(|| format!("list {}", entry.path.display()))
}

pub fn list(patterns: &[PathBuf], recursive: bool) -> Result<Vec<Entry>> {
    let listed = all_matches(patterns)?
        .into_iter()
        .map(|it| contents(&it, recursive));
    Ok(listed.collect::<Result<Vec<_>>>()?.concat())
}

/// Each entry's length is that of all the files beneath it.
pub fn usage(patterns: &[PathBuf], summarize: bool) -> Result<Vec<Entry>> {
    let mut entries = match summarize {
        true => all_matches(patterns)?,
        false => list(patterns, false)?,
    };
    for entry in &mut entries {
        entry.len = contents(entry, true)?.iter().map(|it| it.len).sum();
    }
    Ok(entries)
}

pub fn make_folder(path: &Path) -> Result<()> {
    store_of(path)?
        .make_folder(path)
        .cannot(|| format!("make {}", path.display()))
}

/// Checks every path before it removes any.
pub fn remove(patterns: &[PathBuf], recursive: bool) -> Result<()> {
    let entries = all_matches(patterns)?;
    for entry in entries.iter().filter(|it| it.is_folder && !it.is_link) {
        let shown = entry.path.display();
        if !recursive {
            return Err(Error::usage(format!(
                "{shown} is a folder. Pass -r to remove it."
            )));
        }
        name_of(entry)
            .map_err(|_| Error::usage(format!("{shown} cannot be removed as a whole.")))?;
    }
    for entry in entries {
        let removed = store_of(&entry.path)?.remove(&entry);
        removed.cannot(|| format!("remove {}", entry.path.display()))?;
    }
    Ok(())
}

/// A root has none, and nor has `.` or `..`.
fn name_of(entry: &Entry) -> Result<&Path> {
    let is_root = Url::of(&entry.path).is_some_and(|it| it.key.is_empty());
    let name = entry.path.file_name().filter(|_| !is_root).map(Path::new);
    name.ok_or_else(|| {
        let shown = entry.path.display();
        Error::usage(format!(
            "{shown} has no name of its own. Use a glob for what is in it."
        ))
    })
}

/// `to` is a folder to put them in if it is one, if it ends in a slash, or if there are several.
pub fn transfer(patterns: &[PathBuf], to: &Path, how: Transfer, cancel: &Cancel) -> Result<()> {
    if matches!(patterns, [only] if only == Path::new("-")) && !how.is_move {
        return write_file(io::stdin(), to, how.force, cancel);
    }
    let sources = all_matches(patterns)?;
    let is_folder = sources.len() > 1
        || to.as_os_str().as_encoded_bytes().ends_with(b"/")
        || stat(to)?.is_some_and(|it| it.is_folder);
    let (mut targets, mut taken) = (Vec::new(), HashSet::new());
    for source in &sources {
        let target = match is_folder {
            true => to.join(name_of(source)?),
            false => to.to_path_buf(),
        };
        let (from, shown) = (source.path.display(), target.display());
        if resolve(&target)?.starts_with(resolve(&source.path)?) {
            return Err(Error::usage(format!("{shown} is {from}, or is inside it.")));
        }
        if !taken.insert(target.clone()) {
            return Err(Error::usage(format!("two of them would become {shown}.")));
        }
        check_free(&target, how.force && !source.is_folder)?;
        targets.push(target);
    }
    let act = if how.is_move {
        mrwasm_storage::rename
    } else {
        mrwasm_storage::copy
    };
    let mut pairs = sources.iter().zip(&targets);
    pairs.try_for_each(|(source, target)| act(source, target, cancel))
}

fn check_free(path: &Path, may_replace_file: bool) -> Result<()> {
    let advice = match stat(path)? {
        Some(entry) if entry.is_folder => "Remove it first, or choose another name.",
        Some(_) if !may_replace_file => "Pass -f to replace a file with a file.",
        _ => return Ok(()),
    };
    Err(Error::usage(format!(
        "{} already exists. {advice}",
        path.display()
    )))
}

fn write_file(content: impl Read, to: &Path, force: bool, cancel: &Cancel) -> Result<()> {
    check_free(to, force)?;
    mrwasm_storage::copy_from(content, to, cancel).cannot(|| format!("write {}", to.display()))
}

/// A folder stands for the files that a job would read from it.
fn data_files(patterns: &[PathBuf]) -> Result<Vec<Entry>> {
    mrwasm_storage::data_files(&all_matches(patterns)?)
}

fn open(file: &Entry, decompress: bool, cancel: &Cancel) -> Result<Box<dyn Read + Send>> {
    let bytes = mrwasm_storage::open(file, cancel)?;
    match decompress {
        true => codec::decompressed(&file.path, bytes).cannot(|| reading(file)),
        false => Ok(bytes),
    }
}

fn reading(file: &Entry) -> String {
    format!("read {}", file.path.display())
}

fn has_suffix(path: &Path, suffixes: &[&str]) -> bool {
    let suffix = codec::inner_name(path).extension().unwrap_or_default();
    suffixes.iter().any(|it| suffix.eq_ignore_ascii_case(it))
}
