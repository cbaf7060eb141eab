use std::collections::HashMap;
use std::fmt::Write;

use mrwasm_model::{Batch, Error, Field, Result, Value, signature};

use super::write_plain;

/// What Hive, Spark and DuckDB read as null.
pub(crate) const NULL_NAME: &str = "__HIVE_DEFAULT_PARTITION__";
const LONGEST_NAME: usize = 255;

/// Sends rows to folders such as `day=2026-01-01` by the value of one column.
pub struct FolderSplitter {
    column: usize,
    prefix: String,
}

impl FolderSplitter {
    pub fn new(column: &str, fields: &[Field]) -> Result<Self> {
        let Some(index) = fields.iter().position(|field| field.name == column) else {
            return Err(Error::usage(format!(
                "--folder-by {column} is not one of the job's columns, which are {}.",
                signature(fields)
            )));
        };
        Ok(Self {
            column: index,
            prefix: escape(column.as_bytes()) + "=",
        })
    }

    /// Each folder's name, with its rows in their order.
    pub fn split(&self, batch: &Batch) -> Result<Vec<(String, Batch)>> {
        let column = &batch.columns[self.column];
        let mut rows_by_value = HashMap::<Vec<u8>, Vec<usize>>::new();
        let mut null_rows = Vec::new();
        let mut text = Vec::new();
        for row in 0..batch.rows() {
            text.clear();
            match column.get(row) {
                Value::Null => null_rows.push(row),
                value => {
                    write_plain(value, &mut text);
                    match rows_by_value.get_mut(&text) {
                        Some(rows) => rows.push(row),
                        None => drop(rows_by_value.insert(text.clone(), vec![row])),
                    }
                }
            }
        }

        let named = rows_by_value
            .iter()
            .map(|(value, rows)| (value_name(value), rows));
        let null = (!null_rows.is_empty()).then(|| (NULL_NAME.to_string(), &null_rows));
        let folder = |(value, rows): (String, &Vec<usize>)| {
            let name = format!("{}{value}", self.prefix);
            if name.len() > LONGEST_NAME {
                return Err(Error::failed(format!(
                    "the value {} is too long for a folder name, which can have {LONGEST_NAME} \
                     bytes. Give --folder-by a shorter column.",
                    column.get(rows[0])
                )));
            }
            Ok((name, batch.select(rows.iter().copied())))
        };
        named.chain(null).map(folder).collect()
    }
}

fn value_name(value: &[u8]) -> String {
    match escape(value) {
        name if name == NULL_NAME => name.replacen('_', "%5F", 1),
        name => name,
    }
}

/// Percent-encodes all but letters, digits, `-`, `_` and `.`.
fn escape(text: &[u8]) -> String {
    let mut name = String::new();
    let encode = |name: &mut String, bytes: &[u8]| {
        for byte in bytes {
            write!(name, "%{byte:02X}").expect("writing to memory cannot fail");
        }
    };
    for chunk in text.utf8_chunks() {
        for char in chunk.valid().chars() {
            if char.is_alphanumeric() || matches!(char, '-' | '_' | '.') {
                name.push(char);
            } else {
                encode(&mut name, char.encode_utf8(&mut [0; 4]).as_bytes());
            }
        }
        encode(&mut name, chunk.invalid());
    }
    name
}
