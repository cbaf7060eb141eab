//! Finds bytes 64 at a time. Lines and cells are often too short for a call to `memchr` each.

use std::ops::ControlFlow;

use wide::u8x16;

/// Up to 64 bytes of a text.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub start: usize,
    bytes: &'a [u8; 64],
    /// A bit for each of them that is in the text.
    pub present: u64,
}

impl Block<'_> {
    /// A bit for each byte that is one of `wanted`.
    #[inline(always)]
    pub(crate) fn mask_of<const N: usize>(self, wanted: [u8; N]) -> u64 {
        let mut mask = 0;
        for (index, &lanes) in self.bytes.as_chunks::<16>().0.iter().enumerate() {
            let lanes = u8x16::from_array(lanes);
            let mut matches = u8x16::splat(0);
            for byte in wanted {
                matches |= lanes.simd_eq(u8x16::splat(byte));
            }
            mask |= u64::from(matches.to_bitmask()) << (16 * index);
        }
        mask & self.present
    }

    /// Gives `found` the place in the text of each bit, until it breaks.
    #[inline(always)]
    pub(crate) fn each_of(
        self,
        mut mask: u64,
        mut found: impl FnMut(usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        while mask != 0 {
            found(self.start + mask.trailing_zeros() as usize)?;
            mask &= mask - 1;
        }
        ControlFlow::Continue(())
    }

    /// Adds the place of each bit. Taking eight at a time spares a branch that cannot be predicted.
    #[inline(always)]
    pub(crate) fn collect(self, mut mask: u64, places: &mut Vec<u32>) {
        let len = places.len() + mask.count_ones() as usize;
        while mask != 0 {
            places.extend_from_slice(&[(); 8].map(|()| {
                let place = self.start as u32 + mask.trailing_zeros();
                mask &= mask.wrapping_sub(1);
                place
            }));
        }
        places.truncate(len);
    }
}

#[inline(always)]
pub(crate) fn for_each_block(
    text: &[u8],
    mut visit: impl FnMut(Block<'_>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut padded = [0; 64];
    padded[..rest.len()].copy_from_slice(rest);
    for index in 0..=blocks.len() {
        let (bytes, present) = match blocks.get(index) {
            Some(whole) => (whole, u64::MAX),
            None => (&padded, (1 << rest.len()) - 1),
        };
        let start = 64 * index;
        visit(Block {
            start,
            bytes,
            present,
        })?;
    }
    ControlFlow::Continue(())
}
