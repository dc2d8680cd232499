//! `invalid-template`

use std::sync::LazyLock;

use crate::base::diag::{Code, Span};
use crate::commands::check::Rule;
use crate::commands::check::subject::{Subject, stands_in};
use crate::data::yaml::Node;
use crate::engines::template::functions::{self, Table};
use crate::engines::template::{Engine, Options};

static ENGINE: LazyLock<Engine> =
    LazyLock::new(|| Engine::new(Table::new(functions::HELM.iter().copied()), Options::HELM));

pub fn check(subject: &Subject) {
    let (id, root) = (&subject.manifest.id, subject.root);
    let template = match (id.group(), id.kind.as_str()) {
        ("external-secrets.io", "ExternalSecret") => root.at(&["spec", "target", "template"]),
        ("external-secrets.io", "ClusterExternalSecret") => {
            root.at(&["spec", "externalSecretSpec", "target", "template"])
        }
        ("external-secrets.io", "PushSecret") | ("bitnami.com", "SealedSecret") => root.at(&["spec", "template"]),
        _ => return,
    };
    let values = template.and_then(|template| template.get("data")).into_iter().flat_map(Node::children);
    for value in values.filter(|value| value.text().contains("{{") && !stands_in(value.text())) {
        let Err(error) = ENGINE.parse(value.text().as_bytes(), Span::NONE) else { continue };
        // The operator has functions of its own, and gains more with each release.
        if error.code == Code::UnknownFunction {
            continue;
        }
        let span = subject.files.inside(value.span, value.text(), error.span.offset as usize);
        let reason = if subject.view.is_secret(value) { String::new() } else { format!(": {}", error.message) };
        let message = format!("the template in `{}` does not parse{reason}", subject.view.path(value));
        let help =
            "the operator makes no Secret then; read a key that has `-` or `.` as in `{{ index . \"api-token\" }}`";
        subject.report_on(value, Rule::InvalidTemplate.error(span, message).with_help(help));
    }
}
