//! Answers that are lists: aligned for people, or as JSON.

use std::io::Write;

use mrwasm_model::Result;
use serde::Serialize;
use tabwriter::TabWriter;

use crate::arguments::Json;
use crate::terminal::{print_json, print_line};

pub(crate) trait Row: Serialize {
    /// Joined by tabs.
    const HEADINGS: &str;

    fn cells(&self) -> Vec<String>;
}

pub(crate) fn print<R: Row>(rows: &[R], flags: Json) -> Result<()> {
    if flags.json {
        return print_json(&rows);
    }
    let lines = rows.iter().map(|row| row.cells().join("\t"));
    print_aligned([R::HEADINGS.to_string()].into_iter().chain(lines))
}

pub(crate) fn print_aligned(mut lines: impl Iterator<Item = String>) -> Result<()> {
    let mut table = TabWriter::new(Vec::new());
    let written = lines.try_for_each(|line| writeln!(table, "{line}"));
    let text = written.ok().and(table.into_inner().ok());
    print_line(String::from_utf8_lossy(&text.expect("it is in memory")).trim_end())
}

/// So that a file's name cannot break the table, or reach the terminal as a command.
pub(crate) fn path(path: &str) -> String {
    match path.contains(char::is_control) {
        true => format!("{path:?}"),
        false => path.to_string(),
    }
}
