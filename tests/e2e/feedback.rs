//! The summary, report, profile and `inspect`.

use serde_json::{Value, json};

use crate::support::Place;

#[test]
fn the_summary_is_on_stderr_unless_quiet() {
    let place = Place::with_input("a 1\nb 2\na 3\n");
    let summary = place.run("@probe:lists").stderr;
    for phrase in [
        "3 records (12 B) → 2 rows (10 B)",
        "map ",
        "reduce ",
        "heaviest key \"a\" (2 rows, 66.7%)",
        "pairs = 3",
        "peak memory",
        "0 B spilled",
    ] {
        assert!(summary.contains(phrase), "no {phrase:?} in: {summary}");
    }
    assert!(!summary.contains('\x1b'));
    assert_eq!(place.run("@probe:lists --quiet").stderr, "");
}

#[test]
fn the_report_has_counters_phases_and_skew() {
    let place = Place::with_input("e.9 1\ne.9 2\ne.9 3\nd.1 4\n");
    place
        .run("@probe:combined --reducers 5 --partition hash --output out --report report.json")
        .ok();
    let step = &place.json("report.json")["jobs"][0]["steps"][0];
    for (counter, value) in [
        ("MAP_INPUT_RECORDS", 4),
        ("MAP_OUTPUT_RECORDS", 4),
        ("COMBINE_INPUT_RECORDS", 4),
        ("COMBINE_OUTPUT_RECORDS", 3),
        ("REDUCE_INPUT_GROUPS", 2),
        ("REDUCE_INPUT_RECORDS", 3),
        ("REDUCE_OUTPUT_RECORDS", 3),
        ("BYTES_READ", 24),
        ("NUM_FAILED_MAPS", 0),
    ] {
        assert_eq!(step["counters"]["standard"][counter], value, "{counter}");
    }
    let phases: Vec<_> = step["phases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["name"])
        .collect();
    assert_eq!(phases, ["map", "reduce", "commit"]);
    assert_eq!(
        step["heaviest_keys"],
        json!([{"key": "\"e.9\"", "rows": 2}])
    );
    assert_eq!(step["heaviest_parts"][0]["part"], 0);
}

#[test]
fn a_key_that_is_merged_on_several_threads_counts_once() {
    let place = Place::with_input("same\n".repeat(500_000) + "other\nother\n");
    place.run("@sort --threads 4 --report report.json").ok();
    let step = &place.json("report.json")["jobs"][0]["steps"][0];
    assert!(step["phases"][1]["tasks"].as_u64().unwrap() > 8);
    assert_eq!(step["counters"]["standard"]["REDUCE_INPUT_GROUPS"], 2);
    assert_eq!(step["heaviest_keys"][0]["rows"], 500_000);
}

#[test]
fn the_profile_has_samples_of_the_guests_functions() {
    let place = Place::with_input("20000000\n");
    place.run("@probe:one-key --profile profile.json").ok();
    let profile = place.json("profile.json");
    assert!(profile["meta"]["preprocessedProfileVersion"].is_u64());
    let threads = profile["threads"].as_array().unwrap();
    assert!(
        threads
            .iter()
            .map(|it| it["samples"]["length"].as_u64().unwrap())
            .sum::<u64>()
            > 5
    );
    let text = profile.to_string();
    assert!(text.contains("repeat_key") && text.contains("(mrwasm)"));
}

#[test]
fn inspect_shows_each_role() {
    let place = Place::new();
    let expected = "wordcount
  mapper      (line: text) → (word: text, count: int), independent
  shuffle     sort by word; sum of count
";
    assert_eq!(place.mrwasm("inspect @wordcount").ok(), expected);
    let shown = place.mrwasm("inspect @probe:types").ok();
    assert!(
        shown.contains("sort by key, level descending, is_odd, small; group by key"),
        "{shown}"
    );
    let steps: Value =
        serde_json::from_str(&place.mrwasm("inspect @reduce-join --json").ok()).unwrap();
    assert_eq!(steps[0]["mappers"][1]["input"], "factories");
}

#[test]
fn a_parameter_that_nothing_reads_is_pointed_out() {
    let place = Place::with_input("a\n");
    assert_eq!(place.run("@top-words -D count=1 --quiet").stderr, "");
    assert!(
        place
            .run("@top-words -D cuont=1 --quiet")
            .stderr
            .contains("parameter cuont")
    );
}

#[test]
fn a_terminal_gets_progress_bars_unless_quiet() {
    let place = Place::with_input("400\n");
    let on_terminal = |options: &str| {
        let line = format!("script -qec 'mrwasm run @probe:sleep -i in {options} > out' /dev/null");
        place.shell(&format!("TERM=xterm {line}")).ok()
    };
    let screen = on_terminal("");
    assert!(
        screen.contains("guest-probe map") && screen.contains("/4 B"),
        "{screen:?}"
    );
    assert_eq!(on_terminal("--quiet"), "");
}
