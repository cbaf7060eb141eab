//! Columns joined by tabs, as Hadoop writes them.

use mrwasm_model::{Batch, Error, Field, Packed, Result, Value, Values};

use super::Render;
use crate::Input;

pub(in crate::output) struct Text {
    fields: Vec<Field>,
    /// A line that is passed on may have tabs, but a column's value would become two.
    may_end_in_tabs: bool,
    /// If the input's lines do not end at CR, neither do the output's.
    may_have_returns: bool,
}

impl Text {
    pub(in crate::output) fn new(fields: &[Field], inputs: &[Input]) -> Self {
        Self {
            fields: fields.to_vec(),
            may_end_in_tabs: !inputs.iter().any(Input::has_columns),
            may_have_returns: inputs.iter().any(Input::keeps_returns),
        }
    }

    /// Text has no escapes, so it refuses a value that would change the shape of its row.
    fn check_separators(&self, batch: &Batch) -> Result<()> {
        for (index, column) in batch.columns.iter().enumerate() {
            let Values::Packed(packed) = &column.values else {
                continue;
            };
            let is_shown = |&at: &usize| !matches!(column.get(packed.row_at(at)), Value::Null);
            let is_last = index + 1 == batch.columns.len();
            if let Some(at) = self.separators_in(packed, is_last).find(is_shown) {
                return Err(Error::failed(format!(
                    "column ({}) of the row {} holds {}, which text output cannot tell from its \
                     own separators. Use --output-format jsonl or csv, or replace it in the job.",
                    self.fields[index],
                    batch.show_row(packed.row_at(at)),
                    match packed.data[at] {
                        b'\n' => "a line feed",
                        b'\r' => "a carriage return",
                        _ => "a tab",
                    },
                )));
            }
        }
        Ok(())
    }

    fn separators_in(&self, packed: &Packed, is_last: bool) -> impl Iterator<Item = usize> {
        let unless = |is_allowed, byte| if is_allowed { b'\n' } else { byte };
        let tab = unless(is_last && self.may_end_in_tabs, b'\t');
        let carriage_return = unless(self.may_have_returns, b'\r');
        let makes_crlf = move |at: usize| {
            is_last && packed.data[at] == b'\r' && packed.ends[packed.row_at(at)] as usize == at + 1
        };
        memchr::memchr3_iter(b'\n', tab, carriage_return, &packed.data)
            .filter(move |&at| !makes_crlf(at))
    }
}

impl Render for Text {
    fn render(&self, batch: &Batch, output: &mut Vec<u8>) -> Result<()> {
        self.check_separators(batch)?;
        let (last, leading) = batch.columns.split_last().expect("a row has a column");
        output.reserve(batch.bytes());
        for row in 0..batch.rows() {
            for column in leading {
                write_plain(column.get(row), output);
                output.push(b'\t');
            }
            write_plain(last.get(row), output);
            output.push(b'\n');
        }
        Ok(())
    }
}

/// A value as text output shows it. Null is nothing.
#[inline(always)]
pub(crate) fn write_plain(value: Value<'_>, output: &mut Vec<u8>) {
    match value {
        Value::Null => {}
        Value::Bytes(bytes) => bytes.append_to(output),
        Value::Int(int) => output.extend_from_slice(itoa::Buffer::new().format(int).as_bytes()),
        Value::Float(float) => {
            output.extend_from_slice(ryu::Buffer::new().format(float).as_bytes())
        }
        Value::Bool(flag) => output.extend_from_slice(if flag { b"true" } else { b"false" }),
    }
}
