//! A pipeline file, as it is written.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use mrwasm_model::{
    Attachments, Error, ErrorKind, IoContext, JobSpec, OutputFormat, OutputSpec, Partitioning,
    Result, RoleFiles, SideFileSpec, Size, TextSpec,
};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PipelineFile {
    /// Names for files, folders and globs.
    #[serde(default)]
    pub inputs: BTreeMap<String, Paths>,
    pub jobs: BTreeMap<String, JobEntry>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a path or a list of paths")]
pub(super) enum Paths {
    One(PathBuf),
    Several(Vec<PathBuf>),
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
    encoding: Option<String>,
    delimiter: Option<String>,
    split_size: Option<Size>,
    #[serde(default)]
    skip_bad_records: u64,
    reducers: Option<u16>,
    #[serde(default)]
    partition: Partitioning,
    output: Option<PathBuf>,
    #[serde(default)]
    output_format: OutputFormat,
    folder_by: Option<String>,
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

impl Paths {
    pub(super) fn relative_to(&self, folder: &Path) -> Vec<PathBuf> {
        let paths = match self {
            Paths::One(path) => std::slice::from_ref(path),
            Paths::Several(paths) => paths,
        };
        let resolve = |path: &PathBuf| {
            if path == "-" {
                path.clone()
            } else {
                folder.join(path)
            }
        };
        paths.iter().map(resolve).collect()
    }
}

impl JobEntry {
    /// Everything but what comes from other jobs, and its inputs.
    pub(super) fn spec(&self, folder: &Path) -> JobSpec {
        let resolve = |path: &Option<PathBuf>| path.as_ref().map(|path| folder.join(path));
        let constant = |(key, value): (&String, &Parameter)| Some((key.clone(), value.constant()?));
        let on_disk = |(alias, file): (&String, &SideFile)| {
            let (path, unpack) = match file {
                SideFile::Made(_) => return None,
                SideFile::Path { path } => (folder.join(path), false),
                SideFile::Archive { archive } => (folder.join(archive), true),
            };
            let alias = Some(alias.clone());
            Some(SideFileSpec {
                path,
                alias,
                unpack,
            })
        };
        JobSpec {
            job: folder.join(&self.job),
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
                libs: self.libs.iter().map(|lib| folder.join(lib)).collect(),
                ..Attachments::default()
            },
            text: TextSpec {
                encoding: self.encoding.clone(),
                delimiter: self.delimiter.clone().map(String::into_bytes),
            },
            split_size: self.split_size,
            reducers: self.reducers,
            partitioning: self.partition,
            skip_bad_records: self.skip_bad_records,
            output: OutputSpec {
                folder: resolve(&self.output),
                format: self.output_format,
                folder_by: self.folder_by.clone(),
                ..OutputSpec::default()
            },
            ..JobSpec::default()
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
