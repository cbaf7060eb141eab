//! From a job's path to a program: a component, one with files packed in it, or source.

use std::path::Path;
use std::sync::Arc;

use mrwasm_model::{Error, IoContext, Result, local_path};
use mrwasm_sandbox::{Export, MAX_FILE_SIZE, Program, WasmFile};
use mrwasm_toolchain::{Bundle, Workshop};

use crate::job::Run;

pub(super) fn load(run: Run<'_>, path: &Path, libs: &[WasmFile]) -> Result<Program> {
    let (mut wasm, bundle) = with_local_copy(run, path, |local| match Workshop::can_run(local) {
        true => read_source(run, local),
        false => read_component(local, path),
    })?;
    wasm.path = path.to_path_buf();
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

pub(super) fn read_lib(run: Run<'_>, path: &Path) -> Result<WasmFile> {
    with_local_copy(run, path, |local| WasmFile::read_component(local, path))
}

fn with_local_copy<T>(run: Run<'_>, path: &Path, read: impl Fn(&Path) -> Result<T>) -> Result<T> {
    let Some(store) = mrwasm_storage::remote(path)? else {
        return read(&local_path(path.into()));
    };
    let shown = path.display();
    let found = store.stat(path).cannot(|| format!("read {shown}"))?;
    let Some((file, name)) = found.filter(|it| !it.is_folder).zip(path.file_name()) else {
        return Err(Error::usage(format!("there is no file {shown}.")));
    };
    if file.len > MAX_FILE_SIZE.0 as u64 {
        return Err(Error::usage(format!(
            "{shown} is larger than the limit of {MAX_FILE_SIZE} for a job."
        )));
    }
    let folder = run.resources.temporary_folder()?;
    let copy = folder.path().join(name);
    mrwasm_storage::copy(&file, &copy, run.cancel)?;
    read(&copy)
}

fn read_source(run: Run<'_>, path: &Path) -> Result<(WasmFile, Option<Bundle>)> {
    let notify = |notice: &str| run.observer.log("mrwasm", notice);
    let (interpreter, bundle) = run.visit.home.workshop(&notify).prepare(path)?;
    Ok((
        WasmFile::read_component(&interpreter, &interpreter)?,
        Some(bundle),
    ))
}

fn read_component(path: &Path, name: &Path) -> Result<(WasmFile, Option<Bundle>)> {
    let mut wasm = WasmFile::read_component(path, name)?;
    let bundle = Bundle::detach_from(&mut wasm.bytes).map_err(|it| it.at(name.display()))?;
    Ok((wasm, bundle))
}
