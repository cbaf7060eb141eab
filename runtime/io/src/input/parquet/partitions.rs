//! Hive, Spark and DuckDB leave a column out of their files, and put it in folders' names, as in
//! `day=2026-01-01/part-0.parquet`.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{RecordBatch, StringViewArray};
use arrow_schema::{ArrowError, DataType, Field, Schema};
use percent_encoding::percent_decode_str;

use crate::columns::is_namesake;
use crate::output::NULL_NAME;

/// Names and values, from the outermost folder in.
pub(super) struct Partitions(Vec<(String, Option<String>)>);

impl Partitions {
    /// A column that the file has itself is not taken from its path.
    pub(super) fn of(file: &Path, own_names: &[&str]) -> Self {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let folders = file
            .parent()
            .into_iter()
            .flatten()
            .flat_map(|it| it.to_str());
        let mut columns = Vec::<(String, _)>::new();
        for (name, value) in folders.flat_map(|it| it.split_once('=')) {
            let name = decoded(name);
            if !name.is_empty() && !own_names.iter().any(|it| is_namesake(it, &name)) {
                columns.retain(|it| it.0 != name);
                columns.push((name, (value != NULL_NAME).then(|| decoded(value))));
            }
        }
        Self(columns)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|it| it.0.as_str())
    }

    pub(super) fn added_to(&self, rows: &RecordBatch) -> Result<RecordBatch, ArrowError> {
        if self.0.is_empty() {
            return Ok(rows.clone());
        }
        let (mut fields, mut columns) = (rows.schema().fields().to_vec(), rows.columns().to_vec());
        for (name, value) in &self.0 {
            let values = std::iter::repeat_n(value.as_deref(), rows.num_rows());
            fields.push(Field::new(name, DataType::Utf8View, true).into());
            columns.push(Arc::new(values.collect::<StringViewArray>()));
        }
        RecordBatch::try_new(Schema::new(fields).into(), columns)
    }
}
