//! What `-mapper`, `-combiner` and `-reducer` name.

use std::path::PathBuf;

use mrwasm_model::{Error, Result};
use mrwasm_sandbox::{Sandbox, SideFiles, WasmFile};

use crate::properties::class_name;

const HOW_TO_BUILD: &str = "Streaming runs WASI commands, so build the program for wasm32-wasip1 \
                            or wasm32-wasip2. Only `cat`, with no arguments, is built in.";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flag {
    Mapper,
    Combiner,
    Reducer,
}

#[derive(Clone)]
pub(crate) enum Command {
    Wasm {
        command: mrwasm_sandbox::Command,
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
    pub(crate) fn load(
        flag: Flag,
        line: &str,
        sandbox: &Sandbox,
        side_files: &SideFiles,
    ) -> Result<Self> {
        let load = || {
            let arguments = split(line).filter(|words| !words.is_empty());
            let arguments =
                arguments.ok_or(Error::usage("it is empty, or a quote is left open."))?;
            if let Some(command) = built_in(flag, &arguments)? {
                return Ok(command);
            }
            let name = &arguments[0];
            let path = find(name, side_files).ok_or_else(|| {
                Error::usage(format!(
                    "there is no WebAssembly file {name}, in the working folder or the side \
                     files. {HOW_TO_BUILD}"
                ))
            })?;
            let command =
                sandbox.load_command(&WasmFile::read_as(&path, name.as_ref(), HOW_TO_BUILD)?)?;
            Ok(Command::Wasm { command, arguments })
        };
        let flag = match flag {
            Flag::Mapper => "-mapper",
            Flag::Combiner => "-combiner",
            Flag::Reducer => "-reducer",
        };
        load().map_err(|error: Error| error.at(format_args!("{flag} {line:?}")))
    }
}

fn built_in(flag: Flag, arguments: &[String]) -> Result<Option<Command>> {
    let words: Vec<_> = arguments.iter().map(|it| class_name(it)).collect();
    Ok(match words[..] {
        ["cat" | "/bin/cat" | "/usr/bin/cat"] | ["cat" | "/bin/cat" | "/usr/bin/cat", "-"] => {
            Some(Command::Cat)
        }
        ["aggregate"] if flag == Flag::Reducer => Some(Command::Aggregate),
        ["IdentityReducer"] if flag != Flag::Mapper => Some(Command::Identity),
        [class] if class != arguments[0] => {
            return Err(Error::usage(
                "of Java's classes, only IdentityReducer is supported. To pass lines on, use `cat`.",
            ));
        }
        _ => None,
    })
}

/// Among the side files first, as in Hadoop. A name may leave out its `.wasm`.
fn find(name: &str, side_files: &SideFiles) -> Option<PathBuf> {
    let names = [format!("{name}.wasm"), name.to_string()];
    let shipped = names.iter().flat_map(|name| side_files.locate(name));
    shipped
        .chain(names.iter().map(PathBuf::from))
        .find(|path| path.is_file())
}

/// At spaces outside quotes. As in Hadoop, and unlike in a shell, no other character is special.
fn split(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut open_quote) = (Vec::new(), None::<String>, None);
    for char in line.chars() {
        match (char, open_quote) {
            (' ', None) => words.extend(word.take()),
            ('"' | '\'', None) => {
                word.get_or_insert_default();
                open_quote = Some(char);
            }
            _ if Some(char) == open_quote => open_quote = None,
            _ => word.get_or_insert_default().push(char),
        }
    }
    words.extend(word);
    open_quote.is_none().then_some(words)
}

#[test]
fn only_spaces_and_quotes_are_special() {
    let words = split(r#"a  \d+ #tag "b 'c'" '' x'y z'"#).unwrap();
    assert_eq!(words, ["a", r"\d+", "#tag", "b 'c'", "", "xy z"]);
}
