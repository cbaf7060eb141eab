//! Guests within each limit, and past it.

use std::net::TcpListener;

use crate::support::Place;

const IMPATIENT: &str = "--task-timeout 300ms --attempts 1";

#[test]
fn a_guest_without_progress_is_stopped() {
    let place = Place::with_input("999999999999\n");
    for job in ["@probe:spin", "@probe:sleep", "@raw -D fault=idle"] {
        place
            .run(&format!("{job} {IMPATIENT}"))
            .fails(&["no progress for 300ms", "--task-timeout"]);
    }
}

#[test]
fn the_timeout_counts_from_the_last_progress() {
    let place = Place::with_input("100\n".repeat(25));
    let ended = place.run("@probe:sleep --task-timeout 1500ms --attempts 2");
    assert_eq!(ended.ok(), "done\n".repeat(25));
    assert!(
        ended.stderr.contains("attempt 1 failed; trying again"),
        "{}",
        ended.stderr
    );
}

#[test]
fn waiting_for_input_is_not_the_guests_fault() {
    let line = format!("(sleep 1; echo a) | mrwasm run @sort --input - {IMPATIENT}");
    assert_eq!(Place::new().shell(&line).ok(), "a\n");
}

#[test]
fn memory_is_limited() {
    assert_eq!(
        Place::with_input("20")
            .run("@probe:allocate --guest-memory 32M")
            .ok(),
        "done\n"
    );
    let endless = Place::with_input("999999");
    endless.run("@probe:allocate --guest-memory 32M").fails(&[
        "line 1",
        "32 MiB",
        "--guest-memory",
    ]);
    endless
        .run("@probe:allocate --memory 64M")
        .fails(&["a guest holds", "Raise --memory"]);
    endless
        .run("@probe:allocate --memory 8G")
        .fails(&["1 GiB", "--guest-memory"]);
}

#[test]
fn the_stack_is_limited() {
    assert_eq!(
        Place::with_input("1000").run("@probe:recurse").ok(),
        "done\n"
    );
    Place::with_input("999999999")
        .run("@probe:recurse")
        .fails(&["line 1", "recurse"]);
}

#[test]
fn logging_is_capped_and_is_not_progress() {
    let ended = Place::with_input("a\n").run(&format!("@probe:flood {IMPATIENT}"));
    ended.fails(&["no progress"]);
    assert!(
        ended
            .stderr
            .contains("the task has logged 64 KiB; the rest is dropped")
    );
    assert!(ended.stderr.len() < 70_000);

    let many_tasks = Place::with_input(format!("{}\n", "x".repeat(999)).repeat(2000));
    let ended = many_tasks.run("@probe:print --split-size 10K");
    assert_eq!(ended.ok().lines().count(), 2000);
    assert!(ended.stderr.contains("the job has logged 1 MiB") && ended.stderr.len() < 1_100_000);
}

#[test]
fn what_a_guest_prints_is_tagged_and_cannot_drive_the_terminal() {
    let ended = Place::with_input("a\n").run("@probe:print --quiet");
    assert_eq!(ended.ok(), "done\n");
    assert_eq!(
        ended.stderr,
        "[guest-probe map 0] out a\n[guest-probe map 0] err \\u{1b}[2Ja\n"
    );
}

#[test]
fn a_guest_sees_no_files() {
    let place = Place::new();
    place.write("secret", "secret");
    let secret = place.path("secret").display().to_string();
    place.write("in", format!("secret\n{secret}\n.\n/\n/cache\n"));
    for job in ["read", "write"] {
        let outcomes = place.run(&format!("@probe:{job}")).ok();
        assert_eq!(outcomes, "refused\n".repeat(5), "{job}");
    }
    assert_eq!(place.run("@probe:list").ok(), "refused\nrefused\n0\n0\n0\n");
    assert_eq!(place.read("secret"), "secret");
}

#[test]
fn a_guest_has_no_network() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let ours = server.local_addr().unwrap().to_string();
    for (job, address) in [
        ("connect", &*ours),
        ("listen", "127.0.0.1:0"),
        ("udp", "127.0.0.1:0"),
        ("resolve", "localhost:1"),
    ] {
        assert_eq!(
            Place::with_input(address)
                .run(&format!("@probe:{job}"))
                .ok(),
            "refused\n",
            "{job}"
        );
    }
    assert!(server.accept().is_err());
}

#[test]
fn a_guest_has_parameters_and_randomness_but_no_environment() {
    let place = Place::with_input("name\n");
    assert_eq!(place.run("@probe:parameter -D name=a=b").ok(), "a=b\n");
    assert_ne!(
        place.run("@probe:random").ok(),
        place.run("@probe:random").ok()
    );
    assert_eq!(
        place.run("@probe:environment").ok().matches("[]").count(),
        2
    );
}

#[test]
fn exiting_is_not_success() {
    Place::with_input("a\n")
        .run("@probe:exit")
        .fails(&["exited with status 0"]);
}

#[test]
fn a_job_can_be_written_from_the_wit_alone() {
    assert_eq!(
        Place::with_input("é\na\né\n").run("@raw").ok(),
        "a\t1\né\t2\n"
    );
    let bytes = Place::with_input(b"\xFF\0\n\xC3\xA9\n").run("@raw -D kind=bytes");
    assert_eq!(bytes.stdout, b"\xC3\xA9\t1\n\xFF\0\t1\n");
}

#[test]
fn all_that_a_guest_hands_over_is_checked() {
    let place = Place::with_input("a\nb\n");
    for (fault, phrase) in [
        ("missing-column", "it has 1 columns, not 2"),
        ("wrong-kind", "column (count: int) holds float values"),
        ("short-column", "has 1 rows, and the first has 2"),
        ("ends-decrease", "ends that decrease"),
        ("ends-past-data", "do not finish where its data does"),
        ("not-utf8", "not UTF-8 in row 1"),
        ("cut-character", "not UTF-8 in row 0"),
        ("not-a-byte -D kind=bytes", "'米', which is not a byte"),
        ("joined-rows", "has 2 rows, and the first has 3"),
        ("repeats", "repeated values"),
        ("null", "holds a null"),
        ("null-flags", "1 null flags for 2 rows"),
        ("huge", "more than 32 MiB at once"),
        ("unknown-output", "output 0, which it did not declare"),
        ("wrong-input", "only for reducers"),
        ("reject-outside", "position 2, which is not in its batch"),
        ("counters", "1000 counters"),
        ("stop-early", "before it had read all of its input"),
    ] {
        let memory = if fault == "huge" { "--memory 64M" } else { "" };
        let line = format!("@raw -D fault={fault} --output out --skip-bad-records 9 {memory}");
        place
            .run(&line)
            .fails(&["the mapper of guest-raw failed in in, lines 1 to 2", phrase]);
    }
    assert_eq!(place.list("."), ["in"]);
}
