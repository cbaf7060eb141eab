//! PostgreSQL's `COPY`. The server reads its text form into columns of any type, and its binary
//! form much faster, but only into the very types that it was written as.

use mrwasm_model::{Batch, Field, Kind, Result, Span, Value};
use sqlx::PgConnection;

use crate::connection::explain;
use crate::table::Target;

/// A signature, no flags, and no extension.
const BINARY_HEADER: &[u8] = b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0";
const BINARY_TRAILER: &[u8] = &(-1i16).to_be_bytes();

pub(crate) async fn load(
    connection: &mut PgConnection,
    target: &Target,
    batches: impl Iterator<Item = Result<Batch>>,
) -> Result<()> {
    let is_binary = target.has_own_types;
    let format = if is_binary { "binary" } else { "text" };
    let statement = format!("COPY {} FROM STDIN (FORMAT {format})", target.sql);
    let mut copy = connection.copy_in_raw(&statement).await.map_err(explain)?;
    let mut data = Vec::from(if is_binary { BINARY_HEADER } else { &[] });
    for batch in batches {
        match is_binary {
            true => render_binary(&batch?, &mut data),
            false => render_text(&batch?, &target.fields, &mut data),
        }
        copy.send(&data[..]).await.map_err(explain)?;
        data.clear();
    }
    if is_binary {
        data.extend(BINARY_TRAILER);
        copy.send(data).await.map_err(explain)?;
    }
    copy.finish().await.map(drop).map_err(explain)
}

fn render_binary(batch: &Batch, data: &mut Vec<u8>) {
    #[inline(always)]
    fn sized(value: Span<'_>, data: &mut Vec<u8>) {
        data.extend((value.len() as i32).to_be_bytes());
        value.append_to(data);
    }
    for row in 0..batch.rows() {
        data.extend((batch.columns.len() as i16).to_be_bytes());
        for column in &batch.columns {
            match column.get(row) {
                Value::Null => data.extend((-1i32).to_be_bytes()),
                Value::Bytes(bytes) => sized(bytes, data),
                Value::Int(int) => sized(int.to_be_bytes()[..].into(), data),
                Value::Float(float) => sized(float.to_be_bytes()[..].into(), data),
                Value::Bool(flag) => sized([u8::from(flag)][..].into(), data),
            }
        }
    }
}

fn render_text(batch: &Batch, fields: &[Field], text: &mut Vec<u8>) {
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
