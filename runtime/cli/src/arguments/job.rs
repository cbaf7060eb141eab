//! The flags of `run`, `pipeline` and `inspect`, and the specs that they make.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use mrwasm_model::{
    Attachments, Compression, InputSpec, JobSpec, Limits, OutputFormat, PipelineSpec, Result,
    RoleFiles, SideFileSpec, Size, Target, Visibility,
};

use super::input::Input;
use super::output::{Output, TableFlags};
use crate::parse;

#[derive(Args)]
pub(crate) struct Run {
    /// The job's .wasm component or .py file
    job: PathBuf,
    #[command(flatten)]
    parameters: Parameters,
    /// Run only the step of this name
    #[arg(long, value_name = "NAME")]
    step: Option<String>,

    #[command(flatten, next_help_heading = "Input")]
    input: Input,
    #[command(flatten, next_help_heading = "Output")]
    output: Output,
    #[command(flatten, next_help_heading = "Database output")]
    table: TableFlags,
    #[command(flatten, next_help_heading = "Side files")]
    attachments: AttachmentFlags,
    #[command(flatten, next_help_heading = "Roles from other files")]
    roles: Roles,
    #[command(flatten, next_help_heading = "Limits")]
    limits: LimitFlags,
    #[command(flatten, next_help_heading = "Feedback")]
    pub feedback: Feedback,
    /// Write a profile of the guests, for profiler.firefox.com
    #[arg(long, value_name = "FILE.json", value_parser = parse::new_file(), help_heading = "Feedback")]
    profile: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Pipeline {
    /// The pipeline file; paths in it are relative to it
    file: PathBuf,
    #[command(flatten)]
    parameters: Parameters,
    /// Read this in place of the file's input called NAME
    #[arg(short, long = "input", value_name = "PATH[#NAME]", num_args = 1.., value_parser = parse::input())]
    inputs: Vec<InputSpec>,
    /// A folder or a database for the result [default: stdout]
    #[arg(short, long, value_name = "FOLDER|URL", value_parser = parse::target())]
    output: Option<Target>,
    /// How the result's rows are written [default: as the file says]
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<OutputFormat>,
    /// How the result is compressed [default: as the file says]
    #[arg(long, value_name = "CODEC")]
    compress: Option<Compression>,
    /// Replace earlier outputs, once all of the new ones are whole
    #[arg(long)]
    overwrite: bool,
    #[command(flatten, next_help_heading = "Database output")]
    table: TableFlags,
    #[command(flatten, next_help_heading = "Side files")]
    attachments: AttachmentFlags,
    #[command(flatten, next_help_heading = "Limits")]
    limits: LimitFlags,
    #[command(flatten, next_help_heading = "Feedback")]
    pub feedback: Feedback,
}

#[derive(Args)]
pub(crate) struct Inspect {
    /// The job's .wasm component or .py file
    job: PathBuf,
    #[command(flatten)]
    parameters: Parameters,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten, next_help_heading = "Side files")]
    attachments: AttachmentFlags,
}

#[derive(Args)]
struct Parameters {
    /// A parameter for the job
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = parse::parameter)]
    parameters: Vec<(String, String)>,
}

#[derive(Args)]
struct AttachmentFlags {
    /// A file or folder that the job can read, as ALIAS or by its own name
    #[arg(long = "file", value_name = "PATH[#ALIAS]", value_parser = parse::side_file(false))]
    files: Vec<SideFileSpec>,
    /// Likewise a .zip, .jar, .tar, .tar.gz, .tgz or .tar.zst, unpacked into a folder
    #[arg(long = "archive", value_name = "PATH[#ALIAS]", value_parser = parse::side_file(true))]
    archives: Vec<SideFileSpec>,
    /// Who may reuse the cache's copies of them
    #[arg(long, value_name = "WHO", default_value = "private")]
    visibility: Visibility,
    /// A component that exports what the job imports
    #[arg(long = "lib", value_name = "FILE.wasm")]
    libs: Vec<PathBuf>,
}

#[derive(Args)]
struct Roles {
    /// Take the mappers from this component
    #[arg(long, value_name = "FILE")]
    mapper: Option<PathBuf>,
    /// Take the combiner from this component, or use its reducer as one
    #[arg(long, value_name = "FILE")]
    combiner: Option<PathBuf>,
    /// Take the reducer from this component
    #[arg(long, value_name = "FILE")]
    reducer: Option<PathBuf>,
    /// Take the partitioner from this component
    #[arg(long, value_name = "FILE")]
    partitioner: Option<PathBuf>,
}

