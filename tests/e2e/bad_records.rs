//! A failure points at its record, and such records can be set aside.

use serde_json::{Value, json};

use crate::support::Place;

/// Many batches of `ok`, with `line` as line 50,001.
fn deep_in_a_file(line: &str) -> Place {
    let filler = "ok\n".repeat(50_000);
    Place::with_input(format!("{filler}{line}\n{filler}"))
}

fn set_aside(place: &Place, path: &str) -> Vec<Value> {
    place
        .read(path)
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn a_mapper_failure_names_the_step_line_record_and_message() {
    for (word, message) in [
        ("error", "it is an error"),
        ("panic", "it is a panic"),
        ("trap", "unreachable"),
    ] {
        let place = deep_in_a_file(&format!("an {word}"));
        let place_phrase =
            format!("the mapper of count failed at in, line 50001, on the record \"an {word}\"");
        for split in ["10K", "1M"] {
            let ended = place.run(&format!("@probe:picky --split-size {split}"));
            ended.fails(&[&place_phrase, message, "--skip-bad-records"]);
            assert!(!ended.stderr.contains("trying again"));
        }
        place
            .run_on_stdin("@probe:picky", place.read("in").as_bytes())
            .fails(&["at stdin, line 50001"]);
    }
}

#[test]
fn a_panic_has_a_backtrace_with_source_lines() {
    let ended = Place::with_input("panic").run("@probe:picky");
    ended.fails(&[
        "panicked at tests/guests/probe/src/failing.rs:",
        "fail_on at ",
        "split at ",
    ]);
    let frames: Vec<_> = ended
        .stderr
        .lines()
        .filter(|line| line.starts_with("  in "))
        .collect();
    assert!(
        frames.iter().all(|frame| frame.contains("probe/src/")),
        "{frames:#?}"
    );
}

#[test]
fn the_other_roles_name_the_key() {
    for (job, role) in [
        ("reducer", "reduce"),
        ("combiner", "combine"),
        ("partitioner", "partition"),
    ] {
        for word in ["error", "panic"] {
            let words: String = (0..30_000)
                .map(|number| format!("{number} z{number}\n"))
                .collect();
            let place = Place::with_input(format!("{words}{role}-{word}\n"));
            let phrase = format!("the {job} of guest-probe failed on the key \"{role}-{word}\"");
            place
                .run(&format!("@probe:picky-{job} --reducers 2 --output out"))
                .fails(&[&phrase, word]);
        }
    }
    let out_of_range = Place::with_input("a too-far").run("@probe:picky-partitioner --reducers 3");
    out_of_range.fails(&["the key \"too-far\" to partition 3", "the last is 2"]);
}

#[test]
fn a_later_step_names_the_row() {
    let ended = Place::with_input("a b later-panic z").run("@probe:picky-second-step");
    ended.fails(&[
        "the mapper of check failed at guest-probe step 1, row 3",
        "(\"later-panic\", 1)",
    ]);
}

#[test]
fn failures_that_belong_to_no_record_are_never_skipped() {
    let place = Place::with_input("a\nb\n");
    let skipping = "--skip-bad-records 9";
    place
        .run(&format!("@probe:picky-set-up {skipping}"))
        .fails(&["before its first record: no table"]);
    place
        .run(&format!("@probe:picky-finish {skipping}"))
        .fails(&["after its last record: it is an error"]);
    place
        .run(&format!("@raw -D fault=fail-on-batches {skipping}"))
        .fails(&["lines 1 to 2: too many at once"]);
}

#[test]
fn a_timeout_is_retried_and_then_names_the_record() {
    let ended = deep_in_a_file("hang").run("@probe:picky --task-timeout 500ms --attempts 3");
    ended.fails(&["at in, line 50001", "no progress"]);
    assert_eq!(ended.stderr.matches("trying again").count(), 2);
}

#[test]
fn bad_records_are_set_aside_with_all_of_their_rows() {
    let filler = "ok\n".repeat(50_000);
    let place = Place::with_input(format!(
        "x error\n{filler}x panic\nx trap\n{filler}x flood-then-error\nlast\n"
    ));
    for options in ["--threads 1", "--split-size 20K --threads 3"] {
        let line = format!("@probe:picky --output out --overwrite --report report.json {options}");
        let ended = place.run(&format!("{line} --skip-bad-records 4 --quiet"));
        assert_eq!(
            ended.stderr,
            "guest-probe: 4 bad records set aside in out/_bad-records.jsonl\n"
        );
        assert_eq!(place.parts("out"), ["last\t1\nok\t100000\n"]);

        let bad = set_aside(&place, "out/_bad-records.jsonl");
        let first = json!({"step": "count", "file": "in", "offset": 0, "record": "x error", "error": "it is an error"});
        assert_eq!(bad[0], first);
        let records: Vec<_> = bad.iter().map(|it| it["record"].clone()).collect();
        assert_eq!(
            records,
            ["x error", "x panic", "x trap", "x flood-then-error"]
        );
        let counters = &place.json("report.json")["jobs"][0]["counters"];
        assert_eq!(counters["standard"]["MAP_SKIPPED_RECORDS"], 4);
        assert_eq!(counters["custom"]["lines"], 100_001);

        place
            .run(&format!("{line} --skip-bad-records 3"))
            .fails(&["more bad records than the 3"]);
    }
}

#[test]
fn bad_keys_are_set_aside_too_and_without_a_folder_no_file_is_replaced() {
    let place =
        Place::with_input("a reduce-error z\n".to_string() + &"reduce-panic\n".repeat(40_000));
    for file in [
        "guest-probe-bad-records.jsonl",
        "guest-probe-bad-records-2.jsonl",
    ] {
        let ended = place.run("@probe:picky-reducer --skip-bad-records 2");
        assert_eq!(ended.ok(), "a\t1\nz\t1\n");
        assert!(ended.stderr.contains(file));
        let keys: Vec<_> = set_aside(&place, file)
            .iter()
            .map(|it| it["key"].clone())
            .collect();
        assert_eq!(keys, ["reduce-error", "reduce-panic"]);
    }
    Place::with_input("combine-error")
        .run("@probe:picky-combiner --skip-bad-records 2")
        .fails(&["combiner"]);
}

#[test]
fn failed_attempts_give_their_files_back() {
    let place = Place::with_input("okay\npanic\nokay\n".repeat(150));
    let line = "ulimit -n 64; mrwasm run @probe:picky-two-maps -i in --threads 2 --split-size 16 --skip-bad-records 150";
    assert_eq!(place.shell(line).ok(), "okay\t1\n".repeat(300));
}
