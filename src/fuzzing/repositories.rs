//! What a Flux repository holds beside kustomizations and charts.

use std::path::Path;
use std::sync::Arc;

use super::{Memory, ROOT, SEPARATOR, offline_environment, offline_request, show};
use crate::base::budget::Account;
use crate::base::diag::Span;
use crate::controllers::resource_set::{self, Provider, Spec};
use crate::data::cel;
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::sops::{Format, Keyring, Settings};
use crate::files::vfs::Network;
use crate::render;
use crate::render::{Input, Project};

fn node(text: &str) -> Option<Node> {
    yaml::parse_first(text, Span::NONE, Dialect::Config).ok()
}

/// A CEL rule gives a verdict on an object.
pub fn cel_rule(input: &str) {
    let (rule, object) = input.split_once(SEPARATOR).unwrap_or((input, "{number: 2, list: [1, 2], text: a-b}"));
    let schema = format!("{{x-kubernetes-validations: [rule: {}]}}", serde_json::Value::from(rule));
    if let Some((version, object)) = node(&format!("schema: {{openAPIV3Schema: {schema}}}")).zip(node(object)) {
        cel::Validator::default().check(&version, &object, |text| text == "?", &Account::default());
    }
}

/// The spec of a ResourceSet gives objects, or an error that can be shown.
pub fn resource_set(input: &str) {
    let (Some(spec), environment) = (node(input), offline_environment()) else { return };
    let built = Spec::read(&spec).and_then(|spec| {
        let providers = [Provider::inline(&spec, "shop", "web")];
        resource_set::build(&spec, &providers, &[], &environment.files, &Account::default())
    });
    show(built.err().as_slice(), &environment);
}

/// A file in any of SOPS's formats is decrypted or refused. `PATH` leads to no program.
pub fn sops_file(input: &str) {
    let variables = [("PATH", ROOT), ("SOPS_AGE_KEY", include_str!("../../tests/data/sops/key.txt"))];
    let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
    let keyring = Keyring::new(Settings { variables, network: Network::Offline });
    let format = Format::detect(input.as_bytes()).unwrap_or(Format::Yaml);
    for to in [format, Format::Json] {
        let _ = keyring.decrypt_file(input.as_bytes(), format, to, Span::NONE);
    }
}

/// `.unitize.yaml` is read, or gives errors that can be shown.
pub fn settings_file(input: &str) {
    let source = Arc::new(Memory(vec![(Path::new(ROOT).join(".unitize.yaml"), input.into())]));
    let files = vec![Input::Bytes("<units>".into(), b"units: {}".as_slice().into())];
    let request = offline_request(render::InputSettings { files, ..Default::default() });
    let environment = request.new_environment(source);
    show(&Project::load(request, environment.clone()).err().unwrap_or_default(), &environment);
}
