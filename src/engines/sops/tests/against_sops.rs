//! Comparisons with the real `sops`. `SOPS_SEEDS` sets how many files of each format are tried.

use std::io::Write;
use std::process::{Command, Stdio};

use super::objects::{PLAIN, built};
use super::*;
use crate::data::yaml::testing::printed;

const FORMATS: [Format; 5] = [Format::Yaml, Format::Json, Format::Dotenv, Format::Ini, Format::Binary];
const RULES: [&[&str]; 8] = [
    &[],
    &[],
    &["--indent", "2"],
    &["--encrypted-regex", "secret|^1"],
    &["--unencrypted-regex", r"^[02]\w"],
    &["--encrypted-suffix", "secret"],
    &["--encrypted-comment-regex", "secret"],
    &["--unencrypted-comment-regex", " secret"],
];

/// Runs `sops` with only the test key. `None` if it fails.
fn sops(arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let mut command = with_real_sops(&[("SOPS_AGE_KEY_FILE", &path("key.txt"))]).command("sops");
    command.args(arguments).arg("/dev/stdin").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().expect("sops is on PATH");
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    output.status.success().then_some(output.stdout)
}

fn with_real_sops(variables: &[(&str, &dyn AsRef<OsStr>)]) -> Settings {
    let mut settings = settings(variables);
    settings.variables.insert("PATH".into(), std::env::var_os("PATH").unwrap());
    settings
}

fn types(from: Format, to: Format) -> [&'static str; 4] {
    ["--input-type", from.name(), "--output-type", to.name()]
}

fn compare(from: Format, default_seeds: u64) {
    let seeds = std::env::var("SOPS_SEEDS").map_or(default_seeds, |seeds| seeds.parse().unwrap());
    let (keyring, recipient) = (keyring(), recipient());
    let (mut same, mut left_to_sops) = (0, Vec::new());
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let plain = generate::file(&mut random, from);
        let arguments = [&["--encrypt", "--age", &recipient][..], &types(from, from), random.choice(RULES).unwrap()];
        let Some(encrypted) = sops(&arguments.concat(), &plain) else { continue };
        for to in [from, random.choice(FORMATS).unwrap()] {
            let theirs = sops(&[&["--decrypt", "--ignore-mac"][..], &types(from, to)].concat(), &encrypted);
            match keyring.decrypt_file(&encrypted, from, to, Span::NONE) {
                Err(error) if error.message.starts_with("cannot run `sops`") => {
                    left_to_sops.push(error.message.clone())
                }
                ours => {
                    let shown =
                        |bytes: Option<&Vec<u8>>| String::from_utf8_lossy(bytes.map_or(b"", Vec::as_slice)).into();
                    let texts: [String; 3] = [Some(&encrypted), theirs.as_ref(), ours.as_ref().ok()].map(shown);
                    let error = ours.as_ref().err();
                    assert!(
                        ours.as_ref().ok() == theirs.as_ref(),
                        "seed {seed} to {to:?}: {error:?}\n{}",
                        texts.join("=====\n")
                    );
                    same += u64::from(theirs.is_some());
                }
            }
        }
    }
    println!("{from:?}: {same} the same, {} left to sops: {left_to_sops:#?}", left_to_sops.len());
    assert!(same >= seeds * 3 / 4, "only {same} were printed");
}

#[test]
#[ignore = "needs sops"]
fn yaml() {
    compare(Format::Yaml, 60);
}

#[test]
#[ignore = "needs sops"]
fn json() {
    compare(Format::Json, 20);
}

#[test]
#[ignore = "needs sops"]
fn dotenv() {
    compare(Format::Dotenv, 15);
}

#[test]
#[ignore = "needs sops"]
fn ini() {
    compare(Format::Ini, 25);
}

#[test]
#[ignore = "needs sops"]
fn binary() {
    compare(Format::Binary, 8);
}

#[test]
#[ignore = "needs sops"]
fn key_groups_are_handed_over() {
    let folder = tempfile::tempdir().unwrap();
    let (config, group) = (folder.path().join("config.yaml"), format!("{{age: [{}]}}", recipient()));
    std::fs::write(&config, format!("creation_rules: [{{encrypted_regex: ^spec$, key_groups: [{group}, {group}]}}]"))
        .unwrap();
    let commented = PLAIN.replace("renamed", "app").replace("  - a\n", "  - a\n  # note\n");
    let arguments = [&["--config", config.to_str().unwrap(), "--encrypt"][..], &types(Format::Yaml, Format::Yaml)];
    let encrypted = String::from_utf8(sops(&arguments.concat(), commented.as_bytes()).unwrap()).unwrap();
    assert_refused(keyring().decrypt_object(&mut built(&encrypted)), "several key groups");
    assert_refused(Keyring::new(with_real_sops(&[])).decrypt_object(&mut built(&encrypted)), "no key fits");
    let keyring = Keyring::new(with_real_sops(&[("SOPS_AGE_KEY_FILE", &path("key.txt"))]));
    let mut object = built(&encrypted);
    assert_eq!(keyring.decrypt_object(&mut object).unwrap().len(), 8);
    assert_eq!(printed(object), PLAIN);
    assert!(decrypt(&keyring, &encrypted, Format::Yaml).unwrap().contains("\n    password: hunter2\n"));
}

#[test]
#[ignore = "needs sops and ssh-keygen"]
fn ssh_keys_are_found() {
    for kind in ["ed25519", "rsa"] {
        let home = tempfile::tempdir().unwrap();
        let key = home.path().join(format!(".ssh/id_{kind}"));
        std::fs::create_dir(home.path().join(".ssh")).unwrap();
        assert!(
            Command::new("ssh-keygen").args(["-q", "-N", "", "-t", kind, "-f"]).arg(&key).status().unwrap().success()
        );
        let public = std::fs::read_to_string(key.with_extension("pub")).unwrap();
        let arguments = [&["--encrypt", "--age", public.trim()][..], &types(Format::Dotenv, Format::Dotenv)];
        let encrypted = String::from_utf8(sops(&arguments.concat(), b"A=b\n").unwrap()).unwrap();
        for settings in [settings(&[("HOME", &home.path())]), settings(&[("SOPS_AGE_SSH_PRIVATE_KEY_FILE", &key)])] {
            assert_eq!(decrypt(&Keyring::new(settings), &encrypted, Format::Dotenv).unwrap(), "A=b\n");
        }
    }
}
