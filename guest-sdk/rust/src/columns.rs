//! Typed storage for a batch, in the form that crosses to the host. Jobs never name these types.

use std::mem::take;
use std::vec::IntoIter;

use wide::u8x16;

use crate::host::types::{self, Column, Values};

/// A column's declaration, and its direction if it is part of a key.
#[derive(Clone)]
pub struct Declared {
    pub(crate) field: types::Field,
    pub(crate) descending: bool,
}

/// The columns that hold one [`Data`](crate::Data) type.
pub trait Columns: Default + 'static {
    /// Takes its own columns from the front of a batch, which the host has checked.
    fn from_batch(batch: &mut IntoIter<Column>) -> Self;

    fn move_to(&mut self, batch: &mut Vec<Column>);

    fn truncate(&mut self, rows: usize);

    /// Zero if there are no columns.
    fn rows(&self) -> usize;

    fn bytes(&self) -> usize;
}

/// A single column, which can therefore be made nullable.
pub trait Scalar: Columns {
    fn push_placeholder(&mut self);
}

fn next_values(batch: &mut IntoIter<Column>) -> Values {
    batch.next().expect("the host sent a column").values
}

fn push_values(batch: &mut Vec<Column>, values: Values) {
    let nulls = Vec::new();
    batch.push(Column { values, nulls });
}

const WIDE: usize = 32;

#[derive(Default)]
pub struct Packed {
    pub(crate) data: Vec<u8>,
    pub(crate) ends: Vec<u32>,
}

impl Packed {
    #[inline]
    pub(crate) fn get(&self, row: usize) -> &[u8] {
        &self.data[self.start_of(row)..self.ends[row] as usize]
    }

    #[inline]
    fn start_of(&self, row: usize) -> usize {
        row.checked_sub(1)
            .map_or(0, |before| self.ends[before] as usize)
    }

    /// In wasm, a copy of a length that is not constant is a call out to the runtime, and costs
    /// more than the rest of emitting a word. Most values are pieces of `input`, the batch being
    /// mapped, and there a fixed width can be read and the excess dropped.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: &[u8], input: &[u8]) {
        let (len, rows) = (self.data.len(), self.ends.len());
        let offset = value.as_ptr().addr().wrapping_sub(input.as_ptr().addr());
        let is_short_piece = (value.len() <= WIDE) & (offset < input.len().saturating_sub(WIDE));
        let has_room = (self.data.capacity() - len >= WIDE) & (rows < self.ends.capacity());
        if !(is_short_piece & has_room) {
            return self.push_any(value);
        }
        // SAFETY: `input` has WIDE bytes from `offset`, and they start with `value`, since that is
        // where `value` is. Both vectors have room for what is written.
        unsafe {
            let from = input.as_ptr().add(offset).cast::<u8x16>();
            let to = self.data.as_mut_ptr().add(len).cast::<u8x16>();
            let ends = self.ends.as_mut_ptr();
            self.data.set_len(len + value.len());
            self.ends.set_len(rows + 1);
            let halves = (from.read_unaligned(), from.add(1).read_unaligned());
            to.write_unaligned(halves.0);
            to.add(1).write_unaligned(halves.1);
            ends.add(rows).write((len + value.len()) as u32);
        }
    }

    #[inline(never)]
    fn push_any(&mut self, value: &[u8]) {
        append(value, &mut self.data);
        self.ends.push(self.data.len() as u32);
    }

    /// Replaces what `target` holds.
    #[inline(always)]
    pub(crate) fn copy_row(&self, row: usize, target: &mut Vec<u8>) {
        let (value, start) = (self.get(row), self.start_of(row));
        target.clear();
        match self.data[start..].first_chunk::<WIDE>() {
            Some(window) if value.len() <= WIDE => target.extend_from_slice(window),
            _ => target.extend_from_slice(value),
        }
        target.truncate(value.len());
    }
}

/// Copies a short value as two pieces of a fixed width, which may overlap.
#[inline(always)]
fn append(value: &[u8], target: &mut Vec<u8>) {
    #[inline(always)]
    fn in_halves<const N: usize>(value: &[u8], target: &mut Vec<u8>) {
        let end = target.len() + value.len();
        target.extend_from_slice(&value[..N]);
        target.truncate(end - N);
        target.extend_from_slice(&value[value.len() - N..]);
    }
    match value.len() {
        4..8 => in_halves::<4>(value, target),
        8..16 => in_halves::<8>(value, target),
        16..=32 => in_halves::<16>(value, target),
        _ => target.extend_from_slice(value),
    }
}

