//! The command line, as clap reads it.

pub(crate) mod cache;
mod job;

use clap::{Parser, Subcommand};

pub(crate) use job::Feedback;
use job::{Inspect, Pipeline, Run};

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

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a job
    #[command(after_help = "Examples:\n  \
        mrwasm run wordcount.wasm --input books | head\n  \
        mrwasm run sort.wasm --input 'logs/*.log' --output sorted --memory 256M")]
    // The job comes first, since --input takes every path that follows it.
    #[command(override_usage = "mrwasm run <JOB> --input <PATH[#NAME]>... [OPTIONS]")]
    Run(Box<Run>),
    /// Run a graph of jobs from a TOML file
    #[command(
        after_help = "Example:\n  mrwasm pipeline pagerank.toml --input links --output ranks"
    )]
    #[command(override_usage = "mrwasm pipeline <FILE> [OPTIONS]")]
    Pipeline(Box<Pipeline>),
    /// Show a job's steps, columns and keys
    #[command(after_help = "Example:\n  mrwasm inspect wordcount.wasm")]
    Inspect(Inspect),
    /// Show and manage the cache of side files and inputs
    #[command(
        subcommand,
        after_help = "Examples:\n  \
        mrwasm cache list\n  \
        mrwasm cache directive add /mnt/share/logs --ttl 2d"
    )]
    Cache(cache::Command),
}
