//! What a finished run says about itself. `--report` writes it as JSON.

use std::path::PathBuf;

use mrwasm_model::Counters;
use serde::Serialize;

#[derive(Debug, Clone, Serialize)]
pub struct Report {
    pub seconds: f64,
    pub threads: usize,
    pub memory_limit: u64,
    /// The whole process's resident memory at its highest, where the system says.
    pub peak_memory: Option<u64>,
    /// As written to disk, after compression.
    pub spilled_bytes: u64,
    /// One for a single job. A pipeline has one for each job, and for each round of a repeat.
    pub jobs: Vec<JobReport>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct JobReport {
    pub name: String,
    /// For a job that repeats, counted from 1.
    pub round: Option<u32>,
    pub input_bytes: u64,
    /// The part of the input that was read from the cache, because a directive keeps it.
    pub cached_input_bytes: u64,
    pub input_records: u64,
    pub output_rows: u64,
    pub output_bytes: u64,
    pub output_folder: Option<PathBuf>,
    /// A database and a table in it, with no user or password.
    pub output_table: Option<String>,
    pub skipped_records: u64,
    pub bad_records_file: Option<PathBuf>,
    /// Those that the job never asked for.
    pub unread_parameters: Vec<String>,
    /// Totals over the steps.
    pub counters: Counters,
    pub steps: Vec<StepReport>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct StepReport {
    pub name: String,
    pub phases: Vec<PhaseReport>,
    pub counters: Counters,
    /// The keys with the most rows after any fold or combiner, heaviest first.
    pub heaviest_keys: Vec<HeavyKey>,
    /// The parts with the most shuffled bytes, heaviest first.
    pub heaviest_parts: Vec<HeavyPart>,
}

#[derive(Debug, Clone, Serialize)]
pub struct PhaseReport {
    /// `map`, `compact`, `reduce`, `commit` or `load`.
    pub name: &'static str,
    /// In seconds from the start of the run.
    pub started: f64,
    pub seconds: f64,
    pub tasks: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct HeavyKey {
    pub key: String,
    pub rows: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct HeavyPart {
    pub part: u16,
    pub bytes: u64,
}
