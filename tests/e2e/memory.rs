//! `--memory` holds, whatever the job does.

use serde_json::Value;

use crate::support::{Place, random_lines, sorted};

/// The program itself, which `--memory` does not count.
const OVERHEAD_MIB: u64 = 32;

fn run_within(place: &Place, mebibytes: u64, job: &str) -> (String, Value) {
    // Compiling is not counted either.
    place.run(&format!("{job} --input /dev/null")).ok();
    let output = place
        .run(&format!("{job} --memory {mebibytes}M --report report.json"))
        .ok();
    let report = place.json("report.json");
    let peak = report["peak_memory"].as_u64().unwrap() >> 20;
    assert!(peak < mebibytes + OVERHEAD_MIB, "{job}: {peak} MiB");
    (output, report)
}

#[test]
fn input_far_larger_than_memory() {
    let text = random_lines(1_500_000);
    let place = Place::with_input(&text);
    let expected = sorted(&text);
    for job in ["@sort", "@dedup"] {
        let (output, report) = run_within(&place, 16, job);
        assert!(output == expected);
        assert!(report["spilled_bytes"].as_u64().unwrap() > 100_000_000);
    }
    let (output, _) = run_within(&place, 32, "@grep -D pattern= --split-size 1G");
    assert!(output == text);
}

#[test]
fn too_many_runs_are_merged_in_passes() {
    let text = random_lines(200_000);
    let place = Place::with_input(text.replace('\n', " 1\n"));
    let (output, report) = run_within(&place, 16, "@probe:sorted-pairs --split-size 500");
    assert!(output == sorted(&text).replace('\n', "\t1\n"));
    assert_eq!(
        report["jobs"][0]["steps"][0]["phases"][1]["name"],
        "compact"
    );
}

#[test]
fn spills_are_compressed_where_that_pays() {
    let lines = (0..600_000u64).map(|it| {
        format!(
            "{:08x} {}\n",
            it * 2_654_435_761 % (1 << 32),
            "text ".repeat(18)
        )
    });
    let place = Place::with_input(lines.collect::<String>());
    let (_, report) = run_within(&place, 16, "@sort");
    assert!((1_000_000..20_000_000).contains(&report["spilled_bytes"].as_u64().unwrap()));
}

#[test]
fn long_records() {
    let line = |number| format!("{}{}\n", "x".repeat(2 << 20), number * 7 % 40);
    let text: String = (0..40).map(line).collect();
    let place = Place::with_input(&text);
    for job in ["@sort", "@dedup"] {
        assert!(run_within(&place, 48, job).0 == sorted(&text));
    }
    place.write("in", "x".repeat(30 << 20));
    place
        .run("@sort --memory 32M")
        .fails(&["out of memory", "Raise --memory"]);
}

#[test]
fn one_key_with_a_hundred_million_values() {
    let place = Place::with_input("10000000\n".repeat(10));
    assert_eq!(
        run_within(&place, 256, "@probe:one-key --split-size 9").0,
        "7\t100000000\n"
    );
}

#[test]
fn large_guests_mean_fewer_threads_until_one_does_not_fit() {
    let place = Place::with_input("100000\n".repeat(40));
    let job = "@probe:hold --threads 4 --split-size 7 -D mebibytes";
    assert_eq!(
        run_within(&place, 64, &format!("{job}=50")).0,
        "7\t4000000\n"
    );
    place
        .run(&format!("{job}=70 --memory 64M"))
        .fails(&["a guest holds", "Raise --memory"]);
}

#[test]
fn input_from_a_pipe_gives_way_to_a_large_guest() {
    let input = format!("{:0>99}\n", 1).repeat(400_000);
    let job = "@probe:hold -D mebibytes=112 --memory 128M --threads 8";
    assert_eq!(
        Place::new().run_on_stdin(job, input.as_bytes()).ok(),
        "7\t400000\n"
    );
}

#[test]
fn what_rendering_and_bad_records_take_is_counted_too() {
    let place = Place::with_input("\x01".repeat(15 << 20));
    let line = "@grep -D pattern= --output-format jsonl --memory 128M";
    place
        .run(line)
        .fails(&["a long row of output", "Raise --memory"]);
    place.write("in", "error\n".repeat(1_500_000));
    let line = "@probe:picky --memory 32M --skip-bad-records 9999999 --split-size";
    place
        .run(&format!("{line} 64M"))
        .fails(&["bad records", "Raise --memory"]);
    assert_eq!(
        run_within(
            &place,
            32,
            &line
                .replace("--memory 32M", "")
                .replace("size", "size 100K")
        )
        .0,
        ""
    );
}
