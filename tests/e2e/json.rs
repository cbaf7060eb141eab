//! JSON Lines as input, and whole files.

use crate::support::{Ended, Place};

fn typed(content: &str, flags: &str) -> Ended {
    Place::with("a.jsonl", content).run(&format!("@probe:typed --input a.jsonl {flags}"))
}

#[test]
fn keys_may_be_missing_spaced_or_spelt_otherwise() {
    let text = "\u{FEFF}{\"id\":1}\r\n\r\n { \"ID\" : \"2\", \"text\": {\"a\": [1]}, \"float\": 3 } \n\
                {\"Id\":\"no\",\"id\":3,\"_text\":\"x\",\"flag\":true,\"float\":NaN}";
    for flags in ["", "--split-size 1"] {
        let rows = "1\t\t\t\t\n2\t{\"a\": [1]}\t\t3.0\t\n3\t\t\tNaN\ttrue\n";
        assert_eq!(typed(text, flags).ok(), rows);
    }
}

#[test]
fn a_bad_record_has_its_line_and_its_reason() {
    let fails = |record: &str, reason| {
        typed(&format!("\n\n{record}\n"), "--split-size 1").fails(&["a.jsonl, line 3", reason]);
    };
    fails(r#"{"id":1.5}"#, "column id holds \"1.5\"");
    fails(r#"{"id":null}"#, "id has no value");
    fails(r#"{"id":1,"float":1e999}"#, "not a number");
    fails(r#"{"id":1,"bytes":"*"}"#, "base64");
    fails(r#"{"id":1,"text":"\ud800"}"#, "hex escape");
    fails(r#"{"Id":1,"ID":2}"#, "two of its keys");
    fails(r#"{"id":1} {"id":2}"#, "follows the object");
    fails("{", "one whole object on each line");
    fails(r#"[{"id":1}]"#, "jq -c");
}

#[test]
fn a_whole_file_is_one_record_even_if_it_is_empty_or_compressed() {
    let place = Place::with("in/a.png", b"\x89PNG\r\n\xFF\x00");
    place.write("in/b", "");
    place.write("in/c", "line\n".repeat(100_000));
    place.shell("gzip -k in/c").ok();
    for flags in ["", "--split-size 1"] {
        let sizes = place.run(&format!("@probe:measure --input-format whole {flags}"));
        assert_eq!(
            sizes.ok(),
            "in/a.png\t8\nin/b\t0\nin/c\t500000\nin/c.gz\t500000\n"
        );
    }
    let limited = place.run("@probe:measure --input-format whole --max-record-size 1K -o out");
    limited.fails(&["in/c is longer", "--max-record-size"]);
    let piped = place.run_on_stdin("@probe:measure --input-format whole", b"a\nb");
    assert_eq!(piped.ok(), "stdin\t3\n");
}
