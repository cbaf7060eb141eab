//! What is checked before a job, and the transaction that follows it.

use std::pin::pin;
use std::time::Duration;

use mrwasm_model::{Batch, Cancel, DatabaseUrl, Error, ErrorKind, IoContext, OutputSpec, Result};

use crate::connection::Connection;
use crate::table::{Column, TableName, definition};

const JOBS_TABLE: &str = "mrwasm_jobs";
const JOBS_COLUMNS: &str = "job_id VARCHAR(200) NOT NULL, table_name VARCHAR(200) NOT NULL, \
                            loaded_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, \
                            PRIMARY KEY (job_id, table_name)";
const MAX_JOB_ID_BYTES: usize = 200;
const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
const COMMIT_TIMEOUT: Duration = Duration::from_secs(600);
const FIRST_PAUSE: Duration = Duration::from_secs(1);

pub struct Load {
    url: DatabaseUrl,
    table: TableName,
    columns: Vec<Column>,
    existing_rows: ExistingRows,
    job_id: String,
    cancel: Cancel,
}

#[derive(Clone, Copy, PartialEq)]
enum ExistingRows {
    Refuse,
    Keep,
    Replace,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    /// The rows are wanted, or have now been loaded.
    New,
    /// A run with this job's id has loaded the table already.
    Repeat,
}

impl Load {
    pub fn new(
        url: &DatabaseUrl,
        spec: &OutputSpec,
        columns: Vec<Column>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let unnamed = || Error::usage("a database output needs --table NAME.");
        let table = TableName::parse(spec.table.name.as_ref().ok_or_else(unnamed)?);
        let random_id = || format!("{:032x}", fastrand::u128(..));
        let job_id = spec.table.job_id.clone().unwrap_or_else(random_id);
        let existing_rows = match (spec.table.append, spec.overwrite) {
            (true, true) => return Err(Error::usage("give --append or --overwrite, not both.")),
            (true, false) => ExistingRows::Keep,
            (false, true) => ExistingRows::Replace,
            (false, false) => ExistingRows::Refuse,
        };
        if !(1..=MAX_JOB_ID_BYTES).contains(&job_id.len()) {
            return Err(Error::usage(format!(
                "--job-id has 1 to {MAX_JOB_ID_BYTES} bytes."
            )));
        }
        if table.name.eq_ignore_ascii_case(JOBS_TABLE) {
            return Err(Error::usage(format!(
                "{JOBS_TABLE} records loads. Choose another --table."
            )));
        }
        Ok(Self {
            url: url.clone(),
            table,
            columns,
            existing_rows,
            job_id,
            cancel: cancel.clone(),
        })
    }

    /// As in "postgres://db/shop, table totals".
    pub fn shown(&self) -> String {
        format!("{}, table {}", self.url, self.table.name)
    }

    /// Finds the table, and whatever would stop the load that can be known without the rows. It
    /// must come before `run`.
    pub fn check(&mut self) -> Result<Outcome> {
        let resolved =
            self.connected(async |it| self.until_cancelled(self.table.resolve(it)).await);
        let checked = resolved.and_then(|table| {
            self.table = table;
            self.connected(async |it| self.until_cancelled(self.inspect(it)).await)
        });
        checked.map_err(|error| match error.kind() {
            ErrorKind::Failed => error.with_kind(ErrorKind::Usage),
            _ => error,
        })
    }

    /// `read` gives the rows from their start, for each attempt.
    pub fn run<I>(&self, attempts: u32, read: impl Fn() -> I) -> Result<Outcome>
    where
        I: Iterator<Item = Result<Batch>>,
    {
        let (mut attempt, mut may_have_committed) = (1, false);
        loop {
            let outcome = self.connected(async |connection| {
                self.publish(connection, read(), &mut may_have_committed)
                    .await
            });
            match outcome {
                Ok(_) if may_have_committed => return Ok(Outcome::New),
                Err(error) if error.kind() == ErrorKind::Transient && attempt < attempts => {
                    std::thread::sleep(FIRST_PAUSE * attempt);
                    attempt += 1;
                }
                Err(error) if may_have_committed => {
                    return Err(Error::failed(format!(
                        "{error}. The rows may have been committed. To finish without \
                         duplicates, run again with --job-id {}",
                        self.job_id
                    )));
                }
                outcome => return outcome,
            }
        }
    }

    fn connected<T>(&self, work: impl AsyncFnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let outcome = runtime.cannot(|| "connect".to_string())?.block_on(async {
            let mut connection = self.until_cancelled(Connection::open(&self.url)).await?;
            let outcome = work(&mut connection).await;
            let _ = tokio::time::timeout(FIRST_PAUSE, connection.close()).await;
            outcome
        });
        outcome.map_err(|error| error.at(self.shown()))
    }

