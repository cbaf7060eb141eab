//! Running Python source.

use crate::support::{Ended, Place};

/// A job with these top-level statements, whose mapper yields this for each `line`.
fn job(top: &str, row: &str) -> String {
    format!(
        "from mrwasm import *\n{top}\nclass Job(Step):\n    \
         def mapper(self, line: str) -> Rows[str]:\n        yield {row}\n"
    )
}

fn run(source: &str, input: &str) -> Ended {
    let place = Place::with_input(input);
    place.write("job.py", source);
    place.run("job.py")
}

#[test]
fn an_edit_needs_no_build_and_does_not_reach_a_running_job() {
    let place = Place::with_input("a");
    place.write("job.py", job("", "line * 2"));
    assert_eq!(place.run("job.py").ok(), "aa\n");

    let mut running = place
        .command("run job.py --input - --temp-dir .")
        .spawn()
        .unwrap();
    let has_copy = |name: &String| place.path(name).join("job.py").exists();
    crate::support::wait_until(|| place.list(".").iter().any(has_copy));
    // As an editor on Windows might save it.
    place.write(
        "job.py",
        format!("\u{FEFF}{}", job("", "line * 3")).replace('\n', "\r\n"),
    );
    assert_eq!(place.run("job.py").ok(), "aaa\n");
    std::io::Write::write_all(&mut running.stdin.take().unwrap(), b"b").unwrap();
    assert_eq!(Ended::wait(running).ok(), "bb\n");
}

#[test]
fn it_has_what_it_imports_and_its_deps_and_nothing_else_also_when_packed() {
    let place = Place::with_input("a");
    let top = "import helper, os\nfrom importlib.resources import files\n\
               def late():\n    import tools.text, library\n    \
               return tools.text.X + files('library').joinpath('data').read_text()";
    let listing =
        "' '.join(sorted(os.listdir(os.path.dirname(__file__))) + os.listdir('/.mrwasm/tools'))";
    place.write(
        "p/job.py",
        job(top, &format!("helper.X + late() + {listing}")),
    );
    for (name, text) in [
        ("helper.py", "from other import X"),
        ("other.py", "X = 'é '"),
        ("tools/text.py", "X = 'tool '"),
        ("tools/notes.txt", "private"),
        ("deps/library/__init__.py", ""),
        ("deps/library/data", "données "),
        ("settings.py", "private"),
        ("notes.txt", "private"),
    ] {
        place.write(&format!("p/{name}"), text);
    }
    let expected = "é tool données .entry deps helper.py job.py other.py tools text.py\n";
    assert_eq!(place.run("p/job.py").ok(), expected);
    let built = place.mrwasm("build p/job.py --output packed.wasm");
    assert!(
        built
            .stderr
            .contains("packing deps, helper.py, job.py, other.py, tools\n")
    );
    place
        .mrwasm("build p --output in")
        .is_refused(&["in exists"]);
    std::fs::remove_dir_all(place.path("p")).unwrap();
    assert_eq!(place.run("packed.wasm").ok(), expected);
}

#[test]
fn top_level_code_runs_only_in_the_sandbox() {
    let place = Place::with_input("a");
    place.write("job.py", job("open('made', 'w')", "line"));
    place.mrwasm("build job.py").ok();
    place
        .run("job.py")
        .is_refused(&["PermissionError", "only read"]);
    assert_eq!(place.list("."), ["in", "job.py", "job.wasm"]);
}

