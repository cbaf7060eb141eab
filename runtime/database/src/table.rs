//! A table's name and columns, and whether a job's rows fit them.

use mrwasm_model::{Error, Field, Kind, Result};

use crate::catalog;
use crate::connection::Connection;
use crate::dialect::Dialect;

/// One of the job's columns.
pub struct Column {
    pub field: Field,
    /// Text that the job only passed on. The database may read it as any type.
    pub is_untyped: bool,
}

#[derive(Clone)]
pub(crate) struct TableName {
    /// Empty for the default, until it is resolved.
    schema: String,
    pub name: String,
}

/// A column that the table has.
#[derive(PartialEq)]
pub(crate) struct Existing {
    name: String,
    type_name: String,
    is_required: bool,
}

/// The columns of a table that a job's rows go to.
pub(crate) struct Target {
    /// `TABLE (COLUMNS)`.
    pub sql: String,
    pub fields: Vec<Field>,
    /// For each, whether it is text that goes to a column of integers.
    pub needs_digits: Vec<bool>,
    /// Whether each has the type that it would have been made with.
    pub has_own_types: bool,
}

impl TableName {
    pub(crate) fn parse(text: &str) -> Self {
        let (schema, name) = text.split_once('.').unwrap_or(("", text));
        let (schema, name) = (schema.to_string(), name.to_string());
        Self { schema, name }
    }

    /// Another table in the same schema.
    pub(crate) fn sibling(&self, name: &str) -> Self {
        let (schema, name) = (self.schema.clone(), name.to_string());
        Self { schema, name }
    }

    pub(crate) fn quoted(&self, dialect: Dialect) -> String {
        format!(
            "{}.{}",
            dialect.quote(&self.schema),
            dialect.quote(&self.name)
        )
    }

    async fn ask(&self, connection: &mut Connection, query: &str) -> Result<Vec<Vec<String>>> {
        connection.select(query, &[&self.schema, &self.name]).await
    }

    /// Every way of naming one table then has the same lock, and the same record of its loads.
    pub(crate) async fn resolve(&self, connection: &mut Connection) -> Result<Self> {
        let dialect = connection.dialect();
        dialect.check_name(&self.name)?;
        let row = self
            .ask(connection, catalog::full_name(dialect))
            .await?
            .concat();
        match &row[..] {
            [schema, name] if !schema.is_empty() => Ok(Self {
                schema: schema.clone(),
                name: name.clone(),
            }),
            _ => Err(Error::usage(
                "there is no default schema. Name a database in the URL, or give --table SCHEMA.NAME.",
            )),
        }
    }

    pub(crate) async fn check_no_dependents(&self, connection: &mut Connection) -> Result<()> {
        let query = catalog::dependents(connection.dialect());
        match self.ask(connection, query).await?.concat().first() {
            Some(other) => Err(Error::usage(format!(
                "--overwrite would also change the table {other}, through the ON DELETE rule of \
                 its foreign key. Load another table, or delete the rows yourself."
            ))),
            None => Ok(()),
        }
    }

    /// Empty if there is no such table.
    pub(crate) async fn columns(&self, connection: &mut Connection) -> Result<Vec<Existing>> {
        let dialect = connection.dialect();
        let kind = self.ask(connection, catalog::unsafe_kind(dialect)).await?;
        if let Some(kind) = kind.concat().first() {
            return Err(Error::usage(format!(
                "{} is {kind}, so a load that fails may not be undone. Give a table that has \
                 transactions.",
                self.name
            )));
        }
        let rows = self.ask(connection, catalog::columns(dialect)).await?;
        let existing = |row: Vec<String>| Existing {
            name: row[0].clone(),
            type_name: row[1].to_lowercase(),
            is_required: !row[2].is_empty(),
        };
        Ok(rows.into_iter().map(existing).collect())
    }

    /// Fails unless the table is there, and the columns fit it.
    pub(crate) async fn target(
        &self,
        connection: &mut Connection,
        columns: &[Column],
    ) -> Result<Target> {
        let (dialect, all) = (connection.dialect(), self.columns(connection).await?);
        let matched = match_columns(columns, &all, dialect)?;
        let names: Vec<_> = matched.iter().map(|it| dialect.quote(&it.name)).collect();
        let is_own = |(column, existing): (&Column, &&Existing)| {
            dialect
                .type_of(column.field.kind)
                .eq_ignore_ascii_case(&existing.type_name)
        };
        let needs_digits = |(column, existing): (&Column, &&Existing)| {
            column.field.kind == Kind::Text && is_integer(&existing.type_name)
        };
        Ok(Target {
            needs_digits: columns.iter().zip(&matched).map(needs_digits).collect(),
            sql: format!("{} ({})", self.quoted(dialect), names.join(", ")),
            fields: columns.iter().map(|it| it.field.clone()).collect(),
            has_own_types: columns.iter().zip(&matched).all(is_own),
        })
    }