impl Columns for Packed {
    fn from_batch(batch: &mut IntoIter<Column>) -> Self {
        match next_values(batch) {
            Values::Packed(types::Packed { data, ends }) => Self { data, ends },
            _ => unreachable!("the host sent a column of another kind"),
        }
    }

    fn move_to(&mut self, batch: &mut Vec<Column>) {
        let Self { data, ends } = take(self);
        push_values(batch, Values::Packed(types::Packed { data, ends }));
    }

    fn truncate(&mut self, rows: usize) {
        self.ends.truncate(rows);
        self.data
            .truncate(self.ends.last().map_or(0, |&end| end as usize));
    }

    #[inline]
    fn rows(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.data.len() + size_of_val(&*self.ends)
    }
}

impl Scalar for Packed {
    fn push_placeholder(&mut self) {
        self.push(&[], &[]);
    }
}

macro_rules! flat_columns {
    ($($item:ty => $variant:ident),*) => {$(
        impl Columns for Vec<$item> {
            fn from_batch(batch: &mut IntoIter<Column>) -> Self {
                match next_values(batch) {
                    Values::$variant(values) => values,
                    _ => unreachable!("the host sent a column of another kind"),
                }
            }

            fn move_to(&mut self, batch: &mut Vec<Column>) {
                push_values(batch, Values::$variant(take(self)));
            }

            fn truncate(&mut self, rows: usize) {
                Vec::truncate(self, rows);
            }

            #[inline]
            fn rows(&self) -> usize {
                self.len()
            }

            #[inline]
            fn bytes(&self) -> usize {
                size_of_val(self.as_slice())
            }
        }

        impl Scalar for Vec<$item> {
            fn push_placeholder(&mut self) {
                self.push(Default::default());
            }
        }
    )*};
}

flat_columns!(i64 => Ints, f64 => Floats, bool => Booleans);

#[derive(Default)]
pub struct Nullable<C> {
    pub(crate) values: C,
    /// From the host, this is empty if no row is null.
    pub(crate) nulls: Vec<bool>,
}

impl<C: Scalar> Columns for Nullable<C> {
    fn from_batch(batch: &mut IntoIter<Column>) -> Self {
        let nulls = take(&mut batch.as_mut_slice()[0].nulls);
        let values = C::from_batch(batch);
        Self { values, nulls }
    }

    fn move_to(&mut self, batch: &mut Vec<Column>) {
        self.values.move_to(batch);
        batch.last_mut().expect("it was just added").nulls = take(&mut self.nulls);
    }

    fn truncate(&mut self, rows: usize) {
        self.values.truncate(rows);
        self.nulls.truncate(rows);
    }

    #[inline]
    fn rows(&self) -> usize {
        self.values.rows()
    }

    #[inline]
    fn bytes(&self) -> usize {
        self.values.bytes() + self.nulls.len()
    }
}

impl Columns for () {
    fn from_batch(_: &mut IntoIter<Column>) {}

    fn move_to(&mut self, _: &mut Vec<Column>) {}

    fn truncate(&mut self, _: usize) {}

    #[inline]
    fn rows(&self) -> usize {
        0
    }

    #[inline]
    fn bytes(&self) -> usize {
        0
    }
}

macro_rules! tuple_columns {
    ($(($($part:ident $index:tt),*)),*) => {$(
        impl<$($part: Columns),*> Columns for ($($part,)*) {
            fn from_batch(batch: &mut IntoIter<Column>) -> Self {
                ($($part::from_batch(batch),)*)
            }

            fn move_to(&mut self, batch: &mut Vec<Column>) {
                $(self.$index.move_to(batch);)*
            }

            fn truncate(&mut self, rows: usize) {
                $(self.$index.truncate(rows);)*
            }

            #[inline]
            fn rows(&self) -> usize {
                0usize$(.max(self.$index.rows()))*
            }

            #[inline]
            fn bytes(&self) -> usize {
                0 $(+ self.$index.bytes())*
            }
        }
    )*};
}

tuple_columns!(
    (A 0, B 1),
    (A 0, B 1, C 2),
    (A 0, B 1, C 2, D 3),
    (A 0, B 1, C 2, D 3, E 4),
    (A 0, B 1, C 2, D 3, E 4, F 5)
);
