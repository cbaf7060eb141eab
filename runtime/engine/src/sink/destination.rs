use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;

use mrwasm_io::Folder;
use mrwasm_model::{IoContext, OutputSpec, Result};
use mrwasm_shuffle::Spool;

use crate::resources::Resources;

/// Where rendered output ends up.
pub(crate) enum Destination {
    /// Its own handle, since `io::Stdout` would search every write for line ends.
    Stdout(File),
    Folder(Box<Folder>),
}

impl Destination {
    pub(crate) fn open(output: &OutputSpec, resources: &Resources) -> Result<Self> {
        if let Some(path) = output.folder() {
            let (temp_folder, budget) = (resources.scratch.folder(), &resources.budget);
            let folder = Folder::create(path, output.overwrite, temp_folder, budget)?;
            return Ok(Self::Folder(Box::new(folder)));
        }
        let stdout = io::stdout().as_fd().try_clone_to_owned();
        let stdout = stdout.cannot(|| "write to stdout".to_string())?;
        mrwasm_io::widen_pipe(&stdout);
        Ok(Self::Stdout(stdout.into()))
    }

    pub(super) fn append(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Folder(output) => output.append(name, bytes),
            Self::Stdout(stdout) => mrwasm_io::write_patiently(stdout, bytes).cannot_write(
                || "to stdout".to_string(),
                "Free some space, or send the output to another disk.",
            ),
        }
    }

    /// Writes the records that were set aside: in the output folder or, if there is none, to a new
    /// file in the working folder. Returns that file's path.
    pub(crate) fn keep_bad_records(&mut self, job: &str, lines: Vec<Spool>) -> Result<PathBuf> {
        if let Self::Folder(output) = self {
            let mut lines = lines.into_iter();
            lines.try_for_each(|spool| spool.drain(|bytes| output.append_bad_records(bytes)))?;
            return Ok(output.bad_records_path());
        }
        write_bad_records_here(job, lines)
    }

    /// Does all of the commit that takes time or is likely to fail.
    pub(crate) fn prepare(&mut self) -> Result<()> {
        match self {
            Self::Folder(output) => output.prepare(),
            Self::Stdout(_) => Ok(()),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self {
            Self::Folder(output) => output.check(),
            Self::Stdout(_) => Ok(()),
        }
    }

    pub(crate) fn commit(self) -> Result<()> {
        match self {
            Self::Folder(output) => output.commit(),
            Self::Stdout(_) => Ok(()),
        }
    }
}

pub(crate) fn write_bad_records_here(job: &str, lines: Vec<Spool>) -> Result<PathBuf> {
    let numbered = (2..).map(|number| format!("{job}-bad-records-{number}.jsonl"));
    let mut names = [format!("{job}-bad-records.jsonl")]
        .into_iter()
        .chain(numbered);
    let is_taken = |file: &io::Result<File>| {
        file.as_ref()
            .is_err_and(|it| it.kind() == io::ErrorKind::AlreadyExists)
    };
    let (file, name) = names
        .find_map(|name| Some((File::create_new(&name), name)).filter(|(file, _)| !is_taken(file)))
        .expect("there is no end to the names");
    let writing = || format!("write the bad records to {name}");
    let mut file = file.cannot(writing)?;
    lines
        .into_iter()
        .try_for_each(|spool| spool.drain(|bytes| file.write_all(bytes).cannot(writing)))?;
    Ok(name.into())
}
