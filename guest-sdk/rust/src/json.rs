use std::any::type_name;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::columns::{Declared, Packed};
use crate::data::declare_one;
use crate::host::types::Kind;
use crate::{Data, Put};

/// Any serde value, such as a list, a map or an enum, carried as a text column of JSON.
///
/// Emit it as `Json(value)` or `Json(&value)`. As a key, it sorts by that text.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Json<T>(pub T);

impl<T: Serialize + DeserializeOwned + 'static> Data for Json<T> {
    type Columns = Packed;

    fn declare(name: &str, descending: bool, into: &mut Vec<Declared>) {
        declare_one(name, Kind::Text, descending, into);
    }

    fn read(columns: &Packed, row: usize) -> Self {
        let invalid = |error| panic!("a value is not the JSON of {}: {error}", type_name::<T>());
        Json(serde_json::from_slice(columns.get(row)).unwrap_or_else(invalid))
    }

    fn write(&self, columns: &mut Packed, _: &[u8]) {
        write_json(&self.0, columns);
    }
}

impl<T, P> Put<Json<T>> for Json<P>
where
    T: Serialize + DeserializeOwned + 'static,
    P: std::borrow::Borrow<T>,
{
    fn put(self, columns: &mut Packed, _: &[u8]) {
        write_json(self.0.borrow(), columns);
    }
}

impl<T: Serialize + DeserializeOwned + 'static> Put<Json<T>> for &Json<T> {
    fn put(self, columns: &mut Packed, _: &[u8]) {
        write_json(&self.0, columns);
    }
}

fn write_json<T: Serialize>(value: &T, columns: &mut Packed) {
    if let Err(error) = serde_json::to_writer(&mut columns.data, value) {
        panic!("{} cannot be written as JSON: {error}", type_name::<T>());
    }
    columns.ends.push(columns.data.len() as u32);
}
