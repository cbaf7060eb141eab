//! Puts a guest's failure into words.

use std::fmt::Write;

use mrwasm_model::{Error, ErrorKind};
use wasmtime::{FrameInfo, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

const MAX_MESSAGE_CHARS: usize = 4000;
const MAX_FRAMES: usize = 10;

/// An error in the guest's own words.
pub(crate) fn crashed(message: &str) -> Error {
    let mut chars = message.trim_end().chars();
    let shown: String = chars.by_ref().take(MAX_MESSAGE_CHARS).collect();
    let cut = if chars.next().is_some() { "…" } else { "" };
    Error::new(ErrorKind::Crashed, printable(&shown) + cut)
}

/// Escapes control characters, with which a guest could rewrite the user's terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for char in text.chars() {
        if char.is_control() && !matches!(char, '\n' | '\t') {
            shown.extend(char.escape_default());
        } else {
            shown.push(char);
        }
    }
    shown
}

pub(crate) fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Explains why a call into a guest did not return.
pub(crate) fn explain(error: &wasmtime::Error) -> Error {
    let cause = if let Some(ours) = error.downcast_ref::<Error>() {
        ours.clone()
    } else if let Some(I32Exit(status)) = error.downcast_ref() {
        crashed(&format!(
            "it exited with status {status} before it had finished"
        ))
    } else if let Some(trap) = error.downcast_ref::<Trap>() {
        crashed(&describe_trap(trap))
    } else {
        let cause = one_line(&error.root_cause().to_string());
        Error::failed(format!("it broke a rule or limit of the sandbox: {cause}"))
    };
    match error.downcast_ref::<WasmBacktrace>() {
        Some(backtrace) if cause.kind() == ErrorKind::Crashed => {
            Error::new(cause.kind(), format!("{cause}{}", show(backtrace)))
        }
        _ => cause,
    }
}

fn describe_trap(trap: &Trap) -> String {
    match trap {
        Trap::StackOverflow => {
            "it overflowed its stack. Look for endless recursion, or use a loop.".to_string()
        }
        _ => trap.to_string(),
    }
}

fn show(backtrace: &WasmBacktrace) -> String {
    let mut calls: Vec<_> = backtrace.frames().iter().flat_map(calls_in).collect();
    calls.retain(|(function, _)| !is_plumbing(function));
    calls.dedup();
    let mut text = String::new();
    for (function, source) in calls.iter().take(MAX_FRAMES) {
        let source = source
            .as_ref()
            .map_or(String::new(), |it| format!(" at {it}"));
        let call = one_line(&format!("{function:.200}{source:.300}"));
        write!(text, "\n  in {call}").expect("writing to memory cannot fail");
    }
    text
}

/// The functions in a frame, innermost first, with their source lines if the component has them.
/// There are several where calls were inlined.
pub(crate) fn calls_in(frame: &FrameInfo) -> Vec<(String, Option<String>)> {
    let name = |mangled: Option<&str>| match mangled {
        Some(mangled) => format!("{:#}", rustc_demangle::demangle(mangled)),
        None => format!("function {}", frame.func_index()),
    };
    if frame.symbols().is_empty() {
        return vec![(name(frame.func_name()), None)];
    }
    let call = |symbol: &wasmtime::FrameSymbol| {
        let source = symbol.file().zip(symbol.line());
        let source = source.map(|(file, line)| format!("{file}:{line}"));
        (name(symbol.name().or(frame.func_name())), source)
    };
    frame.symbols().iter().map(call).collect()
}

/// Whether a function belongs to Rust's runtime or the SDK, which every backtrace passes through.
fn is_plumbing(function: &str) -> bool {
    let prefixes = [
        "core::",
        "std::",
        "alloc::",
        "__rust",
        "mrwasm_sdk::",
        "mrwasm:job/",
    ];
    let function = function.trim_start_matches(['<', '&']);
    prefixes.iter().any(|prefix| function.starts_with(prefix))
}
