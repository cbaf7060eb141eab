use std::any::type_name;
use std::cmp::Reverse;
use std::rc::Rc;

use crate::columns::{Columns, Declared, Nullable, Packed, Scalar};
use crate::host::types::{Field, Kind};

/// A type that can be a key or a value. It is one column or several:
///
/// | Type | Columns |
/// |---|---|
/// | `String`, `Vec<u8>` | text, bytes |
/// | `i8` to `i64`, `u8` to `u64`, `usize` | int; a number that does not fit is a panic |
/// | `f64`, `bool` | float, boolean |
/// | `Json<T>`, with the `json` feature | text |
/// | `Option` of any of those | the same, nullable |
/// | `Reverse<T>` | those of `T`, in descending order |
/// | `()` | none |
/// | tuples, and structs with `#[derive(Data)]` | those of each part, in order |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key or a value",
    note = "use String, Vec<u8>, an integer, f64, bool, a tuple or a #[derive(Data)] struct",
    note = "for a list, a map or an enum, use Json<T> from the `json` feature"
)]
pub trait Data: Sized + 'static {
    #[doc(hidden)]
    type Columns: Columns;

    #[doc(hidden)]
    fn declare(name: &str, descending: bool, into: &mut Vec<Declared>);

    #[doc(hidden)]
    fn read(columns: &Self::Columns, row: usize) -> Self;

    /// Like `read`, reusing what `self` has allocated.
    #[doc(hidden)]
    #[inline]
    fn read_into(&mut self, columns: &Self::Columns, row: usize) {
        *self = Self::read(columns, row);
    }

    #[doc(hidden)]
    fn write(&self, columns: &mut Self::Columns, input: &[u8]);
}

/// What can be emitted as a `T`: a `T`, a reference to one, or its borrowed form, such as `&str`
/// for `String` or `(&str, i64)` for `(String, i64)`. Nothing is allocated.
#[diagnostic::on_unimplemented(
    message = "this emitter takes `{T}`, and `{Self}` cannot be emitted as that",
    note = "convert it, or change the types in `Emitter<K, V>`"
)]
pub trait Put<T: Data> {
    #[doc(hidden)]
    fn put(self, columns: &mut T::Columns, input: &[u8]);
}

pub(crate) fn declared<T: Data>(name: &str) -> Vec<Declared> {
    let mut columns = Vec::new();
    T::declare(name, false, &mut columns);
    columns
}

/// Reads a row into `slot`, which keeps its allocations from one row to the next.
#[inline(always)]
pub(crate) fn reread<'a, T: Data>(
    slot: &'a mut Option<T>,
    columns: &T::Columns,
    row: usize,
) -> &'a T {
    match slot {
        Some(value) => {
            value.read_into(columns, row);
            value
        }
        None => slot.insert(T::read(columns, row)),
    }
}

pub(crate) fn declare_one(name: &str, kind: Kind, descending: bool, into: &mut Vec<Declared>) {
    let field = Field {
        name: name.to_string(),
        kind,
        nullable: false,
    };
    into.push(Declared { field, descending });
}

/// Text as the host or [`Put`] stored it.
#[inline(always)]
pub(crate) fn as_text(bytes: &[u8]) -> &str {
    // SAFETY: this is only given whole values of text columns, which the host has validated.
    unsafe { str::from_utf8_unchecked(bytes) }
}

macro_rules! put_by_value_or_reference {
    ($($data:ty),*) => {$(
        impl Put<$data> for $data {
            #[inline(always)]
            fn put(self, columns: &mut <$data as Data>::Columns, input: &[u8]) {
                Data::write(&self, columns, input);
            }
        }

        impl Put<$data> for &$data {
            #[inline(always)]
            fn put(self, columns: &mut <$data as Data>::Columns, input: &[u8]) {
                Data::write(self, columns, input);
            }
        }
    )*};
}

put_by_value_or_reference!(String, Vec<u8>, f64, bool, ());
put_by_value_or_reference!(i8, i16, i32, i64, u8, u16, u32, u64, usize);

impl Data for String {
    type Columns = Packed;

    fn declare(name: &str, descending: bool, into: &mut Vec<Declared>) {
        declare_one(name, Kind::Text, descending, into);
    }

    #[inline]
    fn read(columns: &Packed, row: usize) -> Self {
        as_text(columns.get(row)).to_string()
    }

    #[inline]
    fn read_into(&mut self, columns: &Packed, row: usize) {
        // SAFETY: it is left with one whole value of a text column, which the host has validated.
        columns.copy_row(row, unsafe { self.as_mut_vec() });
    }

    #[inline(always)]
    fn write(&self, columns: &mut Packed, input: &[u8]) {
        columns.push(self.as_bytes(), input);
    }
}

impl Put<String> for &str {
    #[inline(always)]
    fn put(self, columns: &mut Packed, input: &[u8]) {
        columns.push(self.as_bytes(), input);
    }
}

impl Put<String> for &Rc<str> {
    #[inline(always)]
    fn put(self, columns: &mut Packed, input: &[u8]) {
        columns.push(self.as_bytes(), input);
    }
}

impl Data for Vec<u8> {
    type Columns = Packed;

    fn declare(name: &str, descending: bool, into: &mut Vec<Declared>) {
        declare_one(name, Kind::Bytes, descending, into);
    }

    #[inline]
    fn read(columns: &Packed, row: usize) -> Self {
        columns.get(row).to_vec()
    }

    #[inline]
    fn read_into(&mut self, columns: &Packed, row: usize) {
        columns.copy_row(row, self);
    }

    #[inline(always)]
    fn write(&self, columns: &mut Packed, input: &[u8]) {
        columns.push(self, input);
    }
}

