//! Rows as bytes that compare as the rows do, so that sorting never looks at a type.
//!
//! | Field | Bytes |
//! |---|---|
//! | nullable | 0 for null; else 1, then the value |
//! | int | a tag for sign and length, then as few big-endian bytes as it takes |
//! | float | 8 bytes of IEEE total order |
//! | bool | 0 or 1 |
//! | text, bytes | 0 and 1 escaped as `1 1` and `1 2`, then 0; as it is if last and ascending |
//! | descending | the same, with every bit flipped |

use std::borrow::Cow;

use mrwasm_model::{Column, Field, Kind, Order, Packed, Span, Value, Values};

const INT_TAG_ZERO: u8 = 0x80;

#[derive(Clone)]
pub(crate) struct RowCodec {
    fields: Vec<FieldCodec>,
}

#[derive(Clone, Copy)]
struct FieldCodec {
    kind: Kind,
    nullable: bool,
    /// XORed with every byte: all ones if descending.
    flip: u8,
    /// The value runs to the end of the row, so it needs no escapes or terminator.
    open_ended: bool,
    is_key: bool,
}

impl RowCodec {
    pub(crate) fn for_keys(fields: &[Field], orders: &[Order]) -> Self {
        Self::new(fields, |index| Some(orders[index]))
    }

    pub(crate) fn for_values(fields: &[Field]) -> Self {
        Self::new(fields, |_| None)
    }

    fn new(fields: &[Field], order_of: impl Fn(usize) -> Option<Order>) -> Self {
        let codec = |(index, field): (usize, &Field)| {
            let order = order_of(index);
            let descending = order == Some(Order::Descending);
            FieldCodec {
                kind: field.kind,
                nullable: field.nullable,
                flip: if descending { 0xFF } else { 0 },
                open_ended: field.kind.is_packed() && !descending && index + 1 == fields.len(),
                is_key: order.is_some(),
            }
        };
        let fields = fields.iter().enumerate().map(codec).collect();
        Self { fields }
    }

    /// Codecs for the first `count` fields and for the rest, of the same bytes.
    pub(crate) fn split_at(&self, count: usize) -> (Self, Self) {
        let (first, rest) = self.fields.split_at(count);
        let codec = |fields: &[FieldCodec]| Self {
            fields: fields.to_vec(),
        };
        (codec(first), codec(rest))
    }

    pub(crate) fn len(&self) -> usize {
        self.fields.len()
    }

    /// Encodes `rows` rows, each after whatever `prefix` writes for it.
    pub(crate) fn encode_with(
        &self,
        columns: &[Column],
        rows: usize,
        prefix: impl Fn(usize, &mut Vec<u8>),
    ) -> Packed {
        let mut encoded = Packed::default();
        encoded.ends.reserve(rows);
        for row in 0..rows {
            prefix(row, &mut encoded.data);
            for (field, column) in self.fields.iter().zip(columns) {
                field.encode(column.get(row), &mut encoded.data);
            }
            encoded.end_value();
        }
        encoded
    }

    pub(crate) fn encode<'a>(&self, columns: &'a [Column], rows: usize) -> Cow<'a, Packed> {
        if let ([field], [column]) = (self.fields.as_slice(), columns)
            && let Values::Packed(packed) = &column.values
            && field.open_ended
            && !field.nullable
        {
            return Cow::Borrowed(packed);
        }
        Cow::Owned(self.encode_with(columns, rows, |_, _| {}))
    }

    pub(crate) fn encode_field(&self, index: usize, value: Value<'_>, row: &mut Vec<u8>) {
        self.fields[index].encode(value, row);
    }

    /// Appends the row's fields to `columns`, and returns the bytes after them.
    #[inline(always)]
    pub(crate) fn decode<'a>(&self, mut row: Span<'a>, columns: &mut [Column]) -> Span<'a> {
        for (field, column) in self.fields.iter().zip(columns) {
            row = field.decode(row, column);
        }
        row
    }

    /// How many of the row's bytes these fields take.
    pub(crate) fn encoded_len(&self, row: Span<'_>) -> usize {
        let add = |len, field: &FieldCodec| len + field.encoded_len(row.skip(len));
        self.fields.iter().fold(0, add)
    }
}

impl FieldCodec {
    #[inline(always)]
    fn encode(self, value: Value<'_>, row: &mut Vec<u8>) {
        let start = row.len();
        if self.nullable {
            row.push(!matches!(value, Value::Null) as u8);
        }
        match value {
            Value::Null => {}
            Value::Int(int) => encode_int(int, row),
            Value::Float(float) => {
                // Adding zero turns -0 into 0, so that equal keys have equal bytes.
                let float = if self.is_key { float + 0.0 } else { float };
                row.extend_from_slice(&float_rank(float).to_be_bytes());
            }
            Value::Bool(flag) => row.push(flag as u8),
            Value::Bytes(bytes) if self.open_ended => bytes.append_to(row),
            Value::Bytes(bytes) => encode_escaped(bytes, row),
        }
        if self.flip != 0 {
            row[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
    }

    #[inline(always)]
    fn decode<'a>(self, mut row: Span<'a>, column: &mut Column) -> Span<'a> {
        if self.nullable {
            let is_null = row[0] == self.flip;
            row = row.skip(1);
            if is_null {
                column.push(Value::Null);
                return row;
            }
        }
        let len = self.value_len(row);
        match self.kind {
            Kind::Text | Kind::Bytes if self.open_ended => column.push(Value::Bytes(row)),
            Kind::Text | Kind::Bytes => self.decode_escaped(row.take(len - 1), column),
            Kind::Int => column.push(Value::Int(self.decode_int(row, len))),
            Kind::Float => column.push(Value::Float(float_from_rank(self.word(row)))),
            Kind::Bool => column.push(Value::Bool(row[0] != self.flip)),
        }
        row.skip(len)
    }

