//! What goes to `sops`, which is a script here.

use tempfile::TempDir;

use super::objects::{PLAIN, built};
use super::*;
use crate::data::yaml::json::to_json;
use crate::data::yaml::testing::{node, printed};

const RECORDS: &str = r#"echo "$*" >>calls; cat >input; echo answer"#;

fn with_sops(folder: &TempDir, network: Network) -> Keyring {
    Keyring::new(Settings { network, ..settings(&[("PATH", &folder.path())]) })
}

fn with_key(list: &str, field: &str) -> String {
    format!("{}sops_{list}__list_0__map_{field}=example\n", text("encrypted-app.env"))
}

#[test]
fn other_keys_go_to_sops_once() {
    for file in [
        with_key("pgp", "fp"),
        with_key("hc_vault", "key_name"),
        with_key("key_groups__list_1__map_age", "enc").replace("sops_age", "sops_key_groups__list_0__map_age"),
    ] {
        let folder = folder_with_script("sops", RECORDS);
        let keyring = with_sops(&folder, Network::Online);
        for _ in 0..2 {
            assert_eq!(decrypt(&keyring, &file, Format::Dotenv).unwrap(), "answer\n");
        }
        let recorded = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
        let arguments = "--config /dev/null decrypt --ignore-mac --input-type dotenv --output-type dotenv\n";
        assert_eq!((recorded("calls").as_str(), recorded("input")), (arguments, file));
    }
}

#[test]
fn plugins_and_passphrases_go_to_sops() {
    let folder = folder_with_script("sops", RECORDS);
    for key in ["AGE-PLUGIN-EXAMPLE-1QQ", "-----BEGIN AGE ENCRYPTED FILE-----\n"] {
        let keyring = Keyring::new(settings(&[("PATH", &folder.path()), ("SOPS_AGE_KEY", &key)]));
        assert_eq!(decrypt(&keyring, &text("encrypted-app.env"), Format::Dotenv).unwrap(), "answer\n");
    }
}

#[test]
fn offline_refuses_key_services_by_name() {
    let folder = folder_with_script("sops", RECORDS);
    let offline = with_sops(&folder, Network::Offline);
    for (list, field, service) in [
        ("kms", "arn", "AWS KMS"),
        ("GCP_KMS", "resource_id", "GCP KMS"),
        ("key_groups__list_1__map_hc_vault", "key_name", "Vault"),
    ] {
        let expected = format!("under --offline: `sops` would ask for the {service} key example");
        assert_refused(decrypt(&offline, &with_key(list, field), Format::Dotenv), &expected);
    }
    assert!(!folder.path().join("calls").exists());
    assert_eq!(decrypt(&offline, &with_key("pgp", "fp"), Format::Dotenv).unwrap(), "answer\n");
    let with_age = Settings { network: Network::Offline, ..settings(&[("SOPS_AGE_KEY_FILE", &path("key.txt"))]) };
    assert_eq!(
        decrypt(&Keyring::new(with_age), &with_key("kms", "arn"), Format::Dotenv).unwrap(),
        text("plain-app.env")
    );
}

#[test]
fn failures_do_not_repeat_what_sops_said() {
    let file = with_key("pgp", "fp");
    for (status, expected) in [(128, format!("{}, the PGP key example", recipient())), (25, "failed".into())] {
        let folder = folder_with_script("sops", &format!("echo {PASSWORD}; echo {PASSWORD} >&2; exit {status}"));
        assert_refused(decrypt(&with_sops(&folder, Network::Online), &file, Format::Dotenv), &expected);
    }
    let missing = decrypt(&Keyring::new(settings(&[])), &file, Format::Dotenv);
    assert_refused(missing, "cannot run `sops`, which is needed for the PGP key example");
}

#[test]
fn an_object_takes_its_values_from_the_answer() {
    let encrypted = built(&text("encrypted-object.yaml").replace("sops:\n", "sops:\n    pgp: [{fp: example}]\n"));
    let folder = folder_with_script("sops", &format!("echo '{}'", to_json(&node(PLAIN))));
    let (mut object, mut native) = (encrypted.clone(), encrypted.clone());
    let values = with_sops(&folder, Network::Online).decrypt_object(&mut object).unwrap();
    assert_eq!(format!("{values:?}"), format!("{:?}", keyring().decrypt_object(&mut native).unwrap()));
    assert_eq!(printed(object), PLAIN);
    let folder = folder_with_script("sops", "echo {}");
    assert_refused(with_sops(&folder, Network::Online).decrypt_object(&mut encrypted.clone()), "something other");
}
