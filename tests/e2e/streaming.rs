//! `mrwasm streaming`. tests/languages compares it with Hadoop itself.

use std::fs;

use crate::support::{Ended, Place, random_lines, sorted, wasm};

const COMPARATOR: &str = "-D mapred.output.key.comparator.class=\
                          org.apache.hadoop.mapred.lib.KeyFieldBasedComparator";

/// It has the test command as `c.wasm`.
fn place(input: impl AsRef<[u8]>) -> Place {
    let place = Place::with_input(input).with_own_cache();
    fs::copy(wasm("command"), place.path("c.wasm")).unwrap();
    place
}

fn stream(place: &Place, flags: &str) -> Ended {
    let input = if flags.contains("-input ") {
        ""
    } else {
        "-input in"
    };
    place.shell(&format!("mrwasm streaming {input} {flags}"))
}

#[test]
fn word_count_has_hadoops_parts_and_names() {
    let place = place("e.9 f.8 d.1\ne.5 a.7 e.9\n");
    let flags = "-mapper 'c.wasm words' -combiner 'c sum' -reducer './c.wasm sum' -output out";
    stream(&place, &format!("{flags} -numReduceTasks 5")).ok();
    assert_eq!(
        place.list("out")[..3],
        ["_SUCCESS", "part-00000", "part-00001"]
    );
    let parts = ["e.9\t2\nf.8\t1\n", "d.1\t1\ne.5\t1\n", "", "", "a.7\t1\n"];
    assert_eq!(place.parts("out"), parts);
    stream(&place, flags).is_refused(&["--overwrite"]);
    stream(
        &place,
        &format!("{flags} -D mapred.reduce.tasks=2 --overwrite"),
    )
    .ok();
    assert_eq!(place.parts("out").len(), 2);
}

#[test]
fn without_a_reducer_pairs_are_sorted_and_with_none_they_are_not() {
    let place = place("b\t2\t3\na\n\nb\t1\n");
    for mapper in ["cat", "'/bin/cat -'", "'c.wasm cat'"] {
        let run = |flags| stream(&place, &format!("-mapper {mapper} {flags}")).ok();
        for flags in [
            "",
            "-reducer cat",
            "-reducer org.apache.hadoop.mapred.lib.IdentityReducer",
        ] {
            assert_eq!(run(flags), "\t\na\t\nb\t2\t3\nb\t1\n");
        }
        for flags in [
            "-reducer NONE",
            "-numReduceTasks 0 -reducer x",
            "-Dmapreduce.job.reduces=0",
        ] {
            assert_eq!(run(flags), "b\t2\t3\na\t\n\t\nb\t1\n");
        }
    }
}

#[test]
fn the_result_is_the_same_whatever_the_threads_and_memory() {
    let text = random_lines(60_000).replace(char::is_numeric, " ");
    let place = place(&text[..3_000_000]);
    place.write("more", &text[3_000_000..]);
    let expected = place.run("@wordcount --input in more").ok();
    for flags in [
        "-reducer 'c sum' --threads 1",
        "-reducer 'c sum' -combiner 'c sum' --memory 16M",
        "-combiner 'c sum' --threads 3 --memory 24M",
    ] {
        let ended = stream(&place, &format!("-input in,more -mapper 'c words' {flags}"));
        assert!(ended.ok() == expected, "{flags}");
    }
}

#[test]
fn a_combiner_can_run_in_the_middle_of_a_mappers_write() {
    let place = place("a b\n".repeat(500_000));
    let flags = "-mapper 'c words' -combiner 'c sum' -reducer 'c sum' --memory 32M --report r.json";
    assert_eq!(stream(&place, flags).ok(), "a\t500000\nb\t500000\n");
    let counters = &place.json("r.json")["jobs"][0]["counters"]["standard"];
    assert!(counters["COMBINE_OUTPUT_RECORDS"].as_u64() > Some(2));
}

#[test]
fn files_as_users_save_them_give_the_same_lines() {
    let utf16 = "\u{FEFF}é\r\nb".encode_utf16().flat_map(u16::to_le_bytes);
    for content in [
        Vec::from("\u{FEFF}é\r\nb\r\n"),
        "é\rb".into(),
        utf16.collect(),
    ] {
        assert_eq!(
            stream(&place(content), "-mapper 'c cat'").ok(),
            "b\t\né\t\n"
        );
    }
    let bytes = stream(&place(b"\xE9\n"), "-mapper cat");
    assert_eq!(bytes.stdout, b"\xE9\t\n");
}

#[test]
fn a_commands_lines_end_at_lf_crlf_or_cr_wherever_its_writes_end() {
    let place = place("a\\r\n\\nb\\rc\\n\nd");
    assert_eq!(
        stream(&place, "-mapper 'c unescape'").ok(),
        "a\t\nb\t\nc\t\nd\t\n"
    );
    place.write(
        "in",
        "ab\\r\\n\n".repeat(100_000) + "c\\r\\r" + &"x".repeat(300_000),
    );
    let expected = format!(
        "{}c\t\n\t\n{}\t\n",
        "ab\t\n".repeat(100_000),
        "x".repeat(300_000)
    );
    assert!(stream(&place, "-mapper 'c unescape' -reducer NONE").ok() == expected);
}

