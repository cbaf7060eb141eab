use std::ops::Range;

use crate::Span;

/// Byte strings laid end to end.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Packed {
    pub data: Vec<u8>,
    /// Where each string ends in `data`.
    pub ends: Vec<u32>,
}

impl Packed {
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    fn start(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |row| self.ends[row] as usize)
    }

    #[inline]
    pub fn get(&self, row: usize) -> Span<'_> {
        Span::new(&self.data, self.start(row)..self.ends[row] as usize)
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Span<'_>> {
        self.rows(0..self.len())
    }

    #[inline]
    pub fn rows(&self, rows: Range<usize>) -> impl ExactSizeIterator<Item = Span<'_>> {
        let mut start = self.start(rows.start);
        let data = self.data.as_slice();
        self.ends[rows].iter().map(move |&end| {
            let span = Span::new(data, start..end as usize);
            start = end as usize;
            span
        })
    }

    pub fn bytes_in(&self, rows: Range<usize>) -> usize {
        self.start(rows.end) - self.start(rows.start)
    }

    #[inline]
    pub fn push(&mut self, value: Span<'_>) {
        value.append_to(&mut self.data);
        self.end_value();
    }

    /// Makes one value of all that was added to `data` since the last.
    #[inline]
    pub fn end_value(&mut self) {
        self.ends.push(self.data.len() as u32);
    }

    pub fn clear(&mut self) {
        self.data.clear();
        self.ends.clear();
    }

    pub fn truncate(&mut self, rows: usize) {
        self.ends.truncate(rows);
        self.data.truncate(self.start(self.len()));
    }

    /// The row that holds the byte at `offset`.
    pub fn row_at(&self, offset: usize) -> usize {
        self.ends.partition_point(|&end| end as usize <= offset)
    }

    pub fn has_valid_ends(&self) -> bool {
        // No early exit, so that the loop is vectorised.
        let pairs = self.ends.iter().zip(self.ends.iter().skip(1));
        let ordered = pairs.fold(true, |ordered, (a, b)| ordered & (a <= b));
        ordered && self.start(self.len()) == self.data.len()
    }

    pub fn first_invalid_utf8(&self) -> Option<usize> {
        if self.data.is_ascii() {
            return None;
        }
        let all_valid = simdutf8::basic::from_utf8(&self.data).is_ok_and(|text| {
            let mut ends = self.ends.iter();
            ends.all(|&end| text.is_char_boundary(end as usize))
        });
        if all_valid {
            return None;
        }
        self.iter().position(|row| str::from_utf8(&row).is_err())
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Packed {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut packed = Self::default();
        for value in values {
            packed.push(value.as_ref().into());
        }
        packed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_cut_between_two_rows_is_invalid() {
        let whole = Packed::from_iter(["ok", "é"]);
        assert_eq!(whole.first_invalid_utf8(), None);
        let cut = Packed::from_iter([&b"ok"[..], b"\xC3", b"\xA9"]);
        assert_eq!(cut.first_invalid_utf8(), Some(1));
    }
}
