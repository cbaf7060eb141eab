use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Attachments, GIB, MIB, Size};

/// Everything that a user asks of one run. Every way in builds one of these.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobSpec {
    /// The job's component.
    pub job: PathBuf,
    /// Commands that take the place of a component. `job` is then only a name.
    pub streaming: Option<StreamingSpec>,
    /// Runs only the step of this name.
    pub step: Option<String>,
    pub roles: RoleFiles,
    pub parameters: BTreeMap<String, String>,
    pub attachments: Attachments,
    pub inputs: Vec<InputSpec>,
    pub text: TextSpec,
    /// How much input goes to one task. By default it follows from the input's size.
    pub split_size: Option<Size>,
    /// The number of part files. Zero skips the shuffle and the reducer.
    pub reducers: Option<u16>,
    pub partitioning: Partitioning,
    /// How many records or keys may fail and be set aside before the job does.
    pub skip_bad_records: u64,
    pub output: OutputSpec,
    /// Where to write a profile of the guests.
    pub profile: Option<PathBuf>,
    pub limits: Limits,
}

/// A run of a pipeline file, and what the user changes in it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PipelineSpec {
    pub file: PathBuf,
    /// These replace the file's inputs of the same names.
    pub inputs: Vec<InputSpec>,
    /// These go to every job, and replace its own.
    pub parameters: BTreeMap<String, String>,
    /// These go to every job, beside its own.
    pub attachments: Attachments,
    /// The folder for the result; without one it goes to stdout.
    pub output: Option<PathBuf>,
    pub output_format: Option<OutputFormat>,
    /// For every output folder.
    pub overwrite: bool,
    pub limits: Limits,
}

/// A job in the manner of Hadoop Streaming. Each role is a command line or a built-in name.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StreamingSpec {
    pub mapper: String,
    pub combiner: Option<String>,
    pub reducer: Option<String>,
    /// Hadoop's, under their current names.
    pub properties: BTreeMap<String, String>,
    /// Further environment variables for the commands.
    pub variables: BTreeMap<String, String>,
}

/// Roles taken from files other than the job's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RoleFiles {
    pub mapper: Option<PathBuf>,
    pub combiner: Option<PathBuf>,
    pub reducer: Option<PathBuf>,
    pub partitioner: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputSpec {
    /// A file, folder, pipe or glob, or `-` for stdin.
    pub path: PathBuf,
    /// Chooses the mapper that reads it.
    pub name: Option<String>,
}

impl InputSpec {
    /// Reads `PATH` or `PATH#NAME`. A path that exists is taken as it is.
    pub fn parse(text: impl Into<PathBuf>) -> Self {
        let whole: PathBuf = text.into();
        let is_name =
            |name: &str| !name.is_empty() && !name.contains(['/', '*', '?', '[', '{', '.']);
        match whole.to_str().and_then(|text| text.rsplit_once('#')) {
            Some((path, name)) if is_name(name) && whole.symlink_metadata().is_err() => Self {
                path: path.into(),
                name: Some(name.to_string()),
            },
            _ => Self {
                path: whole,
                name: None,
            },
        }
    }
}

/// How text inputs are cut into records.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TextSpec {
    /// The encoding of files without a byte order mark; UTF-8 by default.
    pub encoding: Option<String>,
    /// What ends a record; by default LF, CRLF or CR.
    pub delimiter: Option<Vec<u8>>,
}

/// How keys are divided among part files, when the job has no partitioner.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Partitioning {
    #[default]
    Range,
    Hash,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutputSpec {
    /// Without a folder, results go to stdout.
    pub folder: Option<PathBuf>,
    pub overwrite: bool,
    pub format: OutputFormat,
    /// The column whose value chooses each row's subfolder.
    pub folder_by: Option<String>,
    /// For the part files in a folder.
    pub compression: Option<Compression>,
    /// Names them `part-00000`, as Streaming does, rather than `part-r-00000`.
    pub has_short_names: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    Bzip2,
    Deflate,
    Gzip,
    Lz4,
    Snappy,
    Zstd,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputFormat {
    #[default]
    Text,
    Jsonl,
}

/// What a run may use. None of these changes its results.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// By default, one for each core.
    pub threads: Option<usize>,
    /// By default, half of what the machine or its cgroup has.
    pub memory: Option<Size>,
    pub temp_dir: Option<PathBuf>,
    pub guest_memory: Size,
    /// How long a guest may go without reading or emitting a row. Zero is no limit.
    pub task_timeout: Duration,
    pub attempts: u32,
    pub max_record_size: Size,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            threads: None,
            memory: None,
            temp_dir: None,
            guest_memory: Size(GIB),
            task_timeout: Duration::from_secs(600),
            attempts: 3,
            max_record_size: Size(64 * MIB),
        }
    }
}
