//! Other programs: finding them, running them, and installing what they need once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mrwasm_io::LockedFolder;
use mrwasm_model::{Error, IoContext, Result};

/// `install` says how to get it.
pub(crate) fn find(name: &str, install: &str) -> Result<Command> {
    let missing = |_| {
        Error::usage(format!(
            "{name} is needed, and is not on the PATH. {install}"
        ))
    };
    Ok(Command::new(which::which(name).map_err(missing)?))
}

/// Lets the user see all that it says, on stderr.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    read(command.stdout(io::stderr())).map(drop)
}

/// Returns its stdout.
pub(crate) fn read(command: &mut Command) -> Result<Vec<u8>> {
    let name = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default();
    let name = name.display().to_string();
    let output = command
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output();
    let output = output.cannot(|| format!("run {name}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(Error::failed(format!(
            "{name} failed ({}). Its messages are above.",
            output.status
        ))),
    }
}

/// Its stdout, if it runs and succeeds. The user sees nothing.
pub(crate) fn ask(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    let answer = String::from_utf8_lossy(&output.stdout).trim().to_string();
    output.status.success().then_some(answer)
}

/// Returns `folder/name`, after making it if no process has.
///
/// `make` is given an empty folder to work in, and returns the file or folder to keep.
pub(crate) fn make_once(
    folder: &Path,
    name: &str,
    make: impl FnOnce(&Path) -> Result<PathBuf>,
) -> Result<PathBuf> {
    let path = folder.join(name);
    let keeping = || format!("keep tools in {} (MRWASM_HOME moves it)", folder.display());
    mrwasm_io::make_private(folder).cannot(keeping)?;
    if !path.exists() {
        let lock = File::open(folder).cannot(keeping)?;
        lock.lock().cannot(keeping)?;
        if !path.exists() {
            let work = LockedFolder::temporary(folder).cannot(keeping)?;
            let made = make(&work.path().canonicalize().cannot(keeping)?)?;
            mrwasm_io::sync_trees(&[&made]).cannot(keeping)?;
            fs::rename(made, &path).cannot(keeping)?;
        }
    }
    path.canonicalize().cannot(keeping)
}
