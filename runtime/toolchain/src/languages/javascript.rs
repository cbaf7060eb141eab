use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use mrwasm_model::{Error, Result};

use crate::files::FileSet;
use crate::project::read_made;
use crate::{Workshop, tool, wit};

static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../guest-sdk/js");
const OLDEST_NODE: u32 = 20;
const INSTALL: &str = "Install Node.js 20 or later, with npm, from https://nodejs.org";
const COMPONENT: &str = ".mrwasm/component.wasm";

pub(super) fn sdk() -> FileSet {
    let mut files = FileSet::default();
    files.add_embedded("", &SDK);
    files.add_embedded("wit", &wit::WIT);
    wit::add_wasi("wit/deps", &mut files);
    files
}

pub(super) fn build(project: &Path, workshop: &Workshop<'_>) -> Result<Vec<u8>> {
    let version = tool::ask(tool::find("node", INSTALL)?.arg("--version")).unwrap_or_default();
    let major = version.trim_start_matches('v').split('.').next();
    if major
        .and_then(|it| it.parse::<u32>().ok())
        .is_some_and(|it| it < OLDEST_NODE)
    {
        return Err(Error::usage(format!("node is {version}. {INSTALL}")));
    }
    let mut node = tool::find("node", INSTALL)?;
    node.args([
        ".mrwasm/js/build/main.js",
        "--project",
        ".",
        "--wit",
        ".mrwasm/js/wit",
    ]);
    node.args(["--output", COMPONENT, "--tools"])
        .arg(packages(workshop)?);
    tool::run(node.current_dir(project))?;
    read_made(&project.join(COMPONENT))
}

/// The folder in which the bundler and the engine are installed, for all projects.
fn packages(workshop: &Workshop<'_>) -> Result<PathBuf> {
    let mut manifests = FileSet::default();
    for name in ["package.json", "package-lock.json"] {
        manifests.add(name, SDK.get_file(name).expect("the SDK has it").contents());
    }
    let name = format!("js-{}", manifests.fingerprint());
    tool::make_once(workshop.tools()?, &name, |work| {
        let (mut npm, folder) = (tool::find("npm", INSTALL)?, work.join("packages"));
        (workshop.notify)("installing esbuild and QuickJS with npm; this happens once");
        manifests.write(&folder)?;
        npm.args([
            "ci",
            "--omit=dev",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
        ]);
        tool::run(npm.arg("--loglevel=error").current_dir(&folder))?;
        Ok(folder)
    })
}
