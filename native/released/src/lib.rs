//! The paths that `orpheus-operators` was released with. New code uses `orpheus_kernel` and
//! `orpheus_stock`, where these items live.

pub use orpheus_kernel::batch::{batch_len, map_batch};
pub use orpheus_kernel::error::Error;
pub use orpheus_kernel::{ensure, material, multi_value, packing, windows};
pub use orpheus_stock::{fft_plan, keyswitch, rotation};

pub mod modulus_switch {
    pub use orpheus_kernel::modulus_switch::switch;
    pub use orpheus_stock::grouped_switch::grouped_phases;
}

pub mod ring {
    pub use orpheus_kernel::key::{Key, KeyShape, MOST_BASE_LOG, Purpose};
    pub use orpheus_kernel::lookup::{check_look_up, look_up};
    pub use orpheus_kernel::ring::{Folded, Ring};
    pub use orpheus_kernel::steps::{accumulator, slots};
}
