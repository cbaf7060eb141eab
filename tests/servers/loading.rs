//! What output to any database must do.

use crate::support::{Ended, Place, awkward_rows};

/// An empty database of a test's own.
pub(crate) trait Database {
    fn new() -> Self;

    fn url(&self) -> String;

    /// Each row's first column, with null as `NULL`. Names are quoted with `"`.
    fn query(&self, sql: &str) -> Vec<String>;

    /// SQL for `0` and then a column's bytes in lower-case hex.
    fn hex_of(column: &str) -> String;
}

macro_rules! cases {
    ($database:ty) => {
        loading::cases!($database:
            every_value_arrives
            rows_are_added_or_replaced_only_when_asked
            a_failure_leaves_the_table_as_it_was
            runs_with_one_id_load_once
            overwrites_at_once_do_not_mix
            a_table_that_does_not_fit_is_refused_before_the_job
            names_stay_names
            no_other_table_is_changed
            a_fraction_is_never_rounded_to_an_integer
        );
    };
    ($database:ty: $($case:ident)*) => {$(
        #[test]
        fn $case() {
            loading::$case::<$database>();
        }
    )*};
}

pub(crate) use cases;

pub(crate) fn load_pairs(url: &str, rows: &str, flags: &str) -> Ended {
    let place = Place::with("a.csv", format!("name,count\n{rows}"));
    place.run(&format!(
        "@probe:fussy-pair --input a.csv --output {url} --table t {flags}"
    ))
}

pub(crate) fn names(database: &impl Database) -> Vec<String> {
    database.query("SELECT name FROM t ORDER BY name")
}

pub(crate) fn every_value_arrives<D: Database>() {
    let (database, place) = (D::new(), Place::with("a.jsonl", awkward_rows()));
    place
        .run(&format!(
            "@probe:typed --input a.jsonl -o {} --table t",
            database.url()
        ))
        .ok();
    check_awkward_rows(&database);
}

pub(crate) fn check_awkward_rows<D: Database>(database: &D) {
    let column = |sql: &str| database.query(&format!("SELECT {sql} FROM t ORDER BY id"));
    let expected = |name: &str, show: fn(&serde_json::Value) -> String| -> Vec<String> {
        let cell =
            |line: &str| match &serde_json::from_str::<serde_json::Value>(line).unwrap()[name] {
                serde_json::Value::Null => "NULL".to_string(),
                value => show(value),
            };
        awkward_rows().lines().map(cell).collect()
    };
    let hex = |text: &serde_json::Value| {
        let bytes = text.as_str().unwrap().bytes();
        bytes.fold("0".to_string(), |hex, byte| format!("{hex}{byte:02x}"))
    };
    assert_eq!(column("id"), expected("id", ToString::to_string));
    assert_eq!(column(&D::hex_of("\"text\"")), expected("text", hex));
    assert_eq!(
        column(&D::hex_of("bytes"))[..3],
        ["NULL", "000ff0a0d09", "078"]
    );
    let floats = column("\"float\"").into_iter();
    let floats: Vec<_> = floats
        .map(|it| it.parse::<f64>().map_or(it, |it| it.to_string()))
        .collect();
    assert_eq!(
        floats,
        expected("float", |it| it.as_f64().unwrap().to_string())
    );
    let flags = column("CASE WHEN flag THEN 'true' WHEN NOT flag THEN 'false' END");
    assert_eq!(flags, expected("flag", ToString::to_string));
}

pub(crate) fn rows_are_added_or_replaced_only_when_asked<D: Database>() {
    let database = D::new();
    let load = |rows, flags| load_pairs(&database.url(), rows, flags);
    load("", "").ok();
    load("a,1\n", "").ok();
    load("panic,1\n", "").is_refused(&["has rows already", "--append", "--overwrite"]);
    load("b,1\n", "--append").ok();
    assert_eq!(names(&database), ["a", "b"]);
    load("c,1\n", "--overwrite").ok();
    assert_eq!(names(&database), ["c"]);
}

pub(crate) fn a_failure_leaves_the_table_as_it_was<D: Database>() {
    let database = D::new();
    database.query("CREATE TABLE t (name VARCHAR(20) PRIMARY KEY, count INTEGER)");
    let load = |rows: &str, flags| load_pairs(&database.url(), rows, flags);
    load("old,1\n", "").ok();
    let many: String = (0..30_000).map(|it| format!("row{it},1\n")).collect();
    for flags in ["--append --job-id again", "--overwrite --job-id again"] {
        load(&format!("{many}error,1\n"), flags).fails(&["told to"]);
        load(&format!("{many}row0,2\n"), flags).fails(&["table t"]);
        assert_eq!(names(&database), ["old"]);
    }
    load(&many, "--append --job-id again").ok();
    assert_eq!(database.query("SELECT count(*) FROM t"), ["30001"]);
}

