//! Parquet as input. tests/servers has the files that DuckDB writes.

use std::fs;

use crate::support::Place;

const FILE: &str = "out/part-m-00000.parquet";

fn with_pairs(rows: &str) -> Place {
    let place = Place::with("a.csv", format!("name,count\n{rows}"));
    let line = "@probe:pair --input a.csv -o out --output-format parquet --split-size 1M";
    place.run(line).ok();
    place
}

fn numbered(count: usize) -> String {
    (0..count).map(|it| format!("row{it},{it}\n")).collect()
}

#[test]
fn it_is_split_by_row_group() {
    let rows = numbered(250_000);
    let place = with_pairs(&rows);
    for (split_size, tasks) in [("1", 4), ("9M", 1)] {
        let line = format!("@probe:pair --input out --split-size {split_size} --report r.json");
        assert!(place.run(&line).ok() == rows.replace(',', "\t"));
        let map = &place.json("r.json")["jobs"][0]["steps"][0]["phases"][0];
        assert_eq!(map["tasks"], tasks);
    }
}

#[test]
fn a_bad_record_has_its_row() {
    let place = with_pairs(&(numbered(5000) + "error,1\n"));
    let failed = place.run("@probe:fussy-pair --input out --split-size 1 -o again");
    failed.fails(&[FILE, "row 5001", "(\"error\", 1)"]);

    place.write(
        "b.jsonl",
        "{\"name\":\"a\",\"count\":\"7\"}\n{\"name\":\"b\",\"count\":\"x\"}\n{\"count\":1}",
    );
    place
        .run("@probe:others --input b.jsonl -o texts --output-format parquet")
        .ok();
    let run = |skips| {
        place.run(&format!(
            "@probe:pair --input texts --skip-bad-records {skips}"
        ))
    };
    run(0).fails(&["row 2", "column count holds \"x\""]);
    run(1).fails(&["row 3", "name has no value"]);
    assert_eq!(run(2).ok(), "a\t7\n");
}

#[test]
fn what_cannot_be_read_names_its_cause() {
    let place = with_pairs(&numbered(100));
    place
        .run("@sales-totals --input out")
        .fails(&["no column city", "\"name\", \"count\""]);
    place
        .run("@wordcount --input out")
        .fails(&["takes lines", "\"name\""]);
    place
        .run("@large-orders --input out")
        .is_refused(&["original_record"]);
    place
        .run_on_stdin("@probe:pair --input-format parquet", b"")
        .is_refused(&["pipe"]);
    let whole = fs::read(place.path(FILE)).unwrap();
    for content in [
        &whole[..3],
        &whole[..whole.len() - 1],
        &whole[500..],
        b"name,count\nmill,1\n",
    ] {
        place.write("bad.parquet", content);
        place
            .run("@probe:pair --input bad.parquet")
            .fails(&["bad.parquet", "damaged"]);
    }
}

#[test]
fn damage_anywhere_never_gives_fewer_rows_or_a_crash() {
    let place = with_pairs(&numbered(100));
    let (whole, mut random) = (
        fs::read(place.path(FILE)).unwrap(),
        fastrand::Rng::with_seed(1),
    );
    for _ in 0..200 {
        let mut bytes = whole.clone();
        bytes[random.usize(..whole.len())] = random.u8(..);
        place.write("bad.parquet", bytes);
        let ended = place.run("@probe:pair --input bad.parquet --output-format jsonl --memory 64M");
        match ended.status.code() {
            Some(0) => assert_eq!(ended.ok().lines().count(), 100),
            _ => ended.fails(&["bad.parquet"]),
        }
    }
}

#[test]
fn a_long_value_that_is_repeated_stays_within_the_memory_limit() {
    let place = Place::with("a.csv", "city,units,unit_price\n");
    let row = format!("{},1,1\n", "x".repeat(100_000));
    place.write("a.csv", place.read("a.csv") + &row.repeat(2000));
    place
        .run("@probe:others --input a.csv -o out --output-format parquet --split-size 1G")
        .ok();
    let totals = place.run("@sales-totals --input out --memory 32M --report r.json");
    assert!(totals.ok().ends_with("x\t2000\t2000\t2000.0\n"));
    assert!(place.json("r.json")["peak_memory"].as_u64().unwrap() < 70 << 20);
}

#[test]
fn many_folders_and_tasks_make_few_row_groups_in_little_memory() {
    let rows: String = (0..200_000)
        .map(|it| format!("row{it},{}\n", it % 500))
        .collect();
    let place = Place::with("a.csv", format!("name,count\n{rows}"));
    let flags = "--folder-by count --output-format parquet --split-size 30K --memory 64M";
    place
        .run(&format!(
            "@probe:pair --input a.csv -o out {flags} --report r.json"
        ))
        .ok();
    assert!(place.json("r.json")["peak_memory"].as_u64().unwrap() < 100 << 20);
    let back = place
        .run("@probe:pair --input out/count=7 --split-size 1 --report r.json")
        .ok();
    let expected = rows
        .lines()
        .skip(7)
        .step_by(500)
        .map(|it| it.replace(',', "\t") + "\n");
    assert_eq!(back, expected.collect::<String>());
    assert_eq!(
        place.json("r.json")["jobs"][0]["steps"][0]["phases"][0]["tasks"],
        1
    );
}

#[test]
fn rows_keep_their_order_among_small_and_large_pieces() {
    let place = Place::new();
    let mut all = String::new();
    for (number, count) in [5, 90_000, 7, 3, 120_000, 2].into_iter().enumerate() {
        let rows = numbered(count).replace("row", &format!("file{number}-"));
        place.write(&format!("in/{number}.csv"), format!("name,count\n{rows}"));
        all += &rows.replace(',', "\t");
    }
    for memory in ["16M", "1G"] {
        let flags = format!("--output-format parquet --split-size 1M --memory {memory}");
        place
            .run(&format!("@probe:pair -o out --overwrite {flags}"))
            .ok();
        assert!(place.run("@probe:pair --input out").ok() == all, "{memory}");
    }
}
