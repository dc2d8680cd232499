//! Tells a credential by its name or its shape. This is for a value of which nobody knows where it goes.

use crate::base::diag::Str;
use crate::data::yaml::Node;

/// A name that ends in one of these words is that of a credential.
const LAST_WORDS: [&str; 15] = [
    "password",
    "passwords",
    "passwd",
    "htpasswd",
    "pass",
    "pwd",
    "passphrase",
    "token",
    "tokens",
    "secret",
    "secrets",
    "credential",
    "credentials",
    "apikey",
    "salt",
];
/// The words after which `key` means a credential, and not a label or an entry of a map.
const KINDS_OF_KEY: [&str; 13] = [
    "access",
    "admin",
    "api",
    "app",
    "auth",
    "encryption",
    "license",
    "master",
    "private",
    "secret",
    "shared",
    "signing",
    "ssh",
];
/// A name with one of these words is that of a Secret which is made elsewhere, as in `existingSecret`.
const REFERRING_WORDS: [&str; 4] = ["existing", "pull", "ref", "from"];
/// The fields below a key such as `secret` that describe the Secret, and hold none of its values.
const DESCRIBING_WORDS: [&str; 7] = ["name", "namespace", "kind", "type", "path", "labels", "annotations"];
const SHORTEST_RANDOM_WORD: usize = 20;

/// The texts at or below `node` that are likely to be credentials, or to hold one.
pub fn likely_credentials(node: &Node) -> Vec<Str> {
    let mut found = Vec::new();
    add_credentials(node, Named::Otherwise, &mut found);
    found
}

/// What the keys above a value say of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Named {
    AsCredential,
    Otherwise,
}

fn add_credentials(node: &Node, named: Named, found: &mut Vec<Str>) {
    let text = node.text();
    if !node.is_null() && (named == Named::AsCredential && may_be_password(text) || has_shape_of_credential(text)) {
        found.push(text.into());
    }
    node.items().iter().for_each(|item| add_credentials(item, named, found));
    for entry in node.entries() {
        // A container's `env` and Argo CD's parameters are lists of `name` and `value`.
        let name = node.get("name").filter(|_| entry.key == "value").map_or(entry.key.as_str(), Node::text);
        add_credentials(&entry.value, named_by(name, named), found);
    }
}

fn named_by(name: &str, above: Named) -> Named {
    let words = words_of(name);
    let is_among = |word: &String, list: &[&str]| list.contains(&word.as_str());
    match &words[..] {
        _ if words.iter().any(|word| is_among(word, &REFERRING_WORDS)) => Named::Otherwise,
        [.., last] if is_among(last, &DESCRIBING_WORDS) => Named::Otherwise,
        [.., last] if is_among(last, &LAST_WORDS) => Named::AsCredential,
        [.., kind, last] if is_among(kind, &KINDS_OF_KEY) && last.starts_with("key") => Named::AsCredential,
        [.., kind, _] if kind == "secret" => Named::AsCredential,
        _ => above,
    }
}

/// The words of `adminPassword`, `ADMIN_PASSWORD` or `--admin.password`, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let (mut spaced, mut follows_lower_case) = (String::with_capacity(name.len()), false);
    for character in name.chars() {
        if character.is_uppercase() && follows_lower_case {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphabetic() { character.to_ascii_lowercase() } else { ' ' });
        follows_lower_case = character.is_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

fn has_shape_of_credential(text: &str) -> bool {
    text.contains("PRIVATE KEY")
        || has_password_inside(text)
        || is_random_word(text)
        || text.lines().any(sets_credential)
}

/// Whether `line` is a flag, or a line of a configuration file, that gives a credential its value.
fn sets_credential(line: &str) -> bool {
    let Some((name, value)) = line.split_once(": ").or_else(|| line.split_once('=')) else { return false };
    named_by(name, Named::Otherwise) == Named::AsCredential && may_be_password(value.trim().trim_matches(['"', '\'']))
}

/// Digests and commits have no capital letters, and names and paths seldom have both those and digits.
fn is_random_word(text: &str) -> bool {
    let has = |is_wanted: fn(&u8) -> bool| text.as_bytes().iter().any(is_wanted);
    text.len() >= SHORTEST_RANDOM_WORD
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte))
        && [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit].into_iter().all(has)
}

/// Whether `text` is neither a switch, a path nor a placeholder.
pub fn may_be_password(text: &str) -> bool {
    !["", "true", "false", "yes", "no", "0", "1"].iter().any(|switch| text.eq_ignore_ascii_case(switch))
        && !text.starts_with('/')
        && !is_placeholder(text)
}

/// The hash of a password starts with `$` too, but has a second `$` after its scheme, as in `$2y$`.
fn is_placeholder(text: &str) -> bool {
    text.strip_prefix('$').is_some_and(|rest| rest.starts_with(['{', '(', '<', '$']) || !rest.contains('$'))
}

/// As in `postgres://app:PASSWORD@db`, or `host=db password=PASSWORD`.
pub fn has_password_inside(text: &str) -> bool {
    let in_url = |after_scheme: &str| {
        let authority = after_scheme.split(['/', ' ', '?']).next()?;
        Some(may_be_password(authority.rsplit_once('@')?.0.split_once(':')?.1))
    };
    let in_setting = |after_key: &str| after_key.split([' ', ';', '&']).next().is_some_and(may_be_password);
    text.split("://").skip(1).any(|rest| in_url(rest) == Some(true))
        || text.contains('=') && text.to_lowercase().split("password=").skip(1).any(in_setting)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::testing::node;

    #[test]
    fn a_credential_is_told_by_its_name_or_its_shape() {
        for values in [
            "auth: {adminPassword: hunter2}",
            "DB_PASS: hunter2",
            "admin: {password: '$2y$10$hunter2'}",
            "s3: {secretAccessKey: hunter2, region: north}",
            "secretEnv: {ANY: hunter2}",
            "secrets: {login: {name: login, data: {any: hunter2}}}",
            "env: [{name: API_KEY, value: hunter2}, {name: TZ, value: UTC}]",
            "args: [--token=hunter2, --verbose]",
            "config: \"user: app\\npassword: hunter2\\n\"",
            "url: 'postgres://app:hunter2@db'",
            "any: hunter2Xk9mQp2Lw8Zr5Tb7N",
        ] {
            let found = likely_credentials(&node(values));
            assert!(matches!(&found[..], [only] if only.contains("hunter2")), "{values}: {found:?}");
        }
    }

    #[test]
    fn ordinary_values_and_references_are_not_credentials() {
        for values in [
            "image: {tag: '1.2.3@sha256:0123456789abcdef0123456789abcdef'}",
            "auth: {existingSecret: login, usePassword: true, password: null}",
            "tolerations: [{key: gpu, value: yes}]",
            "topologyKey: kubernetes.io/hostname",
            "env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: login, key: token}}}]",
            "volumes: [{secret: {secretName: login}}]",
            "decryption: {provider: sops, secretRef: {name: age}}",
            "password: ${PASSWORD}",
        ] {
            assert_eq!(likely_credentials(&node(values)), Vec::<Str>::new(), "{values}");
        }
    }
}
