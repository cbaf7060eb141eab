//! The flags of `mrwasm streaming`, which are Hadoop's.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use mrwasm_model::{Error, JobSpec, Result};
use mrwasm_streaming::Request;

use super::job::{Feedback, ResourceFlags};
use crate::parse;

#[derive(Args)]
#[command(
    override_usage = "mrwasm streaming -input <PATH>... -mapper <COMMAND> [OPTIONS]",
    after_help = "Every flag works with one dash, as in Hadoop, or with two.\n\nExample:\n  \
        mrwasm streaming -input books -output counts -mapper map.wasm -reducer 'sum.wasm -v'"
)]
pub(crate) struct Streaming {
    /// Files, folders or globs, also joined by commas
    #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
    input: Vec<String>,
    /// A folder for part files [default: stdout]
    #[arg(long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// A WASI command with its arguments, or cat
    #[arg(long, value_name = "COMMAND")]
    mapper: String,
    /// Likewise, to shrink the mapper's output
    #[arg(long, value_name = "COMMAND")]
    combiner: Option<String>,
    /// Likewise, or aggregate, or NONE for a map-only job [default: the sorted pairs]
    #[arg(long, value_name = "COMMAND")]
    reducer: Option<String>,
    /// HashPartitioner or KeyFieldBasedPartitioner
    #[arg(long, value_name = "CLASS")]
    partitioner: Option<String>,
    /// The number of part files; 0 for a map-only job [default: 1]
    #[arg(long = "numReduceTasks", value_name = "N")]
    reduce_tasks: Option<u16>,
    /// An environment variable for the commands
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse::parameter)]
    cmdenv: Vec<(String, String)>,
    /// Side files, joined by commas
    #[arg(long, visible_alias = "file", alias = "cacheFile", value_name = "PATH[#ALIAS]", num_args = 1..)]
    files: Vec<String>,
    /// Archives to unpack, joined by commas
    #[arg(long, alias = "cacheArchive", value_name = "PATH[#ALIAS]")]
    archives: Vec<String>,
    /// A Hadoop property, by its old or new name
    #[arg(short = 'D', alias = "jobconf", value_name = "NAME=VALUE", value_parser = parse::parameter)]
    properties: Vec<(String, String)>,
    /// A Hadoop XML file of properties
    #[arg(long, value_name = "FILE")]
    conf: Vec<PathBuf>,
    #[arg(long, hide = true)]
    inputformat: Option<String>,
    #[arg(long, hide = true)]
    outputformat: Option<String>,
    #[arg(long = "io", hide = true, value_parser = ["text"])]
    _io: Option<String>,
    #[arg(long = "verbose", hide = true)]
    _verbose: bool,

    /// Replace an earlier job's output, once the new one is whole
    #[arg(long, requires = "output", help_heading = "Beyond Hadoop's")]
    overwrite: bool,
    #[command(flatten, next_help_heading = "Beyond Hadoop's")]
    resources: ResourceFlags,
    #[command(flatten)]
    pub feedback: Feedback,
}

/// Respells Hadoop's `-input` as the `--input` that clap knows.
pub(super) fn double_dashes(words: &mut [OsString]) -> Result<()> {
    let command = Streaming::augment_args(clap::Command::new(""));
    let names = command.get_arguments().flat_map(|flag| {
        let aliases = flag.get_all_aliases().unwrap_or_default();
        aliases.into_iter().chain(flag.get_long())
    });
    let names: Vec<_> = names.chain(["help"]).collect();
    for word in words {
        let Some(name) = word.to_str().and_then(|it| it.strip_prefix('-')) else {
            continue;
        };
        if names.contains(&name) {
            *word = format!("--{name}").into();
        } else if name.len() > 1 && !name.starts_with(['-', 'D']) {
            return Err(Error::usage(format!(
                "-{name} is not supported. `mrwasm streaming --help` lists the flags that are."
            )));
        }
    }
    Ok(())
}

impl Streaming {
    pub(crate) fn spec(&self) -> Result<JobSpec> {
        let request = Request {
            inputs: self.input.clone(),
            output: self.output.clone(),
            mapper: self.mapper.clone(),
            combiner: self.combiner.clone(),
            reducer: self.reducer.clone(),
            partitioner: self.partitioner.clone(),
            reduce_tasks: self.reduce_tasks,
            input_format: self.inputformat.clone(),
            output_format: self.outputformat.clone(),
            files: self.files.clone(),
            archives: self.archives.clone(),
            variables: self.cmdenv.clone(),
            configurations: self.conf.clone(),
            properties: self.properties.clone(),
        };
        let mut spec = request.into_spec()?;
        spec.output.overwrite = self.overwrite;
        spec.limits = self.resources.added_to(spec.limits);
        Ok(spec)
    }
}
