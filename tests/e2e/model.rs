//! Types, roles, partitions and hooks.

use crate::support::{Place, sorted};

#[test]
fn every_type_crosses_the_shuffle_and_sorts_as_declared() {
    let place = Place::with_input("b 3\n- -2\nb 600\n");
    let expected = r#"{"key":null,"level":-1.0,"is_odd":false,"small":null,"value_1":"LQ==","value_2":"{\"-\":[1]}"}
{"key":"b","level":300.0,"is_odd":false,"small":null,"value_1":"Yg==","value_2":"{\"b\":[1]}"}
{"key":"b","level":1.5,"is_odd":true,"small":3,"value_1":"Yg==","value_2":"{\"b\":[1]}"}
"#;
    assert_eq!(
        place.run("@probe:types --output-format jsonl").ok(),
        expected
    );
    assert!(
        place
            .run("@probe:types")
            .ok()
            .starts_with("\t-1.0\tfalse\t\t-\t{\"-\":[1]}\n")
    );
}

#[test]
fn only_a_final_sum_can_overflow() {
    let (max, min) = (i64::MAX, i64::MIN);
    let place = Place::with_input(format!("a {max}\na {max}\na {min}\nb {min}\n"));
    for split in ["1", "1M"] {
        let sums = place.run(&format!("@probe:sum --split-size {split}")).ok();
        assert_eq!(sums, format!("a\t{}\nb\t{min}\n", max - 1));
    }
    place.write("in", format!("a {max}\na 1\n"));
    place
        .run("@probe:sum")
        .fails(&["for the key \"a\" does not fit in 64 bits"]);
}

#[test]
fn range_parts_are_balanced_on_skewed_keys() {
    let keys = (0..200_000).map(|it| {
        format!(
            "{:09}\n",
            (1.0001f64.powi(it * 7 % 200_000)) as u64 * 1000 + it as u64 % 1000
        )
    });
    let text: String = keys.collect();
    let place = Place::with_input(&text);
    place.run("@sort --reducers 8 --output out").ok();
    let parts = place.parts("out");
    assert!(parts.concat() == sorted(&text));
    let even = text.len() / 8;
    assert!(
        parts.len() == 8
            && parts
                .iter()
                .all(|part| part.len().abs_diff(even) < even / 10)
    );
}

#[test]
fn a_heavy_key_gets_a_part_and_the_rest_share_the_others() {
    let rest: String = (1000..4000).map(|number| format!("{number}\n")).collect();
    let place = Place::with_input("0\n".repeat(50_000) + &rest);
    place.run("@sort --reducers 4 --output out").ok();
    let sizes: Vec<_> = place
        .parts("out")
        .iter()
        .map(|part| part.lines().count())
        .collect();
    assert!(
        sizes[0] >= 50_000 && sizes[1..].iter().all(|size| (850..1150).contains(size)),
        "{sizes:?}"
    );
}

#[test]
fn hash_parts_match_hadoops_and_empty_ones_are_written() {
    let place = Place::with_input("e.9 f.8 d.1 e.5 a.7 e.9");
    place
        .run("@wordcount --reducers 5 --partition hash --output out")
        .ok();
    assert_eq!(
        place.parts("out"),
        ["e.9\t2\nf.8\t1\n", "d.1\t1\ne.5\t1\n", "", "", "a.7\t1\n"]
    );
}

#[test]
fn a_stateful_reducer_runs_once_for_each_part_even_without_keys() {
    let place = Place::with_input("e.9 1\nf.8 2\na.7 4\n");
    place
        .run("@probe:running-total --reducers 5 --output out")
        .ok();
    let none = "total\t0\n";
    assert_eq!(
        place.parts("out"),
        [
            "e.9\t1\nf.8\t3\ntotal\t3\n",
            none,
            none,
            none,
            "a.7\t4\ntotal\t4\n"
        ]
    );
    assert_eq!(Place::with_input("").run("@probe:running-total").ok(), none);
}

