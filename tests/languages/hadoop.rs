//! One command line gives the same part files in Hadoop Streaming, with native programs, as in
//! mrwasm with the same programs as wasm.

use std::fs;

use crate::support::{Ended, Place, root, wasm};

const KEY_FIELDS: &str = "-D stream.map.output.field.separator=. -D map.output.key.field.separator=. \
                          -D stream.num.map.output.key.fields=3";
const COMPARATOR: &str = "-D mapreduce.job.output.key.comparator.class=\
                          org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator";
const PARTITIONER: &str = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";

fn hadoop(place: &Place, class: &str, arguments: &str) -> Ended {
    let jars = root().join("target/tools/hadoop");
    let line = format!(
        "java -XX:TieredStopAtLevel=1 -cp '{0}:{0}/*' org.apache.hadoop.{class} -D hadoop.tmp.dir=$PWD/tmp \
         -D mapreduce.jobtracker.staging.root.dir=$PWD/tmp \
         -D mapreduce.client.completion.pollinterval=50 {arguments}",
        jars.display()
    );
    place.shell(&line)
}

/// In `flags`, RUST and CLANG stand for the test programs. Leaves the folders `theirs` and `ours`.
fn run_both(place: &Place, flags: &str) {
    let with = |rust: &str, c: &str| flags.replace("RUST", rust).replace("CLANG", c);
    let native = |path| root().join(path).display().to_string();
    let rust = native("target/release/guest_command");
    let theirs = with(&rust, &native("target/test-guests/guest-c-words"));
    let ours = with(&wasm("command"), &wasm("c-words"));
    for folder in ["theirs", "ours"] {
        let _ = fs::remove_dir_all(place.path(folder));
    }
    hadoop(
        place,
        "streaming.HadoopStreaming",
        &format!("{theirs} -input in -output theirs"),
    )
    .ok();
    place
        .shell(&format!("mrwasm streaming {ours} -input in -output ours"))
        .ok();
    let mut names = place.list("theirs");
    names.retain(|name| !name.ends_with(".crc"));
    assert_eq!(place.list("ours"), names);
}

#[track_caller]
fn agree(place: &Place, flags: &str) {
    run_both(place, flags);
    assert_eq!(place.parts("ours"), place.parts("theirs"), "{flags}");
    assert!(!place.parts("ours").concat().is_empty());
}

fn text() -> Place {
    let mut random = fastrand::Rng::with_seed(1);
    let words = [
        "a", "the", "é", "米国", "😀", "Zoo", "x.y", "\n", "\r\n", "\t",
    ];
    let mut word = |_| format!("{}{} ", words[random.usize(..words.len())], random.u8(..30));
    let place = Place::new();
    place.write(
        "in/a",
        "\u{FEFF}".to_string() + &(0..5000).map(&mut word).collect::<String>(),
    );
    place.write("in/b", (0..5000).map(&mut word).collect::<String>());
    place
}

/// Lines of `name.number.serial.value`. No two have the same serial, since Hadoop leaves the
/// order of ties open.
fn dotted() -> Place {
    let mut random = fastrand::Rng::with_seed(2);
    let names = ["ab", "abc", "é", "米", "Z", "ba", "aab"];
    let mut line = |serial| {
        let (name, number) = (names[random.usize(..names.len())], random.i32(-120..120));
        format!("{name}.{number}.{serial}.v.{}\n", random.u8(..))
    };
    Place::with_input((1..500).map(&mut line).collect::<String>())
}

#[test]
fn word_count() {
    let place = text();
    agree(&place, "-mapper 'CLANG map' -reducer 'CLANG sum'");
    agree(
        &place,
        "-mapper 'RUST words' -combiner 'RUST sum' -reducer 'CLANG sum' -numReduceTasks 7",
    );
    agree(&place, "-D mapred.reduce.tasks=2 -mapper 'RUST words'");
}

#[test]
fn map_only_and_separators() {
    let place = Place::with_input("b\t1\t2\n\na;x;y\nc\n");
    agree(&place, "-mapper 'RUST cat' -reducer NONE");
    agree(
        &place,
        "-D stream.map.input.ignoreKey=false -mapper cat -numReduceTasks 0",
    );
    agree(
        &place,
        "-D 'stream.map.output.field.separator=;' -D stream.reduce.input.field.separator=:: \
         -D stream.reduce.output.field.separator=: -D stream.num.reduce.output.key.fields=2 \
         -D mapred.textoutputformat.separator=, -mapper cat -reducer 'RUST cat'",
    );
    place.write("in", "a\\rb\\r\\nc\\n");
    agree(&place, "-mapper 'RUST unescape'");
}

