//! Each format against DuckDB.

use crate::support::{Ended, Place, awkward_rows, root};

/// Returns the last statement's rows, as Python shows them.
fn duckdb(place: &Place, sql: &str) -> String {
    let python = root().join("target/tools/python/bin/python");
    let script = "import duckdb, sys; print(duckdb.execute(sys.argv[1]).fetchall())";
    let mut command = place.program(python.to_str().unwrap());
    Ended::wait(command.args(["-c", script, sql]).spawn().unwrap()).ok()
}

const TYPES: &str = "{id: 'bigint', text: 'text', bytes: 'text', float: 'double', flag: 'boolean'}";

#[test]
fn it_reads_back_every_output_format_unchanged() {
    let place = Place::with("a.jsonl", awkward_rows().repeat(200));
    let rows = |from: &str| duckdb(&place, &format!("SELECT * FROM {from} ORDER BY ALL"));
    let expected = rows(&format!("read_json('a.jsonl', columns = {TYPES})"));
    let csv = format!("read_csv('out/part*', types = {TYPES}, allow_quoted_nulls = false)");
    let json = format!("read_json('out/part*', columns = {TYPES})");
    let parquet = "(SELECT * REPLACE (base64(bytes) AS bytes) FROM 'out/*.parquet')";
    let excel = format!("(SELECT * REPLACE (replace(text, '''=', '=') AS text) FROM {csv})");
    for (flags, from) in [
        ("csv", csv.as_str()),
        ("csv --compress gzip", &csv),
        ("excel-csv", &excel),
        ("jsonl", &json),
        ("jsonl --compress zstd", &json),
        ("parquet", parquet),
        ("parquet --compress zstd", parquet),
        ("parquet --compress lz4", parquet),
    ] {
        let line = "@probe:typed-sorted --input a.jsonl -o out --overwrite --reducers 3";
        place.run(&format!("{line} --output-format {flags}")).ok();
        assert!(rows(from) == expected, "{flags}");
    }
    let types = duckdb(
        &place,
        "SELECT list(column_type) FROM (DESCRIBE 'out/*.parquet')",
    );
    assert_eq!(
        types,
        "[(['BIGINT', 'VARCHAR', 'BLOB', 'DOUBLE', 'BOOLEAN'],)]\n"
    );

    place.write("in", "b é b \"q");
    place.run("@wordcount -o text").ok();
    let text = rows("read_csv('text/part*', delim = '\t', quote = '', header = false)");
    assert_eq!(text, "[('\"q', 1), ('b', 2), ('é', 1)]\n");
}

#[test]
fn parquet_on_stdout_by_folder_and_with_no_rows_is_whole() {
    let place = Place::with("a.jsonl", awkward_rows().repeat(500));
    let line = "mrwasm run @probe:typed -i a.jsonl --output-format parquet --split-size 50K";
    place
        .shell(&format!(
            "{line} > all.parquet && {line} -o by --folder-by flag --memory 16M"
        ))
        .ok();
    place
        .shell(&format!(": > a.jsonl; {line} > none.parquet"))
        .ok();
    let count = |from| duckdb(&place, &format!("SELECT count(*), count(text) FROM {from}"));
    assert_eq!(count("'all.parquet'"), "[(8500, 7500)]\n");
    assert_eq!(count("'all.parquet' WHERE id = 3"), "[(500, 500)]\n");
    assert_eq!(count("'by/*/*.parquet'"), "[(8500, 7500)]\n");
    assert_eq!(count("'none.parquet'"), "[(0, 0)]\n");
}

