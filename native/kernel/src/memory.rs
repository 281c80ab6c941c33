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
    stride: usize,
}

impl ReadAhead {
    /// One that has gone through `region` after this many steps.
    pub fn over<T>(region: &[T], steps: usize) -> Self {
        Self {
            next: region.as_ptr().cast(),
            stride: size_of_val(region).div_ceil(2 * steps.max(1)).min(64),
        }
    }

    #[inline(always)]
    pub fn step(&mut self) {
        prefetch(self.next);
        prefetch(self.next.wrapping_add(self.stride));
        self.next = self.next.wrapping_add(2 * self.stride);
    }
}
