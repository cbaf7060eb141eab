//! Whatever the threads, splits, memory, parts or retries, a job gives the bytes that plain code
//! does.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::{Place, sorted};

fn random_pairs(random: &mut Rng) -> Vec<(String, i64)> {
    let count = random.choice([0, 30, 5000, 250_000]).unwrap();
    let distinct = random.choice([1, 40, 1_000_000]).unwrap();
    let prefix = random
        .choice(["", "é", "https://example.org/a/long/shared/prefix/"])
        .unwrap();
    let mut pairs: Vec<_> = (0..count)
        .map(|_| {
            let skewed = (distinct as f64).powf(random.f64()) as u64;
            (format!("{prefix}{skewed:x}"), random.i64(-1000..1000))
        })
        .collect();
    if random.u8(..4) == 0 {
        pairs.sort();
    }
    pairs.insert(random.usize(..=count), ("stall".to_string(), 0));
    pairs
}

fn lines<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items
        .into_iter()
        .map(show)
        .map(|line| line + "\n")
        .collect()
}

fn join(numbers: &[i64]) -> String {
    numbers
        .iter()
        .map(i64::to_string)
        .collect::<Vec<_>>()
        .join(",")
}

fn expected(job: &str, pairs: &[(String, i64)]) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    pairs
        .iter()
        .for_each(|(key, number)| groups.entry(key).or_default().push(*number));
    let each_group = |show: &mut dyn FnMut(&[i64]) -> String| {
        lines(&groups, |(key, numbers)| {
            format!("{key}\t{}", show(numbers))
        })
    };
    let first_of_each = |count| {
        let rows = groups
            .iter()
            .flat_map(|(key, it)| it.iter().take(count).map(move |it| (key, it)));
        lines(rows, |(key, number)| format!("{key}\t{number}"))
    };
    let sum = |numbers: &[i64]| numbers.iter().sum::<i64>();
    let input = lines(pairs, |(key, number)| format!("{key} {number}"));
    match job {
        "sort" => sorted(&input),
        "dedup" => lines(
            input.lines().collect::<std::collections::BTreeSet<_>>(),
            String::from,
        ),
        "wordcount" => tally(input.split_ascii_whitespace()),
        "probe:pairs" => input.replace(' ', "\t"),
        "probe:sorted-pairs" => first_of_each(usize::MAX),
        "probe:combined" => first_of_each(2),
        "probe:sum" => each_group(&mut |numbers| sum(numbers).to_string()),
        "probe:lists" => each_group(&mut join),
        "probe:two-steps" => tally(groups.values().map(|numbers| sum(numbers) % 7)),
        "probe:descending" => each_group(&mut |numbers| {
            let mut numbers = numbers.to_vec();
            numbers.sort_by(|a, b| b.cmp(a));
            join(&numbers)
        }),
        "probe:folds" => each_group(&mut |numbers| {
            let (min, max) = (numbers.iter().min().unwrap(), numbers.iter().max().unwrap());
            let last_as_text = numbers.iter().map(i64::to_string).max().unwrap();
            format!("{}\t{min}\t{max}\t{last_as_text}", numbers[0])
        }),
        "probe:running-total" => {
            let mut total = 0;
            let rows = each_group(&mut |numbers| {
                total += sum(numbers);
                total.to_string()
            });
            format!("{rows}total\t{total}\n")
        }
        _ => unreachable!(),
    }
}

fn tally<T: Ord + std::fmt::Display>(items: impl Iterator<Item = T>) -> String {
    let mut counts = BTreeMap::<_, u64>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    lines(counts, |(item, count)| format!("{item}\t{count}"))
}

/// Returns how many runs spilled, and how many attempts failed.
fn check(jobs: &[&str], seeds: std::ops::Range<u64>, extra: &str) -> (u64, u64) {
    let (mut spills, mut failures) = (0, 0);
    for (seed, job) in seeds.zip(jobs.iter().cycle()) {
        let random = &mut Rng::with_seed(seed);
        let pairs = random_pairs(random);
        let ending = random.choice(["\n", "\r\n", "\r"]).unwrap();
        let input: String = pairs
            .iter()
            .map(|(key, number)| format!("{key} {number}{ending}"))
            .collect();
        let (place, expected) = (Place::with_input(&input), expected(job, &pairs));
        for round in 0..2 {
            let line = format!(
                "@{job} --threads {} --memory {} --split-size {} --report report.json {extra}",
                random.choice([1, 2, 5]).unwrap(),
                random.choice(["16M", "32M", "1G"]).unwrap(),
                1 + input.len() / random.choice([1, 7, 150]).unwrap(),
            );
            let can_have_parts = !matches!(*job, "probe:pairs" | "probe:running-total");
            let output = match random.u8(..4) {
                0 => place.run_on_stdin(&line, input.as_bytes()).ok(),
                1 if can_have_parts => {
                    place
                        .run(&format!("{line} --reducers 5 --output {round}"))
                        .ok();
                    place.parts(&round.to_string()).concat()
                }
                _ => place.run(&line).ok(),
            };
            assert!(output == expected, "seed {seed}: {line}");

            let report = place.json("report.json");
            let counters = &report["jobs"][0]["counters"];
            assert_eq!(
                report["jobs"][0]["input_records"],
                pairs.len(),
                "seed {seed}"
            );
            assert!(
                counters["custom"]
                    .get("pairs")
                    .is_none_or(|it| *it == pairs.len()),
                "seed {seed}"
            );
            let count = |name| counters["standard"][name].as_u64().unwrap_or(0);
            spills += (count("SPILLED_RECORDS") > 0) as u64;
            failures += count("NUM_FAILED_MAPS") + count("NUM_FAILED_REDUCES");
        }
    }
    (spills, failures)
}

const MODEL: &[&str] = &[
    "probe:pairs",
    "probe:sorted-pairs",
    "probe:combined",
    "probe:sum",
    "probe:lists",
    "probe:two-steps",
    "probe:descending",
    "probe:folds",
    "probe:running-total",
];

#[test]
fn the_basic_jobs() {
    let (spills, _) = check(&["sort", "dedup", "wordcount"], 0..60, "");
    assert!(spills > 0);
}

#[test]
fn every_part_of_the_model() {
    let (spills, _) = check(MODEL, 100..190, "");
    assert!(spills > 0);
}

#[test]
fn with_attempts_that_time_out() {
    let (_, failures) = check(
        MODEL,
        200..227,
        "-D stalls=true --task-timeout 100ms --attempts 100",
    );
    assert!(failures > 5);
}
