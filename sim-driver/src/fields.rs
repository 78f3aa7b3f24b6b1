//! Little-endian fields at byte offsets, which is how ioctls, packets and descriptors are specified.

pub trait Fields {
    fn u16_at(&self, offset: usize) -> u16;
    fn u32_at(&self, offset: usize) -> u32;
    fn u64_at(&self, offset: usize) -> u64;
    fn set_u32(&mut self, offset: usize, value: u32);
    fn set_u64(&mut self, offset: usize, value: u64);
}

fn array<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[offset + index])
}

impl Fields for [u8] {
    fn u16_at(&self, offset: usize) -> u16 {
        u16::from_le_bytes(array(self, offset))
    }

    fn u32_at(&self, offset: usize) -> u32 {
        u32::from_le_bytes(array(self, offset))
    }

    fn u64_at(&self, offset: usize) -> u64 {
        u64::from_le_bytes(array(self, offset))
    }

    fn set_u32(&mut self, offset: usize, value: u32) {
        self[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
    }

    fn set_u64(&mut self, offset: usize, value: u64) {
        self[offset..offset + 8].copy_from_slice(&value.to_le_bytes());
    }
}

/// The `width` bits of `value` from bit `low` up.
pub fn bits(value: u32, low: u32, width: u32) -> u32 {
    (value >> low) & (u32::MAX >> (32 - width))
}

pub fn contains(bytes: &[u8], word: &str) -> bool {
    let (start, wanted) = (bytes.as_ptr().cast(), word.as_ptr().cast());
    // SAFETY: both pointers and lengths are those of slices.
    !unsafe { libc::memmem(start, bytes.len(), wanted, word.len()) }.is_null()
}
