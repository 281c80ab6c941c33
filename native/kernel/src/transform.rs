//! The FFT of a folded polynomial. Only the product uses it, and never depends on the order of
//! a spectrum's frequencies.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::sync::{Arc, Mutex};

use pulp::c64;
use tfhe::core_crypto::fft_impl::fft64::math::fft::{FftAlgo, Method, Plan};
use tfhe::core_crypto::prelude::ComputationBuffers;

use crate::ring::{Folded, zeros};

pub struct Transform {
    plan: Plan,
    twist: Folded,
}

/// One thread's working memory for a transform.
pub struct Scratch(ComputationBuffers);

impl Transform {
    /// Made once a degree for the whole process.
    pub fn of(degree: usize) -> Arc<Self> {
        static KNOWN: Mutex<BTreeMap<usize, Arc<Transform>>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().expect("no holder panics");
        let new = || Arc::new(Self::new(degree));
        known.entry(degree).or_insert_with(new).clone()
    }

    fn new(degree: usize) -> Self {
        let mut twist = zeros(degree / 2);
        for (j, value) in twist.iter_mut().enumerate() {
            (value.im, value.re) = (PI * j as f64 / degree as f64).sin_cos();
        }
        // A fixed plan gives the same noise in every process. This one has the least error of
        // tfhe-rs's, and is within a twentieth of the fastest.
        let method = Method::UserProvided {
            base_algo: FftAlgo::Dif4,
            base_n: (degree / 2).min(512),
        };
        let plan = Plan::new(degree / 2, method);
        Self { plan, twist }
    }

    pub fn scratch(&self) -> Scratch {
        let mut buffers = ComputationBuffers::new();
        buffers.resize(self.plan.fft_scratch().unaligned_bytes_required());
        Scratch(buffers)
    }

    /// Powers of a 2N-th root of unity, which make the folded product a cyclic one. The caller
    /// applies them, in a pass that it makes anyway.
    pub fn twist(&self) -> &[c64] {
        &self.twist
    }

    /// A twisted polynomial becomes its spectrum.
    pub fn forward(&self, values: &mut [c64], scratch: &mut Scratch) {
        self.plan.fwd(values, scratch.0.stack());
    }

    /// A spectrum becomes N/2 times its twisted polynomial.
    pub fn inverse(&self, values: &mut [c64], scratch: &mut Scratch) {
        self.plan.inv(values, scratch.0.stack());
    }
}
