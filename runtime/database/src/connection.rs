//! One connection to any of the three.

use std::str::FromStr;
use std::time::Duration;

use mrwasm_model::{Batch, DatabaseUrl, Error, ErrorKind, Field, Kind, Result, Value};
use sqlx::mysql::MySqlConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection as _, MySqlConnection, PgConnection, Row,
    SqliteConnection,
};

use crate::copy;
use crate::dialect::Dialect;
use crate::table::Target;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);
const SQLITE_LOCK_TIMEOUT: Duration = Duration::from_secs(60);
/// SQLite allows 32,766 in a statement.
const MAX_BOUND_VALUES: usize = 16_384;
const MAX_ROWS_IN_A_STATEMENT: usize = 1024;

/// The statements that it is given hold no text of a user's but quoted names.
pub(crate) enum Connection {
    Postgres(Box<PgConnection>),
    MySql(MySqlConnection),
    Sqlite(SqliteConnection),
}

/// The driver's types differ for each, although the code is the same.
macro_rules! on_any {
    ($self:expr, $connection:ident => $work:expr) => {
        match $self {
            Connection::Postgres(boxed) => {
                let $connection = &mut **boxed;
                $work
            }
            Connection::MySql($connection) => $work,
            Connection::Sqlite($connection) => $work,
        }
    };
}

impl Connection {
    pub(crate) async fn open(url: &DatabaseUrl) -> Result<Self> {
        url.check()?;
        let silence = || {
            Error::new(
                ErrorKind::Transient,
                format!("no answer in {CONNECT_TIMEOUT:?}"),
            )
        };
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, Self::connect(url)).await;
        let connected = connected.map_or_else(|_| Err(silence()), |it| it.map_err(explain));
        connected.map_err(|error| error.at("cannot connect"))
    }

    async fn connect(url: &DatabaseUrl) -> sqlx::Result<Self> {
        if let Some(path) = url.file() {
            let options = SqliteConnectOptions::new().filename(std::path::absolute(path)?);
            let options = options
                .create_if_missing(true)
                .busy_timeout(SQLITE_LOCK_TIMEOUT);
            return Ok(Self::Sqlite(options.connect().await?));
        }
        if url.with_secrets().starts_with("postgres") {
            return Ok(Self::Postgres(
                PgConnection::connect(url.with_secrets()).await?.into(),
            ));
        }
        let mut options = MySqlConnectOptions::from_str(url.with_secrets())?;
        if let Some(password) = std::env::var("MYSQL_PWD")
            .ok()
            .filter(|_| !url.has_password())
        {
            options = options.password(&password);
        }
        let mut connection = options.connect().await?;
        // Otherwise a value that does not fit is cut down, with only a warning.
        let be_strict = "SET SESSION sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), \
                         'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')";
        sqlx::raw_sql(be_strict).execute(&mut connection).await?;
        Ok(Self::MySql(connection))
    }

    pub(crate) fn dialect(&self) -> Dialect {
        match self {
            Self::Postgres(_) => Dialect::Postgres,
            Self::MySql(_) => Dialect::MySql,
            Self::Sqlite(_) => Dialect::Sqlite,
        }
    }

    /// Ends any transaction at once, rather than whenever the server notices.
    pub(crate) async fn close(self) {
        let _ = match self {
            Self::Postgres(connection) => connection.close().await,
            Self::MySql(connection) => connection.close().await,
            Self::Sqlite(connection) => connection.close().await,
        };
    }

    pub(crate) async fn execute(&mut self, sql: &str) -> Result<()> {
        let statement = sqlx::raw_sql(AssertSqlSafe(sql));
        on_any!(self, it => statement.execute(it).await.map(drop)).map_err(explain)
    }

    /// Every column must be text.
    pub(crate) async fn select(&mut self, sql: &str, values: &[&str]) -> Result<Vec<Vec<String>>> {
        self.query(sql, values).await.map_err(explain)
    }

    /// Returns false if the row's key is there already.
    pub(crate) async fn insert_new(&mut self, sql: &str, values: &[&str]) -> Result<bool> {
        match self.query(sql, values).await {
            Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(false),
            result => result.map(|_| true).map_err(explain),
        }
    }

    async fn query(&mut self, sql: &str, values: &[&str]) -> sqlx::Result<Vec<Vec<String>>> {
        on_any!(self, it => {
            let query = values.iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, &it| query.bind(it));
            let rows = query.fetch_all(it).await?;
            let cells = rows.iter().map(|row| (0..row.len()).map(|at| row.try_get_unchecked(at)).collect());
            cells.collect()
        })
    }

    pub(crate) async fn load(
        &mut self,
        target: &Target,
        batches: impl Iterator<Item = Result<Batch>>,
    ) -> Result<()> {
        if let Self::Postgres(connection) = self {
            return copy::load(connection, target, batches).await;
        }
        let most = (MAX_BOUND_VALUES / target.fields.len()).clamp(1, MAX_ROWS_IN_A_STATEMENT);
        for batch in batches {
            let (batch, mut start) = (batch?, 0);
            check_digits(&batch, target)?;
            while start < batch.rows() {
                // Powers of two, so that only a few statements are ever prepared.
                let count = 1 << most.min(batch.rows() - start).ilog2();
                let rows = start..start + count;
                let values = rows.flat_map(|row| batch.columns.iter().map(move |it| it.get(row)));
                self.insert(target, count, values).await?;
                start += count;
            }
        }
        Ok(())
    }

    async fn insert(
        &mut self,
        Target { sql, fields, .. }: &Target,
        rows: usize,
        values: impl Iterator<Item = Value<'_>>,
    ) -> Result<()> {
        let row = format!("({})", vec!["?"; fields.len()].join(","));
        let sql = format!("INSERT INTO {sql} VALUES {}", vec![row; rows].join(","));
        let dialect = self.dialect();
        on_any!(self, it => {
            let mut query = sqlx::query(AssertSqlSafe(sql));
            for (value, field) in values.zip(fields.iter().cycle()) {
                query = match value {
                    Value::Null => query.bind(None::<i64>),
                    Value::Bytes(bytes) if field.kind == Kind::Bytes => query.bind(bytes.bytes()),
                    Value::Bytes(text) => query.bind(String::from_utf8_lossy(&text)),
                    Value::Int(int) => query.bind(int),
                    Value::Float(float) if dialect.can_hold(float) => query.bind(float),
                    Value::Float(_) => return Err(cannot_hold(field, value)),
                    Value::Bool(flag) => query.bind(flag),
                };
            }
            query.execute(it).await.map(drop).map_err(explain)
        })
    }
}