    fn encoded_len(self, row: Span<'_>) -> usize {
        match self.nullable {
            true if row[0] == self.flip => 1,
            true => 1 + self.value_len(row.skip(1)),
            false => self.value_len(row),
        }
    }

    #[inline(always)]
    fn value_len(self, row: Span<'_>) -> usize {
        match self.kind {
            Kind::Text | Kind::Bytes if self.open_ended => row.len(),
            Kind::Text | Kind::Bytes => 1 + find_terminator(row, self.flip),
            Kind::Int => {
                let from_zero = (row[0] ^ self.flip).wrapping_sub(INT_TAG_ZERO) as i8;
                1 + (from_zero ^ (from_zero >> 7)) as usize
            }
            Kind::Float => 8,
            Kind::Bool => 1,
        }
    }

    #[inline]
    fn word(self, row: Span<'_>) -> u64 {
        u64::from_be_bytes(row.window()) ^ u64::from_ne_bytes([self.flip; 8])
    }

    #[inline]
    fn decode_int(self, row: Span<'_>, len: usize) -> i64 {
        let negative = row[0] ^ self.flip < INT_TAG_ZERO;
        let sign = -(negative as i64) as u64;
        let unused_bits = 64 - 8 * (len as u32 - 1);
        let magnitude = (self.word(row.skip(1)) ^ sign).unbounded_shr(unused_bits);
        (magnitude ^ sign) as i64
    }

    #[inline]
    fn decode_escaped(self, escaped: Span<'_>, column: &mut Column) {
        if self.flip == 0 && !has_reserved_byte(escaped) {
            return column.push(Value::Bytes(escaped));
        }
        let mut plain = Vec::with_capacity(escaped.len());
        let mut bytes = escaped.iter().map(|byte| byte ^ self.flip);
        while let Some(byte) = bytes.next() {
            plain.push(match byte {
                1 => bytes.next().expect("an escape has two bytes") - 1,
                _ => byte,
            });
        }
        column.push(Value::Bytes(plain.as_slice().into()));
    }
}

#[inline]
fn encode_int(int: i64, row: &mut Vec<u8>) {
    let sign = int >> 63;
    let len = 8 - (int ^ sign).leading_zeros() / 8;
    let end = row.len() + 1 + len as usize;
    row.push(INT_TAG_ZERO.wrapping_add(len as u8 ^ sign as u8));
    row.extend_from_slice(&int.unbounded_shl(64 - 8 * len).to_be_bytes());
    row.truncate(end);
}

#[inline]
fn encode_escaped(bytes: Span<'_>, row: &mut Vec<u8>) {
    if has_reserved_byte(bytes) {
        for &byte in bytes.iter() {
            match byte {
                0 | 1 => row.extend_from_slice(&[1, byte + 1]),
                _ => row.push(byte),
            }
        }
    } else {
        bytes.append_to(row);
    }
    row.push(0);
}

/// The position of the first byte of `window` that is below `bound`, or 16.
#[inline]
fn first_below(window: u128, bound: u8) -> usize {
    const ONES: u128 = u128::MAX / 0xFF;
    let below = window.wrapping_sub(ONES * bound as u128) & !window & (ONES << 7);
    below.trailing_zeros() as usize / 8
}

#[inline]
fn has_reserved_byte(bytes: Span<'_>) -> bool {
    match bytes.len() {
        ..=16 => first_below(u128::from_le_bytes(bytes.window()), 2) < bytes.len(),
        _ => memchr::memchr2(0, 1, &bytes).is_some(),
    }
}

#[inline]
fn find_terminator(row: Span<'_>, terminator: u8) -> usize {
    let window = u128::from_le_bytes(row.window()) ^ u128::from_ne_bytes([terminator; 16]);
    match first_below(window, 1) {
        16 => memchr::memchr(terminator, &row).expect("an escaped value has a terminator"),
        position => position,
    }
}

/// A number that orders as the float does, with every NaN equal and last.
#[inline]
pub(crate) fn float_rank(float: f64) -> u64 {
    let bits = if float.is_nan() {
        f64::NAN.abs()
    } else {
        float
    }
    .to_bits();
    if bits >> 63 == 0 {
        bits | 1 << 63
    } else {
        !bits
    }
}

#[inline]
pub(crate) fn float_from_rank(rank: u64) -> f64 {
    f64::from_bits(if rank >> 63 == 1 {
        rank ^ 1 << 63
    } else {
        !rank
    })
}
