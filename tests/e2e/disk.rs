//! What mrwasm asks of the disk, and what it does when the disk falters.

use std::fs;
use std::io::Write;
use std::path::Path;

use crate::support::{Ended, Place, random_lines, root, sorted};

/// Runs with `disk.c` between mrwasm and the system.
fn run_watched(place: &Place, line: &str, failing_reads: u32) -> Ended {
    let source = root().join("tests/e2e/disk.c");
    let mut compile = place.program("cc");
    compile
        .args(["-Wall", "-Werror", "-shared", "-fPIC", "-o", "disk.so"])
        .arg(source);
    Ended::wait(compile.spawn().unwrap()).ok();
    let mut command = place.command(line);
    command
        .env("LD_PRELOAD", place.path("disk.so"))
        .env("FAILING_READS", failing_reads.to_string());
    Ended::wait(command.spawn().unwrap())
}

#[test]
fn output_is_synced_before_it_appears_and_its_parent_after() {
    let place = Place::with_input("b\na\n");
    let ended = run_watched(&place, "run @sort -i in -o out --reducers 2 --quiet", 0);
    ended.ok();
    let synced = |when: &str| {
        let paths = ended
            .stderr
            .lines()
            .filter_map(|line| line.strip_prefix(when));
        let mut names: Vec<_> = paths.map(|path| path.rsplit('/').next().unwrap()).collect();
        names.sort();
        names
    };
    let before = synced("synced before ");
    assert!(before[0].starts_with(".mrwasm-staging-"), "{before:?}");
    assert_eq!(before[1..], ["_SUCCESS", "part-r-00000", "part-r-00001"]);
    assert_eq!(
        synced("synced after "),
        [place.path("").file_name().unwrap()]
    );
}

#[test]
fn a_new_cache_entry_is_synced_before_the_index_that_names_it() {
    let place = Place::with_input("a\n").with_own_cache();
    let ended = run_watched(&place, "run @sort -i in --file in --quiet", 0);
    ended.ok();
    let last_sync = |path| ended.stderr.rfind(path).expect(&ended.stderr);
    assert!(last_sync("/files/work/") < last_sync("/files/index.sqlite-wal"));
}

#[test]
fn a_read_that_fails_is_tried_again_up_to_the_attempts() {
    let text = random_lines(10_000);
    let place = Place::with_input(&text).with_own_cache();
    let line = "run @sort -i in --attempts 3";
    let ended = run_watched(&place, line, 2);
    assert!(ended.ok() == sorted(&text));
    assert_eq!(ended.stderr.matches("trying again").count(), 2);
    run_watched(&place, line, 3).fails(&["cannot read in", "Input/output error"]);
}

#[test]
fn spills_avoid_a_temporary_folder_that_is_held_in_memory() {
    let place = Place::new();
    let mut command = place.command("run @sort -i - -o out --memory 16M");
    let mut run = command.env("TMPDIR", "/dev/shm").spawn().unwrap();
    run.stdin
        .as_mut()
        .unwrap()
        .write_all(random_lines(400_000).as_bytes())
        .unwrap();
    let descriptors = fs::read_dir(format!("/proc/{}/fd", run.id())).unwrap();
    let open: Vec<_> = descriptors
        .flat_map(|it| fs::read_link(it.unwrap().path()))
        .collect();
    Ended::wait(run).ok();
    let is_spill = |path: &&std::path::PathBuf| {
        let path = path.to_str().unwrap();
        // How the system shows a file that never had a name.
        path.ends_with("(deleted)") && path.contains("/#")
    };
    let spills: Vec<_> = open.iter().filter(is_spill).collect();
    assert!(!spills.is_empty(), "{open:?}");
    assert!(
        spills
            .iter()
            .all(|it| !it.starts_with(Path::new("/dev/shm"))),
        "{spills:?}"
    );
}
