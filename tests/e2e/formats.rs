//! Output formats.

use crate::support::{Place, awkward_rows};

fn convert(rows: &str, flags: &str) -> String {
    Place::with("a.jsonl", rows)
        .run(&format!("@probe:typed --input a.jsonl {flags}"))
        .ok()
}

#[test]
fn every_value_comes_back_from_every_format() {
    let place = Place::with("a.jsonl", awkward_rows());
    for (flags, suffix) in [
        ("csv", "csv"),
        ("jsonl", "jsonl"),
        ("parquet", "parquet"),
        ("csv --compress zstd", "csv.zst"),
        ("parquet --compress gzip", "parquet"),
    ] {
        let line = "@probe:typed-sorted --input a.jsonl -o out --overwrite --reducers 30";
        place.run(&format!("{line} --output-format {flags}")).ok();
        assert_eq!(place.list("out")[30], format!("part-r-00029.{suffix}"));
        let back = place.run("@probe:typed --input out --output-format jsonl");
        assert_eq!(back.ok(), awkward_rows(), "{flags}");
    }
}

#[test]
fn stdout_has_one_header_and_each_part_has_its_own() {
    let place = Place::with("a.csv", "city,units,unit_price\nb,1,1\na,2,2\nc,3,3\n");
    let line = "@sales-totals --input a.csv --output-format csv --reducers 3 --split-size 1";
    let header = "city,sales,units,revenue\n";
    assert_eq!(
        place.run(line).ok(),
        format!("{header}a,1,2,4.0\nb,1,1,1.0\nc,1,3,9.0\n")
    );
    place.run(&format!("{line} --output out")).ok();
    assert!(place.parts("out").iter().all(|it| it.starts_with(header)));
    place
        .run(&format!("{line} --output by --folder-by units"))
        .ok();
    assert_eq!(place.parts("by/units=2"), [format!("{header}a,1,2,4.0\n")]);
    place.write("a.csv", "");
    assert_eq!(place.run(line).ok(), header);
}

#[test]
fn csv_is_exact_and_excel_csv_keeps_text_from_running() {
    let texts = ["=1+1", "+1", "-2+3", "@x", "\\t=1", "-5.5", "a=b"];
    let row = |text| format!("{{\"id\":-1,\"text\":\"{text}\"}}\n");
    let rows = texts.map(row).concat();
    let column = |format: &str, ending: &str| -> Vec<String> {
        let output = convert(&rows, &format!("--output-format {format}"));
        let lines = output.strip_suffix(ending).unwrap().split(ending);
        lines.map(|it| it.replace(",,,", "")).collect()
    };
    assert_eq!(
        column("csv", "\n")[1..],
        texts.map(|it| format!("-1,{}", it.replace("\\t", "\t")))
    );
    let excel = column("excel-csv", "\r\n");
    assert_eq!(
        excel[0],
        "\u{FEFF}\"id\",\"text\",\"bytes\",\"float\",\"flag\""
    );
    let guarded = ["'=1+1", "'+1", "'-2+3", "'@x", "'\t=1", "-5.5", "a=b"];
    assert_eq!(excel[1..], guarded.map(|it| format!("-1,\"{it}\"")));

    let place = Place::with("a.csv", "=cmd(),b\n1,2\n");
    let passed = place.run("@probe:others --input a.csv --output-format excel-csv");
    assert!(passed.ok().starts_with("\u{FEFF}\"'=cmd()\","));
}

#[test]
fn text_refuses_a_value_that_would_change_the_shape_of_its_row() {
    for (value, name) in [
        ("a\tb", "a tab"),
        ("a\nb", "a line feed"),
        ("a\rb", "a carriage return"),
    ] {
        let place = Place::with("a.csv", format!("id,last\n1,\"{value}\"\n"));
        place
            .run("@probe:others --input a.csv")
            .fails(&[name, "--output-format"]);
    }
}

#[test]
fn a_row_of_nulls_is_not_lost_as_a_blank_one() {
    let place = Place::with(
        "a.jsonl",
        "{\"a\":null,\"b\":null}\n{\"a\":\" \",\"b\":null}\n",
    );
    let written = place.run("@probe:others --input a.jsonl --output-format csv");
    assert_eq!(written.ok(), "a,b\n\"\",\n\" \",\n");
}

#[test]
fn raw_is_the_guests_bytes_and_nothing_else() {
    let place = Place::with_input(b"\x00b\r\n\ta");
    let written = place.run("@sort --input-format whole --output-format raw");
    written.ok();
    assert_eq!(written.stdout, b"\x00b\r\n\ta");
    place
        .run("@wordcount --output-format raw")
        .is_refused(&["only text and bytes"]);
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let place = Place::with_input("a");
    place
        .run("@sort --output-format parquet --compress xz")
        .is_refused(&["snappy, zstd"]);
    place.run("@sort --table t").is_refused(&["postgres://"]);
    let unknown = place.run("@sort --output oracle://me:secret@db/x");
    unknown.is_refused(&["oracle:// is not supported"]);
    assert!(!unknown.stderr.contains("secret"));
    assert_eq!(place.list("."), ["in"]);
}
