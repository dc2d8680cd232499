//! Seeded plain files of each format.

use fastrand::Rng;
use serde_json::Value as Json;

use super::Format;

const PIECES: [&str; 32] = [
    "a",
    "word",
    "two words",
    "x",
    " ",
    " ",
    "\n",
    "\n",
    ": ",
    " #",
    "'",
    "\"",
    "\\",
    "-",
    "é",
    "🚀",
    "\t",
    "yes",
    "null",
    "1",
    "0.5",
    "1:20",
    "2001-02-03",
    "<&>",
    "=",
    ";",
    "`",
    "[",
    "*",
    "|",
    "\r",
    "~",
];
const NUMBERS_AND_WORDS: [&str; 12] =
    ["0", "-7", "9007199254740993", "1.0", "0.25", "1e21", "1234567.5", "1e-7", "100000.0", "true", "false", "null"];
const KEYS: [&str; 9] = ["a", "secret", "b_unencrypted", "c_secret", "long key ", "é", "k.", "a: ", "# "];

pub fn file(random: &mut Rng, format: Format) -> Vec<u8> {
    match format {
        Format::Yaml => (0..random.usize(1..3)).map(|_| yaml_map(random, 0)).collect::<Vec<_>>().join("---\n").into(),
        Format::Json => json_object(random, 0).into(),
        Format::Dotenv => dotenv(random).into(),
        Format::Ini => ini(random).into(),
        Format::Binary => (0..random.usize(1..80)).map(|_| random.u8(..)).collect(),
    }
}

fn string(random: &mut Rng) -> String {
    (0..random.usize(..5)).map(|_| random.choice(PIECES).unwrap()).collect()
}

fn key(random: &mut Rng, index: usize) -> String {
    format!("{index}{}", random.choice(KEYS).unwrap())
}

/// A random scalar in JSON, which is valid YAML too.
fn scalar(random: &mut Rng) -> String {
    match random.u8(..12) {
        0..3 => random.choice(NUMBERS_AND_WORDS).unwrap().into(),
        3 => Json::from("long words ".repeat(12) + "end").to_string(),
        _ => Json::from(string(random)).to_string(),
    }
}

/// A random comment, or more often an empty string.
fn comment(random: &mut Rng, before: &str) -> String {
    let text = random.choice(["# note", "#tight", "# secret", "## a: b", "#"]).unwrap();
    if random.u8(..7) == 0 { format!("{before}{text}\n") } else { String::new() }
}

fn yaml_map(random: &mut Rng, column: usize) -> String {
    let (pad, mut out) = (" ".repeat(column), String::new());
    for index in 0..random.usize(1..5) {
        out += &comment(random, &pad);
        out += &format!("{pad}{}:{}", Json::from(key(random, index)), yaml_value(random, column + 2));
    }
    out + &comment(random, &pad)
}

fn yaml_value(random: &mut Rng, column: usize) -> String {
    let pad = " ".repeat(column);
    match random.u8(if column < 8 { 0..11 } else { 4..11 }) {
        0 | 1 => format!("\n{}", yaml_map(random, column)),
        2 | 3 => (0..random.usize(1..4)).fold("\n".into(), |out, _| {
            let value = yaml_value(random, column + 2);
            format!("{out}{}{pad}- {}", comment(random, &pad), value.trim_start())
        }),
        4 => format!(" {}\n", random.choice(["{}", "[]", "2001-02-03", "2001-02-03T04:05:06.5+01:00"]).unwrap()),
        _ => format!(" {}{}\n", scalar(random), comment(random, " ").trim_end()),
    }
}

fn json_object(random: &mut Rng, depth: usize) -> String {
    let count = random.usize(usize::from(depth == 0)..5);
    let member = |index| format!("{}:{}", Json::from(key(random, 9 - index)), json_value(random, depth + 1));
    format!("{{{}}}", (0..count).map(member).collect::<Vec<_>>().join(","))
}

fn json_value(random: &mut Rng, depth: usize) -> String {
    match random.u8(if depth < 4 { 0..6 } else { 2..6 }) {
        0 => json_object(random, depth),
        1 => format!("[{}]", (0..random.u8(..4)).map(|_| json_value(random, depth + 1)).collect::<Vec<_>>().join(",")),
        _ => scalar(random),
    }
}

fn dotenv(random: &mut Rng) -> String {
    let count = random.usize(1..8);
    let line =
        |index| format!("{}{}={}\n", comment(random, ""), key(random, index), string(random).replace('\n', "\\n"));
    (0..count).map(line).collect()
}

fn ini(random: &mut Rng) -> String {
    let mut out = String::new();
    for index in 0..random.usize(1..10) {
        out += &(comment(random, "") + &comment(random, "; "));
        out += &match random.u8(..5) {
            0 => format!("[{}]\n", random.choice(["a", "secret", "b_unencrypted", "a.b", "DEFAULT"]).unwrap()),
            1 => format!("k{index} = 'plain' ; inline\n"),
            _ => format!("`{}` = \"\"\"{}\"\"\"\n", key(random, index), string(random).replace('"', "")),
        };
    }
    out + "last = 1\n"
}
