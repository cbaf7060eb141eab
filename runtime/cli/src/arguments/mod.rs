//! The command line, as clap reads it.

pub(crate) mod cache;
pub(crate) mod fs;
mod input;
mod job;
mod output;
mod project;
mod streaming;

use clap::{Args, Parser, Subcommand};
use mrwasm_model::Result;

pub(crate) use job::Feedback;
use job::{Inspect, Pipeline, Run};
pub(crate) use project::{Build, New};
use streaming::Streaming;

/// MapReduce with WebAssembly mappers and reducers.
#[derive(Parser)]
#[command(
    version,
    after_help = "Example:\n  mrwasm run wordcount.wasm --input books"
)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

impl Arguments {
    /// Exits after `--help`, or on a mistake that clap finds.
    pub(crate) fn read() -> Result<Self> {
        let mut words: Vec<_> = std::env::args_os().collect();
        if words.get(1).is_some_and(|command| command == "streaming") {
            streaming::double_dashes(&mut words[2..])?;
        }
        Ok(Self::parse_from(words))
    }
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Json {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Start a project for a job
    #[command(after_help = "Example:\n  mrwasm new visits --lang python")]
    New(New),
    /// Build a project into one .wasm file, with its language's own toolchain
    #[command(after_help = "Example:\n  mrwasm build visits")]
    Build(Build),
    /// Run a job
    #[command(after_help = "Examples:\n  \
        mrwasm run wordcount.wasm --input books | head\n  \
        mrwasm run sort.wasm --input 'logs/*.log' --output sorted --memory 256M\n  \
        mrwasm run totals.wasm --input s3://bucket/sales --output postgres://db/shop --table totals")]
    // The job comes first, since --input takes every path that follows it.
    #[command(override_usage = "mrwasm run <JOB> --input <PATH[#NAME]>... [OPTIONS]")]
    Run(Box<Run>),
    /// Run a graph of jobs from a TOML file
    #[command(
        after_help = "Example:\n  mrwasm pipeline pagerank.toml --input links --output ranks"
    )]
    #[command(override_usage = "mrwasm pipeline <FILE> [OPTIONS]")]
    Pipeline(Box<Pipeline>),
    /// Run WASI commands as mapper and reducer, with Hadoop Streaming's flags
    Streaming(Box<Streaming>),
    /// Show a job's steps, columns and keys
    #[command(after_help = "Example:\n  mrwasm inspect wordcount.wasm")]
    Inspect(Inspect),
    /// List, read, copy and remove files: local, in S3 or in HDFS
    #[command(
        subcommand,
        after_help = "Examples:\n  \
        mrwasm fs ls s3://bucket/logs\n  \
        mrwasm fs getmerge hdfs:///results/totals totals.csv"
    )]
    Fs(fs::Command),
    /// Show and manage the cache of side files and inputs
    #[command(
        subcommand,
        after_help = "Examples:\n  \
        mrwasm cache list\n  \
        mrwasm cache directive add /mnt/share/logs --ttl 2d"
    )]
    Cache(cache::Command),
}
