//! However a file is split, its records are those that one reader would find from the top.

use std::sync::Arc;

use fastrand::Rng;
use mrwasm_io::{Input, ReadLimits, Reader, Splits, Taker};
use mrwasm_model::{Budget, Cancel, Field, GIB, Kind, MIB, ReadingSpec, Result, Size, Value};

struct Reading<'a> {
    delimiter: Option<&'a [u8]>,
    encoding: Option<&'a str>,
    as_text: bool,
    max_record: usize,
}

const TEXT: Reading = Reading {
    delimiter: None,
    encoding: None,
    as_text: true,
    max_record: MIB,
};

impl Reading<'_> {
    fn records(&self, content: &[u8], split_size: usize) -> Result<Vec<Vec<u8>>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        let spec = ReadingSpec {
            encoding: self.encoding.map(String::from),
            delimiter: self.delimiter.map(Vec::from),
            ..ReadingSpec::default()
        };
        let limits = ReadLimits {
            max_record_size: Size(self.max_record),
            budget: Budget::new(GIB),
            threads: 1,
            cancel: Cancel::default(),
        };
        let line = Field::new(
            "line",
            if self.as_text {
                Kind::Text
            } else {
                Kind::Bytes
            },
        );
        let reader = Reader::new(spec, Taker::Mapper(&[line]), limits)?;
        let files = mrwasm_io::list(file.path(), &|_| Ok(()))?;
        let input = Input {
            files: files.into_iter().map(Arc::new).collect(),
            reader,
        };

        let mut records = Vec::new();
        for split in Splits::new(input, Size(split_size)) {
            let split = split?;
            let mut reader = split.read();
            while let Some(batch) = reader.next_records()?.map(|records| records.batch) {
                for row in 0..batch.rows() {
                    let Value::Bytes(record) = batch.columns[0].get(row) else {
                        unreachable!()
                    };
                    records.push(record.to_vec());
                }
            }
        }
        Ok(records)
    }
}

fn reference(mut content: &[u8], delimiters: &[&[u8]]) -> Vec<Vec<u8>> {
    let (mut records, mut record) = (Vec::new(), Vec::new());
    while let [first, rest @ ..] = content {
        match delimiters.iter().find_map(|it| content.strip_prefix(*it)) {
            Some(after) => {
                records.push(std::mem::take(&mut record));
                content = after;
            }
            None => {
                record.push(*first);
                content = rest;
            }
        }
    }
    records.extend((!record.is_empty()).then_some(record));
    records
}

const LINE_ENDINGS: &[&[u8]] = &[b"\r\n", b"\r", b"\n"];

fn random_text(random: &mut Rng, pieces: usize) -> String {
    let choices = ["\n", "\r", "\r\n", "a", "b", "ab", "é", "米", "|"];
    (0..pieces)
        .map(|_| random.choice(choices).unwrap())
        .collect()
}

#[test]
fn small_files_at_every_split_size() {
    let delimiters: [Option<&[u8]>; 6] = [
        None,
        None,
        Some(b"\n"),
        Some(b"ab|"),
        Some(b"\n\n"),
        Some(b"aba"),
    ];
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let text = random_text(random, seed as usize % 25);
        let delimiter = random.choice(delimiters).unwrap();
        let one = [delimiter.unwrap_or_default()];
        let expected = reference(
            text.as_bytes(),
            if delimiter.is_some() {
                &one
            } else {
                LINE_ENDINGS
            },
        );
        let content = match random.u8(..4) {
            0 => format!("\u{FEFF}{text}").into_bytes(),
            1 => format!("\u{FEFF}{text}")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect(),
            _ => text.into_bytes(),
        };
        for split_size in 1..content.len() + 2 {
            let records = Reading { delimiter, ..TEXT }
                .records(&content, split_size)
                .unwrap();
            assert_eq!(records, expected, "seed {seed}, split size {split_size}");
        }
    }
}

#[test]
fn records_longer_than_batches_and_splits() {
    for seed in 0..30 {
        let random = &mut Rng::with_seed(seed);
        let mut text = String::new();
        for _ in 0..6 {
            // Some end just where the first read of a batch does.
            let len = random
                .choice([0, 5000, 131_070, 131_071, 131_072, 400_000])
                .unwrap();
            text += &"x".repeat(len);
            text += &random_text(random, 3);
        }
        let records = Reading {
            max_record: 4 * MIB,
            ..TEXT
        }
        .records(text.as_bytes(), random.usize(1000..500_000));
        assert!(
            records.unwrap() == reference(text.as_bytes(), LINE_ENDINGS),
            "seed {seed}"
        );
    }
}

#[test]
fn the_record_limit_is_exact_and_names_the_line() {
    for (limit, ending, split_size) in [
        (5, "\n", 3),
        (5, "\r\n", 100),
        (300_000, "\r\n", 70_000),
        (300_000, "", MIB),
    ] {
        let read = |len| {
            let content = format!("a\nb\n{}{ending}", "x".repeat(len));
            Reading {
                max_record: limit,
                ..TEXT
            }
            .records(content.as_bytes(), split_size)
        };
        assert_eq!(read(limit).unwrap()[2].len(), limit);
        let error = read(limit + 1).unwrap_err().to_string();
        assert!(
            error.contains(", line 3 is longer than the limit"),
            "{error}"
        );
    }
}

#[test]
fn bytes_that_do_not_decode_name_their_line() {
    let cases: [(&[u8], _, _); 4] = [
        (b"a\r\nb\rc\xC3\n\xA9", None, "line 3 is not valid UTF-8"),
        (b"\xD0\xA1\n\xD0\n", Some("gbk"), "line 2 is not valid GBK"),
        (
            b"\xFF\xFEa\0\n\0\x00\xD8a\0",
            None,
            "line 2 is not valid UTF-16LE",
        ),
        (b"\xFF\xFEa\0\n\0b", None, "line 2 is not valid UTF-16LE"),
    ];
    for (content, encoding, expected) in cases {
        for split_size in 1..=content.len() {
            let error = Reading { encoding, ..TEXT }
                .records(content, split_size)
                .unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
}

#[test]
fn a_byte_order_mark_outranks_the_flag() {
    let latin1 = Reading {
        encoding: Some("latin1"),
        ..TEXT
    };
    for split_size in [1, 100] {
        assert_eq!(
            latin1.records(b"caf\xE9", split_size).unwrap(),
            ["café".as_bytes()]
        );
        assert_eq!(
            latin1
                .records("\u{FEFF}café".as_bytes(), split_size)
                .unwrap(),
            ["café".as_bytes()]
        );
    }
}

#[test]
fn bytes_are_left_untouched() {
    let bytes = Reading {
        as_text: false,
        delimiter: Some(b"\n"),
        ..TEXT
    };
    for split_size in 1..12 {
        let records = bytes
            .records(b"\xEF\xBB\xBFa\r\n\xFF\0", split_size)
            .unwrap();
        assert_eq!(records, [&b"\xEF\xBB\xBFa\r"[..], b"\xFF\0"]);
    }
}
