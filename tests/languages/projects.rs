//! `mrwasm new` and `mrwasm build`, from the release's tarball and outside the checkout.

use std::fs;

use crate::support::{Ended, Place, root, shared_home};

const COUNTS: &str = "brown\t1\ndog\t1\nfox\t1\njumps\t1\nlazy\t1\nover\t1\nquick\t1\nthe\t2\n";

struct Installation(tempfile::TempDir);

impl Installation {
    fn new() -> Self {
        let installation = Self(tempfile::tempdir().unwrap());
        let unpack = format!(
            "tar --strip-components 1 -xzf {}/target/dist/*.tar.gz",
            root().display()
        );
        installation.shell(&unpack).ok();
        installation
    }

    fn shell(&self, line: &str) -> Ended {
        let mut shell = Place::new().program("sh");
        shell.args(["-c", &format!("set -e; PATH=$PWD/bin:$PATH; {line}")]);
        Ended::wait(
            shell
                .current_dir(&self.0)
                .env_remove("CARGO_TARGET_DIR")
                .spawn()
                .unwrap(),
        )
    }
}

#[test]
fn a_new_project_builds_and_runs_and_a_syntax_error_is_its_compilers_to_explain() {
    let installation = Installation::new();
    for (language, source, complaint) in [
        ("c", "job.c", "job.c:19:"),
        ("go", "main.go", "main.go:16:"),
        ("js", "job.js", "job.js:10:"),
        ("rust", "src/lib.rs", "src/lib.rs:18:"),
    ] {
        let name = format!("my-{language}");
        let line = format!(
            "mrwasm new {name} --lang {language}; cd {name}; \
             mrwasm build & mrwasm build; wait $!; \
             mrwasm run {name}.wasm --input input"
        );
        assert_eq!(installation.shell(&line).ok(), COUNTS);

        let built = || fs::read(installation.0.path().join(format!("{name}/{name}.wasm"))).unwrap();
        let before = built();
        let broken =
            installation.shell(&format!("echo ')' >> {name}/{source}; mrwasm build {name}"));
        broken.fails(&["failed"]);
        assert!(broken.stderr.contains(complaint), "{}", broken.stderr);
        assert!(built() == before);
    }
}

#[test]
fn the_release_runs_and_builds_python_with_no_python_installed() {
    let installation = Installation::new();
    let compiled = shared_home().join("compiled");
    let line = format!(
        "mkdir home; ln -s {} home; export MRWASM_HOME=$PWD/home PATH=$PWD/bin; \
         mrwasm new p --lang python; cd p; mrwasm run job.py --input input; \
         mrwasm build; mrwasm run p.wasm --input input",
        compiled.display()
    );
    assert_eq!(installation.shell(&line).ok(), COUNTS.repeat(2));
}

#[test]
fn a_python_job_can_be_unit_tested_outside_the_sandbox() {
    let test = "from job import *; print(list(WordCount().mapper('a b')))";
    let line = format!(
        "mrwasm new p --lang python; cd p; PYTHONPATH=.mrwasm/python python3 -c \"{test}\""
    );
    assert_eq!(
        Installation::new().shell(&line).ok(),
        "[('a', 1), ('b', 1)]\n"
    );
}

#[test]
fn a_javascript_mapper_that_returns_its_rows_is_told_to_emit_them() {
    let installation = Installation::new();
    let job = "import { map, text } from 'mrwasm';
        const mappers = {
          returns: (line) => [line],
          *yields(line) { yield line; },
          emits: (line, emit) => [line].map((it) => emit(it)),
        };
        export default map({ key: { line: text } }, (line, emit) => mappers[line](line, emit));";
    installation.shell("mrwasm new j --lang js").ok();
    fs::write(installation.0.path().join("j/job.js"), job).unwrap();
    installation.shell("mrwasm build j").ok();
    let run = |line| installation.shell(&format!("echo {line} | mrwasm run j/j.wasm --input -"));
    run("returns").fails(&["pass each to emit"]);
    run("yields").fails(&["pass each to emit"]);
    assert_eq!(run("emits").ok(), "emits\n");
}
