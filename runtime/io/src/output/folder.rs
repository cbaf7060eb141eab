use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use mrwasm_model::{Compression, Error, ErrorKind, IoContext, KIB, OutputSpec, Result};

use super::existing::{check_replaceable, resolve};
use super::staging::Staging;
use crate::codec::{self, Encoder};

pub(super) const SUCCESS: &str = "_SUCCESS";
pub(super) const BAD_RECORDS: &str = "_bad-records.jsonl";
const MAX_OPEN_FILES: usize = 64;
/// Smaller writes are left to gather in the page cache.
const WORTH_WRITING_BACK: usize = 64 * KIB;

/// An output folder that is being written. Unless it is committed, nothing of it ever shows.
pub struct Folder {
    /// As the user named it.
    shown: PathBuf,
    target: PathBuf,
    spec: OutputSpec,
    /// The part that is being compressed. Parts come in order, so each is one stream.
    encoder: Option<(PathBuf, Box<dyn Encoder>)>,
    open_files: HashMap<PathBuf, File>,
    /// How much has been written to each file.
    lengths: HashMap<PathBuf, u64>,
    staging: Staging,
}

impl Folder {
    pub fn create(path: &Path, spec: &OutputSpec) -> Result<Self> {
        let target = resolve(path)?;
        let staging = Staging::for_target(&target)
            .cannot(|| format!("create the output {}", path.display()))
            .map_err(|error| error.with_kind(ErrorKind::Usage))?;
        if spec.overwrite && target.exists() && !staging.can_exchange() {
            return Err(Error::usage(format!(
                "the file system of {} cannot replace a folder in one step, so --overwrite would \
                 put the old output at risk. Remove it first, or choose another --output.",
                path.display()
            )));
        }
        Ok(Self {
            shown: path.to_path_buf(),
            target,
            spec: spec.clone(),
            encoder: None,
            open_files: HashMap::new(),
            lengths: HashMap::new(),
            staging,
        })
    }

    /// Adds to a part file in `subfolder`, creating both if need be. Hadoop's names tell the
    /// output of reducers from that of mappers.
    pub fn append(
        &mut self,
        subfolder: &str,
        reduced: bool,
        part: u16,
        bytes: &[u8],
    ) -> Result<()> {
        let kind = match reduced {
            _ if self.spec.has_short_names => "",
            true => "r-",
            false => "m-",
        };
        let name = Path::new(subfolder).join(format!("part-{kind}{part:05}"));
        let Some(compression) = self.spec.compression else {
            return self.append_to(&name, bytes);
        };
        let name = name.with_extension(codec::suffix(compression));
        let written = self.compress(name, compression, bytes);
        self.explain(written)
    }

    fn compress(
        &mut self,
        name: PathBuf,
        compression: Compression,
        bytes: &[u8],
    ) -> io::Result<()> {
        match &mut self.encoder {
            Some((current, encoder)) if *current == name => encoder.write_all(bytes),
            _ if bytes.is_empty() && self.lengths.contains_key(&name) => Ok(()),
            _ => {
                self.finish_compressing()?;
                let encoder = codec::encoder(compression, self.open(&name)?.try_clone()?)?;
                self.encoder.insert((name, encoder)).1.write_all(bytes)
            }
        }
    }

    fn finish_compressing(&mut self) -> io::Result<()> {
        if let Some((name, encoder)) = self.encoder.take() {
            self.lengths
                .insert(name, encoder.finish()?.metadata()?.len());
        }
        Ok(())
    }

    pub fn append_bad_records(&mut self, bytes: &[u8]) -> Result<()> {
        self.append_to(BAD_RECORDS.as_ref(), bytes)
    }

    /// Where the bad records will be once the folder is committed.
    pub fn bad_records_path(&self) -> PathBuf {
        self.shown.join(BAD_RECORDS)
    }

    fn append_to(&mut self, name: &Path, bytes: &[u8]) -> Result<()> {
        *self.lengths.entry(name.to_path_buf()).or_default() += bytes.len() as u64;
        let written = self.open(name).and_then(|mut file| {
            file.write_all(bytes)?;
            if bytes.len() >= WORTH_WRITING_BACK {
                start_writeback(file);
            }
            Ok(())
        });
        self.explain(written)
    }

    fn open(&mut self, name: &Path) -> io::Result<&File> {
        if !self.open_files.contains_key(name) {
            if self.open_files.len() == MAX_OPEN_FILES {
                self.open_files.clear();
            }
            let path = self.staging.path().join(name);
            fs::create_dir_all(path.parent().expect("it is in the staging folder"))?;
            let file = File::options().create(true).append(true).open(path)?;
            self.open_files.insert(name.to_path_buf(), file);
        }
        Ok(&self.open_files[name])
    }

    /// Makes everything durable, so that all that [`commit`](Self::commit) has left is to rename.
    pub fn prepare(&mut self) -> Result<()> {
        let finished = self.finish_compressing();
        self.explain(finished)?;
        self.append_to(SUCCESS.as_ref(), &[])?;
        self.explain(crate::sync_trees(&[self.staging.path()]))
    }

    /// Says whether [`commit`](Self::commit) can go ahead.
    pub fn check(&self) -> Result<()> {
        let is_whole = |(name, &len): (&PathBuf, &u64)| {
            fs::metadata(self.staging.path().join(name)).is_ok_and(|file| file.len() == len)
        };
        if !self.lengths.iter().all(is_whole) {
            return Err(Error::failed(format!(
                "something removed or changed files in {} while the job was writing them. Run the \
                 job again, and leave that folder alone while it runs.",
                self.staging.path().display()
            )));
        }
        check_replaceable(&self.target, &self.shown, self.spec.overwrite)
    }

    /// Publishes a folder that has been [prepared](Self::prepare).
    pub fn commit(self) -> Result<()> {
        self.check()?;
        let published = self.staging.publish(&self.target, self.spec.overwrite);
        if published
            .as_ref()
            .is_err_and(|it| it.kind() == io::ErrorKind::AlreadyExists)
        {
            check_replaceable(&self.target, &self.shown, self.spec.overwrite)?;
        }
        self.explain(published)
    }

    fn explain(&self, result: io::Result<()>) -> Result<()> {
        result.cannot_write(
            || format!("the output {}", self.shown.display()),
            "Free some space, or choose an --output on another disk.",
        )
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
