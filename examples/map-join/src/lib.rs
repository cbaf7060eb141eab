//! Joins `--input FILE` (`name id`) with the side file `--file FILE#addresses` (`id name`).
//!
//! The addresses fit in memory, so nothing is shuffled and the rows stay in input order.

use std::fs;

use foldhash::{HashMap, HashMapExt};
use mrwasm_sdk::{Emitter, Result, map_batches};
use smol_str::SmolStr;

mrwasm_sdk::job!(map_batches(load_addresses, join).columns(["factory", "address"]));

/// A short name is kept inside the table, which saves each lookup a trip to memory.
type Addresses = HashMap<i64, SmolStr>;

fn join(addresses: &Addresses, lines: &[&str], out: &mut Emitter<String, String>) -> Result {
    let mut factories = Vec::with_capacity(lines.len());
    for (index, line) in lines.iter().enumerate() {
        let (factory, id) = line.trim_ascii().rsplit_once(' ').unwrap_or(("", line));
        let id = parse_id(id, || index == 0 && out.offset() == 0)?;
        factories.extend(id.map(|id| (factory, id)));
    }
    // In a loop of their own, the lookups wait for memory together rather than in turn.
    let found: Vec<_> = factories.iter().map(|(_, id)| addresses.get(id)).collect();
    for ((factory, _), address) in factories.into_iter().zip(found) {
        if let Some(address) = address {
            out.emit(factory, address.as_str());
        }
    }
    Ok(())
}

/// `None` for a blank line, or the header.
fn parse_id(id: &str, is_first_line: impl Fn() -> bool) -> Result<Option<i64>> {
    match id.parse() {
        Ok(id) => Ok(Some(id)),
        Err(_) if id.trim().is_empty() || is_first_line() => Ok(None),
        Err(error) => Err(format!("the id {id:?} is not a number: {error}").into()),
    }
}

fn load_addresses() -> Result<Addresses> {
    let text = fs::read_to_string("addresses")?;
    let mut rows = Vec::new();
    let lines = text.trim_start_matches('\u{FEFF}').lines();
    for (index, line) in lines.flat_map(|line| line.split('\r')).enumerate() {
        let (id, name) = line.trim_ascii().split_once(' ').unwrap_or((line, ""));
        rows.extend(parse_id(id, || index == 0)?.map(|id| (id, name)));
    }
    let mut addresses = Addresses::with_capacity(rows.len());
    for (id, name) in rows {
        if addresses.insert(id, name.into()).is_some() {
            return Err(format!("the id {id} has two addresses").into());
        }
    }
    Ok(addresses)
}
