//! Randomness and the clock, which a run takes as input.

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
    pub(super) cryptography: Cryptography,
}

/// How a run makes keys and password hashes, which take longer than anything else that a chart does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cryptography {
    Real,
    /// The run makes fake texts that only look like keys and hashes.
    StandIns,
}

impl Entropy {
    /// For output that is compared or checked, and never applied. Anyone can work out its passwords, and its keys and
    /// password hashes are stand-ins.
    pub const FIXED: Self =
        Self { seed: Some([0; 32]), now: Timestamp::constant(1_767_225_600, 0), cryptography: Cryptography::StandIns };

    /// Real random values and the real time, for output that gets applied.
    pub fn real() -> Self {
        let mut seed = [0; 32];
        Self {
            seed: SysRng.try_fill_bytes(&mut seed).ok().map(|()| seed),
            now: Timestamp::now(),
            cryptography: Cryptography::Real,
        }
    }

    /// Derives entropy with the same time and with separate random values for each `label`, whatever order the runs
    /// take.
    pub fn for_part(self, label: &[&str]) -> Self {
        let derive = |seed| Sha256::new_with_prefix(seed).chain_update(label.join("\0")).finalize().into();
        Self { seed: self.seed.map(derive), ..self }
    }

    pub(super) fn generator(self) -> Option<StdRng> {
        self.seed.map(StdRng::from_seed)
    }
}
