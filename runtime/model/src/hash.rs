/// The hash with which Hadoop sends a key to a part.
#[derive(Clone, Copy)]
pub struct HadoopHash(i32);

impl HadoopHash {
    /// Where `HashPartitioner` starts, for text and bytes.
    pub const OF_TEXT: Self = Self(1);
    /// Where Java's strings and `KeyFieldBasedPartitioner` start.
    pub const ZERO: Self = Self(0);

    #[inline]
    pub fn with_number(self, number: i32) -> Self {
        Self(self.0.wrapping_mul(31).wrapping_add(number))
    }

    /// Java's bytes have a sign.
    #[inline]
    pub fn with_bytes(self, bytes: &[u8]) -> Self {
        let signed = bytes.iter().map(|&byte| byte as i8 as i32);
        signed.fold(self, Self::with_number)
    }

    #[inline]
    pub fn part(self, parts: u16) -> u16 {
        ((self.0 & i32::MAX) % parts as i32) as u16
    }
}
