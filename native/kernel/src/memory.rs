//! Where large keys lie, and how they are fetched before they are needed.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

/// A slice on huge pages where the system has them: a key is read from end to end, and small
/// pages would stop the CPU's own prefetching every 4 kB.
pub struct Pages<T> {
    bytes: MmapMut,
    item: PhantomData<T>,
}

impl<T: Pod> Pages<T> {
    /// # Panics
    /// If there is no memory for it, as a `Vec` would.
    pub fn zeroed(len: usize) -> Self {
        let bytes = MmapMut::map_anon(len.saturating_mul(size_of::<T>())).expect("out of memory");
        // Only advice: a system may have no huge pages.
        #[cfg(target_os = "linux")]
        let _ = bytes.advise(memmap2::Advice::HugePage);
        Self {
            bytes,
            item: PhantomData,
        }
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes)
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.bytes)
    }
}

/// Starts to bring the line at this address into the second-level cache.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch reads nothing and never faults, and every x86-64 has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    let _ = address;
}

/// Fetches a region a little at a time, so that the memory works while the arithmetic does.
#[derive(Clone, Copy)]
pub(crate) struct ReadAhead {
    next: *const u8,
    /// The bytes that a short step covers, and the cache lines that a long one does.
    stride: usize,
    lines: usize,
}

const LINE: usize = 64;

impl ReadAhead {
    /// One that has gone through `region` after so many short and long steps. The short ones take
    /// what the long ones leave: a quarter, or less.
    pub fn over<T>(region: &[T], short_steps: usize, long_steps: usize) -> Self {
        let (bytes, short_steps) = (size_of_val(region), short_steps.max(1));
        let least = bytes - (bytes / 4).min(LINE * short_steps);
        let mut lines = least.checked_div(LINE * long_steps).unwrap_or(0);
        if long_steps > 0 && bytes > LINE * (short_steps + lines * long_steps) {
            lines += 1;
        }
        Self {
            next: region.as_ptr().cast(),
            stride: bytes
                .saturating_sub(LINE * lines * long_steps)
                .div_ceil(short_steps)
                .min(LINE),
            lines,
        }
    }

    #[inline(always)]
    pub fn short_step(&mut self) {
        prefetch(self.next);
        self.next = self.next.wrapping_add(self.stride);
    }

    #[inline(always)]
    pub fn long_step(&mut self) {
        for _ in 0..self.lines {
            prefetch(self.next);
            self.next = self.next.wrapping_add(LINE);
        }
    }
}
