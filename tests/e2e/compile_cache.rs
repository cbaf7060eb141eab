use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::process::Child;

use crate::support::{Ended, Place};

fn start(place: &Place, job: &str) -> Child {
    let mut command = place.command(&format!("run {job} --input in"));
    command.env("MRWASM_HOME", "home").spawn().unwrap()
}

fn run(place: &Place, job: &str) -> String {
    Ended::wait(start(place, job)).ok()
}

fn only_entry(place: &Place) -> PathBuf {
    let [name] = place.list("home/compiled").try_into().unwrap();
    place.path("home/compiled").join(name)
}

#[test]
fn concurrent_first_runs_leave_one_entry_that_later_runs_reuse() {
    let place = Place::with_input("a a\n");
    let runs: Vec<_> = (0..5).map(|_| start(&place, "@wordcount")).collect();
    runs.into_iter()
        .for_each(|run| assert_eq!(Ended::wait(run).ok(), "a\t2\n"));
    let inode = || only_entry(&place).metadata().unwrap().ino();
    let before = inode();
    run(&place, "@wordcount");
    assert_eq!(inode(), before);
}

#[test]
fn a_damaged_entry_is_replaced() {
    let place = Place::with_input("a a\n");
    run(&place, "@sort");
    let another_jobs = fs::read(only_entry(&place)).unwrap();
    fs::remove_file(only_entry(&place)).unwrap();
    run(&place, "@wordcount");
    let whole = fs::read(only_entry(&place)).unwrap();
    let mut flipped = whole.clone();
    flipped[10_000] ^= 1;

    for damaged in [&flipped, &whole[..whole.len() / 2], &[], &another_jobs] {
        fs::write(only_entry(&place), damaged).unwrap();
        assert_eq!(run(&place, "@wordcount"), "a\t2\n");
        assert!(fs::read(only_entry(&place)).unwrap() == whole);
    }
}

#[test]
fn a_changed_job_is_compiled_again() {
    let place = Place::with_input("a a\n");
    assert_eq!(
        place.shell("cp @sort job.wasm").ok() + &run(&place, "job.wasm"),
        "a a\n"
    );
    assert_eq!(
        place.shell("cp @wordcount job.wasm").ok() + &run(&place, "job.wasm"),
        "a\t2\n"
    );
}

#[test]
fn a_folder_that_is_unusable_or_open_to_others_is_left_alone() {
    let place = Place::with_input("a\n");
    fs::create_dir_all(place.path("home/compiled")).unwrap();
    fs::set_permissions(
        place.path("home/compiled"),
        fs::Permissions::from_mode(0o777),
    )
    .unwrap();
    assert_eq!(run(&place, "@sort"), "a\n");
    assert!(place.list("home/compiled").is_empty());

    fs::remove_dir_all(place.path("home")).unwrap();
    place.write("home", "not a folder");
    assert_eq!(run(&place, "@sort"), "a\n");
}
