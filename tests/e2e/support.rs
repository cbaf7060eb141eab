//! Runs the command in a folder of its own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const MRWASM: &str = env!("CARGO_BIN_EXE_mrwasm");

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()
        .unwrap()
}

/// The path of an example's component, or of a test guest.
pub(crate) fn wasm(name: &str) -> String {
    let is_test_guest = ["command", "c-", "conformance", "probe", "raw"]
        .iter()
        .any(|it| name.starts_with(it));
    let path = match is_test_guest {
        true => root().join(format!("target/test-guests/guest-{name}.wasm")),
        false => root().join(format!("target/jobs/{name}.wasm")),
    };
    assert!(
        path.exists(),
        "{} is missing; run the tests with `make`",
        path.display()
    );
    path.display().to_string()
}

pub(crate) fn shared_home() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("home")
}

/// Polls, for what another process is about to do.
#[track_caller]
pub(crate) fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Starts a line of `sh` whose command is held to file modes and `ulimit -l`, even for root.
pub(crate) fn unprivileged() -> &'static str {
    match rustix::process::geteuid().is_root() {
        true => "setpriv --bounding-set=-dac_override,-dac_read_search,-ipc_lock",
        false => "",
    }
}

pub(crate) struct Place(TempDir, Vec<(String, String)>);

impl Place {
    pub(crate) fn new() -> Self {
        Self(
            TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
            Vec::new(),
        )
    }

    /// For every command from now on.
    pub(crate) fn set(&mut self, variable: &str, value: &str) {
        self.1.push((variable.to_string(), value.to_string()));
    }

    /// Gives the place a file cache of its own. Compiled jobs are still shared, as they are slow.
    pub(crate) fn with_own_cache(self) -> Self {
        let compiled = shared_home().join("compiled");
        fs::create_dir_all(&compiled).unwrap();
        fs::create_dir(self.path("home")).unwrap();
        std::os::unix::fs::symlink(compiled, self.path("home/compiled")).unwrap();
        self
    }

    /// A place with one file, called `in`.
    pub(crate) fn with_input(content: impl AsRef<[u8]>) -> Self {
        Self::with("in", content)
    }

    /// A place with one file.
    pub(crate) fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let place = Self::new();
        place.write(name, content);
        place
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The names in a folder, hidden ones too, sorted.
    pub(crate) fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries
            .map(|it| it.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The contents of a folder's part files, in order.
    pub(crate) fn parts(&self, folder: &str) -> Vec<String> {
        let names = self
            .list(folder)
            .into_iter()
            .filter(|name| name.starts_with("part-"));
        names
            .map(|name| self.read(&format!("{folder}/{name}")))
            .collect()
    }

    pub(crate) fn program(&self, program: &str) -> Command {
        let home = Some(self.path("home")).filter(|it| it.exists());
        let mut command = Command::new(program);
        // No test may reach a store, or use keys, that it has not named itself.
        for (name, _) in
            std::env::vars().filter(|it| it.0.starts_with("AWS_") || it.0.starts_with("HADOOP_"))
        {
            command.env_remove(name);
        }
        command
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("AWS_CONFIG_FILE", "/dev/null")
            .env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null")
            .envs(self.1.iter().cloned())
            .current_dir(self.0.path())
            .env("MRWASM_HOME", home.unwrap_or_else(shared_home))
            .env_remove("MRWASM_USER")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// `line` is split at spaces. In it, `@NAME` is that [`wasm`], and `@probe:JOB` one of its
    /// jobs.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.program(MRWASM);
        command.args(arguments(line));
        command
    }

    pub(crate) fn mrwasm(&self, line: &str) -> Ended {
        Ended::wait(self.command(line).spawn().unwrap())
    }

    pub(crate) fn mrwasm_as(&self, user: &str, line: &str) -> Ended {
        Ended::wait(self.command(line).env("MRWASM_USER", user).spawn().unwrap())
    }

    /// What `mrwasm cache LINE --json` prints.
    pub(crate) fn cache(&self, line: &str) -> Value {
        self.mrwasm(&format!("cache {line} --json")).json()
    }

    /// `mrwasm run`, with `--input in` unless `line` has an input.
    pub(crate) fn run(&self, line: &str) -> Ended {
        let input = if line.contains("--input ") {
            ""
        } else {
            " --input in"
        };
        self.mrwasm(&format!("run {line}{input}"))
    }

    pub(crate) fn run_on_stdin(&self, line: &str, input: &[u8]) -> Ended {
        let mut child = self
            .command(&format!("run {line} --input -"))
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A job that fails stops reading.
            scope.spawn(move || drop(stdin.write_all(input)));
            Ended::wait(child)
        })
    }

    /// Runs a line of `sh`, in which `mrwasm` and `@NAME` work as in [`command`](Self::command).
    pub(crate) fn shell(&self, line: &str) -> Ended {
        Ended::wait(self.start_shell(line))
    }

    pub(crate) fn start_shell(&self, line: &str) -> Child {
        let line = arguments(line)
            .join(" ")
            .replace("mrwasm ", &format!("{MRWASM} "));
        self.program("sh").args(["-c", &line]).spawn().unwrap()
    }
}

