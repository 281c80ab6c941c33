//! Puts the hook under a key of any of tfhe-rs's three layers, and takes it out again.

use tfhe::shortint::atomic_pattern::AtomicPatternServerKey;
use tfhe::{integer, shortint};

use crate::Error;
use crate::hook::Hook;
use crate::linked::{self, SideKeys};

/// The server key of `shortint`, of `integer` or of the high-level API.
pub trait ServerKey: Clone {
    fn shortint(&self) -> &shortint::ServerKey;

    #[doc(hidden)]
    fn map(self, change: impl FnOnce(AtomicPatternServerKey) -> AtomicPatternServerKey) -> Self;

    /// `None` below the high-level API, where side keys are kept apart from the server key.
    #[doc(hidden)]
    fn side_keys(&self) -> Option<SideKeys> {
        None
    }
}

impl ServerKey for shortint::ServerKey {
    fn shortint(&self) -> &shortint::ServerKey {
        self
    }

    fn map(self, change: impl FnOnce(AtomicPatternServerKey) -> AtomicPatternServerKey) -> Self {
        Self {
            atomic_pattern: change(self.atomic_pattern),
            ..self
        }
    }
}

impl ServerKey for integer::ServerKey {
    fn shortint(&self) -> &shortint::ServerKey {
        self.as_ref()
    }

    fn map(self, change: impl FnOnce(AtomicPatternServerKey) -> AtomicPatternServerKey) -> Self {
        Self::from_raw_parts(self.into_raw_parts().map(change))
    }
}

impl ServerKey for tfhe::ServerKey {
    fn shortint(&self) -> &shortint::ServerKey {
        AsRef::<integer::ServerKey>::as_ref(self).as_ref()
    }

    fn map(self, change: impl FnOnce(AtomicPatternServerKey) -> AtomicPatternServerKey) -> Self {
        let (key, a, b, c, d, e, f, g, h, tag) = self.into_raw_parts();
        Self::from_raw_parts(key.map(change), a, b, c, d, e, f, g, h, tag)
    }

    fn side_keys(&self) -> Option<SideKeys> {
        Some(SideKeys {
            casting: self.has_cpk_key_switching_key_material(),
            compression: self.has_compression_key(),
            squashing: self.has_noise_squashing_key(),
        })
    }
}

fn hook_in(pattern: &AtomicPatternServerKey) -> Option<&Hook> {
    match pattern {
        AtomicPatternServerKey::Dynamic(dynamic) => dynamic.as_any().downcast_ref(),
        _ => None,
    }
}

pub fn hook_of(key: &impl ServerKey) -> Option<&Hook> {
    hook_in(&key.shortint().atomic_pattern)
}

/// The atomic pattern as tfhe-rs made it, whether the key is hooked or not.
pub fn stock_pattern(key: &impl ServerKey) -> &AtomicPatternServerKey {
    hook_of(key).map_or(&key.shortint().atomic_pattern, Hook::stock)
}

/// The key with a hook under it, which `change` then sets up.
///
/// # Errors
/// If the program has a call that would panic on such a key, unless the key comes from [`split`].
pub fn hooked<K: ServerKey>(key: K, change: impl FnOnce(&mut Hook)) -> Result<K, Error> {
    if hook_of(&key).is_none() {
        linked::refuse_calls_that_panic(key.side_keys())?;
    }
    unchecked(key, change)
}

fn unchecked<K: ServerKey>(key: K, change: impl FnOnce(&mut Hook)) -> Result<K, Error> {
    let (own, is_high_level) = (hook_of(&key).cloned(), key.side_keys().is_some());
    if own.is_none()
        && matches!(
            key.shortint().atomic_pattern,
            AtomicPatternServerKey::Dynamic(_)
        )
    {
        let complaint = "the key has another dynamic atomic pattern: give the stock key under it";
        return Err(Error(complaint.into()));
    }
    Ok(key.map(|pattern| {
        let mut hook = own.unwrap_or_else(|| Hook::new(pattern, is_high_level));
        change(&mut hook);
        AtomicPatternServerKey::Dynamic(Box::new(hook))
    }))
}

/// A key to accelerate or watch, and the stock key for the calls that tfhe-rs refuses under it:
/// casting, random generation, noise squashing and the WoP bootstrap.
///
/// # Errors
/// If the key has a dynamic atomic pattern that is not ours.
pub fn split<K: ServerKey>(key: K) -> Result<(K, K), Error> {
    Ok((unchecked(key.clone(), |_| ())?, stock_key(key)))
}

/// The key as tfhe-rs made it, which can be saved. Give a clone to keep the hooked key too.
pub fn stock_key<K: ServerKey>(key: K) -> K {
    let Some(hook) = hook_of(&key).cloned() else {
        return key;
    };
    key.map(|pattern| {
        // If this was the last owner, the stock key then moves and is not copied.
        drop(pattern);
        hook.into_stock()
    })
}