impl Put<Vec<u8>> for &[u8] {
    #[inline(always)]
    fn put(self, columns: &mut Packed, input: &[u8]) {
        columns.push(self, input);
    }
}

macro_rules! flat_data {
    ($stored:ty, $kind:ident: $($data:ty),*) => {$(
        impl Data for $data {
            type Columns = Vec<$stored>;

            fn declare(name: &str, descending: bool, into: &mut Vec<Declared>) {
                declare_one(name, Kind::$kind, descending, into);
            }

            #[inline(always)]
            fn read(columns: &Self::Columns, row: usize) -> Self {
                convert(columns[row])
            }

            #[inline(always)]
            fn write(&self, columns: &mut Self::Columns, _: &[u8]) {
                columns.push(convert(*self));
            }
        }
    )*};
}

flat_data!(i64, Int: i8, i16, i32, i64, u8, u16, u32, u64, usize);
flat_data!(f64, Float: f64);
flat_data!(bool, Boolean: bool);

#[inline(always)]
fn convert<From: Copy + ToString, To: TryFrom<From>>(value: From) -> To {
    #[cold]
    fn does_not_fit(value: String, target: &str) -> ! {
        panic!("{value} does not fit in {target}")
    }
    To::try_from(value).unwrap_or_else(|_| does_not_fit(value.to_string(), type_name::<To>()))
}

impl Data for () {
    type Columns = ();

    fn declare(_: &str, _: bool, _: &mut Vec<Declared>) {}

    #[inline]
    fn read(_: &(), _: usize) {}

    #[inline]
    fn write(&self, _: &mut (), _: &[u8]) {}
}

impl<T: Data<Columns: Scalar>> Data for Option<T> {
    type Columns = Nullable<T::Columns>;

    fn declare(name: &str, descending: bool, into: &mut Vec<Declared>) {
        T::declare(name, descending, into);
        into.last_mut().expect("it was just added").field.nullable = true;
    }

    #[inline]
    fn read(columns: &Self::Columns, row: usize) -> Self {
        (columns.nulls.get(row) != Some(&true)).then(|| T::read(&columns.values, row))
    }

    #[inline]
    fn write(&self, columns: &mut Self::Columns, input: &[u8]) {
        columns.push(self.as_ref(), |value, values| value.write(values, input));
    }
}

impl<T: Data<Columns: Scalar>, P: Put<T>> Put<Option<T>> for Option<P> {
    #[inline]
    fn put(self, columns: &mut Nullable<T::Columns>, input: &[u8]) {
        columns.push(self, |value, values| value.put(values, input));
    }
}

impl<C: Scalar> Nullable<C> {
    #[inline]
    fn push<V>(&mut self, value: Option<V>, push_value: impl FnOnce(V, &mut C)) {
        self.nulls.push(value.is_none());
        match value {
            Some(value) => push_value(value, &mut self.values),
            None => self.values.push_placeholder(),
        }
    }
}

impl<T: Data> Data for Reverse<T> {
    type Columns = T::Columns;

    fn declare(name: &str, descending: bool, into: &mut Vec<Declared>) {
        T::declare(name, !descending, into);
    }

    #[inline]
    fn read(columns: &T::Columns, row: usize) -> Self {
        Reverse(T::read(columns, row))
    }

    #[inline]
    fn write(&self, columns: &mut T::Columns, input: &[u8]) {
        self.0.write(columns, input);
    }
}

impl<T: Data, P: Put<T>> Put<Reverse<T>> for Reverse<P> {
    #[inline(always)]
    fn put(self, columns: &mut T::Columns, input: &[u8]) {
        self.0.put(columns, input);
    }
}

macro_rules! put_by_reference {
    ($([$($parameter:ident),*] $data:ty),*) => {$(
        impl<$($parameter),*> Put<$data> for &$data where $data: Data {
            #[inline]
            fn put(self, columns: &mut <$data as Data>::Columns, input: &[u8]) {
                self.write(columns, input);
            }
        }
    )*};
}

put_by_reference!([T] Option<T>, [T] Reverse<T>);

macro_rules! tuple_data {
    ($(($($part:ident $put:ident $index:tt),*)),*) => {$(
        impl<$($part: Data),*> Data for ($($part,)*) {
            type Columns = ($($part::Columns,)*);

            fn declare(name: &str, descending: bool, into: &mut Vec<Declared>) {
                $($part::declare(name, descending, into);)*
            }

            #[inline(always)]
            fn read(columns: &Self::Columns, row: usize) -> Self {
                ($($part::read(&columns.$index, row),)*)
            }

            #[inline(always)]
            fn read_into(&mut self, columns: &Self::Columns, row: usize) {
                $(self.$index.read_into(&columns.$index, row);)*
            }

            #[inline(always)]
            fn write(&self, columns: &mut Self::Columns, input: &[u8]) {
                $(self.$index.write(&mut columns.$index, input);)*
            }
        }

        impl<$($part: Data, $put: Put<$part>),*> Put<($($part,)*)> for ($($put,)*) {
            #[inline(always)]
            fn put(self, columns: &mut ($($part::Columns,)*), input: &[u8]) {
                $(self.$index.put(&mut columns.$index, input);)*
            }
        }

        put_by_reference!([$($part),*] ($($part,)*));
    )*};
}

tuple_data!(
    (A P 0, B Q 1),
    (A P 0, B Q 1, C R 2),
    (A P 0, B Q 1, C R 2, D S 3),
    (A P 0, B Q 1, C R 2, D S 3, E T 4),
    (A P 0, B Q 1, C R 2, D S 3, E T 4, F U 5)
);
