//! Compressed input and output.

use crate::support::{Place, random_lines, sorted};

const CODECS: [(&str, &str); 9] = [
    ("gzip", "gz"),
    ("bzip2", "bz2"),
    ("zstd", "zst"),
    ("xz", "xz"),
    ("deflate", "deflate"),
    ("snappy", "snappy"),
    ("lz4", "lz4"),
    ("snappy-frame", "sz"),
    ("lz4-frame", "lz4"),
];

/// A file that is one task, and one that feeds several threads.
const WAYS: [&str; 2] = ["--threads 1", "--threads 3 --split-size 50"];

fn compressed(place: &Place, codec: &str) -> Vec<u8> {
    let ended = place.run(&format!("@grep -D pattern= --compress {codec}"));
    ended.ok();
    ended.stdout
}

#[test]
fn what_is_written_reads_back_also_when_joined_or_empty() {
    let text = random_lines(12_000);
    for (codec, suffix) in CODECS {
        let place = Place::with_input(&text);
        let write = format!("@sort --output out --overwrite --compress {codec} --reducers 3");
        place.run(&write).ok();
        assert_eq!(place.list("out")[3], format!("part-r-00002.{suffix}"));
        place
            .shell(&format!("cat out/part-* > joined.{suffix}"))
            .ok();
        for input in [
            "out".to_string(),
            format!("joined.{suffix} --split-size 9K"),
        ] {
            let output = place.run(&format!("@sort --input {input}")).ok();
            assert!(output == sorted(&text), "{codec}");
        }
        place.write("in", "");
        place.run(&write).ok();
        assert_eq!(place.run("@sort --input out").ok(), "", "{codec}");
    }
}

#[test]
fn streaming_takes_the_codec_from_hadoops_properties() {
    let place = Place::with_input("\u{FEFF}b\t1\r\na\t2\r\n");
    let line = "streaming -input in -output out -mapper cat -D mapred.output.compress=true \
                -D mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec";
    place.mrwasm(line).ok();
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
    let place = Place::with_input(random_lines(300));
    for (codec, suffix) in CODECS {
        let (whole, name) = (compressed(&place, codec), format!("bad.{suffix}"));
        let run = |way| place.run(&format!("@sort --input {name} {way}"));
        let near_end = (1..=12).map(|missing| whole.len() - missing);
        for len in [5, 7, 12, 20, 60, whole.len() / 2]
            .into_iter()
            .chain(near_end)
        {
            place.write(&name, &whole[..len]);
            WAYS.iter()
                .for_each(|way| run(way).fails(&[&name, "cut short"]));
        }
        place.write(&name, [&whole[..], &whole[..9]].concat());
        WAYS.iter().for_each(|way| run(way).fails(&[&name]));
        place.write(&name, place.read("in"));
        WAYS.iter()
            .for_each(|way| run(way).fails(&[&name, "damaged"]));
    }
}

#[test]
fn a_changed_byte_is_an_error_wherever_there_is_a_checksum() {
    let place = Place::with_input(random_lines(300));
    for (codec, suffix) in CODECS
        .iter()
        .filter(|it| !["snappy", "lz4"].contains(&it.0))
    {
        let (mut bytes, name) = (compressed(&place, codec), format!("bad.{suffix}"));
        bytes[10_000] ^= 0x10;
        place.write(&name, bytes);
        for way in WAYS {
            place
                .run(&format!("@sort --input {name} {way}"))
                .fails(&[&name]);
        }
    }
}

/// A block starts with a bit for each byte value that it uses, so the text can spell the mark.
#[test]
fn a_bzip2_block_may_hold_the_likeness_of_a_mark() {
    for mark in [0x3141_5926_5359_u64, 0x1772_4538_5090] {
        let letters = (0..48).filter(|bit| mark >> (47 - bit) & 1 == 1);
        let line: String = letters
            .map(|bit| char::from(0x40 + bit as u8))
            .chain(['\n'])
            .collect();
        let place = Place::with_input(line.repeat(100_000));
        let bytes = compressed(&place, "bzip2");
        let bits: String = bytes
            .iter()
            .take(40)
            .map(|it| format!("{it:08b}"))
            .collect();
        assert!(bits[40..].contains(&format!("{mark:048b}")));
        place.write("in.bz2", bytes);
        let counted = place.run(&format!(
            "@wordcount --input in.bz2 {}",
            WAYS[1].replace("50", "99")
        ));
        assert_eq!(counted.ok(), format!("{}\t100000\n", line.trim_end()));
    }
}

#[test]
fn a_highly_compressed_input_stays_within_the_memory_limit() {
    let place = Place::with_input(format!("{}\n", "a".repeat(999)).repeat(4000));
    for (codec, suffix) in [CODECS[0], CODECS[1], CODECS[2], CODECS[3]] {
        let name = format!("large.{suffix}");
        place.write(&name, compressed(&place, codec).repeat(100));
        for way in ["--threads 2", "--threads 2 --split-size 1K"] {
            let line = format!("@wordcount --input {name} {way} --memory 64M --report r.json");
            assert!(place.run(&line).ok().ends_with("a\t400000\n"));
            let peak = place.json("r.json")["peak_memory"].as_u64().unwrap();
            assert!(peak < 100 << 20, "{codec} {way}: {peak}");
        }
    }
}

#[test]
fn a_window_that_does_not_fit_names_the_flag() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(28).unwrap();
    std::io::Write::write_all(&mut encoder, b"word\n").unwrap();
    let place = Place::with("in.zst", encoder.finish().unwrap());
    let run = |memory| {
        place.run(&format!(
            "@sort --input in.zst --threads 1 --memory {memory}"
        ))
    };
    run("256M").fails(&["in.zst", "Raise --memory"]);
    assert_eq!(run("512M").ok(), "word\n");
}

#[test]
fn the_shuffles_level_changes_only_how_much_is_spilled() {
    let text: String = (0..1_500_000u64)
        .map(|it| format!("{:020}\n", it * 7919 % 1_000_003))
        .collect();
    let place = Place::with_input(&text);
    let spilled = |level| {
        let line = format!("@sort --memory 16M --shuffle-level {level} --report r.json");
        assert!(place.run(&line).ok() == sorted(&text));
        place.json("r.json")["spilled_bytes"].as_u64().unwrap()
    };
    let [off, fast, small] = ["off", "-4", "5"].map(spilled);
    assert!(off > fast && fast > small, "{off} {fast} {small}");
    place
        .run("@sort --shuffle-level 23")
        .is_refused(&["-7 to 19"]);
}
