use crate::support::{Ended, Place, wasm};

/// In `jobs`, `probe = "NAME"` stands for that job of the probe, and `@NAME` for an example.
fn pipeline(place: &Place, jobs: &str, options: &str) -> Ended {
    let expand = |line: &str| match (
        line.trim().strip_prefix("probe = "),
        line.trim().strip_prefix('@'),
    ) {
        (Some(job), _) => format!("job = {:?}\nparameters.job = {job}\n", wasm("probe")),
        (_, Some(example)) => format!("job = {:?}\n", wasm(example)),
        _ => format!("{line}\n"),
    };
    let jobs: String = jobs.lines().map(expand).collect();
    place.write(
        "files/pipeline.toml",
        format!("inputs.pairs = '../in'\n{jobs}"),
    );
    place.mrwasm(&format!("pipeline files/pipeline.toml {options}"))
}

const SUM: &str = "
    [jobs.sum]
    probe = 'sum'
    inputs = ['pairs']
";

fn halving(repeat: &str) -> String {
    format!("{SUM}[jobs.halve]\nprobe = 'halve'\ninputs = ['sum']\n{repeat}\n")
}

#[test]
fn rows_keep_their_types_from_job_to_job() {
    let place = Place::with_input("a\tb 30\na\tb 10\n");
    let rows = pipeline(&place, &halving(""), "--output-format jsonl").ok();
    assert_eq!(rows, "{\"key\":\"a\\tb\",\"value\":20}\n");
    assert_eq!(place.list("."), ["files", "in"]);
}

#[test]
fn the_command_line_replaces_the_input_and_places_the_result() {
    let place = Place::new();
    place.write("other", "z 8\n");
    pipeline(&place, &halving(""), "--input other --output out").ok();
    assert_eq!(place.parts("out"), ["z\t4\n"]);
    pipeline(&place, &halving(""), "--input other#pairs --output out")
        .is_refused(&["already exists"]);
    pipeline(&place, &halving(""), "--input other#rows").is_refused(&["#NAME", "pairs"]);
}

#[test]
fn a_job_repeats_some_times_or_until_a_counter_is_zero() {
    let place = Place::with_input("a 40\nb 3\n");
    assert_eq!(
        pipeline(&place, &halving("repeat.times = 3"), "").ok(),
        "a\t5\nb\t0\n"
    );
    let until = halving("repeat.until_zero = 'left'");
    assert_eq!(
        pipeline(&place, &until, "--report report.json").ok(),
        "a\t0\nb\t0\n"
    );
    assert_eq!(place.json("report.json")["jobs"][6]["round"], 6);
    assert_eq!(
        place.json("report.json")["jobs"].as_array().unwrap().len(),
        7
    );
    assert_eq!(
        pipeline(&place, &(until + "repeat.times = 1"), "").ok(),
        "a\t20\nb\t1\n"
    );

    pipeline(&place, &halving("repeat.until_zero = 'lift'"), "")
        .fails(&["no counter called \"lift\"", "left"]);
    let endless = halving("repeat.until_zero = 'MAP_INPUT_RECORDS'");
    pipeline(&place, &endless, "").fails(&["still 2 after 1000 rounds"]);
}

#[test]
fn counters_become_parameters_and_outputs_side_files() {
    let place = Place::with_input("a 1\nb 2\n");
    let reader = |job: &str| {
        format!(
            "inputs.names = '../names'\n{SUM}
            [jobs.reader]
            probe = '{job}'
            inputs = ['names']
            files.sums = 'sum'
            parameters.count = {{ job = 'sum', counter = 'pairs' }}"
        )
    };
    place.write("names", "count\n");
    assert_eq!(pipeline(&place, &reader("parameter"), "").ok(), "2\n");
    place.write("names", "sums\n/cache/sums\n../in\n/cache/../in\n");
    let sums = r#""a\t1\nb\t2\n""#;
    assert_eq!(
        pipeline(&place, &reader("read"), "--temp-dir .").ok(),
        format!("{sums}\n{sums}\nrefused\nrefused\n")
    );
    assert_eq!(
        pipeline(&place, &reader("write"), "--temp-dir .").ok(),
        "refused\n".repeat(4)
    );
    assert_eq!(place.list("."), ["files", "in", "names"]);
}

