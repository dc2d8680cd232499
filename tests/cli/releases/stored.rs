//! Generated values in an output folder: each is kept for just as long as its arguments stay.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::with_chart;
use crate::support::{Scratch, assert_mentions, objects};

const WRITE: &str = "render --helm --output-dir out --write-plaintext";
const INDEX: &str = "out/.unitize-index.json";
const TEMPLATE: &str = r#"
{{- $password := randAlphaNum (int .Values.length) }}
{{- $ca := genCAWithKey "ca" 30 (genPrivateKey "ecdsa") }}
{{- $leaf := genSignedCertWithKey "web" nil (list .Values.name) (int .Values.days) $ca (genPrivateKey "ecdsa") }}
apiVersion: v1
kind: Secret
metadata:
  name: made
  labels: {stage: {{ .Values.stage }} }
  annotations: {sum: {{ print $password .Values.stage | sha256sum }} }
data:
  password: {{ b64enc $password }}
  url: {{ printf "db://%s@%s" $password .Values.host | b64enc }}
  auth: {{ htpasswd "admin" .Values.word | b64enc }}
  ca: {{ b64enc $ca.Cert }}
  cert: {{ b64enc $leaf.Cert }}
  key: {{ b64enc $leaf.Key }}
"#;

fn written() -> Scratch {
    let scratch =
        with_chart("values: {length: 12, name: a.test, days: 7, stage: lab, host: one, word: first}", TEMPLATE);
    scratch.on_flux(WRITE).success();
    scratch
}

fn stored(scratch: &Scratch) -> Value {
    objects(&scratch.read("out/helmrelease_web/secret_shop_made.yaml")).remove(0)
}

/// Edits a value, and renders again. Returns the keys whose data has changed.
#[track_caller]
fn changed_by(scratch: &Scratch, old: &str, new: &str) -> String {
    let before = stored(scratch);
    scratch.edit("app/objects.yaml", old, new);
    scratch.on_flux(&format!("{WRITE} --check")).findings();
    scratch.on_flux(WRITE).success();
    let after = stored(scratch);
    let decoded = |key: &str| String::from_utf8(BASE64_STANDARD.decode(after["data"][key].as_str().unwrap()).unwrap());
    assert_mentions(&decoded("url").unwrap(), &[&format!("//{}@", decoded("password").unwrap())]);
    let data = after["data"].as_object().unwrap().iter();
    data.filter(|(key, value)| before["data"][key] != **value)
        .map(|(key, _)| key.as_str())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_value_is_kept_while_its_arguments_stay() {
    let scratch = written();
    let sum = stored(&scratch)["metadata"]["annotations"]["sum"].take();
    assert_eq!(changed_by(&scratch, "stage: lab", "stage: live"), "");
    assert_ne!(stored(&scratch)["metadata"]["annotations"]["sum"], sum);
    assert_eq!(changed_by(&scratch, "host: one", "host: three"), "url");
    assert_eq!(changed_by(&scratch, "first", "second"), "auth");
    assert_eq!(changed_by(&scratch, "a.test", "b.test"), "ca cert key");
    assert_eq!(changed_by(&scratch, "length: 12", "length: 13"), "password url");
    scratch.on_flux(&format!("{WRITE} --check")).success();
}

#[test]
fn an_index_of_version_1_keeps_the_values_that_still_fit() {
    let scratch = written();
    let forget_records = || {
        let index: Value = serde_json::from_str(&scratch.read(INDEX)).unwrap();
        scratch.write(INDEX, serde_json::json!({"version": 1, "files": index["files"]}).to_string());
    };
    let before = stored(&scratch);
    forget_records();
    scratch.on_flux(&format!("{WRITE} --check")).success();
    scratch.on_flux(WRITE).success();
    assert_eq!(stored(&scratch), before);
    for (old, new, expected) in [
        ("first", "second", "auth"),
        ("days: 7", "days: 8", "ca cert key"),
        ("a.test", "b.test", "ca cert key"),
        ("host: one", "host: three", "url"),
        ("length: 12", "length: 13", "password url"),
    ] {
        forget_records();
        assert_eq!(changed_by(&scratch, old, new), expected);
    }
}

#[test]
fn a_diff_shows_a_change_to_the_arguments_of_a_generated_value() {
    let scratch =
        with_chart("values: {length: 12, name: a.test, days: 7, stage: lab, host: one, word: first}", TEMPLATE);
    scratch.commit_all();
    scratch.edit("app/objects.yaml", "days: 7", "days: 8");
    scratch.edit("app/objects.yaml", "first", "second");
    let diff = scratch.on_flux("diff --helm web").findings();
    assert_mentions(&diff, &["data.cert", "data.auth"]);
    assert!(!diff.contains("data.password") && !diff.contains("data.ca"), "{diff}");
}