pub(crate) fn runs_with_one_id_load_once<D: Database>() {
    let database = D::new();
    let url = database.url();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| load_pairs(&url, "a,1\n", "--append --job-id monday").ok());
        }
    });
    let late = load_pairs(&url, "panic,1\n", "--job-id monday");
    late.ok();
    assert!(late.stderr.contains("nothing was added"), "{}", late.stderr);
    load_pairs(&url, "b,1\n", "--append --job-id tuesday").ok();
    assert_eq!(names(&database), ["a", "b"]);
    assert_eq!(
        database.query("SELECT job_id FROM mrwasm_jobs ORDER BY 1"),
        ["monday", "tuesday"]
    );
}

pub(crate) fn overwrites_at_once_do_not_mix<D: Database>() {
    let database = D::new();
    let url = &database.url();
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            let rows = format!("{name},1\n").repeat(20_000);
            scope.spawn(move || load_pairs(url, &rows, "--overwrite").ok());
        }
    });
    assert_eq!(
        database.query("SELECT count(*) FROM t GROUP BY name"),
        ["20000"]
    );
}

pub(crate) fn a_table_that_does_not_fit_is_refused_before_the_job<D: Database>() {
    let database = D::new();
    let load_into = |columns: &str, rows| {
        database.query("DROP TABLE IF EXISTS t");
        database.query(&format!("CREATE TABLE t ({columns})"));
        load_pairs(&database.url(), rows, "")
    };
    load_into("name TEXT, total INTEGER", "panic,1").is_refused(&["no column", "count: int"]);
    load_into("name INTEGER, count INTEGER", "panic,1").is_refused(&["name: text", "does not fit"]);
    load_into("name TEXT, count INTEGER, more TEXT NOT NULL", "panic,1").is_refused(&["\"more\""]);
    load_into(
        "more INTEGER DEFAULT 7 NOT NULL, \"COUNT\" NUMERIC, name VARCHAR(9)",
        "a,1",
    )
    .ok();
    assert_eq!(
        database.query("SELECT more FROM t WHERE \"COUNT\" = 1"),
        ["7"]
    );
}

pub(crate) fn names_stay_names<D: Database>() {
    let database = D::new();
    let place = Place::with("a.csv", "\"a\"\"b`c\",select,?$1\n00123,x,y\n");
    let line = format!(
        "@probe:others --input a.csv -o {} --table x\";`--'",
        database.url()
    );
    place.run(&line).ok();
    place.run(&format!("{line} --append")).ok();
    let rows = database.query("SELECT \"a\"\"b`c\" FROM \"x\"\";`--'\"");
    assert_eq!(rows, ["00123", "00123"]);
}

pub(crate) fn no_other_table_is_changed<D: Database>() {
    let database = D::new();
    let link = "FOREIGN KEY (name) REFERENCES t (name) ON DELETE CASCADE";
    database.query("CREATE TABLE t (name VARCHAR(9) PRIMARY KEY, count INTEGER)");
    database.query(&format!("CREATE TABLE orders (name VARCHAR(9), {link})"));
    load_pairs(&database.url(), "a,1", "").ok();
    load_pairs(&database.url(), "panic,1", "--overwrite").is_refused(&["orders", "ON DELETE"]);
    database.query("DROP TABLE orders");
    database.query("ALTER TABLE t RENAME TO u");
    database.query("CREATE VIEW t AS SELECT * FROM u");
    load_pairs(&database.url(), "panic,1", "--overwrite").is_refused(&["a view"]);
}

pub(crate) fn a_fraction_is_never_rounded_to_an_integer<D: Database>() {
    let database = D::new();
    database.query("CREATE TABLE t (name TEXT, n INTEGER)");
    let load = |rows| {
        let place = Place::with("a.csv", format!("name,n\n{rows}"));
        place.run(&format!(
            "@probe:others --input a.csv -o {} --table t",
            database.url()
        ))
    };
    load("a,1.5").fails(&["1.5"]);
    load("a,-07").ok();
    assert_eq!(database.query("SELECT n FROM t"), ["-7"]);
}
