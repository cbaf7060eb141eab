//! Joins `--input FILE` (`name id`) with the side file `--file FILE#addresses` (`id name`).
//!
//! The addresses fit in memory, so nothing is shuffled and the rows stay in input order.

use std::fs;
use std::ops::Range;

use foldhash::HashMap;
use mrwasm_sdk::{Emitter, Result, map_with};

mrwasm_sdk::job!(map_with(Addresses::load, join).columns(["factory", "address"]));

fn join(addresses: &Addresses, line: &str, out: &mut Emitter<String, String>) -> Result {
    let (factory, id) = line.trim_ascii().rsplit_once(' ').unwrap_or(("", line));
    if let Some(id) = parse_id(id, || out.offset() == 0)?
        && let Some(address) = addresses.get(id)
    {
        out.emit(factory, address);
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

#[derive(Default)]
struct Addresses {
    /// End to end, which is smaller and quicker to build than a string for each.
    names: String,
    by_id: HashMap<i64, Range<usize>>,
}

impl Addresses {
    fn load() -> Result<Self> {
        let text = fs::read_to_string("addresses")?;
        let mut addresses = Self::default();
        for (index, line) in text.trim_start_matches('\u{FEFF}').lines().enumerate() {
            let (id, name) = line.trim_ascii().split_once(' ').unwrap_or((line, ""));
            if let Some(id) = parse_id(id, || index == 0)? {
                addresses.add(id, name)?;
            }
        }
        Ok(addresses)
    }

    fn add(&mut self, id: i64, name: &str) -> Result {
        let start = self.names.len();
        self.names.push_str(name);
        match self.by_id.insert(id, start..self.names.len()) {
            Some(_) => Err(format!("the id {id} has two addresses").into()),
            None => Ok(()),
        }
    }

    fn get(&self, id: i64) -> Option<&str> {
        Some(&self.names[self.by_id.get(&id)?.clone()])
    }
}
