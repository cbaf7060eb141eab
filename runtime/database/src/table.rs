//! A table's name and columns, and whether a job's rows fit them.

use mrwasm_model::{Error, Field, Kind, Result};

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
    /// Empty for the default.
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
        match self.schema.as_str() {
            "" => dialect.quote(&self.name),
            schema => format!("{}.{}", dialect.quote(schema), dialect.quote(&self.name)),
        }
    }

    /// Empty if there is no such table.
    pub(crate) async fn columns(&self, connection: &mut Connection) -> Result<Vec<Existing>> {
        let (dialect, name) = (connection.dialect(), [&*self.schema, &*self.name]);
        dialect.check_name(&self.name)?;
        if let Some(query) = dialect.unsafe_engine_query()
            && let Some(engine) = connection.select(query, &name).await?.first()
        {
            return Err(Error::usage(format!(
                "the table {} is stored by {}, which cannot undo a load that fails. Use InnoDB.",
                self.name, engine[0]
            )));
        }
        let rows = connection.select(dialect.columns_query(), &name).await?;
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
        let matched = match_columns(columns, &all)?;
        let names: Vec<_> = matched.iter().map(|it| dialect.quote(&it.name)).collect();
        let is_own = |(column, existing): (&Column, &&Existing)| {
            dialect
                .type_of(column.field.kind)
                .eq_ignore_ascii_case(&existing.type_name)
        };
        Ok(Target {
            sql: format!("{} ({})", self.quoted(dialect), names.join(", ")),
            fields: columns.iter().map(|it| it.field.clone()).collect(),
            has_own_types: columns.iter().zip(&matched).all(is_own),
        })
    }

    /// Waits for any other load that needs the table empty, and keeps it out. Readers go on.
    pub(crate) async fn lock(&self, connection: &mut Connection) -> Result<()> {
        const UNTIL_THE_SESSION_ENDS: &str = "SELECT CAST(GET_LOCK(LEFT(SHA2(CONCAT( \
            COALESCE(NULLIF(?, ''), DATABASE()), '.', ?), 256), 64), 1e8) AS CHAR)";
        match connection.dialect() {
            Dialect::Postgres => {
                let table = self.quoted(Dialect::Postgres);
                connection
                    .execute(&format!("LOCK TABLE {table} IN EXCLUSIVE MODE"))
                    .await
            }
            Dialect::MySql => {
                let name = [&*self.schema, &*self.name];
                connection
                    .select(UNTIL_THE_SESSION_ENDS, &name)
                    .await
                    .map(drop)
            }
            Dialect::Sqlite => Ok(()),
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
fn match_columns<'a>(columns: &[Column], table: &'a [Existing]) -> Result<Vec<&'a Existing>> {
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
        if !fits(column, &existing.type_name) {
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

/// A database may round a float into an integer, or drop the zeros from `00123`, without a word.
fn fits(column: &Column, type_name: &str) -> bool {
    let word = type_name.split(['(', ' ']).next().unwrap_or_default();
    let is_integer = word.trim_end_matches(char::is_numeric).ends_with("int") && word != "point"
        || word == "integer";
    let is_fraction = ["real", "float", "double", "numeric", "decimal"].contains(&word);
    let is_bytes = word == "bytea" || word.ends_with("blob") || word.ends_with("binary");
    let is_text = word.ends_with("text") || word.contains("char");
    let is_bool = word.starts_with("bool") || word == "bit";
    match column.field.kind {
        // In SQLite, a column without a type keeps anything as it is.
        _ if matches!(word, "" | "any") => true,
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
