use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use mrwasm_model::{Batch, Column, Field, Kind, Values};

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
            let offsets = OffsetBuffer::new(offsets.collect());
            let data = packed.data.clone().into();
            match data_type {
                DataType::Utf8 => Arc::new(StringArray::try_new(offsets, data, valid)?),
                _ => Arc::new(BinaryArray::try_new(offsets, data, valid)?),
            }
        }
    })
}
