//! Turns the records of structured formats into the columns that a mapper declares.

pub(crate) mod arrow;
mod cell;
pub(crate) mod csv;
pub(crate) mod json;
mod wanted;

use std::collections::BTreeMap;

use mrwasm_model::{Batch, Column, Packed, Span, Values};

pub(crate) use wanted::{Wanted, is_namesake};

/// Why each of some rows is a bad record.
pub type Misfits = BTreeMap<usize, String>;

pub(crate) struct Parsed {
    /// One row for each record that is not blank.
    pub batch: Batch,
    pub misfits: Misfits,
    /// The numbers of the records that were left out.
    pub blanks: Vec<usize>,
}

/// What became of a record that is not a misfit.
enum Outcome {
    Added,
    Blank,
}

/// `add` gives each named column, and that of the others, a value from the record in a range.
#[inline(always)]
fn parse_each(
    records: &Packed,
    wanted: &Wanted,
    mut add: impl FnMut(std::ops::Range<usize>, &mut [Column]) -> Result<Outcome, String>,
) -> Parsed {
    let mut parsed = Parsed {
        batch: wanted.empty_batch(records.len()),
        misfits: Misfits::new(),
        blanks: Vec::new(),
    };
    let (columns, mut start) = (&mut parsed.batch.columns, 0);
    for (number, record) in records.iter().enumerate() {
        let range = start..start + without_ending(&record).len();
        start += record.len();
        match add(range, columns) {
            Ok(Outcome::Added) => {
                if let Some(index) = wanted.original {
                    push_original(packed(&mut columns[index]), record);
                }
            }
            Ok(Outcome::Blank) => parsed.blanks.push(number),
            Err(why) => {
                let row = number - parsed.blanks.len();
                for column in columns.iter_mut() {
                    column.truncate(row);
                    column.push_placeholder();
                }
                parsed.misfits.insert(row, why);
            }
        }
    }
    parsed
}

/// A file's last record is given an ending, since it may not be written last.
fn push_original(column: &mut Packed, record: Span<'_>) {
    record.append_to(&mut column.data);
    if without_ending(&record).len() == record.len() {
        column.data.push(b'\n');
    }
    column.end_value();
}

#[inline(always)]
pub(crate) fn without_ending(record: &[u8]) -> &[u8] {
    match record {
        [rest @ .., b'\r', b'\n'] | [rest @ .., b'\n' | b'\r'] => rest,
        _ => record,
    }
}

fn packed(column: &mut Column) -> &mut Packed {
    match &mut column.values {
        Values::Packed(packed) => packed,
        _ => unreachable!("the column was checked to be text or bytes"),
    }
}
