//! The jobs that every SDK must run alike. `-D job=` chooses one.
//!
//! This is the reference. The folders beside `src` hold the same jobs in the other languages, with
//! the same column names.

use std::cmp::Reverse;
use std::fs;
use std::hash::{BuildHasher, RandomState};

use mrwasm_sdk::{
    Data, Emitter, First, Job, Max, Min, Output, Result, Sum, Values, map, map_stateful, map_with,
    parameter, parameter_or, words,
};

mrwasm_sdk::job!(choose(&parameter::<String>("job")?)?);

fn choose(name: &str) -> Result<Job> {
    Ok(match name {
        "kinds" => kinds(),
        "folds" => folds(),
        "distinct" => map(copy_text).distinct().columns(["line"]),
        "secondary-sort" => secondary_sort(parameter_or("most", usize::MAX)?),
        "every-role" => every_role(),
        "steps" => steps(),
        "hooks" => hooks(),
        "context" => context(parameter("prefix")?),
        "join" => join(),
        "side-files" => side_files(),
        "errors" => errors(),
        "columns" => map(double_units).into(),
        "fan-out" => map(fan_out).columns(["number"]),
        "copy-text" => map(copy_text).columns(["line"]),
        "copy-bytes" => map(copy_bytes).columns(["line"]),
        "random" => map(random).columns(["number"]),
        "crash" => map(crash).columns(["line"]),
        _ => return Err(format!("there is no job called {name}").into()),
    })
}

/// Lines are `int|text|bytes|float|bool`. The bytes are the UTF-8 of that field, then 0x00 and
/// 0xFF. An int, text or float of `-` is null. Every kind crosses to the host, back, and again.
fn kinds() -> Job {
    type Key = (Option<i64>, Reverse<Option<String>>);
    type Value = (Vec<u8>, Option<f64>, bool);
    let parse = |line: &str, out: &mut Emitter<Key, Value>| -> Result {
        let fields: Vec<_> = line.split('|').collect();
        let present = |index: usize| Some(fields[index]).filter(|&it| it != "-");
        let int = present(0).map(str::parse).transpose()?;
        let float = present(3).map(str::parse).transpose()?;
        let bytes = [fields[2].as_bytes(), b"\x00\xFF"].concat();
        let key: Key = (int, Reverse(present(1).map(str::to_string)));
        let value: Value = (bytes, float, fields[4] == "true");
        out.emit(key, value);
        Ok(())
    };
    let copy = |key: &Key, values: &mut Values<Value>, out: &mut Emitter<Key, Value>| {
        values.for_each(|value| out.emit(key, value));
    };
    let job = map(parse).reduce(copy);
    job.columns(["int", "text", "bytes", "float", "bool"])
}

/// Lines are `key number`.
fn folds() -> Job {
    let spread = |line: &str, out: &mut Emitter<String, (i64, i64, f64, String)>| -> Result {
        let (key, text) = two_words(line);
        let number: i64 = text.parse()?;
        out.emit(key, (number, number, number as f64 / 2.0, text));
        Ok(())
    };
    let step = map(spread).fold_each([Sum, Min, Max, First]);
    step.columns(["key", "sum", "min", "max", "first"])
}

/// Lines are `key number`. Each key's `most` largest numbers are kept, and the rest are left unread.
fn secondary_sort(most: usize) -> Job {
    let rank = |line: &str, out: &mut Emitter<(String, Reverse<i64>), String>| -> Result {
        let (key, number) = two_words(line);
        out.emit((key, Reverse(number.parse::<i64>()?)), line);
        Ok(())
    };
    type Ranked = Values<(Reverse<i64>, String)>;
    let largest = move |key: &str, rows: &mut Ranked, out: &mut Emitter<String, (i64, String)>| {
        for (Reverse(number), line) in rows.take(most) {
            out.emit(key, (number, line));
        }
    };
    let job = map(rank).secondary_sort().reduce(largest);
    job.columns(["key", "number", "line"])
}

/// Word count, with words that start with `a` to `m` in the last part and all others in the first.
fn every_role() -> Job {
    let part = |word: &str, parts: u32| match word.as_bytes()[0] {
        b'a'..=b'm' => parts - 1,
        _ => 0,
    };
    let job = map(each_word).combine(add).partition(part).reduce(add);
    job.columns(["word", "count"])
}

/// How many words there are of each frequency, commonest first.
fn steps() -> Job {
    let flip = |(word, count): &(String, i64), out: &mut Emitter<Reverse<i64>, String>| {
        out.emit(Reverse(*count), word);
    };
    let tally = |count: &Reverse<i64>, words: &mut Values<String>, out: &mut Emitter<i64, i64>| {
        out.emit(count.0, words.count() as i64);
    };
    let count = map(each_word).fold(Sum).named("count");
    let job = count.then(map(flip).reduce(tally).named("tally"));
    job.columns(["count", "words"])
}

