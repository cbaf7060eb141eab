//! Compiles components, and keeps the results on disk.
//!
//! An entry is native code, so it is trusted only as far as its folder: one that others can write
//! to is not used. The cache is only an aid, and nothing that goes wrong with it fails a job.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use mrwasm_model::GIB;
use wasmtime::Engine;
use wasmtime::component::Component;

const MAX_BYTES: u64 = GIB as u64;
const UNFINISHED_PREFIX: &str = ".unfinished-";
/// An entry is written in well under this time, so an older unfinished one is a dead run's.
const UNFINISHED_AGE: Duration = Duration::from_secs(60);

pub(crate) struct CompileCache {
    folder: Option<PathBuf>,
}

impl CompileCache {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        let folder = folder.filter(|folder| make_private(folder).unwrap_or(false));
        Self { folder }
    }

    pub(crate) fn compile(&self, engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Component> {
        let Some(folder) = &self.folder else {
            return Component::from_binary(engine, wasm);
        };
        let key = key(engine, wasm);
        let path = folder.join(key.to_hex().as_str());
        if let Some(component) = load(engine, &path, &key) {
            return Ok(component);
        }
        let component = Component::from_binary(engine, wasm)?;
        let _ = store(folder, &path, &key, &component.serialize()?);
        let _ = prune(folder);
        Ok(component)
    }
}

/// Creates the folder, and says whether only this user can write to it.
fn make_private(folder: &Path) -> io::Result<bool> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let metadata = folder.metadata()?;
    Ok(metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0)
}

fn key(engine: &Engine, wasm: &[u8]) -> blake3::Hash {
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let mut hasher = blake3::Hasher::new();
    hasher.update(&settings.finish().to_le_bytes());
    hasher.update(wasm).finalize()
}

/// Ends each entry. It is keyed, so that a whole entry under the wrong name fails too.
fn checksum(key: &blake3::Hash, code: &[u8]) -> [u8; blake3::OUT_LEN] {
    blake3::keyed_hash(key.as_bytes(), code).into()
}

fn load(engine: &Engine, path: &Path, key: &blake3::Hash) -> Option<Component> {
    let entry = fs::read(path).ok()?;
    let (code, stored_checksum) = entry.split_last_chunk()?;
    if checksum(key, code) != *stored_checksum {
        return None;
    }
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    // SAFETY: only this user can write to the folder, and the checksum shows that these are the
    // bytes that `Component::serialize` gave for this component.
    unsafe { Component::deserialize(engine, code) }.ok()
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
