use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::local_path;

/// What a job is given beside its input.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Attachments {
    pub files: Vec<SideFileSpec>,
    /// Who may reuse the cache's copies of `files`.
    pub visibility: Visibility,
    /// Components whose exports satisfy the job's imports.
    pub libs: Vec<PathBuf>,
}

/// A file or folder that a job can read.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SideFileSpec {
    pub path: PathBuf,
    /// What the job opens it as; by default, the last name in its path.
    pub alias: Option<String>,
    /// Whether it is an archive, which the job sees as a folder.
    pub unpack: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Visibility {
    /// The copy goes when the run ends.
    Job,
    /// Later runs of the same user.
    #[default]
    Private,
    /// Any user who can read the source.
    Public,
}

impl SideFileSpec {
    /// Reads `PATH` or `PATH#ALIAS`. A path that exists is taken as it is.
    pub fn parse(text: impl Into<PathBuf>, unpack: bool) -> Self {
        let whole = local_path(text.into());
        let (path, alias) = match whole.to_str().and_then(|text| text.rsplit_once('#')) {
            Some((path, alias)) if whole.symlink_metadata().is_err() => {
                (path.into(), Some(alias.to_string()))
            }
            _ => (whole, None),
        };
        Self {
            path,
            alias,
            unpack,
        }
    }
}
