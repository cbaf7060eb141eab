//! Between Arrow's arrays, which Parquet is read and written as, and batches.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray,
};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_json::EncoderOptions;
use arrow_schema::{ArrowError, DataType, FieldRef, Schema, SchemaRef};
use mrwasm_model::{Batch, Column, Field, Kind, Packed, Values};

use super::cell::{self, Decimal};
use super::json::{self, ObjectWriter};
use super::{Misfits, Wanted};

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
        batch.columns[index] = Values::Packed(others(rows, places)?).into();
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
                packed.push(mrwasm_model::Span::new(views, start..start + len));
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
    let (texts, nulls) = (as_text(array, declared)?, array.logical_nulls());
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

fn as_text(array: &ArrayRef, declared: &FieldRef) -> Result<Packed, ArrowError> {
    let mut texts = Packed::default();
    if array.data_type().is_nested() {
        let options = EncoderOptions::default().with_explicit_nulls(true);
        let mut encoder = arrow_json::writer::make_encoder(declared, array, &options)?;
        for row in 0..array.len() {
            if !encoder.is_null(row) {
                encoder.encode(row, &mut texts.data);
            }
            texts.end_value();
        }
    } else if let Some(ids) = array
        .as_fixed_size_binary_opt()
        .filter(|_| is_uuid(declared))
    {
        let id = |row| uuid::Uuid::from_slice(ids.value(row)).unwrap_or_default();
        texts = (0..ids.len()).map(|row| id(row).to_string()).collect();
    } else if let Some(bytes) = array.as_binary_view_opt() {
        texts = bytes.iter().map(Option::unwrap_or_default).collect();
    } else {
        let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
        let mut text = String::new();
        for row in 0..array.len() {
            text.clear();
            formatter.value(row).write(&mut text)?;
            texts.push(text.as_bytes().into());
        }
    }
    Ok(texts)
}

fn others(rows: &RecordBatch, taken: &[usize]) -> Result<Packed, ArrowError> {
    let mut members = Vec::new();
    let all = rows.columns().iter().zip(rows.schema_ref().fields());
    for (_, (array, declared)) in all.enumerate().filter(|(it, _)| !taken.contains(it)) {
        let field = natural_field(declared);
        let column = to_column(array, declared, &field, &mut Misfits::new())?;
        let is_json = array.data_type().is_nested();
        members.push((json::key(&field.name), field.kind, is_json, column));
    }
    let mut objects = Packed::default();
    for row in 0..rows.num_rows() {
        let mut object = ObjectWriter::new(&mut objects);
        for (key, kind, is_json, column) in &members {
            match column.get(row) {
                mrwasm_model::Value::Bytes(text) if *is_json => text.append_to(object.member(key)),
                value => json::write_value(value, *kind, object.member(key)),
            }
        }
        object.finish();
    }
    Ok(objects)
}

pub(crate) fn schema_of(fields: &[Field]) -> SchemaRef {
    let field = |field: &Field| {
        let data_type = match field.kind {
            Kind::Text => DataType::Utf8,
            Kind::Bytes => DataType::Binary,
            Kind::Int => DataType::Int64,
            Kind::Float => DataType::Float64,
            Kind::Bool => DataType::Boolean,
        };
        arrow_schema::Field::new(&field.name, data_type, field.nullable)
    };
    Arc::new(Schema::new(fields.iter().map(field).collect::<Vec<_>>()))
}

pub(crate) fn from_batch(batch: &Batch, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let columns = batch.columns.iter().zip(schema.fields());
    let arrays = columns.map(|(column, field)| to_array(column, field.data_type()));
    RecordBatch::try_new(schema.clone(), arrays.collect::<Result<_, _>>()?)
}

fn to_array(column: &Column, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    let has_nulls = column.nulls.contains(&true);
    let valid = has_nulls.then(|| column.nulls.iter().map(|it| !it).collect());
    Ok(match &column.values {
        Values::Ints(values) => Arc::new(Int64Array::new(values.clone().into(), valid)),
        Values::Floats(values) => Arc::new(Float64Array::new(values.clone().into(), valid)),
        Values::Bools(values) => Arc::new(BooleanArray::new(values[..].into(), valid)),
        Values::Packed(packed) => {
            let offsets = [0]
                .into_iter()
                .chain(packed.ends.iter().map(|&it| it as i32));
            let offsets = arrow_buffer::OffsetBuffer::new(offsets.collect());
            let data = packed.data.clone().into();
            match data_type {
                DataType::Utf8 => Arc::new(StringArray::try_new(offsets, data, valid)?),
                _ => Arc::new(BinaryArray::try_new(offsets, data, valid)?),
            }
        }
    })
}
