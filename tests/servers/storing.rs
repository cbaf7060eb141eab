//! What jobs must do in any remote store.

use std::io::Write;
use std::process::Child;

use crate::filing::names;
use crate::support::{Ended, Place, awkward_rows, random_lines, root, sorted, wasm};

macro_rules! cases {
    ($setting:expr) => {
        storing::cases!($setting;
            filing::every_command_works
            filing::nothing_is_lost_to_a_slip
            storing::a_job_and_all_that_it_needs_can_be_there
            storing::large_files_are_read_in_ranges_and_written_in_parts
            storing::a_listing_has_every_page
            storing::an_output_is_replaced_whole_or_left_alone
            storing::an_input_that_changes_fails_the_job
            storing::a_side_file_is_fetched_again_only_when_it_changes
            storing::a_directive_serves_inputs_while_they_are_unchanged
        );
    };
    ($setting:expr; $($module:ident::$case:ident)*) => {$(
        #[test]
        fn $case() {
            let (place, root) = $setting;
            crate::$module::$case(&place, &root);
        }
    )*};
}

pub(crate) use cases;

pub(crate) fn put(place: &Place, content: impl AsRef<[u8]>, to: &str) {
    place.write("upload", content);
    place.mrwasm(&format!("fs put -f upload {to}")).ok();
}

pub(crate) fn cat(place: &Place, path: &str) -> String {
    place.mrwasm(&format!("fs cat {path}")).ok()
}

/// Starts a job that also reads stdin, and returns once it is doing so.
pub(crate) fn start_waiting(place: &Place, line: &str) -> Child {
    let mut child = place
        .command(&format!("run {line} --input -"))
        .spawn()
        .unwrap();
    let more_than_a_pipe_holds = "x\n".repeat(1 << 20);
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(more_than_a_pipe_holds.as_bytes())
        .unwrap();
    child
}

pub(crate) fn a_job_and_all_that_it_needs_can_be_there(place: &Place, there: &str) {
    let (jobs, examples) = (
        ["word-filter", "stem-count", "stemmer"].map(wasm),
        root().join("examples"),
    );
    place
        .mrwasm(&format!("fs put {} {there}/jobs/", jobs.join(" ")))
        .ok();
    for (name, flags) in [
        (
            "word-filter",
            format!("--archive {there}/word-filter/dictionaries.zip#dictionaries"),
        ),
        ("stem-count", format!("--lib {there}/jobs/stemmer.wasm")),
    ] {
        place
            .mrwasm(&format!(
                "fs put {} {there}/",
                examples.join(name).display()
            ))
            .ok();
        let line = format!("{there}/jobs/{name}.wasm --input {there}/{name}/inp*/* {flags}");
        assert_eq!(
            place.run(&line).ok(),
            cat(place, &format!("{there}/{name}/expected.txt"))
        );
    }
    let missing = place.run(&format!("{there}/jobs/none.wasm --input {there}/jobs"));
    missing.is_refused(&["no file", "none.wasm"]);
    place
        .run(&format!("@sort --input {there}/none*"))
        .is_refused(&["matches nothing"]);
    let inside = place.run(&format!("@sort --input {there}/jobs -o {there}/jobs/out"));
    inside.is_refused(&["overlaps"]);

    let job = format!(
        "job = '{}'\ninputs = ['all']\noutput = '{there}/piped'",
        wasm("sort")
    );
    place.write(
        "sub/p.toml",
        format!("[inputs]\nall = '{there}/stem-count/input'\n[jobs.one]\n{job}"),
    );
    place.mrwasm("pipeline sub/p.toml").ok();
    let line = format!("streaming -input {there}/piped -output {there}/streamed -mapper cat");
    place.mrwasm(&line).ok();
    assert_eq!(
        names(place, &format!("{there}/streamed")),
        ["_SUCCESS", "part-00000"]
    );
}

pub(crate) fn large_files_are_read_in_ranges_and_written_in_parts(place: &Place, root: &str) {
    let text = random_lines(120_000) + &"long".repeat(500_000) + "\nend\n";
    put(place, &text, &format!("{root}/in"));
    for flags in [
        "",
        "--split-size 100K",
        "--memory 32M --compress zstd",
        "--split-size 1G",
    ] {
        place
            .run(&format!(
                "@sort --input {root}/in -o {root}/out --overwrite {flags}"
            ))
            .ok();
        let output = place.run(&format!("@grep -D pattern= --input {root}/out"));
        assert!(output.ok() == sorted(&text), "{flags}");
    }
    let rows = awkward_rows().repeat(3000);
    put(place, &rows, &format!("{root}/a.jsonl"));
    for format in ["csv", "parquet"] {
        let (line, out) = ("@probe:typed --split-size 200K", format!("{root}/{format}"));
        place
            .run(&format!(
                "{line} --input {root}/a.jsonl -o {out} --output-format {format}"
            ))
            .ok();
        assert!(
            place
                .run(&format!("{line} --input {out} --output-format jsonl"))
                .ok()
                == rows
        );
    }
}