#[test]
fn key_fields_partition_and_sort() {
    let place = place("a.10.x\nb.9.y\na.9.z\nb.-1.5\na\n");
    let flags = format!(
        "{COMPARATOR} -D stream.map.output.field.separator=. -D map.output.key.field.separator=. \
         -D stream.num.map.output.key.fields=2 -D mapred.text.key.partitioner.options=-k1,1 \
         -D mapreduce.partition.keycomparator.options=-k2,2nr -numReduceTasks 2 -output out \
         -partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner -mapper cat"
    );
    stream(&place, &flags).ok();
    assert_eq!(
        place.parts("out"),
        ["b.9\ty\nb.-1\t5\n", "a.10\tx\na.9\tz\na\t\n"]
    );
}

#[test]
fn aggregate_has_every_type_and_names_a_bad_key() {
    let lines = "LongValueSum:s\t2 longvaluesum:t\t1 LongValueSum:s\t-5 LongValueMax:x\t7 \
                 LongValueMin:n\t7 LongValueMin:n\t3 DoubleValueSum:d\t1e7 StringValueMax:m:1\tb \
                 StringValueMax:m:1\ta StringValueMin:i\tb UniqValueCount:u\ta UniqValueCount:u\ta \
                 ValueHistogram:h\ta ValueHistogram:h\tb\t3";
    let results = "d\t1.0E7 x\t7 n\t3 s\t-3 m:1\tb i\tb u\t1 h\t2\t1\t3\t3\t2.0\t1.0 t\t1 ";
    let aggregate = |lines: &str| stream(&place(lines), "-mapper cat -reducer aggregate");
    assert_eq!(
        aggregate(&lines.replace(' ', "\n")).ok(),
        results.replace(' ', "\n")
    );
    aggregate("Mean:a\t1").fails(&["\"Mean:a\"", "LongValueSum"]);
    aggregate("LongValueSum:a\tx").fails(&["\"LongValueSum:a\"", "\"x\" is not a number"]);
}

#[test]
fn commands_get_properties_and_their_task_as_variables() {
    let place = place("a\n");
    place.write("b", "b\n");
    place.write(
        "conf.xml",
        "\u{FEFF}<configuration><property><name>my.a</name><value>file</value></property>\r\n\
         <property name='my.b' value='file'/></configuration>",
    );
    let names = "my_a my_b X mapred_reduce_tasks mapreduce_task_ismap HOME";
    let flags =
        format!("-conf conf.xml -D my.b=flag -cmdenv 'X=x y' -mapper 'c variables {names}'");
    assert_eq!(
        stream(&place, &flags).ok(),
        "a\tfile|flag|x y|1|true|unset\n"
    );

    let flags = "-input in b -mapper 'c variables map_input_file mapreduce_map_input_length' \
                 -reducer 'c variables mapreduce_task_partition' -numReduceTasks 2";
    let file = |name| format!("file:{}|2", place.path(name).display());
    let expected = format!("a\t{}\t0\nb\t{}\t1\n", file("in"), file("b"));
    assert_eq!(stream(&place, flags).ok(), expected);
}

#[test]
fn programs_and_data_come_as_side_files() {
    let place = place("t\nlib/data\n");
    place.write("table", "from a file");
    place.write("d/data", "from an archive");
    place.shell("mv c.wasm d/; tar czf a.tgz -C d .").ok();
    for flags in [
        "-files table#t,d/c.wasm -archives a.tgz#lib -mapper 'c.wasm read'",
        "-file table#t -cacheArchive a.tgz#lib -mapper 'lib/c.wasm read'",
    ] {
        assert_eq!(
            stream(&place, flags).ok(),
            "from a file\t\nfrom an archive\t\n"
        );
    }
    let ended = stream(&place, "-mapper 'd/c.wasm read'");
    ended.fails(&["outside the sandbox", "--file"]);
}

#[test]
fn stderr_carries_counters_status_and_the_log() {
    let counts = "reporter:counter:g,n,2\n".repeat(10_000);
    let place = place(counts + "reporter:status:half way\nreporter:counter:g,1\nplain\n");
    let ended = stream(&place, "-mapper 'c stderr' --report r.json");
    assert_eq!(ended.ok(), "");
    assert_eq!(
        place.json("r.json")["jobs"][0]["counters"]["custom"]["g.n"],
        20_000
    );
    for line in [
        "] status: half way\n",
        "warning: reporter:counter:g,1",
        "map 0] plain\n",
    ] {
        assert!(ended.stderr.contains(line), "{}", ended.stderr);
    }
}

