use std::path::Path;
use std::process::Command;

use include_dir::{Dir, include_dir};
use mrwasm_model::{Error, Result};
use serde_json::Value;

use crate::files::FileSet;
use crate::project::read_made;
use crate::{tool, wit};

static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../guest-sdk/rust");
const TARGET: &str = "wasm32-wasip2";
const INSTALL: &str = "Install Rust 1.95 or later from https://rustup.rs";

/// Laid out as in mrwasm's own workspace, whose settings and `wit/` the SDK refers to.
pub(super) fn sdk() -> FileSet {
    let manifest: toml::Table = include_str!("../../../../Cargo.toml")
        .parse()
        .expect("cargo read it");
    let mut workspace = manifest["workspace"]
        .as_table()
        .expect("it has one")
        .clone();
    workspace.remove("default-members");
    workspace.insert("members".into(), vec!["guest-sdk/rust"].into());
    let manifest = toml::Table::from_iter([("workspace".into(), workspace.into())]);

    let mut files = FileSet::default();
    files.add("Cargo.toml", manifest.to_string());
    files.add_embedded("guest-sdk/rust", &SDK);
    files.add_embedded("wit", &wit::WIT);
    files
}

pub(super) fn build(project: &Path) -> Result<Vec<u8>> {
    let mut cargo = tool::find("cargo", INSTALL)?;
    let mut rustc = Command::new("rustc");
    rustc.args(["--print", "target-libdir", "--target", TARGET]);
    if tool::ask(rustc.current_dir(project)).is_some_and(|it| !Path::new(&it).exists()) {
        return Err(Error::usage(format!(
            "Rust's WebAssembly target is needed. Install it with: rustup target add {TARGET}"
        )));
    }
    cargo.args(["build", "--release", "--lib", "--target", TARGET]);
    cargo.arg("--message-format=json-render-diagnostics");
    let messages = tool::read(cargo.current_dir(project))?;
    let messages = serde_json::Deserializer::from_slice(&messages).into_iter::<Value>();
    let made = messages
        .flatten()
        .flat_map(|it| it["filenames"].as_array().cloned())
        .flatten();
    let component = made
        .filter(|path| path.as_str().is_some_and(|it| it.ends_with(".wasm")))
        .last();
    match component.as_ref().and_then(Value::as_str) {
        Some(path) => read_made(path.as_ref()),
        None => Err(Error::usage(
            "cargo made no .wasm file. In Cargo.toml, put crate-type = [\"cdylib\"] under [lib].",
        )),
    }
}
