//! The store behind `--file` and `--archive`: freshness, sharing, eviction and kills.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::process::Child;
use std::time::Duration;

use serde_json::json;

use crate::support::{Ended, Place, random_lines, wait_until};

const READ: &str = "run @probe:read --input in";

fn place() -> Place {
    let place = Place::with_input("f").with_own_cache();
    for name in ["a", "b", "c"] {
        place.write(name, name.repeat(1000));
    }
    place
}

fn read(place: &Place, flags: &str) -> String {
    let quoted = place.mrwasm(&format!("{READ} {flags}")).ok();
    quoted.trim().trim_matches('"').to_string()
}

/// The names of the entries' sources, last used first.
fn cached(place: &Place, user: &str) -> Vec<String> {
    let entries = place.mrwasm_as(user, "cache list --json").json();
    let name = |entry: &serde_json::Value| {
        let source = entry["source"].as_str().unwrap_or("changed");
        source.rsplit('/').next().unwrap().to_string()
    };
    entries.as_array().unwrap().iter().map(name).collect()
}

/// A job that has its side file, and waits for its input.
fn start_waiting(place: &Place, file: &str) -> Child {
    let line = format!("run @probe:read --input - --file {file}#f");
    let job = place.command(&line).spawn().unwrap();
    wait_until(|| place.cache("list")[0]["is_in_use"] == true);
    job
}

fn finish(mut job: Child) -> String {
    job.stdin.take().unwrap().write_all(b"f").unwrap();
    Ended::wait(job).ok()
}

fn write_large_archive(place: &Place) {
    let text = random_lines(2000);
    (0..200).for_each(|number| place.write(&format!("large/{number}"), &text));
    place.shell("tar cf large.tar large").ok();
    place.write("in", "/cache");
}

#[test]
fn a_change_shows_although_the_size_and_time_are_the_same() {
    let place = place();
    let rewrite = |text: &str| {
        let line = format!("touch -r d/f t; printf {text} > d/f; touch -r t d/f; tar cf d.tar d");
        place.shell(&line).ok();
    };
    place.write("d/f", "v0");
    for (round, text) in ["v1", "v2", "v3", "v4", "v3"].into_iter().enumerate() {
        rewrite(text);
        // Once, the version alone is trusted; otherwise the content is hashed again.
        if round == 2 {
            std::thread::sleep(Duration::from_millis(2100));
        }
        place.write("in", "f\nd/f\nt/d/f");
        let read = place.mrwasm(&format!("{READ} --file d/f --file d --archive d.tar#t"));
        assert_eq!(read.ok(), format!("{text:?}\n").repeat(3));
    }
    assert_eq!(place.cache("stats")["entries"], 3);
}

#[test]
fn a_hit_on_a_settled_file_reads_none_of_it_and_on_a_new_one_all() {
    let place = place();
    place.write("large", vec![b'x'; 64 << 20]);
    place.write("in", "");
    // The shell's count of bytes read includes its children's, once they have ended.
    let line = format!("mrwasm {READ} --file large; sed -n s/rchar:.//p /proc/$$/io");
    let bytes_read = || place.shell(&line).ok().trim().parse::<u64>().unwrap();
    bytes_read();
    place.shell("touch large").ok();
    assert!(bytes_read() > 64 << 20);
    std::thread::sleep(Duration::from_millis(2100));
    assert!(bytes_read() > 64 << 20);
    assert!(bytes_read() < 32 << 20);
    assert_eq!(place.cache("stats")["fetches"], 1);
}

#[test]
fn a_file_whose_times_never_change_is_not_served_stale() {
    let place = place();
    let uuid = "--file /proc/sys/kernel/random/uuid#f";
    place
        .mrwasm(&format!("{READ} {uuid}"))
        .fails(&["changed while"]);
}

#[test]
fn equal_content_is_stored_once_and_never_linked_to_its_source() {
    let place = place();
    place.write("copy", "a".repeat(1000));
    assert_eq!(read(&place, "--file a#f"), read(&place, "--file copy#f"));
    let stats = place.cache("stats");
    assert_eq!(
        [&stats["entries"], &stats["fetches"], &stats["hits"]],
        [1, 1, 1]
    );
    assert_eq!(place.path("a").metadata().unwrap().nlink(), 1);
}

#[test]
fn processes_that_want_one_archive_at_once_unpack_it_once() {
    let place = place();
    write_large_archive(&place);
    let start = |_| {
        place
            .command("run @probe:walk --input in --archive large.tar")
            .spawn()
    };
    let jobs: Vec<_> = (0..8).map(start).collect();
    for job in jobs {
        assert_eq!(
            Ended::wait(job.unwrap()).ok().matches(":200000").count(),
            200
        );
    }
    let stats = place.cache("stats");
    assert_eq!([&stats["fetches"], &stats["hits"]], [1, 7]);
}

#[test]
fn processes_that_evict_each_others_entries_all_read_their_own() {
    let place = place();
    place.mrwasm("cache limits --entries 1").ok();
    std::thread::scope(|threads| {
        for name in ["a", "b", "c", "a"] {
            let place = &place;
            threads.spawn(move || {
                for _ in 0..10 {
                    assert_eq!(read(place, &format!("--file {name}#f")), name.repeat(1000));
                    place.mrwasm("cache clear").ok();
                }
            });
        }
    });
}

