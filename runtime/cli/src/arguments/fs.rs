//! The commands under `mrwasm fs`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::Json;
use crate::parse;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List files and folders
    #[command(after_help = "Example:\n  mrwasm fs ls 's3://bucket/logs/2026-*'")]
    Ls {
        #[command(flatten)]
        paths: Paths,
        /// List what is in subfolders too
        #[arg(short = 'R', long, short_alias = 'r')]
        recursive: bool,
        #[command(flatten)]
        json: Json,
    },
    /// Print files as they are; a folder stands for the files that a job would read from it
    #[command(after_help = "Example:\n  mrwasm fs cat hdfs:///results/counts | head")]
    Cat(Paths),
    /// Like cat, but decompress files, and show Parquet as JSON Lines
    #[command(after_help = "Example:\n  mrwasm fs text s3://bucket/out/part-r-00000.snappy")]
    Text(Paths),
    /// Copy files and folders; a FROM of - is stdin
    #[command(
        visible_aliases = ["put", "get"],
        after_help = "Examples:\n  \
        mrwasm fs put books s3://bucket/\n  \
        mrwasm fs cp s3://bucket/books hdfs:///books"
    )]
    Cp(Transfer),
    /// Move files and folders
    #[command(after_help = "Example:\n  mrwasm fs mv hdfs:///incoming/today hdfs:///logs/")]
    Mv(Transfer),
    /// Join a job's part files into one, decompressed and with one CSV header
    #[command(after_help = "Example:\n  mrwasm fs getmerge s3://bucket/totals totals.csv")]
    Getmerge(Transfer),
    /// Make folders, with their parents
    #[command(after_help = "Example:\n  mrwasm fs mkdir hdfs:///logs/2026")]
    Mkdir {
        #[arg(value_name = "PATH", required = true, value_parser = parse::location())]
        paths: Vec<PathBuf>,
        /// Accepted out of habit
        #[arg(short = 'p', hide = true)]
        _parents: bool,
    },
    /// Remove files and folders, for good
    #[command(after_help = "Example:\n  mrwasm fs rm -r s3://bucket/scratch")]
    Rm {
        #[command(flatten)]
        paths: Paths,
        /// Remove folders too, with all that is in them
        #[arg(short, long, short_alias = 'R')]
        recursive: bool,
    },
    /// Show the size of each thing in a folder
    #[command(after_help = "Example:\n  mrwasm fs du -s 's3://bucket/logs/*'")]
    Du {
        #[command(flatten)]
        paths: Paths,
        /// Show one total for each path
        #[arg(short, long)]
        summarize: bool,
        #[command(flatten)]
        json: Json,
    },
}

#[derive(Args)]
pub(crate) struct Paths {
    /// Paths, URLs or quoted globs
    #[arg(value_name = "PATH", required = true, value_parser = parse::location())]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Transfer {
    /// Paths, URLs or quoted globs
    #[arg(required = true, value_parser = parse::location())]
    pub from: Vec<PathBuf>,
    /// The new path, or a folder to put them in
    #[arg(value_parser = parse::location())]
    pub to: PathBuf,
    /// Replace a file that is in the way
    #[arg(short, long)]
    pub force: bool,
}
