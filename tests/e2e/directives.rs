//! Pools, directives, and holding what they keep in memory.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::support::{Place, unprivileged, wait_until};

fn place() -> Place {
    let place = Place::new().with_own_cache();
    place.write("logs/1", "a b\n");
    place.write("logs/day/2", "b c c\n");
    place.write("logs/_SUCCESS", "hidden");
    place.write("other", "other\n");
    place
}

fn add(place: &Place, flags: &str) -> String {
    let id = place.mrwasm(&format!("cache directive add {flags}")).ok();
    id.trim().to_string()
}

/// Files needed and cached, then bytes, for the first directive.
fn progress(place: &Place) -> [Value; 4] {
    let directive = &place.cache("directive list")[0];
    [
        "files_needed",
        "files_cached",
        "bytes_needed",
        "bytes_cached",
    ]
    .map(|it| directive[it].clone())
}

/// The counts, and how many bytes came from the cache.
fn count_words(place: &Place, inputs: &str) -> (String, Value) {
    let counts = place
        .run(&format!("@wordcount --report r.json --input {inputs}"))
        .ok();
    let cached = place.json("r.json")["jobs"][0]["cached_input_bytes"].clone();
    (counts.replace('\t', "").replace('\n', " "), cached)
}

#[test]
fn inputs_under_a_directive_are_read_from_the_cache_under_their_own_names() {
    let place = place();
    add(&place, "logs");
    assert_eq!(progress(&place), [2, 2, 10, 10]);
    assert_eq!(
        count_words(&place, "logs other"),
        ("a1 b2 c2 other1 ".into(), json!(10))
    );
    assert!(
        place
            .run("@inverted-index --input logs/day")
            .ok()
            .contains("logs/day/2:2")
    );

    // Only a changed copy can show that it is the copy that is read.
    place
        .shell("cd home/files/entries; rm 1; echo z z > 1")
        .ok();
    assert_eq!(count_words(&place, "logs/1").0, "z2 ");
}

#[test]
fn a_directive_follows_its_files_as_they_change_come_and_go() {
    let place = place();
    add(&place, "logs");
    place
        .shell("touch -r logs/1 t; echo x y > logs/1; touch -r t logs/1; rm logs/day/2")
        .ok();
    place.write("logs/3", "new\n");
    assert_eq!(progress(&place), [2, 0, 8, 0]);
    assert_eq!(
        count_words(&place, "logs"),
        ("new1 x1 y1 ".into(), json!(8))
    );
    assert_eq!(progress(&place), [2, 2, 8, 8]);
    assert_eq!(place.list("home/files/entries").len(), 2);
}

#[test]
fn a_directive_is_safe_from_eviction_until_it_expires_or_is_removed() {
    let place = place();
    add(&place, "logs");
    place.mrwasm("cache limits --entries 0").ok();
    place.mrwasm("cache clear").ok();
    add(&place, "other --ttl 300ms");
    wait_until(|| place.cache("directive list")[1]["is_expired"] == true);
    assert_eq!(count_words(&place, "logs other").1, 10);
    assert_eq!(place.cache("stats")["directive_bytes"], 10);

    place.mrwasm("cache directive remove --path logs").ok();
    assert_eq!(count_words(&place, "logs").1, 0);
    assert!(place.list("home/files/entries").is_empty());
}

#[test]
fn a_path_that_cannot_be_listed_for_a_while_loses_nothing() {
    let place = place();
    add(&place, "logs");
    place.shell("ln -s nowhere logs/broken").ok();
    assert_eq!(count_words(&place, "logs/1").1, 4);
    assert!(
        place
            .mrwasm("cache directive list")
            .ok()
            .contains("logs/broken")
    );
    place.shell("rm logs/broken").ok();
    assert_eq!(progress(&place), [2, 2, 10, 10]);
}

#[test]
fn a_job_touches_only_the_copies_that_it_reads_and_frees_expired_ones() {
    let place = place();
    add(&place, "logs");
    count_words(&place, "logs/1");
    assert_eq!(place.cache("stats")["hits"], 1);
    add(&place, "other --ttl 300ms");
    wait_until(|| count_words(&place, "other").1 == 0);
    count_words(&place, "other");
    assert_eq!(place.list("home/files/entries").len(), 2);
}

#[test]
fn ids_are_never_reused_and_two_directives_share_one_copy() {
    let place = place();
    assert_eq!([add(&place, "logs"), add(&place, "logs/day")], ["1", "2"]);
    assert_eq!(place.cache("stats")["directive_bytes"], 10);
    place.mrwasm("cache directive remove 2").ok();
    assert_eq!(progress(&place), [2, 2, 10, 10]);
    assert_eq!(add(&place, "other"), "3");
    assert_eq!(place.cache("directive list --path other")[0]["id"], 3);
    place
        .mrwasm("cache directive remove 2")
        .is_refused(&["no such directive"]);
    place
        .mrwasm("cache directive add missing")
        .is_refused(&["missing"]);
}