#[test]
fn the_standard_library_imports_late_too() {
    let try_import = "import importlib, sys\n\
        def missing():\n  for name in sorted(sys.stdlib_module_names - {'antigravity', 'this'}):\n    \
        try: importlib.import_module(name)\n    \
        except ImportError: yield name";
    let missing = run(
        &job(
            try_import,
            "' '.join(it for it in missing() if it[0] != '_')",
        ),
        "a",
    )
    .ok();
    let needs_what_wasi_lacks = "bz2 ctypes curses ensurepip fcntl grp idlelib lzma mmap msvcrt nt \
        pty pwd readline resource ssl syslog termios tkinter tty turtle turtledemo winreg winsound\n";
    assert_eq!(missing, needs_what_wasi_lacks);

    let uses = [
        "__import__('datetime').datetime.strptime('2 Jan', '%d %b').month",
        "b'\\xc3\\xd7'.decode('gbk') + b'\\x80'.decode('cp1252')",
        "__import__('xml.etree.ElementTree').etree.ElementTree.fromstring('<a>b</a>').text",
        "__import__('sqlite3').connect(':memory:').execute('select 6 * 7').fetchone()[0]",
        "__import__('decimal').Decimal('0.1') * 3",
        "__import__('hashlib').sha256(b'').hexdigest()[:4]",
    ];
    assert_eq!(
        run(&job("", "str(eval(line))"), &uses.join("\n")).ok(),
        "1\n米€\nb\n42\n0.3\ne3b0\n"
    );
}

#[test]
fn an_exception_shows_the_users_own_traceback_and_the_record() {
    let ended = run(
        &job(
            "import json\ndef parse(text):\n    return json.loads(text)",
            "parse(line)",
        ),
        "\"a\"\n{\n",
    );
    ended.fails(&[
        "in, line 2, on the record \"{\"",
        "File \"job.py\", line 7, in mapper\n    yield parse(line)",
        "File \"job.py\", line 4, in parse",
        "JSONDecodeError",
    ]);
    assert!(!ended.stderr.contains("mrwasm_") && !ended.stderr.contains("--file"));
}

#[test]
fn a_wrong_value_is_shown_at_the_line_that_yields_it() {
    for (returns, row, phrase) in [
        (
            "Rows[int]",
            "1.5",
            "TypeError: the column key takes int, not float: 1.5",
        ),
        (
            "Rows[int]",
            "-2**63 - 1",
            "OverflowError: the column key takes integers of 64 bits",
        ),
        ("Rows[str]", "None", "takes str, not NoneType"),
        ("Rows[str]", "'\\ud800'", "UnicodeEncodeError"),
        ("Rows[bytes]", "'a'", "takes bytes, not str"),
        ("Rows[bool]", "1", "takes bool, not int"),
        ("Rows[float]", "'1'", "takes float, not str"),
        ("Rows[tuple[int, int]]", "1, 2, 3", "expected a tuple of 2"),
        (
            "Pairs[str, str]",
            "'ab'",
            "expected a pair of key and value, not 'ab'",
        ),
        ("Pairs[str, int]", "'a', 1, 2", "expected a pair"),
        ("Pairs[str, str]", "{'a': 1, 'b': 2}", "expected a pair"),
        ("Pairs[str, None]", "'a', 1", "expected None"),
        (
            "Rows[Origin]",
            "Swapped(1, 'a')",
            "expected the fields ('file', 'offset')",
        ),
        ("Rows[str]", "open(__file__ + '.txt')", "with --file"),
    ] {
        let source = format!(
            "from mrwasm import *; from mrwasm.context import Origin; import collections; \
             Swapped = collections.namedtuple('S', 'offset file')\n\
             class Job(Step):\n  def mapper(self, line) -> {returns}:\n    \
             if line == 'b': yield {row}"
        );
        run(&source, "a\nb\nc").fails(&[
            "line 2, on the record \"b\"",
            "\"job.py\", line 4",
            phrase,
        ]);
    }
    run(&job("", "line").replace("yield", "return"), "ab").fails(&["must yield its rows"]);
}

