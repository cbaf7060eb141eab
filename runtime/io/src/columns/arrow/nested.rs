//! Lists, structs and maps. A job gets them as JSON, whose values are as they would be on their own.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{ArrowError, DataType, FieldRef};
use mrwasm_model::Packed;

use super::{natural_field, through_text, to_column};
use crate::columns::Misfits;
use crate::columns::json::{self, ObjectWriter};

/// The items of a list's or a map's rows, and where each row starts among them.
fn items_of(array: &dyn Array) -> Option<(ArrayRef, Vec<usize>)> {
    let (items, offsets): (&dyn Array, _) = match array.data_type() {
        DataType::List(_) => (
            array.as_list::<i32>().values(),
            array.as_list::<i32>().offsets(),
        ),
        DataType::Map(..) => (array.as_map().entries(), array.as_map().offsets()),
        _ => return None,
    };
    let starts: Vec<_> = offsets
        .iter()
        .map(|it| (it - offsets[0]) as usize)
        .collect();
    Some((
        items.slice(offsets[0] as usize, starts[array.len()]),
        starts,
    ))
}

/// About what its values come to once each has its own copy.
pub(crate) fn unpacked_bytes(array: &dyn Array) -> usize {
    // A view starts with its value's length.
    let bytes_in = |views: &[u128]| views.iter().map(|&it| it as u32 as usize).sum();
    match array.data_type() {
        DataType::Utf8View => bytes_in(array.as_string_view().views()),
        DataType::BinaryView => bytes_in(array.as_binary_view().views()),
        DataType::Struct(_) => array
            .as_struct()
            .columns()
            .iter()
            .map(|it| unpacked_bytes(it))
            .sum(),
        _ => items_of(array).map_or(0, |(items, _)| 8 * items.len() + unpacked_bytes(&items)),
    }
}

/// One JSON value for each row.
pub(super) fn as_json(
    array: &ArrayRef,
    declared: &FieldRef,
    misfits: &mut Misfits,
) -> Result<Packed, ArrowError> {
    let values = match (array.data_type(), items_of(array)) {
        (DataType::Struct(fields), _) => as_objects(
            array.as_struct().columns().iter().zip(fields),
            array.len(),
            misfits,
        )?,
        (DataType::List(item) | DataType::Map(item, _), Some((items, starts))) => {
            let mut among_items = Misfits::new();
            let (items, brackets) = match array.data_type() {
                DataType::List(_) => (as_json(&items, item, &mut among_items)?, *b"[]"),
                _ => (as_members(&items, &mut among_items)?, *b"{}"),
            };
            for (item, why) in among_items {
                let row = starts.partition_point(|&it| it <= item) - 1;
                misfits.entry(row).or_insert(why);
            }
            joined(&items, &starts, brackets)
        }
        _ => return as_scalars(array, declared, misfits),
    };
    let or_null = |row| {
        if array.is_null(row) {
            b"null"
        } else {
            values.get(row).bytes()
        }
    };
    Ok((0..array.len()).map(or_null).collect())
}

pub(super) fn as_objects<'a>(
    columns: impl Iterator<Item = (&'a ArrayRef, &'a FieldRef)>,
    rows: usize,
    misfits: &mut Misfits,
) -> Result<Packed, ArrowError> {
    let mut members = Vec::new();
    for (array, declared) in columns {
        members.push((
            json::key(declared.name()),
            as_json(array, declared, misfits)?,
        ));
    }
    let mut objects = Packed::default();
    for row in 0..rows {
        let mut object = ObjectWriter::new(&mut objects);
        for (key, values) in &members {
            values.get(row).append_to(object.member(key));
        }
        object.finish();
    }
    Ok(objects)
}

/// A map's entries, each as `"key":value`.
fn as_members(entries: &ArrayRef, misfits: &mut Misfits) -> Result<Packed, ArrowError> {
    let entries = entries.as_struct();
    let mut part = |index: usize| as_json(entries.column(index), &entries.fields()[index], misfits);
    let (keys, values, mut members) = (part(0)?, part(1)?, Packed::default());
    for (key, value) in keys.iter().zip(values.iter()) {
        match key.first() {
            Some(b'"') => key.append_to(&mut members.data),
            _ => json::write_string(key, &mut members.data),
        }
        members.data.push(b':');
        members.push(value);
    }
    Ok(members)
}

fn joined(items: &Packed, starts: &[usize], [open, close]: [u8; 2]) -> Packed {
    let mut rows = Packed::default();
    for &[start, end] in starts.array_windows() {
        rows.data.push(open);
        for item in items.rows(start..end) {
            item.append_to(&mut rows.data);
            rows.data.push(b',');
        }
        rows.data.pop_if(|_| end > start);
        rows.data.push(close);
        rows.end_value();
    }
    rows
}

fn as_scalars(
    array: &ArrayRef,
    declared: &FieldRef,
    misfits: &mut Misfits,
) -> Result<Packed, ArrowError> {
    let field = natural_field(declared);
    let column = match array.data_type() {
        // So that 0.1 is not written as 0.10000000149011612.
        DataType::Float32 => through_text(array, declared, &field, misfits)?,
        _ => to_column(array, declared, &field, misfits)?,
    };
    let mut values = Packed::default();
    for row in 0..array.len() {
        json::write_value(column.get(row), field.kind, &mut values.data);
        values.end_value();
    }
    Ok(values)
}
