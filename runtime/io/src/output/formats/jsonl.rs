use mrwasm_model::{Batch, Field, Result};

use super::Render;
use crate::columns::json;
use crate::output::layout::{not_as_given, object_in};

pub(in crate::output) struct JsonLines {
    fields: Vec<Field>,
    keys: Vec<Vec<u8>>,
    /// The column whose members are written among the others, as they are.
    packed: Option<usize>,
}

impl JsonLines {
    pub(in crate::output) fn new(fields: &[Field], packed: Option<usize>) -> Self {
        Self {
            fields: fields.to_vec(),
            keys: fields.iter().map(|it| json::key(&it.name)).collect(),
            packed,
        }
    }

    fn write_members(&self, object: &[u8], output: &mut Vec<u8>) -> Result<(), String> {
        json::for_each_member(object, |name, value| {
            let mut own = self.fields.iter().enumerate();
            if !own.any(|(index, it)| it.name == name && self.packed != Some(index)) {
                json::write_string(name.as_bytes().into(), output);
                output.push(b':');
                // Between tokens is the only place where JSON can have a line break.
                output.extend(value.iter().filter(|it| !matches!(it, b'\n' | b'\r')));
                output.push(b',');
            }
        })
    }
}

impl Render for JsonLines {
    fn render(&self, batch: &Batch, output: &mut Vec<u8>) -> Result<()> {
        for row in 0..batch.rows() {
            output.push(b'{');
            for (index, column) in batch.columns.iter().enumerate() {
                let value = column.get(row);
                if self.packed == Some(index) {
                    let written = self.write_members(object_in(value), output);
                    written.map_err(|why| not_as_given(value, &why))?;
                } else {
                    output.extend_from_slice(&self.keys[index]);
                    json::write_value(value, self.fields[index].kind, output);
                    output.push(b',');
                }
            }
            output.pop_if(|it| *it == b',');
            output.extend_from_slice(b"}\n");
        }
        Ok(())
    }

    fn growth(&self) -> usize {
        r"\u0000".len()
    }

    fn suffix(&self) -> &'static str {
        ".jsonl"
    }
}

/// A row as JSON Lines output would have it or, if it has one column, just that value.
pub fn row_as_json(batch: &Batch, row: usize, fields: &[Field]) -> serde_json::Value {
    let mut text = Vec::new();
    match &batch.columns[..] {
        [only] => json::write_value(only.get(row), fields[0].kind, &mut text),
        columns => JsonLines::new(&fields[..columns.len()], None)
            .render(&batch.select(row..row + 1), &mut text)
            .expect("only packed columns can fail"),
    }
    serde_json::from_slice(&text).expect("it was just written as JSON")
}
