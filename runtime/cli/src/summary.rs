//! The few lines that end a run.

use indicatif::HumanCount;
use mrwasm_engine::{JobReport, Report, StepReport};
use mrwasm_model::{Counter, Size};

use crate::terminal::say;

/// Even when `quiet`, it tells of what may have made the output other than the user expects.
pub(crate) fn print(report: &Report, quiet: bool) {
    for (index, job) in report.jobs.iter().enumerate() {
        let has_later_round = report
            .jobs
            .get(index + 1)
            .is_some_and(|next| next.round > Some(1));
        if !quiet && !has_later_round {
            print_job(job);
        }
        if let Some(file) = &job.bad_records_file {
            let skipped = count(job.skipped_records, "bad record");
            say(&format!(
                "{}: {skipped} set aside in {}",
                job.name,
                file.display()
            ));
        }
    }
    // A pipeline's -D goes to every job, and is for whichever wants it.
    for key in &report.jobs[0].unread_parameters {
        if report
            .jobs
            .iter()
            .all(|job| job.unread_parameters.contains(key))
        {
            say(&format!(
                "warning: nothing asked for the parameter {key}. Is it misspelt?"
            ));
        }
    }
    if !quiet {
        let peak = report
            .peak_memory
            .map(|bytes| format!(", peak memory {}", size(bytes)));
        say(&format!(
            "done in {} on {}{}, {} spilled",
            seconds(report.seconds),
            count(report.threads as u64, "thread"),
            peak.unwrap_or_default(),
            size(report.spilled_bytes),
        ));
    }
}

fn print_job(job: &JobReport) {
    let folder = job
        .output_folder
        .as_ref()
        .map(|it| it.display().to_string());
    let place = folder.or(job.output_table.clone());
    let cached = match job.cached_input_bytes {
        0 => String::new(),
        bytes => format!(", {} from the cache", size(bytes)),
    };
    say(&format!(
        "{}{}: {} ({}{cached}) → {} ({}){}",
        job.name,
        job.round
            .map_or(String::new(), |round| format!(", round {round}")),
        count(job.input_records, "record"),
        size(job.input_bytes),
        count(job.output_rows, "row"),
        size(job.output_bytes),
        place.map_or(String::new(), |it| format!(" in {it}")),
    ));
    for step in &job.steps {
        let name = if job.steps.len() > 1 {
            format!("{}: ", step.name)
        } else {
            String::new()
        };
        let phases = step
            .phases
            .iter()
            .map(|it| format!("{} {}", it.name, seconds(it.seconds)));
        let details: Vec<_> = phases.chain(skew(step)).collect();
        say(&format!("  {name}{}", details.join(", ")));
    }
    for (name, value) in &job.counters.custom {
        say(&format!("  {name} = {value}"));
    }
}

fn skew(step: &StepReport) -> impl Iterator<Item = String> {
    let share = |part: u64, counter| 100.0 * part as f64 / step.counters.get(counter) as f64;
    let key = step.heaviest_keys.first().map(|heavy| {
        let share = share(heavy.rows, Counter::ReduceInputRecords);
        let cut = if heavy.key.chars().count() > 40 {
            "…"
        } else {
            ""
        };
        format!(
            "heaviest key {:.40}{cut} ({}, {share:.1}%)",
            heavy.key,
            count(heavy.rows, "row")
        )
    });
    let part = match &step.heaviest_parts[..] {
        [heavy, _, ..] if heavy.bytes > 0 => {
            let share = share(heavy.bytes, Counter::ReduceShuffleBytes);
            Some(format!(
                "heaviest part {} ({share:.1}% of bytes)",
                heavy.part
            ))
        }
        _ => None,
    };
    key.into_iter().chain(part)
}

pub(crate) fn count(number: u64, noun: &str) -> String {
    let noun = match noun.strip_suffix("ry") {
        _ if number == 1 => noun.to_string(),
        Some(stem) => format!("{stem}ries"),
        None => format!("{noun}s"),
    };
    format!("{} {noun}", HumanCount(number))
}

pub(crate) fn size(bytes: u64) -> Size {
    Size(bytes as usize)
}

fn seconds(seconds: f64) -> String {
    match seconds < 1.0 {
        true => format!("{:.0} ms", 1000.0 * seconds),
        false => format!("{seconds:.2} s"),
    }
}
