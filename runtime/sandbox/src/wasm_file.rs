use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use mrwasm_model::{Error, MIB, Result, Size};

use crate::failure::one_line;

pub const MAX_FILE_SIZE: Size = Size(256 * MIB);
const HOW_TO_BUILD: &str =
    "`mrwasm build` makes a job from a project, and `mrwasm streaming` runs a WASI command.";

/// A component or a core module, not yet validated.
pub struct WasmFile {
    /// What messages call it.
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl WasmFile {
    /// Messages call it `name`. `advice` says what to do about a file that is not WebAssembly.
    pub fn read_as(path: &Path, name: &Path, advice: &str) -> Result<Self> {
        let mut wasm = Self {
            path: name.to_path_buf(),
            bytes: Vec::new(),
        };
        let unreadable = |error| {
            let name = name.display();
            Error::usage(format!(
                "{name} cannot be read: {error}. Give the path of a .wasm file."
            ))
        };
        let file = File::open(path).map_err(unreadable)?;
        wasm.read_more(&file, 8).map_err(unreadable)?;
        if wasm.bytes.len() < 8 || !wasm.bytes.starts_with(b"\0asm") {
            return Err(wasm.refuse(&format!("is not WebAssembly. {advice}")));
        }
        wasm.read_more(&file, MAX_FILE_SIZE.0).map_err(unreadable)?;
        match wasm.bytes.len() > MAX_FILE_SIZE.0 {
            true => Err(wasm.refuse(&format!(
                "is larger than the limit of {MAX_FILE_SIZE} for a job."
            ))),
            false => Ok(wasm),
        }
    }

    pub fn read_component(path: &Path, name: &Path) -> Result<Self> {
        let wasm = Self::read_as(path, name, HOW_TO_BUILD)?;
        match wasm.is_module() {
            true => Err(wasm.refuse(&format!(
                "is a core wasm module, not a component. {HOW_TO_BUILD}"
            ))),
            false => Ok(wasm),
        }
    }

    fn read_more(&mut self, file: &File, limit: usize) -> io::Result<()> {
        self.bytes
            .reserve(limit.min(file.metadata()?.len() as usize));
        file.take(limit as u64)
            .read_to_end(&mut self.bytes)
            .map(drop)
    }

    pub(crate) fn is_module(&self) -> bool {
        self.bytes.get(6..8) != Some(&[1, 0])
    }

    /// `reason` completes a sentence that starts with the path.
    pub(crate) fn refuse(&self, reason: &str) -> Error {
        Error::usage(format!("{} {reason}", self.path.display()))
    }

    pub(crate) fn invalid(&self, cause: &str) -> Error {
        let cause = one_line(cause);
        self.refuse(&format!(
            "is not a valid component: {cause}. Build it again."
        ))
    }
}
