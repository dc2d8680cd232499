//! Where age keys are found.

use super::*;

fn decrypt_with(settings: Settings) -> Result<String> {
    decrypt(&Keyring::new(settings), &text("encrypted-app.env"), Format::Dotenv)
}

fn other_key() -> String {
    age::secrecy::ExposeSecret::expose_secret(&age::pq::Identity::generate().to_string()).into()
}

#[test]
#[cfg(target_os = "linux")]
fn keys_are_found_in_each_place() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(home.path().join(".config/sops/age")).unwrap();
    std::fs::copy(path("key.txt"), home.path().join(".config/sops/age/keys.txt")).unwrap();
    for settings in [
        settings(&[("SOPS_AGE_KEY", &format!("{} {}", other_key(), text("key.txt").lines().last().unwrap()))]),
        settings(&[("SOPS_AGE_KEY", &other_key()), ("SOPS_AGE_KEY_FILE", &path("key.txt"))]),
        settings(&[("SOPS_AGE_KEY_FILE", &path("missing")), ("HOME", &home.path())]),
        settings(&[("XDG_CONFIG_HOME", &home.path().join(".config"))]),
    ] {
        assert_eq!(decrypt_with(settings).unwrap(), text("plain-app.env"));
    }
}

#[test]
fn without_a_key_the_error_names_the_recipient_and_the_places() {
    let keys = format!("{}\n{}X", other_key(), other_key());
    let error =
        decrypt_with(settings(&[("SOPS_AGE_KEY", &keys), ("SOPS_AGE_KEY_FILE", &path("missing"))])).unwrap_err();
    assert_eq!(error.message, format!("cannot decrypt: no key fits; it is encrypted for {}", recipient()));
    for part in ["sops/age/keys.txt", "SOPS_AGE_KEY: line 2 is not an age key", "; SOPS_AGE_KEY_FILE: "] {
        assert!(wording(&error).contains(part), "{error:?}");
    }
}

#[test]
#[cfg(unix)]
fn the_key_command_runs_once_and_only_when_needed() {
    let folder = folder_with_script("get key", r#"echo "$SOPS_AGE_RECIPIENT" >>calls; cat "$1""#);
    let command = format!("'{}/get key' '{}'", folder.path().display(), path("key.txt").display());
    decrypt_with(settings(&[("SOPS_AGE_KEY_CMD", &command), ("SOPS_AGE_KEY_FILE", &path("key.txt"))])).unwrap();
    let keyring = Keyring::new(settings(&[("SOPS_AGE_KEY_CMD", &command)]));
    assert!(!folder.path().join("calls").exists());
    std::thread::scope(|scope| {
        for name in ["app.env", "app.env", "app.ini"] {
            let keyring = &keyring;
            scope.spawn(move || decrypt(keyring, &text(&format!("encrypted-{name}")), Format::of(name)).unwrap());
        }
    });
    assert_eq!(std::fs::read_to_string(folder.path().join("calls")).unwrap(), recipient() + "\n");
}
