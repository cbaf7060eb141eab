//! What a guest sees of `--file`.

use crate::support::{Place, unprivileged};

fn place(paths: &str) -> Place {
    let place = Place::with_input(paths).with_own_cache();
    place.write("data/table.txt", "t");
    place.write("data/deep/er", "deeper");
    place.write("secret", "s");
    place
}

#[test]
fn a_file_opens_by_its_alias_in_every_spelling() {
    let place =
        place("t\n./t\n/cache/t\n/cache/./t\ntable.txt\nd/table.txt\n/cache/d/deep/../../t");
    let files = "--file data/table.txt#t --file data/table.txt --file data#d";
    assert_eq!(
        place.run(&format!("@probe:read {files}")).ok(),
        "\"t\"\n".repeat(7)
    );
}

#[test]
fn side_files_can_be_listed_with_their_sizes() {
    let listed = place("/cache\n.")
        .run("@probe:walk --file data/ --file secret#s")
        .ok();
    assert_eq!(
        listed,
        "/cache/data/deep/er:6 /cache/data/table.txt:1 /cache/s:1\n\
         ./data/deep/er:6 ./data/table.txt:1 ./s:1\n"
    );
}

#[test]
fn a_job_sees_nothing_but_its_own() {
    let place = place("secret");
    assert_eq!(place.run("@probe:read --file secret").ok(), "\"s\"\n");
    let absolute = place.path("secret");
    let paths = [
        "secret",
        "../secret",
        "d/../../secret",
        "1",
        "t/../1",
        "t/../../1",
        "d/../../1",
        "t/1",
        "/cache/../index.sqlite",
        absolute.to_str().unwrap(),
    ];
    place.write("in", paths.join("\n"));
    let read = place.run("@probe:read --file data#d --file data/table.txt#t");
    assert_eq!(read.ok(), "refused\n".repeat(paths.len()));
}

#[test]
fn side_files_are_read_only() {
    let place = place("secret\ndata/table.txt\n/cache/new");
    let files = "--file secret --file data";
    assert_eq!(
        place.run(&format!("@probe:damage {files}")).ok(),
        "refused\n".repeat(3)
    );
    assert_eq!(
        place.run(&format!("@probe:read {files}")).ok(),
        "\"s\"\n\"t\"\nrefused\n"
    );
}

#[test]
fn a_file_url_and_a_name_with_a_hash_are_taken() {
    let place = place("u\na#b");
    place.write("a#b", "ab");
    let url = format!("file://{}#u", place.path("secret").display());
    let read = place.run(&format!("@probe:read --file {url} --file a#b"));
    assert_eq!(read.ok(), "\"s\"\n\"ab\"\n");
}

#[test]
fn a_link_is_kept_if_it_stays_inside() {
    let place = place("data/deep/up\ndata/absolute\ndata/folder/er\nlink");
    let links = "ln -s ../table.txt data/deep/up; ln -s $PWD/data/table.txt data/absolute; \
                 ln -s deep data/folder; ln -s secret link";
    place.shell(links).ok();
    let read = place.run("@probe:read --file data --file link");
    assert_eq!(read.ok(), "\"t\"\n\"t\"\n\"deeper\"\n\"s\"\n");

    place.shell("ln -s ../secret data/out").ok();
    let refused = place.run("@probe:read --file data");
    refused.is_refused(&["side file data", "\"out\" is a link to something outside"]);
}

#[test]
fn a_step_up_from_a_link_is_from_its_target() {
    let place = place("data/l/../er");
    place
        .shell("mkdir data/deep/more; ln -s deep/more data/l")
        .ok();
    assert_eq!(place.run("@probe:read --file data").ok(), "\"deeper\"\n");
}

#[test]
fn the_working_folder_can_be_given_although_it_holds_the_cache() {
    let place = place("all/secret\nall/home/files/index.sqlite");
    std::fs::remove_file(place.path("home/compiled")).unwrap();
    assert_eq!(
        place.run("@probe:read --file .#all").ok(),
        "\"s\"\nrefused\n"
    );
}

#[test]
fn bad_side_files_are_refused_by_name() {
    let place = place("");
    place.shell("mkdir odd; mkfifo odd/pipe").ok();
    let cases: [(&str, &[&str]); 9] = [
        ("--file missing#m", &["missing does not exist"]),
        ("--file ftp://host/key", &["ftp:// is not supported"]),
        (
            "--file secret#a --file data#a",
            &["secret and data", "\"a\""],
        ),
        ("--file secret#../x", &["secret", "\"../x\""]),
        ("--file secret#/x", &["\"/x\""]),
        ("--file secret#..", &["\"..\""]),
        ("--file secret#cache", &["\"cache\""]),
        ("--file /dev/zero", &["/dev/zero", "device"]),
        ("--file odd", &["odd", "\"pipe\" is a device, pipe"]),
    ];
    for (flags, phrases) in cases {
        place
            .run(&format!("@probe:read {flags} --output out"))
            .is_refused(phrases);
    }
    assert!(!place.path("out").exists());
}

#[test]
fn a_hit_needs_the_right_to_the_source() {
    let place = place("data/table.txt");
    let line = format!(
        "{} mrwasm run @probe:read --input in --file data",
        unprivileged()
    );
    assert_eq!(place.shell(&line).ok(), "\"t\"\n");
    place.shell("chmod 0 data/table.txt").ok();
    place
        .shell(&line)
        .is_refused(&["table.txt", "Permission denied"]);
}

#[test]
fn a_failure_after_a_path_that_was_not_given_gets_a_hint() {
    let hint = ["outside the sandbox", "--file PATH#table.txt"];
    place("data/table.txt").run("@probe:must-read").fails(&hint);
    let absolute = place("/home/me/table.txt").run("@probe:must-read --file secret");
    absolute.fails(&[&hint[..], &["given [\"secret\"]"]].concat());
    place("")
        .run("@map-join --input secret")
        .fails(&["\"addresses\"", "--file"]);
    place("out.txt")
        .run("@probe:must-write")
        .fails(&["\"out.txt\"", "only read"]);

    let unrelated = place("boom").run("@conformance:crash");
    unrelated.fails(&["boom"]);
    assert!(!unrelated.stderr.contains("--file"));
}

#[test]
fn a_pipeline_takes_files_from_its_own_folder_and_from_flags() {
    let place = place("t\nsecret");
    let pipeline = format!(
        "inputs.paths = '../in'\n[jobs.read]\njob = '{}'\nparameters.job = 'read'\n\
         inputs = ['paths']\nfiles.t = {{ path = 'table.txt' }}",
        crate::support::wasm("probe")
    );
    place.write("data/p.toml", pipeline);
    assert_eq!(
        place.mrwasm("pipeline data/p.toml --file secret").ok(),
        "\"t\"\n\"s\"\n"
    );
}