#[test]
fn no_reducers_means_the_mappers_rows_in_input_order() {
    let place = Place::with_input("b a b\n");
    place.run("@wordcount --reducers 0 --output out").ok();
    assert_eq!(place.read("out/part-m-00000"), "b\t1\na\t1\nb\t1\n");
}

#[test]
fn a_stateful_mapper_starts_afresh_for_each_task_and_an_independent_one_does_not() {
    let place = Place::with_input("a\n".repeat(10));
    assert_eq!(
        place.run("@probe:count-tasks --split-size 8").ok(),
        "4\n4\n2\n"
    );
    let ended = place.run("@probe:count-set-ups --split-size 2 --threads 1");
    assert_eq!(
        (ended.ok().as_str(), ended.stderr.matches("set up").count()),
        ("", 1)
    );
}

#[test]
fn each_named_input_has_its_mapper() {
    let place = Place::with_input("x\n");
    let rows = place
        .run("@probe:two-inputs --input in#right in#left in#right")
        .ok();
    assert_eq!(rows, "x\tright\nx\tleft\nx\tright\n");
}

#[test]
fn roles_come_from_other_files() {
    let place = Place::with_input("bb a bb ccc bb\n");
    assert_eq!(
        place.run("@wordcount --reducer @top-words -D count=1").ok(),
        "bb\t3\n"
    );
    assert_eq!(
        place.run("@top-scores --mapper @wordcount").ok(),
        "a\t1\nbb\t1\nbb\t1\nbb\t1\nccc\t1\n"
    );
    assert_eq!(
        place.run("@probe:reducer-only --mapper @wordcount").ok(),
        "a\t1\nbb\t1\nbb\t1\nccc\t1\n"
    );
    place
        .run("@wordcount --partitioner @probe:by-length --reducers 2 --output out")
        .ok();
    assert_eq!(place.parts("out"), ["bb\t3\n", "a\t1\nccc\t1\n"]);

    place.write("in", "k 1\nk 2\nk 3\nk 4\n");
    assert_eq!(
        place.run("@probe:lists --combiner @top-scores").ok(),
        "k\t4,3,2\n"
    );
    assert_eq!(
        place.run("@top-scores --combiner @probe:reducer-only").ok(),
        "k\t2\nk\t1\n"
    );
}

#[test]
fn roles_that_do_not_fit_are_refused() {
    let place = Place::with_input("a\n");
    for (line, phrase) in [
        (
            "@sort --reducer @top-scores",
            "the reducer takes (key: text, value: int), but would be given (line: text)",
        ),
        ("@sort --reducer @wordcount", "has no reducer"),
        (
            "@sort --partitioner @sort-numbers",
            "the partitioner takes (key: int)",
        ),
        ("@wordcount --combiner @top-scores", "a combiner and a fold"),
        ("@probe:sorted-pairs --combiner @top-scores", "no reducer"),
        ("@common-friends --mapper @sort", "the job has 2"),
        ("@probe:reducer-only", "no mapper"),
    ] {
        place.run(line).is_refused(&[phrase]);
    }
}

#[test]
fn one_step_can_be_run_alone() {
    let place = Place::with_input("A:X\nB:X\n");
    assert_eq!(place.run("@common-friends --step pair-up").ok(), "A-B\tX\n");
}

#[test]
fn a_named_output_knows_the_records_origin_too() {
    let place = Place::with_input("a\nb\n");
    place.run("@probe:named-origins --output out").ok();
    assert_eq!(place.parts("out/negative"), ["in\t0\nin\t2\n"]);
}

#[test]
fn a_jobs_own_arithmetic_does_not_wrap() {
    let place = Place::with_input(format!("a {}\na 1\n", i64::MAX));
    place
        .run("@probe:running-total")
        .fails(&["on the key \"a\"", "overflow"]);
}
