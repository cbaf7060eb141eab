//! Joins `--input FILE#factories` (`name id`) with `--input FILE#addresses` (`id name`).
//!
//! A secondary sort puts each id's addresses before its factories, so the factories stream past
//! and can be any number.

use mrwasm_sdk::{Emitter, Job, Result, Values, map};

mrwasm_sdk::job!(join());

const ADDRESS: u8 = 0;
const FACTORY: u8 = 1;

/// An id and a side, then a name.
type Sides = Emitter<(i64, u8), String>;

fn join() -> Job {
    let addresses = map(address).on_input("addresses");
    let factories = map(factory).on_input("factories");
    let sides = addresses.and(factories).secondary_sort();
    sides.reduce(pair_up).columns(["factory", "address"])
}

fn address(line: &str, out: &mut Sides) -> Result {
    let (id, name) = line.trim_ascii().split_once(' ').unwrap_or((line, ""));
    emit_side(ADDRESS, id, name, out)
}

fn factory(line: &str, out: &mut Sides) -> Result {
    let (name, id) = line.trim_ascii().rsplit_once(' ').unwrap_or(("", line));
    emit_side(FACTORY, id, name, out)
}

fn emit_side(side: u8, id: &str, name: &str, out: &mut Sides) -> Result {
    match id.parse::<i64>() {
        Ok(id) => out.emit((id, side), name),
        Err(_) if id.trim().is_empty() || out.offset() == 0 => {} // A blank line, or the header.
        Err(error) => return Err(format!("the id {id:?} is not a number: {error}").into()),
    }
    Ok(())
}

fn pair_up(_: &i64, sides: &mut Values<(u8, String)>, out: &mut Emitter<String, String>) {
    let mut addresses = Vec::new();
    while let Some((side, name)) = sides.next_ref() {
        match *side {
            ADDRESS => addresses.push(name.clone()),
            _ => addresses.iter().for_each(|address| out.emit(name, address)),
        }
    }
}
