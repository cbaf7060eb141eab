use std::fmt;
use std::ops::Range;

use crate::{Field, KIB, Kind, Packed, Span};

/// The size that batches aim for: enough to hide the cost of a call, small enough to stay cached.
pub const BATCH_BYTES: usize = 128 * KIB;

/// Some rows, held by column.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Batch {
    pub columns: Vec<Column>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub values: Values,
    /// True for each null row; empty if there is none.
    pub nulls: Vec<bool>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Values {
    /// Text or bytes.
    Packed(Packed),
    Ints(Vec<i64>),
    Floats(Vec<f64>),
    Bools(Vec<bool>),
}

/// One cell of a [`Batch`].
#[derive(Debug, Clone, Copy)]
pub enum Value<'a> {
    Null,
    Bytes(Span<'a>),
    Int(i64),
    Float(f64),
    Bool(bool),
}

/// Rows in groups that share a key. `groups` in the WIT has the details.
#[derive(Debug, Clone, PartialEq)]
pub struct Groups {
    pub keys: Batch,
    pub values: Batch,
    pub ends: Vec<u32>,
    pub continues: bool,
}

impl Groups {
    pub fn rows(&self) -> usize {
        self.ends.last().map_or(0, |&end| end as usize)
    }
}

impl Batch {
    pub fn empty(fields: &[Field]) -> Self {
        let columns = fields.iter().map(|field| Column::empty(field.kind));
        Self {
            columns: columns.collect(),
        }
    }

    /// An empty batch whose text can reach the usual size without being moved.
    pub fn with_room(fields: &[Field]) -> Self {
        let mut batch = Self::empty(fields);
        for column in &mut batch.columns {
            if let Values::Packed(packed) = &mut column.values {
                packed.data.reserve(BATCH_BYTES / fields.len());
            }
        }
        batch
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Column::len)
    }

    pub fn bytes(&self) -> usize {
        self.columns.iter().map(Column::bytes).sum()
    }

    /// Like [`bytes`](Self::bytes), but the same in total however rows are divided into batches.
    pub fn value_bytes(&self) -> usize {
        let rows = 0..self.rows();
        self.columns
            .iter()
            .map(|it| it.value_bytes(rows.clone()))
            .sum()
    }

    /// The size of the largest row's values.
    pub fn longest_row(&self) -> usize {
        let row_bytes = |row| {
            self.columns
                .iter()
                .map(|it| it.value_bytes(row..row + 1))
                .sum()
        };
        (0..self.rows()).map(row_bytes).max().unwrap_or(0)
    }

    /// A copy of the given rows.
    pub fn select(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let columns = self
            .columns
            .iter()
            .map(|column| column.select(rows.clone()));
        Self {
            columns: columns.collect(),
        }
    }

    /// A row as messages show it: quoted, escaped and cut short.
    pub fn show_row(&self, row: usize) -> String {
        let cells = self
            .columns
            .iter()
            .map(|column| column.get(row).to_string());
        let cells = cells.collect::<Vec<_>>().join(", ");
        match self.columns.len() {
            1 => cells,
            _ => format!("({cells})"),
        }
    }

    /// Checks a guest's batch, which has a column for each field. The error says what is wrong.
    pub fn check(&self, fields: &[Field]) -> Result<(), String> {
        for (column, field) in self.columns.iter().zip(fields) {
            column
                .check(field, self.rows())
                .map_err(|fault| format!("column ({field}) {fault}"))?;
        }
        Ok(())
    }
}

impl Column {
    pub fn empty(kind: Kind) -> Self {
        Self::from(match kind {
            Kind::Text | Kind::Bytes => Values::Packed(Packed::default()),
            Kind::Int => Values::Ints(Vec::new()),
            Kind::Float => Values::Floats(Vec::new()),
            Kind::Bool => Values::Bools(Vec::new()),
        })
    }

    fn kind(&self) -> Kind {
        match self.values {
            Values::Packed(_) => Kind::Bytes,
            Values::Ints(_) => Kind::Int,
            Values::Floats(_) => Kind::Float,
            Values::Bools(_) => Kind::Bool,
        }
    }

