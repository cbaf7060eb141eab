use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Attachments, Compression, GIB, InputSpec, MIB, OutputFormat, OutputSpec, ReadingSpec, Size,
    TableSpec, Target,
};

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
    /// For whatever an input does not say itself.
    pub reading: ReadingSpec,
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
    /// A folder or a database for the result; without one it goes to stdout.
    pub output: Option<Target>,
    pub table: TableSpec,
    pub output_format: Option<OutputFormat>,
    pub compression: Option<Compression>,
    /// For every output.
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

/// How keys are divided among part files, when the job has no partitioner.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Partitioning {
    #[default]
    Range,
    Hash,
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
    /// The zstd level of what is spilled, if it is compressed.
    pub shuffle_level: Option<i32>,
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
            shuffle_level: Some(-4),
            guest_memory: Size(GIB),
            task_timeout: Duration::from_secs(600),
            attempts: 3,
            max_record_size: Size(64 * MIB),
        }
    }
}
