//! A pipeline file, as it is written.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use mrwasm_model::{
    Attachments, Compression, Error, ErrorKind, InputFormat, InputSpec, IoContext, JobSpec,
    OutputFormat, OutputSpec, Partitioning, ReadingSpec, Result, RoleFiles, SideFileSpec, Size,
    TableSpec, Target, relative_to,
};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PipelineFile {
    /// Names for files, folders and globs.
    #[serde(default)]
    pub inputs: BTreeMap<String, InputEntry>,
    pub jobs: BTreeMap<String, JobEntry>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a path, a list of paths, or { path = \"…\" } with any of format, \
                 encoding, delimiter, decimal_comma, no_header and no_quotes"
)]
pub(super) enum InputEntry {
    Plain(Paths),
    Detailed {
        path: Paths,
        format: Option<InputFormat>,
        encoding: Option<String>,
        delimiter: Option<String>,
        #[serde(default)]
        decimal_comma: bool,
        #[serde(default)]
        no_header: bool,
        #[serde(default)]
        no_quotes: bool,
    },
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Paths {
    One(PathBuf),
    Several(Vec<PathBuf>),
}

/// One name's paths, which are all read in one way.
pub(super) struct NamedInput {
    pub paths: Vec<PathBuf>,
    reading: ReadingSpec,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct JobEntry {
    job: PathBuf,
    step: Option<String>,
    mapper: Option<PathBuf>,
    combiner: Option<PathBuf>,
    reducer: Option<PathBuf>,
    partitioner: Option<PathBuf>,
    /// Each is `SOURCE` or `SOURCE#NAME`, where the source is an input, a job or `JOB/OUTPUT`.
    pub inputs: Vec<String>,
    /// By alias.
    #[serde(default)]
    pub files: BTreeMap<String, SideFile>,
    #[serde(default)]
    libs: Vec<PathBuf>,
    #[serde(default)]
    pub parameters: BTreeMap<String, Parameter>,
    pub repeat: Option<Repeat>,
    input_format: Option<InputFormat>,
    encoding: Option<String>,
    delimiter: Option<String>,
    split_size: Option<Size>,
    #[serde(default)]
    skip_bad_records: u64,
    reducers: Option<u16>,
    #[serde(default)]
    partition: Partitioning,
    output: Option<Target>,
    #[serde(default)]
    output_format: OutputFormat,
    compress: Option<Compression>,
    folder_by: Option<String>,
    table: Option<String>,
    #[serde(default)]
    append: bool,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a string, number or boolean, or { job = \"…\", counter = \"…\" }"
)]
pub(super) enum Parameter {
    Counter { job: String, counter: String },
    Text(String),
    Int(i64),
    Float(f64),
    Bool(bool),
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a job's name, { path = \"…\" } or { archive = \"…\" }"
)]
pub(super) enum SideFile {
    /// A job, or `JOB/OUTPUT`.
    Made(String),
    Path {
        path: PathBuf,
    },
    Archive {
        archive: PathBuf,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Repeat {
    pub times: Option<u32>,
    pub until_zero: Option<String>,
}

impl PipelineFile {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path)
            .cannot(|| format!("read the pipeline {}", path.display()))
            .map_err(|error| error.with_kind(ErrorKind::Usage))?;
        toml::from_str(&text).map_err(|error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            Error::usage(format!(
                "{}, line {line}: {}",
                path.display(),
                error.message()
            ))
        })
    }
}

impl InputEntry {
    pub(super) fn relative_to(self, folder: &Path) -> NamedInput {
        let (paths, reading) = match self {
            InputEntry::Plain(paths) => (paths, ReadingSpec::default()),
            InputEntry::Detailed {
                path,
                format,
                encoding,
                delimiter,
                decimal_comma,
                no_header,
                no_quotes,
            } => {
                let reading = ReadingSpec {
                    format,
                    encoding,
                    delimiter: delimiter.map(String::into_bytes),
                    decimal_comma,
                    no_header,
                    no_quotes,
                };
                (path, reading)
            }
        };
        let mut paths = match paths {
            Paths::One(path) => vec![path],
            Paths::Several(paths) => paths,
        };
        for path in paths.iter_mut().filter(|it| it.as_path() != "-") {
            *path = relative_to(folder, path);
        }
        NamedInput { paths, reading }
    }
}

impl NamedInput {
    pub(super) fn specs(&self) -> impl Iterator<Item = InputSpec> {
        self.paths.iter().map(|path| InputSpec {
            reading: self.reading.clone(),
            ..InputSpec::new(path)
        })
    }
}

impl JobEntry {
    /// Everything but what comes from other jobs, and its inputs.
    pub(super) fn spec(&self, folder: &Path) -> JobSpec {
        let resolve = |path: &Option<PathBuf>| path.as_ref().map(|path| relative_to(folder, path));
        let constant = |(key, value): (&String, &Parameter)| Some((key.clone(), value.constant()?));
        let on_disk = |(alias, file): (&String, &SideFile)| {
            let (path, unpack) = match file {
                SideFile::Made(_) => return None,
                SideFile::Path { path } => (relative_to(folder, path), false),
                SideFile::Archive { archive } => (relative_to(folder, archive), true),
            };
            let alias = Some(alias.clone());
            Some(SideFileSpec {
                path,
                alias,
                unpack,
            })
        };
        JobSpec {
            job: relative_to(folder, &self.job),
            step: self.step.clone(),
            roles: RoleFiles {
                mapper: resolve(&self.mapper),
                combiner: resolve(&self.combiner),
                reducer: resolve(&self.reducer),
                partitioner: resolve(&self.partitioner),
            },
            parameters: self.parameters.iter().filter_map(constant).collect(),
            attachments: Attachments {
                files: self.files.iter().filter_map(on_disk).collect(),
                libs: self
                    .libs
                    .iter()
                    .map(|lib| relative_to(folder, lib))
                    .collect(),
                ..Attachments::default()
            },
            reading: ReadingSpec {
                format: self.input_format,
                encoding: self.encoding.clone(),
                delimiter: self.delimiter.clone().map(String::into_bytes),
                ..ReadingSpec::default()
            },
            split_size: self.split_size,
            reducers: self.reducers,
            partitioning: self.partition,
            skip_bad_records: self.skip_bad_records,
            output: self.output(folder),
            ..JobSpec::default()
        }
    }

    fn output(&self, folder: &Path) -> OutputSpec {
        let resolve = |target: &Target| match target {
            Target::Folder(path) => Target::Folder(relative_to(folder, path)),
            Target::Database(url) => Target::Database(url.relative_to(folder)),
        };
        OutputSpec {
            target: self.output.as_ref().map(resolve),
            format: self.output_format,
            compression: self.compress,
            folder_by: self.folder_by.clone(),
            table: TableSpec {
                name: self.table.clone(),
                append: self.append,
                job_id: None,
            },
            ..OutputSpec::default()
        }
    }
}

impl Parameter {
    fn constant(&self) -> Option<String> {
        match self {
            Parameter::Counter { .. } => None,
            Parameter::Text(text) => Some(text.clone()),
            Parameter::Int(int) => Some(int.to_string()),
            Parameter::Float(float) => Some(float.to_string()),
            Parameter::Bool(flag) => Some(flag.to_string()),
        }
    }
}
