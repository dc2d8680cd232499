//! Chance and the clock, which a run takes as input.

use jiff::Timestamp;
use rand::rngs::{StdRng, SysRng};
use rand::{SeedableRng, TryRng};
use sha2::{Digest, Sha256};

/// Two runs with the same entropy give the same passwords, keys and times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entropy {
    /// `None` if the system has no randomness to give, which matters only to a template that asks for some.
    seed: Option<[u8; 32]>,
    pub(super) now: Timestamp,
    /// Where nothing is secret, RSA keys need no search, which would take longer than all else. See `keys::known_prime`.
    pub(super) known_primes: Option<usize>,
}

impl Entropy {
    /// For output that is compared or checked, and never applied: anyone can work out its passwords.
    pub const FIXED: Self =
        Self { seed: Some([0; 32]), now: Timestamp::constant(1_767_225_600, 0), known_primes: Some(0) };
    /// Differs from `FIXED` in its chance and in every part of its date. What differs between the two is generated.
    pub const OTHER: Self =
        Self { seed: Some([1; 32]), now: Timestamp::constant(2_143_028_879, 0), known_primes: Some(1) };

    /// For output that gets applied.
    pub fn real() -> Self {
        let mut seed = [0; 32];
        Self { seed: SysRng.try_fill_bytes(&mut seed).ok().map(|()| seed), now: Timestamp::now(), known_primes: None }
    }

    /// The same time, with chance of its own for each `label`, whatever order the runs take.
    pub fn for_part(self, label: &[&str]) -> Self {
        let derive = |seed| Sha256::new_with_prefix(seed).chain_update(label.join("\0")).finalize().into();
        Self { seed: self.seed.map(derive), ..self }
    }

    pub(super) fn generator(self) -> Option<StdRng> {
        self.seed.map(StdRng::from_seed)
    }
}
