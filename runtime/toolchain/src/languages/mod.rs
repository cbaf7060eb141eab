//! What differs from language to language.

mod c;
mod go;
mod javascript;
mod rust;

use std::path::Path;

use mrwasm_model::{Error, Result};

use crate::files::FileSet;
use crate::{Workshop, python};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    /// Also C++ and Zig, which use its SDK.
    C,
    Go,
}

/// The files that tell a project's language, first the likeliest to be the job's own.
const MARKERS: [(&str, Language); 8] = [
    (python::JOB_FILE, Language::Python),
    ("job.js", Language::JavaScript),
    ("job.ts", Language::JavaScript),
    ("job.c", Language::C),
    ("job.cpp", Language::C),
    ("job.zig", Language::C),
    ("go.mod", Language::Go),
    ("Cargo.toml", Language::Rust),
];

/// The name and text of a file of the word count example.
macro_rules! example {
    ($folder:literal, $name:literal) => {
        (
            $name,
            include_str!(concat!("../../../../examples/wordcount/", $folder, $name)),
        )
    };
}

impl Language {
    pub(crate) fn of_project(folder: &Path) -> Result<Self> {
        let found = MARKERS.iter().find(|(name, _)| folder.join(name).is_file());
        found.map(|&(_, language)| language).ok_or_else(|| {
            Error::usage(format!(
                "{} is not a project: that is a folder with one of {}. `mrwasm new` starts one.",
                folder.display(),
                MARKERS.map(|(name, _)| name).join(", ")
            ))
        })
    }

    /// The paths and texts of a project called `wordcount`.
    pub(crate) fn template(self) -> Vec<(&'static str, &'static str)> {
        match self {
            Language::Rust => vec![
                example!("", "src/lib.rs"),
                ("Cargo.toml", include_str!("../../templates/rust.toml")),
                (
                    ".cargo/config.toml",
                    include_str!("../../../../.cargo/config.toml"),
                ),
            ],
            Language::Python => vec![
                example!("python/", "job.py"),
                (
                    "pyproject.toml",
                    include_str!("../../templates/python.toml"),
                ),
            ],
            Language::JavaScript => {
                vec![example!("js/", "job.js"), example!("js/", "tsconfig.json")]
            }
            Language::C => vec![example!("c/", "job.c"), example!("c/", "compile_flags.txt")],
            Language::Go => vec![
                example!("go/", "go.mod"),
                example!("go/", "main.go"),
                example!("go/", "main_test.go"),
            ],
        }
    }

    /// The name of its folder in `.mrwasm`, and what goes there.
    pub(crate) fn sdk(self) -> (&'static str, FileSet) {
        match self {
            Language::Rust => ("rust", rust::sdk()),
            Language::Python => ("python", python::sdk()),
            Language::JavaScript => ("js", javascript::sdk()),
            Language::C => ("c", c::sdk()),
            Language::Go => ("go", go::sdk()),
        }
    }

    /// Returns the component. The project's path is absolute, and it has the SDK.
    pub(crate) fn build(self, project: &Path, workshop: &Workshop<'_>) -> Result<Vec<u8>> {
        match self {
            Language::Rust => rust::build(project),
            Language::Python => workshop.pack(&project.join(python::JOB_FILE)),
            Language::JavaScript => javascript::build(project, workshop),
            Language::C => c::build(project),
            Language::Go => go::build(project),
        }
    }
}
