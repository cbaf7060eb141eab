//! S3, as SeaweedFS serves it.

use std::sync::atomic::Ordering::SeqCst;

use crate::filing::names;
use crate::proxy::{Proxy, Verdict, on_nth, silent_server};
use crate::storing::{self, cat, put, start_waiting};
use crate::support::{Ended, Place, random_lines, sorted, wait_until};
use crate::{setting, unique_name};

const ENDPOINT: &str = "AWS_ENDPOINT_URL";

fn bucket() -> (Place, String) {
    let mut place = Place::new().with_own_cache();
    place.set(ENDPOINT, &setting("TEST_S3"));
    place.set("AWS_ACCESS_KEY_ID", "tester");
    place.set("AWS_SECRET_ACCESS_KEY", &setting("TEST_PASSWORD"));
    (place, format!("s3://tests/{}", unique_name()))
}

storing::cases!(bucket());

#[test]
fn of_jobs_that_want_one_output_only_one_gets_it() {
    let (place, root) = bucket();
    let first = start_waiting(&place, &format!("@wordcount -o {root}/out"));
    place.write("in", "late");
    let second = place.run(&format!("@wordcount -o {root}/out --overwrite"));
    second.is_refused(&["another job is writing"]);
    Ended::wait(first).ok();
    assert_eq!(cat(&place, &format!("{root}/out")), "x\t1048576\n");

    let start = |it| {
        place
            .command(&format!("run @sort -i in -o {root}/race --reducers {it}"))
            .spawn()
    };
    let racers: Vec<_> = (1..=6).map(|it| start(it).unwrap()).collect();
    let ended = racers.into_iter().map(Ended::wait).zip(1..);
    let winners: Vec<_> = ended
        .filter(|it| it.0.status.success())
        .map(|it| it.1)
        .collect();
    assert_eq!(
        [names(&place, &format!("{root}/race")).len() - 1],
        winners[..]
    );
}

/// Kills an overwrite as it makes a request. Returns whether the next run finds the new output.
fn is_new_after_kill_at(nth: usize, request: fn(&str) -> bool) -> bool {
    let (mut place, root) = bucket();
    let (out, old, new) = (format!("{root}/out"), random_lines(500), random_lines(300));
    place.write("in", &old);
    place.run(&format!("@sort -o {out} --reducers 5")).ok();
    place.write("in", &new);
    let (judge, seen) = on_nth(nth, request, Verdict::Swallow);
    place.set(ENDPOINT, &Proxy::new(&setting("TEST_S3"), judge).url);
    let line = format!("run @sort -i in -o {out} --reducers 3 --overwrite");
    let mut child = place.command(&line).spawn().unwrap();
    wait_until(|| seen.load(SeqCst) >= nth);
    child.kill().unwrap();
    child.wait().unwrap();

    if names(&place, &out).contains(&"_SUCCESS".to_string()) {
        assert!([sorted(&old), sorted(&new)].contains(&cat(&place, &out)));
    } else {
        for command in ["run @sort --input", "fs cat"] {
            for path in [out.clone(), format!("{out}/*")] {
                place
                    .mrwasm(&format!("{command} {path}"))
                    .fails(&["has not finished"]);
            }
        }
    }
    place
        .run(&format!("@sort -o {out}"))
        .is_refused(&["already exists"]);
    let (rows, files) = (cat(&place, &out), names(&place, &out));
    let is_new = rows == sorted(&new);
    assert!(is_new || rows == sorted(&old));
    assert_eq!(
        (files[0].as_str(), files.len()),
        ("_SUCCESS", if is_new { 4 } else { 6 })
    );
    is_new
}

#[test]
fn an_interrupted_overwrite_is_finished_or_undone_by_the_next_run() {
    let sends_part = |it: &str| it.starts_with("PUT") && it.contains("partNumber=");
    let completes = |it: &str| it.starts_with("POST") && it.contains("uploadId=");
    let removes = |it: &str| it.starts_with("POST") && it.contains("?delete");
    let marks = |it: &str| it.starts_with("PUT") && it.contains("_SUCCESS HTTP");
    let moments: [(_, fn(&str) -> bool); 6] = [
        (2, sends_part),
        (1, removes),
        (2, completes),
        (2, removes),
        (1, marks),
        (3, removes),
    ];
    let outcomes =
        moments.map(|(nth, it)| std::thread::spawn(move || is_new_after_kill_at(nth, it)));
    assert_eq!(
        outcomes.map(|it| it.join().unwrap()),
        [false, true, true, true, true, true]
    );
}

