//! Follows docs/tutorial.md: saves its Rust, runs its commands, and expects its output.

use std::path::Path;

use crate::support::{Ended, MRWASM, Place, root};

#[test]
fn the_tutorial_works_as_written() {
    let tutorial = std::fs::read_to_string(root().join("docs/tutorial.md")).unwrap();
    let (mut script, mut expected) = (String::from("set -e\n"), String::new());
    for block in tutorial.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => script += commands,
            ("rust", source) => script += &format!("cat > src/lib.rs <<'END'\n{source}END\n"),
            ("text", output) => expected += output,
            (other, _) => panic!("the tutorial has a block of {other}"),
        }
    }
    // The same versions as the workspace, which are already downloaded.
    let script = script.replacen("mrwasm build", "cp \"$LOCK\" .\nmrwasm build", 1);

    // Outside the checkout, as a user's would be.
    let folder = tempfile::tempdir().unwrap();
    let binaries = Path::new(MRWASM).parent().unwrap().display();
    let mut shell = Place::new().program("sh");
    shell
        .args(["-c", &script])
        .current_dir(&folder)
        .env("LOCK", root().join("Cargo.lock"))
        .env(
            "PATH",
            format!("{binaries}:{}", std::env::var("PATH").unwrap()),
        )
        .env("CARGO_NET_OFFLINE", "true")
        .env_remove("CARGO_TARGET_DIR");
    assert_eq!(Ended::wait(shell.spawn().unwrap()).ok(), expected);
}