    /// Waits for any other load that makes or empties the table, and keeps it out. Readers go on.
    pub(crate) async fn lock(&self, connection: &mut Connection) -> Result<()> {
        match catalog::lock(connection.dialect()) {
            Some(query) => self.ask(connection, query).await.map(drop),
            None => Ok(()),
        }
    }

    /// `columns` is the SQL between the brackets.
    pub(crate) async fn create(&self, connection: &mut Connection, columns: &str) -> Result<()> {
        let dialect = connection.dialect();
        let (table, options) = (self.quoted(dialect), dialect.table_options());
        let sql = format!("CREATE TABLE {table} ({columns}){options}");
        connection.execute(&sql).await
    }
}

pub(crate) fn definition(columns: &[Column], dialect: Dialect) -> Result<String> {
    let mut parts = Vec::new();
    for Column { field, .. } in columns {
        dialect.check_name(&field.name)?;
        let (name, type_name) = (dialect.quote(&field.name), dialect.type_of(field.kind));
        let constraint = if field.nullable { "" } else { " NOT NULL" };
        parts.push(format!("{name} {type_name}{constraint}"));
    }
    Ok(parts.join(", "))
}

/// The table's column for each of the job's.
fn match_columns<'a>(
    columns: &[Column],
    table: &'a [Existing],
    dialect: Dialect,
) -> Result<Vec<&'a Existing>> {
    let mut matched = Vec::new();
    for column in columns {
        let field = &column.field;
        let exact = table.iter().find(|it| it.name == field.name);
        let in_any_case = || {
            table
                .iter()
                .find(|it| it.name.eq_ignore_ascii_case(&field.name))
        };
        let Some(existing) = exact.or_else(in_any_case) else {
            let known: Vec<_> = table.iter().map(|it| &it.name).collect();
            return Err(Error::usage(format!(
                "the table has no column for the job's ({field}). It has {known:?}."
            )));
        };
        if !fits(column, &existing.type_name, dialect) {
            return Err(Error::usage(format!(
                "the job's column ({field}) does not fit the table's, which is {}.",
                existing.type_name
            )));
        }
        matched.push(existing);
    }
    match table
        .iter()
        .find(|it| it.is_required && !matched.contains(it))
    {
        Some(Existing { name, .. }) => Err(Error::usage(format!(
            "the table's column {name:?} needs a value, and the job has no column of that name."
        ))),
        None => Ok(matched),
    }
}

fn first_word(type_name: &str) -> &str {
    type_name.split(['(', ' ']).next().unwrap_or_default()
}

fn is_integer(type_name: &str) -> bool {
    let word = first_word(type_name).trim_end_matches(char::is_numeric);
    word == "integer" || word.ends_with("int") && !word.ends_with("point")
}

/// A database may round a float into an integer, or drop the zeros from `00123`, without a word.
fn fits(column: &Column, type_name: &str, dialect: Dialect) -> bool {
    let (word, is_integer) = (first_word(type_name), is_integer(type_name));
    let is_fraction = ["real", "float", "double", "numeric", "decimal"].contains(&word);
    let is_bytes = word == "bytea" || word.ends_with("blob") || word.ends_with("binary");
    let is_text = word.ends_with("text") || word.contains("char") || word == "clob";
    let is_time = word.starts_with("date") || word.starts_with("time");
    let is_bool = word.starts_with("bool") || word == "bit";
    match column.field.kind {
        // In SQLite, a column without a type keeps anything as it is.
        _ if matches!(word, "" | "any") => true,
        // And one of any type but text makes a number of all that looks like one.
        Kind::Text if dialect == Dialect::Sqlite => {
            is_text || is_time || column.is_untyped && (is_integer || is_fraction || is_bool)
        }
        Kind::Text if column.is_untyped => !is_bytes,
        // A decimal is given as text, since a float would not be exact.
        Kind::Text if matches!(word, "numeric" | "decimal") => true,
        Kind::Text => !(is_integer || is_fraction || is_bytes || is_bool),
        Kind::Bytes => is_bytes,
        Kind::Int => is_integer || is_fraction || is_text,
        Kind::Float => is_fraction || is_text,
        Kind::Bool => is_bool || is_integer,
    }
}
