//! A user's file or folder as it is at one moment, and how to tell that it has changed.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use blake3::{Hash, Hasher};
use mrwasm_model::{Cancel, Error, ErrorKind, IoContext, KIB, Result, Url};
use mrwasm_storage::Entry;
use rustix::fs::{Access, AtFlags, CWD, Mode, OFlags};
use walkdir::WalkDir;

use crate::fetch::{Allowance, Format, check_depth};

/// File times are coarse, so a file changed this recently could change again without a sign.
const SETTLING_TIME: Duration = Duration::from_secs(2);

pub(crate) struct Source {
    /// A URL, or absolute and with no links.
    pub path: PathBuf,
    /// If it is to be unpacked.
    pub format: Option<Format>,
    /// The file, or the folder and then all that is in it.
    pub items: Vec<Item>,
    /// Covers every item's device, inode, size, mtime and ctime, or its ETag.
    pub version: Hash,
    /// Whether any later change is sure to give another version.
    pub is_settled: bool,
}

pub(crate) struct Item {
    /// Relative to the source; empty for the source itself.
    pub name: PathBuf,
    pub kind: ItemKind,
}

pub(crate) enum ItemKind {
    File {
        len: u64,
    },
    Remote(Entry),
    Folder,
    /// The target is relative to the link's folder, and inside the source.
    Link {
        target: PathBuf,
    },
}

/// Looks at sources without reading them.
#[derive(Clone, Copy)]
pub(crate) struct Surveyor<'a> {
    /// The cache's own folder, which is never part of a source.
    pub own_folder: &'a Path,
    pub allowance: Allowance,
    pub cancel: &'a Cancel,
}

impl Surveyor<'_> {
    /// Fails unless the caller may read all of it.
    pub(crate) fn survey(self, shown: &Path, format: Option<Format>) -> Result<Source> {
        if Url::of(shown).is_some() {
            return self.survey_remote(shown, format);
        }
        let started = SystemTime::now();
        // A pipe from the shell has no path to resolve.
        if shown
            .metadata()
            .is_ok_and(|it| !it.is_file() && !it.is_dir())
        {
            return Err(special_file(Path::new("")));
        }
        let path = shown.canonicalize().cannot(|| "read it".to_string())?;
        let (mut items, mut version, mut last_change) = (Vec::new(), Hasher::new(), UNIX_EPOCH);
        let mut allowance = self.allowance;
        let walk = WalkDir::new(&path).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|it| it.depth() == 0 || it.path() != self.own_folder) {
            self.cancel.check()?;
            let entry = entry.cannot(|| "read it".to_string())?;
            let name = entry.path().strip_prefix(&path).expect("it is inside");
            let metadata = entry.metadata().cannot(|| reading(name))?;
            let kind = kind_of(&path, name, &metadata)?;
            let item = Item {
                name: name.to_path_buf(),
                kind,
            };
            allowance.take(if format.is_none() { item.len() } else { 0 })?;
            check_depth(name)?;
            item.describe(&mut version);
            // A folder's own times add nothing to the list of what is in it.
            if metadata.is_file() {
                last_change = last_change.max(add_identity(&metadata, &mut version));
            }
            items.push(item);
        }
        Ok(Source {
            path,
            format,
            items,
            version: version.finalize(),
            is_settled: last_change + SETTLING_TIME < started,
        })
    }
}

fn kind_of(root: &Path, name: &Path, metadata: &Metadata) -> Result<ItemKind> {
    let path = locate(root, name);
    if metadata.is_dir() {
        Ok(ItemKind::Folder)
    } else if metadata.is_file() {
        rustix::fs::accessat(CWD, &path, Access::READ_OK, AtFlags::EACCESS)
            .cannot(|| reading(name))?;
        let len = metadata.len();
        Ok(ItemKind::File { len })
    } else if metadata.is_symlink() {
        let following = || format!("follow the link {}", called(name));
        let target = fs::canonicalize(&path).cannot(following)?;
        let inside = target.strip_prefix(root).map_err(|_| link_leaves(name))?;
        let up_to_root: PathBuf = name.iter().skip(1).map(|_| "..").collect();
        let target = Path::new(".").join(up_to_root).join(inside);
        Ok(ItemKind::Link { target })
    } else {
        Err(special_file(name))
    }
}

