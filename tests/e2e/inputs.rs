use std::os::unix::fs::symlink;

use crate::support::Place;

/// Copies the inputs' lines, in the order in which they are read.
fn cat(place: &Place, inputs: &str) -> String {
    place
        .run(&format!("@grep -D pattern= --input {inputs}"))
        .ok()
        .replace('\n', " ")
}

fn tree() -> Place {
    let place = Place::new();
    let names = [
        "b.txt",
        "a.txt",
        "c.log",
        "day=1/x.txt",
        "day=2/deep/y.txt",
        "_SUCCESS",
        ".a.crc",
        "_tmp/z.txt",
    ];
    names
        .iter()
        .for_each(|name| place.write(&format!("in/{name}"), name));
    place.write("in/empty.txt", "");
    place
}

#[test]
fn a_folder_is_read_in_order_with_subfolders_and_without_hidden_names() {
    let place = tree();
    symlink("nowhere", place.path("in/.broken")).unwrap();
    assert_eq!(
        cat(&place, "in"),
        "a.txt b.txt c.log day=1/x.txt day=2/deep/y.txt "
    );
}

#[test]
fn hidden_names_are_read_when_named() {
    assert_eq!(
        cat(&tree(), "in/_SUCCESS in/_tmp in/.*"),
        "_SUCCESS _tmp/z.txt .a.crc "
    );
}

#[test]
fn globs() {
    let place = tree();
    for (pattern, expected) in [
        ("in/*.txt", "a.txt b.txt "),
        ("in/[!a].*", "b.txt c.log "),
        ("in/{a,c}.???", "a.txt c.log "),
        ("*/day=*", "day=1/x.txt day=2/deep/y.txt "),
        ("in/*/x.txt", "day=1/x.txt "),
        ("in/**/*.txt", "a.txt b.txt day=1/x.txt day=2/deep/y.txt "),
        ("in/day=2/**", "day=2/deep/y.txt "),
    ] {
        assert_eq!(cat(&place, pattern), expected, "{pattern}");
    }
}

#[test]
fn a_path_that_exists_is_never_a_glob_or_a_name() {
    let place = Place::new();
    ["a1", "a[1]", "b", "b#c"]
        .iter()
        .for_each(|name| place.write(name, name));
    assert_eq!(cat(&place, "a[1] b#c"), "a[1] b#c ");
}

#[test]
fn links_are_followed_and_loops_refused() {
    let place = Place::new();
    place.write("elsewhere/a", "a");
    place.write("in/b", "b");
    symlink("../elsewhere", place.path("in/a")).unwrap();
    assert_eq!(cat(&place, "in"), "a b ");
    symlink(".", place.path("in/loop")).unwrap();
    place.run("@sort").is_refused(&["loop"]);
}

#[test]
fn stdin_and_pipes() {
    let place = Place::with_input("c\n");
    assert_eq!(place.run_on_stdin("@sort", b"b\r\na").ok(), "a\nb\n");
    assert_eq!(place.run_on_stdin("@sort", b"").ok(), "");
    let line = "mkfifo pipe; (sleep 0.1; echo a > pipe) & echo b | mrwasm run @sort --input in pipe /dev/stdin";
    assert_eq!(place.shell(line).ok(), "a\nb\nc\n");
    place.run("@sort --input .").is_refused(&["pipe is a pipe"]);
}

#[test]
fn files_as_people_save_them_count_alike_at_every_split_size() {
    let utf16: Vec<_> = "\u{FEFF}café 米\r\ncafé"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let forms = [
        "café 米\r\n\r\ncafé\r\n".as_bytes(),
        "\u{FEFF}café 米\rcafé".as_bytes(),
        &utf16,
    ];
    for content in forms {
        let place = Place::with_input(content);
        for size in 1..=content.len() {
            assert_eq!(
                place.run(&format!("@wordcount --split-size {size}")).ok(),
                "café\t2\n米\t1\n"
            );
        }
        assert_eq!(
            place.run_on_stdin("@wordcount", content).ok(),
            "café\t2\n米\t1\n"
        );
    }
}

#[test]
fn another_encoding_is_an_error_until_it_is_named() {
    let content = b"ok\n\xD0\xA1\xC3\xD7 ok\n";
    let place = Place::with_input(content);
    place
        .run("@wordcount")
        .fails(&["in, line 2 is not valid UTF-8", "--encoding"]);
    place
        .run_on_stdin("@wordcount", content)
        .fails(&["stdin, line 2"]);
    assert_eq!(
        place.run("@wordcount --encoding gbk").ok(),
        "ok\t2\n小米\t1\n"
    );
}

#[test]
fn a_mapper_of_bytes_gets_them_untouched() {
    let content = b"\xEF\xBB\xBFa\r\n\xFF\0\n";
    let place = Place::with_input(content);
    assert_eq!(place.run(r"@probe:bytes --delimiter \n").stdout, content);
    place
        .run("@probe:bytes --encoding gbk")
        .is_refused(&["takes bytes"]);
}

#[test]
fn delimiters_take_escapes() {
    let place = Place::with_input("b\0a--c");
    assert_eq!(place.run(r"@sort --delimiter \0").ok(), "a--c\nb\n");
    assert_eq!(place.run(r"@sort --delimiter -\x2d").ok(), "b\0a\nc\n");
}

#[test]
fn small_files_share_a_task_and_never_a_line() {
    let place = Place::new();
    (0..100).for_each(|number| place.write(&format!("in/{number}"), "no line feed"));
    assert_eq!(place.run("@probe:count-tasks").ok(), "100\n");
    assert_eq!(
        place.run("@probe:count-tasks --input in/1 in/2 in/3").ok(),
        "3\n"
    );
}

#[test]
fn a_record_knows_its_file_and_offset() {
    let place = Place::with_input("\u{FEFF}ab\r\nc\n\nd");
    for split in ["1", "1M"] {
        let origins = place
            .run(&format!("@probe:origins --split-size {split}"))
            .ok();
        assert_eq!(origins, "in\t0\tab\nin\t7\tc\nin\t9\t\nin\t10\td\n");
    }
}

#[test]
fn a_record_may_have_64_mib_and_no_more() {
    let line = "x".repeat(64 << 20);
    let place = Place::with_input(format!("y\n{line}\r\n"));
    assert!(place.run("@sort").ok() == format!("{line}\ny\n"));
    place.write("in", format!("y\n{line}x\n"));
    place
        .run("@sort")
        .fails(&["in, line 2", "64 MiB", "--max-record-size"]);
    place
        .run("@sort --input /dev/zero")
        .fails(&["/dev/zero, line 1", "64 MiB"]);
    assert_eq!(
        place.run("@sort --max-record-size 65M").ok().len(),
        line.len() + 4
    );
}

#[test]
fn a_glob_never_reaches_a_file_twice() {
    let place = Place::new();
    ["t", "a/f", "a/b/f"]
        .iter()
        .for_each(|name| place.write(name, name));
    for pattern in ["**", "./**", "**/*", "**/**", "{a,t,a}"] {
        assert_eq!(cat(&place, pattern), "a/b/f a/f t ", "{pattern}");
    }
}
