//! Cuts a web log into visits. A line is `time visitor page`, with an RFC 3339 time in UTC, and a
//! visit ends after `-D gap=` seconds (1800 by default) without a request.
//!
//! A secondary sort hands the reducer each visitor's requests in time order.

use std::time::UNIX_EPOCH;

use mrwasm_sdk::{Data, Emitter, Job, Result, Values, map, parameter_or, words};

mrwasm_sdk::job!(sessionize(parameter_or("gap", 1800)?));

#[derive(Data, Debug, PartialEq)]
struct Visit {
    /// In seconds since 1970.
    start: u64,
    seconds: u64,
    requests: u64,
    first_page: String,
}

fn sessionize(gap: u64) -> Job {
    let cut =
        move |visitor: &str, requests: &mut _, out: &mut _| visits(gap, visitor, requests, out);
    let names = ["visitor", "start", "seconds", "requests", "first_page"];
    map(parse).secondary_sort().reduce(cut).columns(names)
}

fn parse(line: &str, out: &mut Emitter<(String, u64), String>) -> Result {
    let mut fields = words(line);
    match (fields.next(), fields.next(), fields.next()) {
        (Some(time), Some(visitor), Some(page)) => {
            let time = humantime::parse_rfc3339(time)?.duration_since(UNIX_EPOCH)?;
            out.emit((visitor, time.as_secs()), page);
        }
        (None, ..) => {}
        _ => return Err("expected a time, a visitor and a page".into()),
    }
    Ok(())
}

fn visits(
    gap: u64,
    visitor: &str,
    requests: &mut Values<(u64, String)>,
    out: &mut Emitter<String, Visit>,
) {
    let mut current: Option<Visit> = None;
    while let Some(&(time, ref page)) = requests.next_ref() {
        if let Some(ended) = current.take_if(|visit| time - (visit.start + visit.seconds) > gap) {
            out.emit(visitor, ended);
        }
        let visit = current.get_or_insert_with(|| Visit {
            start: time,
            seconds: 0,
            requests: 0,
            first_page: page.clone(),
        });
        visit.seconds = time - visit.start;
        visit.requests += 1;
    }
    if let Some(last) = current {
        out.emit(visitor, last);
    }
}

#[test]
fn a_long_pause_starts_a_new_visit() {
    let mut requests = Values::from_iter([(0, "/a"), (60, "/b"), (121, "/c")]);
    let rows = Emitter::collect(|out| visits(60, "v1", &mut requests, out));
    let starts: Vec<_> = rows.iter().map(|(_, it)| (it.start, it.requests)).collect();
    assert_eq!(starts, [(0, 2), (121, 1)]);
}
