//! Values and keys at the edges of YAML's rules.

use serde_json::{Value, json};

use super::dice::Dice;
use super::yaml::verbatim;

/// Their type depends on who reads them, and on whether they are quoted.
const AMBIGUOUS: &str = "0 1 -1 +1 007 0755 0o17 0789 0x1F 0b101 1_000 1_ 1.0 1.50 .5 -0.0 1e3 1.5e10 1e20 1e-5 \
    1234567.5 1e999 9223372036854775807 9223372036854775808 18446744073709551616 1:30 22:22 80:80 1.2.3 true false \
    True FALSE yes no on Off y N oN NaN null Null ~ 2001-02-03 2001-2-3 2001-02-03T04:05:06Z \
    2001-02-03t04:05:06.50+01:00 = 100m 1Gi 50%";

#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    "", " ", " lead", "trail ", "a: b", "a #b", "a#b", "end:", "- item", "-", "---", "? q", "*star", "&amp", "!bang",
    "%pct", "@at", "`tick", "|", ">", "<<", "[a, b]", "{a: b}", "a,b", "it's", "'single'", "\"double\"", "back\\slash",
    "tab\there", "cr\rhere", "bell\u{7}", "nb\u{a0}sp", "ls\u{2028}ps", "\u{feff}bom",
    "héllo wörld", "日本語のテキスト",
    "🚀 launch", "<a href=\"x\">&</a>", "$$", "${HOME}", "$(UNSET)", "{{ .Values.x }}",
    "{\"a\": [1, 2]}", "*/5 * * * *",
];

/// No two of these order differently by whether digits are read as numbers before a letter, as `v10` and `v1beta1` do.
const KEYS: &[&str] =
    &["a", "b", "ab", "aB", "a-b", "a_b", "a.b", "a1", "a01", "a2", "a10", "Z", "_x", "y", "on", "app.conf"];

const WORDS: &[&str] =
    &["a", "of", "the", "queue", "replica", "naïve", "configuration", "x=1", "--flag", "key:", "#1", "/var/run", "10"];

pub fn word(dice: &Dice) -> &'static str {
    dice.pick(&["alpha", "beta", "gamma", "delta", "prod", "dev", "v1", "x-1"])
}

pub fn key(dice: &Dice) -> &'static str {
    // kustomize loses the quotes of a key that reads as a number or a boolean, and then refuses it.
    if dice.chance(1) { dice.pick(&["8080", "true"]) } else { dice.pick(KEYS) }
}

fn ambiguous(dice: &Dice) -> &'static str {
    dice.pick(&AMBIGUOUS.split_whitespace().collect::<Vec<_>>())
}

fn sentence(dice: &Dice, most_words: u32) -> String {
    dice.repeat(1..=most_words, || dice.pick(WORDS)).join(dice.pick(&[" ", " ", " ", " ", "  ", "-"]))
}

/// A string for a label, a literal or an argument.
pub fn short(dice: &Dice) -> &'static str {
    if dice.chance(30) { ambiguous(dice) } else { word(dice) }
}

pub fn text(dice: &Dice) -> String {
    match dice.between(0..=9) {
        0..=3 => short(dice).to_owned(),
        4..=5 => dice.pick(AWKWARD).to_owned(),
        6 => sentence(dice, 45),
        7 => format!("{} {} {}", sentence(dice, 20), dice.pick(AWKWARD), sentence(dice, 12)),
        _ => {
            let line = || match dice.between(0..=19) {
                0..=1 => String::new(),
                2..=4 => format!("  {}", sentence(dice, 5)),
                5 => dice.pick(AWKWARD).to_owned(),
                6 => sentence(dice, 30),
                _ => sentence(dice, 5),
            };
            dice.repeat(1..=5, line).join("\n") + dice.pick(&["", "\n", "\n", "\n\n"])
        }
    }
}

/// A scalar of any type.
pub fn scalar(dice: &Dice) -> Value {
    match dice.between(0..=19) {
        0..=6 => verbatim(ambiguous(dice)),
        7 => Value::Null,
        8..=9 => json!(dice.between(0..=100_000)),
        10 => verbatim(dice.pick(&["!!str 12", "!!str true", "!!int \"7\"", "!!float 3"])),
        _ => json!(text(dice)),
    }
}

pub fn map(dice: &Dice, mut value: impl FnMut() -> Value) -> Value {
    dice.several(1..=4, KEYS).into_iter().map(|key| (key, value())).collect()
}

/// Anything that a custom resource may hold.
pub fn anything(dice: &Dice, depth: u32) -> Value {
    match if depth == 0 { 0 } else { dice.between(0..=19) } {
        0..=8 => scalar(dice),
        9..=13 => map(dice, || anything(dice, depth - 1)),
        14..=17 => dice.repeat(0..=3, || anything(dice, depth - 1)).into(),
        18 => json!({}),
        _ => json!({dice.pick(&["k".repeat(130).as_str(), "with space", "ключ", "a/b", "a: b", "1:30"]): scalar(dice)}),
    }
}

pub fn labels(dice: &Dice) -> Value {
    let keys = dice.several(1..=2, &["app", "tier", "env", "app.kubernetes.io/name"]);
    keys.into_iter().map(|key| (key, if dice.chance(15) { short(dice) } else { word(dice) })).collect()
}

pub fn annotations(dice: &Dice) -> Value {
    let keys = dice.several(1..=2, &["note", "owner", "example.com/revision"]);
    keys.into_iter().map(|key| (key, text(dice))).collect()
}
