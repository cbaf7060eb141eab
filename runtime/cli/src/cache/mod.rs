//! `mrwasm cache`.

mod tables;

use std::time::Duration;

use indicatif::HumanCount;
use mrwasm_cache::{Cache, DirectiveFilter, NewDirective, Resident};
use mrwasm_engine::Home;
use mrwasm_model::{Cancel, Result, Size};

use crate::arguments::cache::{Bound, Command, DirectiveCommand, PoolCommand};
use crate::summary::{count, size};
use crate::table;
use crate::terminal::{print_line, say};

pub(crate) fn execute(command: Command) -> Result<()> {
    // Ctrl-C needs no handler: the cache outlasts being killed at any point.
    let cache = &Home::from_environment().open_cache(&Cancel::default())?;
    match command {
        Command::List(flags) => table::print(&cache.entries()?, flags),
        Command::Stats(flags) => tables::print_stats(&cache.stats()?, flags),
        Command::Clear => clear(cache),
        Command::Limits { size, entries } => limits(cache, size, entries),
        Command::Pool(command) => pool(cache, command),
        Command::Directive(command) => directive(cache, command),
        Command::Hold { memory, every } => hold(cache, memory, every.into()),
    }
}

fn clear(cache: &Cache) -> Result<()> {
    let cleared = cache.clear()?;
    let (entries, bytes) = (count(cleared.entries, "entry"), size(cleared.bytes));
    say(&match cleared.in_use {
        0 => format!("removed {entries} ({bytes})"),
        in_use => format!("removed {entries} ({bytes}); left {in_use} in use"),
    });
    Ok(())
}

fn limits(cache: &Cache, bytes: Option<Size>, entries: Option<u64>) -> Result<()> {
    if bytes.is_some() || entries.is_some() {
        cache.set_limits(bytes.map(|it| it.0 as u64), entries)?;
    }
    let limits = cache.limits()?;
    let (bytes, entries) = (size(limits.bytes), count(limits.entries, "entry"));
    print_line(&format!("{bytes} in {entries}"))
}

fn pool(cache: &Cache, command: PoolCommand) -> Result<()> {
    match command {
        PoolCommand::Add(pool) => cache.add_pool(&pool.name, &pool.change()),
        PoolCommand::Modify(pool) => cache.modify_pool(&pool.name, &pool.change()),
        PoolCommand::Remove { name } => cache.remove_pool(&name),
        PoolCommand::List(flags) => table::print(&cache.pools()?, flags),
    }
}

fn directive(cache: &Cache, command: DirectiveCommand) -> Result<()> {
    match command {
        DirectiveCommand::Add {
            path,
            pool,
            ttl,
            force,
        } => {
            let ttl = ttl.map(Bound::duration);
            let added = cache.add_directive(&NewDirective {
                path,
                pool,
                ttl,
                force,
            })?;
            let (files, bytes) = (count(added.files_needed, "file"), size(added.bytes_cached));
            say(&format!(
                "cached {} of {files} ({bytes})",
                HumanCount(added.files_cached)
            ));
            print_line(&added.id.to_string())
        }
        DirectiveCommand::Remove { id, path } => {
            let removed = cache.remove_directives(&DirectiveFilter {
                id,
                path,
                pool: None,
            })?;
            say(&format!(
                "removed {}",
                count(removed.len() as u64, "directive")
            ));
            Ok(())
        }
        DirectiveCommand::List { path, pool, json } => {
            let filter = DirectiveFilter {
                id: None,
                path,
                pool,
            };
            table::print(&cache.directives(&filter)?, json)
        }
    }
}

fn hold(cache: &Cache, memory: Size, every: Duration) -> Result<()> {
    let mut resident = Resident::new(memory.0 as u64);
    let mut news = tables::residency(&resident.refresh(cache)?);
    say(&news);
    loop {
        std::thread::sleep(every);
        let latest = match resident.refresh(cache) {
            Ok(state) => tables::residency(&state),
            Err(error) => format!("warning: {error}"),
        };
        if latest != news {
            say(&latest);
            news = latest;
        }
    }
}