    #[inline]
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        match &self.values {
            Values::Packed(values) => values.len(),
            Values::Ints(values) => values.len(),
            Values::Floats(values) => values.len(),
            Values::Bools(values) => values.len(),
        }
    }

    fn bytes(&self) -> usize {
        self.value_bytes(0..self.len()) + self.nulls.len()
    }

    pub fn value_bytes(&self, rows: Range<usize>) -> usize {
        match &self.values {
            Values::Packed(packed) => 4 * rows.len() + packed.bytes_in(rows),
            Values::Ints(_) | Values::Floats(_) => 8 * rows.len(),
            Values::Bools(_) => rows.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'_> {
        if self.nulls.get(row) == Some(&true) {
            return Value::Null;
        }
        match &self.values {
            Values::Packed(values) => Value::Bytes(values.get(row)),
            Values::Ints(values) => Value::Int(values[row]),
            Values::Floats(values) => Value::Float(values[row]),
            Values::Bools(values) => Value::Bool(values[row]),
        }
    }

    /// Appends a value, which must be null or of the column's kind.
    #[inline(always)]
    pub fn push(&mut self, value: Value<'_>) {
        match (&mut self.values, value) {
            (Values::Packed(values), Value::Bytes(value)) => values.push(value),
            (Values::Ints(values), Value::Int(value)) => values.push(value),
            (Values::Floats(values), Value::Float(value)) => values.push(value),
            (Values::Bools(values), Value::Bool(value)) => values.push(value),
            (_, Value::Null) => return self.push_null(),
            _ => panic!("a value was pushed to a column of another kind"),
        }
        if !self.nulls.is_empty() {
            self.nulls.push(false);
        }
    }

    fn push_null(&mut self) {
        self.nulls.resize(self.len(), false);
        self.nulls.push(true);
        self.push_blank_value();
    }

    /// Holds the place of a row that nobody will read.
    pub fn push_placeholder(&mut self) {
        if !self.nulls.is_empty() {
            self.nulls.push(false);
        }
        self.push_blank_value();
    }

    fn push_blank_value(&mut self) {
        match &mut self.values {
            Values::Packed(values) => values.end_value(),
            Values::Ints(values) => values.push(0),
            Values::Floats(values) => values.push(0.0),
            Values::Bools(values) => values.push(false),
        }
    }

    /// Appends some rows of a column of the same kind.
    pub fn extend_from(&mut self, other: &Column, rows: impl Iterator<Item = usize> + Clone) {
        if !self.nulls.is_empty() || !other.nulls.is_empty() {
            self.nulls.resize(self.len(), false);
            let is_null = |row| other.nulls.get(row) == Some(&true);
            self.nulls.extend(rows.clone().map(is_null));
        }
        match (&mut self.values, &other.values) {
            (Values::Packed(to), Values::Packed(from)) => {
                rows.for_each(|row| to.push(from.get(row)))
            }
            (Values::Ints(to), Values::Ints(from)) => to.extend(rows.map(|row| from[row])),
            (Values::Floats(to), Values::Floats(from)) => to.extend(rows.map(|row| from[row])),
            (Values::Bools(to), Values::Bools(from)) => to.extend(rows.map(|row| from[row])),
            _ => panic!("a column was extended from one of another kind"),
        }
    }

    pub fn clear(&mut self) {
        self.truncate(0);
    }

    pub fn truncate(&mut self, rows: usize) {
        self.nulls.truncate(rows);
        match &mut self.values {
            Values::Packed(values) => values.truncate(rows),
            Values::Ints(values) => values.truncate(rows),
            Values::Floats(values) => values.truncate(rows),
            Values::Bools(values) => values.truncate(rows),
        }
    }

    fn select(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let mut selected = Self::empty(self.kind());
        selected.extend_from(self, rows);
        selected
    }

    fn check(&self, field: &Field, rows: usize) -> Result<(), String> {
        let kind = self.kind();
        if kind != field.kind && !(kind.is_packed() && field.kind.is_packed()) {
            return Err(format!("holds {kind} values"));
        }
        if self.len() != rows {
            return Err(format!("has {} rows, and the first has {rows}", self.len()));
        }
        if !self.nulls.is_empty() && self.nulls.len() != rows {
            let flags = self.nulls.len();
            return Err(format!("has {flags} null flags for {rows} rows"));
        }
        if !field.nullable && self.nulls.contains(&true) {
            return Err("holds a null".to_string());
        }
        let Values::Packed(packed) = &self.values else {
            return Ok(());
        };
        if !packed.has_valid_ends() {
            return Err("has ends that decrease or do not finish where its data does".to_string());
        }
        if field.kind == Kind::Text
            && let Some(row) = packed.first_invalid_utf8()
        {
            return Err(format!("is not UTF-8 in row {row}"));
        }
        Ok(())
    }
}

impl From<Values> for Column {
    fn from(values: Values) -> Self {
        let nulls = Vec::new();
        Self { values, nulls }
    }
}

impl From<Packed> for Batch {
    fn from(packed: Packed) -> Self {
        let columns = vec![Values::Packed(packed).into()];
        Self { columns }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES: usize = 200;
        match self {
            Value::Null => f.write_str("null"),
            Value::Int(value) => write!(f, "{value}"),
            Value::Float(value) => write!(f, "{value:?}"),
            Value::Bool(value) => write!(f, "{value}"),
            Value::Bytes(bytes) => {
                let shown = &bytes[..bytes.len().min(SHOWN_BYTES)];
                let cut = if shown.len() < bytes.len() { "…" } else { "" };
                write!(f, "{:?}{cut}", String::from_utf8_lossy(shown))
            }
        }
    }
}
