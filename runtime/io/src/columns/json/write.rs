use base64::prelude::{BASE64_STANDARD, Engine};
use mrwasm_model::{Kind, Packed, Span, Value};

use super::members::plain_len;
use crate::output::write_plain;

/// Adds members to the value that a column has not yet ended.
pub(in crate::columns) struct ObjectWriter<'a>(&'a mut Packed);

impl<'a> ObjectWriter<'a> {
    pub(in crate::columns) fn new(column: &'a mut Packed) -> Self {
        Self(column)
    }

    fn is_empty(&self) -> bool {
        self.0.data.len() == self.0.ends.last().map_or(0, |&it| it as usize)
    }

    /// Takes a [`key`], and returns where to write its value.
    pub(in crate::columns) fn member(&mut self, key: &[u8]) -> &mut Vec<u8> {
        self.0.data.push(if self.is_empty() { b'{' } else { b',' });
        self.0.data.extend_from_slice(key);
        &mut self.0.data
    }

    pub(in crate::columns) fn finish(self) {
        let end: &[u8] = if self.is_empty() { b"{}" } else { b"}" };
        self.0.data.extend_from_slice(end);
        self.0.end_value();
    }
}

/// A name in quotes, and a colon.
pub(crate) fn key(name: &str) -> Vec<u8> {
    let mut key = Vec::new();
    write_string(name.as_bytes().into(), &mut key);
    key.push(b':');
    key
}

#[inline]
pub(crate) fn write_value(value: Value<'_>, kind: Kind, output: &mut Vec<u8>) {
    match value {
        Value::Null => output.extend_from_slice(b"null"),
        Value::Bytes(bytes) if kind == Kind::Bytes => {
            write_string(BASE64_STANDARD.encode(&*bytes).as_bytes().into(), output);
        }
        Value::Bytes(text) => write_string(text, output),
        // JSON has no such numbers, and null would lose which it was.
        Value::Float(float) if !float.is_finite() => {
            write_string(ryu::Buffer::new().format(float).as_bytes().into(), output);
        }
        Value::Int(_) | Value::Float(_) | Value::Bool(_) => write_plain(value, output),
    }
}

#[inline]
pub(crate) fn write_string(text: Span<'_>, output: &mut Vec<u8>) {
    if plain_len(text) < text.len() {
        let text = str::from_utf8(&text).expect("text was checked");
        return serde_json::to_writer(output, text).expect("writing to memory cannot fail");
    }
    output.push(b'"');
    text.append_to(output);
    output.push(b'"');
}
