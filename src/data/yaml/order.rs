//! The order in which go-yaml v2 prints keys.

use super::Entry;

/// go-yaml v2's `keyList.Less` (sorter.go), which is not a total order: `v2 < v10 < v1beta1 < v2`.
#[inline]
pub fn precedes(a: &str, b: &str) -> bool {
    let Some(at) = a.bytes().zip(b.bytes()).position(|(x, y)| x != y) else { return a.len() < b.len() };
    let (x, y) = (a.as_bytes()[at], b.as_bytes()[at]);
    if x.is_ascii_alphabetic() && y.is_ascii_alphabetic() { x < y } else { precedes_at(a, b, at) }
}

fn precedes_at(a: &str, b: &str, difference: usize) -> bool {
    let at = (0..=difference).rev().find(|at| a.is_char_boundary(*at)).unwrap_or(0);
    let (Some(x), Some(y)) = (a[at..].chars().next(), b[at..].chars().next()) else { return false };
    match (x.is_alphabetic(), y.is_alphabetic()) {
        (true, true) => return x < y,
        (false, false) => {}
        (_, second_is_letter) => return second_is_letter,
    }
    // A zero inside a number counts, but a leading zero does not.
    let is_inside_number = a[..at].bytes().rev().take_while(u8::is_ascii_digit).any(|digit| digit != b'0');
    let seed = i64::from((x == '0' || y == '0') && is_inside_number);
    let run = |text: &str| {
        let digits = text[at..].bytes().take_while(u8::is_ascii_digit);
        digits.fold((seed, 0), |(value, length), digit| {
            (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), length + 1)
        })
    };
    (run(a), x) < (run(b), y)
}

pub fn is_in_order(entries: &[Entry]) -> bool {
    entries.windows(2).all(|pair| precedes(&pair[0].key, &pair[1].key))
}

/// Sorts entries that are already in order except for the entry at `at`, if that entry is the last. Returns whether all
/// entries are now in order.
pub fn move_into_place(entries: &mut [Entry], mut at: usize) -> bool {
    if at + 1 == entries.len() {
        let place = entries[..at].partition_point(|entry| precedes(&entry.key, &entries[at].key));
        entries[place..].rotate_right(1);
        at = place;
    }
    is_in_order(&entries[at.saturating_sub(1)..entries.len().min(at + 2)])
}

pub fn sort(entries: &mut [Entry]) {
    sort_by(entries, precedes);
}

/// Sorts keys as go-yaml v3 does. It differs from v2 in one thing: just after a digit, a letter comes before anything
/// else.
pub fn sort_as_v3(entries: &mut [Entry]) {
    sort_by(entries, |a, b| {
        let shared = a.chars().zip(b.chars()).take_while(|(x, y)| x == y).map(|(c, _)| c.len_utf8()).sum();
        let is_letter = |text: &str| text[shared..].chars().next().map(char::is_alphabetic);
        match (is_letter(a), is_letter(b)) {
            (Some(x), Some(y)) if x != y && a[..shared].ends_with(|c: char| c.is_ascii_digit()) => x,
            _ => precedes(a, b),
        }
    });
}

/// A merge sort, because the standard library's sorts may panic on an order that is not total.
fn sort_by(entries: &mut [Entry], precedes: impl Fn(&str, &str) -> bool + Copy) {
    if entries.windows(2).all(|pair| precedes(&pair[0].key, &pair[1].key)) {
        return;
    }
    let (left, right) = entries.split_at_mut(entries.len() / 2);
    sort_by(left, precedes);
    sort_by(right, precedes);
    let (mut left, mut right) = (left.iter().peekable(), right.iter().peekable());
    let merged: Vec<Entry> = std::iter::from_fn(|| match (left.peek(), right.peek()) {
        (Some(a), Some(b)) if precedes(&b.key, &a.key) => right.next().cloned(),
        _ => left.next().or_else(|| right.next()).cloned(),
    })
    .collect();
    entries.iter_mut().zip(merged).for_each(|(slot, entry)| *slot = entry);
}
