//! A job for each part of the MapReduce model. Most read lines of `key number`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use mrwasm_sdk::{Data, Emitter, First, Job, Json, Max, Min, Output, Result, Step, Sum, Values};
use mrwasm_sdk::{map, map_stateful, map_with, parameter_or, words};

use crate::failing::{hang, random};

const NEGATIVE: Output<String, i64> = Output::named("negative");

pub fn job(name: &str) -> Option<Job> {
    let stalls = parameter_or("stalls", false).unwrap();
    let pairs = move || {
        map(move |line: &str, out: &mut Emitter<String, i64>| {
            let (key, number) = parse(line, stalls);
            out.emit(key, number);
            out.count("pairs", 1);
        })
    };
    let list = move |key: &str, numbers: &mut Values<i64>, out: &mut Emitter<String, String>| {
        maybe_stall(key, stalls);
        out.emit(key, join(numbers));
    };
    Some(match name {
        "pairs" => pairs().into(),
        "sorted-pairs" => pairs().sort().into(),
        "sum" => pairs().fold(Sum).into(),
        "lists" => pairs().reduce(list),
        "combined" => pairs().combine(first_two).reduce(first_two),
        "running-total" => pairs().reduce_stateful(|| Ok(0), running_total, emit_total),
        "two-steps" => pairs().fold(Sum).then(map(by_total).reduce(count_values)),
        "descending" => map(
            move |line: &str, out: &mut Emitter<(String, Reverse<i64>)>| {
                let (key, number) = parse(line, stalls);
                out.emit_row((key, Reverse(number)));
            },
        )
        .secondary_sort()
        .reduce(list_descending),
        "folds" => map(
            move |line: &str, out: &mut Emitter<String, (i64, i64, i64, String)>| {
                let (key, number) = parse(line, stalls);
                out.emit(key, (number, number, number, number.to_string()));
            },
        )
        .fold_each([First, Min, Max, Max])
        .into(),
        _ => return other_job(name),
    })
}

fn other_job(name: &str) -> Option<Job> {
    Some(match name {
        "count-tasks" => map_stateful(|| Ok(0), count_record, emit_count).into(),
        "count-set-ups" => map_with(set_up, |(): &(), _: &str, _: &mut Emitter<i64>| {}).into(),
        "bytes" => map(|line: &[u8], out: &mut Emitter<Vec<u8>>| out.emit_row(line)).into(),
        "origins" => map(origin).into(),
        "named-origins" => map(named_origin).with_output(&NEGATIVE),
        "types" => map(typed).secondary_sort().reduce(keep_typed),
        "signs" => map(by_sign)
            .with_output(&NEGATIVE)
            .columns(["name", "number"]),
        "one-key" => map(repeat_key).reduce(count_values),
        "hold" => map_with(hold_memory, |_: &Vec<u8>, line, out| repeat_key(line, out))
            .reduce(count_values),
        "halve" => map(halve).fold(Sum).into(),
        "two-inputs" => tagged("left").and(tagged("right")).sort().into(),
        "reducer-only" => Step::<String, i64>::without_mapper().reduce(first_two),
        "by-length" => {
            let by_length = |key: &str, parts| key.len() as u32 % parts;
            Step::<String, i64>::without_mapper()
                .partition(by_length)
                .into()
        }
        _ => return None,
    })
}

fn parse(line: &str, stalls: bool) -> (&str, i64) {
    let (key, number) = line.rsplit_once(' ').unwrap();
    maybe_stall(key, stalls);
    (key, number.parse().unwrap())
}

/// Makes about every second attempt at a task with this key time out.
fn maybe_stall(key: &str, stalls: bool) {
    if stalls && key == "stall" && random().is_multiple_of(2) {
        hang();
    }
}

/// Associative, but only if values keep their order.
fn first_two(key: &str, numbers: &mut Values<i64>, out: &mut Emitter<String, i64>) {
    numbers.take(2).for_each(|number| out.emit(key, number));
}

fn running_total(
    total: &mut i64,
    key: &str,
    numbers: &mut Values<i64>,
    out: &mut Emitter<String, i64>,
) {
    *total += numbers.sum::<i64>();
    out.emit(key, *total);
}

fn emit_total(total: i64, out: &mut Emitter<String, i64>) {
    out.emit("total", total);
}

fn by_total((_, total): &(String, i64), out: &mut Emitter<i64>) {
    out.emit_row(total % 7);
}

fn count_values(key: &i64, values: &mut Values<()>, out: &mut Emitter<i64, usize>) {
    out.emit(key, values.count());
}

fn list_descending(
    key: &str,
    numbers: &mut Values<(Reverse<i64>, ())>,
    out: &mut Emitter<String, String>,
) {
    out.emit(key, join(numbers.map(|(Reverse(number), ())| number)));
}

fn join(numbers: impl Iterator<Item = i64>) -> String {
    let mut list: String = numbers.map(|number| number.to_string() + ",").collect();
    list.pop();
    list
}

fn count_record(records: &mut u64, _: &str, _: &mut Emitter<u64>) {
    *records += 1;
}

fn emit_count(records: u64, out: &mut Emitter<u64>) {
    out.emit_row(records);
}

fn set_up() -> Result {
    eprintln!("set up");
    Ok(())
}

fn origin(line: &str, out: &mut Emitter<(String, u64), String>) {
    let (file, offset) = (out.file(), out.offset());
    out.emit((&file, offset), line);
}

fn named_origin(_: &str, out: &mut Emitter<i64>) {
    let named = out.to(&NEGATIVE);
    named.emit(&named.file(), named.offset() as i64);
}

#[derive(Data)]
struct Reading {
    #[mrwasm(descending)]
    level: f64,
    is_odd: bool,
    small: Option<u8>,
}

type Extras = (Vec<u8>, Json<BTreeMap<String, Vec<u32>>>);

fn typed(line: &str, out: &mut Emitter<(Option<String>, Reading), Extras>) -> Result {
    let (key, number) = parse(line, false);
    let reading = Reading {
        level: number as f64 / 2.0,
        is_odd: number % 2 != 0,
        small: number.try_into().ok(),
    };
    let nested = BTreeMap::from([(key.to_string(), vec![key.len() as u32])]);
    out.emit(
        ((key != "-").then_some(key), reading),
        (key.as_bytes(), Json(nested)),
    );
    Ok(())
}

fn keep_typed(
    key: &Option<String>,
    rows: &mut Values<(Reading, Extras)>,
    out: &mut Emitter<Option<String>, (Reading, Extras)>,
) {
    rows.for_each(|row| out.emit(key, row));
}

fn by_sign(line: &str, out: &mut Emitter<Option<String>, i64>) {
    match parse(line, false) {
        (key, number) if number < 0 => out.to(&NEGATIVE).emit(key, number),
        (key, number) => out.emit((key != "-").then_some(key), number),
    }
}

fn repeat_key(line: &str, out: &mut Emitter<i64>) -> Result {
    (0..line.parse::<u64>()?).for_each(|_| out.emit_row(7));
    Ok(())
}

fn hold_memory() -> Result<Vec<u8>> {
    Ok(vec![1; parameter_or("mebibytes", 0usize)? << 20])
}

fn halve((key, number): &(String, i64), out: &mut Emitter<String, i64>) {
    out.emit(key, number / 2);
    out.count("left", number / 2);
}

fn tagged(name: &'static str) -> Step<String, String> {
    map(move |line: &str, out: &mut Emitter<String, String>| {
        words(line).for_each(|word| out.emit(word, name));
    })
    .on_input(name)
}