/// MySQL would round `1.5` into a column of integers, and SQLite would keep any text there.
fn check_digits(batch: &Batch, target: &Target) -> Result<()> {
    let is_whole = |text: &[u8]| String::from_utf8_lossy(text).trim().parse::<i128>().is_ok();
    for index in (0..target.fields.len()).filter(|&it| target.needs_digits[it]) {
        let mut values = (0..batch.rows()).map(|row| batch.columns[index].get(row));
        if let Some(value) = values.find(|it| matches!(it, Value::Bytes(text) if !is_whole(text))) {
            return Err(Error::failed(format!(
                "the column ({}) holds {value}, and the table's takes only integers.",
                target.fields[index]
            )));
        }
    }
    Ok(())
}

fn cannot_hold(field: &Field, value: Value<'_>) -> Error {
    Error::failed(format!(
        "the column ({field}) holds {value}, which this database cannot store. Have the job emit \
         null in its place."
    ))
}

/// An error is `Transient` if the connection was lost, or the transaction lost a race.
pub(crate) fn explain(error: sqlx::Error) -> Error {
    // SQLSTATEs: a connection's failure, a rollback, and a server that is full or shutting down.
    const PASSING: [&str; 5] = ["08", "40", "53300", "57P", "70100"];
    match error {
        sqlx::Error::Io(cause) => Error::new(ErrorKind::Transient, cause.to_string()),
        sqlx::Error::Database(cause) => {
            let code = cause.code().filter(|it| it.len() == 5).unwrap_or_default();
            let kind = match PASSING.iter().any(|it| code.starts_with(it)) {
                true => ErrorKind::Transient,
                false => ErrorKind::Failed,
            };
            let postgres = cause.try_downcast_ref::<sqlx::postgres::PgDatabaseError>();
            match postgres.and_then(|it| it.detail().or(it.r#where())) {
                Some(detail) => Error::new(kind, format!("{} ({detail})", cause.message())),
                None => Error::new(kind, cause.message()),
            }
        }
        // The parser's own words can quote the URL.
        sqlx::Error::Configuration(_) => Error::usage(
            "it is not a valid URL. Write it as SCHEME://USER:PASSWORD@HOST:PORT/DATABASE, with \
             any of @ : / ? # % in the password percent-encoded, and check any parameters.",
        ),
        other => Error::failed(other.to_string()),
    }
}
