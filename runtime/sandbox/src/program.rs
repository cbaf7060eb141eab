use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrwasm_model::{Error, MIB, Result};
use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine, WasmBacktraceDetails};

use crate::bindings::Job;
use crate::command::{Command, Entry};
use crate::compile::CompileCache;
use crate::store::State;
use crate::watchdog::Ticker;
use crate::{SharedFolder, WasmFile, clock, failure, filesystem};

const PACKAGE: &str = "mrwasm:job/";
const VERSION: &str = "0.1.0";
const GUEST_STACK_BYTES: usize = MIB;

/// The stack that a thread needs to run guests: theirs, and the host's calls on top of it.
pub const THREAD_STACK_BYTES: usize = GUEST_STACK_BYTES + 3 * MIB;

/// Loads programs.
pub struct Sandbox {
    linker: Linker<State>,
    cache: CompileCache,
    ticker: Arc<Ticker>,
}

impl Sandbox {
    /// Compiled components are kept in `cache_folder`, if there is one. Nobody else must be able
    /// to write to it.
    pub fn new(cache_folder: Option<PathBuf>) -> Result<Self> {
        let linker = new_linker()
            .map_err(|error| Error::failed(format!("cannot start the sandbox: {error:#}")))?;
        Ok(Self {
            ticker: Arc::new(Ticker::start(linker.engine().clone())),
            cache: CompileCache {
                folder: cache_folder,
            },
            linker,
        })
    }

    /// Imports that the sandbox does not provide are looked for in `libs`.
    pub fn load(&self, file: &WasmFile, libs: &[WasmFile]) -> Result<Program> {
        let component: Component = self.cache.compile(self.linker.engine(), file, libs)?;
        check_version(&component).map_err(|why| file.refuse(&why))?;
        let instance_pre = self.linker.instantiate_pre(&component);
        let instance_pre = instance_pre.map_err(|it| file.refuse(&unmet(&component, &it)))?;
        Ok(Program {
            path: file.path.clone(),
            instance_pre,
            own_files: None,
            _ticker: self.ticker.clone(),
        })
    }

    /// Takes a component or a preview 1 module.
    pub fn load_command(&self, file: &WasmFile) -> Result<Command> {
        let code = if file.is_module() {
            let module = self.cache.compile(self.linker.engine(), file, &[])?;
            Entry::of_module(&module)
        } else {
            Entry::of_component(self.load(file, &[])?.instance_pre)
        };
        let entry = code.map_err(|why| file.refuse(&format!("is not a WASI command: {why}")))?;
        Ok(Command {
            entry,
            _ticker: self.ticker.clone(),
        })
    }
}

fn new_linker() -> wasmtime::Result<Linker<State>> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(GUEST_STACK_BYTES)
        .relaxed_simd_deterministic(true)
        .wasm_backtrace_details(WasmBacktraceDetails::Enable)
        .wasm_backtrace_max_frames(std::num::NonZeroUsize::new(64));
    let mut linker = Linker::new(&Engine::new(&config)?);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    Job::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
    clock::replace_in(linker.allow_shadowing(true))?;
    filesystem::replace_in(&mut linker)?;
    Ok(linker)
}

/// Completes a sentence that starts with the path of a component that could not be linked.
fn unmet(component: &Component, error: &wasmtime::Error) -> String {
    let signature = component.component_type();
    let imports = signature.imports(component.engine()).map(|(name, _)| name);
    let foreign = imports.filter(|name| !name.starts_with("wasi:") && !name.starts_with(PACKAGE));
    match foreign.collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => format!(
            "needs something that the sandbox does not provide: {}. It has WASI 0.2, without \
             HTTP, and the interfaces in wit/.",
            failure::one_line(&format!("{error:#}"))
        ),
        names => format!(
            "imports {}, which the sandbox does not provide and no --lib exports with those \
             types. Pass the component that does, as --lib FILE.wasm.",
            failure::one_line(&names)
        ),
    }
}

fn check_version(component: &Component) -> Result<(), String> {
    let (engine, signature) = (component.engine(), component.component_type());
    let imports = signature.imports(engine).map(|(name, _)| name);
    let exports = signature.exports(engine).map(|(name, _)| name);
    let ours = imports
        .chain(exports)
        .filter(|name| name.starts_with(PACKAGE));
    let mut versions = ours.map(|name| name.split_once('@').map_or("none", |(_, it)| it));
    let minor = |version: &str| version.rsplit_once('.').map(|(minor, _)| minor.to_string());
    match versions.find(|version| minor(version) != minor(VERSION)) {
        Some(other) => Err(format!(
            "was built for version {} of mrwasm's interface, and this mrwasm has {VERSION}. \
             Build it again with this version's SDK or wit/.",
            other.escape_debug()
        )),
        None => Ok(()),
    }
}

/// An interface that a program may export.
#[derive(Debug, Clone, Copy)]
pub enum Export {
    Descriptor,
    Mapper,
    Reducer,
    Partitioner,
}

/// A compiled and linked component, from which guests are made.
#[derive(Clone)]
pub struct Program {
    path: PathBuf,
    pub(crate) instance_pre: InstancePre<State>,
    /// Files that came with it, such as an interpreter's source, which it sees at `/.mrwasm`.
    pub own_files: Option<SharedFolder>,
    _ticker: Arc<Ticker>,
}

impl Program {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Fails unless the program exports this interface.
    pub fn require(&self, export: Export) -> Result<()> {
        let name = format!("{PACKAGE}{export:?}@{VERSION}").to_lowercase();
        match self.instance_pre.component().get_export_index(None, &name) {
            Some(_) => Ok(()),
            None => Err(Error::usage(format!(
                "{} is a component, but not the job that is needed: it does not export {name}. \
                 Build it with an SDK or from wit/, or if it is a WASI command, use `mrwasm \
                 streaming`.",
                self.path.display()
            ))),
        }
    }
}
