//! Streaming commands that are core modules, from a real C toolchain.

use crate::support::{Ended, Place, random_lines, wasm};

fn map(place: &Place, mode: &str, flags: &str) -> Ended {
    let mapper = format!("'{} {mode}'", wasm("c-system"));
    place.shell(&format!(
        "mrwasm streaming -input in -mapper {mapper} -reducer NONE {flags}"
    ))
}

#[test]
fn a_program_has_all_of_its_heap_to_itself() {
    let text = random_lines(50_000);
    let reversed: String = text.lines().rev().flat_map(|it| [it, "\t\n"]).collect();
    assert!(map(&Place::with_input(text), "reverse", "").ok() == reversed);
}

#[test]
fn it_sees_its_side_files_and_no_others() {
    let place = Place::with_input("t /cache/t ./d/f d/../t d/l d /cache").with_own_cache();
    place.write("d/f", "text");
    place.shell("ln -s f d/l").ok();
    let flags = "-files d,d/f#t";
    assert_eq!(
        map(&place, "files", flags).ok(),
        "t\ttext\n/cache/t\ttext\n./d/f\ttext\nd/../t\ttext\nd/l\tlink to ./f\nd\t2 entries\n\
         /cache\t2 entries\n"
    );
    for path in ["in", "t/../1", "d/../../1", "t/1"] {
        place.write("in", path);
        map(&place, "files", flags).fails(&["exited with status 7"]);
    }
    place.write("in", "table");
    map(&place, "files", "").fails(&["--file PATH#table"]);
}

#[test]
fn it_can_sleep_but_not_past_its_timeout() {
    let flags = "-D mapred.task.timeout=3000 -D mapred.map.max.attempts=1";
    map(&Place::with_input("1"), "sleep", flags).ok();
    map(&Place::with_input("99999"), "sleep", flags).fails(&["no progress"]);
}
