//! What `mrwasm new` and `mrwasm build` do before any toolchain runs. The tutorial builds in Rust,
//! and tests/languages in the other languages.

use crate::support::{Ended, Place};

#[test]
fn a_missing_toolchain_is_named_with_how_to_get_it() {
    let place = Place::new().with_own_cache();
    for (language, phrase) in [
        ("rust", "https://rustup.rs"),
        ("python", "python3-venv"),
        ("js", "https://nodejs.org"),
        ("c", "apt install clang-19"),
        ("go", "https://go.dev/dl"),
    ] {
        place
            .mrwasm(&format!("new in-{language} --lang {language}"))
            .ok();
        let mut build = place.command(&format!("build in-{language}"));
        build.env("PATH", "").env_remove("WASI_SDK_PATH");
        Ended::wait(build.spawn().unwrap()).is_refused(&[phrase]);
    }
}

#[test]
fn nothing_of_the_users_is_replaced() {
    let place = Place::new();
    place.write("mine/job.py", "mine");
    place
        .mrwasm("new mine --lang python")
        .is_refused(&["mine already exists"]);
    assert_eq!(place.read("mine/job.py"), "mine");
    for name in ["1st", "a.b", "mrwasm"] {
        place.mrwasm(&format!("new {name}")).is_refused(&[name]);
    }
    place
        .mrwasm("build")
        .is_refused(&["not a project", "job.py", "Cargo.toml"]);
    place.mrwasm("build missing").is_refused(&["missing"]);
    assert_eq!(place.list("."), ["mine"]);
}

#[test]
fn files_packed_in_a_job_cannot_leave_their_folder() {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..10].copy_from_slice(b"../escaped");
    header.set_size(0);
    header.set_cksum();
    let archive: String = header
        .as_bytes()
        .iter()
        .map(|it| format!("\\{it:02x}"))
        .collect();
    let component = format!(r#"(component (@custom "mrwasm:files" "{archive}"))"#);
    let place = Place::with_input("");
    place.write("job.wasm", wat::parse_str(component).unwrap());
    place
        .run("job.wasm --temp-dir .")
        .is_refused(&["job.wasm", "../escaped"]);
    assert_eq!(place.list("."), ["in", "job.wasm"]);
}
