//! Finds the primes of an RSA key. This is the search that `rsa::PrivateKey::new` makes, but on several threads.

use crypto_primes::hazmat::{MillerRabin, SetBits, SieveFactory, SmallFactorsSieveFactory};
use crypto_primes::{Flavor, is_prime};
use rand::rngs::StdRng;
use rsa::BoxedUint;

use crate::base::threads;

const PUBLIC_EXPONENT: u32 = 65_537;

/// The same generator gives the same key on any number of threads.
pub fn rsa_key(generator: &mut StdRng, bits: u32) -> Result<rsa::PrivateKey, crypto_primes::Error> {
    // With the top two bits of each prime set, their product has exactly `bits` bits.
    let mut sieves = SmallFactorsSieveFactory::<BoxedUint>::new(Flavor::Any, bits / 2, SetBits::TwoMsb)?;
    loop {
        // Each prime has a random start of its own, since a product of two near primes is easy to factor.
        let mut likely_prime = || {
            let candidates = sieves.make_sieve(generator, None)?.into_iter().flatten();
            Ok::<_, crypto_primes::Error>(threads::find_first(candidates, passes_quick_test))
        };
        let (Some(p), Some(q)) = (likely_prime()?, likely_prime()?) else { continue };
        let composite = threads::find_first([&p, &q].into_iter(), |number| !is_prime(Flavor::Any, *number));
        // A pair is also of no use if the exponent divides `p - 1` or `q - 1`.
        if composite.is_none()
            && let Ok(key) = rsa::PrivateKey::from_p_q(p, q, PUBLIC_EXPONENT.into())
        {
            return Ok(key);
        }
    }
}

/// The full test takes five times as long, during which the other threads would search on for nothing.
fn passes_quick_test(candidate: &BoxedUint) -> bool {
    candidate.to_odd().into_option().is_some_and(|odd| MillerRabin::new(odd).test_base_two().is_probably_prime())
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rsa::traits::{PrivateKeyParts, PublicKeyParts};

    use super::*;

    #[test]
    fn a_key_is_sound_and_does_not_depend_on_the_threads() {
        const BITS: u32 = 1024;
        let make = |threads| threads::with_pool(Some(threads), || rsa_key(&mut StdRng::seed_from_u64(1), BITS));
        let key = make(1).unwrap().unwrap();
        assert_eq!(key, make(3).unwrap().unwrap());
        assert_eq!((key.n().bit_width_vartime(), key.e()), (BITS, &PUBLIC_EXPONENT.into()));
        let [p, q] = key.primes() else { panic!("a key has two primes") };
        let (p, q): (&BoxedUint, &BoxedUint) = (p, q);
        assert!(is_prime(Flavor::Any, p) && is_prime(Flavor::Any, q));
        assert!(p.max(q).wrapping_sub(p.min(q)).bit_width_vartime() > BITS / 2 - 100);
    }
}
