//! CSV with a header: exact for programs, or safe for spreadsheets.

use base64::prelude::{BASE64_STANDARD, Engine};
use mrwasm_model::{Batch, Column, Field, Kind, Result, Span, Value, Values};

use super::{Render, write_plain};

pub(in crate::output) struct Csv {
    fields: Vec<Field>,
    is_for_excel: bool,
    quoting: csv_core::Writer,
}

impl Csv {
    pub(in crate::output) fn new(fields: &[Field], is_for_excel: bool) -> Self {
        Self {
            fields: fields.to_vec(),
            is_for_excel,
            quoting: csv_core::Writer::new(),
        }
    }

    fn end_row(&self, output: &mut Vec<u8>) {
        output.pop();
        if self.is_for_excel {
            output.push(b'\r');
        }
        output.push(b'\n');
    }

    /// Most columns have nothing that needs quotes, which one search of all their text shows.
    fn is_plain(&self, column: &Column) -> bool {
        let Values::Packed(packed) = &column.values else {
            return true;
        };
        let has_marks = memchr::memchr2(b',', b'"', &packed.data).is_some()
            || memchr::memchr2(b'\n', b'\r', &packed.data).is_some();
        !self.is_for_excel && !has_marks
    }

    /// Blank text has quotes, by which it is told from null and from a blank row.
    #[inline(always)]
    fn write_text(&self, text: Span<'_>, is_plain: bool, output: &mut Vec<u8>) {
        let is_blank = text.iter().all(u8::is_ascii_whitespace);
        if !is_blank && (is_plain || !self.is_for_excel && !self.quoting.should_quote(&text)) {
            text.append_to(output);
        } else {
            self.write_quoted(&text, output);
        }
    }

    fn write_quoted(&self, text: &[u8], output: &mut Vec<u8>) {
        output.push(b'"');
        if self.is_for_excel && would_run(text) {
            output.push(b'\'');
        }
        let start = output.len();
        output.resize(start + 2 * text.len(), 0);
        let (_, _, written) = csv_core::quote(text, &mut output[start..], b'"', b'\\', true);
        output.truncate(start + written);
        output.push(b'"');
    }
}

/// Whether a spreadsheet would take it for a formula. A plain number is harmless.
fn would_run(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let start = text.trim_start_matches(|it: char| it.is_whitespace() || it.is_control());
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite) && !text.starts_with('+');
    !is_number && start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

impl Render for Csv {
    fn render(&self, batch: &Batch, output: &mut Vec<u8>) -> Result<()> {
        let are_plain: Vec<_> = batch.columns.iter().map(|it| self.is_plain(it)).collect();
        output.reserve(batch.bytes());
        for row in 0..batch.rows() {
            let start = output.len();
            for (index, column) in batch.columns.iter().enumerate() {
                match column.get(row) {
                    Value::Bytes(bytes) if self.fields[index].kind == Kind::Bytes => {
                        let text = BASE64_STANDARD.encode(&*bytes);
                        self.write_text(text.as_bytes().into(), false, output);
                    }
                    Value::Bytes(text) => self.write_text(text, are_plain[index], output),
                    Value::Float(f64::NEG_INFINITY) if self.is_for_excel => {
                        self.write_quoted(b"-inf", output);
                    }
                    value => write_plain(value, output),
                }
                output.push(b',');
            }
            // Readers skip a row that has nothing but separators. A number in quotes is still null.
            if output.len() - start == batch.columns.len() {
                let at = start
                    + self
                        .fields
                        .iter()
                        .position(|it| !it.kind.is_packed())
                        .unwrap_or(0);
                output.splice(at..at, *b"\"\"");
            }
            self.end_row(output);
        }
        Ok(())
    }

    fn growth(&self) -> usize {
        2
    }

    fn header(&self) -> Vec<u8> {
        let mut header = Vec::new();
        if self.is_for_excel {
            header.extend("\u{FEFF}".bytes());
        }
        for name in self.fields.iter().map(|it| it.name.as_bytes()) {
            // A reader goes by the header to tell the separator.
            match name.starts_with(b" ") || name.iter().any(|it| b";\t|".contains(it)) {
                true => self.write_quoted(name, &mut header),
                false => self.write_text(name.into(), false, &mut header),
            }
            header.push(b',');
        }
        self.end_row(&mut header);
        header
    }

    fn suffix(&self) -> &'static str {
        ".csv"
    }
}
