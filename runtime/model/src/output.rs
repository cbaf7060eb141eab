//! Where a job's rows go, and in what form.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, local_path};

const DATABASE_SCHEMES: [&str; 5] = ["postgres", "postgresql", "mysql", "mariadb", "sqlite"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutputSpec {
    /// Without one, results go to stdout.
    pub target: Option<Target>,
    /// Replaces an earlier job's folder, or a table's rows.
    pub overwrite: bool,
    pub format: OutputFormat,
    /// The column whose value chooses each row's subfolder.
    pub folder_by: Option<String>,
    pub compression: Option<Compression>,
    /// Names part files `part-00000`, as Streaming does, rather than `part-r-00000`.
    pub has_short_names: bool,
    /// For a database.
    pub table: TableSpec,
}

impl OutputSpec {
    pub fn folder(&self) -> Option<&Path> {
        match &self.target {
            Some(Target::Folder(path)) => Some(path),
            Some(Target::Database(_)) | None => None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TableSpec {
    /// `TABLE` or `SCHEMA.TABLE`.
    pub name: Option<String>,
    /// Adds to a table that already has rows.
    pub append: bool,
    /// Of all runs with one id, only one loads the table. By default each run has its own.
    pub job_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "PathBuf", into = "PathBuf")]
pub enum Target {
    /// Local, or at a URL.
    Folder(PathBuf),
    Database(DatabaseUrl),
}

impl From<PathBuf> for Target {
    fn from(path: PathBuf) -> Self {
        // A mistyped URL must not become a folder, with a password in its name.
        let text = path.to_string_lossy();
        let lowered = text.trim_start().to_lowercase();
        let scheme = lowered.trim_start_matches("jdbc:").split_once(':');
        match scheme.and_then(|it| it.0.split('+').next()) {
            Some(scheme) if DATABASE_SCHEMES.contains(&scheme) => {
                Self::Database(DatabaseUrl(text.into_owned()))
            }
            _ => Self::Folder(local_path(path)),
        }
    }
}

impl From<Target> for PathBuf {
    fn from(target: Target) -> Self {
        match target {
            Target::Folder(path) => path,
            Target::Database(url) => url.0.into(),
        }
    }
}

/// It may hold a password, so it is shown without its user and parameters.
#[derive(Clone)]
pub struct DatabaseUrl(String);

impl DatabaseUrl {
    pub fn with_secrets(&self) -> &str {
        &self.0
    }

    /// The scheme, and what follows its slashes.
    fn parts(&self) -> Option<(&str, &str)> {
        self.0
            .split_once("://")
            .filter(|it| DATABASE_SCHEMES.contains(&it.0))
    }

    pub fn check(&self) -> Result<()> {
        match self.parts() {
            None => Err(Error::usage(
                "it must start with postgres://, mysql:// or sqlite://.",
            )),
            Some(("sqlite", path)) if path.contains('?') => {
                Err(Error::usage("sqlite:// takes a path, and no parameters."))
            }
            Some(_) => Ok(()),
        }
    }

    pub fn has_password(&self) -> bool {
        let login = self.parts().and_then(|it| it.1.rsplit_once('@'));
        login.is_some_and(|it| it.0.contains(':'))
    }

    /// The path of a SQLite database.
    pub fn file(&self) -> Option<&Path> {
        self.0.strip_prefix("sqlite://").map(Path::new)
    }

    pub fn relative_to(&self, folder: &Path) -> Self {
        match self.file() {
            Some(file) => Self(format!("sqlite://{}", folder.join(file).display())),
            None => self.clone(),
        }
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((scheme, rest)) = self.parts() else {
            return write!(f, "the database's URL");
        };
        // Passwords are often left unescaped, so an `@` after a `?` could belong to either part.
        let place = match (rest.rfind('@'), rest.find('?').unwrap_or(rest.len())) {
            _ if self.file().is_some() => rest,
            (None, end) => &rest[..end],
            (Some(at), end) => rest.get(at + 1..end).unwrap_or("…"),
        };
        write!(f, "{scheme}://{place}")
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Compression {
    Gzip,
    Bzip2,
    Zstd,
    Xz,
    Deflate,
    // These two are in Hadoop's framing.
    Snappy,
    Lz4,
    SnappyFrame,
    Lz4Frame,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum OutputFormat {
    #[default]
    Text,
    Csv,
    ExcelCsv,
    Jsonl,
    Parquet,
    Raw,
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[test]
fn a_database_url_is_shown_without_its_password() {
    let shown = |url: &str| DatabaseUrl(url.to_string()).to_string();
    assert_eq!(shown("mysql://me:p@ss/w#rd@db:1/x"), "mysql://db:1/x");
    assert_eq!(shown("postgres://db/x?password=word"), "postgres://db/x");
    assert_eq!(shown("postgres://db/x?password=p@ss"), "postgres://…");
    assert_eq!(shown("postgres://me:wh?t@db/x"), "postgres://…");
    assert_eq!(shown("sqlite://a@b.db"), "sqlite://a@b.db");
}
