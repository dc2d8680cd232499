//! Built objects, with no other program.

use super::*;
use crate::data::yaml::testing::{node, printed};
use crate::data::yaml::{Node, Trip, settle};

pub const PLAIN: &str = "apiVersion: v1\nkind: Example\nmetadata:\n  name: renamed\nspec:\n  digits: \"123\"\n  \
    empty: \"\"\n  hosts:\n  - a\n  - name: b\n  none: null\n  password: hunter2\n  port: 5432\n  ratio: 0.5\n  \
    tls: true\n  whole: 2\n";

/// As kustomize leaves it: renamed, which breaks the MAC, and sorted.
pub fn built(text: &str) -> Node {
    let mut object = node(&text.replace("name: app", "name: renamed"));
    settle(&mut object, Trip::Output).unwrap();
    object
}

#[test]
fn values_get_their_types_and_keep_their_places() {
    let text = text("encrypted-object.yaml");
    let mut object = built(&text);
    let password = object.at(&["spec", "password"]).unwrap().span;
    let values = keyring().decrypt_object(&mut object).unwrap();
    assert_eq!(object.at(&["spec", "password"]).unwrap().span, password);
    assert!(values.len() == 8 && values.iter().any(|value| value.span == password), "{values:?}");
    assert_eq!(printed(object), PLAIN);
}

#[test]
fn a_value_at_fault_is_blamed_and_the_object_is_left_alone() {
    let text = text("encrypted-object.yaml");
    for (key, changed, expected) in [
        ("none", text.replace("none: null", "none: hunter2"), "`spec.none` is not encrypted"),
        ("none", text.replace("none: null", "none: 1"), "`spec.none` is not encrypted"),
        ("zone", text.replace("tls:", "zone:"), "`spec.zone` cannot be decrypted"),
    ] {
        let mut object = built(&changed);
        let error = keyring().decrypt_object(&mut object).unwrap_err();
        assert!(wording(&error).contains(expected), "{error:?}");
        assert_eq!(error.span, object.at(&["spec", key]).unwrap().span);
        assert_eq!(object, built(&changed));
    }
}
