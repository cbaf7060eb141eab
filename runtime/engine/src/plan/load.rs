//! From a job's path to a program: a component, one with files packed in it, or source.

use std::path::Path;
use std::sync::Arc;

use mrwasm_model::Result;
use mrwasm_sandbox::{Export, Program, WasmFile};
use mrwasm_toolchain::{Bundle, Workshop};

use crate::job::Run;

pub(super) fn load(run: Run<'_>, path: &Path, libs: &[WasmFile]) -> Result<Program> {
    let (wasm, bundle) = match Workshop::can_run(path) {
        true => read_source(run, path)?,
        false => read_component(path)?,
    };
    let mut program = run.sandbox.load(&wasm, libs)?;
    program.require(Export::Descriptor)?;
    // A copy, so that an edit does not reach the tasks that start after it.
    if let Some(bundle) = bundle {
        let folder = run.resources.temporary_folder()?;
        bundle.write(folder.path())?;
        program.own_files = Some(Arc::new(folder));
    }
    Ok(program)
}

fn read_source(run: Run<'_>, path: &Path) -> Result<(WasmFile, Option<Bundle>)> {
    let notify = |notice: &str| run.observer.log("mrwasm", notice);
    let (interpreter, bundle) = run.visit.home.workshop(&notify).prepare(path)?;
    let mut wasm = WasmFile::read_component(&interpreter)?;
    wasm.path = path.to_path_buf();
    Ok((wasm, Some(bundle)))
}

fn read_component(path: &Path) -> Result<(WasmFile, Option<Bundle>)> {
    let mut wasm = WasmFile::read_component(path)?;
    let bundle = Bundle::detach_from(&mut wasm.bytes).map_err(|it| it.at(path.display()))?;
    Ok((wasm, bundle))
}
