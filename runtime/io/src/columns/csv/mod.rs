//! CSV and TSV.

mod header;
mod quotes;
mod row;
mod top;

use mrwasm_model::{Column, Kind, Packed, Span};

use super::json::ObjectWriter;
use super::{Outcome, Parsed, Wanted, cell, packed, parse_each};
pub(crate) use header::Header;
pub(crate) use quotes::{Dialect, Quotes};
use row::{Row, RowSplitter};

/// `records` has each with its line ending.
pub(crate) fn parse(records: &Packed, header: &Header, wanted: &Wanted) -> Parsed {
    let mut splitter = RowSplitter::new(&records.data, header.dialect);
    let mut room = Vec::new();
    parse_each(records, wanted, |record, columns| {
        let row = splitter.split(record, header.width)?;
        if row.is_blank() {
            return Ok(Outcome::Blank);
        }
        if row.len() != header.width || header.named_width < header.width {
            header.check_width(&row)?;
        }
        for (&index, &place) in wanted.named.iter().zip(&header.places) {
            let field = &wanted.fields[index];
            let is_never_null = field.kind == Kind::Text && !field.nullable;
            let text = row
                .value(place, &mut room)
                .or(is_never_null.then(Span::default));
            cell::push(&mut columns[index], field, text, header.decimal)?;
        }
        if let Some(index) = wanted.others {
            push_others(&mut columns[index], &row, header, &mut room);
        }
        Ok(Outcome::Added)
    })
}

fn push_others(column: &mut Column, row: &Row<'_>, header: &Header, room: &mut Vec<u8>) {
    let mut object = ObjectWriter::new(packed(column));
    for (place, key) in &header.others {
        let output = object.member(key);
        match row.value(*place, room) {
            Some(text) => super::json::write_string(text, output),
            None => output.extend_from_slice(b"null"),
        }
    }
    object.finish();
}
