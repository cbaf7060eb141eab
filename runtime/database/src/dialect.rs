//! Where the three differ in their SQL.

use mrwasm_model::{Error, Kind, Result};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Postgres,
    MySql,
    Sqlite,
}

impl Dialect {
    pub(crate) fn quote(self, name: &str) -> String {
        match self {
            Dialect::MySql => format!("`{}`", name.replace('`', "``")),
            Dialect::Postgres | Dialect::Sqlite => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    pub(crate) fn check_name(self, name: &str) -> Result<()> {
        // PostgreSQL would cut a longer one short, and say nothing.
        let (len, limit) = match self {
            Dialect::Postgres => (name.len(), 63),
            Dialect::MySql => (name.chars().count(), 64),
            Dialect::Sqlite => (name.chars().count(), 200),
        };
        match (1..=limit).contains(&len) && !name.contains('\0') {
            true => Ok(()),
            false => Err(Error::usage(format!(
                "{name:?} cannot name a table or column there: a name has 1 to {limit} \
                 characters, none of them NUL."
            ))),
        }
    }

    /// For the value with this number, from 1.
    pub(crate) fn placeholder(self, number: usize) -> String {
        match self {
            Dialect::Postgres => format!("${number}"),
            Dialect::MySql | Dialect::Sqlite => "?".to_string(),
        }
    }

    pub(crate) fn type_of(self, kind: Kind) -> &'static str {
        match (kind, self) {
            (Kind::Text, Dialect::MySql) => "LONGTEXT",
            (Kind::Text, _) => "TEXT",
            (Kind::Bytes, Dialect::Postgres) => "BYTEA",
            (Kind::Bytes, Dialect::MySql) => "LONGBLOB",
            (Kind::Bytes, Dialect::Sqlite) => "BLOB",
            (Kind::Int, _) => "BIGINT",
            (Kind::Float, _) => "DOUBLE PRECISION",
            (Kind::Bool, _) => "BOOLEAN",
        }
    }

    /// MySQL's defaults may have no transactions, lose characters, or take `a` for `A`.
    pub(crate) fn table_options(self) -> &'static str {
        match self {
            Dialect::MySql => " ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
            Dialect::Postgres | Dialect::Sqlite => "",
        }
    }

    /// Under repeatable read, rows that follow a `DELETE` inherit its gap locks, and rolling back
    /// some tens of thousands has crashed MariaDB 10.11.
    pub(crate) fn begin(self) -> &'static str {
        match self {
            // So that no server's setting decides which of a date's numbers is the month.
            Dialect::Postgres => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL DateStyle = 'ISO, YMD'"
            }
            Dialect::MySql => "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN",
            Dialect::Sqlite => "BEGIN IMMEDIATE",
        }
    }

    /// Whether a table can be made inside a transaction, and so undone with it.
    pub(crate) fn can_undo_create(self) -> bool {
        self != Dialect::MySql
    }

    /// SQLite would store NaN as null.
    pub(crate) fn can_hold(self, float: f64) -> bool {
        match self {
            Dialect::Postgres => true,
            Dialect::MySql => float.is_finite(),
            Dialect::Sqlite => !float.is_nan(),
        }
    }
}