#[test]
fn mistakes_in_the_file_are_named_before_any_input_is_read() {
    let with = |more: &str| job("", "line") + more;
    let cases: [(String, &[&str]); 17] = [
        (
            job("def f(:", "line"),
            &["File \"job.py\", line 2", "def f(:", "SyntaxError"],
        ),
        (
            job("import absent", "line"),
            &["No module named 'absent'", "pip install --target deps"],
        ),
        (job("import ssl", "line"), &["not available in WebAssembly"]),
        ("x = 1".into(), &["no subclass of mrwasm.Step"]),
        (with("class Next(Job): pass"), &["steps = [Job, Next]"]),
        (
            with("").replace(" -> Rows[str]", ""),
            &["Job.mapper must say what it yields"],
        ),
        (
            with("").replace("[str]", "[list]"),
            &["list", "cannot be a key"],
        ),
        (
            with("    fold = ['mean']").replace("Rows[str]", "Pairs[str, int]"),
            &["sum, min, max or first"],
        ),
        (with("    columns = 'a', 'b'"), &["one name for each"]),
        (
            with("    def reduce(self, key, values): pass"),
            &["Call it reducer"],
        ),
        (with("    colums = 'a',"), &["Call it columns"]),
        (with("    fold = 'sum'"), &["needs values"]),
        (
            with("    def steps(self): pass"),
            &["steps = [First, Second]"],
        ),
        (with("    SORT_VALUES = True"), &["secondary_sort"]),
        (
            with("    def reducer_count(self): pass"),
            &["no method called reducer"],
        ),
        (
            with("    @reads('a')\n    @reads('b')\n    def both(self): pass"),
            &["reads one name"],
        ),
        (
            job(
                "import collections; P = collections.namedtuple('P', 'a')",
                "line",
            )
            .replace("[str]", "[P]"),
            &["typing.NamedTuple"],
        ),
    ];
    for (source, phrases) in cases {
        run(&source, "a").is_refused(phrases);
    }
    Place::with_input("")
        .run("absent.py")
        .is_refused(&["absent.py"]);
}

#[test]
fn a_native_dependency_is_named_and_an_optional_one_is_done_without() {
    let place = Place::with_input("a");
    place.write("deps/fast/_core.cpython-311-x86_64-linux-gnu.so", "\x7FELF");
    place.write("deps/fast/__init__.py", "from ._core import *");
    place.write("job.py", job("import fast", "line"));
    place
        .run("job.py")
        .is_refused(&["fast._core is native code", "pure Python"]);
    place.write(
        "deps/fast/__init__.py",
        "try: from . import _core\nexcept ImportError: pass",
    );
    assert_eq!(place.run("job.py").ok(), "a\n");
}

#[test]
fn state_that_was_not_declared_is_an_error_rather_than_a_varying_result() {
    let source = "from mrwasm import *\nclass Job(Step):\n  seen = 0\n  \
                  def mapper(self, line) -> Rows[int]:\n    self.seen += 1\n    yield self.seen\n";
    run(source, "a\nb").fails(&["self.seen", "mapper_init"]);
    let declared = format!("{source}  def __init__(self): self.seen = 5\n");
    assert_eq!(run(&declared, "a\nb").ok(), "6\n7\n");
}

#[test]
fn a_file_with_no_mapper_lends_its_roles() {
    let place = Place::with_input("zoo cat zoo");
    let roles = "--reducer @conformance-py --partitioner @conformance-py -D job=lend";
    place
        .run(&format!("@wordcount {roles} --reducers 2 --output out"))
        .ok();
    assert_eq!(place.parts("out"), ["zoo\t2\n", "cat\t1\n"]);
}

#[test]
fn build_finds_a_syntax_error_in_any_of_the_jobs_own_files() {
    let place = Place::with_input("a");
    place.write("p/job.py", job("def late(): import helper", "line"));
    place.write("p/helper.py", "\nx = (");
    for source in ["p", "p/job.py"] {
        place
            .mrwasm(&format!("build {source} --output job.wasm"))
            .is_refused(&["File \"helper.py\", line 2", "SyntaxError"]);
    }
    assert!(!place.path("job.wasm").exists());
}

#[test]
fn a_module_beside_the_job_comes_before_the_standard_librarys() {
    let place = Place::with_input("a");
    place.write("JOB.PY", job("import statistics", "statistics.X"));
    place.write("statistics.py", "X = 'own'");
    assert_eq!(place.run("JOB.PY").ok(), "own\n");
    place.write("statistics.py", "import csv");
    place.write("csv.py", "");
    place.run("JOB.PY").is_refused(&["csv.py", "Rename it"]);
}

