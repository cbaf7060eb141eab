//! The same jobs in every language give the same bytes as in Rust.

use std::collections::HashSet;

use crate::support::{Place, random_lines, root};

/// Each gets a test of every check.
macro_rules! in_every_language {
    ($($check:ident),* $(,)?) => {
        in_every_language!(c: $($check),*);
        in_every_language!(go: $($check),*);
        in_every_language!(js: $($check),*);
        in_every_language!(py: $($check),*);
    };
    ($language:ident: $($check:ident),*) => {
        mod $language {
            $(#[test] fn $check() { super::$check(stringify!($language)) })*
        }
    };
}

in_every_language!(
    the_examples_agree,
    small_jobs_agree,
    named_columns_are_taken_and_the_others_pass,
    large_groups_and_fan_out_agree,
    folders_counters_and_bad_records_agree,
    failures_name_the_record_and_the_jobs_own_line,
    random_numbers_differ,
    memory_stays_flat_over_a_gigabyte,
);

const TEXT: &str = "the cat é 米 😀\r\n\n  a\tzoo\x0Cthe\x0Bv \u{A0}x\u{2003}y nul\0byte\nthe end";

/// Runs a job in Rust and in `language`, and returns what both gave.
#[track_caller]
fn agree(place: &Place, language: &str, job: &str, flags: &str) -> String {
    let run = |file: &str| {
        place
            .run(&format!("@{file}:{job} {flags} --output-format jsonl"))
            .ok()
    };
    let (expected, found) = (run("conformance"), run(&format!("conformance-{language}")));
    assert!(
        found == expected,
        "{job} {flags}:\n{found:.2000}\nin Rust:\n{expected:.2000}"
    );
    assert!(!found.is_empty());
    found
}

fn named_columns_are_taken_and_the_others_pass(language: &str) {
    let place = Place::with(
        "in/a.csv",
        "zip,Units Sold,note\n00123,21,\"é,\n\"\n04500,,\n",
    );
    agree(&place, language, "columns", "");
    let written = place.run(&format!(
        "@conformance-{language}:columns --output-format csv"
    ));
    assert_eq!(
        written.ok(),
        "zip,Units Sold,note\n00123,42,\"é,\n\"\n04500,,\n"
    );
}

fn the_examples_agree(language: &str) {
    let place = Place::with_input(TEXT);
    let counts = place.run("@wordcount").ok();
    assert_eq!(place.run(&format!("@wordcount-{language}")).ok(), counts);

    place.write(
        "f",
        "\u{FEFF}name id\r\nold mill 1\r\n\r\nno address 9\r\nébéniste -2",
    );
    place.write(
        "addresses",
        "\u{FEFF}id name\r1 north side\r\n\r\n-2 東\r\n",
    );
    let join = |job: &str| place.run(&format!("@{job} --input f --file addresses"));
    for job in ["map-join".to_string(), format!("map-join-{language}")] {
        assert_eq!(join(&job).ok(), "old mill\tnorth side\nébéniste\t東\n");
        place
            .run(&format!("@{job} --input f"))
            .fails(&["addresses", "--file"]);
    }
}

fn small_jobs_agree(language: &str) {
    let place = Place::with_input(TEXT).with_own_cache();
    for job in [
        "distinct",
        "every-role",
        "steps",
        "hooks",
        "copy-text",
        "copy-bytes",
    ] {
        agree(&place, language, job, "");
        agree(&place, language, job, "--split-size 1");
    }
    place.write("in", b"\xFF\x00\x80\n\n\xC3");
    agree(&place, language, "copy-bytes", "");

    let (least, most) = (i64::MIN, i64::MAX);
    let kinds =
        format!("{most}|é|é|1e300|true\n-|-||-|false\n{least}||x|-0.5|true\n{most}|z|y|2|no");
    place.write("in", kinds);
    agree(&place, language, "kinds", "");

    place.write("in", "b 2\na -7\nb 10\na 3\nb 2\n");
    agree(&place, language, "folds", "");
    agree(&place, language, "secondary-sort", "");

    place.write("in", "t\n/cache/t\nd/é\n");
    place.write("d/é", "two\r\nlines");
    agree(&place, language, "side-files", "--file in#t --file d");
}

fn large_groups_and_fan_out_agree(language: &str) {
    let line = |number: usize| format!("{} {}\n", ["a", "b", "b", "c"][number % 4], number % 977);
    let place = Place::with_input((0..100_000).map(line).collect::<String>());
    agree(&place, language, "secondary-sort", "");
    agree(&place, language, "secondary-sort", "-D most=2");
    agree(&place, language, "every-role", "");
    place.write("in", "3\n500000\n0\n");
    agree(&place, language, "fan-out", "");
    place.write("in", format!("a\n{}\nb", "long ".repeat(1 << 20)));
    agree(&place, language, "copy-text", "");
}

fn folders_counters_and_bad_records_agree(language: &str) {
    let place = Place::with_input("ok\nbad\nworse\nzed\nok\n");
    place.write("l", "a 1\nb 2\na 3\n");
    place.write("r", "a x\nc y\n");
    let outcome = |file: &str, job: &str| {
        let ended = place.run(&format!(
            "@{file}:{job} --output out --overwrite --report r.json"
        ));
        ended.ok();
        let files = place
            .shell("cd out; find . -name 'part-*' | sort | xargs tail -n 99")
            .ok();
        let job = place.json("r.json")["jobs"][0].take();
        let logged = ended.stderr.matches("] saw ").count();
        (
            files,
            job["counters"]["custom"].clone(),
            job["skipped_records"].clone(),
            logged,
        )
    };
    for job in [
        "every-role --reducers 3",
        "join --input l#left r#right",
        "context -D prefix=é --input in l",
        "errors --skip-bad-records 2",
    ] {
        assert_eq!(
            outcome(&format!("conformance-{language}"), job),
            outcome("conformance", job)
        );
    }
}

fn failures_name_the_record_and_the_jobs_own_line(language: &str) {
    let place = Place::with_input("fine\nboom\nbad\n");
    let run = |job: &str| place.run(&format!("@conformance-{language}:{job} --output out"));
    let suffix = match language {
        "js" => ".ts:".to_string(),
        "py" => ".py\", line ".to_string(),
        _ => format!(".{language}:"),
    };
    run("crash").fails(&["in, line 2", "\"boom\"", &suffix]);
    run("errors").fails(&["in, line 3", "a bad line"]);
    run("wrong-type").fails(&["on the record", "column", &suffix]);
    run("too-big").fails(&["on the record", &suffix]);
    run("context").is_refused(&["-D prefix="]);
    assert!(!place.path("out").exists());
    run("crash --skip-bad-records 1").ok();
    assert_eq!(place.parts("out"), ["fine\nbad\n"]);
}

fn random_numbers_differ(language: &str) {
    let place = Place::with_input("a\n".repeat(8));
    let run = || {
        place
            .run(&format!("@conformance-{language}:random --split-size 4"))
            .ok()
    };
    assert_eq!(
        [run(), run()]
            .concat()
            .lines()
            .collect::<HashSet<_>>()
            .len(),
        16
    );
}

/// One instance takes and emits it all.
fn memory_stays_flat_over_a_gigabyte(language: &str) {
    let place = Place::new();
    place.write(
        "in",
        random_lines(100_000).replace('\n', "é").replace("00", "\n") + "\n",
    );
    let inputs = "in ".repeat(100);
    let expected = place.shell(&format!("cat {inputs} | cksum")).ok();
    for job in ["copy-text", "copy-bytes"] {
        let limits = "--threads 1 --guest-memory 40M";
        let line =
            format!("mrwasm run @conformance-{language}:{job} {limits} --input {inputs} | cksum");
        let ended = place.shell(&line);
        assert_eq!(ended.ok(), expected, "{}", ended.stderr);
    }
}

#[test]
fn one_job_can_have_its_roles_in_three_languages() {
    let place = Place::with_input(TEXT);
    place
        .run("@conformance:every-role --reducers 2 --output rust")
        .ok();
    let mut languages = ["py", "c", "js", "go"];
    for _ in 0..languages.len() {
        let [mapper, combiner, partitioner, reducer] =
            languages.map(|it| format!("@conformance-{it}"));
        let roles =
            format!("--combiner {combiner} --partitioner {partitioner} --reducer {reducer}");
        let line = format!("{mapper}:every-role {roles} --reducers 2 --output out --overwrite");
        place.run(&line).ok();
        assert_eq!(place.parts("out"), place.parts("rust"), "{line}");
        languages.rotate_left(1);
    }
}

#[test]
fn cpp_and_zig_count_words_through_the_c_sdk() {
    let place = Place::with_input(TEXT);
    for language in ["cpp", "zig"] {
        let counts = place.run(&format!("@conformance-{language}")).ok();
        assert_eq!(counts, place.run("@wordcount").ok());
    }
}

#[test]
fn each_languages_page_shows_its_word_count() {
    for (page, source) in [
        ("c", "c/job.c"),
        ("go", "go/main.go"),
        ("javascript", "js/job.js"),
        ("python", "python/job.py"),
    ] {
        let read = |path| std::fs::read_to_string(root().join(path)).unwrap();
        let page = read(format!("docs/{page}.md"));
        let (_, shown) = page.split("```").nth(1).unwrap().split_once('\n').unwrap();
        assert!(
            read(format!("examples/wordcount/{source}")).ends_with(shown),
            "{source}"
        );
    }
}