/// Returns the ctime.
fn add_identity(file: &Metadata, version: &mut Hasher) -> SystemTime {
    let times = [
        file.mtime(),
        file.mtime_nsec(),
        file.ctime(),
        file.ctime_nsec(),
    ];
    version.update(
        [file.dev(), file.ino()]
            .map(u64::to_le_bytes)
            .as_flattened(),
    );
    version.update(times.map(i64::to_le_bytes).as_flattened());
    UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32)
}

impl Item {
    pub(crate) fn len(&self) -> u64 {
        match &self.kind {
            ItemKind::File { len } => *len,
            ItemKind::Remote(file) => file.len,
            ItemKind::Folder | ItemKind::Link { .. } => 0,
        }
    }

    pub(crate) fn describe(&self, hasher: &mut Hasher) {
        hasher.update(self.name.as_os_str().as_bytes()).update(&[0]);
        match &self.kind {
            ItemKind::File { len } => hasher.update(b"f").update(&len.to_le_bytes()),
            // Its place and version stand for its content, which is then fetched only once.
            ItemKind::Remote(file) => {
                let identity =
                    format!("r{}\0{}\0{}\0", file.path.display(), file.version, file.len);
                hasher.update(identity.as_bytes())
            }
            ItemKind::Folder => hasher.update(b"d"),
            ItemKind::Link { target } => {
                let target = target.as_os_str().as_bytes();
                hasher.update(b"l").update(target).update(&[0])
            }
        };
    }
}

impl Source {
    /// Its path, as the index has it.
    pub(crate) fn key(&self) -> &[u8] {
        self.path.as_os_str().as_bytes()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.items.iter().map(Item::len).sum()
    }

    /// Does not follow a link, or wait for a pipe, that has since been put in the file's place.
    pub(crate) fn open(&self, item: &Item) -> Result<File> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = rustix::fs::open(locate(&self.path, &item.name), flags, Mode::empty());
        Ok(file.cannot(|| reading(&item.name))?.into())
    }

    /// Reads all of it that is local, for the hash of what its entry would hold.
    pub(crate) fn digest(&mut self, cancel: &Cancel) -> Result<Hash> {
        let mut digest = Hasher::new();
        digest.update(&[self.format.map_or(0, |format| 1 + format as u8)]);
        let mut buffer = vec![0; self.bytes().clamp(4096, 256 * KIB as u64) as usize];
        for item in &self.items {
            item.describe(&mut digest);
            if let ItemKind::File { len } = item.kind {
                let (hash, read) = hash_file(self.open(item)?, &mut buffer, cancel)
                    .cannot(|| reading(&item.name))?;
                digest.update(hash.as_bytes());
                // Such as a file in /proc, whose times say no more than its size does.
                self.is_settled &= read == len;
            }
        }
        Ok(digest.finalize())
    }
}

fn hash_file(mut file: File, buffer: &mut [u8], cancel: &Cancel) -> io::Result<(Hash, u64)> {
    let mut hasher = Hasher::new();
    while let read @ 1.. = file.read(buffer)? {
        hasher.update(&buffer[..read]);
        cancel.check()?;
    }
    Ok((hasher.finalize(), hasher.count()))
}

/// Unlike `join`, it adds no slash for an empty name.
pub(crate) fn locate(root: &Path, name: &Path) -> PathBuf {
    root.iter().chain(name).collect()
}

/// What a message about a source calls one of its items.
pub(crate) fn called(name: &Path) -> String {
    match name.as_os_str().is_empty() {
        true => "it".to_string(),
        false => format!("{name:?}"),
    }
}

fn reading(name: &Path) -> String {
    format!("read {}", called(name))
}

pub(crate) fn link_leaves(name: &Path) -> Error {
    Error::usage(format!(
        "{} is a link to something outside it. Put the file itself there, or pass that with a \
         --file of its own.",
        called(name)
    ))
}

pub(crate) fn special_file(name: &Path) -> Error {
    Error::usage(format!(
        "{} is a device, pipe or socket, and a job can be given only files and folders.",
        called(name)
    ))
}

pub(crate) fn changed() -> Error {
    let message = "it changed while it was being copied. Run again once nothing is writing to it.";
    Error::new(ErrorKind::Transient, message)
}
