use mrwasm_model::{Fold, Kind, Span, Value};

use super::heap::{ByteStore, Place};
use crate::codec::{float_from_rank, float_rank};

/// A fold's state for one key. Zero is the state before any value, so new memory is ready to use.
///
/// The low bit is set once there is a value. Above it is an integer sum, which is wide enough
/// that only the final total can overflow; or a number's rank; or where the heap holds the bytes.
pub(crate) type Cell = u128;

/// A state on its way from one cell to another.
#[derive(Clone, Copy)]
pub(crate) enum Partial<'a> {
    Number(Cell),
    Bytes(Option<Span<'a>>),
}

/// One value column's fold.
#[derive(Clone, Copy)]
pub(crate) struct Accumulator {
    fold: Fold,
    kind: Kind,
}

impl Accumulator {
    pub(crate) const fn new(fold: Fold, kind: Kind) -> Self {
        Self { fold, kind }
    }

    #[inline(always)]
    pub(crate) fn is_int_sum(self) -> bool {
        (self.fold, self.kind) == (Fold::Sum, Kind::Int)
    }

    /// The state of a fold over `value` alone.
    #[inline(always)]
    pub(crate) fn lift(self, value: Value<'_>) -> Partial<'_> {
        let payload = match value {
            Value::Null if self.kind.is_packed() => return Partial::Bytes(None),
            Value::Null => return Partial::Number(0),
            Value::Bytes(bytes) => return Partial::Bytes(Some(bytes)),
            Value::Int(int) if self.is_int_sum() => int as Cell,
            Value::Int(int) => (int ^ i64::MIN) as u64 as Cell,
            Value::Float(float) => float_rank(float) as Cell,
            Value::Bool(flag) => flag as Cell,
        };
        Partial::Number(filled(payload))
    }

    /// Folds in a state that comes later in input order.
    #[inline(always)]
    pub(crate) fn absorb(self, cell: &mut Cell, later: Partial<'_>, heap: &mut impl ByteStore) {
        match later {
            Partial::Number(later) => *cell = self.combine(*cell, later),
            Partial::Bytes(None) => {}
            Partial::Bytes(Some(later)) => {
                let replace = match (self.fold, stored_bytes(*cell, heap)) {
                    (_, None) => true,
                    (Fold::Min, Some(held)) => *later < *held,
                    (Fold::Max, Some(held)) => *later > *held,
                    (Fold::First | Fold::Sum, Some(_)) => false,
                };
                if replace {
                    *cell = filled(heap.add(later) as Cell);
                }
            }
        }
    }

    #[inline(always)]
    fn combine(self, earlier: Cell, later: Cell) -> Cell {
        if self.is_int_sum() {
            return (earlier & !1).wrapping_add(later) | earlier & 1;
        }
        if earlier == 0 || later == 0 {
            return earlier | later;
        }
        match self.fold {
            Fold::Sum => filled(float_rank(float_in(earlier) + float_in(later)) as Cell),
            Fold::Min => earlier.min(later),
            Fold::Max => earlier.max(later),
            Fold::First => earlier,
        }
    }

    #[inline]
    pub(crate) fn partial(self, cell: Cell, heap: &impl ByteStore) -> Partial<'_> {
        match self.kind.is_packed() {
            true => Partial::Bytes(stored_bytes(cell, heap)),
            false => Partial::Number(cell),
        }
    }

    /// Reads what [`Partial::write`] wrote, and moves `stored` past it.
    #[inline]
    pub(crate) fn read<'a>(self, stored: &mut Span<'a>) -> Partial<'a> {
        if self.kind.is_packed() {
            let len = u32::from_le_bytes(stored.window()).checked_sub(1);
            let bytes = len.map(|len| stored.skip(4).take(len as usize));
            *stored = stored.skip(4 + len.unwrap_or(0) as usize);
            return Partial::Bytes(bytes);
        }
        let len = stored[0] as usize;
        let unused_bits = 128 - 8 * len;
        let bytes = i128::from_le_bytes(stored.skip(1).window());
        *stored = stored.skip(1 + len);
        Partial::Number((bytes << unused_bits >> unused_bits) as Cell)
    }

    /// The fold's result, or `None` for a sum that does not fit.
    #[inline]
    pub(crate) fn finish(self, cell: Cell, heap: &impl ByteStore) -> Option<Value<'_>> {
        if cell == 0 {
            return Some(Value::Null);
        }
        let payload = cell as i128 >> 1;
        Some(match self.kind {
            Kind::Int if self.is_int_sum() => Value::Int(payload.try_into().ok()?),
            Kind::Int => Value::Int(payload as i64 ^ i64::MIN),
            Kind::Float => Value::Float(float_in(cell)),
            Kind::Bool => Value::Bool(payload != 0),
            Kind::Text | Kind::Bytes => Value::Bytes(stored_bytes(cell, heap)?),
        })
    }
}

impl Partial<'_> {
    /// Appends this state to a record's value, without a number's leading sign bytes.
    #[inline]
    pub(crate) fn write(self, stored: &mut Vec<u8>) {
        match self {
            Partial::Number(cell) => {
                let magnitude = cell ^ (cell as i128 >> 127) as Cell;
                let len = (128 - magnitude.leading_zeros() as usize) / 8 + 1;
                let end = stored.len() + 1 + len;
                stored.push(len as u8);
                stored.extend_from_slice(&cell.to_le_bytes());
                stored.truncate(end);
            }
            Partial::Bytes(bytes) => {
                let len = bytes.map_or(0, |bytes| bytes.len() as u32 + 1);
                stored.extend_from_slice(&len.to_le_bytes());
                bytes.unwrap_or_default().append_to(stored);
            }
        }
    }
}

#[inline(always)]
fn filled(payload: Cell) -> Cell {
    payload << 1 | 1
}

#[inline]
fn float_in(cell: Cell) -> f64 {
    float_from_rank((cell >> 1) as u64)
}

#[inline]
fn stored_bytes(cell: Cell, heap: &impl ByteStore) -> Option<Span<'_>> {
    (cell != 0).then(|| heap.get((cell >> 1) as Place))
}
