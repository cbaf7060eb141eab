//! Map-only jobs that try the sandbox. Each does its thing on every record, and emits the outcome.

use std::fs::{File, OpenOptions};
use std::hint::black_box;
use std::io::Write;
use std::net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use mrwasm_sdk::{Emitter, Job, map, parameter};

pub fn job(name: &str) -> Job {
    let name = name.to_string();
    map(move |line: &str, out: &mut Emitter<String>| out.emit_row(act(&name, line))).into()
}

fn act(name: &str, line: &str) -> String {
    match name {
        "spin" => loop {
            black_box(());
        },
        "sleep" => std::thread::sleep(Duration::from_millis(line.parse().unwrap())),
        "allocate" => {
            let mebibytes = 0..line.parse::<u64>().unwrap();
            black_box(mebibytes.map(|_| vec![1u8; 1 << 20]).collect::<Vec<_>>());
        }
        "recurse" => drop(black_box(recurse(line.parse().unwrap()))),
        "flood" => loop {
            let _ = std::io::stderr().write_all(&[b'x'; 1000]);
        },
        "print" => {
            println!("out {line}");
            eprint!("err \x1b[2J{line}");
        }
        "exit" => std::process::exit(0),
        "read" => return outcome(std::fs::read_to_string(line)),
        "write" => return outcome(std::fs::write(line, "changed")),
        "list" => return outcome(std::fs::read_dir(line).map(Iterator::count)),
        "walk" => return walk(line.as_ref()).join(" "),
        "damage" => return damage(line),
        "must-read" => return std::fs::read_to_string(line).unwrap(),
        "must-write" => std::fs::write(line, "changed").unwrap(),
        "connect" => return outcome(TcpStream::connect(line)),
        "listen" => return outcome(TcpListener::bind(line)),
        "udp" => return outcome(UdpSocket::bind(line)),
        "resolve" => return outcome(line.to_socket_addrs()),
        "environment" => return format!("{:?} {:?}", std::env::vars(), std::env::args()),
        "random" => return crate::failing::random().to_string(),
        "parameter" => return parameter(line).unwrap(),
        _ => panic!("there is no job called {name}"),
    }
    "done".to_string()
}

fn outcome<T: std::fmt::Debug>(result: std::io::Result<T>) -> String {
    result.map_or("refused".to_string(), |value| format!("{value:?}"))
}

/// Each file beneath a folder, with its size.
fn walk(folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        match entry.metadata().unwrap() {
            _ if entry.file_type().unwrap().is_dir() => found.extend(walk(&entry.path())),
            file => found.push(format!("{}:{}", entry.path().display(), file.len())),
        }
    }
    found.sort();
    found
}

/// Tries every way to change a file.
fn damage(path: &str) -> String {
    let open = |options: &mut OpenOptions| options.open(path);
    let attempts = [
        std::fs::write(path, "changed"),
        open(File::options().append(true)).map(drop),
        File::open(path).and_then(|file| file.set_len(0)),
        File::open(path).and_then(|file| file.set_modified(UNIX_EPOCH)),
        std::fs::remove_file(path),
        std::fs::rename(path, format!("{path}2")),
        std::fs::hard_link(path, format!("{path}3")),
        std::fs::create_dir(format!("{path}4")),
    ];
    let mut outcomes = attempts.map(outcome).to_vec();
    outcomes.dedup();
    outcomes.join(" ")
}

fn recurse(depth: u64) -> String {
    match depth {
        0 => String::new(),
        _ => black_box(recurse(black_box(depth - 1))).to_uppercase(),
    }
}
