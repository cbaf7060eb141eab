//! However a file is split, its rows are those that an independent reader finds.

use std::sync::Arc;

use fastrand::Rng;
use mrwasm_io::{Input, ReadLimits, Reader, Splits, Taker};
use mrwasm_model::{
    Budget, Cancel, Field, GIB, InputFormat, MIB, OTHER_COLUMNS, ReadingSpec, Size, Value,
};

type Row = Vec<Option<String>>;

/// `None` for a bad record.
fn read(
    text: impl AsRef<[u8]>,
    format: InputFormat,
    names: &[&str],
    split_size: usize,
) -> Vec<Option<Row>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let spec = ReadingSpec {
        format: Some(format),
        ..ReadingSpec::default()
    };
    let limits = ReadLimits {
        max_record_size: Size(MIB),
        budget: Budget::new(GIB),
        threads: 1,
        cancel: Cancel::default(),
    };
    let fields: Vec<_> = names.iter().map(|it| Field::nullable_text(it)).collect();
    let reader = Reader::new(spec, Taker::Mapper(&fields), limits).unwrap();
    let files = mrwasm_io::list(file.path(), &|_| Ok(())).unwrap();
    let files = files.into_iter().map(Arc::new).collect();

    let mut rows = Vec::new();
    for split in Splits::new(Input { files, reader }, Size(split_size)) {
        let split = split.unwrap();
        let mut batches = split.read();
        while let Some(records) = batches.next_records().unwrap().map(|it| it.parse()) {
            for row in 0..records.batch.rows() {
                let cells = records.batch.columns.iter().map(|it| match it.get(row) {
                    Value::Bytes(text) => Some(String::from_utf8(text.to_vec()).unwrap()),
                    _ => None,
                });
                rows.push((!records.misfits.contains_key(&row)).then(|| cells.collect()));
            }
        }
    }
    rows
}

fn text_of(random: &mut Rng, pieces: &[&str]) -> String {
    let len = random.choice([0, 1, 2, 5, 70]).unwrap();
    (0..len).map(|_| *random.choice(pieces).unwrap()).collect()
}

fn random_cell(random: &mut Rng) -> String {
    match random.u8(..3) {
        0 => {
            let inside = text_of(
                random,
                &["a", "é", ",", ";", "\"\"", "\n", "\r\n", "\r", " "],
            );
            format!("\"{inside}\"")
        }
        1 => format!("x{}", text_of(random, &["b", "\"", "\"\"", " ", "米"])),
        _ => text_of(random, &["c", "1"]),
    }
}

#[test]
fn csv_agrees_with_the_csv_crate() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let separator = random.choice([",", ";", "\t"]).unwrap();
        let mut text = ["a", "b", "c"].join(separator);
        for number in 0..random
            .choice([0, 1, 30, 30, 30, 30, 30, 30, 30, 3000])
            .unwrap()
        {
            let cells = [
                random_cell(&mut random),
                number.to_string(),
                random_cell(&mut random),
            ];
            text += random.choice(["\n", "\r\n", "\r", "\n\n"]).unwrap();
            text += &cells.join(separator);
        }
        text += random.choice(["", "\n"]).unwrap();

        let mut builder = csv::ReaderBuilder::new();
        let theirs = builder
            .delimiter(separator.as_bytes()[0])
            .from_reader(text.as_bytes());
        let expected: Vec<Vec<String>> = theirs.into_deserialize().map(Result::unwrap).collect();
        for split_size in [1 + text.len() / 200, random.usize(1..=text.len()), MIB] {
            let ours = read(&text, InputFormat::Csv, &["a", "b", "c"], split_size).into_iter();
            let cells = |row: Row| row.into_iter().map(Option::unwrap_or_default).collect();
            let ours: Vec<Vec<_>> = ours.map(|it| cells(it.unwrap())).collect();
            assert!(ours == expected, "seed {seed}, split size {split_size}");
        }
    }
}

