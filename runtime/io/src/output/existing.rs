//! What may already be at the output's path, and which of it a job may remove.

use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};

use mrwasm_model::{Error, ErrorKind, IoContext, Result};
use walkdir::WalkDir;

use super::folder::{BAD_RECORDS, SUCCESS};
use crate::codec;

/// Checks on an output's path, to make before a job starts.
pub struct OutputCheck<'a> {
    shown: &'a Path,
    resolved: PathBuf,
    overwrite: bool,
}

impl<'a> OutputCheck<'a> {
    pub fn new(output: &'a Path, overwrite: bool) -> Result<Self> {
        Ok(Self {
            shown: output,
            resolved: resolve(output)?,
            overwrite,
        })
    }

    /// Nothing is there, or only what may be replaced.
    pub fn is_free(&self) -> Result<()> {
        check_replaceable(&self.resolved, self.shown, self.overwrite)
            .map_err(|error| error.with_kind(ErrorKind::Usage))
    }

    pub fn is_apart_from(&self, input: &Path) -> Result<()> {
        let real_input = resolve(input)?;
        if real_input.starts_with(&self.resolved) || self.resolved.starts_with(&real_input) {
            return Err(Error::usage(format!(
                "the output {} overlaps the input {}: one is inside the other. Choose an \
                 --output that is apart from every input.",
                self.shown.display(),
                input.display()
            )));
        }
        Ok(())
    }
}

/// The absolute path with links followed, although its last components may not exist.
pub(super) fn resolve(path: &Path) -> Result<PathBuf> {
    if let Ok(resolved) = path.canonicalize() {
        return Ok(resolved);
    }
    let absolute = std::path::absolute(path).cannot(|| format!("use the path {path:?}"))?;
    let mut resolved = PathBuf::new();
    for component in absolute.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

/// Succeeds if nothing is at `path`, or if it is an earlier job's output and may be overwritten.
pub(super) fn check_replaceable(path: &Path, shown: &Path, overwrite: bool) -> Result<()> {
    let Ok(metadata) = path.symlink_metadata() else {
        return Ok(());
    };
    let output = shown.display();
    if !overwrite {
        return Err(Error::failed(format!(
            "the output {output} already exists. Choose another --output, or pass --overwrite \
             to replace an earlier job's output."
        )));
    }
    if !metadata.is_dir() {
        return Err(Error::failed(format!(
            "the output {output} is not a folder, and --overwrite only replaces a job's output \
             folder. Choose another --output, or remove it."
        )));
    }
    let is_job_output = path.join(SUCCESS).is_file();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let entry = entry.cannot(|| format!("list {output}"))?;
        if !(entry.file_type().is_dir() || is_job_output && is_job_file(&entry)) {
            let inside = entry.path().strip_prefix(path).unwrap_or(entry.path());
            return Err(Error::failed(format!(
                "--overwrite would remove {}, which no job wrote. Move it away, or choose \
                 another --output.",
                shown.join(inside).display()
            )));
        }
    }
    Ok(())
}

/// Removes a job's files and the folders that this empties. Anything else stays where it is.
pub(super) fn remove_job_files(folder: &Path) {
    for entry in WalkDir::new(folder)
        .contents_first(true)
        .into_iter()
        .flatten()
    {
        // What cannot be removed now is tried again by the next run.
        if entry.file_type().is_dir() {
            let _ = fs::remove_dir(entry.path());
        } else if is_job_file(&entry) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn is_job_file(entry: &walkdir::DirEntry) -> bool {
    let name = entry.file_name();
    entry.file_type().is_file() && (name == SUCCESS || name == BAD_RECORDS || is_part_name(name))
}

fn is_part_name(name: &OsStr) -> bool {
    let name = Path::new(name);
    let stem = codec::of_file(name).and(name.file_stem());
    let number = match stem
        .unwrap_or(name.as_os_str())
        .as_encoded_bytes()
        .strip_prefix(b"part-")
    {
        Some([b'm' | b'r', b'-', number @ ..] | number) => number,
        None => return false,
    };
    number.len() == 5 && number.iter().all(u8::is_ascii_digit)
}
