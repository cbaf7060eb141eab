//! Columns and records that pass through a job untouched.

use crate::support::{Place, wasm};

#[test]
fn other_columns_keep_their_text_order_and_spelling_through_a_shuffle() {
    let place = Place::with(
        "in/a.csv",
        "Zip,ID,,Zip,note\n00123,2,x,1.50,\"a\nb\"\n,1,y,1e3,\"\"\n",
    );
    place.write("in/b.csv", "more;ID;Zip\nz;3;007\n");
    let written = place.run("@probe:others-sorted --output-format csv --split-size 1");
    let rows = ",1,y,1e3,\"\",\n00123,2,x,1.50,\"a\nb\",\n007,3,,,,z\n";
    assert_eq!(
        written.ok(),
        format!("Zip,ID,column_3,Zip_4,note,more\n{rows}")
    );
}

#[test]
fn json_keeps_its_values_as_they_are_written() {
    let text =
        "{\"n\":1.50,\"email\":\"a@b\",\"deep\":{\"x\": [1]}}\n{\"big\":12345678901234567890123}\n";
    let place = Place::with("a.jsonl", text);
    let run = |format| {
        place.run(&format!(
            "@mask-emails --input a.jsonl --output-format {format}"
        ))
    };
    assert_eq!(
        run("jsonl").ok(),
        "{\"email\":\"***@b\",\"n\":1.50,\"deep\":{\"x\": [1]}}\n\
         {\"email\":null,\"big\":12345678901234567890123}\n"
    );
    let rows = "1.50,***@b,\"{\"\"x\"\": [1]}\",\n,,,12345678901234567890123\n";
    assert_eq!(run("csv").ok(), format!("n,email,deep,big\n{rows}"));

    place.write("a.jsonl", "{\"n\":1}\n".repeat(50_000) + "{\"late\":1}\n");
    run("csv -o out").fails(&["late", "no column for"]);
    assert!(run("jsonl").ok().ends_with("{\"email\":null,\"late\":1}\n"));
}

#[test]
fn json_keeps_its_spelling_and_a_key_of_any_name() {
    let place = Place::with("a.jsonl", "{\"other_columns\":1,\"eMail\":\"a@b\"}");
    let written = place.run("@mask-emails --input a.jsonl --output-format jsonl");
    assert_eq!(written.ok(), "{\"eMail\":\"***@b\",\"other_columns\":1}\n");
}

#[test]
fn parquets_columns_keep_their_kinds() {
    let rows = crate::support::awkward_rows();
    let place = Place::with("a.jsonl", &rows);
    place
        .run("@probe:typed --input a.jsonl -o one --output-format parquet")
        .ok();
    place
        .run("@probe:others-sorted --input one -o two --output-format parquet")
        .ok();
    assert_eq!(place.mrwasm("fs text two").ok(), rows);
}

#[test]
fn a_pipe_loses_nothing_to_the_look_at_its_header() {
    let text = "email,n\n".to_string() + &",001\n".repeat(100_000);
    let flags = "--input-format csv --output-format csv";
    let piped = Place::new().run_on_stdin(&format!("@mask-emails {flags}"), text.as_bytes());
    assert!(piped.ok() == text);
}

#[test]
fn other_columns_pass_from_job_to_job() {
    let place = Place::with("a.csv", "zip,email,id\n01,a@b,2\n02,,1\n");
    let job = |name, input| {
        format!(
            "[jobs.{name}]\njob = '{}'\ninputs = ['{input}']\n",
            wasm("mask-emails")
        )
    };
    place.write(
        "p.toml",
        format!(
            "[inputs]\na = 'a.csv'\n{}{}",
            job("one", "a"),
            job("two", "one")
        ),
    );
    let written = place.mrwasm("pipeline p.toml --output-format csv");
    assert_eq!(written.ok(), "zip,email,id\n01,***@b,2\n02,,1\n");
}

#[test]
fn original_records_are_written_byte_for_byte_under_their_header() {
    let header = "\u{FEFF}sep=;\r\nTitle\r\n\"id\";amount\r\n";
    let (kept, dropped) = ("\"0\r\n1\";1.0e2\r\n", "2;5\r\n");
    let place = Place::with("in/a.csv", format!("{header}{dropped}{kept}"));
    for flags in ["", "--split-size 1 --output-format csv"] {
        assert_eq!(
            place.run(&format!("@large-orders {flags}")).ok(),
            format!("{header}{kept}")
        );
    }
    assert_eq!(place.run("@large-orders --output-format raw").ok(), kept);
    place
        .run("@large-orders --output-format parquet")
        .is_refused(&["as they are"]);

    place.write("in/0.csv", "id;amount\n3;300");
    place.run("@large-orders -o out").ok();
    assert_eq!(
        place.read("out/part-m-00000.csv"),
        format!("id;amount\n3;300\n{kept}")
    );
    place.write("in/b.csv", "amount;id\n400;4\n");
    place
        .run("@large-orders")
        .is_refused(&["in/0.csv and in/b.csv differ"]);

    place.write("a.jsonl", "{ \"amount\": 1e3 }\n{\"amount\":1}\n");
    assert_eq!(
        place.run("@large-orders --input a.jsonl").ok(),
        "{ \"amount\": 1e3 }\n"
    );
}
