//! Compiles components and modules, and keeps the results on disk.
//!
//! The cache is only an aid, and nothing that goes wrong with it fails a job.

use std::borrow::Cow;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use mrwasm_model::{GIB, Result};
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use crate::{WasmFile, compose};

const MAX_BYTES: u64 = GIB as u64;
const UNFINISHED_PREFIX: &str = ".unfinished-";
/// An entry is written in well under this time, so an older unfinished one is a dead run's.
const UNFINISHED_AGE: Duration = Duration::from_secs(60);

pub(crate) trait Compiled: Sized {
    fn compile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Self>;

    fn save(&self) -> wasmtime::Result<Vec<u8>>;

    /// # Safety
    ///
    /// `code` must have come from [`save`](Self::save).
    unsafe fn restore(engine: &Engine, code: &[u8]) -> wasmtime::Result<Self>;
}

macro_rules! compiled {
    ($($kind:ty),*) => {$(
        impl Compiled for $kind {
            fn compile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Self> {
                Self::from_binary(engine, wasm)
            }

            fn save(&self) -> wasmtime::Result<Vec<u8>> {
                self.serialize()
            }

            unsafe fn restore(engine: &Engine, code: &[u8]) -> wasmtime::Result<Self> {
                // SAFETY: the caller answers for it.
                unsafe { Self::deserialize(engine, code) }
            }
        }
    )*};
}

compiled!(Component, Module);

pub(crate) struct CompileCache {
    /// Only this user may be able to write to it, since an entry is native code.
    pub folder: Option<PathBuf>,
}

impl CompileCache {
    pub(crate) fn compile<C: Compiled>(
        &self,
        engine: &Engine,
        file: &WasmFile,
        libs: &[WasmFile],
    ) -> Result<C> {
        let Some(folder) = &self.folder else {
            return compile(engine, file, libs);
        };
        let key = key(engine, file, libs);
        let path = folder.join(key.to_hex().as_str());
        if let Some(component) = load(engine, &path, &key) {
            return Ok(component);
        }
        let component: C = compile(engine, file, libs)?;
        if let Ok(code) = component.save() {
            let _ = store(folder, &path, &key, &code);
        }
        let _ = prune(folder);
        Ok(component)
    }
}

fn compile<C: Compiled>(engine: &Engine, file: &WasmFile, libs: &[WasmFile]) -> Result<C> {
    let wasm = match libs {
        [] => Cow::from(&file.bytes),
        libs => Cow::from(compose::with_libs(file, libs)?),
    };
    let compiled = C::compile(engine, &wasm);
    compiled.map_err(|error| file.invalid(&error.root_cause().to_string()))
}

fn key(engine: &Engine, file: &WasmFile, libs: &[WasmFile]) -> blake3::Hash {
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let mut hasher = blake3::Hasher::new();
    hasher.update(&settings.finish().to_le_bytes());
    for file in [file].into_iter().chain(libs) {
        hasher.update(blake3::hash(&file.bytes).as_bytes());
    }
    hasher.finalize()
}

/// Ends each entry. It is keyed, so that a whole entry under the wrong name fails too.
fn checksum(key: &blake3::Hash, code: &[u8]) -> [u8; blake3::OUT_LEN] {
    blake3::keyed_hash(key.as_bytes(), code).into()
}

fn load<C: Compiled>(engine: &Engine, path: &Path, key: &blake3::Hash) -> Option<C> {
    let entry = fs::read(path).ok()?;
    let (code, stored_checksum) = entry.split_last_chunk()?;
    if checksum(key, code) != *stored_checksum {
        return None;
    }
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    // SAFETY: only this user can write to the folder, and the checksum shows that these are the
    // bytes that `save` gave for this file.
    unsafe { C::restore(engine, code) }.ok()
}

/// Renames a finished file into place, so that other runs see a whole entry or none.
fn store(folder: &Path, path: &Path, key: &blake3::Hash, code: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::with_prefix_in(UNFINISHED_PREFIX, folder)?;
    file.write_all(code)?;
    file.write_all(&checksum(key, code))?;
    file.persist(path)?;
    Ok(())
}

/// Removes the least recently used entries beyond the size limit, and dead runs' leftovers.
fn prune(folder: &Path) -> io::Result<()> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        if let Ok(metadata) = entry.metadata() {
            let age = metadata.modified()?.elapsed().unwrap_or_default();
            entries.push((age, metadata.len(), entry.file_name()));
        }
    }
    entries.sort();
    let mut total = 0;
    for (age, len, name) in entries {
        total += len;
        let unfinished = name.to_string_lossy().starts_with(UNFINISHED_PREFIX);
        if total > MAX_BYTES || unfinished && age > UNFINISHED_AGE {
            fs::remove_file(folder.join(name))?;
        }
    }
    Ok(())
}
