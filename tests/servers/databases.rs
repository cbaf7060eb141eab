//! PostgreSQL and MariaDB.

use std::sync::atomic::Ordering::SeqCst;

use crate::loading::{self, Database, load_pairs, names};
use crate::proxy::{Proxy, Verdict, on_nth, silent_server};
use crate::support::{Ended, Place, awkward_rows, wait_until};
use crate::{setting, unique_name};

fn lines_from(program: &str, arguments: &[&str]) -> Vec<String> {
    let client = Place::new();
    let ended = Ended::wait(client.program(program).args(arguments).spawn().unwrap());
    ended.ok().lines().map(String::from).collect()
}

fn url_of(server: &str, database: &str) -> String {
    format!("{}/{database}", setting(server).rsplit_once('/').unwrap().0)
}

struct Postgres(String);

impl Database for Postgres {
    fn new() -> Self {
        let name = unique_name();
        Self("postgres".into()).query(&format!("CREATE DATABASE {name}"));
        Self(name)
    }

    fn url(&self) -> String {
        url_of("TEST_POSTGRES", &self.0)
    }

    fn query(&self, sql: &str) -> Vec<String> {
        lines_from(
            "psql",
            &[&self.url(), "-XAtq", "--pset=null=NULL", "-c", sql],
        )
    }

    fn hex_of(column: &str) -> String {
        let bytes = match column {
            "bytes" => column.to_string(),
            _ => format!("convert_to({column}, 'UTF8')"),
        };
        format!("'0' || encode({bytes}, 'hex')")
    }
}

struct MariaDb(String);

impl Database for MariaDb {
    fn new() -> Self {
        let name = unique_name();
        Self("tests".into()).query(&format!("CREATE DATABASE {name}"));
        Self(name)
    }

    fn url(&self) -> String {
        url_of("TEST_MYSQL", &self.0)
    }

    fn query(&self, sql: &str) -> Vec<String> {
        let client = setting("TEST_MYSQL_CLIENT");
        let mut words: Vec<_> = client.split(' ').collect();
        let ansi = "--init-command=SET sql_mode = 'ANSI_QUOTES'";
        words.extend([ansi, "-NB", "-D", &self.0, "-e", sql]);
        lines_from(words[0], &words[1..])
    }

    fn hex_of(column: &str) -> String {
        format!("concat('0', lower(hex({column})))")
    }
}

/// The cases that need a network.
macro_rules! server_cases {
    ($database:ty: $($case:ident)*) => {
        loading::cases!($database);
        $(#[test]
        fn $case() {
            super::$case::<$database>();
        })*
    };
    ($database:ty) => {
        server_cases!($database:
            a_lost_commit_is_tried_again_and_counts_once
            a_kill_during_the_load_leaves_no_rows
            a_bad_login_fails_before_the_job_and_no_password_is_shown
        );
    };
}

fn a_lost_commit_is_tried_again_and_counts_once<D: Database>() {
    let is_commit = |text: &str| text.trim_end_matches('\0').ends_with("COMMIT");
    for verdict in [Verdict::Drop, Verdict::LoseAnswer] {
        let database = D::new();
        let (judge, commits) = on_nth(1, is_commit, verdict);
        load_pairs(&Proxy::new(&database.url(), judge).url, "a,1\n", "--append").ok();
        assert_eq!(
            commits.load(SeqCst),
            if verdict == Verdict::Drop { 2 } else { 1 }
        );
        assert_eq!(names(&database), ["a"]);

        let proxy = Proxy::new(&database.url(), on_nth(1, is_commit, verdict).0);
        let unsure = load_pairs(&proxy.url, "b,1\n", "--append --attempts 1");
        unsure.fails(&["may have been committed", "--job-id"]);
        let id = unsure.stderr.split_whitespace().last().unwrap();
        load_pairs(&database.url(), "b,1\n", &format!("--append --job-id {id}")).ok();
        assert_eq!(names(&database), ["a", "b"]);
    }
}

fn a_kill_during_the_load_leaves_no_rows<D: Database>() {
    let database = D::new();
    load_pairs(&database.url(), "old,1\n", "").ok();
    let (judge, seen) = on_nth(1, |it| it.contains("last"), Verdict::Swallow);
    let proxy = Proxy::new(&database.url(), judge);
    let place = Place::with(
        "a.csv",
        format!(
            "name,count\n{}{}",
            "a,1\n".repeat(50_000),
            "last,1\n".repeat(9)
        ),
    );
    let line = format!(
        "run @probe:pair -i a.csv -o {} --table t --overwrite",
        proxy.url
    );
    let mut child = place.command(&line).spawn().unwrap();
    wait_until(|| seen.load(SeqCst) > 0);
    child.kill().unwrap();
    child.wait().unwrap();
    load_pairs(&database.url(), "then,1\n", "--append").ok();
    assert_eq!(names(&database), ["old", "then"]);
}

