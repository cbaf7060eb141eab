//! Sorts one integer a line by value, with its own range partitioner.
//!
//! With `--reducers N`, the numbers from 0 to `-D max=` are spread evenly over the parts. Smaller
//! ones go to the first part, and larger ones to the last.

use mrwasm_sdk::{Emitter, Job, Result, map, parameter_or};

mrwasm_sdk::job!(sort_numbers(parameter_or("max", 65_535)?));

fn sort_numbers(max: u32) -> Job {
    let partition = move |&number: &i64, parts| part_for(number, max, parts);
    map(parse).partition(partition).columns(["number"])
}

fn parse(line: &str, out: &mut Emitter<i64>) -> Result {
    let text = line.trim();
    if !text.is_empty() {
        out.emit_row(text.parse::<i64>()?);
    }
    Ok(())
}

fn part_for(number: i64, max: u32, parts: u32) -> u32 {
    let within_range = number.clamp(0, max.into());
    (within_range * i64::from(parts) / (i64::from(max) + 1)) as u32
}

#[test]
fn parts_divide_the_range_evenly() {
    let parts = [-7, 0, 49, 50, 99, 1000].map(|number| part_for(number, 99, 2));
    assert_eq!(parts, [0, 0, 0, 1, 1, 1]);
}
