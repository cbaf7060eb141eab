use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::Path;

use mrwasm_model::{Error, ErrorKind, IoContext, Result};
use walkdir::WalkDir;

use super::{InputFile, glob};

/// Finds the files that `path` stands for, in the order in which they are read.
///
/// `check` is shown every path through which the listing reaches files: those that were named or
/// matched, and the links inside folders.
pub fn list(path: &Path, check: &dyn Fn(&Path) -> Result<()>) -> Result<Vec<InputFile>> {
    if path == "-" {
        return Ok(vec![InputFile::stdin()]);
    }
    let mut files = Vec::new();
    for named in expand(path)? {
        check(&named)?;
        add(&named, check, &mut files).map_err(|error| error.with_kind(ErrorKind::Usage))?;
    }
    Ok(files)
}

fn expand(path: &Path) -> Result<Vec<std::path::PathBuf>> {
    let shown = path.display();
    match fs::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {}
        _ => return Ok(vec![path.to_path_buf()]),
    }
    if !glob::is_pattern(path.as_os_str()) {
        return Err(Error::usage(format!(
            "the input {shown} does not exist. Give --input a file, a folder, a quoted glob, \
             or - for stdin."
        )));
    }
    let matches = glob::expand(path)?;
    if matches.is_empty() {
        return Err(Error::usage(format!(
            "the input pattern {shown} matches nothing. Check it against the folder's contents; \
             names that start with _ or . match only a pattern that starts so too."
        )));
    }
    Ok(matches)
}

fn add(
    named: &Path,
    check: &dyn Fn(&Path) -> Result<()>,
    files: &mut Vec<InputFile>,
) -> Result<()> {
    let reading = |path: &Path| format!("read the input {}", path.display());
    let metadata = fs::metadata(named).cannot(|| reading(named))?;
    if !metadata.is_dir() {
        files.push(InputFile::named(named, &metadata));
        return Ok(());
    }
    let walk = WalkDir::new(named).follow_links(true).sort_by_file_name();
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
            files.push(InputFile::in_folder(entry.path(), &metadata));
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

/// As in Hadoop: markers such as `_SUCCESS`, checksums and editors' files are not data.
pub fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'_' | b'.'))
}
