use std::ops::{Deref, Range};

const WIDE: usize = 64;

/// A byte slice that knows what follows it in its buffer.
///
/// Keys and words are short, and of lengths that the processor cannot predict. Reading a fixed
/// width and discarding the excess avoids a branch on the length, which is most of their cost.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span<'a> {
    /// From the span's start to the buffer's end.
    onward: &'a [u8],
    len: usize,
}

impl<'a> Span<'a> {
    /// With this many bytes after its start, a span is copied at a fixed width.
    pub const SLACK: usize = WIDE;

    #[inline]
    pub fn new(buffer: &'a [u8], range: Range<usize>) -> Self {
        Self {
            onward: &buffer[range.start..],
            len: range.end - range.start,
        }
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.onward[..self.len]
    }

    #[inline]
    pub fn skip(self, count: usize) -> Self {
        Self::new(self.onward, count..self.len)
    }

    #[inline]
    pub fn take(self, len: usize) -> Self {
        Self { len, ..self }
    }

    /// The first `N` bytes. Those past the span's end are arbitrary.
    #[inline]
    pub fn window<const N: usize>(self) -> [u8; N] {
        match self.onward.first_chunk() {
            Some(window) => *window,
            None => padded(self.onward),
        }
    }

    #[inline]
    pub fn append_to(self, target: &mut Vec<u8>) {
        match self.onward.first_chunk::<WIDE>() {
            Some(window) if self.len <= WIDE => {
                let end = target.len() + self.len;
                target.extend_from_slice(window);
                target.truncate(end);
            }
            _ => target.extend_from_slice(self.bytes()),
        }
    }

    /// Copies to the start of `target`, and may overwrite what follows there.
    #[inline]
    pub fn copy_over(self, target: &mut [u8]) {
        match (self.onward.first_chunk::<WIDE>(), target.first_chunk_mut()) {
            (Some(window), Some(room)) if self.len <= WIDE => *room = *window,
            _ => target[..self.len].copy_from_slice(self.bytes()),
        }
    }

    #[inline]
    pub fn equals(self, other: Span<'_>) -> bool {
        self.len == other.len && self.shared_prefix(other) == self.len
    }

    /// How many leading bytes the two have in common.
    #[inline]
    pub fn shared_prefix(self, other: Span<'_>) -> usize {
        let limit = self.len.min(other.len);
        let mut shared = 0;
        while shared < limit {
            let ours = u128::from_le_bytes(self.skip(shared).window());
            let theirs = u128::from_le_bytes(other.skip(shared).window());
            if ours != theirs {
                shared += (ours ^ theirs).trailing_zeros() as usize / 8;
                break;
            }
            shared += 16;
        }
        shared.min(limit)
    }
}

#[cold]
fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut window = [0; N];
    window[..bytes.len()].copy_from_slice(bytes);
    window
}

impl<'a> From<&'a [u8]> for Span<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self::new(bytes, 0..bytes.len())
    }
}

impl Deref for Span<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

/// Starts loading `items[index]` into the cache. The index may be out of bounds.
#[inline]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint; it never faults, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_bytes_never_show() {
        let buffer: Vec<u8> = (0..200).collect();
        for start in 0..buffer.len() {
            for end in start..=buffer.len() {
                let span = Span::new(&buffer, start..end);
                let mut copy = vec![7];
                span.append_to(&mut copy);
                assert_eq!(copy[1..], buffer[start..end]);
                let longer = Span::from(&buffer[start..]);
                assert_eq!(span.shared_prefix(longer), end - start);
            }
        }
    }
}