#[test]
fn what_it_writes_gives_the_same_totals_in_every_format() {
    let place = Place::new();
    let rows = "SELECT 'city \"' || (n % 7) || e',\\n' AS city, (n % 5)::tinyint AS units, \
                (n % 9 / 4)::decimal(9, 2) AS unit_price, [n] AS more FROM range(100000) t(n)";
    let options = [
        "snappy",
        "zstd",
        "gzip",
        "brotli",
        "lz4",
        "uncompressed, parquet_version v2",
    ];
    let parquet = options.iter().enumerate();
    let parquet =
        parquet.map(|(at, it)| format!("'{at}.parquet' (row_group_size 10000, compression {it})"));
    let others = [
        "'a.csv'",
        "'a.csv.gz' (delimiter ';')",
        "'a.tsv' (delimiter '\t')",
        "'a.jsonl.zst'",
    ];
    let targets: Vec<_> = parquet.chain(others.map(String::from)).collect();
    let totals = format!(
        "SELECT city, count(*) AS sales, sum(units) AS units, sum(units * unit_price)::double AS revenue FROM ({rows}) GROUP BY 1 ORDER BY 1"
    );
    let copies: String = targets
        .iter()
        .map(|it| format!("COPY ({rows}) TO {it};"))
        .collect();
    duckdb(
        &place,
        &format!("{copies} COPY ({totals}) TO 'expected.jsonl'"),
    );
    for name in targets.iter().map(|it| it.split('\'').nth(1).unwrap()) {
        let line = format!("@sales-totals --input {name} --split-size 30K --output-format jsonl");
        assert_eq!(
            place.run(&line).ok(),
            place.read("expected.jsonl"),
            "{name}"
        );
    }
}

#[test]
fn parquets_other_types_come_as_text() {
    let place = Place::new();
    let row = "DATE '2026-03-01' AS day, TIMESTAMPTZ '2026-03-01 10:00:00Z' AS time, \
               1.50::decimal(30, 2) AS exact, 18446744073709551615::ubigint AS large, \
               {'a': [1, NULL]} AS nested, MAP {'k': 'v'} AS map, NULL::date AS none, \
               'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS id";
    duckdb(&place, &format!("COPY (SELECT {row}) TO 'a.parquet'"));
    assert_eq!(
        place.mrwasm("fs text a.parquet").ok(),
        "{\"day\":\"2026-03-01\",\"time\":\"2026-03-01T10:00:00Z\",\"exact\":\"1.50\",\
         \"large\":\"18446744073709551615\",\"nested\":{\"a\":[1,null]},\"map\":{\"k\":\"v\"},\
         \"none\":null,\"id\":\"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11\"}\n"
    );
}

#[test]
fn nested_values_are_written_as_they_would_be_alone() {
    let place = Place::new();
    let row = "MAP {1: ['NaN'::double]} AS map, ['\\xFF'::blob, NULL] AS list, 0.1::float AS short, \
               [[]::int[], NULL] AS empty, NULL::struct(a int) AS none";
    duckdb(&place, &format!("COPY (SELECT {row}) TO 'a.parquet'"));
    assert_eq!(
        place.mrwasm("fs text a.parquet").ok(),
        "{\"map\":{\"1\":[\"NaN\"]},\"list\":[\"/w==\",null],\"short\":0.1,\"empty\":[[],null],\"none\":null}\n"
    );
    let days = "FROM (VALUES ([DATE '2026-01-01']), ([DATE 'infinity'])) t(days)";
    duckdb(&place, &format!("COPY ({days}) TO 'b.parquet'"));
    place
        .run("@probe:others --input b.parquet")
        .fails(&["row 2", "out of range"]);
    place
        .mrwasm("fs text b.parquet")
        .fails(&["row 2", "out of range"]);

    let repeated = "SELECT n AS id, [repeat('x', 100000)] AS long FROM range(3000) t(n)";
    duckdb(&place, &format!("COPY ({repeated}) TO 'c.parquet'"));
    let flags = "--output-format jsonl --compress zstd --memory 64M --report r.json";
    place
        .run(&format!("@probe:others --input c.parquet {flags}"))
        .ok();
    assert!(place.json("r.json")["peak_memory"].as_u64().unwrap() < 110 << 20);
}

#[test]
fn columns_that_are_only_in_folders_names_are_read() {
    let place = Place::new();
    let rows = "FROM (VALUES ('São Paulo', 2, 1.5), ('a/b', 1, 4.0)) t(city, units, unit_price)";
    duckdb(
        &place,
        &format!("COPY ({rows}) TO 'in' (format parquet, partition_by (city, units))"),
    );
    assert_eq!(
        place.run("@sales-totals").ok(),
        "São Paulo\t1\t2\t3.0\na/b\t1\t1\t4.0\n"
    );
    assert_eq!(
        place.run("@probe:others").ok(),
        "1.5\tSão Paulo\t2\n4.0\ta/b\t1\n"
    );
}
