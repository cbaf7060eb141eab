use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrwasm_model::{Budget, Error, ErrorKind, IoContext, KIB, Result};
use mrwasm_storage::{SUCCESS, resolve};

use super::existing::check_replaceable;
use super::shipping::Shipping;
use super::staging::Staging;

pub(super) const BAD_RECORDS: &str = "_bad-records.jsonl";
const MAX_OPEN_FILES: usize = 64;
/// Smaller writes are left to gather in the page cache.
const WORTH_WRITING_BACK: usize = 64 * KIB;

/// An output folder that is being written. Unless it is committed, nothing of it ever shows.
pub struct Folder {
    /// As the user named it.
    shown: PathBuf,
    target: PathBuf,
    overwrite: bool,
    open_files: HashMap<String, File>,
    /// How much has been written to each file.
    lengths: BTreeMap<String, u64>,
    place: Place,
}

enum Place {
    Local(Staging),
    Remote(Shipping),
}

impl Folder {
    /// A remote one's files pass through `temp_folder`.
    pub fn create(
        path: &Path,
        overwrite: bool,
        temp_folder: &Path,
        budget: &Arc<Budget>,
    ) -> Result<Self> {
        let target = resolve(path)?;
        let place = match mrwasm_storage::remote(path)? {
            Some(store) => Shipping::begin(store, &target, temp_folder, budget).map(Place::Remote),
            None => Staging::for_target(&target).map(Place::Local),
        };
        let place = place
            .cannot(|| format!("create the output {}", path.display()))
            .map_err(|error| error.with_kind(ErrorKind::Usage))?;
        match &place {
            // Another job may have come and gone since the first look.
            Place::Remote(shipping) => shipping.check(&target, overwrite)?,
            Place::Local(staging) if overwrite && target.exists() && !staging.can_exchange() => {
                return Err(Error::usage(format!(
                    "the file system of {} cannot replace a folder in one step, so --overwrite \
                     would put the old output at risk. Remove it first, or choose another --output.",
                    path.display()
                )));
            }
            Place::Local(_) => {}
        }
        Ok(Self {
            shown: path.to_path_buf(),
            target,
            overwrite,
            open_files: HashMap::new(),
            lengths: BTreeMap::new(),
            place,
        })
    }

    /// Adds to a file, creating it and its subfolder if need be.
    pub fn append(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let written = self.write(name, bytes);
        self.explain(written)
    }

    pub fn append_bad_records(&mut self, bytes: &[u8]) -> Result<()> {
        self.append(BAD_RECORDS, bytes)
    }

    /// Where the bad records will be once the folder is committed.
    pub fn bad_records_path(&self) -> PathBuf {
        self.shown.join(BAD_RECORDS)
    }

    fn write(&mut self, name: &str, mut bytes: &[u8]) -> io::Result<()> {
        loop {
            let before = self.lengths.get(name).copied().unwrap_or(0);
            let room = match &self.place {
                Place::Local(_) => usize::MAX,
                Place::Remote(shipping) => shipping.room(name, before),
            };
            let now = bytes.split_off(..room.min(bytes.len())).unwrap_or_default();
            let len = before + now.len() as u64;
            self.open(name)?.write_all(now)?;
            self.lengths.insert(name.to_string(), len);
            match &mut self.place {
                Place::Remote(shipping) if now.len() == room => shipping.send(name, len, false)?,
                Place::Local(_) if now.len() >= WORTH_WRITING_BACK => {
                    start_writeback(&self.open_files[name]);
                }
                _ => {}
            }
            if bytes.is_empty() {
                return Ok(());
            }
        }
    }

    fn open(&mut self, name: &str) -> io::Result<&File> {
        if !self.open_files.contains_key(name) {
            if self.open_files.len() == MAX_OPEN_FILES {
                self.open_files.clear();
            }
            let path = match &self.place {
                Place::Local(staging) => staging.path().join(name),
                Place::Remote(shipping) => shipping.path().join(name),
            };
            fs::create_dir_all(path.parent().expect("it is in a folder"))?;
            let file = File::options().create(true).append(true).open(path)?;
            self.open_files.insert(name.to_string(), file);
        }
        Ok(&self.open_files[name])
    }

    /// Makes everything durable, so that [`commit`](Self::commit) has no data left to move.
    pub fn prepare(&mut self) -> Result<()> {
        if let Place::Local(_) = self.place {
            self.append(SUCCESS, &[])?;
        }
        let prepared = match &mut self.place {
            Place::Local(staging) => crate::sync_trees(&[staging.path()]),
            Place::Remote(shipping) => (self.lengths.iter())
                .try_for_each(|(name, &len)| shipping.send(name, len, true))
                .and_then(|()| shipping.prepare()),
        };
        self.explain(prepared)
    }

    /// Says whether [`commit`](Self::commit) can go ahead.
    pub fn check(&self) -> Result<()> {
        let staging = match &self.place {
            Place::Local(staging) => staging,
            Place::Remote(shipping) => return shipping.check(&self.target, self.overwrite),
        };
        let is_whole = |(name, &len): (&String, &u64)| {
            fs::metadata(staging.path().join(name)).is_ok_and(|file| file.len() == len)
        };
        if !self.lengths.iter().all(is_whole) {
            return Err(Error::failed(format!(
                "something removed or changed files in {} while the job was writing them. Run the \
                 job again, and leave that folder alone while it runs.",
                staging.path().display()
            )));
        }
        check_replaceable(&self.target, &self.shown, self.overwrite)
    }

    /// Publishes a folder that has been [prepared](Self::prepare).
    pub fn commit(self) -> Result<()> {
        let staging = match self.place {
            Place::Local(ref staging) => staging,
            Place::Remote(shipping) => return shipping.commit(&self.target, self.overwrite),
        };
        self.check()?;
        let published = staging.publish(&self.target, self.overwrite);
        if published
            .as_ref()
            .is_err_and(|it| it.kind() == io::ErrorKind::AlreadyExists)
        {
            check_replaceable(&self.target, &self.shown, self.overwrite)?;
        }
        self.explain(published)
    }

    fn explain(&self, result: io::Result<()>) -> Result<()> {
        let advice = match self.place {
            Place::Local(_) => "Free some space, or choose an --output on another disk.",
            Place::Remote(_) => "Free some space, or name another disk with --temp-dir.",
        };
        result.cannot_write(|| format!("the output {}", self.shown.display()), advice)
    }
}

/// Has the disk work while the job does, so that little is left for the sync at the end.
fn start_writeback(file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no pointers, and the descriptor is open. It is only a hint.
    unsafe {
        use std::os::fd::AsRawFd;
        libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = file;
}
