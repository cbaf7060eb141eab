//! The flags of `run`, `pipeline` and `inspect`, and the specs that they make.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use mrwasm_model::{
    Attachments, InputSpec, JobSpec, Limits, OutputFormat, OutputSpec, Partitioning, PipelineSpec,
    RoleFiles, SideFileSpec, Size, TextSpec, Visibility,
};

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
    /// A folder for the result [default: stdout]
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// How the result's rows are written [default: as the file says]
    #[arg(long, value_name = "FORMAT")]
    output_format: Option<Format>,
    /// Replace earlier outputs, once all of the new ones are whole
    #[arg(long)]
    overwrite: bool,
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
struct Input {
    /// Files, folders, pipes or quoted globs, or - for stdin; NAME chooses the mapper
    #[arg(
        short, long = "input", value_name = "PATH[#NAME]", required = true, num_args = 1..,
        value_parser = parse::input()
    )]
    inputs: Vec<InputSpec>,
    /// The encoding of text without a byte order mark [default: utf-8]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// What ends a record, with \n, \r, \t, \0, \\ and \xHH [default: LF, CRLF or CR]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = parse::escaped)]
    delimiter: Option<Box<[u8]>>,
    /// Input for each map task [default: 1/64 of the input, from 1M to 64M]
    #[arg(long, value_name = "SIZE", value_parser = parse::positive_size)]
    split_size: Option<Size>,
    /// Set aside up to N records or keys that the job fails on, and go on
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip_bad_records: u64,
}

#[derive(Args)]
struct Output {
    /// A folder for part files, which appears whole or not at all [default: stdout]
    #[arg(short = 'o', long = "output", value_name = "FOLDER")]
    folder: Option<PathBuf>,
    /// Replace an earlier job's output, once the new one is whole
    #[arg(long, requires = "folder")]
    overwrite: bool,
    /// How rows are written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output_format: Format,
    /// Put each row in a subfolder COLUMN=VALUE
    #[arg(long, value_name = "COLUMN")]
    folder_by: Option<String>,
    /// The number of part files; 0 skips the shuffle and the reducer [default: 1]
    #[arg(long, value_name = "N")]
    reducers: Option<u16>,
    /// How keys are divided among part files, unless the job has a partitioner
    #[arg(long, value_name = "HOW", default_value = "range")]
    partition: Partition,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Jsonl,
}

#[derive(Clone, Copy, ValueEnum)]
enum Partition {
    Range,
    Hash,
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
    visibility: Audience,
    /// A component that exports what the job imports
    #[arg(long = "lib", value_name = "FILE.wasm")]
    libs: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Audience {
    Job,
    Private,
    Public,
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
    pub(crate) fn spec(&self) -> JobSpec {
        let Self {
            input,
            output,
            roles,
            ..
        } = self;
        JobSpec {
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
            inputs: input.inputs.clone(),
            text: TextSpec {
                encoding: input.encoding.clone(),
                delimiter: input.delimiter.as_deref().map(Vec::from),
            },
            split_size: input.split_size,
            reducers: output.reducers,
            partitioning: match output.partition {
                Partition::Range => Partitioning::Range,
                Partition::Hash => Partitioning::Hash,
            },
            skip_bad_records: input.skip_bad_records,
            output: OutputSpec {
                folder: output.folder.clone(),
                overwrite: output.overwrite,
                format: output.output_format.into(),
                folder_by: output.folder_by.clone(),
                ..OutputSpec::default()
            },
            profile: self.profile.clone(),
            limits: self.limits.to_limits(),
        }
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
            output_format: self.output_format.map(Into::into),
            overwrite: self.overwrite,
            limits: self.limits.to_limits(),
        }
    }
}

impl From<Format> for OutputFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::Text => OutputFormat::Text,
            Format::Jsonl => OutputFormat::Jsonl,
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
            visibility: match self.visibility {
                Audience::Job => Visibility::Job,
                Audience::Private => Visibility::Private,
                Audience::Public => Visibility::Public,
            },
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
            guest_memory: self.guest_memory,
            max_record_size: self.max_record_size,
            ..limits
        }
    }
}