#[test]
fn requests_and_answers_that_are_lost_are_tried_again() {
    let (mut place, root) = bucket();
    let text = random_lines(70_000);
    put(&place, &text, &format!("{root}/in"));
    let random = std::sync::Mutex::new(fastrand::Rng::with_seed(1));
    let proxy = Proxy::new(&setting("TEST_S3"), move |text| {
        let is_request = text
            .lines()
            .next()
            .is_some_and(|it| it.ends_with(" HTTP/1.1"));
        match random.lock().unwrap().u8(..8) {
            0 if is_request => Verdict::Drop,
            1 if is_request => Verdict::LoseAnswer,
            _ => Verdict::Pass,
        }
    });
    place.set(ENDPOINT, &proxy.url);
    for _ in 0..3 {
        place
            .run(&format!(
                "@sort --input {root}/in -o {root}/out --reducers 4 --overwrite"
            ))
            .ok();
    }
    place.set(ENDPOINT, &setting("TEST_S3"));
    assert!(cat(&place, &format!("{root}/out")) == sorted(&text));
    assert_eq!(names(&place, &format!("{root}/out")).len(), 5);
}

#[test]
fn only_what_is_needed_is_downloaded() {
    let (mut place, root) = bucket();
    let text = random_lines(50_000);
    place.write(
        "a.csv",
        format!("name,count,wide\n{}", text.replace('\n', "\nx,1,")).replacen(
            "wide\n",
            "wide\nx,1,",
            1,
        ),
    );
    place
        .run(&format!(
            "@probe:others --input a.csv -o {root}/wide --output-format parquet"
        ))
        .ok();
    let proxy = Proxy::new(&setting("TEST_S3"), |_| Verdict::Pass);
    place.set(ENDPOINT, &proxy.url);
    assert_eq!(
        place
            .run(&format!("@probe:pair --input {root}/wide"))
            .ok()
            .lines()
            .count(),
        50_001
    );
    assert!(proxy.bytes_from_server() < text.len() / 20);

    place
        .mrwasm(&format!("cache directive add {root}/wide"))
        .ok();
    assert!((text.len()..text.len() * 3 / 2).contains(&proxy.bytes_from_server()));
    place
        .run(&format!("@probe:others --input {root}/wide"))
        .ok();
    assert!(proxy.bytes_from_server() < 20_000);
}

#[test]
fn a_cached_copy_is_only_for_those_who_may_read_its_source() {
    let (mut place, root) = bucket();
    place.write("in", "name id\nmill 1\n");
    put(&place, "secret\n", &format!("{root}/words/a.txt"));
    let line = format!("@word-filter --file {root}/words#dictionaries --visibility public");
    place.run(&line).ok();
    place
        .mrwasm(&format!("cache directive add {root}/words"))
        .ok();
    place.set("AWS_ACCESS_KEY_ID", "lister");
    place.run(&line).is_refused(&["refused"]);
    assert!(
        !place
            .run(&format!("@sort --input {root}/words/*"))
            .status
            .success()
    );
}

#[test]
fn a_profile_gives_the_keys_and_the_endpoint() {
    let mut place = Place::with(
        "config",
        format!("[profile work]\nendpoint_url = {}\n", setting("TEST_S3")),
    );
    let keys = format!(
        "aws_access_key_id = tester\naws_secret_access_key = {}",
        setting("TEST_PASSWORD")
    );
    place.write("keys", format!("[work]\n{keys}\n[sso]\nsso_session = x\n"));
    place.set("AWS_CONFIG_FILE", "config");
    place.set("AWS_SHARED_CREDENTIALS_FILE", "keys");
    place.set("AWS_PROFILE", "work");
    place.mrwasm("fs ls s3a://tests").ok();
    place.set(ENDPOINT, &setting("TEST_S3"));
    place.set("AWS_PROFILE", "sso");
    place
        .mrwasm("fs ls s3://tests")
        .is_refused(&["export-credentials"]);
    place.set("AWS_PROFILE", "other");
    place
        .mrwasm("fs ls s3://tests")
        .is_refused(&["no such profile"]);
}

#[test]
fn a_wrong_bucket_key_or_server_fails_before_the_job() {
    let (mut place, root) = bucket();
    place.write("a.csv", "name,count\npanic,1\n");
    let run =
        |place: &Place, to: &str| place.run(&format!("@probe:fussy-pair --input a.csv -o {to}"));
    run(&place, "s3://no-such-bucket/out").is_refused(&["no such bucket"]);
    run(&place, "s3://tests").is_refused(&["a folder inside"]);
    place.set("AWS_ACCESS_KEY_ID", "lister");
    run(&place, &root).is_refused(&["refused"]);
    place.set("AWS_ACCESS_KEY_ID", "tester");
    place.set("AWS_SECRET_ACCESS_KEY", "wrong");
    run(&place, &root).is_refused(&["refused", "keys"]);
    let (_listener, silent) = silent_server();
    place.set(ENDPOINT, &format!("http://{silent}"));
    run(&place, &root).is_refused(&["no answer"]);
}
