//! Each example gives its `expected.txt` from its `input`.

use std::fs;

use crate::support::{Place, root, sorted};

fn check(name: &str) {
    let folder = root().join("examples").join(name).display().to_string();
    let command = match name {
        "pagerank" | "near-duplicates" => format!("pipeline {folder}/pipeline.toml"),
        "grep" => format!("run @grep --input {folder}/input -D pattern=ERROR|WARN"),
        "reduce-join" => format!(
            "run @reduce-join --input {folder}/input/factory.txt#factories \
             --input {folder}/input/address.txt#addresses"
        ),
        _ => format!("run @{name} --input {folder}/input"),
    };
    let expected = fs::read_to_string(format!("{folder}/expected.txt")).unwrap();
    let is_a_join = matches!(name, "reduce-join" | "grandparents");
    let splits: &[_] = if command.starts_with("run") {
        &["", "--split-size 1"]
    } else {
        &[""]
    };
    for split in splits {
        let output = Place::new().mrwasm(&format!("{command} {split}")).ok();
        assert_eq!(
            if is_a_join { sorted(&output) } else { output },
            expected,
            "{name} {split}"
        );
    }
}

#[test]
fn every_example_gives_its_expected_result() {
    let folders = fs::read_dir(root().join("examples"))
        .unwrap()
        .map(Result::unwrap);
    let names: Vec<_> = folders
        .filter(|it| it.path().is_dir())
        .map(|it| it.file_name())
        .collect();
    assert!(names.len() >= 15);
    names.iter().for_each(|name| check(name.to_str().unwrap()));
}

#[test]
fn sort_numbers_parts_by_its_own_ranges() {
    let place = Place::with_input("70\n-3\n\n1000\n 49 \n50\n");
    place
        .run("@sort-numbers -D max=99 --reducers 2 --output out")
        .ok();
    assert_eq!(place.parts("out"), ["-3\n49\n", "50\n70\n1000\n"]);
}

#[test]
fn a_header_is_known_after_a_byte_order_mark() {
    let place = Place::new();
    place.write("f", "\u{FEFF}name id\r\nmill 1\r\n\r\n");
    place.write("a", "\u{FEFF}id name\r\n1 north\r\n");
    assert_eq!(
        place
            .run("@reduce-join --input f#factories a#addresses")
            .ok(),
        "mill\tnorth\n"
    );
}
