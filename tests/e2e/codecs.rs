//! Compressed input, and Streaming's compressed output.

use std::fs;

use crate::support::{Place, random_lines, sorted};

const CODECS: [(&str, &str); 6] = [
    ("BZip2Codec", "bz2"),
    ("DefaultCodec", "deflate"),
    ("GzipCodec", "gz"),
    ("Lz4Codec", "lz4"),
    ("SnappyCodec", "snappy"),
    ("ZStandardCodec", "zst"),
];

fn compress(place: &Place, codec: &str, flags: &str) {
    let line = format!(
        "streaming -input in -output out --overwrite -mapper cat -D mapred.output.compress=true \
         -D mapred.output.compression.codec=org.apache.hadoop.io.compress.{codec} {flags}"
    );
    place.mrwasm(&line).ok();
}

#[test]
fn what_is_written_reads_back_also_when_joined_or_empty() {
    let text = random_lines(4000).replace('\n', "\tvalue\n");
    for (codec, suffix) in CODECS {
        let place = Place::with_input(&text);
        compress(&place, codec, "-numReduceTasks 3");
        assert_eq!(place.list("out")[3], format!("part-00002.{suffix}"));
        place
            .shell(&format!("cat out/part-* > joined.{suffix}"))
            .ok();
        for input in [
            "out".to_string(),
            format!("joined.{suffix} --split-size 1000"),
        ] {
            assert!(
                place.run(&format!("@sort --input {input}")).ok() == sorted(&text),
                "{codec}"
            );
        }
        place.write("in", "");
        compress(&place, codec, "");
        assert_eq!(place.run("@sort --input out").ok(), "");
    }
}

#[test]
fn gzip_itself_agrees_and_the_text_inside_may_have_a_mark() {
    let place = Place::with_input("\u{FEFF}b\t1\r\na\t2\r\n");
    compress(&place, "GzipCodec", "");
    assert_eq!(
        place.shell("gzip -dc out/part-00000.gz").ok(),
        "a\t2\nb\t1\n"
    );
    assert_eq!(
        place.shell("gzip in; mrwasm run @sort --input in.gz").ok(),
        "a\t2\nb\t1\n"
    );
}

#[test]
fn a_file_that_is_cut_or_is_not_what_its_name_says_is_an_error() {
    let place = Place::with_input(random_lines(1000));
    for (codec, suffix) in CODECS {
        compress(&place, codec, "");
        let whole = fs::read(place.path(&format!("out/part-00000.{suffix}"))).unwrap();
        let name = format!("bad.{suffix}");
        let run = || place.run(&format!("@sort --input {name}"));
        for len in [2, 20, whole.len() / 2, whole.len() - 1] {
            place.write(&name, &whole[..len]);
            run().fails(&[&name, "cut short"]);
        }
        place.write(&name, place.read("in"));
        run().fails(&[&name, "damaged"]);
    }
}
