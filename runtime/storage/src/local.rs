use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use crate::{Entry, Store, Upload};

pub(crate) struct Disk;

/// Describes what a link leads to, if it leads anywhere.
fn describe(path: PathBuf, own: Metadata) -> Entry {
    let is_link = own.is_symlink();
    let followed = is_link.then(|| path.metadata().ok()).flatten();
    let metadata = followed.unwrap_or(own);
    Entry {
        path,
        is_folder: metadata.is_dir(),
        is_link,
        len: if metadata.is_dir() { 0 } else { metadata.len() },
        modified: metadata.modified().ok(),
        version: String::new(),
    }
}

/// The parent of a bare name is the empty path, which the system does not take.
fn or_here(path: &Path) -> &Path {
    if path == "" { Path::new(".") } else { path }
}

impl Store for Disk {
    fn stat(&self, path: &Path) -> io::Result<Option<Entry>> {
        // With a slash after it, a link would be taken for the folder that it leads to.
        let path = path.components().as_path();
        match or_here(path).symlink_metadata() {
            Ok(metadata) => Ok(Some(describe(path.into(), metadata))),
            Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(or_here(folder))? {
            let entry = entry?;
            entries.push(describe(folder.join(entry.file_name()), entry.metadata()?));
        }
        entries.sort_by(|one, other| one.path.as_os_str().cmp(other.path.as_os_str()));
        Ok(entries)
    }

    fn walk(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let walk = WalkDir::new(folder).min_depth(1).follow_links(true);
        let mut entries = Vec::new();
        for entry in walk.sort_by_file_name() {
            let entry = entry?;
            if !entry.file_type().is_file() && !entry.file_type().is_dir() {
                let what = format!("{} is a pipe, socket or device", entry.path().display());
                return Err(io::Error::new(ErrorKind::Unsupported, what));
            }
            let metadata = entry.path().symlink_metadata()?;
            entries.push(describe(entry.into_path(), metadata));
        }
        Ok(entries)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn Upload>> {
        new_file(path, Permissions::from_mode(0o666))
    }

    fn make_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn remove(&self, entry: &Entry) -> io::Result<()> {
        match entry.is_folder && !entry.is_link {
            true => fs::remove_dir_all(&entry.path),
            false => fs::remove_file(&entry.path),
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<bool> {
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        match fs::rename(from, to) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => Ok(false),
            result => result.map(|()| true),
        }
    }
}

/// One that replaces another keeps the other's permissions.
pub(crate) fn new_file(path: &Path, permissions: Permissions) -> io::Result<Box<dyn Upload>> {
    let folder = or_here(path.parent().ok_or(ErrorKind::IsADirectory)?);
    fs::create_dir_all(folder)?;
    let permissions = match path.metadata() {
        Ok(replaced) if !replaced.is_file() => {
            return Err(io::Error::new(ErrorKind::Unsupported, "it is not a file"));
        }
        Ok(replaced) => replaced.permissions(),
        Err(_) => Permissions::from_mode(permissions.mode() & 0o777),
    };
    let file = tempfile::Builder::new()
        .prefix(".mrwasm-copying-")
        .permissions(permissions)
        .tempfile_in(folder)?;
    let path = path.to_path_buf();
    Ok(Box::new(NewFile { file, path }))
}

struct NewFile {
    file: NamedTempFile,
    path: PathBuf,
}

impl Upload for NewFile {
    fn push(&mut self, part: Bytes) -> io::Result<()> {
        self.file.write_all(&part)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        Ok(self.file.persist(self.path).map(drop)?)
    }
}
