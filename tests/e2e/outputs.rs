use crate::support::{Ended, Place, random_lines, sorted};

#[test]
fn a_folder_has_part_files_and_a_marker() {
    let place = Place::with_input("b\na\n");
    assert_eq!(place.run("@sort --output new/out").ok(), "");
    assert_eq!(place.list("new/out"), ["_SUCCESS", "part-r-00000"]);
    assert_eq!(place.parts("new/out"), ["a\nb\n"]);
    assert_eq!(place.list("."), ["in", "new"]);

    place
        .mrwasm("run @grep -D pattern=none -i in -o empty -q")
        .ok();
    assert_eq!(place.list("empty"), ["_SUCCESS", "part-m-00000"]);
    assert_eq!(place.run("@sort --input new/out empty").ok(), "a\nb\n");
}

#[test]
fn existing_output_is_kept_unless_a_whole_new_one_replaces_it() {
    let place = Place::with_input("old\n");
    place.run("@sort --output out --reducers 3").ok();
    place.write("in", "new\n");
    place
        .run("@sort --output out")
        .is_refused(&["out already exists", "--overwrite"]);
    place
        .run("@sort-numbers --output out --overwrite")
        .fails(&["line 1"]);
    assert_eq!(place.parts("out").concat(), "old\n");

    place.run("@sort --output out --overwrite").ok();
    assert_eq!(place.parts("out"), ["new\n"]);
    assert_eq!(place.list("."), ["in", "out"]);
}

#[test]
fn overwrite_never_removes_what_no_job_wrote() {
    let place = Place::with_input("a\n");
    place.run("@sort --output out").ok();
    place.write("out/part-r-00000.bak", "mine");
    place
        .run("@sort --output out --overwrite")
        .is_refused(&["out/part-r-00000.bak", "no job wrote"]);
    place.write("unmarked/part-r-00000", "mine");
    place
        .run("@sort --output unmarked --overwrite")
        .is_refused(&["no job wrote"]);
    place.write("file", "mine");
    place
        .run("@sort --output file --overwrite")
        .is_refused(&["not a folder"]);
    assert_eq!(place.read("out/part-r-00000.bak"), "mine");
}

#[test]
fn output_may_not_overlap_input() {
    let place = Place::new();
    place.write("in/a", "a\n");
    place.run("@sort --output out").ok();
    place
        .shell("ln -s in alias; mkdir links; ln -s ../out/part-r-00000 links/part")
        .ok();
    for line in [
        "--input in --output in --overwrite",
        "--input in --output in/sub/out",
        "--input in --output alias/out",
        "--input in --output other/../in/out",
        "--input out/part-* --output out --overwrite",
        "--input links --output out --overwrite",
    ] {
        place
            .run(&format!("@sort {line}"))
            .is_refused(&["overlaps the input"]);
    }
    assert_eq!(place.list("in"), ["a"]);
}

#[test]
fn of_several_runs_for_one_folder_exactly_one_succeeds() {
    let place = Place::with_input(random_lines(20_000));
    let start = |_| {
        place
            .command("run @sort --input in --output out")
            .spawn()
            .unwrap()
    };
    let runs: Vec<_> = (0..6).map(start).collect();
    let (won, lost): (Vec<_>, Vec<_>) = runs
        .into_iter()
        .map(Ended::wait)
        .partition(|it| it.status.success());
    assert_eq!(won.len(), 1);
    assert!(lost.iter().all(|it| it.stderr.contains("already exists")));
    assert!(place.parts("out") == [sorted(&place.read("in"))]);
    assert_eq!(place.list("."), ["in", "out"]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let place = Place::with_input(random_lines(100_000));
    let ended = place.shell("(mrwasm run @sort --input in; echo status $? >&2) | head -n 1");
    assert_eq!(ended.ok(), sorted(&place.read("in"))[..100]);
    assert_eq!(ended.stderr, "status 0\n");
    let endless = place.shell("yes | mrwasm run @grep -D pattern=y --input - | head -n 2");
    assert_eq!(endless.ok(), "y\ny\n");
}

#[test]
fn stdout_holds_a_prefix_when_the_job_fails() {
    let numbers: String = (0..300_000).map(|number| format!("k {number}\n")).collect();
    let place = Place::with_input(format!("{numbers}oops\n{numbers}"));
    let ended = place.run("@probe:pairs --split-size 100K --threads 4");
    assert_eq!(ended.status.code(), Some(1));
    let printed = String::from_utf8(ended.stdout).unwrap().replace('\t', " ");
    assert!(!printed.is_empty() && printed.ends_with('\n') && numbers.starts_with(&printed));
}

#[test]
fn text_refuses_values_that_would_change_its_shape() {
    let place = Place::with_input("a\tb 1");
    assert_eq!(place.run("@sort").ok(), "a\tb 1\n");
    place.run("@probe:sum").fails(&["a tab", "--output-format"]);
    assert_eq!(
        place.run("@probe:sum --output-format jsonl").ok(),
        "{\"key\":\"a\\tb\",\"value\":1}\n"
    );
    place.write("in", "a\nb");
    place
        .run("@sort --delimiter ;")
        .fails(&["a line feed", "--output-format"]);
}

#[test]
fn named_outputs_and_folders_by_a_column() {
    let place = Place::with_input("2026-01-01 1\n../up 2\nx -3\n- 4\n 5\n米 6\n2026-01-01 7\n");
    place
        .run("@probe:signs")
        .is_refused(&["named output negative", "--output"]);
    place
        .run("@probe:signs --output out --folder-by day")
        .is_refused(&["day", "(name: text?, number: int)"]);
    for _ in 0..2 {
        place
            .run("@probe:signs --output out --folder-by name --overwrite")
            .ok();
    }
    let folders = [
        "name=",
        "name=..%2Fup",
        "name=2026-01-01",
        "name=__HIVE_DEFAULT_PARTITION__",
        "name=米",
    ];
    assert_eq!(
        place.list("out"),
        [&["_SUCCESS"], &folders[..], &["negative"]].concat()
    );
    assert_eq!(
        place.parts("out/name=2026-01-01"),
        ["2026-01-01\t1\n2026-01-01\t7\n"]
    );
    assert_eq!(place.parts("out/negative"), ["x\t-3\n"]);

    place.write("in", format!("{} 1", "x".repeat(300)));
    place
        .run("@probe:signs --output long --folder-by name")
        .fails(&["too long for a folder name"]);
    assert_eq!(place.list("."), ["in", "out"]);
}

#[test]
fn a_non_blocking_stdout_is_waited_for() {
    let place = Place::with_input(random_lines(100_000));
    let (reader, writer) = std::io::pipe().unwrap();
    rustix::io::ioctl_fionbio(&writer, true).unwrap();
    let run = place
        .command("run @sort --input in")
        .stdout(writer)
        .spawn()
        .unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert!(std::io::read_to_string(reader).unwrap() == sorted(&place.read("in")));
    Ended::wait(run).ok();
}
