//! Reads zip and tar archives.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use mrwasm_model::{Error, IoContext, KIB, Result};
use rustix::fs::FileType;
use zip::result::ZipError;

use super::{Allowance, Tree, check_depth};
use crate::source::{ItemKind, Source, called, link_leaves, special_file};

const BUFFER_BYTES: usize = 256 * KIB;
/// Longer than any path that the system takes.
const MAX_LINK_BYTES: u64 = 8 * KIB as u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Format {
    Zip,
    Tar,
    TarGzip,
    TarZstd,
}

const SUFFIXES: [(&str, Format); 6] = [
    (".zip", Format::Zip),
    (".jar", Format::Zip),
    (".tar", Format::Tar),
    (".tar.gz", Format::TarGzip),
    (".tgz", Format::TarGzip),
    (".tar.zst", Format::TarZstd),
];

impl Format {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        let name = path.as_os_str().as_bytes().to_ascii_lowercase();
        let found = SUFFIXES
            .iter()
            .find(|(it, _)| name.ends_with(it.as_bytes()));
        found.map(|&(_, format)| format).ok_or_else(|| {
            Error::usage(format!(
                "its name ends in none of {}. Rename it, or pass it whole with --file.",
                SUFFIXES.map(|(suffix, _)| suffix).join(", ")
            ))
        })
    }
}

enum Member<'a> {
    File(u64, &'a mut dyn Read),
    Folder,
    Link(PathBuf),
    /// Another name for an earlier file.
    HardLink(PathBuf),
    Special,
}

type Visit<'a> = dyn FnMut(&Path, Member<'_>) -> Result<()> + 'a;

/// Goes through the archive twice, so that a bad one is refused before it has filled the disk.
pub(super) fn unpack(
    source: &Source,
    format: Format,
    mut allowance: Allowance,
    tree: &mut Tree<'_>,
) -> Result<()> {
    let archive = &source.items[0];
    let (cancel, mut folders) = (tree.cancel, HashSet::new());
    let file = match &archive.kind {
        ItemKind::File { .. } => source.open(archive)?,
        ItemKind::Remote(file) => tree.download(file)?,
        _ => return Err(Error::usage("it is a folder. Pass it with --file.")),
    };
    let reopen = || {
        let again = (&file).rewind().and_then(|()| file.try_clone());
        again.cannot(|| "read it".to_string())
    };
    read(reopen()?, format, &mut |name, member| {
        cancel.check()?;
        let name = check(name, &member)?;
        // Folders that no entry names are made as well.
        let parents = name.ancestors().skip(1);
        for _ in parents.take_while(|it| folders.insert(blake3::hash(it.as_os_str().as_bytes()))) {
            allowance.take(0)?;
        }
        allowance.take(if let Member::File(len, _) = member {
            len
        } else {
            0
        })
    })?;
    tree.add_folder(Path::new(""))?;
    // It is checked again, since the file may have changed.
    read(reopen()?, format, &mut |name, member| {
        write(&check(name, &member)?, member, tree)
    })
}

/// Returns the name without its `.` steps.
fn check(name: &Path, member: &Member<'_>) -> Result<PathBuf> {
    let Some(name) = plain(name) else {
        return Err(Error::usage(format!(
            "it has an entry named {name:?}, which leaves the folder that it is unpacked into."
        )));
    };
    check_depth(&name)?;
    let folder = name.parent().unwrap_or(&name);
    match member {
        Member::Link(target) if climbs_out(&folder.join(target)) => Err(link_leaves(&name)),
        Member::HardLink(target) if plain(target).is_none() => Err(link_leaves(&name)),
        Member::Special => Err(special_file(&name)),
        _ => Ok(name),
    }
}

/// `None` unless it only goes down.
fn plain(name: &Path) -> Option<PathBuf> {
    let steps = name.components().filter(|&it| it != Component::CurDir);
    steps
        .map(|it| matches!(it, Component::Normal(_)).then_some(it))
        .collect()
}

fn climbs_out(path: &Path) -> bool {
    let step = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    path.components().try_fold(0, step).is_none()
}