pub(crate) fn a_listing_has_every_page(place: &Place, root: &str) {
    let lines: String = (0..1100).map(|it| format!("{it:04}\n")).collect();
    place.write("in", &lines);
    place
        .run(&format!("@sort --reducers 1100 -o {root}/out"))
        .ok();
    assert_eq!(names(place, &format!("{root}/out")).len(), 1101);
    for input in ["out", "out/part-*"] {
        assert!(
            place
                .run(&format!("@grep -D pattern= --input {root}/{input}"))
                .ok()
                == lines
        );
    }
    place.run(&format!("@sort -o {root}/out --overwrite")).ok();
    assert_eq!(names(place, root), ["out/_SUCCESS", "out/part-r-00000"]);
}

pub(crate) fn an_output_is_replaced_whole_or_left_alone(place: &Place, root: &str) {
    let run = |rows: &str, flags: &str| {
        place.write("a.csv", format!("name,count\n{rows}"));
        place.run(&format!(
            "@probe:fussy-pair --input a.csv -o {root}/out {flags}"
        ))
    };
    let failing = format!("{},1\n", "x".repeat(999)).repeat(15_000) + "error,1\n";
    put(place, "", &format!("{root}/beside"));
    run(&failing, "").fails(&["told to"]);
    assert_eq!(names(place, root), ["beside"]);

    run("a,1\nb,2\n", "--folder-by name").ok();
    let old = names(place, root);
    assert_eq!(
        old[1..],
        [
            "out/_SUCCESS",
            "out/name=a/part-m-00000",
            "out/name=b/part-m-00000"
        ]
    );
    run("c,3\n", "").is_refused(&["already exists"]);
    run(&failing, "--overwrite").fails(&["told to"]);
    assert_eq!(names(place, root), old);

    run("c,3\nerror,1\n", "--overwrite --skip-bad-records 1").ok();
    assert_eq!(
        names(place, root)[1..],
        ["out/_SUCCESS", "out/_bad-records.jsonl", "out/part-m-00000"]
    );
    put(place, "mine", &format!("{root}/out/notes"));
    run("d,4\n", "--overwrite").is_refused(&["notes", "no job wrote"]);
    assert_eq!(cat(place, &format!("{root}/out")), "minec\t3\n");
}

pub(crate) fn an_input_that_changes_fails_the_job(place: &Place, root: &str) {
    let file = format!("{root}/in/a");
    // Stdin is read after it, and then before it.
    for inputs in [
        format!("--input {root}/in"),
        format!("--input /dev/stdin {root}/in /dev/null"),
    ] {
        put(place, "old\n", &file);
        let child = start_waiting(place, &format!("@wordcount {inputs} --threads 1 -o out"));
        put(place, "new\n", &file);
        Ended::wait(child).fails(&[&file, "was changed"]);
        assert!(!place.path("out").exists());
    }
}

pub(crate) fn a_side_file_is_fetched_again_only_when_it_changes(place: &Place, root: &str) {
    place.write("in", "name id\nmill 1\n");
    let joined = || {
        place
            .run(&format!("@map-join --file {root}/table#addresses"))
            .ok()
    };
    put(place, "1 north", &format!("{root}/table"));
    assert_eq!([joined(), joined()], ["mill\tnorth\n"; 2]);
    assert_eq!(place.cache("stats")["fetches"], 1);
    put(place, "1 south", &format!("{root}/table"));
    assert_eq!(joined(), "mill\tsouth\n");
    assert_eq!(place.cache("stats")["fetches"], 2);
    place.mrwasm(&format!("fs rm {root}/table")).ok();
    place
        .run(&format!("@map-join --file {root}/table"))
        .is_refused(&["does not exist"]);

    put(place, "mill\n", &format!("{root}/words/stop.txt"));
    let filtered = || {
        place
            .run(&format!("@word-filter --file {root}/words#dictionaries"))
            .ok()
    };
    let before = filtered();
    put(place, "name\n", &format!("{root}/words/more.txt"));
    assert_ne!(filtered(), before);
}

pub(crate) fn a_directive_serves_inputs_while_they_are_unchanged(place: &Place, root: &str) {
    put(place, "a\n", &format!("{root}/in/1"));
    put(place, "bb\n", &format!("{root}/in/sub/2"));
    place.mrwasm(&format!("cache directive add {root}/in")).ok();
    let run = || {
        let rows = place
            .run(&format!("@sort --input {root}/in --report r.json"))
            .ok();
        (
            rows,
            place.json("r.json")["jobs"][0]["cached_input_bytes"]
                .as_u64()
                .unwrap(),
        )
    };
    assert_eq!(run(), ("a\nbb\n".to_string(), 5));
    assert_eq!(place.cache("stats")["fetches"], 2);
    put(place, "c\n", &format!("{root}/in/1"));
    assert_eq!(place.cache("directive list")[0]["files_cached"], 1);
    place.mrwasm(&format!("fs rm {root}/in/sub/2")).ok();
    assert_eq!(run(), ("c\n".to_string(), 2));
    place
        .mrwasm(&format!("cache directive remove --path {root}/in/"))
        .ok();
    assert_eq!(run(), ("c\n".to_string(), 0));
}
