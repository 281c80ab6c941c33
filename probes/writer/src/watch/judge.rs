//! Decrypts a bootstrap's input and the input of its rotation, and says whether it went wrong.

use orpheus_hook::{Error, Request, rotation_input, stock_pattern};
use tfhe::core_crypto::prelude::*;
use tfhe::shortint::atomic_pattern::AtomicPattern;
use tfhe::shortint::{self, AtomicPatternParameters, PBSParameters};

use crate::keys::secrets_of;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    None = 0,
    /// The keyswitch and the modulus switch pushed the phase into another window of the table.
    Noise = 1,
    /// The input is past the table's end.
    Overflow = 2,
}

/// Errors are on the torus, from the plaintext that is nearest to the input.
pub struct Found {
    pub message: u64,
    pub input_error: f64,
    pub rotation_error: f64,
    pub fault: Fault,
}

pub struct Judge {
    pub set: AtomicPatternParameters,
    /// Plaintexts around the torus, the padding bit included.
    pub slots: u64,
    /// 2N.
    pub steps: u64,
    encryption_secret: Vec<u64>,
    short_secret: Vec<u64>,
    grouping: usize,
    /// Whether `integer`'s algorithms run under the key. They set the padding bit on purpose.
    is_radix: bool,
}

impl Judge {
    pub fn new(
        client_key: &shortint::ClientKey,
        server_key: &shortint::ServerKey,
    ) -> Result<Self, Error> {
        let no_pair =
            || Error("the server key was not made from this client key: give its own".into());
        let set = client_key
            .parameters()
            .ap_parameters()
            .ok_or_else(no_pair)?;
        let [short_secret, _] = secrets_of(client_key);
        let judge = Self {
            set,
            slots: 2 * set.message_modulus().0 * set.carry_modulus().0,
            steps: 2 * set.polynomial_size().0 as u64,
            encryption_secret: client_key.encryption_key().as_ref().to_vec(),
            short_secret,
            is_radix: server_key.max_degree.get() + 1
                < set.message_modulus().0 * set.carry_modulus().0,
            grouping: match set {
                AtomicPatternParameters::Standard(PBSParameters::MultiBitPBS(set)) => {
                    set.grouping_factor.0
                }
                _ => 1,
            },
        };
        match judge.is_for(client_key, server_key) {
            true => Ok(judge),
            false => Err(no_pair()),
        }
    }

    /// Under another secret, every bootstrap would seem to fail.
    fn is_for(&self, client_key: &shortint::ClientKey, server_key: &shortint::ServerKey) -> bool {
        let (key, set) = (stock_pattern(server_key), self.set);
        let dimension = |choice| key.ciphertext_lwe_dimension_for_key(choice).0;
        let mut table = server_key.generate_lookup_table(|_| 0);
        // Not zero, or the result would be trivial, and right under any secret.
        table.acc.get_mut_body().as_mut().fill(1 << 58);
        let squared_error = |_| {
            let zero = client_key.encrypt(0);
            let phase = match set.encryption_key_choice() {
                EncryptionKeyChoice::Big => {
                    self.rotation_phase(&rotation_input(key, zero.ct.as_ref()))
                }
                // Only a whole bootstrap uses this server key's secrets.
                EncryptionKeyChoice::Small => {
                    let mut zero = zero;
                    key.apply_lookup_table_assign(&mut zero, &table);
                    phase(zero.ct.as_ref(), &self.encryption_secret)
                }
            };
            (phase as i64 as f64 / 2f64.powi(64)).powi(2)
        };
        // Random phases stay this small twice in a million times, and a very noisy set's always.
        (key.kind(), key.lookup_table_size().polynomial_size())
            == (set.atomic_pattern(), set.polynomial_size())
            && (server_key.message_modulus, server_key.carry_modulus)
                == (set.message_modulus(), set.carry_modulus())
            && server_key.ciphertext_modulus == set.ciphertext_modulus()
            && dimension(EncryptionKeyChoice::Small) == self.short_secret.len()
            && dimension(EncryptionKeyChoice::Big)
                == set.glwe_dimension().0 * set.polynomial_size().0
            && (0..16).map(squared_error).sum::<f64>() < 16.0 * 0.12 * 0.12
    }

    /// The power of X that the rotation divides its table by, on the torus.
    fn rotation_phase(&self, input: &[u64]) -> u64 {
        let (body, mask) = input.split_last().expect("a ciphertext has a body");
        let groups = mask
            .chunks((1 << self.grouping) - 1)
            .zip(self.short_secret.chunks(self.grouping));
        let terms = groups.filter_map(|(words, bits)| {
            let value = bits.iter().fold(0, |value, &bit| 2 * value + bit as usize);
            Some(words[value.checked_sub(1)?])
        });
        // A table's window [m − t, m + t) of whole steps is centred half a step below m.
        terms.fold(body + (1 << (63 - self.steps.ilog2())), u64::wrapping_sub)
    }

    pub fn examine(&self, request: &Request, rotation_input: &[u64]) -> Found {
        let delta = (1 << 63) / (self.slots / 2);
        let input = phase(request.input.ct.as_ref(), &self.encryption_secret);
        let message = input.wrapping_add(delta / 2) / delta % self.slots;
        let error = |phase: u64| phase.wrapping_sub(message * delta) as i64 as f64 / 2f64.powi(64);
        let rotation_error = error(self.rotation_phase(rotation_input));
        let fault = if self.overflows(request, message) {
            Fault::Overflow
        } else if rotation_error.abs() > 0.5 / self.slots as f64 {
            Fault::Noise
        } else {
            Fault::None
        };
        Found {
            message,
            input_error: error(input),
            rotation_error,
            fault,
        }
    }

    /// Whether the message has reached the padding bit, or the next of many tables, by mistake.
    fn overflows(&self, request: &Request, message: u64) -> bool {
        let p = self.slots / 2;
        if message <= request.max_input.unwrap_or(p - 1) {
            return false;
        }
        let (Some(accumulator), None) = (request.accumulator, request.max_input) else {
            return true;
        };
        let (body, delta) = (accumulator.get_body(), (1 << 63) / p);
        let windows = body
            .as_ref()
            .iter()
            .step_by(self.steps as usize / self.slots as usize);
        let table = Vec::from_iter(windows.map(|word| word / delta));
        // A table that is constant, but for one end, serves to read the padding bit as a sign.
        let middle = table[table.len() / 2];
        let others = table.iter().filter(|&&value| value != middle).count();
        let is_difference = self.is_radix && request.input.degree.get() < p;
        let reads_a_sign = others == 0 || (others == 1 && (middle >= p || is_difference));
        // `scalar_sub` leaves a bit there to absorb a borrow, where its table holds −0.
        let cleans = |(index, &value)| value == (index as u64 >> 2) % self.set.message_modulus().0;
        let absorbs = self.is_radix && message < p + 4 && table.iter().enumerate().all(cleans);
        !(reads_a_sign || absorbs)
    }
}

fn dot(mask: &[u64], secret: &[u64]) -> u64 {
    let products = mask.iter().zip(secret).map(|(a, s)| a.wrapping_mul(*s));
    products.fold(0, u64::wrapping_add)
}

fn phase(lwe: &[u64], secret: &[u64]) -> u64 {
    lwe[secret.len()].wrapping_sub(dot(lwe, secret))
}
