//! Things that go wrong in the middle of a run.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Ended, Place, random_lines};

/// Starts a sort that reads stdin first, and returns once it is well into that and waiting for
/// more.
fn start_sort(place: &Place, options: &str, lines: usize) -> Child {
    let mut child = place
        .command(&format!("run @sort --input - {options}"))
        .spawn()
        .unwrap();
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(random_lines(lines).as_bytes())
        .unwrap();
    child
}

const MORE_THAN_A_PIPE: usize = 20_000;

#[test]
fn an_input_that_changes_fails_the_job() {
    for (change, phrase) in [
        ("truncate -s 2 in", "in shrank"),
        ("echo xyz > new; mv new in", "in was replaced"),
        ("sleep 0.05; echo xyz > in", "in was modified"),
        ("rm in", "cannot read in"),
    ] {
        let place = Place::with_input("a\nb\n");
        let run = start_sort(&place, "in --output out", MORE_THAN_A_PIPE);
        place.shell(change).ok();
        Ended::wait(run).fails(&[phrase]);
        assert!(place.list(".").iter().all(|name| name == "in"));
    }
}

#[test]
fn an_input_that_grows_is_read_as_it_was() {
    let place = Place::with_input("a\nb\n");
    let run = start_sort(&place, "in", MORE_THAN_A_PIPE);
    place.shell("echo c >> in").ok();
    assert_eq!(Ended::wait(run).ok().lines().count(), MORE_THAN_A_PIPE + 2);
}

#[test]
fn a_full_disk_leaves_nothing() {
    let place = Place::with_input(random_lines(300_000));
    place.run("@sort --quiet --input /dev/null").ok();
    let run = "ulimit -f 2000; mrwasm run @sort --input in --output out --temp-dir .";
    place
        .shell(run)
        .fails(&["cannot write the output out", "Free some space"]);
    place
        .shell(&format!("{run} --memory 16M"))
        .fails(&["cannot write a spill file in .", "--temp-dir"]);
    place
        .shell("mrwasm run @sort --input in > /dev/full")
        .fails(&["No space left", "stdout"]);
    assert_eq!(place.list("."), ["in"]);
}

#[test]
fn a_damaged_spill_is_noticed() {
    let flip: fn(&File) = |file| file.write_all_at(b"?", 1000).unwrap();
    let cut: fn(&File) = |file| file.set_len(1000).unwrap();
    for damage in [flip, cut] {
        let place = Place::new();
        let run = start_sort(
            &place,
            "--memory 64M --threads 1 --temp-dir . --output out",
            1_200_000,
        );
        let descriptors = fs::read_dir(format!("/proc/{}/fd", run.id())).unwrap();
        let paths = descriptors.map(|entry| entry.unwrap().path());
        let is_spill =
            |path: &_| fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() > 1 << 20);
        let spill = paths.into_iter().find(is_spill).expect("it has spilled");
        damage(&File::options().write(true).open(spill).unwrap());
        Ended::wait(run).fails(&["spill file in . is damaged", "--temp-dir"]);
        assert!(place.list(".").is_empty());
    }
}

fn interrupt(mut run: Child, signal: Signal) {
    kill_process(Pid::from_child(&run), signal).unwrap();
    let _still_open = run.stdin.take();
    let ended = Ended::wait(run);
    assert_eq!(ended.status.signal(), Some(signal.as_raw()));
    assert!(
        ended.stderr.starts_with("error: interrupted"),
        "{}",
        ended.stderr
    );
}

#[test]
fn ctrl_c_leaves_nothing() {
    let place = Place::with_input("999999999\n");
    for signal in [Signal::INT, Signal::TERM] {
        interrupt(
            start_sort(&place, "--memory 16M --temp-dir . --output out", 200_000),
            signal,
        );
        assert_eq!(place.list("."), ["in"]);
    }
    for job in ["spin", "sleep"] {
        let run = place
            .command(&format!("run @probe:{job} --input in --output out"))
            .spawn()
            .unwrap();
        while place.list(".").len() == 1 {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        interrupt(run, Signal::INT);
        assert_eq!(place.list("."), ["in"]);
    }
}

#[test]
fn the_next_run_clears_a_killed_runs_leftovers_and_no_live_runs() {
    let place = Place::with_input("old\n");
    place.run("@sort --output out").ok();
    let live = start_sort(&place, "--output live", MORE_THAN_A_PIPE);
    let with_live = place.list(".");

    let line = "run @grep -D pattern= --input - --output out --overwrite";
    let mut doomed = place.command(line).spawn().unwrap();
    doomed
        .stdin
        .as_mut()
        .unwrap()
        .write_all(random_lines(200_000).as_bytes())
        .unwrap();
    doomed.kill().unwrap();
    doomed.wait().unwrap();
    assert_eq!(place.parts("out"), ["old\n"]);
    assert_eq!(place.list(".").len(), with_live.len() + 1);

    place.run("@sort --output out --overwrite").ok();
    assert_eq!(place.list("."), with_live);
    Ended::wait(live).ok();
    assert_eq!(place.parts("live")[0].lines().count(), MORE_THAN_A_PIPE);
    assert_eq!(place.list("."), ["in", "live", "out"]);
}

#[test]
fn a_file_that_appears_in_the_old_output_meanwhile_is_kept() {
    let place = Place::with_input("old\n");
    place.run("@sort --output out").ok();
    let run = start_sort(&place, "--output out --overwrite", MORE_THAN_A_PIPE);
    place.write("out/notes.txt", "mine");
    Ended::wait(run).fails(&["out/notes.txt"]);
    assert_eq!(place.list("out"), ["_SUCCESS", "notes.txt", "part-r-00000"]);
}

#[test]
fn output_that_is_removed_while_it_is_staged_is_not_published() {
    for removed in [".mrwasm-staging-*", ".mrwasm-staging-*/part-*"] {
        let place = Place::new();
        let mut run = place
            .command("run @grep -D pattern= -i - -o out --threads 1")
            .spawn()
            .unwrap();
        run.stdin
            .as_mut()
            .unwrap()
            .write_all(random_lines(200_000).as_bytes())
            .unwrap();
        place.shell(&format!("rm -r {removed}")).ok();
        Ended::wait(run).fails(&["something removed or changed files"]);
        assert!(place.list(".").is_empty());
    }
}
