//! Seeded choices. They take `&self`, so that they can be nested in one expression.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;

use serde_json::Value;

pub struct Dice {
    random: RefCell<fastrand::Rng>,
    serial: Cell<u32>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { random: RefCell::new(fastrand::Rng::with_seed(seed)), serial: Cell::new(0) }
    }

    pub fn between(&self, range: RangeInclusive<u32>) -> u32 {
        self.random.borrow_mut().u32(range)
    }

    pub fn chance(&self, percent: u32) -> bool {
        self.between(1..=100) <= percent
    }

    pub fn choose<'a, T>(&self, items: &'a [T]) -> Option<&'a T> {
        let last = items.len().checked_sub(1)?;
        items.get(self.between(0..=last as u32) as usize)
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        self.choose(items).unwrap().clone()
    }

    pub fn shuffled<T>(&self, mut items: Vec<T>) -> Vec<T> {
        self.random.borrow_mut().shuffle(&mut items);
        items
    }

    /// Distinct items, in any order.
    pub fn several<T: Clone>(&self, count: RangeInclusive<u32>, items: &[T]) -> Vec<T> {
        self.shuffled(items.to_vec()).into_iter().take(self.between(count) as usize).collect()
    }

    pub fn repeat<T>(&self, count: RangeInclusive<u32>, mut make: impl FnMut() -> T) -> Vec<T> {
        (0..self.between(count)).map(|_| make()).collect()
    }

    /// A name that no other call returns.
    pub fn unique(&self, stem: &str) -> String {
        self.serial.set(self.serial.get() + 1);
        format!("{stem}{}", self.serial.get())
    }

    /// `map` with each entry of `optional` added at the given chance.
    pub fn extend(&self, mut map: Value, percent: u32, optional: Value) -> Value {
        for (key, value) in optional.as_object().unwrap() {
            if self.chance(percent) {
                map[key] = value.clone();
            }
        }
        map
    }
}
