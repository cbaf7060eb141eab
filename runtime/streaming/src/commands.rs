//! What `-mapper`, `-combiner` and `-reducer` name.

use std::path::PathBuf;

use mrwasm_model::{Error, Result};
use mrwasm_sandbox::{Program, Sandbox, SideFiles, WasmFile};

use crate::properties::class_name;

const HOW_TO_BUILD: &str = "Streaming runs WASI commands, so build the program for wasm32-wasip1 or \
                            wasm32-wasip2. Only `cat` is built in.";

pub(crate) enum Command {
    Wasm {
        program: Program,
        /// The first is the program's name.
        arguments: Vec<String>,
    },
    /// Copies stdin to stdout.
    Cat,
    /// Passes pairs on without making lines of them.
    Identity,
    Aggregate,
}

impl Command {
    /// `flag` is the one that gave `line`.
    pub(crate) fn load(
        flag: &str,
        line: &str,
        sandbox: &Sandbox,
        side_files: &SideFiles,
    ) -> Result<Self> {
        let refuse = |why: &str| Error::usage(format!("{flag} {line:?}: {why}"));
        let arguments = shlex::split(line).filter(|words| !words.is_empty());
        let arguments = arguments.ok_or_else(|| refuse("it is empty, or a quote is left open."))?;
        let takes_pairs = flag != "-mapper";
        match (find(&arguments[0], side_files), class_name(line)) {
            (_, "aggregate") if flag == "-reducer" => Ok(Command::Aggregate),
            (_, "IdentityReducer") if takes_pairs => Ok(Command::Identity),
            (None, "cat" | "/bin/cat" | "/usr/bin/cat") => Ok(Command::Cat),
            (None, _) => Err(refuse(&format!(
                "there is no WebAssembly file {}, in the working folder or the side files. \
                 {HOW_TO_BUILD}",
                arguments[0]
            ))),
            (Some(path), _) => {
                let wasm = WasmFile::read_as(&path, arguments[0].as_ref(), HOW_TO_BUILD);
                let program = wasm.and_then(|it| sandbox.load(&it, &[]));
                let program = program.and_then(|it| it.require_command().and(Ok(it)));
                let program = program.map_err(|error| error.at(flag))?;
                Ok(Command::Wasm { program, arguments })
            }
        }
    }
}

/// Among the side files first, as in Hadoop. A name may leave out its `.wasm`.
fn find(name: &str, side_files: &SideFiles) -> Option<PathBuf> {
    if name.ends_with("bin/cat") {
        return None;
    }
    let names = [format!("{name}.wasm"), name.to_string()];
    let shipped = names.iter().flat_map(|name| side_files.locate(name));
    shipped
        .chain(names.iter().map(PathBuf::from))
        .find(|path| path.is_file())
}