/// Each map task ends with its number of lines. The reducer keeps a running total, and ends with it.
fn hooks() -> Job {
    type Counts = Emitter<String, i64>;
    let mapper = map_stateful(
        || Ok(0),
        |lines: &mut i64, line: &str, out: &mut Counts| {
            *lines += 1;
            each_word(line, out);
        },
        |lines, out| out.emit("(lines)", lines),
    );
    let job = mapper.reduce_stateful(
        || Ok(0),
        |total: &mut i64, word: &str, counts: &mut Values<i64>, out: &mut Counts| {
            *total += counts.sum::<i64>();
            out.emit(word, *total);
        },
        |total, out| out.emit("(total)", total),
    );
    job.columns(["word", "total"])
}

fn context(prefix: String) -> Job {
    let locate = move |line: &str, out: &mut Emitter<(String, i64), String>| {
        println!("saw {line}");
        out.count("lines", 1);
        let place = (out.file().to_string(), out.offset() as i64);
        out.emit(place, format!("{prefix}{line}"));
    };
    map(locate).columns(["file", "offset", "line"])
}

/// The inputs `left` and `right` have lines of `key value`. Keys without a pair go to `unmatched`.
fn join() -> Job {
    const UNMATCHED: Output<String> = Output::named("unmatched");
    let side = |is_right: bool| {
        map(
            move |line: &str, out: &mut Emitter<String, (bool, String)>| {
                let (key, value) = two_words(line);
                out.emit(key, (is_right, value));
            },
        )
    };
    type Pairs = Emitter<String, (String, String)>;
    let pair_up = |key: &str, values: &mut Values<(bool, String)>, out: &mut Pairs| {
        let (right, left): (Vec<_>, Vec<_>) = values.partition(|(is_right, _)| *is_right);
        if left.is_empty() || right.is_empty() {
            out.to(&UNMATCHED).emit_row(key);
        }
        for (_, left) in &left {
            for (_, right) in &right {
                out.emit(key, (left, right));
            }
        }
    };
    let sides = side(false)
        .on_input("left")
        .and(side(true).on_input("right"));
    let job = sides.reduce(pair_up).with_output(&UNMATCHED);
    job.columns(["key", "left", "right"])
}

/// Set-up lists `/cache`. Each line is a path, and its row is those names and that file's text.
fn side_files() -> Job {
    let list = || {
        let mut names = Vec::new();
        for entry in fs::read_dir("/cache")? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.sort();
        Ok(names.join(" "))
    };
    let read = |names: &String, path: &str, out: &mut Emitter<String, String>| -> Result {
        out.emit(names, fs::read_to_string(path)?);
        Ok(())
    };
    map_with(list, read).columns(["names", "text"])
}

/// The mapper fails on `bad`, and the reducer on `worse`, each after it has emitted a row.
fn errors() -> Job {
    let mapper = |line: &str, out: &mut Emitter<String, i64>| {
        out.emit(line, 1);
        if line == "bad" {
            Err("a bad line")
        } else {
            Ok(())
        }
    };
    let reducer = |key: &str, counts: &mut Values<i64>, out: &mut Emitter<String, i64>| {
        add(key, counts, out);
        if key == "worse" {
            Err("a bad key")
        } else {
            Ok(())
        }
    };
    map(mapper).reduce(reducer).columns(["line", "count"])
}

/// A line that holds N gives the numbers below N, which may be more than fit in memory.
fn fan_out(line: &str, out: &mut Emitter<i64>) -> Result {
    (0..line.parse::<i64>()?).for_each(|number| out.emit_row(number));
    Ok(())
}

fn copy_text(line: &str, out: &mut Emitter<String>) {
    out.emit_row(line);
}

fn copy_bytes(line: &[u8], out: &mut Emitter<Vec<u8>>) {
    out.emit_row(line);
}

/// From the language's usual generator, which the job does not seed.
fn random(line: &str, out: &mut Emitter<i64>) {
    out.emit_row(RandomState::new().hash_one(line) as i64);
}

/// On the line `boom`, it fails in the language's own abrupt way.
fn crash(line: &str, out: &mut Emitter<String>) {
    assert_ne!(line, "boom");
    out.emit_row(line);
}

fn each_word(line: &str, out: &mut Emitter<String, i64>) {
    words(line).for_each(|word| out.emit(word, 1));
}

fn add(key: &str, counts: &mut Values<i64>, out: &mut Emitter<String, i64>) {
    out.emit(key, counts.sum::<i64>());
}

fn two_words(line: &str) -> (&str, &str) {
    line.split_once(' ').unwrap_or((line, ""))
}

#[derive(Data)]
struct Stock {
    units_sold: Option<i64>,
    other_columns: String,
}

/// Takes one column by name, and passes the others on.
fn double_units(row: &Stock, out: &mut Emitter<Stock>) {
    out.emit_row(Stock {
        units_sold: row.units_sold.map(|units| 2 * units),
        other_columns: row.other_columns.clone(),
    });
}