fn arguments(line: &str) -> Vec<String> {
    let expand = |word: &str| match word.strip_prefix('@').map(|it| (it, it.split_once(':'))) {
        Some((_, Some((file, job)))) => vec![wasm(file), format!("-Djob={job}")],
        Some((file, None)) => vec![wasm(file)],
        None => vec![word.to_string()],
    };
    line.split(' ')
        .filter(|word| !word.is_empty())
        .flat_map(expand)
        .collect()
}

#[must_use]
pub(crate) struct Ended {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Ended {
    pub(crate) fn wait(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        Self {
            status: output.status,
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Asserts success, and returns stdout.
    #[track_caller]
    pub(crate) fn ok(&self) -> String {
        assert!(self.status.success(), "{}: {}", self.status, self.stderr);
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Asserts that the job failed, with no results and an error that has all of `phrases`.
    #[track_caller]
    pub(crate) fn fails(&self, phrases: &[&str]) {
        self.exits(1, phrases);
    }

    /// Like [`fails`](Self::fails), for wrong use.
    #[track_caller]
    pub(crate) fn is_refused(&self, phrases: &[&str]) {
        self.exits(2, phrases);
    }

    #[track_caller]
    fn exits(&self, status: i32, phrases: &[&str]) {
        assert_eq!(self.status.code(), Some(status), "{}", self.stderr);
        assert_eq!(String::from_utf8_lossy(&self.stdout), "");
        let at = self
            .stderr
            .find("error: ")
            .unwrap_or_else(|| panic!("{}", self.stderr));
        for phrase in phrases {
            assert!(
                self.stderr[at..].contains(phrase),
                "no {phrase:?} in: {}",
                &self.stderr[at..]
            );
        }
    }
}

/// Lines of 99 random letters and digits.
pub(crate) fn random_lines(count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(count as u64);
    let character = |at| {
        if at % 100 == 99 {
            '\n'
        } else {
            random.alphanumeric()
        }
    };
    (0..100 * count).map(character).collect()
}

pub(crate) fn sorted(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// JSON Lines for the probe's `typed` jobs, as they write it: every awkward value of each kind.
pub(crate) fn awkward_rows() -> String {
    let texts = [
        "plain",
        "",
        " padded ",
        "a,b",
        "a\tb",
        "say \"hi\"",
        "two\nlines",
        "cr\rlf\r\n",
        "back\\slash",
        "\\N",
        "NULL",
        "00123",
        "=1+1",
        "é米😀",
        "'); DROP TABLE t; --",
    ];
    let floats = [0.1, -2.5e-300, 1e21, 3.0, f64::MAX, 123456.789];
    let row = |(id, text): (usize, &str)| {
        let (text, bytes) = (Value::from(text), ["AP8KDQk=", "eA=="][id % 2]);
        let (float, flag) = (Value::from(floats[id % floats.len()]), id % 3 == 0);
        let float = float.to_string().replace("e+", "e");
        format!(r#"{{"id":{id},"text":{text},"bytes":"{bytes}","float":{float},"flag":{flag}}}"#)
    };
    let nulls = |id| format!(r#"{{"id":{id},"text":null,"bytes":null,"float":null,"flag":null}}"#);
    let rows = texts.into_iter().enumerate().map(row);
    let rows = [nulls(i64::MIN)]
        .into_iter()
        .chain(rows)
        .chain([nulls(i64::MAX)]);
    rows.map(|it| it + "\n").collect()
}
