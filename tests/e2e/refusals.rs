//! Wrong use is refused before anything runs, and leaves nothing behind.

use crate::support::{Place, wasm};

#[test]
fn inputs_and_flags() {
    let place = Place::with_input("a\n");
    for (line, phrases) in [
        (
            "--input missing",
            &["missing does not exist", "--input"][..],
        ),
        ("--input *.csv", &["*.csv matches nothing"]),
        ("--input [a", &["not a valid glob"]),
        ("--input - -", &["stdin can be read only once"]),
        ("--encoding klingon", &["klingon is not known"]),
        ("--delimiter=", &["--delimiter is empty"]),
        ("--memory 1M", &["at least 16 MiB"]),
        ("--memory lots", &["a size such as 256M"]),
        ("--threads 0", &["--threads"]),
        ("--attempts 0", &["--attempts"]),
        ("--split-size 0", &["--split-size"]),
        (
            "--temp-dir missing",
            &["--temp-dir missing is not a folder"],
        ),
        ("--report missing/report.json", &["--report"]),
        ("--profile missing/profile.json", &["--profile"]),
        ("--report in", &["that file exists"]),
        ("--step other", &["no step called other", "sort"]),
        ("-D novalue", &["KEY=VALUE"]),
    ] {
        place
            .run(&format!("@sort --output out {line}"))
            .is_refused(phrases);
    }
    place
        .run("@sort --output in/out --input /dev/null")
        .is_refused(&["cannot create the output"]);
    place
        .run("@grep -D pattern=a --reducers 2")
        .is_refused(&["map-only"]);
    assert_eq!(place.list("."), ["in"]);
}

#[test]
fn parameters_and_named_inputs() {
    let place = Place::with_input("a\n");
    place
        .run("@grep")
        .is_refused(&["the parameter pattern is missing", "-D pattern="]);
    place
        .run("@sessionize -D gap=long")
        .is_refused(&["-D gap=long is not valid"]);
    place
        .run("@reduce-join --input in#factories")
        .is_refused(&["--input PATH#addresses"]);
    place
        .run("@reduce-join")
        .is_refused(&["without a name", "#addresses and"]);
    place
        .run("@reduce-join --input in#towns")
        .is_refused(&["named towns"]);
}

fn replace(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    let places: Vec<_> = (0..bytes.len())
        .filter(|&at| bytes[at..].starts_with(from.as_bytes()))
        .collect();
    assert!(!places.is_empty());
    places
        .into_iter()
        .for_each(|at| bytes[at..at + to.len()].copy_from_slice(to.as_bytes()));
    bytes
}

#[test]
fn files_that_are_not_jobs() {
    let place = Place::with_input("a\n");
    let job = std::fs::read(wasm("sort")).unwrap();
    for (content, phrase) in [
        (Vec::new(), "is not WebAssembly"),
        (b"fn main() {}".to_vec(), "is not WebAssembly"),
        (b"\0asm\x01\0\0\0".to_vec(), "is a core wasm module"),
        (job[..job.len() / 2].to_vec(), "is not a valid component"),
        (
            job[..8].to_vec(),
            "does not export mrwasm:job/descriptor@0.1.0",
        ),
        (
            replace(&job, "job/mapper@", "job/napper@"),
            "does not export mrwasm:job/mapper@0.1.0",
        ),
        (replace(&job, "@0.1.0", "@0.9.0"), "built for version 0.9.0"),
        (
            replace(&job, "wasi:cli/exit", "wasi:cli/quit"),
            "wasi:cli/quit",
        ),
        (
            replace(&job, "named-outputs", "other-outputs"),
            "does not match",
        ),
    ] {
        place.write("job.wasm", content);
        let ended = place.run("job.wasm --output out");
        ended.is_refused(&["job.wasm", phrase]);
        assert_eq!(ended.stderr.lines().count(), 1, "{}", ended.stderr);
    }
    place
        .run("missing.wasm")
        .is_refused(&["missing.wasm cannot be read"]);
    place.run("/dev/zero").is_refused(&["is not WebAssembly"]);
    assert_eq!(place.list("."), ["in", "job.wasm"]);
}

#[test]
fn descriptions_that_break_the_rules() {
    let place = Place::with_input("a\n");
    for (fault, phrase) in [
        ("no-steps", "must have 1 to 100 steps"),
        ("too-many-keys", "sorts on 3 columns"),
        ("no-group", "groups on 0"),
        (
            "fold-count",
            "has 0 for the columns (line: text, count: int)",
        ),
        ("sum-of-text", "not a number"),
        ("same-names", "different names"),
        ("takes-int", "would be read as one column"),
        ("missing-export", "does not export mrwasm:job/partitioner"),
    ] {
        place
            .run(&format!("@raw -D fault={fault}"))
            .is_refused(&[phrase]);
    }
    place
        .run("@raw -D fault=emit-in-describe")
        .fails(&["could not describe itself", "outside `run`"]);
}