#[test]
fn a_pool_limits_bytes_unless_forced() {
    let place = place();
    place.mrwasm("cache pool add small --limit 12").ok();
    add(&place, "logs --pool small");
    let refused = place.mrwasm("cache directive add other --pool small");
    refused.is_refused(&["other needs 6 B", "10 B of its 12 B", "--force"]);
    add(&place, "other --pool small --force");

    place.write("logs/3", "too much\n");
    assert_eq!(
        count_words(&place, "logs other"),
        ("a1 b2 c2 much1 other1 too1 ".into(), json!(16))
    );
    assert_eq!(progress(&place), [3, 2, 19, 10]);
    place.mrwasm("cache pool modify small --limit none").ok();
    assert_eq!(count_words(&place, "logs").1, 19);

    place.mrwasm("cache pool remove small").ok();
    assert_eq!(place.cache("directive list"), json!([]));
    assert!(place.list("home/files/entries").is_empty());
}

#[test]
fn a_pool_limits_time() {
    let place = place();
    place.mrwasm("cache pool add brief --max-ttl 1h").ok();
    for ttl in ["2h", "never", "2h --force"] {
        let line = format!("cache directive add logs --pool brief --ttl {ttl}");
        place.mrwasm(&line).is_refused(&["at most 1h"]);
    }
    add(&place, "logs --pool brief");
    add(&place, "logs");
    let list = place.cache("directive list");
    assert!(list[0]["expires"].is_string() && list[1]["expires"].is_null());
}

#[test]
fn a_pool_says_who_may_list_and_add() {
    let place = place();
    place
        .mrwasm("cache pool add p --owner etl --listers web --adders ci")
        .ok();
    let add = |user| place.mrwasm_as(user, "cache directive add logs --pool p");
    let listed = |user, what| {
        let list = place
            .mrwasm_as(user, &format!("cache {what} list --json"))
            .json();
        list.as_array().unwrap().len()
    };
    add("etl").ok();
    add("ci").ok();
    for user in ["web", "guest"] {
        add(user).is_refused(&["may not add"]);
    }
    assert_eq!(
        ["etl", "ci", "web", "guest"].map(|it| listed(it, "directive")),
        [2, 2, 2, 0]
    );
    assert_eq!(
        ["admin", "web", "guest"].map(|it| listed(it, "pool")),
        [2, 1, 0]
    );
    place
        .mrwasm_as("web", "cache directive remove 1")
        .is_refused(&["may not"]);
    place
        .mrwasm_as("guest", "cache directive remove 1")
        .is_refused(&["no such"]);
    place.mrwasm_as("ci", "cache directive remove 1").ok();
    for line in ["pool add q", "pool modify p --limit none", "pool remove p"] {
        place
            .mrwasm_as("etl", &format!("cache {line}"))
            .is_refused(&["only admin"]);
    }

    place.mrwasm("cache pool modify p --listers *").ok();
    assert_eq!(listed("guest", "directive"), 1);
    assert_eq!(place.cache("pool list")[1]["adders"], json!(["ci"]));
    place.mrwasm("cache pool add p").is_refused(&["already"]);
    place
        .mrwasm("cache pool modify q")
        .is_refused(&["no pool called q"]);
}

/// Holds three files of 64 KiB. Returns the first `lines` that it says, and the KiB that it locked.
fn hold(ulimit_kib: u32, memory: &str, lines: usize) -> (Vec<String>, u64) {
    let place = Place::new().with_own_cache();
    for name in ["a", "b", "c"] {
        place.write(&format!("d/{name}"), name.repeat(64 << 10));
    }
    add(&place, "d");
    let limited = format!("ulimit -l {ulimit_kib}; exec {}", unprivileged());
    let mut holder = place.start_shell(&format!("{limited} mrwasm cache hold --memory {memory}"));
    let said = BufReader::new(holder.stderr.take().unwrap()).lines();
    let said = said.take(lines).map(Result::unwrap).collect();
    let status = std::fs::read_to_string(format!("/proc/{}/status", holder.id())).unwrap();
    holder.kill().unwrap();
    holder.wait().unwrap();
    let locked = status
        .split("VmLck:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next();
    (said, locked.unwrap().parse().unwrap())
}

#[test]
fn hold_locks_entries_in_memory_up_to_its_limit() {
    let (said, locked) = hold(1024, "150K", 1);
    assert_eq!(said, ["2 of 3 files locked in memory (128 KiB of 192 KiB)"]);
    assert_eq!(locked, 128);
}

#[test]
fn hold_says_when_ulimit_forbids_it() {
    let (said, locked) = hold(64, "1G", 2);
    assert!(
        said[1].contains("`ulimit -l` lets this process lock only 64 KiB"),
        "{said:?}"
    );
    assert_eq!(locked, 64);
}
