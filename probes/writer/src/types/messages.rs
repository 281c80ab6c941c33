//! The values of `expect = ...`.

/// Any primitive integer, in two's complement with its sign apart so that a `u128` fits.
#[derive(Clone, Copy)]
pub struct Message {
    bits: u128,
    negative: bool,
}

impl Message {
    pub fn reduced(self, modulus: u64) -> u64 {
        if self.negative {
            (self.bits as i128).rem_euclid(modulus.into()) as u64
        } else {
            (self.bits % u128::from(modulus)) as u64
        }
    }

    /// Removes the lowest digit in `base` and returns it.
    pub fn take_digit(&mut self, base: u64) -> Self {
        let bits = self.reduced(base).into();
        self.bits = if self.negative {
            (self.bits as i128).div_euclid(base.into()) as u128
        } else {
            self.bits / u128::from(base)
        };
        let negative = false;
        Self { bits, negative }
    }
}

pub trait Expected {
    fn messages(&self) -> Vec<Message>;
}

macro_rules! expected_integers {
    ($($integer:ty),*) => {$(
        impl Expected for $integer {
            fn messages(&self) -> Vec<Message> {
                let negative = *self < <$integer>::default();
                vec![Message { bits: *self as u128, negative }]
            }
        }
    )*};
}
expected_integers!(
    bool, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);

impl<T: Expected> Expected for [T] {
    fn messages(&self) -> Vec<Message> {
        self.iter().flat_map(T::messages).collect()
    }
}

impl<T: Expected, const N: usize> Expected for [T; N] {
    fn messages(&self) -> Vec<Message> {
        self[..].messages()
    }
}

impl<T: Expected> Expected for Vec<T> {
    fn messages(&self) -> Vec<Message> {
        self[..].messages()
    }
}

impl<T: Expected + ?Sized> Expected for &T {
    fn messages(&self) -> Vec<Message> {
        T::messages(self)
    }
}
