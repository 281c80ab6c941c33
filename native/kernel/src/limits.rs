//! What this machine can do at best on one thread, and what a rotation asks of it.

use std::hint::black_box;
use std::time::Instant;

use crate::error::Error;
use crate::key::KeyShape;
use crate::memory::{Pages, prefetch};
use crate::multi_bit::MultiBitShape;
use crate::ring::Ring;
use crate::vectors::{InstructionSet, Job, Vectors};

/// Independent sums, enough to hide the latency of two multiply-add units.
const CHAINS: usize = 12;
const ROUNDS: usize = 1 << 16;

/// The most `f64` multiply-adds a second, counting each lane.
pub fn multiply_adds_a_second() -> Result<f64, Error> {
    let instructions = InstructionSet::chosen()?;
    let lanes = instructions.lanes();
    let seconds = fastest(50, || instructions.dispatch(lanes, MultiplyAdds));
    Ok((CHAINS * ROUNDS * lanes) as f64 / seconds)
}

/// The most bytes a second from a key of this size, read from end to end.
pub fn bytes_read_a_second(bytes: usize) -> f64 {
    const WORDS_AHEAD: usize = 512;
    let mut key = Pages::<u64>::zeroed(bytes.div_ceil(8));
    key.fill(1);
    let read = || {
        let lines = black_box(&key[..]).iter().step_by(8);
        let fetching = lines.inspect(|&word| {
            prefetch::<false, _>(std::ptr::from_ref(word).wrapping_add(WORDS_AHEAD))
        });
        black_box(fetching.sum::<u64>());
    };
    bytes as f64 / fastest(5, read)
}

/// The multiply-adds of one rotation by the usual count: six for a butterfly of two, and four for
/// a complex product with the key. The decomposition is not counted.
pub fn rotation_multiply_adds(shape: KeyShape) -> f64 {
    shape.matrices() as f64 * step_multiply_adds(shape, shape.ring(), 4)
}

/// The same for a multi-bit rotation, where each GGSW takes two more for its real factor.
pub fn multi_bit_multiply_adds(shape: MultiBitShape) -> f64 {
    shape.steps() as f64
        * step_multiply_adds(shape.classic, shape.extended(), 4 + 2 * shape.terms())
}

fn step_multiply_adds(key: KeyShape, ring: Ring, each_entry: usize) -> f64 {
    let (half, rows, columns) = (ring.half(), key.rows(), ring.rank() + 1);
    let transforms = (rows + columns) * 3 * half * half.ilog2() as usize;
    (transforms + each_entry * rows * columns * half) as f64
}

fn fastest(tries: usize, work: impl Fn()) -> f64 {
    let seconds = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..tries).map(seconds).fold(f64::INFINITY, f64::min)
}

struct MultiplyAdds;

impl Job for MultiplyAdds {
    type Output = ();

    #[inline(always)]
    fn with<const W: usize, V: Vectors<W>>(self, v: V) {
        let (half, mut sums) = black_box((v.splat(0.5), [v.splat(1.0); CHAINS]));
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = v.mul_add(*sum, half, half);
            }
        }
        black_box(sums);
    }
}
