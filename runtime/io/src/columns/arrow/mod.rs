//! Between Arrow's arrays, which Parquet is read and written as, and batches.

mod nested;
mod write;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, FieldRef};
use mrwasm_model::{Batch, Column, Field, Kind, Packed, Span, Values};

use super::cell::{self, Decimal};
use super::{Misfits, Wanted};
pub(crate) use nested::unpacked_bytes;
use nested::{as_json, as_objects};
pub(crate) use write::{from_batch, schema_of};

/// The kind that loses nothing of a column. Dates, decimals, UUIDs and nested values are text.
pub(crate) fn natural_field(field: &arrow_schema::Field) -> Field {
    use DataType::*;
    let kind = match field.data_type() {
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => Kind::Int,
        Float16 | Float32 | Float64 => Kind::Float,
        Boolean => Kind::Bool,
        _ if is_uuid(field) => Kind::Text,
        Binary | BinaryView | FixedSizeBinary(_) => Kind::Bytes,
        _ => Kind::Text,
    };
    Field {
        name: field.name().clone(),
        kind,
        nullable: true,
    }
}

fn is_uuid(field: &arrow_schema::Field) -> bool {
    field.extension_type_name() == Some("arrow.uuid")
}

/// `places` has the column of `rows` for each that is named. The rest of them are the others.
pub(crate) fn to_batch(
    rows: &RecordBatch,
    wanted: &Wanted,
    places: &[usize],
) -> Result<(Batch, Misfits), ArrowError> {
    let (mut batch, mut misfits) = (Batch::empty(&wanted.fields), Misfits::new());
    let schema = rows.schema_ref().fields();
    for (&index, &place) in wanted.named.iter().zip(places) {
        let (array, field) = (rows.column(place), &wanted.fields[index]);
        batch.columns[index] = to_column(array, &schema[place], field, &mut misfits)?;
    }
    if let Some(index) = wanted.others {
        let all = rows.columns().iter().zip(schema).enumerate();
        let others = all
            .filter(|(place, _)| !places.contains(place))
            .map(|it| it.1);
        let objects = as_objects(others, rows.num_rows(), &mut misfits)?;
        batch.columns[index] = Values::Packed(objects).into();
    }
    Ok((batch, misfits))
}

fn to_column(
    array: &ArrayRef,
    declared: &FieldRef,
    field: &Field,
    misfits: &mut Misfits,
) -> Result<Column, ArrowError> {
    let Some(values) = same_values(array, natural_field(declared).kind, field.kind)? else {
        return through_text(array, declared, field, misfits);
    };
    let mut column = Column::from(values);
    match array.logical_nulls().filter(|it| it.null_count() > 0) {
        Some(nulls) if field.nullable => column.nulls = nulls.iter().map(|it| !it).collect(),
        Some(nulls) => {
            for row in (0..array.len()).filter(|&it| nulls.is_null(it)) {
                misfits.entry(row).or_insert_with(|| cell::missing(field));
            }
        }
        None => {}
    }
    Ok(column)
}

/// `None` unless every value is sure to fit.
fn same_values(array: &ArrayRef, has: Kind, wanted: Kind) -> Result<Option<Values>, ArrowError> {
    let is_string = *array.data_type() == DataType::Utf8View;
    Ok(Some(match (has, wanted) {
        (Kind::Int, Kind::Int) => {
            let ints = cast(array, &DataType::Int64)?;
            Values::Ints(ints.as_primitive::<Int64Type>().values().to_vec())
        }
        (Kind::Int | Kind::Float, Kind::Float) => {
            let floats = cast(array, &DataType::Float64)?;
            Values::Floats(floats.as_primitive::<Float64Type>().values().to_vec())
        }
        (Kind::Bool, Kind::Bool) => Values::Bools(array.as_boolean().values().iter().collect()),
        (Kind::Text, Kind::Text | Kind::Bytes) if is_string => pack(array)?,
        (Kind::Bytes, Kind::Bytes) => pack(array)?,
        _ => return Ok(None),
    }))
}

fn pack(array: &ArrayRef) -> Result<Values, ArrowError> {
    /// A view holds a value of up to this length itself, after four bytes of length.
    const INLINE_BYTES: usize = 12;
    let array = cast(array, &DataType::BinaryView)?;
    let array = array.as_binary_view();
    let mut packed = Packed::default();
    packed.ends.reserve(array.len());
    packed.data.reserve(INLINE_BYTES * array.len() + 64);
    let views = array.views().inner().as_slice();
    for (row, len) in array.lengths().enumerate() {
        match len as usize {
            _ if array.is_null(row) => packed.end_value(),
            len @ ..=INLINE_BYTES => {
                let start = 16 * row + 4;
                packed.push(Span::new(views, start..start + len));
            }
            _ => packed.push(array.value(row).into()),
        }
    }
    Ok(Values::Packed(packed))
}

/// Writes each value out, and reads that as a cell of CSV would be.
fn through_text(
    array: &ArrayRef,
    declared: &FieldRef,
    field: &Field,
    misfits: &mut Misfits,
) -> Result<Column, ArrowError> {
    let (texts, nulls) = (as_text(array, declared, misfits)?, array.logical_nulls());
    let mut column = Column::empty(field.kind);
    for (row, text) in texts.iter().enumerate() {
        let text = Some(text).filter(|_| nulls.as_ref().is_none_or(|it| it.is_valid(row)));
        let pushed = match text.as_deref().map(str::from_utf8) {
            Some(Err(_)) => Err(format!("the column {} is not text.", field.name)),
            _ => cell::push(&mut column, field, text, Decimal::Point),
        };
        if let Err(why) = pushed {
            column.push_placeholder();
            misfits.entry(row).or_insert(why);
        }
    }
    Ok(column)
}

/// A value that cannot be written, such as an infinite date, is a misfit.
fn as_text(
    array: &ArrayRef,
    declared: &FieldRef,
    misfits: &mut Misfits,
) -> Result<Packed, ArrowError> {
    if array.data_type().is_nested() {
        return as_json(array, declared, misfits);
    }
    if let Some(ids) = array
        .as_fixed_size_binary_opt()
        .filter(|_| is_uuid(declared))
    {
        let id = |row| uuid::Uuid::from_slice(ids.value(row)).unwrap_or_default();
        return Ok((0..ids.len()).map(|row| id(row).to_string()).collect());
    }
    if let Some(bytes) = array.as_binary_view_opt() {
        return Ok(bytes.iter().map(Option::unwrap_or_default).collect());
    }
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
    let (mut texts, mut text) = (Packed::default(), String::new());
    for row in 0..array.len() {
        text.clear();
        if let Err(error) = formatter.value(row).write(&mut text) {
            let why = format!(
                "the column {} has a value out of range: {error}",
                declared.name()
            );
            misfits.entry(row).or_insert(why);
        }
        texts.push(text.as_bytes().into());
    }
    Ok(texts)
}