#[test]
fn a_link_leads_out_of_the_folder_only_to_source() {
    let place = Place::with_input("a");
    place.write("common/text.py", "X = 'shared'");
    place.write("common/secret", "X = 'secret'");
    place.write("p/job.py", job("import helper", "helper.X"));
    let run_with = |link: &str, target: &str| {
        std::os::unix::fs::symlink(target, place.path(link)).unwrap();
        let ended = place.run("p/job.py");
        std::fs::remove_file(place.path(link)).unwrap();
        ended
    };
    assert_eq!(
        run_with("p/helper.py", "../common/text.py").ok(),
        "shared\n"
    );
    run_with("p/helper.py", "../common/secret").is_refused(&["helper.py is a link"]);
    run_with("p/deps", "../common").is_refused(&["deps is a link"]);
}

#[test]
fn annotations_and_parameters_are_read_as_python_users_write_them() {
    let source = "
from mrwasm import *
from typing import NewType
type Word = str
Count = NewType('Count', int)
class Job(Step):
  def mapper(self, line: Word) -> Pairs[Word, Count]:
    yield str(parameter('absent', default=None)), parameter('n', default=1) * 2
  def reducer(self, key, values: OnlyForMypy[int]): yield key, sum(values)";
    let place = Place::with_input("a");
    place.write("job.py", source);
    assert_eq!(place.run("job.py -D n=4").ok(), "None\t8\n");
}

#[test]
fn the_key_none_makes_one_group_and_a_later_step_needs_no_mapper() {
    let source = "
from mrwasm import *
class Count(Step):
  def mapper(self, line) -> Pairs[str, int]: yield line, 1
  def reducer(self, word, ones) -> Pairs[None, tuple[int, str]]: yield None, (sum(ones), word)
class Top(Step):
  def reducer(self, _, counts) -> Pairs[int, str]: yield max(counts)
steps = [Count, Top]";
    assert_eq!(run(source, "a\nb\nc\nb").ok(), "2\tb\n");
    let asks_origin = source.replace("max(counts)", "origin()");
    run(&asks_origin, "a").fails(&["only a mapper's record has an origin"]);
}

#[test]
fn state_in_a_class_or_a_global_lasts_for_one_task() {
    for (top, body, row) in [
        ("", "seen = []", "self.seen.append(1) or len(self.seen)"),
        ("seen = []", "", "seen.append(1) or len(seen)"),
        (
            "n = 0\ndef next():\n  global n; n += 1; return n",
            "",
            "next()",
        ),
    ] {
        let place = Place::with_input("a\nb\n");
        for copy in ["in2", "in3", "in4", "in5"] {
            place.write(copy, "a\nb\n");
        }
        place.write("job.py", job(top, &format!("str({row})\n    {body}")));
        let ended = place.run("job.py --input in in2 in3 in4 in5 --split-size 4");
        assert_eq!(ended.ok(), "1\n2\n".repeat(5), "{row}");
    }
}

#[test]
fn rows_for_an_output_that_cannot_take_them_fail_the_job() {
    let emits = job("", "self.side.emit(line) or line");
    for more in [
        "    side = Output(str)\n    def reducer(self, key, values): yield key",
        "    def __init__(self): self.side = Output(str)",
    ] {
        let place = Place::with_input("a");
        place.write("job.py", emits.clone() + more);
        let ended = place.run("job.py --output out");
        ended.fails(&["an Output must be", "\"job.py\", line 5"]);
    }
}

#[test]
fn many_or_large_rows_from_one_record_are_sent_in_pieces() {
    let source = "
from mrwasm import *
class Job(Step):
  side = Output(str)
  def mapper(self, line) -> Rows[str]:
    for _ in range(int(line)): self.side.emit('x' * 1000)
    for _ in range(100): yield 'y' * 2**20";
    let place = Place::with_input("300000");
    place.write("job.py", source);
    place.run("job.py --output out --guest-memory 400M").ok();
    assert_eq!(place.parts("out/side").concat().len(), 300_000 * 1001);
    assert_eq!(place.parts("out").concat().len(), 100 * ((1 << 20) + 1));
}
