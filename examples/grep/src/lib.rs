//! Keeps the lines that match the regular expression `-D pattern=`. Map-only, so in input order.

use mrwasm_sdk::{Emitter, Job, map, parameter};
use regex::Regex;

mrwasm_sdk::job!(grep(parameter("pattern")?));

fn grep(pattern: Regex) -> Job {
    let keep_matches = move |line: &str, out: &mut Emitter<String>| {
        if pattern.is_match(line) {
            out.emit_row(line);
        }
    };
    map(keep_matches).columns(["line"])
}
