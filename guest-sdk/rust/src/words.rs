use wide::u8x16;

/// The words of `text`: the same as [`str::split_ascii_whitespace`] gives, several times faster.
///
/// It looks at 64 bytes at a time, so the processor has no word lengths to guess.
#[inline(always)]
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut words = Words {
        text,
        block: 0,
        edges: 0,
        ends_in_word: false,
    };
    words.load_edges();
    words
}

struct Words<'a> {
    text: &'a str,
    /// Where the current 64 bytes start.
    block: usize,
    /// A bit for each place in the block, not yet passed, where a word starts or has ended.
    edges: u64,
    ends_in_word: bool,
}

impl Words<'_> {
    #[inline(always)]
    fn load_edges(&mut self) {
        let in_word = word_bytes(self.text.as_bytes(), self.block);
        self.edges = in_word ^ (in_word << 1 | self.ends_in_word as u64);
        self.ends_in_word = in_word >> 63 == 1;
    }

    #[inline(always)]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            if self.block + 64 >= self.text.len() {
                return None;
            }
            self.block += 64;
            self.load_edges();
        }
        let edge = self.block + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        let start = self.next_edge()?;
        let end = self.next_edge().unwrap_or(self.text.len());
        // SAFETY: edges come in order, and each is at an end of the text or beside an ASCII byte.
        Some(unsafe { self.text.get_unchecked(start..end) })
    }
}

/// A bit for each of the 64 bytes from `start` that exists and is not whitespace.
#[inline(always)]
fn word_bytes(text: &[u8], start: usize) -> u64 {
    let Some(last_load) = text.len().checked_sub(16) else {
        let add = |mask, byte: &u8| mask << 1 | !byte.is_ascii_whitespace() as u64;
        return text.iter().rev().fold(0, add);
    };
    // Near the end, loads step back and overlap rather than read past it.
    let first_load = start.min(text.len().saturating_sub(64));
    let mut mask = 0;
    for step in [0, 16, 32, 48] {
        let at = last_load.min(first_load + step);
        let lanes = text[at..]
            .first_chunk()
            .expect("it is 16 bytes from the end");
        mask |= u64::from(!whitespace(u8x16::from_array(*lanes))) << (at - first_load);
    }
    mask >> (start - first_load)
}

#[inline(always)]
fn whitespace(bytes: u8x16) -> u16 {
    let is = |byte| bytes.simd_eq(u8x16::splat(byte));
    (is(b' ') | is(b'\t') | is(b'\n') | is(b'\x0C') | is(b'\r')).to_bitmask() as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(1);
        let spaces = [' ', '\t', '\n', '\x0C', '\r'];
        let others = ['a', 'é', '米', '\x0B', '\0', '\u{A0}'];
        for _ in 0..20_000 {
            let space_share = random.f32().powi(3);
            let text: String = (0..random.usize(..200))
                .map(|_| match random.f32() < space_share {
                    true => random.choice(spaces).unwrap(),
                    false => random.choice(others).unwrap(),
                })
                .collect();
            assert!(words(&text).eq(text.split_ascii_whitespace()), "{text:?}");
        }
    }
}
