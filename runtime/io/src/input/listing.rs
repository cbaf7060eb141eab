use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use mrwasm_model::{Error, ErrorKind, IoContext, Result, Url};
use mrwasm_storage::{Entry, data_files, is_hidden, is_pattern};
use walkdir::WalkDir;

use super::InputFile;

type Check<'a> = &'a dyn Fn(&Path) -> Result<()>;

/// Finds the files that `path` stands for, in the order in which they are read.
///
/// `check` is shown every path through which the listing reaches files: those that were named or
/// matched, and the links inside folders.
pub fn list(path: &Path, check: Check<'_>) -> Result<Vec<InputFile>> {
    if path == "-" {
        return Ok(vec![InputFile::stdin()]);
    }
    let (named, mut files) = (expand(path)?, Vec::new());
    named.iter().try_for_each(|it| check(&it.path))?;
    if Url::of(path).is_some() {
        return Ok(data_files(&named)?
            .into_iter()
            .map(InputFile::remote)
            .collect());
    }
    for entry in named {
        add_local(&entry.path, check, &mut files).map_err(wrong_use)?;
    }
    Ok(files)
}

/// Lists a remote `path` again, and fails unless it still has each of `files` as it was.
pub fn check_unchanged(path: &Path, files: &[Arc<InputFile>]) -> Result<()> {
    let mut listed = files.iter().flat_map(|it| it.remote_entry()).peekable();
    if listed.peek().is_none() {
        return Ok(());
    }
    let now = data_files(&mrwasm_storage::expand(path)?)?;
    let versions: HashMap<_, _> = now.iter().map(|it| (&it.path, &it.version)).collect();
    match listed.find(|it| versions.get(&it.path) != Some(&&it.version)) {
        Some(entry) => Err(entry.changed()),
        None => Ok(()),
    }
}

fn wrong_use(error: Error) -> Error {
    error.with_kind(ErrorKind::Usage)
}

fn expand(path: &Path) -> Result<Vec<Entry>> {
    let matches = mrwasm_storage::expand(path).map_err(|error| match error.kind() {
        ErrorKind::Failed => wrong_use(error),
        _ => error,
    })?;
    let shown = path.display();
    match (matches.is_empty(), is_pattern(path.as_os_str())) {
        (false, _) => Ok(matches),
        (true, false) => Err(Error::usage(format!(
            "the input {shown} does not exist. Give --input a file, a folder, a quoted glob, \
             or - for stdin."
        ))),
        (true, true) => Err(Error::usage(format!(
            "the input pattern {shown} matches nothing. Check it against the folder's contents; \
             names that start with _ or . match only a pattern that starts so too."
        ))),
    }
}

fn add_local(named: &Path, check: Check<'_>, files: &mut Vec<InputFile>) -> Result<()> {
    let reading = |path: &Path| format!("read the input {}", path.display());
    let metadata = fs::metadata(named).cannot(|| reading(named))?;
    if !metadata.is_dir() {
        files.push(InputFile::named(named.into(), &metadata));
        return Ok(());
    }
    // Siblings are in the same order by path as by name, and a path takes no parsing.
    let by_name = |one: &walkdir::DirEntry, other: &walkdir::DirEntry| {
        one.path().as_os_str().cmp(other.path().as_os_str())
    };
    let walk = WalkDir::new(named).follow_links(true).sort_by(by_name);
    let mut entries = walk.min_depth(1).into_iter();
    while let Some(entry) = entries.next() {
        let path = entry
            .as_ref()
            .map_or_else(|it| it.path(), |it| Some(it.path()));
        if path.and_then(Path::file_name).is_some_and(is_hidden) {
            if entry.is_ok_and(|entry| entry.file_type().is_dir()) {
                entries.skip_current_dir();
            }
            continue;
        }
        let entry = entry.cannot(|| reading(named))?;
        if entry.path_is_symlink() {
            check(entry.path())?;
        }
        if entry.file_type().is_file() {
            let metadata = entry.metadata().cannot(|| reading(entry.path()))?;
            files.push(InputFile::in_folder(entry.into_path(), &metadata));
        } else if !entry.file_type().is_dir() {
            return Err(Error::usage(format!(
                "{} is a pipe, socket or device, and reading it could wait forever. Move it out \
                 of the input folder, and give it an --input of its own if it is data.",
                entry.path().display()
            )));
        }
    }
    Ok(())
}
