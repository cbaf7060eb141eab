//! What `mrwasm fs` must do in any store, beneath a `root` that does not exist yet.

use crate::support::{Ended, Place, random_lines};

fn fs(place: &Place, root: &str, line: &str) -> Ended {
    place.mrwasm(&format!("fs {}", line.replace("ROOT", root)))
}

/// Each file's path beneath `root`, and its size.
pub(crate) fn files(place: &Place, root: &str) -> Vec<(String, u64)> {
    let listed = fs(place, root, "ls -R ROOT --json").json();
    let files = listed
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["is_folder"] == false);
    let name = |path: &str| {
        path.split_once(root.trim_start_matches("file://"))
            .unwrap()
            .1[1..]
            .to_string()
    };
    files
        .map(|it| {
            (
                name(it["path"].as_str().unwrap()),
                it["bytes"].as_u64().unwrap(),
            )
        })
        .collect()
}

pub(crate) fn names(place: &Place, root: &str) -> Vec<String> {
    files(place, root).into_iter().map(|it| it.0).collect()
}

pub(crate) fn every_command_works(place: &Place, root: &str) {
    let fs = |line| fs(place, root, line);
    let large = random_lines(110_000);
    place.write("up/large", &large);
    place.write("up/sub/é %41#?+.txt", "odd\n");
    place.write("up/_hidden", "");
    fs("put up ROOT/a").ok();
    let expected = [
        ("a/_hidden", 0),
        ("a/large", 11_000_000),
        ("a/sub/é %41#?+.txt", 4),
    ];
    assert_eq!(
        files(place, root),
        expected.map(|it| (it.0.to_string(), it.1))
    );
    assert!(
        fs("ls ROOT/a")
            .ok()
            .lines()
            .any(|it| it.starts_with("folder") && it.ends_with("a/sub"))
    );
    assert_eq!(fs("du -s ROOT/a --json").json()[0]["bytes"], 11_000_004);
    assert_eq!(fs("du ROOT/a --json").json()[2]["bytes"], 4);
    assert_eq!(
        fs("cat ROOT/*/s?b/*.{txt,md} ROOT/**/*.txt").ok(),
        "odd\nodd\n"
    );
    assert!(fs("cat ROOT/a").ok() == format!("{large}odd\n"));

    fs("mkdir ROOT/b/c").ok();
    fs("cp ROOT/a/sub ROOT/b/c").ok();
    fs("mv ROOT/a/large ROOT/b/").ok();
    fs("get ROOT/b down").ok();
    assert!(place.read("down/large") == large);
    assert_eq!(place.read("down/c/sub/é %41#?+.txt"), "odd\n");
    fs("mv ROOT/b moved").ok();
    assert_eq!(place.list("moved"), ["c", "large"]);
    fs("rm -r ROOT/a/sub").ok();
    assert_eq!(names(place, root), ["a/_hidden"]);

    place
        .shell(&format!("echo piped | gzip | mrwasm fs put - {root}/p.gz"))
        .ok();
    assert_eq!(fs("text ROOT/p.gz").ok(), "piped\n");
    place.write("in", "b a c a\n");
    let flags = "--reducers 4 --output-format csv --compress lz4";
    place
        .run(&format!("@wordcount --output {root}/out {flags}"))
        .ok();
    fs("getmerge ROOT/out all.csv").ok();
    assert_eq!(place.read("all.csv"), "word,count\na,2\nb,1\nc,1\n");
}

pub(crate) fn nothing_is_lost_to_a_slip(place: &Place, root: &str) {
    let fs = |line| fs(place, root, line);
    place.write("up/a/x", "one");
    place.write("up/b/x", "two");
    fs("put up ROOT").ok();
    fs("cp ROOT/a/x ROOT/b").is_refused(&["already exists", "-f"]);
    fs("mv -f ROOT/a/x ROOT/a").is_refused(&["or is inside it"]);
    fs("mv ROOT/a ROOT/a/inner").is_refused(&["or is inside it"]);
    fs("mv -f ROOT/a ROOT/b/x").is_refused(&["already exists"]);
    fs("mv ROOT/*/x ROOT/c").is_refused(&["two of them"]);
    fs("rm ROOT/a/x ROOT/b").is_refused(&["-r"]);
    fs("rm ROOT/a/x ROOT/missing").fails(&["nothing at"]);
    assert_eq!(names(place, root), ["a/x", "b/x"]);
    assert_eq!(fs("cat ROOT").ok(), "onetwo");
    fs("mv -f ROOT/a/x ROOT/b").ok();
    assert_eq!(fs("cat ROOT").ok(), "one");
}
