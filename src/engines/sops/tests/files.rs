//! Whole files, with no other program.

use super::*;

#[test]
fn prints_each_format_as_sops_does() {
    let keyring = keyring();
    for name in FILES {
        let format = Format::of(name);
        let plain = keyring.decrypt_file(&bytes(&format!("encrypted-{name}")), format, format, Span::NONE);
        assert_eq!(plain.unwrap(), bytes(&format!("plain-{name}")), "{name}");
    }
}

#[test]
fn converts_between_formats() {
    let convert = |name, from, to| keyring().decrypt_file(&bytes(name), from, to, Span::NONE);
    let yaml = "# Keys.\nPASSWORD: hunter2\nQUOTED: '\"a b\"'\nLINES: |-\n    a\n    b\nEMPTY: \"\"\n";
    assert_eq!(convert("encrypted-app.env", Format::Dotenv, Format::Yaml).unwrap(), yaml.as_bytes());
    assert_eq!(convert("encrypted-blob.bin", Format::Json, Format::Binary).unwrap(), bytes("plain-blob.bin"));
    assert_refused(convert("encrypted-config.json", Format::Json, Format::Dotenv), "holds a map or a list");
    assert_refused(convert("encrypted-app.env", Format::Dotenv, Format::Binary), "a string called `data`");
}

#[test]
fn tells_formats_by_name_and_by_marker() {
    use Format::*;
    let names = ["a.yml", "a/b.yaml", ".dockerconfigjson", ".env", "a.ini", "a.YAML", "json", "a.env/b"];
    assert_eq!(names.map(Format::of), [Yaml, Yaml, Json, Dotenv, Ini, Binary, Binary, Binary]);
    let detect = |prefix| FILES.map(|name| Format::detect(&bytes(&format!("{prefix}-{name}"))));
    assert_eq!(detect("encrypted"), [Yaml, Json, Dotenv, Ini, Json].map(Some));
    assert_eq!(detect("plain"), [None; 5]);
}

#[test]
fn names_what_is_wrong_but_no_value() {
    let file = text("encrypted-app.env");
    for (changed, expected) in [
        (format!("ADDED={PASSWORD}\n{file}"), "`ADDED` is not encrypted"),
        (file.replace("PASSWORD=", "MOVED="), "`MOVED` cannot be decrypted"),
        (file.replace(",iv:", ",iv:!"), "`PASSWORD` holds damaged cipher text"),
        (file.replace("type:str", "type:int"), "`PASSWORD` does not decrypt to"),
        (format!("{PASSWORD}\n{file}"), "line 1 has no `=`"),
        (format!("{file}sops_encrypted_regex=a\n"), "more than one"),
        (file.replace("unencrypted_suffix=", "encrypted_regex=("), "`sops.encrypted_regex` is not a regular"),
        (file.replace("sops_age", "sops_other"), "lists no key"),
        (format!("A={PASSWORD}\n"), "no SOPS metadata"),
    ] {
        assert_refused(decrypt(&keyring(), &changed, Format::Dotenv), expected);
    }
}

#[test]
fn refuses_by_name_what_only_sops_prints_exactly() {
    let moved = text("encrypted-values.yaml").replace("\nother:", "\n  # astray\n\nother:");
    assert_refused(decrypt(&keyring(), &moved, Format::Yaml), "needed for YAML with comments that is not laid out");
}

#[test]
fn damaged_files_cause_no_panic_and_leak_nothing() {
    let pieces =
        ["\n", "#", " #", "\"", "'", "`", "\"\"\"", "é", "[", ": ", "- ", "|\n", "&a ", "*a", "=", "\n---\n", "\r"];
    let (keyring, mut random) = (keyring(), fastrand::Rng::with_seed(15));
    let (mut decrypted, mut refused) = (0, 0);
    for _ in 0..1500 {
        let name = random.choice(FILES).unwrap();
        let mut file = bytes(&format!("encrypted-{name}"));
        for _ in 0..random.usize(1..4) {
            // Most of a file is base64, where all damage is alike.
            let edges: Vec<_> = (0..file.len()).filter(|at| b"\n :=#[]".contains(&file[*at])).collect();
            let at = random.choice(edges).map_or(0, |at| at + random.usize(..2));
            let end = file.len().min(at + random.choice([0, 0, 1, 4, 200]).unwrap());
            file.splice(at..end, random.choice(pieces).unwrap().bytes().take(random.usize(..8)));
        }
        let to = Format::of(random.choice([name, random.clone().choice(FILES).unwrap()]).unwrap());
        match keyring.decrypt_file(&file, Format::of(name), to, Span::NONE) {
            Ok(_) => decrypted += 1,
            Err(error) => refused += usize::from(!wording(&error).is_empty()),
        }
    }
    assert!(decrypted > 50 && refused > 500, "{decrypted} decrypted, {refused} refused");
}