#[derive(Args)]
struct LimitFlags {
    #[command(flatten)]
    resources: ResourceFlags,
    /// How long a guest may go without reading or emitting a row; 0 is no limit
    #[arg(long, value_name = "TIME", default_value_t = Limits::default().task_timeout.into())]
    task_timeout: humantime::Duration,
    /// Tries for a task whose failure may pass: a timeout or an I/O error
    #[arg(long, value_name = "N", default_value_t = Limits::default().attempts)]
    attempts: u32,
}

// The limits that Hadoop has no property for.
#[derive(Args)]
pub(super) struct ResourceFlags {
    /// Tasks to run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Memory for buffers and guests together; the rest spills [default: half of the machine's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
    /// Where to spill [default: the first of $TMPDIR and /var/tmp that is on a disk]
    #[arg(long, value_name = "FOLDER")]
    temp_dir: Option<PathBuf>,
    /// The zstd level of what is spilled, from -7 (fastest) to 19, or off
    #[arg(
        long, value_name = "LEVEL", allow_negative_numbers = true,
        default_value_t = parse::Level(Limits::default().shuffle_level)
    )]
    shuffle_level: parse::Level,
    /// Memory for any one guest
    #[arg(long, value_name = "SIZE", default_value_t = Limits::default().guest_memory)]
    guest_memory: Size,
    /// The longest record to accept
    #[arg(long, value_name = "SIZE", default_value_t = Limits::default().max_record_size)]
    max_record_size: Size,
}

#[derive(Args)]
pub(crate) struct Feedback {
    /// Show no progress or summary
    #[arg(short, long)]
    pub quiet: bool,
    /// Write times, counters and skew as JSON
    #[arg(long, value_name = "FILE.json", value_parser = parse::new_file())]
    pub report: Option<PathBuf>,
}

impl Run {
    pub(crate) fn spec(&self) -> Result<JobSpec> {
        let Self {
            input,
            output,
            roles,
            ..
        } = self;
        let (inputs, reading) = input.to_specs()?;
        Ok(JobSpec {
            job: self.job.clone(),
            streaming: None,
            step: self.step.clone(),
            roles: RoleFiles {
                mapper: roles.mapper.clone(),
                combiner: roles.combiner.clone(),
                reducer: roles.reducer.clone(),
                partitioner: roles.partitioner.clone(),
            },
            parameters: self.parameters.to_map(),
            attachments: self.attachments.to_attachments(),
            inputs,
            reading,
            split_size: input.split_size,
            reducers: output.reducers,
            partitioning: output.partition,
            skip_bad_records: input.skip_bad_records,
            output: output.to_spec(&self.table),
            profile: self.profile.clone(),
            limits: self.limits.to_limits(),
        })
    }
}

impl Pipeline {
    pub(crate) fn spec(&self) -> PipelineSpec {
        PipelineSpec {
            file: self.file.clone(),
            inputs: self.inputs.clone(),
            parameters: self.parameters.to_map(),
            attachments: self.attachments.to_attachments(),
            output: self.output.clone(),
            output_format: self.output_format,
            compression: self.compress,
            table: self.table.to_spec(),
            overwrite: self.overwrite,
            limits: self.limits.to_limits(),
        }
    }
}

impl Inspect {
    pub(crate) fn spec(&self) -> JobSpec {
        JobSpec {
            job: self.job.clone(),
            parameters: self.parameters.to_map(),
            attachments: self.attachments.to_attachments(),
            ..JobSpec::default()
        }
    }
}

impl Parameters {
    fn to_map(&self) -> std::collections::BTreeMap<String, String> {
        self.parameters.iter().cloned().collect()
    }
}

impl AttachmentFlags {
    fn to_attachments(&self) -> Attachments {
        Attachments {
            files: [&self.files[..], &self.archives].concat(),
            libs: self.libs.clone(),
            visibility: self.visibility,
        }
    }
}

impl LimitFlags {
    fn to_limits(&self) -> Limits {
        self.resources.added_to(Limits {
            task_timeout: Duration::from(self.task_timeout),
            attempts: self.attempts,
            ..Limits::default()
        })
    }
}

impl ResourceFlags {
    pub(super) fn added_to(&self, limits: Limits) -> Limits {
        Limits {
            threads: self.threads,
            memory: self.memory,
            temp_dir: self.temp_dir.clone(),
            shuffle_level: self.shuffle_level.0,
            guest_memory: self.guest_memory,
            max_record_size: self.max_record_size,
            ..limits
        }
    }
}
