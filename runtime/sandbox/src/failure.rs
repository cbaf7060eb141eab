//! Puts a guest's failure into words.

use mrwasm_model::{Error, ErrorKind, Size};
use wasmtime::{FrameInfo, FrameSymbol, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

const MAX_MESSAGE_CHARS: usize = 4000;
const MAX_FRAMES: usize = 10;
const UNNAMED: &str = "function ";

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
    let text = &text[..text.floor_char_boundary(MAX_MESSAGE_CHARS)];
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// For an export whose types are not those of the WIT.
pub(crate) fn mismatch(error: wasmtime::Error) -> wasmtime::Error {
    Error::usage(format!(
        "an export does not match mrwasm's interface: {}. Build the job again with this version's \
         SDK or wit/.",
        one_line(&error.root_cause().to_string())
    ))
    .into()
}

/// Explains why a call into a guest did not return.
pub(crate) fn explain(error: &wasmtime::Error, max_batch_size: Size) -> Error {
    let cause = if let Some(ours) = error.downcast_ref::<Error>() {
        ours.clone()
    } else if let Some(I32Exit(status)) = error.downcast_ref() {
        crashed(&format!(
            "it exited with status {status} before it had finished"
        ))
    } else if let Some(trap) = error.downcast_ref::<Trap>() {
        crashed(&describe_trap(trap))
    } else if error
        .root_cause()
        .to_string()
        .contains("fuel allocated for hostcalls")
    {
        // wasmtime has no public type for this one.
        Error::failed(format!(
            "it handed over more than {max_batch_size} at once. Emit smaller batches or, for \
             rows that large, raise --max-record-size and --memory."
        ))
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
    calls.retain(|call| !call.is_plumbing() && !call.function.starts_with(UNNAMED));
    // Where the job's own functions have source lines, those without are its toolchain's.
    if calls.iter().any(|call| call.source.is_some()) {
        calls.retain(|call| call.source.is_some());
    }
    calls.dedup();
    let line = |Call { function, source }: &Call| {
        let source = source
            .as_ref()
            .map_or(String::new(), |it| format!(" at {it}"));
        format!(
            "\n  in {}",
            one_line(&format!("{function:.200}{source:.300}"))
        )
    };
    calls.iter().take(MAX_FRAMES).map(line).collect()
}

#[derive(PartialEq)]
pub(crate) struct Call {
    pub function: String,
    /// A file and line, if the component has them.
    source: Option<String>,
}

/// The calls in a frame, innermost first. There are several where calls were inlined.
pub(crate) fn calls_in(frame: &FrameInfo) -> Vec<Call> {
    let name = |raw: Option<&str>| match raw.map(|it| (it, rustc_demangle::try_demangle(it))) {
        Some((_, Ok(demangled))) => format!("{demangled:#}"),
        Some((plain, Err(_))) => plain.split('<').next().unwrap_or(plain).to_string(),
        None => format!("{UNNAMED}{}", frame.func_index()),
    };
    let call = |symbol: Option<&FrameSymbol>| {
        let source = symbol.and_then(|it| it.file().zip(it.line()));
        Call {
            function: name(symbol.and_then(FrameSymbol::name).or(frame.func_name())),
            source: source.map(|(file, line)| format!("{file}:{line}")),
        }
    };
    match frame.symbols() {
        [] => vec![call(None)],
        symbols => symbols.iter().map(Some).map(call).collect(),
    }
}

impl Call {
    /// Whether it belongs to a language's runtime or an SDK, which every backtrace passes through.
    fn is_plumbing(&self) -> bool {
        let rust = ["core::", "std::", "alloc::", "__rust", "mrwasm_sdk::"];
        let go = ["runtime.", "syscall.", "mrwasm.", "mrwasm_internal_"];
        let bindings = ["mrwasm:job/", "wasi_snapshot_preview1::", "proc_exit"];
        let modules = [&rust[..], &go, &bindings].concat();
        let folders = [
            "/rustc/",
            "guest-sdk/rust/src/",
            "/mrwasm-sdk",
            "wasisdk:",
            "libc-bottom-half/",
            "libc-top-half/",
            "dlmalloc/",
        ];
        let function = self.function.trim_start_matches(['<', '&']);
        let source = self.source.as_deref().unwrap_or_default();
        modules.iter().any(|it| function.starts_with(it))
            || folders.iter().any(|it| source.contains(it))
    }
}
