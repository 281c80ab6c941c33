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

/// Starts to bring the line at this address into the second-level cache, or if `SOON` the first.
#[inline(always)]
pub fn prefetch<const SOON: bool, T>(address: *const T) {
    // SAFETY: a prefetch reads nothing and never faults, and every x86-64 has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match SOON {
            true => _mm_prefetch::<_MM_HINT_T0>(address.cast()),
            false => _mm_prefetch::<_MM_HINT_T1>(address.cast()),
        }
    }
    let _ = address;
}

/// Fetches a region a little at a time, so that the memory works while the arithmetic does.
#[derive(Clone, Copy)]
pub(crate) struct ReadAhead<const SOON: bool = false> {
    next: *const u8,
    /// The bytes that a short step covers, and that a long one does.
    short: usize,
    long: usize,
}

const LINE: usize = 64;

impl<const SOON: bool> ReadAhead<SOON> {
    /// One that has gone through `region` after so many short and long steps. The short ones take
    /// a line each, or less, and no more than a quarter unless they are alone.
    pub fn over<T>(region: &[T], short_steps: usize, long_steps: usize) -> Self {
        let bytes = size_of_val(region);
        let share = if long_steps == 0 { bytes } else { bytes / 4 };
        let short = share.div_ceil(short_steps.max(1)).min(LINE);
        Self {
            next: region.as_ptr().cast(),
            short,
            long: bytes
                .saturating_sub(short * short_steps)
                .div_ceil(long_steps.max(1)),
        }
    }

    #[inline(always)]
    pub fn short_step(&mut self) {
        prefetch::<SOON, _>(self.next);
        self.next = self.next.wrapping_add(self.short);
    }

    #[inline(always)]
    pub fn long_step(&mut self) {
        // Two at a time halve the loop's own instructions, and one too many costs next to nothing.
        let end = self.next.wrapping_add(self.long);
        loop {
            prefetch::<SOON, _>(self.next);
            prefetch::<SOON, _>(self.next.wrapping_add(LINE));
            self.next = self.next.wrapping_add(2 * LINE);
            if self.next >= end {
                break;
            }
        }
        self.next = end;
    }
}
