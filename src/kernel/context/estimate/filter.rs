//! A set of byte strings at 15 bits apiece: an xor filter (Graf and Lemire, 2020). It never misses
//! a member, and takes one other string in 4,096 for one. `scripts/vocabulary.rs` builds it.

/// Each slot holds twelve bits, so two of them share three bytes.
pub const SLOTS: usize = 39_900;
/// One byte more than the slots need, so that every slot can be read as a pair of bytes.
pub const BYTES: usize = SLOTS * 3 / 2 + 1;

/// A string's hash, which grows a byte at a time.
#[derive(Clone, Copy)]
pub struct Key(u64);

impl Key {
    #[inline(always)]
    pub fn of(bytes: &[u8]) -> Self {
        bytes.iter().fold(Self(0x243f_6a88_85a3_08d3), |key, &byte| key.then(byte))
    }

    #[inline(always)]
    pub fn then(self, byte: u8) -> Self {
        Self((self.0 ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// A member's fingerprint is the xor of its three slots.
    #[inline(always)]
    pub fn slots_and_fingerprint(self) -> ([usize; 3], u16) {
        let hash = (self.0 ^ (self.0 >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
        let third = SLOTS / 3;
        let slot = |index: usize| index * third + ((usize::from((hash >> (16 + 16 * index)) as u16) * third) >> 16);
        ([slot(0), slot(1), slot(2)], (self.0 >> 52) as u16)
    }

    #[inline(always)]
    pub fn is_in(self, filter: &[u8; BYTES]) -> bool {
        let read = |slot: usize| u16::from_le_bytes([filter[slot * 3 / 2], filter[slot * 3 / 2 + 1]]) >> (slot % 2 * 4);
        let ([first, second, third], fingerprint) = self.slots_and_fingerprint();
        (read(first) ^ read(second) ^ read(third)) & 0xfff == fingerprint
    }
}
