//! Random text and numbers, from the run's generator.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::{Call, Function, Outcome, exactly};
use crate::engines::template::budget::STEP;
use crate::engines::template::value::Value;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "randAlphaNum", |call| text(call, u8::is_ascii_alphanumeric)),
    exactly(1, "randAlpha", |call| text(call, u8::is_ascii_alphabetic)),
    exactly(1, "randNumeric", |call| text(call, u8::is_ascii_digit)),
    exactly(1, "randAscii", |call| text(call, |_| true)),
    exactly(1, "randBytes", |call| Ok(STANDARD.encode(bytes(call, call.count(0)?)?).into())),
    exactly(2, "randInt", |call| match call.int(0)?..call.int(1)? {
        range if range.is_empty() => Err("the first number must be less than the second".into()),
        range => Ok(Value::int(call.generator()?.random_range(range))),
    }),
    exactly(1, "shuffle", |call| {
        let mut letters: Vec<char> = call.string(0)?.chars().collect();
        letters.shuffle(&mut *call.generator()?);
        Ok(String::from_iter(letters).into())
    }),
    exactly(0, "uuidv4", |call| {
        let mut id = bytes(call, 16)?;
        (id[6], id[8]) = (id[6] & 0x0F | 0x40, id[8] & 0x3F | 0x80);
        let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| data_encoding::HEXLOWER.encode(&id[group]));
        Ok(groups.join("-").into())
    }),
];

pub fn bytes(call: &Call, count: usize) -> Result<Vec<u8>, String> {
    call.budget().allocate(count)?;
    call.spend((count + 16) * STEP)?;
    let mut bytes = vec![0; count];
    call.generator()?.fill_bytes(&mut bytes);
    Ok(bytes)
}

fn text(call: &Call, is_allowed: fn(&u8) -> bool) -> Outcome {
    let count = usize::try_from(call.int(0)?).unwrap_or(0);
    call.budget().allocate(count)?;
    call.spend((count + 16) * STEP)?;
    let (letters, mut generator): (Vec<u8>, _) = ((b' '..=b'~').filter(is_allowed).collect(), call.generator()?);
    Ok((0..count).map(|_| letters[generator.random_range(0..letters.len())]).collect::<Vec<_>>().into())
}