#[test]
fn a_job_can_be_written_and_read_and_its_named_outputs_too() {
    let place = Place::with_input("a 4\nb -6\n");
    let jobs = "
        [jobs.signs]
        probe = 'signs'
        inputs = ['pairs']
        output = 'signs'
        [jobs.halve]
        probe = 'halve'
        inputs = ['signs/negative']
    ";
    assert_eq!(pipeline(&place, jobs, "").ok(), "b\t-3\n");
    assert_eq!(place.parts("files/signs"), ["a\t4\n"]);
    assert_eq!(place.parts("files/signs/negative"), ["b\t-6\n"]);
}

fn side_by_side(job: &str) -> String {
    let job =
        |name| format!("[jobs.{name}]\nprobe = '{job}'\ninputs = ['pairs']\noutput = '{name}'\n");
    ["one", "two"].map(job).concat()
}

#[test]
fn independent_jobs_run_side_by_side() {
    let place = Place::with_input("1000\n");
    let ended = pipeline(
        &place,
        &side_by_side("sleep"),
        "--threads 2 --report report.json",
    );
    ended.ok();
    let report = place.json("report.json");
    let map_time = |job: usize| {
        let phase = &report["jobs"][job]["steps"][0]["phases"][0];
        let started = phase["started"].as_f64().unwrap();
        started..started + phase["seconds"].as_f64().unwrap()
    };
    assert!(map_time(0).start < map_time(1).end && map_time(1).start < map_time(0).end);
}

#[test]
fn jobs_that_do_not_fit_together_take_turns() {
    let place = Place::with_input("3000000\n");
    pipeline(
        &place,
        &side_by_side("hold"),
        "--memory 64M --threads 2 -D mebibytes=45",
    )
    .ok();
    assert_eq!(
        [place.parts("files/one"), place.parts("files/two")],
        [["7\t3000000\n"]; 2]
    );
}

#[test]
fn a_late_failure_leaves_no_output_of_earlier_jobs() {
    let place = Place::with_input("a 1\n");
    let jobs = format!(
        "{SUM}output = 'sums'\n[jobs.last]\n@sort-numbers\ninputs = ['pairs']\nfiles.sums = 'sum'"
    );
    pipeline(&place, &jobs, "").fails(&["in the job last", "line 1", "key `skip_bad_records`"]);
    assert_eq!(place.list("files"), ["pipeline.toml"]);
}

#[test]
fn mistakes_are_refused_before_anything_runs() {
    // The first job would fail on this, if it ran.
    let place = Place::with_input("not a pair\n");
    let second = |rest: &str| format!("{SUM}[jobs.next]\n{rest}");
    for (jobs, phrase) in [
        (
            halving("reducer_count = 2"),
            "unknown field `reducer_count`",
        ),
        (halving("repeat.until = 'left'"), "unknown field `until`"),
        (halving("repeat = {}"), "`repeat` needs"),
        (halving("files.'../x' = 'sum'"), "cannot name a side file"),
        (halving("files.x = 'nobody'"), "nobody, which is not a job"),
        (halving("reducers = "), "pipeline.toml, line"),
        (halving("output = '../in/out'"), "overlaps the input"),
        (
            SUM.to_string() + "output = 'a'\n[jobs.b]\n@sort\ninputs = ['pairs']\noutput = 'a/b'",
            "overlap",
        ),
        (
            second("@sort\ninputs = ['sum']"),
            "the mapper takes (line: text), but would be given (key: text, value: int)",
        ),
        (second("@sort\ninputs = ['summ']"), "it reads summ"),
        (
            second("@sort\ninputs = ['pairs']"),
            "nothing reads next or sum",
        ),
        (
            second("@grep\ninputs = ['sum']"),
            "the parameter pattern is missing",
        ),
        (
            second("probe = 'halve'\ninputs = ['sum/errors']"),
            "no named output called errors",
        ),
        (format!("{SUM}repeat.times = 2"), "in its second round"),
        (
            second("@sort\ninputs = ['last']\n[jobs.last]\n@sort\ninputs = ['next', 'sum']"),
            "last needs next needs last",
        ),
    ] {
        pipeline(&place, &jobs, "").is_refused(&[phrase]);
    }
    let twice = second("@sort\ninputs = ['pairs']\noutput = 'out'");
    pipeline(&place, &twice, "--input -").is_refused(&["read more than once"]);
}

#[test]
fn no_output_is_published_if_another_has_been_taken_meanwhile() {
    let place = Place::with_input("500\n");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let is_staging = |name: &String| name.starts_with(".mrwasm");
            while !(place.path("files").exists() && place.list("files").iter().any(is_staging)) {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            place.write("files/two/mine", "");
        });
        pipeline(&place, &side_by_side("sleep"), "").fails(&["two already exists"]);
    });
    assert_eq!(place.list("files"), ["pipeline.toml", "two"]);
}
