//! What may already be at the output's path, and which of it a job may remove.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use mrwasm_model::{Error, ErrorKind, IoContext, Result, Url};
use mrwasm_storage::{CLAIM, Entry, FOLDER_MARK, Remote, SUCCESS, Store, resolve};
use walkdir::WalkDir;

use super::folder::BAD_RECORDS;
use super::names::is_part_name;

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

    /// Nothing is there, or only what may be replaced. This first finishes any commit that a run
    /// left half done.
    pub fn is_free(&self) -> Result<()> {
        let checked = match mrwasm_storage::remote(self.shown)? {
            Some(store) => self.check_remote(&*store),
            None => check_replaceable(&self.resolved, self.shown, self.overwrite),
        };
        checked.map_err(|error| error.with_kind(ErrorKind::Usage))
    }

    fn check_remote(&self, store: &dyn Remote) -> Result<()> {
        let (path, shown) = (self.shown, self.shown.display());
        if Url::of(path).is_some_and(|it| it.key.is_empty()) {
            return Err(Error::usage(format!(
                "the output must be a folder inside {shown}, not all of it."
            )));
        }
        store
            .recover(path, &|| replaceable_files(store, path, true).map(drop))
            .cannot(|| format!("write the output {shown}"))?;
        replaceable_files(store, path, self.overwrite).map(drop)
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

/// Succeeds if nothing is at `path`, or if it is an earlier job's output and may be overwritten.
pub(super) fn check_replaceable(path: &Path, shown: &Path, overwrite: bool) -> Result<()> {
    let Ok(metadata) = path.symlink_metadata() else {
        return Ok(());
    };
    check_folder(shown, metadata.is_dir(), overwrite)?;
    let is_job_output = path.join(SUCCESS).is_file();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let entry = entry.cannot(|| format!("list {}", shown.display()))?;
        if !(entry.file_type().is_dir() || is_job_output && is_job_file(&entry)) {
            let inside = entry.path().strip_prefix(path).unwrap_or(entry.path());
            return Err(foreign(&shown.join(inside)));
        }
    }
    Ok(())
}

/// Likewise for a remote path. Returns the files that are there, or `None` if nothing is.
pub(super) fn replaceable_files(
    store: &dyn Store,
    path: &Path,
    overwrite: bool,
) -> Result<Option<Vec<Entry>>> {
    let listing = || format!("list {}", path.display());
    let Some(found) = store.stat(path).cannot(listing)? else {
        return Ok(None);
    };
    let mut files = match found.is_folder {
        true => store.walk(path).cannot(listing)?,
        false => Vec::new(),
    };
    let has_claim = files
        .extract_if(.., |it| it.path == path.join(CLAIM))
        .count()
        > 0;
    if has_claim && files.is_empty() {
        return Ok(None);
    }
    check_folder(path, found.is_folder, overwrite)?;
    files.retain(|it| !it.is_folder);
    let is_job_output = files.iter().any(|it| it.path == path.join(SUCCESS));
    let may_go = |name: &OsStr| name == FOLDER_MARK || is_job_output && is_job_name(name);
    match files
        .iter()
        .find(|it| !it.path.file_name().is_some_and(may_go))
    {
        Some(file) => Err(foreign(&file.path)),
        None => Ok(Some(files)),
    }
}

fn check_folder(output: &Path, is_folder: bool, overwrite: bool) -> Result<()> {
    let output = output.display();
    match (overwrite, is_folder) {
        (true, true) => Ok(()),
        (true, false) => Err(Error::failed(format!(
            "the output {output} is not a folder, and --overwrite only replaces a job's output \
             folder. Choose another --output, or remove it."
        ))),
        (false, _) => Err(Error::failed(format!(
            "the output {output} already exists. Choose another --output, or pass --overwrite \
             to replace an earlier job's output."
        ))),
    }
}

fn foreign(file: &Path) -> Error {
    Error::failed(format!(
        "--overwrite would remove {}, which no job wrote. Move it away, or choose another \
         --output.",
        file.display()
    ))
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
    entry.file_type().is_file() && is_job_name(entry.file_name())
}

fn is_job_name(name: &OsStr) -> bool {
    name == SUCCESS || name == BAD_RECORDS || is_part_name(name)
}