#[test]
fn key_field_partitioner() {
    let place = dotted();
    for options in [
        "-D mapreduce.partition.keypartitioner.options=-k1,2",
        "-D 'mapred.text.key.partitioner.options=-k1.2,1.3 -k9,9 -k3'",
        "-D num.key.fields.for.partition=1",
        "",
    ] {
        agree(
            &place,
            &format!("{KEY_FIELDS} {options} -mapper cat {PARTITIONER} -numReduceTasks 5"),
        );
    }
}

#[test]
fn key_field_comparator() {
    let place = dotted();
    for options in [
        "-k2,2nr -k3,3n",
        "-k1.2,1.2r -k3",
        "-n -k2,2 -k1,1r -k3,3",
        "-r",
    ] {
        let options = format!("-D 'mapreduce.partition.keycomparator.options={options}'");
        agree(
            &place,
            &format!("{KEY_FIELDS} {COMPARATOR} {options} -mapper cat -reducer cat"),
        );
    }
    place.write(
        "in",
        "10\n-9.5\n9.05\n-10\n0\n.5\n9.5\n100000000000000000001\n-0.25\n",
    );
    agree(
        &place,
        &format!("{COMPARATOR} -D mapred.text.key.comparator.options=-n -mapper cat"),
    );
}

#[test]
fn aggregate() {
    let mut random = fastrand::Rng::with_seed(3);
    let types = "LongValueSum LongValueMax LongValueMin DoubleValueSum StringValueMax \
                 StringValueMin UniqValueCount ValueHistogram";
    let types: Vec<_> = types.split(' ').collect();
    let mut line = |number: usize| {
        let (id, value) = (random.u8(..5), random.i64(-20..20) * 1_000_003);
        format!("{}:id{id}\t{value}\n", types[number % types.len()])
    };
    let place = Place::with_input((0..4000).map(&mut line).collect::<String>());
    agree(
        &place,
        "-mapper 'RUST cat' -reducer aggregate -numReduceTasks 3",
    );
}

#[test]
fn large_files_are_split_alike() {
    let lines = |megabytes: usize| format!("{:063}\n", 0).repeat((megabytes << 20) / 64);
    let place = Place::new();
    place.write("in/one task", lines(35));
    place.write("in/two tasks", lines(36));
    run_both(&place, "-mapper 'RUST count'");
    let [ours, theirs] = ["ours", "theirs"].map(|it| crate::support::sorted(&place.parts(it)[0]));
    assert_eq!((ours.lines().count(), &ours), (3, &theirs));
}

#[test]
fn variables() {
    let place = Place::with_input("a\nb\n");
    place.write(
        "c.xml",
        "<configuration><property><name>c-d</name><value>3</value></property></configuration>",
    );
    let of_maps = "a_b c_d X mapreduce_map_input_file map_input_file mapreduce_map_input_start \
                   mapreduce_map_input_length mapreduce_task_ismap mapreduce_job_reduces";
    let of_reduces = "mapreduce_task_partition mapred_task_partition mapred_task_is_map";
    let flags = format!(
        "-conf c.xml -D a.b=1 -cmdenv X=2 -mapper 'RUST variables {of_maps}' \
         -reducer 'RUST variables {of_reduces}' -numReduceTasks 2"
    );
    agree(&place, &flags);
}

/// Hadoop has no zstd without its native library.
#[test]
fn each_reads_the_others_compressed_parts() {
    let place = Place::with_input(crate::support::random_lines(6000));
    let expected = crate::support::sorted(&place.read("in")).replace('\n', "\t\n");
    for codec in ["Default", "Gzip", "BZip2", "Snappy", "Lz4"] {
        let flags = format!(
            "-D mapreduce.output.fileoutputformat.compress=true -D mapreduce.output.\
             fileoutputformat.compress.codec=org.apache.hadoop.io.compress.{codec}Codec -mapper cat"
        );
        run_both(&place, &flags);
        assert!(
            place.run("@sort --input theirs").ok() == expected,
            "{codec}"
        );
        assert!(
            hadoop(&place, "fs.FsShell", "-text ours/part-*").ok() == expected,
            "{codec}"
        );
    }
}
