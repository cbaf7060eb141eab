//! Programs for Streaming, built both as wasm and natively. The first argument chooses one.

use std::io::{BufWriter, Write, stdin, stdout};
use std::{env, fs};

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let (mode, rest) = arguments.split_first().expect("a mode is given");
    let lines = stdin().lines().map(Result::unwrap);
    let mut out = BufWriter::new(stdout().lock());
    let mut print = |line: &str| writeln!(out, "{line}").unwrap();
    match mode.as_str() {
        "cat" => lines.for_each(|line| print(&line)),
        "words" => lines.for_each(|line| words(&line, rest, &mut print)),
        "sum" => sum(lines, &mut print),
        "count" => print(&format!("lines\t{}", lines.count())),
        "variables" => {
            let value = |name| env::var(name).unwrap_or("unset".into());
            let values: Vec<_> = rest.iter().map(value).collect();
            lines.for_each(|line| print(&format!("{line}\t{}", values.join("|"))));
        }
        "read" => lines.for_each(|path| print(fs::read_to_string(path).unwrap().trim())),
        "stderr" => lines.for_each(|line| eprintln!("{line}")),
        "unescape" => {
            for line in lines {
                write!(out, "{}", line.replace("\\r", "\r").replace("\\n", "\n")).unwrap();
            }
        }
        "head" => lines.take(1).for_each(|line| print(&line)),
        "exit" => {
            lines.for_each(|line| print(&line));
            out.flush().unwrap();
            eprintln!("giving up");
            std::process::exit(3);
        }
        "panic" => lines.for_each(|line| assert_ne!(line, "boom")),
        "endless-line" => loop {
            out.write_all(&[b'x'; 1 << 16]).unwrap();
        },
        "slow" => {
            for line in lines.collect::<Vec<_>>() {
                std::thread::sleep(std::time::Duration::from_millis(100));
                eprintln!("{line}");
            }
        }
        _ => panic!("there is no mode {mode}"),
    }
}

/// Each word with a count of 1, after any prefix.
fn words(line: &str, prefix: &[String], print: &mut impl FnMut(&str)) {
    for word in line.split_ascii_whitespace() {
        print(&format!("{}{word}\t1", prefix.concat()));
    }
}

fn sum(lines: impl Iterator<Item = String>, print: &mut impl FnMut(&str)) {
    let mut current: Option<(String, i64)> = None;
    for line in lines {
        let (key, count) = line.rsplit_once('\t').unwrap();
        if let Some((key, total)) = current.take_if(|(last, _)| last != key) {
            print(&format!("{key}\t{total}"));
        }
        current.get_or_insert((key.into(), 0)).1 += count.parse::<i64>().unwrap();
    }
    if let Some((key, total)) = current {
        print(&format!("{key}\t{total}"));
    }
}
