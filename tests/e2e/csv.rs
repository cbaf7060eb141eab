//! CSV and TSV as people save them.

use crate::support::{Ended, Place};

const CLEAN: &str = "name,count\nmill,1\nkiln,20\n";
const ROWS: &str = "mill\t1\nkiln\t20\n";

fn pairs(content: impl AsRef<[u8]>, flags: &str) -> Ended {
    Place::with("a.csv", content).run(&format!("@probe:pair --input a.csv {flags}"))
}

#[test]
fn every_way_of_saving_it_gives_the_same_rows() {
    let utf16: Vec<_> = "\u{FEFF}name\tcount\r\nmill\t1\r\nkiln\t20\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        CLEAN,
        "\u{FEFF}name,count\r\nmill,1\r\nkiln,20",
        "name,count\rmill,1\rkiln,20\r",
        "name;count\nmill;1\nkiln;20\n",
        "count, \"name\", \"x, y\"\n1, mill, \"a, b\"\n20, \"kiln\", \n",
        "name|count\nmill|1\nkiln|20\n",
        "sep=^\r\nname^count\r\nmill^1\r\nkiln^20\r\n",
        "\u{FEFF}\"sep=;\"\nname;count\nmill;1\nkiln;20\n",
        "\"name\",\"count\"\n\"mill\",\"1\"\n\"kiln\",\"20\"\n",
        "\n\nname,count\n\nmill,1\n,\n  \nkiln,20\n,\n\n",
        "Stock, as of March\n\nname,count\nmill,1\nkiln,20\n",
        "Name;;\n;;\nName;Count;\nmill;1;\nkiln;20;\n",
        "\"Stock\" report\nname,count\nmill,1\nkiln,20\n",
        "extra,COUNT , Name\n\"x,\ny\", 1,mill\nz,+20.0,kiln,,\n",
    ];
    for content in texts.map(Vec::from).into_iter().chain([utf16]) {
        for flags in ["", "--split-size 1", "--split-size 13"] {
            let shown = String::from_utf8_lossy(&content);
            assert_eq!(pairs(&content, flags).ok(), ROWS, "{shown:?} {flags}");
        }
    }
    for empty in ["", "\u{FEFF}", "\n\n", "name,count"] {
        assert_eq!(pairs(empty, "--split-size 1").ok(), "");
    }
}

