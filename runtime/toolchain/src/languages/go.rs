use std::path::Path;

use include_dir::{Dir, include_dir};
use mrwasm_model::Result;

use crate::files::FileSet;
use crate::project::read_made;
use crate::{tool, wit};

static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../guest-sdk/go");
const INSTALL: &str = "Install Go 1.26 or later from https://go.dev/dl";
const MODULE: &str = ".mrwasm/module.wasm";

pub(super) fn sdk() -> FileSet {
    let mut files = FileSet::default();
    files.add_embedded("", &SDK);
    let options = wit_bindgen_go::Opts {
        format: wit_bindgen_go::Format::False,
        pkg_name: Some("mrwasm/internal/wit".into()),
        export_pkg_name: Some("mrwasm/internal/exports".into()),
        ..Default::default()
    };
    for (name, content) in wit::bindings(options.build()) {
        // The stock support packages let the collector run where a component may not call out.
        let (stock, own) = (
            "\"go.bytecodealliance.org/pkg/wit/",
            "\"mrwasm/internal/abi/",
        );
        let content = String::from_utf8_lossy(&content).replace(stock, own);
        files.add(format!("internal/wit/{name}"), content);
    }
    files
}

pub(super) fn build(project: &Path) -> Result<Vec<u8>> {
    let mut go = tool::find("go", INSTALL)?;
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]);
    go.args([
        "build",
        "-buildmode=c-shared",
        "-trimpath",
        "-buildvcs=false",
    ]);
    // The SDK takes memory for the host's data straight from the runtime.
    go.args(["-ldflags=-checklinkname=0", "-o", MODULE, "."]);
    tool::run(go.current_dir(project))?;
    wit::componentize(read_made(&project.join(MODULE))?)
}
