//! CSV and TSV. A quote is special only at the start of a cell, as it is to spreadsheets.

mod header;
mod row;

use mrwasm_model::{Column, Kind, Packed};

use super::json::ObjectWriter;
use super::{Outcome, Parsed, Wanted, cell, packed, parse_each};
pub(crate) use header::Header;
pub(crate) use row::{Dialect, Quotes};
use row::{Row, RowSplitter};

/// `records` has each with its line ending.
pub(crate) fn parse(records: &Packed, header: &Header, wanted: &Wanted) -> Parsed {
    let mut splitter = RowSplitter::new(&records.data, header.dialect);
    parse_each(records, wanted, |record, columns| {
        let row = splitter.split(record)?;
        if row.is_blank() {
            return Ok(Outcome::Blank);
        }
        if row.len() != header.width || header.named_width < header.width {
            header.check_width(&row)?;
        }
        for (&index, &place) in wanted.named.iter().zip(&header.places) {
            let field = &wanted.fields[index];
            let is_never_null = field.kind == Kind::Text && !field.nullable;
            let text = row.value(place).or(is_never_null.then(|| row.cell(place)));
            cell::push(&mut columns[index], field, text, header.decimal)?;
        }
        if let Some(index) = wanted.others {
            push_others(&mut columns[index], &row, header);
        }
        Ok(Outcome::Added)
    })
}

fn push_others(column: &mut Column, row: &Row<'_>, header: &Header) {
    let mut object = ObjectWriter::new(packed(column));
    for (place, key) in &header.others {
        let output = object.member(key);
        match row.value(*place) {
            Some(text) => super::json::write_string(&text, output),
            None => output.extend_from_slice(b"null"),
        }
    }
    object.finish();
}