#[test]
fn a_kill_while_unpacking_leaves_nothing_that_is_trusted() {
    let place = place();
    write_large_archive(&place);
    let line = "run @probe:walk --input in --archive large.tar";
    for file in ["0", "50", "199"] {
        place.mrwasm("cache clear").ok();
        let mut job = place.command(line).spawn().unwrap();
        let has_file = |holder: &String| {
            place
                .path(&format!("home/files/work/{holder}/0/large/{file}"))
                .exists()
        };
        wait_until(|| {
            place.list("home/files/work").iter().any(has_file) || job.try_wait().unwrap().is_some()
        });
        job.kill().unwrap();
        job.wait().unwrap();
        assert_eq!(place.mrwasm(line).ok().matches(":200000").count(), 200);
        assert_eq!(place.list("home/files/entries").len(), 1);
        assert!(place.list("home/files/work").is_empty());
    }
}

#[test]
fn content_that_the_index_does_not_know_or_has_lost_is_replaced() {
    let place = place();
    place.mrwasm("cache stats").ok();
    place.write(
        "home/files/entries/1/half",
        "of an entry that was never committed",
    );
    assert_eq!(read(&place, "--file a#f"), "a".repeat(1000));
    place.write("home/files/entries/2", "likewise");
    place.mrwasm("cache stats").ok();
    assert_eq!(place.list("home/files/entries"), ["1"]);
    std::fs::remove_file(place.path("home/files/entries/1")).unwrap();
    assert_eq!(read(&place, "--file a#f"), "a".repeat(1000));
}

#[test]
fn a_running_job_keeps_its_version_through_changes_clears_and_limits() {
    let place = place();
    let job = start_waiting(&place, "a");
    place.write("a", "new");
    assert_eq!(read(&place, "--file a#f"), "new");
    place.mrwasm("cache limits --entries 0").ok();
    assert!(place.mrwasm("cache clear").stderr.contains("left 1 in use"));
    assert_eq!(finish(job), format!("{:?}\n", "a".repeat(1000)));
    assert!(place.list("home/files/entries").is_empty());
}

#[test]
fn a_killed_job_holds_nothing() {
    let place = place();
    let mut job = start_waiting(&place, "a");
    job.kill().unwrap();
    job.wait().unwrap();
    place.mrwasm("cache clear").ok();
    assert_eq!(place.cache("list"), json!([]));
}

#[test]
fn the_least_recently_used_go_at_either_limit() {
    for limit in ["--entries 2", "--size 2999"] {
        let place = place();
        place.mrwasm(&format!("cache limits {limit}")).ok();
        for name in ["a", "b", "a", "c"] {
            read(&place, &format!("--file {name}#f"));
        }
        assert_eq!(cached(&place, "admin"), ["c", "a"]);
        assert_eq!(place.cache("stats")["evictions"], 1);
        assert_eq!(place.list("home/files/entries").len(), 2);
    }
}

#[test]
fn visibility_decides_who_shares_a_copy() {
    let place = place();
    let run = |user, flags| place.mrwasm_as(user, &format!("{READ} {flags}")).ok();
    run("etl", "--file a#f");
    run("etl", "--file b#f --visibility public");
    assert!(run("etl", "--file c#f --visibility job").contains("ccc"));
    assert_eq!(cached(&place, "etl"), ["b", "a"]);
    assert_eq!(cached(&place, "web"), ["b"]);
    assert_eq!(place.list("home/files/entries").len(), 2);

    run("web", "--file a#f");
    run("web", "--file b#f");
    assert_eq!(cached(&place, "admin"), ["b", "a", "a"]);
    place.mrwasm_as("web", "cache clear").ok();
    assert_eq!(cached(&place, "etl"), ["b", "a"]);
    assert_eq!(cached(&place, "web"), ["b"]);
    for line in ["cache stats", "cache limits --size 1"] {
        place.mrwasm_as("web", line).is_refused(&["only admin"]);
    }
}

#[test]
fn a_job_that_needs_no_cache_does_not_wait_for_it() {
    let place = place();
    read(&place, "--file a#f");
    let index = rusqlite::Connection::open(place.path("home/files/index.sqlite")).unwrap();
    index.execute_batch("BEGIN IMMEDIATE").unwrap();
    let started = std::time::Instant::now();
    assert_eq!(place.mrwasm(&format!("{READ} --quiet")).stderr, "");
    // It would give up waiting after a minute.
    assert!(started.elapsed().as_secs() < 50);
}

#[test]
fn the_lists_are_tables() {
    let place = place();
    read(&place, "--file a#f");
    let list = place.mrwasm("cache list").ok();
    let cells: Vec<_> = list.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(cells[1..6], ["admin", "1000", "B", "1", "0"]);
    assert!(
        place
            .mrwasm("cache stats")
            .ok()
            .contains("side files   1000 B in 1 entry\n")
    );
}

#[test]
fn an_index_from_a_later_version_or_a_folder_that_others_can_write_is_refused() {
    let place = place();
    read(&place, "--file a#f");
    let index = rusqlite::Connection::open(place.path("home/files/index.sqlite")).unwrap();
    index.pragma_update(None, "user_version", 99).unwrap();
    place
        .mrwasm(&format!("{READ} --file a#f"))
        .fails(&["schema version 99"]);
    assert_eq!(read(&place, ""), "refused");

    place.shell("chmod 777 home/files").ok();
    place.mrwasm("cache list").fails(&["other users can write"]);
}
