//! Paths may be URLs. They stay `Path`s, whose methods work on both.

use std::path::{Path, PathBuf};

/// `SCHEME://AUTHORITY/KEY`. As in Hadoop and the AWS tools, nothing in it is percent-encoded.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Url<'a> {
    pub scheme: &'a str,
    /// A bucket, or a host and port.
    pub authority: &'a str,
    /// Without a slash at either end.
    pub key: &'a str,
}

impl<'a> Url<'a> {
    /// `None` for a local path.
    pub fn of(path: &'a Path) -> Option<Self> {
        let (scheme, rest) = path.to_str()?.split_once("://")?;
        let is_in_scheme = |char: char| char.is_ascii_alphanumeric() || "+-:".contains(char);
        let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
        (!scheme.is_empty() && scheme.chars().all(is_in_scheme)).then(|| Self {
            scheme,
            authority,
            key: key.trim_matches('/'),
        })
    }

    /// Another path in the same bucket or cluster.
    pub fn with_key(self, key: &str) -> PathBuf {
        let key = key.trim_start_matches('/');
        format!("{}://{}/{key}", self.scheme, self.authority).into()
    }
}

/// The path that a `file:` URL names, or else the text as it is.
pub fn local_path(text: PathBuf) -> PathBuf {
    let in_url = |text: &str| {
        let path = text
            .strip_prefix("file://")
            .or(text.strip_prefix("file:"))?;
        path.starts_with('/').then(|| Path::new(path).to_path_buf())
    };
    text.to_str().and_then(in_url).unwrap_or(text)
}

/// Like `join`, for a path that may be a URL.
pub fn relative_to(folder: &Path, path: &Path) -> PathBuf {
    let path = local_path(path.to_path_buf());
    match Url::of(&path) {
        Some(_) => path,
        None => folder.join(path),
    }
}
