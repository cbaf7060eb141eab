//! The flags that say where a job's rows go, and in what form.

use clap::Args;
use mrwasm_model::{Compression, OutputFormat, OutputSpec, Partitioning, TableSpec, Target};

use crate::parse;

#[derive(Args)]
pub(super) struct Output {
    /// A folder for part files, here or at s3:// or hdfs://; or a postgres://, mysql:// or
    /// sqlite:// database. It gets all of the rows or none [default: stdout]
    #[arg(short = 'o', long = "output", value_name = "FOLDER|URL", value_parser = parse::target())]
    target: Option<Target>,
    /// Replace an earlier job's output, or a table's rows, once the new ones are whole
    #[arg(long, requires = "target")]
    overwrite: bool,
    /// How rows are written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output_format: OutputFormat,
    /// Compress the output. snappy and lz4 are in Hadoop's framing
    #[arg(long, value_name = "CODEC")]
    compress: Option<Compression>,
    /// Put each row in a subfolder COLUMN=VALUE
    #[arg(long, value_name = "COLUMN")]
    folder_by: Option<String>,
    /// The number of part files; 0 skips the shuffle and the reducer [default: 1]
    #[arg(long, value_name = "N")]
    pub reducers: Option<u16>,
    /// How keys are divided among part files, unless the job has a partitioner
    #[arg(long, value_name = "HOW", default_value = "range")]
    pub partition: Partitioning,
}

#[derive(Args)]
pub(super) struct TableFlags {
    /// The table to load, which is made if it does not exist
    #[arg(long, value_name = "[SCHEMA.]NAME")]
    table: Option<String>,
    /// Add to a table that has rows already
    #[arg(long)]
    append: bool,
    /// Load the table only if no run with this id has [default: a new id]
    #[arg(long, value_name = "ID")]
    job_id: Option<String>,
}

impl Output {
    pub(super) fn to_spec(&self, table: &TableFlags) -> OutputSpec {
        OutputSpec {
            target: self.target.clone(),
            overwrite: self.overwrite,
            format: self.output_format,
            folder_by: self.folder_by.clone(),
            compression: self.compress,
            has_short_names: false,
            table: table.to_spec(),
        }
    }
}

impl TableFlags {
    pub(super) fn to_spec(&self) -> TableSpec {
        TableSpec {
            name: self.table.clone(),
            append: self.append,
            job_id: self.job_id.clone(),
        }
    }
}