fn write(name: &Path, member: Member<'_>, tree: &mut Tree<'_>) -> Result<()> {
    match member {
        Member::File(len, content) => match tree.add_file(name, Unpacking(content))? == len {
            true => Ok(()),
            false => Err(damaged(format!("{} is cut short", called(name)))),
        },
        Member::Folder => tree.add_folder(name),
        Member::Link(target) => tree.add_link(name, &target),
        Member::HardLink(target) => tree.add_name(name, &plain(&target).expect("it was checked")),
        Member::Special => unreachable!("it was checked"),
    }
}

fn read(file: File, format: Format, visit: &mut Visit<'_>) -> Result<()> {
    let file = BufReader::with_capacity(BUFFER_BYTES, file);
    match format {
        Format::Zip => read_zip(file, visit),
        Format::Tar => read_tar(file, visit),
        Format::TarGzip => read_tar(flate2::bufread::MultiGzDecoder::new(file), visit),
        Format::TarZstd => read_tar(zstd::Decoder::with_buffer(file).map_err(damaged)?, visit),
    }
}

fn read_tar(stream: impl Read, visit: &mut Visit<'_>) -> Result<()> {
    let mut archive = tar::Archive::new(BufReader::with_capacity(BUFFER_BYTES, stream));
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let name = entry.path().map_err(damaged)?.into_owned();
        let target = entry
            .link_name()
            .map_err(damaged)?
            .unwrap_or_default()
            .into_owned();
        if is_pax_sparse(&mut entry) {
            return Err(Error::usage(format!(
                "{} is stored as a sparse file in the pax format, which is not supported. Make \
                 the archive without --sparse, or with --format=gnu.",
                called(&name)
            )));
        }
        let member = match entry.header().entry_type() {
            // GNU's for a volume's label, and for a folder in an incremental archive.
            kind if kind.as_byte() == b'V' => continue,
            kind if kind.as_byte() == b'D' => Member::Folder,
            tar::EntryType::XGlobalHeader => continue,
            tar::EntryType::Directory => Member::Folder,
            tar::EntryType::Symlink => Member::Link(target),
            tar::EntryType::Link => Member::HardLink(target),
            tar::EntryType::Char | tar::EntryType::Block | tar::EntryType::Fifo => Member::Special,
            _ => Member::File(entry.size(), &mut entry),
        };
        visit(&name, member)?;
    }
    // The second of the two blocks that end an archive shows that it was not cut between
    // entries, and a compressed one has its checksum after the padding.
    let mut padding = archive.into_inner().take(64 * BUFFER_BYTES as u64);
    match io::copy(&mut padding, &mut io::sink()).map_err(damaged)? {
        0 => Err(damaged("it is cut short")),
        _ => Ok(()),
    }
}

fn is_pax_sparse(entry: &mut tar::Entry<'_, impl Read>) -> bool {
    let mut extensions = entry
        .pax_extensions()
        .ok()
        .flatten()
        .into_iter()
        .flatten()
        .flatten();
    extensions.any(|it| it.key_bytes().starts_with(b"GNU.sparse."))
}

fn read_zip(file: BufReader<File>, visit: &mut Visit<'_>) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file).map_err(damaged)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(|error| match error {
            ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
                Error::usage("it is encrypted, or compressed with other than deflate. Zip it again with the defaults.")
            }
            error => damaged(error),
        })?;
        // Some Windows tools write backslashes, against the format's rules.
        let name = entry.name().map_err(damaged)?.replace('\\', "/");
        let member = match FileType::from_raw_mode(entry.unix_mode().unwrap_or(0)) {
            _ if name.ends_with('/') => Member::Folder,
            FileType::Symlink => {
                let target = io::read_to_string((&mut entry).take(MAX_LINK_BYTES));
                Member::Link(target.map_err(damaged)?.into())
            }
            FileType::CharacterDevice | FileType::BlockDevice | FileType::Socket => Member::Special,
            // `zip` marks what it read from a pipe as one.
            _ => Member::File(entry.size(), &mut entry),
        };
        visit(name.as_ref(), member)?;
    }
    Ok(())
}

/// Tells a fault in the archive from one in writing to the cache.
struct Unpacking<R>(R);

impl<R: Read> Read for Unpacking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| damaged(error).into())
    }
}

fn damaged(why: impl ToString) -> Error {
    let why = why.to_string();
    Error::usage(format!(
        "it is damaged, or is not the kind of archive that its name says: {:.200}",
        why.escape_debug().to_string().replace("\\\"", "\"")
    ))
}
