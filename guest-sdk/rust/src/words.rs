use wide::u8x16;

/// The words of `text`: the same as [`str::split_ascii_whitespace`] gives, several times faster.
///
/// It looks at 64 bytes at a time, so the processor has no word lengths to guess.
#[inline(always)]
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    Words {
        text,
        block: 0,
        next_block: 0,
        starts: 0,
        ends: 0,
    }
}

struct Words<'a> {
    text: &'a str,
    /// Where the current 64 bytes start, and where to look after them. Neither is inside a word.
    block: usize,
    next_block: usize,
    /// A bit for each word in the block that is yet to be given: at its first byte, and after its
    /// last. A word that goes on past the block has no end, and is left to the next.
    starts: u64,
    ends: u64,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        while self.ends == 0 {
            if self.next_block >= self.text.len() {
                return None;
            }
            self.block = self.next_block;
            let in_word = word_bytes(self.text.as_bytes(), self.block);
            if in_word == u64::MAX {
                let word = long_word(&self.text[self.block..]);
                self.next_block += word.len();
                return Some(word);
            }
            self.next_block += 64 - in_word.leading_ones() as usize;
            self.starts = in_word & !(in_word << 1);
            self.ends = !in_word & in_word << 1;
        }
        let start = self.block + self.starts.trailing_zeros() as usize;
        let end = self.block + self.ends.trailing_zeros() as usize;
        self.starts &= self.starts - 1;
        self.ends &= self.ends - 1;
        // SAFETY: each start is before its end, and both are at an end of the text or beside an
        // ASCII byte.
        Some(unsafe { self.text.get_unchecked(start..end) })
    }
}

/// The word that `text` starts with.
#[cold]
fn long_word(text: &str) -> &str {
    let mut blocks = (0..)
        .step_by(64)
        .map(|at| (at, word_bytes(text.as_bytes(), at)));
    let (at, in_word) = blocks
        .find(|&(_, it)| it != u64::MAX)
        .expect("the text ends");
    &text[..at + in_word.trailing_ones() as usize]
}

/// A bit for each of the 64 bytes from `start` that exists and is not whitespace.
#[inline(never)]
fn word_bytes(text: &[u8], start: usize) -> u64 {
    let widen = |lanes: u64| u8x16::from_array(u128::from(lanes).to_le_bytes());
    match text.len() {
        33.. => in_four_loads(text, start, u8x16::from_array),
        8.. => in_four_loads(text, start, |lanes| widen(u64::from_le_bytes(lanes))),
        2.. => in_four_loads(text, start, |lanes| widen(u16::from_le_bytes(lanes).into())),
        _ => text.iter().any(|byte| !byte.is_ascii_whitespace()).into(),
    }
}

/// Near the end of the text, loads step back and overlap rather than read past it.
#[inline(always)]
fn in_four_loads<const N: usize>(
    text: &[u8],
    start: usize,
    load: impl Fn([u8; N]) -> u8x16,
) -> u64 {
    let (first, last) = (start.min(text.len().saturating_sub(4 * N)), text.len() - N);
    let mut in_word = 0;
    for step in 0..4 {
        let at = last.min(first + step * N);
        let lanes = load(
            *text[at..]
                .first_chunk()
                .expect("it is N bytes from the end"),
        );
        in_word |= (u64::from(!whitespace(lanes)) & ((1 << N) - 1)) << (at - first);
    }
    in_word.unbounded_shr((start - first) as u32)
}

#[inline(always)]
fn whitespace(bytes: u8x16) -> u16 {
    // The five whitespace bytes all differ in their low four bits.
    const BY_LOW_BITS: u8x16 = u8x16::from_array(*b" \0\0\0\0\0\0\0\0\t\n\0\x0C\r\0\0");
    let candidates = BY_LOW_BITS.shuffle(bytes & u8x16::splat(0x0F));
    candidates.simd_eq(bytes).to_bitmask() as u16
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
