//! The flags of `new` and `build`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use mrwasm_toolchain::Language;

#[derive(Args)]
pub(crate) struct New {
    /// The project's folder, which must be new or empty
    #[arg(value_name = "NAME")]
    pub folder: PathBuf,
    /// The language to write it in
    #[arg(long, default_value = "rust")]
    lang: Lang,
}

#[derive(Args)]
pub(crate) struct Build {
    /// A project's folder, or a Python file
    #[arg(value_name = "PATH", default_value = ".")]
    pub source: PathBuf,
    /// The component to write [default: NAME.wasm in the project]
    #[arg(short, long, value_name = "FILE.wasm")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Lang {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
    C,
    Go,
}

impl New {
    pub(crate) fn language(&self) -> Language {
        match self.lang {
            Lang::Rust => Language::Rust,
            Lang::Python => Language::Python,
            Lang::Js => Language::JavaScript,
            Lang::C => Language::C,
            Lang::Go => Language::Go,
        }
    }
}
