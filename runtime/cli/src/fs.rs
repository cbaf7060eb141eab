//! `mrwasm fs`.

use std::io::{self, Write};

use mrwasm_io::fs::{self, Entry};
use mrwasm_model::{Cancel, IoContext, Result};
use serde::Serialize;

use crate::arguments::fs::{Command, Paths, Transfer};
use crate::interrupt::Interrupts;
use crate::summary::size;
use crate::table::{self, Row, path};

pub(crate) fn execute(command: Command) -> Result<()> {
    match command {
        Command::Ls {
            paths,
            recursive,
            json,
        } => table::print(&rows(fs::list(&paths.paths, recursive)?), json),
        Command::Du {
            paths,
            summarize,
            json,
        } => {
            let totals = rows(fs::usage(&paths.paths, summarize)?);
            table::print(&Vec::from_iter(totals.into_iter().map(Total)), json)
        }
        Command::Cat(paths) => print(&paths, false),
        Command::Text(paths) => print(&paths, true),
        Command::Cp(flags) => transfer(&flags, false),
        Command::Mv(flags) => transfer(&flags, true),
        Command::Getmerge(it) => tidily(|cancel| fs::merge(&it.from, &it.to, it.force, cancel)),
        Command::Mkdir { paths, .. } => paths.iter().try_for_each(|it| fs::make_folder(it)),
        Command::Rm { paths, recursive } => fs::remove(&paths.paths, recursive),
    }
}

fn print(paths: &Paths, as_text: bool) -> Result<()> {
    let mut stdout = io::stdout().lock();
    fs::print(&paths.paths, as_text, &mut stdout, &Cancel::default())?;
    stdout.flush().cannot(|| "write to stdout".to_string())
}

fn transfer(flags: &Transfer, is_move: bool) -> Result<()> {
    let how = fs::Transfer {
        is_move,
        force: flags.force,
    };
    tidily(|cancel| fs::transfer(&flags.from, &flags.to, how, cancel))
}

/// On Ctrl-C, lets `work` remove what it has half written.
fn tidily(work: impl FnOnce(&Cancel) -> Result<()>) -> Result<()> {
    let interrupts = Interrupts::watch()?;
    work(&interrupts.cancel).inspect_err(|_| interrupts.exit_if_interrupted())
}

#[derive(Serialize)]
struct Listing {
    path: String,
    is_folder: bool,
    bytes: u64,
    modified: Option<String>,
}

#[derive(Serialize)]
struct Total(Listing);

fn rows(entries: Vec<Entry>) -> Vec<Listing> {
    let row = |entry: Entry| {
        let modified = entry.modified.filter(|&it| it >= std::time::UNIX_EPOCH);
        Listing {
            path: entry.path.display().to_string(),
            is_folder: entry.is_folder,
            bytes: entry.len,
            modified: modified.map(|it| humantime::format_rfc3339_seconds(it).to_string()),
        }
    };
    entries.into_iter().map(row).collect()
}

impl Row for Listing {
    const HEADINGS: &str = "SIZE\tMODIFIED\tPATH";

    fn cells(&self) -> Vec<String> {
        let size = match self.is_folder {
            true => "folder".to_string(),
            false => size(self.bytes).to_string(),
        };
        let modified = self.modified.as_deref().unwrap_or("-");
        vec![size, modified.to_string(), path(&self.path)]
    }
}

impl Row for Total {
    const HEADINGS: &str = "SIZE\tPATH";

    fn cells(&self) -> Vec<String> {
        vec![size(self.0.bytes).to_string(), path(&self.0.path)]
    }
}