#[test]
fn only_a_report_is_progress_and_attempts_are_as_many_as_asked() {
    let flags = "-mapper 'c slow' -D mapred.task.timeout=600 -D mapred.map.max.attempts=2";
    stream(&place("reporter:status:alive\n".repeat(10)), flags).ok();
    let ended = stream(&place("alive\n".repeat(10)), flags);
    ended.fails(&["no progress for 600ms", "-D mapreduce.task.timeout"]);
    assert_eq!(ended.stderr.matches("trying again").count(), 1);
}

#[test]
fn a_command_that_fails_or_stops_reading_commits_nothing() {
    let place = place(random_lines(10_000) + "boom\n");
    let cases: [(&str, &[&str]); 5] = [
        (
            "-mapper 'c exit'",
            &["the mapper", "c: it exited with a status other than 0"],
        ),
        (
            "-mapper cat -reducer 'c exit'",
            &["the reducer", "exited with a status"],
        ),
        (
            "-mapper 'c head'",
            &["in, lines 1 to", "before it had read all of stdin"],
        ),
        ("-mapper 'c panic'", &["to 10001", "src/main.rs"]),
        ("-mapper 'c endless-line' --memory 64M", &["--memory"]),
    ];
    for (flags, phrases) in cases {
        stream(&place, &format!("{flags} -output out")).fails(phrases);
        assert!(!place.path("out").exists());
    }
    let allowed = stream(
        &place,
        "-mapper 'c exit' -D stream.non.zero.exit.is.failure=false",
    );
    assert!(allowed.ok() == sorted(&place.read("in").replace('\n', "\t\n")));
    assert!(allowed.stderr.contains("giving up"));
}

#[test]
fn a_compressed_file_is_one_task_however_large() {
    let place = Place::new();
    let text = random_lines(400_000);
    place.write("in.zst", zstd::encode_all(text.as_bytes(), -10).unwrap());
    let flags = format!("-input in.zst -mapper '{} count'", wasm("command"));
    assert_eq!(stream(&place, &flags).ok(), "lines\t400000\n");
}

#[test]
fn a_reducer_with_no_input_is_still_heard() {
    assert_eq!(
        stream(&place(""), "-mapper cat -reducer 'c count'").ok(),
        "lines\t0\n"
    );
}

#[test]
fn a_preview_1_module_runs() {
    let cat = r#"(module
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1)
        (func (export "_start")
          (i32.store (i32.const 0) (i32.const 16))
          (loop $more
            (i32.store (i32.const 4) (i32.const 3))
            (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
            (br_if $more (i32.load (i32.const 4))))))"#;
    let place = place("long\tline\na\tb\n");
    place.write("m.wasm", wat::parse_str(cat).unwrap());
    assert_eq!(
        stream(&place, "-mapper m.wasm -reducer m.wasm").ok(),
        "a\tb\nlong\tline\n"
    );
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let place = place("a\n");
    place.write("map.py", "print()");
    place.write("empty.wasm", wat::parse_str("(module)").unwrap());
    let cases: [(&str, &[&str]); 18] = [
        (
            "-mapper org.apache.hadoop.mapred.lib.IdentityMapper",
            &["IdentityMapper", "Java"],
        ),
        ("-mapper cat -D mapred.cache.files=a", &["cache.files"]),
        ("-mapper cat -libjars a.jar", &["-libjars is not supported"]),
        ("-mapper cat -lazyOutput", &["-lazyOutput is not supported"]),
        ("-mapper cat -io typedbytes", &["typedbytes"]),
        (
            "-mapper cat -inputformat org.example.Xml",
            &["-inputformat org.example.Xml"],
        ),
        (
            "-mapper cat -partitioner org.example.Mine",
            &["-partitioner org.example.Mine"],
        ),
        (
            "-mapper cat -D mapred.output.value.groupfn.class=X",
            &["group.comparator.class"],
        ),
        (
            "-mapper cat -D mapred.reduce.tasks=many",
            &["mapreduce.job.reduces", "\"many\""],
        ),
        (
            "-mapper cat -D stream.num.map.output.key.fields=0",
            &["key.fields"],
        ),
        ("-mapper cat -conf in", &["-conf in"]),
        ("-mapper cat -input missing", &["missing does not exist"]),
        ("-mapper 'python3 map.py'", &["python3", "WASI commands"]),
        ("-mapper map.py", &["map.py is not WebAssembly"]),
        ("-mapper empty.wasm", &["empty.wasm is not a WASI command"]),
        ("-mapper @wordcount", &["not a WASI command", "mrwasm run"]),
        ("-mapper \"c 'words\"", &["quote"]),
        ("-reducer cat", &["--mapper"]),
    ];
    for (flags, phrases) in cases {
        stream(&place, flags).is_refused(phrases);
    }
    let options = format!("-mapper cat {COMPARATOR} -D mapred.text.key.comparator.options=-kx");
    stream(&place, &options).is_refused(&["keycomparator.options", "\"-kx\""]);
    place.run("c.wasm").is_refused(&["mrwasm streaming"]);
}
