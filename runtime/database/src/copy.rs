//! PostgreSQL's `COPY`, in its text form, which the server reads into columns of any type.

use mrwasm_model::{Batch, Field, Kind, Result, Value};
use sqlx::PgConnection;

use crate::connection::explain;

pub(crate) async fn load(
    connection: &mut PgConnection,
    target: &str,
    fields: &[Field],
    batches: impl Iterator<Item = Result<Batch>>,
) -> Result<()> {
    let statement = format!("COPY {target} FROM STDIN");
    let mut copy = connection.copy_in_raw(&statement).await.map_err(explain)?;
    let mut text = Vec::new();
    for batch in batches {
        text.clear();
        render(&batch?, fields, &mut text);
        copy.send(&text[..]).await.map_err(explain)?;
    }
    copy.finish().await.map(drop).map_err(explain)
}

fn render(batch: &Batch, fields: &[Field], text: &mut Vec<u8>) {
    for row in 0..batch.rows() {
        for (column, field) in batch.columns.iter().zip(fields) {
            match column.get(row) {
                Value::Null => text.extend(br"\N"),
                Value::Bytes(bytes) if field.kind == Kind::Bytes => {
                    text.extend(br"\\x");
                    text.extend(hex::encode(&*bytes).bytes());
                }
                Value::Bytes(value) if !value.iter().any(|&it| escaped(it).is_some()) => {
                    value.append_to(text);
                }
                Value::Bytes(value) => escape(&value, text),
                Value::Int(int) => text.extend(itoa::Buffer::new().format(int).as_bytes()),
                Value::Float(float) => text.extend(ryu::Buffer::new().format(float).as_bytes()),
                // Both a boolean and an integer column can read these.
                Value::Bool(flag) => text.push(if flag { b'1' } else { b'0' }),
            }
            text.push(b'\t');
        }
        text.pop();
        text.push(b'\n');
    }
}

/// What follows the backslash, for a byte that needs one.
#[inline(always)]
fn escaped(byte: u8) -> Option<u8> {
    match byte {
        b'\\' => Some(b'\\'),
        b'\t' => Some(b't'),
        b'\n' => Some(b'n'),
        b'\r' => Some(b'r'),
        _ => None,
    }
}

fn escape(value: &[u8], text: &mut Vec<u8>) {
    for &byte in value {
        match escaped(byte) {
            Some(letter) => text.extend([b'\\', letter]),
            None => text.push(byte),
        }
    }
}