fn a_bad_login_fails_before_the_job_and_no_password_is_shown<D: Database>() {
    let (url, password) = (D::new().url(), setting("TEST_PASSWORD"));
    let (_listener, silent) = silent_server();
    let scheme = url.split(':').next().unwrap();
    for (url, cause) in [
        (url.replace(&password, &format!("{password}x")), "tester"),
        (format!("{url}x"), "database"),
        (
            url.replace(&password, &format!("{password}/x")),
            "not a valid URL",
        ),
        (format!("{scheme}://me:{password}@{silent}/x"), "no answer"),
    ] {
        let ended = load_pairs(&url, "panic,1\n", "");
        assert!(
            !ended.status.success() && ended.stderr.contains(cause),
            "{}",
            ended.stderr
        );
        assert!(ended.stderr.contains("cannot connect") && !ended.stderr.contains(&password));
    }

    let mut place = Place::with_input("a");
    let loaded = place.run(&format!("@wordcount -o {url} --table t --report r.json"));
    loaded.ok();
    assert!(loaded.stderr.contains("127.0.0.1"));
    assert!(!(loaded.stderr + &place.read("r.json")).contains(&password));
    place.set("PGPASSWORD", &password);
    place.set("MYSQL_PWD", &password);
    let bare = url.replace(&format!(":{password}"), "");
    place.run(&format!("@wordcount -o {bare} --table u")).ok();
}

mod postgres {
    use super::*;

    server_cases!(Postgres);

    #[test]
    fn columns_of_other_types_read_the_values_as_text() {
        let database = Postgres::new();
        database.query(
            "CREATE TABLE t (id NUMERIC, text VARCHAR, bytes BYTEA, float FLOAT8, flag BOOL)",
        );
        let place = Place::with("a.jsonl", awkward_rows());
        place
            .run(&format!(
                "@probe:typed --input a.jsonl -o {} --table t",
                database.url()
            ))
            .ok();
        loading::check_awkward_rows(&database);

        database.query("CREATE SCHEMA shop; CREATE TABLE shop.days (day DATE, n INTEGER)");
        place.write("a.csv", "day,n\n2026-03-01,007\n");
        let line = format!(
            "@probe:others --input a.csv -o {} --table shop.days",
            database.url()
        );
        place.run(&line).ok();
        assert_eq!(
            database.query("SELECT day + n FROM shop.days"),
            ["2026-03-08"]
        );
        assert_eq!(
            database.query("SELECT table_name FROM shop.mrwasm_jobs"),
            ["days"]
        );
    }

    #[test]
    fn a_table_is_the_same_by_any_name_and_dates_are_never_guessed() {
        let database = Postgres::new();
        database.query("CREATE SCHEMA tester; CREATE TABLE public.t (day DATE, n INTEGER)");
        let load = |day: &str, flags: &str| {
            let place = Place::with("a.csv", format!("day,n\n{day},1\n"));
            place.run(&format!(
                "@probe:others --input a.csv -o {} --append {flags}",
                database.url()
            ))
        };
        load("2026-03-01", "--table t --job-id a").ok();
        load("2026-03-01", "--table public.t --job-id a").ok();
        load("01/03/2026", "--table t").fails(&["01/03/2026"]);
        assert_eq!(database.query("SELECT day FROM t"), ["2026-03-01"]);
    }

    #[test]
    fn a_name_that_would_be_cut_short_is_refused() {
        let place = Place::with("a.csv", format!("{}\n1\n", "é".repeat(32)));
        let line = format!(
            "@probe:others --input a.csv -o {} --table t",
            Postgres::new().url()
        );
        place.run(&line).is_refused(&["1 to 63"]);
    }
}

mod mariadb {
    use super::*;

    server_cases!(MariaDb);

    #[test]
    fn nothing_is_cut_down_and_no_table_is_used_that_cannot_undo() {
        let database = MariaDb::new();
        database.query("CREATE TABLE t (name VARCHAR(3), count TINYINT)");
        load_pairs(&database.url(), "a,1\nlonger,1\n", "").fails(&["too long"]);
        load_pairs(&database.url(), "a,1\nb,300\n", "").fails(&["Out of range"]);
        assert!(names(&database).is_empty());
        database.query("ALTER TABLE t ENGINE = MyISAM");
        load_pairs(&database.url(), "panic,1\n", "").is_refused(&["MyISAM"]);
    }
}
