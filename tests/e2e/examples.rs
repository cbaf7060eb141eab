//! Each example gives its `expected.txt` from its `input`.

use std::fs;

use crate::support::{Ended, Place, root, sorted};

fn check(name: &str) {
    let folder = root().join("examples").join(name);
    let command = match name {
        "pagerank" | "near-duplicates" => "pipeline pipeline.toml".to_string(),
        "grep" => "run @grep -i input -D pattern=ERROR|WARN".to_string(),
        "reduce-join" => "run @reduce-join -i input/f*#factories input/a*#addresses".to_string(),
        "map-join" => "run @map-join -i input --file address.txt#addresses".to_string(),
        "word-filter" => "run @word-filter -i input --archive dictionaries.zip#dictionaries".into(),
        "xml-catalog" => "run @xml-catalog -i input --file catalog.xml".to_string(),
        "stem-count" => "run @stem-count -i input --lib @stemmer".to_string(),
        "mask-emails" => "run @mask-emails -i input --output-format csv".to_string(),
        "feed-titles" => "run @feed-titles -i input --input-format whole".to_string(),
        _ => format!("run @{name} -i input"),
    };
    let expected = fs::read_to_string(folder.join("expected.txt")).unwrap();
    let is_a_join = matches!(name, "map-join" | "reduce-join" | "grandparents");
    let splits: &[_] = if command.starts_with("run") {
        &["", "--split-size 1"]
    } else {
        &[""]
    };
    for split in splits {
        let mut command = Place::new().command(&format!("{command} {split}"));
        let output = Ended::wait(command.current_dir(&folder).spawn().unwrap()).ok();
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
    assert!(names.len() >= 23);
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
fn a_mapper_of_batches_still_has_its_bad_line_found() {
    let place = Place::with_input("name id\nmill 1\nforge x\nkiln 1\n");
    place.write("addresses", "1 north");
    let line = "@map-join --file addresses";
    place.run(line).fails(&["line 3", "\"x\" is not a number"]);
    let skipping = place.run(&format!("{line} --skip-bad-records 1"));
    assert_eq!(skipping.ok(), "mill\tnorth\nkiln\tnorth\n");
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

#[test]
fn a_document_that_is_read_twice_is_not_its_own_copy() {
    let file = root().join("examples/near-duplicates/pipeline.toml");
    let line = format!("pipeline {} --input in in", file.display());
    assert_eq!(
        Place::with_input("just one\n").mrwasm(&line).ok(),
        "just one\n".repeat(2)
    );
}

#[test]
fn files_of_one_name_stay_apart_in_the_index() {
    let place = Place::new();
    ["in/1/a", "in/2/a"]
        .iter()
        .for_each(|name| place.write(name, "cat"));
    assert_eq!(
        place.run("@inverted-index").ok(),
        "cat\tin/1/a:1 in/2/a:1\n"
    );
}
