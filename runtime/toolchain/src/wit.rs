//! What `wit/` gives a build: bindings for a language, and a component from its compiler's output.

use include_dir::{Dir, include_dir};
use mrwasm_model::{Error, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as ADAPTER_NAME,
    WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as ADAPTER,
};
use wit_bindgen_core::wit_parser::{Resolve, SourceMap, WorldId};
use wit_bindgen_core::{Files, WorldGenerator};
use wit_component::{ComponentEncoder, StringEncoding, WitPrinter};

use crate::files::FileSet;

pub(crate) static WIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../wit");

fn job_world() -> (Resolve, WorldId) {
    let mut sources = SourceMap::new();
    for file in WIT
        .files()
        .filter(|it| it.path().extension() == Some("wit".as_ref()))
    {
        sources.push(file.path(), file.contents_utf8().expect("WIT is text"));
    }
    let mut resolve = Resolve::new();
    let parsed = sources
        .parse()
        .ok()
        .and_then(|it| resolve.push_group(it).ok());
    let package = parsed.expect("the host was built from the same files");
    let world = resolve.packages[package].worlds["job"];
    (resolve, world)
}

/// Each file's name and content.
pub(crate) fn bindings(mut generator: Box<dyn WorldGenerator>) -> Vec<(String, Vec<u8>)> {
    let ((mut resolve, world), mut files) = (job_world(), Files::default());
    let generated = generator.generate(&mut resolve, world, &mut files);
    generated.expect("the world has nothing that a generator lacks");
    files
        .iter()
        .map(|(name, it)| (name.into(), it.into()))
        .collect()
}

/// Adds WASI's own WIT files. The adapter carries them, as it must describe what it imports.
pub(crate) fn add_wasi(folder: &str, files: &mut FileSet) {
    let (_, adapter) = wit_component::metadata::decode(ADAPTER).expect("the adapter is valid");
    let packages = adapter.resolve.packages.iter();
    for (id, package) in packages.filter(|(_, it)| it.name.namespace == "wasi") {
        let mut printer = WitPrinter::default();
        printer
            .print(&adapter.resolve, id, &[])
            .expect("it was just decoded");
        files.add(
            format!("{folder}/{}.wit", package.name.name),
            printer.output.to_string(),
        );
    }
}

/// Takes a WASI preview 1 module that was compiled with the bindings.
pub(crate) fn componentize(mut module: Vec<u8>) -> Result<Vec<u8>> {
    let (resolve, world) = job_world();
    let mut encoder = ComponentEncoder::default();
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)
        .and_then(|()| {
            encoder
                .module(&module)?
                .adapter(ADAPTER_NAME, ADAPTER)?
                .encode()
        })
        .map_err(|error| Error::failed(format!("cannot make a component of it: {error:#}")))
}
