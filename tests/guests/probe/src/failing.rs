//! Jobs that fail on certain words.

use std::hash::{BuildHasher, RandomState};

use mrwasm_sdk::{Emitter, Job, Result, Sum, Values, map, map_stateful, map_with, words};

pub fn job(name: &str) -> Option<Job> {
    let count = |role: &'static str| {
        move |word: &str, counts: &mut Values<i64>, out: &mut Emitter<String, i64>| {
            out.emit(word, counts.next().unwrap_or(0) + counts.sum::<i64>());
            fail_on(word.strip_prefix(role).unwrap_or(""))
        }
    };
    Some(match name {
        "picky" => map(split).fold(Sum).named("count"),
        "picky-reducer" => map(split).reduce(count("reduce-")),
        "picky-combiner" => map(split)
            .combine(count("combine-"))
            .reduce(count("reduce-")),
        "picky-partitioner" => map(split).fold(Sum).partition(partition).into(),
        "picky-second-step" => map(split).fold(Sum).then(map(check_row).named("check")),
        "picky-two-maps" => map(split).then(map(check_row)),
        "picky-set-up" => map_with(
            || Err("no table".into()),
            |(): &(), line, out| split(line, out),
        )
        .into(),
        "picky-finish" => {
            let finish = |(), _: &mut _| fail_on("error");
            map_stateful(|| Ok(()), |(), line, out| split(line, out), finish).into()
        }
        _ => return None,
    })
}

fn split(line: &str, out: &mut Emitter<String, i64>) -> Result {
    for word in words(line) {
        out.emit(word, 1);
        if word == "flood-then-error" {
            (0..200_000).for_each(|_| out.emit("flood", 1));
            return fail_on("error");
        }
        fail_on(word)?;
    }
    out.count("lines", 1);
    Ok(())
}

fn check_row((word, count): &(String, i64), out: &mut Emitter<String, i64>) -> Result {
    out.emit(word, count);
    fail_on(word.strip_prefix("later-").unwrap_or(""))
}

fn partition(word: &str, parts: u32) -> u32 {
    fail_on(word.strip_prefix("partition-").unwrap_or("")).unwrap();
    if word == "too-far" { parts } else { 0 }
}

#[inline(never)]
fn fail_on(word: &str) -> Result {
    match word {
        "error" => Err("it is an error".into()),
        "panic" => panic!("it is a panic"),
        "trap" => std::process::abort(),
        "hang" => hang(),
        _ => Ok(()),
    }
}

pub fn hang() -> ! {
    loop {
        std::thread::sleep(std::time::Duration::MAX);
    }
}

pub fn random() -> u64 {
    RandomState::new().hash_one(())
}
