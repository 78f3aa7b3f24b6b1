//! A `memcpy` that writes past the cache.
//!
//! An ordinary store first reads the line that it overwrites, which doubles the traffic. The C
//! library avoids that only for one long copy, and cannot know that a piece is part of one.

use std::ptr;

/// Copies `size` bytes, past the cache if `streaming` and the processor can.
///
/// # Safety
/// That of [`ptr::copy_nonoverlapping`].
pub(super) unsafe fn copy_bytes(to: *mut u8, from: *const u8, size: usize, streaming: bool) {
    const LINE: usize = 64;
    let head = if streaming {
        to.align_offset(LINE).min(size)
    } else {
        size
    };
    let tail = size - (size - head) % LINE;
    // SAFETY: the three parts make up the caller's range, and the middle one is whole, aligned lines.
    unsafe {
        ptr::copy_nonoverlapping(from, to, head);
        stream_lines(to.add(head), from.add(head), tail - head);
        ptr::copy_nonoverlapping(from.add(tail), to.add(tail), size - tail);
    }
}

/// `to` and `size` are multiples of 64, unless `size` is 0.
#[cfg(target_arch = "x86_64")]
unsafe fn stream_lines(to: *mut u8, from: *const u8, size: usize) {
    use std::arch::x86_64::{
        __m128i, _MM_HINT_T1, _mm_loadu_si128, _mm_prefetch, _mm_sfence, _mm_stream_si128,
    };
    let (to, from) = (to.cast::<__m128i>(), from.cast::<__m128i>());
    // SAFETY: the range is valid and `to` is aligned. The fence ends the stores before any other access.
    unsafe {
        for line in (0..size / 16).step_by(4) {
            // The processor's own prefetcher stops at the end of each page. Any address is harmless.
            _mm_prefetch::<_MM_HINT_T1>(from.add(line).wrapping_byte_add(4096).cast());
            for part in line..line + 4 {
                _mm_stream_si128(to.add(part), _mm_loadu_si128(from.add(part)));
            }
        }
        _mm_sfence();
    }
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream_lines(to: *mut u8, from: *const u8, size: usize) {
    // SAFETY: the range is valid.
    unsafe { ptr::copy_nonoverlapping(from, to, size) };
}

#[cfg(test)]
mod tests {
    #[test]
    fn copies_exactly_its_range_at_any_alignment() {
        let from: Vec<u8> = (1..=255).collect();
        for start in 0..70 {
            for size in [0, 1, 63, 64, 65, 128, 250] {
                let (mut to, mut expected) = (vec![0; 400], vec![0; 400]);
                expected[start..][..size].copy_from_slice(&from[3..][..size]);
                // SAFETY: both ranges are in bounds.
                unsafe {
                    super::copy_bytes(to[start..].as_mut_ptr(), from[3..].as_ptr(), size, true)
                };
                assert_eq!(to, expected);
            }
        }
    }
}
