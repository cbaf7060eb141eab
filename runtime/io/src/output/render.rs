use base64::prelude::{BASE64_STANDARD, Engine};
use mrwasm_model::{Batch, Error, Field, Kind, OutputFormat, Result, Value, Values};

/// Writes rows in an output format.
pub struct Renderer {
    format: OutputFormat,
    fields: Vec<Field>,
}

impl Renderer {
    pub fn new(format: OutputFormat, fields: &[Field]) -> Self {
        let fields = fields.to_vec();
        Self { format, fields }
    }

    /// The most that [`render`](Self::render) can add for this batch.
    pub fn bytes_at_most(&self, batch: &Batch) -> usize {
        const LONGEST_NUMBER: usize = 24;
        const LONGEST_ESCAPE: usize = r"\u0000".len();
        let separators = (LONGEST_NUMBER + 6) * self.fields.len() * batch.rows();
        let names: usize = self.fields.iter().map(|field| field.name.len()).sum();
        match self.format {
            OutputFormat::Text => separators + batch.bytes(),
            OutputFormat::Jsonl => {
                separators + LONGEST_ESCAPE * (batch.bytes() + names * batch.rows())
            }
        }
    }

    pub fn render(&self, batch: &Batch, output: &mut Vec<u8>) -> Result<()> {
        match self.format {
            OutputFormat::Text => {
                self.check_separators(batch)?;
                render_text(batch, output);
            }
            OutputFormat::Jsonl => self.render_json_lines(batch, output),
        }
        Ok(())
    }

    /// Text has no escapes, so it refuses a value that would change the shape of its row.
    fn check_separators(&self, batch: &Batch) -> Result<()> {
        for (index, column) in batch.columns.iter().enumerate() {
            let Values::Packed(packed) = &column.values else {
                continue;
            };
            let is_last = index + 1 == batch.columns.len();
            let tab = if is_last { b'\n' } else { b'\t' };
            let mut found = memchr::memchr2_iter(b'\n', tab, &packed.data);
            let is_shown = |&at: &usize| !matches!(column.get(packed.row_at(at)), Value::Null);
            if let Some(at) = found.find(is_shown) {
                return Err(Error::failed(format!(
                    "column ({}) of the row {} holds {}, which text output cannot tell from its \
                     own separators. Use --output-format jsonl, or replace it in the job.",
                    self.fields[index],
                    batch.show_row(packed.row_at(at)),
                    if packed.data[at] == b'\n' {
                        "a line feed"
                    } else {
                        "a tab"
                    },
                )));
            }
        }
        Ok(())
    }

    fn render_json_lines(&self, batch: &Batch, output: &mut Vec<u8>) {
        let names: Vec<_> = self.fields.iter().map(json_key).collect();
        for row in 0..batch.rows() {
            output.push(b'{');
            for ((name, field), column) in names.iter().zip(&self.fields).zip(&batch.columns) {
                output.extend_from_slice(name);
                write_json(column.get(row), field.kind, output);
                output.push(b',');
            }
            output.pop();
            output.extend_from_slice(b"}\n");
        }
    }
}

fn render_text(batch: &Batch, output: &mut Vec<u8>) {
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
}

/// A value as text output shows it. Null is nothing.
#[inline(always)]
pub(super) fn write_plain(value: Value<'_>, output: &mut Vec<u8>) {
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

/// A row as JSON Lines output would have it or, if it has one column, just that value.
pub fn row_as_json(batch: &Batch, row: usize, fields: &[Field]) -> serde_json::Value {
    let mut text = Vec::new();
    match &batch.columns[..] {
        [only] => write_json(only.get(row), fields[0].kind, &mut text),
        columns => Renderer::new(OutputFormat::Jsonl, &fields[..columns.len()])
            .render_json_lines(&batch.select(row..row + 1), &mut text),
    }
    serde_json::from_slice(&text).expect("it was just written as JSON")
}

fn json_key(field: &Field) -> Vec<u8> {
    let mut key = Vec::new();
    write_json_string(&field.name, &mut key);
    key.push(b':');
    key
}

fn write_json(value: Value<'_>, kind: Kind, output: &mut Vec<u8>) {
    match value {
        Value::Null => output.extend_from_slice(b"null"),
        Value::Bytes(bytes) if kind == Kind::Bytes => {
            write_json_string(&BASE64_STANDARD.encode(&*bytes), output);
        }
        Value::Bytes(text) => {
            write_json_string(str::from_utf8(&text).expect("text was checked"), output);
        }
        // JSON has no such numbers, and null would lose which it was.
        Value::Float(float) if !float.is_finite() => {
            write_json_string(ryu::Buffer::new().format(float), output);
        }
        Value::Int(_) | Value::Float(_) | Value::Bool(_) => write_plain(value, output),
    }
}

fn write_json_string(text: &str, output: &mut Vec<u8>) {
    serde_json::to_writer(output, text).expect("writing to memory cannot fail");
}
