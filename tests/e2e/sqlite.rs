//! Output to SQLite. tests/servers runs the same cases on PostgreSQL and MariaDB.

#[path = "../servers/loading.rs"]
mod loading;

use loading::Database;
use rusqlite::types::ValueRef;

use crate::support::{Place, wasm};

struct Sqlite(Place);

impl Database for Sqlite {
    fn new() -> Self {
        Self(Place::new())
    }

    fn url(&self) -> String {
        format!("sqlite://{}", self.0.path("a.db").display())
    }

    fn query(&self, sql: &str) -> Vec<String> {
        let connection = rusqlite::Connection::open(self.0.path("a.db")).unwrap();
        let mut statement = connection.prepare(sql).unwrap();
        let rows = statement.query_map((), |row| {
            Ok(match row.get_ref(0)? {
                ValueRef::Null => "NULL".to_string(),
                ValueRef::Integer(int) => int.to_string(),
                ValueRef::Real(float) => format!("{float:?}"),
                other => other.as_str()?.to_string(),
            })
        });
        rows.unwrap().map(Result::unwrap).collect()
    }

    fn hex_of(column: &str) -> String {
        format!("iif({column} IS NULL, NULL, '0' || lower(hex({column})))")
    }
}

loading::cases!(Sqlite);

#[test]
fn a_pipeline_loads_its_tables_only_once_every_job_has_succeeded() {
    let database = Sqlite::new();
    let place = &database.0;
    let job = |name, kind, input| {
        format!(
            "[jobs.{name}]\njob = '{}'\nparameters = {{ job = '{kind}' }}\ninputs = ['{input}']\n\
             output = 'sqlite://../a.db'\ntable = '{name}'\n",
            wasm("probe")
        )
    };
    let jobs = job("one", "pair", "a") + &job("two", "fussy-pair", "one");
    place.write("sub/p.toml", format!("[inputs]\na = 'a.csv'\n{jobs}"));
    place.write("sub/a.csv", "name,count\nerror,1\n");
    place.mrwasm("pipeline sub/p.toml").fails(&["told to"]);
    assert_eq!(
        database.query("SELECT name FROM sqlite_schema WHERE type = 'table'"),
        ["mrwasm_jobs"]
    );
    place.write("sub/a.csv", "name,count\nmill,1\n");
    for _ in 0..2 {
        place.mrwasm("pipeline sub/p.toml --job-id monday").ok();
    }
    assert_eq!(
        database.query("SELECT name FROM one UNION ALL SELECT name FROM two"),
        ["mill", "mill"]
    );
    place.write(
        "sub/p.toml",
        place
            .read("sub/p.toml")
            .replace("table = 'two'", "table = 'one'"),
    );
    place
        .mrwasm("pipeline sub/p.toml --overwrite")
        .is_refused(&["load one table", "append"]);
}

#[test]
fn what_it_cannot_do_is_said() {
    let place = Place::with("a.jsonl", r#"{"id":1,"float":"NaN"}"#);
    let run = |flags| place.run(&format!("@probe:typed --input a.jsonl --output {flags}"));
    run("sqlite://a.db --table t").fails(&["NaN", "cannot store"]);
    run("sqlite://a.db").is_refused(&["--table"]);
    run("sqlite://a.db --table t --compress gzip").is_refused(&["--compress"]);
    run("sqlite://a.db --table t --append --overwrite").is_refused(&["not both"]);
    run("sqlite://no/a.db --table t").is_refused(&["no/a.db", "cannot connect"]);
    run("sqlite://a.jsonl --table t").is_refused(&["not a database"]);
    run("sqlite://a.db?mode=ro --table t").is_refused(&["no parameters"]);
    for url in [
        "sqlite:a.db",
        "postgres:/me:secret@db/x",
        "jdbc:mysql://me:secret@db/x",
    ] {
        let ended = place.run(&format!("@probe:typed --input a.jsonl -o {url} --table t"));
        ended.is_refused(&["must start with"]);
        assert!(!ended.stderr.contains("secret"));
    }
    assert_eq!(place.read("a.jsonl"), r#"{"id":1,"float":"NaN"}"#);
}

#[test]
fn text_never_goes_where_it_would_become_a_number() {
    let database = Sqlite::new();
    database.query("CREATE TABLE t (name STRING, count INTEGER)");
    loading::load_pairs(&database.url(), "00123,1", "").is_refused(&["does not fit"]);
}
