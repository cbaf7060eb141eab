//! How lines become rows, and rows lines.
//!
//! A shuffled row is a column for each of the comparator's selections, then the key, then the
//! value. A row of output is one column: the whole line.

use std::sync::Arc;

use mrwasm_model::{
    BATCH_BYTES, Batch, Column, Field, Groups, Kind, Order, Packed, Result, Shuffle, Span, Value,
    Values,
};
use mrwasm_sandbox::Channel;

use crate::key_fields::{KeyFields, encode_number, find};
use crate::properties::Properties;

/// Where a role's rows go.
#[derive(Clone)]
pub(crate) enum Shape {
    Shuffled(Arc<KeyFields>),
    /// With what goes between the key and the value.
    Output(Vec<u8>),
}

impl Shape {
    pub(crate) fn fields(&self) -> Vec<Field> {
        let Shape::Shuffled(comparator) = self else {
            return vec![Field::new("line", Kind::Bytes)];
        };
        let selection = |index| Field {
            nullable: true,
            ..Field::new(&format!("selection {}", index + 1), Kind::Bytes)
        };
        let pair = ["key", "value"].map(|name| Field::new(name, Kind::Bytes));
        (0..comparator.selections.len())
            .map(selection)
            .chain(pair)
            .collect()
    }
}

/// Keys that the comparator finds equal are put in byte order, so that each stays together.
pub(crate) fn shuffle(comparator: &KeyFields) -> Shuffle {
    let orders = comparator.selections.iter().map(|it| match it.is_reversed {
        true => Order::Descending,
        false => Order::Ascending,
    });
    let keys: Vec<_> = orders.chain([Order::Ascending]).collect();
    Shuffle {
        group_by: keys.len(),
        keys,
        folds: None,
    }
}

/// The last column, which is the key among keys and the value among values.
pub(crate) fn last_column(batch: &Batch) -> &Packed {
    match batch.columns.last().map(|column| &column.values) {
        Some(Values::Packed(packed)) => packed,
        _ => unreachable!("Streaming has only columns of bytes"),
    }
}

/// Each group's key, with its values.
pub(crate) fn pairs(
    groups: &Groups,
) -> impl Iterator<Item = (Span<'_>, impl Iterator<Item = Span<'_>>)> {
    let (keys, values) = (last_column(&groups.keys), last_column(&groups.values));
    let starts = [0].iter().chain(&groups.ends);
    let rows = starts
        .zip(&groups.ends)
        .map(|(&start, &end)| start as usize..end as usize);
    keys.iter().zip(rows.map(|rows| values.rows(rows)))
}

/// Cuts a command's line into a key and a value.
pub(crate) struct Cutter {
    separator: Vec<u8>,
    key_fields: usize,
}

impl Cutter {
    /// `phase` is `map` or `reduce`.
    pub(crate) fn new(properties: Properties<'_>, phase: &str) -> Result<Self> {
        let count = properties.parsed(&format!("stream.num.{phase}.output.key.fields"))?;
        Ok(Self {
            separator: properties.separator(&format!("stream.{phase}.output.field.separator"))?,
            key_fields: count.map_or(1, std::num::NonZero::get),
        })
    }

    /// The lengths of the key, and of all that comes before the value.
    #[inline]
    fn cut(&self, line: &[u8]) -> (usize, usize) {
        let mut passed = 0;
        for _ in 0..self.key_fields {
            match find(&line[passed..], &self.separator) {
                Some(at) => passed += at + self.separator.len(),
                None => return (line.len(), line.len()),
            }
        }
        (passed - self.separator.len(), passed)
    }
}

/// Gathers pairs into batches.
pub(crate) struct Rows<'a> {
    shape: &'a Shape,
    /// Whole lines, if the shape is that of output.
    keys: Packed,
    values: Packed,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(shape: &'a Shape) -> Self {
        let (keys, values) = Default::default();
        Self {
            shape,
            keys,
            values,
        }
    }

    /// The line is `text[start..end]`.
    #[inline]
    pub(crate) fn push_line(&mut self, cutter: &Cutter, text: &[u8], start: usize, end: usize) {
        let (key_len, value_start) = cutter.cut(&text[start..end]);
        let key = Span::new(text, start..start + key_len);
        self.push(key, Span::new(text, start + value_start..end));
    }

    #[inline]
    pub(crate) fn push(&mut self, key: Span<'_>, value: Span<'_>) {
        match self.shape {
            Shape::Shuffled(_) => {
                self.keys.push(key);
                self.values.push(value);
            }
            Shape::Output(separator) => {
                let lines = &mut self.keys;
                key.append_to(&mut lines.data);
                lines.data.extend_from_slice(separator);
                value.append_to(&mut lines.data);
                lines.end_value();
            }
        }
    }

    #[inline]
    pub(crate) fn emit_if_full(&mut self, channel: &mut dyn Channel) -> Result<()> {
        match self.keys.data.len() + self.values.data.len() + 8 * self.keys.len() < BATCH_BYTES {
            true => Ok(()),
            false => self.emit(channel),
        }
    }

    pub(crate) fn emit(&mut self, channel: &mut dyn Channel) -> Result<()> {
        match self.keys.is_empty() {
            true => Ok(()),
            false => channel.emit(None, self.take()),
        }
    }

    fn take(&mut self) -> Batch {
        let like = |packed: &Packed| Packed {
            data: Vec::with_capacity(packed.data.len().min(2 * BATCH_BYTES)),
            ends: Vec::with_capacity(packed.len()),
        };
        let [keys, values] =
            [&mut self.keys, &mut self.values].map(|it| std::mem::replace(it, like(it)));
        let Shape::Shuffled(comparator) = self.shape else {
            return keys.into();
        };
        let mut columns = sort_columns(comparator, &keys);
        columns.extend([keys, values].map(|it| Column::from(Values::Packed(it))));
        Batch { columns }
    }
}

fn sort_columns(comparator: &KeyFields, keys: &Packed) -> Vec<Column> {
    let mut columns = Vec::new();
    let mut number = Vec::new();
    for selection in &comparator.selections {
        let column = columns.push_mut(Column::empty(Kind::Bytes));
        for key in keys.iter() {
            column.push(match comparator.select(selection, &key) {
                None => Value::Null,
                Some(text) if selection.is_numeric => {
                    number.clear();
                    encode_number(text, &mut number);
                    Value::Bytes(number.as_slice().into())
                }
                Some(text) => Value::Bytes(text.into()),
            });
        }
    }
    columns
}
