use std::ops::ControlFlow;

use wide::u8x16;

/// Gives `found` the place of each byte that is one of `wanted`, until it breaks.
///
/// Lines and cells are often too short for a call to `memchr` each, so this takes them from a bit
/// mask.
#[inline(always)]
pub(crate) fn find_bytes<const N: usize>(
    text: &[u8],
    wanted: [u8; N],
    mut found: impl FnMut(usize) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last_block = [0; 64];
    last_block[..rest.len()].copy_from_slice(rest);
    let last_mask = mask_of(&last_block, wanted) & ((1 << rest.len()) - 1);

    for index in 0..=blocks.len() {
        let mut mask = blocks.get(index).map_or(last_mask, |it| mask_of(it, wanted));
        while mask != 0 {
            found(64 * index + mask.trailing_zeros() as usize)?;
            mask &= mask - 1;
        }
    }
    ControlFlow::Continue(())
}

#[inline(always)]
fn mask_of<const N: usize>(block: &[u8; 64], wanted: [u8; N]) -> u64 {
    let mut mask = 0;
    for (index, &lanes) in block.as_chunks::<16>().0.iter().enumerate() {
        let lanes = u8x16::from_array(lanes);
        let mut matches = u8x16::splat(0);
        for byte in wanted {
            matches |= lanes.simd_eq(u8x16::splat(byte));
        }
        mask |= u64::from(matches.to_bitmask()) << (16 * index);
    }
    mask
}
