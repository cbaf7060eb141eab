use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrwasm_model::{Error, MIB, Result, Size};
use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine, WasmBacktraceDetails};

use crate::bindings::Job;
use crate::compile::CompileCache;
use crate::guest::State;
use crate::watchdog::Ticker;
use crate::{clock, failure};

const PACKAGE: &str = "mrwasm:job/";
const VERSION: &str = "0.1.0";
const MAX_FILE_SIZE: Size = Size(256 * MIB);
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
    /// Compiled components are kept in `cache_folder`, if there is one.
    pub fn new(cache_folder: Option<PathBuf>) -> Result<Self> {
        let linker = new_linker()
            .map_err(|error| Error::failed(format!("cannot start the sandbox: {error:#}")))?;
        Ok(Self {
            ticker: Arc::new(Ticker::start(linker.engine().clone())),
            cache: CompileCache::new(cache_folder),
            linker,
        })
    }

    pub fn load(&self, path: &Path) -> Result<Program> {
        let refuse = |reason: String| Error::usage(format!("{} {reason}", path.display()));
        let wasm = read_component(path).map_err(refuse)?;
        let component = self
            .cache
            .compile(self.linker.engine(), &wasm)
            .map_err(|error| {
                let cause = failure::one_line(&error.root_cause().to_string());
                refuse(format!(
                    "is not a valid component: {cause}. Build it again."
                ))
            })?;
        check_version(&component).map_err(refuse)?;
        let instance_pre = self.linker.instantiate_pre(&component).map_err(|error| {
            refuse(format!(
                "needs something that the sandbox does not provide: {}. A job can import only \
                 WASI 0.2 (without HTTP) and the interfaces in wit/.",
                failure::one_line(&format!("{error:#}"))
            ))
        })?;
        let program = Program {
            path: path.to_path_buf(),
            instance_pre,
            _ticker: self.ticker.clone(),
        };
        program.require(Export::Descriptor)?;
        Ok(program)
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
    Ok(linker)
}

/// The error completes a sentence that starts with the path.
fn read_component(path: &Path) -> Result<Vec<u8>, String> {
    let mut wasm = Vec::new();
    let mut read = |file: &File, limit: usize| {
        wasm.reserve(limit.min(file.metadata()?.len() as usize));
        file.take(limit as u64).read_to_end(&mut wasm)?;
        Ok(wasm.first_chunk::<8>().copied())
    };
    let unreadable =
        |error: std::io::Error| format!("cannot be read: {error}. Give the path of a .wasm job.");
    let file = File::open(path).map_err(unreadable)?;
    let how_to_build = "Build the job for the wasm32-wasip2 target, with an SDK or from wit/.";
    match read(&file, 8).map_err(unreadable)? {
        Some([0, b'a', b's', b'm', _, _, 1, 0]) => {}
        Some([0, b'a', b's', b'm', ..]) => {
            return Err(format!(
                "is a core wasm module, not a component. {how_to_build}"
            ));
        }
        _ => return Err(format!("is not a WebAssembly component. {how_to_build}")),
    }
    read(&file, MAX_FILE_SIZE.0).map_err(unreadable)?;
    if wasm.len() > MAX_FILE_SIZE.0 {
        return Err(format!(
            "is larger than the limit of {MAX_FILE_SIZE} for a job."
        ));
    }
    Ok(wasm)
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
                 Build it with an SDK, or from the `job` world in wit/.",
                self.path.display()
            ))),
        }
    }
}
