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
pub(crate) struct Existing {
    name: String,
    type_name: String,
    is_required: bool,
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

/// The table's own spelling of each of the job's columns.
pub(crate) fn match_columns(columns: &[Column], table: &[Existing]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for column in columns {
        let field = &column.field;
        let exact = table.iter().find(|it| it.name == field.name);
        let in_any_case = || table.iter().find(|it| it.name.eq_ignore_ascii_case(&field.name));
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
        names.push(existing.name.clone());
    }
    match table.iter().find(|it| it.is_required && !names.contains(&it.name)) {
        Some(Existing { name, .. }) => Err(Error::usage(format!(
            "the table's column {name:?} needs a value, and the job has no column of that name."
        ))),
        None => Ok(names),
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
