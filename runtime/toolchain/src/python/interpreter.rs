use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use include_dir::{Dir, include_dir};
use mrwasm_model::{Error, Result};

use crate::files::FileSet;
use crate::{Workshop, tool, wit};

static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../guest-sdk/python");
/// Relative to the binary, in a release.
const SHIPPED_IN: &str = "../lib/mrwasm";
const INSTALL: &str = "It builds the interpreter for Python jobs, once. Install Python 3.9 or \
                       later with its venv module (on Debian: sudo apt install python3-venv), or \
                       use mrwasm's release, which has the interpreter.";

/// What a job imports, for editors and tests.
pub(crate) fn sdk() -> FileSet {
    let mut files = FileSet::default();
    files.add_embedded("", SDK.get_dir("mrwasm").expect("the SDK has it"));
    files
}

/// The path of the component, which is built now if it never was.
pub(crate) fn interpreter(workshop: &Workshop<'_>) -> Result<PathBuf> {
    let mut sources = FileSet::default();
    sources.add_embedded("sdk", &SDK);
    sources.add_embedded("wit", &wit::WIT);
    let name = format!("python-{}.wasm", sources.fingerprint());

    let binary = env::current_exe().unwrap_or_default();
    let shipped = binary.with_file_name(SHIPPED_IN).join(&name);
    if shipped.is_file() {
        return Ok(shipped);
    }
    tool::make_once(workshop.tools()?, &name, |work| {
        let python = tool::find("python3", INSTALL)?;
        (workshop.notify)(
            "building the Python interpreter with componentize-py; this happens once",
        );
        sources.write(work)?;
        build(python, work)
    })
}

fn build(mut python: Command, work: &Path) -> Result<PathBuf> {
    if tool::ask(python.args(["-m", "venv"]).arg(work.join("venv"))).is_none() {
        return Err(Error::usage(format!(
            "`python3 -m venv` is needed, and fails. {INSTALL}"
        )));
    }
    let installed = |name: &str| {
        let mut command = Command::new(work.join("venv/bin").join(name));
        // Otherwise the packages of the user's own environment could be built in.
        command
            .env("VIRTUAL_ENV", work.join("venv"))
            .current_dir(work);
        command
    };
    let mut pip = installed("pip");
    pip.args(["install", "--quiet", "--disable-pip-version-check"]);
    tool::run(pip.args(["--requirement", "sdk/requirements.txt"]))?;

    let mut componentize = installed("componentize-py");
    componentize.args([
        "--quiet",
        "--wit-path",
        "wit",
        "--world",
        "job",
        "componentize",
    ]);
    componentize.args(["mrwasm_interpreter.exports", "--python-path", "sdk"]);
    tool::run(componentize.args(["--output", "python.wasm"]))?;
    Ok(work.join("python.wasm"))
}
