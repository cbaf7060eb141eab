//! Files that travel with a component, such as the source that an interpreter runs.
//!
//! In a `.wasm` file they are a tar archive in a custom section. It is taken out before the
//! component is compiled, so every job that shares an interpreter shares its compiled code.

use std::io::{self, Read};
use std::path::{Component, Path};

use mrwasm_model::{Error, Result};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::BinaryReader;

use crate::files::FileSet;

const SECTION: &str = "mrwasm:files";
const HEADER_BYTES: usize = 8;
const CUSTOM_SECTION: u8 = 0;

pub struct Bundle(pub(crate) FileSet);

impl Bundle {
    /// Removes a component's files from it, if it has any.
    pub fn detach_from(component: &mut Vec<u8>) -> Result<Option<Self>> {
        // If it cannot be read this far, the compiler will say what is wrong with it.
        let Some((section, archive)) = find_section(component) else {
            return Ok(None);
        };
        let files = unpack(archive).map_err(|error| {
            Error::usage(format!(
                "the files in it are damaged: {error}. Build it again."
            ))
        })?;
        component.drain(section);
        Ok(Some(Self(files)))
    }

    pub(crate) fn attach_to(&self, component: &mut Vec<u8>) {
        let mut archive = tar::Builder::new(Vec::new());
        for (path, content) in &self.0.0 {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            header.set_mode(0o644);
            let added = archive.append_data(&mut header, path, content.as_slice());
            added.expect("the path is relative, and the archive is in memory");
        }
        let data = archive.into_inner().expect("it is in memory").into();
        CustomSection {
            name: SECTION.into(),
            data,
        }
        .append_to_component(component);
    }

    /// The files and folders at its top.
    pub(crate) fn outline(&self) -> String {
        let tops = self.0.0.keys().filter_map(|path| path.iter().next());
        let mut names: Vec<_> = tops.map(|it| it.to_string_lossy()).collect();
        names.dedup();
        names.retain(|it| !it.starts_with('.'));
        names.join(", ")
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        self.0.write(folder)
    }
}

/// Where the whole section is, and its data.
fn find_section(component: &[u8]) -> Option<(std::ops::Range<usize>, &[u8])> {
    let mut reader = BinaryReader::new(component, 0);
    reader.read_bytes(HEADER_BYTES).ok()?;
    loop {
        let start = reader.current_position();
        let (id, mut section) = (reader.read_u8().ok()?, reader.read_reader().ok()?);
        if id == CUSTOM_SECTION && section.read_string().ok()? == SECTION {
            let data = section.read_bytes(section.bytes_remaining()).ok()?;
            return Some((start..reader.current_position(), data));
        }
    }
}

/// The archive is the job's, and so not trusted.
fn unpack(archive: &[u8]) -> io::Result<FileSet> {
    let mut files = FileSet::default();
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let is_plain = path
            .components()
            .all(|it| matches!(it, Component::Normal(_)));
        if !is_plain || !entry.header().entry_type().is_file() {
            return Err(io::Error::other(format!("{path:?} is not a plain file")));
        }
        let mut content = Vec::new();
        entry.read_to_end(&mut content)?;
        files.add(path, content);
    }
    Ok(files)
}