#[test]
fn any_jumble_of_quotes_reads_alike_at_every_split_size() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let pieces = (0..150).map(|_| random.choice(["\"", ",", "\n", "\r", "x", "x"]).unwrap());
        let text = "a,b\n".to_string() + &pieces.collect::<String>();
        let whole = read(&text, InputFormat::Csv, &["b", "a"], MIB);
        for split_size in [1, 7, 64] {
            assert_eq!(
                read(&text, InputFormat::Csv, &["b", "a"], split_size),
                whole,
                "{text:?}"
            );
        }
    }
}

fn random_object(random: &mut Rng) -> String {
    let keys = [
        "\"a\"",
        "\"b\"",
        "\"\\u0061\"",
        "\"longer than sixteen bytes\"",
        "\"q\\\"\"",
    ];
    let others = ["null", "true", "-1.50", "12", "[1, {\"a\": \"}\"}]", "{}"];
    let member = |random: &mut Rng| {
        let text = text_of(
            random,
            &["x", "é", "\\n", "\\\"", "\\\\", "\\ud83d\\ude00", "}", ","],
        );
        let value = match random.bool() {
            true => format!("\"{text}\""),
            false => random.choice(others).unwrap().to_string(),
        };
        let [before, after, last] = [(); 3].map(|()| random.choice(["", "", " ", "\t "]).unwrap());
        format!(
            "{before}{}:{after}{value}{last}",
            random.choice(keys).unwrap()
        )
    };
    let members: Vec<_> = (0..random.usize(..4)).map(|_| member(random)).collect();
    let mut object: Vec<_> = format!("{{{}}}", members.join(",")).chars().collect();
    // Escapes are left whole, since half of a surrogate pair is refused only where it is read.
    let at = random.usize(..object.len());
    if random.u8(..4) == 0 && "{}[],:\"".contains(object[at]) {
        object[at] = random.choice([' ', ',', '"', '}', '{', ':']).unwrap();
    }
    object.into_iter().collect()
}

#[test]
fn json_lines_agrees_with_serde_json() {
    use serde_json::{Map, Value as Json};

    let mut random = Rng::with_seed(1);
    let lines: Vec<_> = (0..20_000).map(|_| random_object(&mut random)).collect();
    let rows = read(
        lines.join("\n"),
        InputFormat::Jsonl,
        &["a", OTHER_COLUMNS],
        5000,
    );
    assert_eq!(rows.len(), lines.len());
    for (line, row) in lines.iter().zip(rows) {
        let expected = serde_json::from_str::<Map<_, _>>(line).ok();
        assert_eq!(row.is_some(), expected.is_some(), "{line}");
        let Some((row, mut expected)) = row.zip(expected) else {
            continue;
        };
        let parsed = |text: &String| serde_json::from_str::<Json>(text).unwrap();
        match expected.remove("a").unwrap_or_default() {
            Json::String(text) => assert_eq!(row[0], Some(text), "{line}"),
            other => assert_eq!(
                row[0].as_ref().map(parsed).unwrap_or_default(),
                other,
                "{line}"
            ),
        }
        assert_eq!(row[1].as_ref().map(parsed), Some(expected.into()), "{line}");
    }
}

#[test]
fn sparks_times_do_not_wrap_around() {
    use parquet::data_type::{Int96, Int96Type};
    use parquet::file::writer::SerializedFileWriter;

    let schema = parquet::schema::parser::parse_message_type("message m { required int96 a; }");
    let writer = SerializedFileWriter::new(Vec::new(), schema.unwrap().into(), Arc::default());
    let mut writer = writer.unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let julian_days = [5_373_484, 2_305_448].map(|day| Int96::from(vec![0, 0, day]));
    column
        .typed::<Int96Type>()
        .write_batch(&julian_days, None, None)
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();

    let rows = read(
        writer.into_inner().unwrap(),
        InputFormat::Parquet,
        &["a"],
        MIB,
    );
    let expected = ["9999-12-31T00:00:00", "1600-01-01T00:00:00"];
    assert_eq!(rows, expected.map(|it| Some(vec![Some(it.to_string())])));
}