#[test]
fn the_format_comes_from_the_suffix_beneath_the_codecs() {
    let place = Place::with("in/a.CSV", CLEAN);
    place.write("in/b.tsv", "count\tname\n3\ta,b\n");
    place.write("in/b2.tsv", "count;name\n");
    place.write("in/c.ndjson", r#"{"name":"forge","count":4}"#);
    place.shell("gzip in/a.CSV in/c.ndjson").ok();
    assert_eq!(
        place.run("@probe:pair").ok(),
        format!("{ROWS}a,b\t3\nforge\t4\n")
    );
    place.write("in/d.txt", CLEAN);
    place
        .run("@probe:pair")
        .is_refused(&["in/d.txt", "--input-format"]);
    let piped = place.run_on_stdin("@probe:pair --input-format csv", CLEAN.as_bytes());
    assert_eq!(piped.ok(), ROWS);
    // A mapper of lines still gets lines.
    assert_eq!(
        place.run("@grep -D pattern=n --input in/b.tsv").ok(),
        "count\tname\n"
    );
}

#[test]
fn each_input_can_be_read_in_its_own_way() {
    let place = Place::with("old", b"caf\xE9:1\n");
    place.write("new", r#"{"name":"mill","count":2}"#);
    let line = "@probe:pair --input old#old new --input-format jsonl --input-format old=csv \
                --encoding old=latin1 --delimiter old=: --no-header=old";
    assert_eq!(place.run(line).ok(), "café\t1\nmill\t2\n");
    for flag in ["--encoding olde=gbk", "--delimiter olde=;"] {
        place
            .run(&format!("{line} {flag}"))
            .is_refused(&["no input is named olde"]);
    }

    let file = format!(
        "[inputs]\nnew = 'new'\nold = {{ path = 'old', format = 'csv', encoding = 'latin1', \
         delimiter = ':', no_header = true }}\n[jobs.all]\njob = '{}'\ninputs = ['old', 'new']\n\
         input_format = 'jsonl'\nparameters = {{ job = 'pair' }}",
        crate::support::wasm("probe")
    );
    place.write("p.toml", file);
    assert_eq!(place.mrwasm("pipeline p.toml").ok(), "café\t1\nmill\t2\n");
}

#[test]
fn a_decimal_comma_is_read_only_when_asked_for() {
    let place = Place::with("a.csv", "city;units;unit_price\nOslo;2;1,5\nOslo;1;4\n");
    let run = |flags| place.run(&format!("@sales-totals --input a.csv {flags}"));
    run("").fails(&["a.csv, line 2", "unit_price", "\"1,5\"", "--decimal-comma"]);
    assert_eq!(run("--decimal-comma").ok(), "Oslo\t2\t3\t7.0\n");
    place.write("a.csv", "city;units;unit_price\nOslo;2;1.500\n");
    run("--decimal-comma").fails(&["line 2", "\"1.500\"", "no point"]);
}

#[test]
fn the_usual_marks_of_a_missing_value_are_null_except_in_text() {
    let place = Place::with(
        "a.csv",
        "id,text,bytes,float,flag\n1,NA,,NA,\\N\n2,NULL,,#N/A,null\n",
    );
    assert_eq!(
        place.run("@probe:typed --input a.csv").ok(),
        "1\tNA\t\t\t\n2\tNULL\t\t\t\n"
    );
}

#[test]
fn a_value_that_does_not_fit_is_a_bad_record_with_its_line_and_column() {
    let text = "Title\nname,count\n\"two\nlines\",1\n\nmill,many\nkiln,\nforge,9223372036854775808\n\
                short\nlong,1,2\n\"a\"b,1\nlast,2\n";
    for split in ["", "--split-size 1"] {
        let place = Place::with("a.csv", text);
        let run = |skips| {
            let flags = format!("--skip-bad-records {skips} --threads 1 {split}");
            place.run(&format!(
                "@probe:pair --input a.csv {flags} -o out --output-format csv"
            ))
        };
        run(0).fails(&[
            "a.csv, line 6",
            "\"mill,many\"",
            "column count holds \"many\"",
        ]);
        run(1).fails(&["line 7", "count has no value"]);
        run(2).fails(&["line 8", "64 bits"]);
        run(3).fails(&["line 9", "has 1 cell,", "header names 2"]);
        run(4).fails(&["line 10", "has 3 cells"]);
        run(5).fails(&["line 11", "closing quote", "--no-quotes"]);
        run(6).ok();
        assert_eq!(
            place.parts("out"),
            ["name,count\n\"two\nlines\",1\nlast,2\n"]
        );
        let bad = place.read("out/_bad-records.jsonl");
        assert_eq!(bad.lines().count(), 6);
        assert!(bad.contains(r#""record":"mill,many""#), "{bad}");
    }
}

#[test]
fn the_hosts_bad_records_and_the_guests_are_set_aside_together() {
    let text = "name,count\na,1\nb,x\npanic,1\nc,2\nerror,1\nd,y\npanic,2\ne,3\n";
    let place = Place::with("a.csv", text);
    let run = |skips| {
        place.run(&format!(
            "@probe:fussy-pair --input a.csv --skip-bad-records {skips}"
        ))
    };
    assert_eq!(run(5).ok(), "a\t1\nc\t2\ne\t3\n");
    assert_eq!(
        place.read("guest-probe-bad-records.jsonl").lines().count(),
        5
    );
    run(4).fails(&["more bad records than the 4"]);
}

#[test]
fn what_cannot_be_read_names_its_cause() {
    pairs("name,total\nmill,1\n", "").fails(&["a.csv", "no column count", "\"name\", \"total\""]);
    pairs("mill,1\n", "").fails(&["no column name", "--no-header"]);
    pairs("name,count,count\n", "").fails(&["column 2", "column 3"]);
    pairs("name,count\n\"open,1\nkiln,2\n", "").fails(&["line 2", "never closed"]);
    pairs(b"name,count\nok,1\n\xE9,1\n", "").fails(&["line 3", "--encoding"]);
    pairs("1,5;2\n", "--no-header").fails(&["both ',' and ';'", "--delimiter"]);
    pairs(CLEAN, "--delimiter ab").is_refused(&["one ASCII character"]);
    let long = format!("name,count\na,1\n\"{}", "open\n".repeat(100_000));
    pairs(long, "--max-record-size 1K -o out").fails(&["line 3", "never closed"]);
    assert_eq!(
        pairs("name,count\n\"5 nail,1\n", "--no-quotes").ok(),
        "\"5 nail\t1\n"
    );
}

#[test]
fn a_title_is_named_where_no_column_can_show_the_header() {
    let place = Place::with("a.csv", "Stock\na;b\n1;2\n");
    place
        .run("@probe:others --input a.csv")
        .fails(&["second row has ';'", "title"]);
    for title in ["Stock", "Stock,,", "Stock, March"] {
        let place = Place::with("a.csv", format!("{title}\na,b,c\n1,2,3\n"));
        place
            .run("@probe:others --input a.csv")
            .fails(&["line 2", "title"]);
    }
}

#[test]
fn a_value_that_spells_the_one_wanted_name_is_not_taken_for_the_header() {
    let mask = |text: &str| Place::with("a.csv", text).run("@mask-emails --input a.csv -o out");
    mask("email\na@b\nphone, email\n").fails(&["line 3", "2 cells"]);
    mask("id,contact\n1,phone\n2,email\n3,post\n").fails(&["no column email"]);
    for title in ["Email", "Email,", "Contacts"] {
        let place = Place::with("a.csv", format!("{title}\nid,email\n1,a@b\n"));
        assert_eq!(place.run("@mask-emails --input a.csv").ok(), "1\t***@b\n");
    }
}

#[test]
fn a_whole_number_may_be_written_as_other_tools_write_it() {
    assert_eq!(
        pairs("name,count\na,7.00\nb,-2e+05\n", "").ok(),
        "a\t7\nb\t-200000\n"
    );
    for doubtful in ["7.000", "1.23457E+11", "1e19", "1e-1", "7.5", "-"] {
        pairs(format!("name,count\na,{doubtful}\n"), "").fails(&[doubtful, "whole number"]);
    }
}

#[test]
fn a_very_wide_file_passes_through() {
    let row =
        |prefix| Vec::from_iter((0..20_000).map(|it| format!("{prefix}{it}"))).join(",") + "\n";
    let text = row("column number ") + &row("").repeat(20);
    let written =
        Place::with("a.csv", &text).run("@probe:others --input a.csv --output-format csv");
    assert!(written.ok() == text);
}