    async fn until_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = pin!(work);
        loop {
            self.cancel.check()?;
            if let Ok(outcome) = tokio::time::timeout(CANCEL_CHECK_INTERVAL, &mut work).await {
                return outcome;
            }
        }
    }

    async fn inspect(&self, connection: &mut Connection) -> Result<Outcome> {
        let (dialect, jobs) = (connection.dialect(), self.table.sibling(JOBS_TABLE));
        let existing = self.table.columns(connection).await?;
        // Another job may be making it too.
        if jobs.columns(connection).await?.is_empty()
            && let Err(error) = jobs.create(connection, JOBS_COLUMNS).await
            && jobs.columns(connection).await?.is_empty()
        {
            return Err(error.at(format_args!("cannot make the table {JOBS_TABLE}")));
        }
        let query = format!(
            "SELECT 'done' FROM {} WHERE job_id = {} AND table_name = {}",
            jobs.quoted(dialect),
            dialect.placeholder(1),
            dialect.placeholder(2)
        );
        if !connection.select(&query, &self.job_key()).await?.is_empty() {
            return Ok(Outcome::Repeat);
        }
        if existing.is_empty() {
            return definition(&self.columns, dialect).and(Ok(Outcome::New));
        }
        // Planning an insert checks the right to make one.
        let target = self.table.target(connection, &self.columns).await?;
        let nulls = vec!["NULL"; self.columns.len()].join(", ");
        let plan = format!("EXPLAIN INSERT INTO {} VALUES ({nulls})", target.sql);
        connection.execute(&plan).await?;
        if self.existing_rows == ExistingRows::Replace {
            self.table.check_no_dependents(connection).await?;
            let plan = format!("EXPLAIN DELETE FROM {}", self.table.quoted(dialect));
            connection.execute(&plan).await?;
        }
        self.refuse_rows(connection).await.and(Ok(Outcome::New))
    }

    fn job_key(&self) -> [&str; 2] {
        [&self.job_id, &self.table.name]
    }

    async fn refuse_rows(&self, connection: &mut Connection) -> Result<()> {
        let table = self.table.quoted(connection.dialect());
        let query = format!("SELECT 'row' FROM {table} LIMIT 1");
        if self.existing_rows != ExistingRows::Refuse
            || connection.select(&query, &[]).await?.is_empty()
        {
            return Ok(());
        }
        Err(Error::failed(
            "it has rows already. Pass --append to add to them, or --overwrite to replace them.",
        ))
    }

    async fn publish(
        &self,
        connection: &mut Connection,
        batches: impl Iterator<Item = Result<Batch>>,
        may_have_committed: &mut bool,
    ) -> Result<Outcome> {
        if self.until_cancelled(self.fill(connection, batches)).await? == Outcome::Repeat {
            return Ok(Outcome::Repeat);
        }
        let answer = tokio::time::timeout(COMMIT_TIMEOUT, connection.execute("COMMIT")).await;
        let silence = Error::new(ErrorKind::Transient, "no answer to the commit");
        let committed = answer.unwrap_or(Err(silence));
        *may_have_committed |= matches!(&committed, Err(it) if it.kind() == ErrorKind::Transient);
        committed.and(Ok(Outcome::New))
    }

    /// Starts the transaction, with the table made and, if need be, locked.
    async fn begin(&self, connection: &mut Connection) -> Result<()> {
        let dialect = connection.dialect();
        let was_missing = self.table.columns(connection).await?.is_empty();
        if dialect.can_undo_create() {
            connection.execute(dialect.begin()).await?;
        }
        if was_missing || self.existing_rows != ExistingRows::Keep {
            self.table.lock(connection).await?;
        }
        if was_missing && self.table.columns(connection).await?.is_empty() {
            let columns = definition(&self.columns, dialect)?;
            self.table.create(connection, &columns).await?;
        }
        if !dialect.can_undo_create() {
            connection.execute(dialect.begin()).await?;
        }
        Ok(())
    }

    /// Leaves the transaction open.
    async fn fill(
        &self,
        connection: &mut Connection,
        batches: impl Iterator<Item = Result<Batch>>,
    ) -> Result<Outcome> {
        let dialect = connection.dialect();
        let table = self.table.quoted(dialect);
        self.begin(connection).await?;
        // First, since it waits for any other transaction with this id to end.
        let record = format!(
            "INSERT INTO {} (job_id, table_name) VALUES ({}, {})",
            self.table.sibling(JOBS_TABLE).quoted(dialect),
            dialect.placeholder(1),
            dialect.placeholder(2)
        );
        if !connection.insert_new(&record, &self.job_key()).await? {
            return Ok(Outcome::Repeat);
        }
        self.refuse_rows(connection).await?;
        if self.existing_rows == ExistingRows::Replace {
            self.table.check_no_dependents(connection).await?;
            connection.execute(&format!("DELETE FROM {table}")).await?;
        }
        let target = self.table.target(connection, &self.columns).await?;
        let batches = batches.map(|batch| self.cancel.check().and(batch));
        connection.load(&target, batches).await?;
        Ok(Outcome::New)
    }
}
