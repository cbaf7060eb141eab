//! What a job reads, and how.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::local_path;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputSpec {
    /// A file, folder or glob, here or at a URL; a pipe; or `-` for stdin.
    pub path: PathBuf,
    /// Chooses the mapper that reads it.
    pub name: Option<String>,
    #[serde(default)]
    pub reading: ReadingSpec,
}

impl InputSpec {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            name: None,
            reading: ReadingSpec::default(),
        }
    }

    /// Reads `PATH` or `PATH#NAME`. A local path that exists is taken as it is.
    pub fn parse(text: impl Into<PathBuf>) -> Self {
        let whole = local_path(text.into());
        let is_name =
            |name: &str| !name.is_empty() && !name.contains(['/', '*', '?', '[', '{', '.']);
        match whole.to_str().and_then(|text| text.rsplit_once('#')) {
            Some((path, name)) if is_name(name) && whole.symlink_metadata().is_err() => Self {
                name: Some(name.to_string()),
                ..Self::new(path)
            },
            _ => Self::new(whole),
        }
    }
}

/// How files are cut into records.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadingSpec {
    /// By default lines or, for a mapper that takes columns, what each file's suffix says.
    pub format: Option<InputFormat>,
    /// The encoding of files without a byte order mark; UTF-8 by default.
    pub encoding: Option<String>,
    /// What ends a line, by default LF, CRLF or CR. In CSV and TSV, what separates cells.
    pub delimiter: Option<Vec<u8>>,
    /// CSV and TSV have numbers such as `1,5`.
    pub decimal_comma: bool,
    /// CSV and TSV have no header, and their first columns are the mapper's.
    pub no_header: bool,
    /// In CSV and TSV, `"` is a character like any other.
    pub no_quotes: bool,
}

impl ReadingSpec {
    /// Takes from `general` whatever this leaves unsaid.
    pub fn or(self, general: &Self) -> Self {
        Self {
            format: self.format.or(general.format),
            encoding: self.encoding.or_else(|| general.encoding.clone()),
            delimiter: self.delimiter.or_else(|| general.delimiter.clone()),
            decimal_comma: self.decimal_comma || general.decimal_comma,
            no_header: self.no_header || general.no_header,
            no_quotes: self.no_quotes || general.no_quotes,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum InputFormat {
    Lines,
    Csv,
    Tsv,
    Jsonl,
    Parquet,
    // Each file is one record.
    Whole,
}

impl fmt::Display for InputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
