//! `invalid-name`

use super::leftover_placeholder;
use crate::base::diag::{Diagnostic, Span};
use crate::commands::check::Rule;
use crate::commands::check::inventory::RBAC;
use crate::commands::check::schema::Schemas;
use crate::commands::check::subject::{Subject, quote};
use crate::data::kube::names;
use crate::data::kube::pods::{self, list};
use crate::data::yaml::{Entry, Node};
use crate::engines::flux::Change;
use crate::engines::flux::{Secrecy, Variable};

#[derive(Clone, Copy)]
enum Form {
    /// A DNS subdomain of at most this length.
    Subdomain(usize),
    DnsLabel,
    ServiceName,
    PathSegment,
    LabelKey,
    AnnotationKey,
    LabelValue,
    DataKey,
    PortName,
    EnvName,
}

const SUBDOMAIN: Form = Form::Subdomain(253);

impl Form {
    fn accepts(self, text: &str) -> bool {
        match self {
            Self::Subdomain(longest) => text.len() <= longest && names::is_dns_subdomain(text),
            Self::DnsLabel => names::is_dns_label(text),
            Self::ServiceName => names::is_dns_label(text) && text.starts_with(char::is_alphabetic),
            Self::PathSegment => names::is_path_segment(text),
            Self::LabelKey => names::is_label_key(text),
            Self::AnnotationKey => names::is_label_key(&text.to_lowercase()),
            Self::LabelValue => names::is_label_value(text),
            Self::DataKey => names::is_data_key(text),
            Self::PortName => names::is_port_name(text),
            Self::EnvName => !text.is_empty() && text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'='),
        }
    }

    fn longest(self) -> Option<usize> {
        match self {
            Self::Subdomain(longest) => Some(longest),
            Self::DnsLabel | Self::ServiceName | Self::LabelValue => Some(63),
            Self::DataKey => Some(253),
            Self::PortName => Some(15),
            Self::PathSegment | Self::LabelKey | Self::AnnotationKey | Self::EnvName => None,
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::Subdomain(_) => "use lower-case letters, digits, `-` and `.`, with a letter or digit at each end",
            Self::DnsLabel => "use lower-case letters, digits and `-`, with a letter or digit at each end",
            Self::ServiceName => "use lower-case letters, digits and `-`; start with a letter, and do not end with `-`",
            Self::PathSegment => "leave out `/` and `%`",
            Self::LabelKey | Self::AnnotationKey => {
                "after an optional `domain/`, use up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at \
                 each end"
            }
            Self::LabelValue => "use letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
            Self::DataKey => "use letters, digits, `-`, `_` and `.`",
            Self::PortName => "use lower-case letters, digits and single `-`, with at least one letter",
            Self::EnvName => "use printable ASCII other than `=`",
        }
    }

    /// What is wrong with a text that this form refuses. A character is quoted only if the text has no masked part,
    /// that is, if it equals `shown`.
    fn fault(self, text: &str, shown: &str) -> String {
        let is_edge = |c: &char| "-._".contains(*c) && text == shown;
        match (self.longest(), text.chars().next().filter(is_edge), text.chars().next_back().filter(is_edge)) {
            _ if text.is_empty() => "is empty".into(),
            (Some(longest), ..) if text.len() > longest => {
                format!("has {} characters, and the limit is {longest}", text.chars().count())
            }
            _ if matches!(self, Self::PathSegment | Self::DataKey | Self::EnvName) => "is not valid".into(),
            (_, Some(first), _) => format!("starts with `{first}`"),
            (_, _, Some(last)) => format!("ends with `{last}`"),
            _ => "is not valid".into(),
        }
    }
}

pub fn check(subject: &Subject, schemas: &Schemas) {
    let (checker, id, root) = (Checker(subject), &subject.manifest.id, subject.root);
    checker.own_name();
    if !id.namespace.is_empty() && !schemas.is_cluster_scoped(id) {
        checker.value("the namespace", root.at(&["metadata", "namespace"]), Form::DnsLabel);
    }
    checker.metadata(root);
    match (id.group(), id.kind.as_str()) {
        ("", "ConfigMap" | "Secret") => {
            subject.manifest.data().for_each(|entry| checker.key("the key", entry, Form::DataKey));
        }
        ("", "Service") => {
            checker.labels(root.at(&["spec", "selector"]));
            for port in root.get("spec").map_or(&[][..], |spec| list(spec, "ports")) {
                checker.optional("the port name", port.get("name"), Form::DnsLabel);
            }
        }
        (RBAC, _) => {
            for account in
                list(root, "subjects").iter().filter(|subject| subject.text_at(&["kind"]) == "ServiceAccount")
            {
                checker.value("the ServiceAccount name", account.get("name"), SUBDOMAIN);
            }
        }
        _ => {}
    }
    if let Some(template) = pods::template(subject.manifest).filter(|template| !std::ptr::eq(*template, root)) {
        checker.metadata(template);
        checker.labels(root.at(&["spec", "selector", "matchLabels"]));
    }
    pods::spec(subject.manifest).into_iter().for_each(|pod| checker.pod(pod));
}

struct Checker<'s, 'a>(&'s Subject<'a>);

impl Checker<'_, '_> {
    fn own_name(&self) {
        let (id, root) = (&self.0.manifest.id, self.0.root);
        let form = match (id.group(), id.kind.as_str()) {
            ("", "Namespace") | ("apps", "StatefulSet") => Form::DnsLabel,
            ("", "Service") => Form::ServiceName,
            // The name becomes a label of the pods, and a CronJob's Jobs add 11 characters to it.
            ("batch", "Job") if root.text_at(&["spec", "manualSelector"]) != "true" => Form::Subdomain(63),
            ("batch", "CronJob") => Form::Subdomain(52),
            (RBAC | "certificates.k8s.io" | "apiregistration.k8s.io" | "policy", _)
            | ("", "Event")
            | ("networking.k8s.io", "IPAddress")
            | ("storage.k8s.io", "CSIDriver") => Form::PathSegment,
            _ => SUBDOMAIN,
        };
        let Some(name) = root.at(&["metadata", "name"]) else { return };
        self.value(&format!("the {} name", self.kind()), Some(name), form);
        if id.is("apiextensions.k8s.io", "CustomResourceDefinition") {
            let parts = [root.text_at(&["spec", "names", "plural"]), root.text_at(&["spec", "group"])];
            if parts.iter().all(|part| !part.is_empty()) && id.name != parts.join(".") {
                let message = format!("the CRD name {} is not its plural and group", self.0.quote(name));
                self.0.report_on(name, Rule::InvalidName.error(name.span, message).with_help("name it PLURAL.GROUP"));
            }
        }
    }

    /// The kind for messages. A kind that came from substitution may be secret, and is called "object".
    fn kind(&self) -> &str {
        let kind = &self.0.manifest.id.kind;
        let is_written =
            self.0.manifest.unsubstituted.as_ref().is_none_or(|old| old.text_at(&["kind"]) == kind.as_str());
        if is_written { kind } else { "object" }
    }

    fn metadata(&self, holder: &Node) {
        self.labels(holder.at(&["metadata", "labels"]));
        for entry in holder.at(&["metadata", "annotations"]).map_or(&[][..], Node::entries) {
            self.key("the annotation key", entry, Form::AnnotationKey);
        }
    }

    fn labels(&self, labels: Option<&Node>) {
        for entry in labels.map_or(&[][..], Node::entries) {
            self.key("the label key", entry, Form::LabelKey);
            self.optional("the label value", Some(&entry.value), Form::LabelValue);
        }
    }

    fn pod(&self, pod: &Node) {
        self.labels(pod.get("nodeSelector"));
        self.optional("the ServiceAccount name", pod.get("serviceAccountName"), SUBDOMAIN);
        self.optional("the host name", pod.get("hostname"), Form::DnsLabel);
        self.optional("the subdomain", pod.get("subdomain"), Form::DnsLabel);
        list(pod, "volumes")
            .iter()
            .for_each(|volume| self.optional("the volume name", volume.get("name"), Form::DnsLabel));
        for container in pods::containers(pod) {
            self.optional("the container name", container.get("name"), Form::DnsLabel);
            for port in list(container, "ports") {
                self.optional("the port name", port.get("name"), Form::PortName);
            }
            for variable in list(container, "env") {
                self.optional("the variable name", variable.get("name"), Form::EnvName);
                for source in pods::KEY_SOURCES.iter().filter_map(|(_, key)| variable.at(&["valueFrom", key])) {
                    self.value("the name", source.get("name"), SUBDOMAIN);
                    self.optional("the key", source.get("key"), Form::DataKey);
                }
            }
            // The server validates these names as prefixes, so they may end with a dash.
            let sources =
                list(container, "envFrom").iter().flat_map(Node::children).filter_map(|source| source.get("name"));
            for name in sources.filter(|name| !SUBDOMAIN.accepts(name.text().trim_end_matches('-'))) {
                self.value("the name", Some(name), SUBDOMAIN);
            }
        }
    }

    /// Checks a field that may be empty, or whose absence the rule `schema` reports.
    fn optional(&self, what: &str, node: Option<&Node>, form: Form) {
        self.value(what, node.filter(|node| node.as_str().is_some_and(|text| !text.is_empty())), form);
    }

    /// Checks a string or null. A number or boolean is left for the rules `schema` and `type-change` to report.
    fn value(&self, what: &str, node: Option<&Node>, form: Form) {
        let Some(node) = node else { return };
        let Some(text) = node.as_str().or(node.is_null().then_some("")).filter(|text| !form.accepts(text)) else {
            return;
        };
        let view = &self.0.view;
        self.report(what, [text, &view.show(node)], node.span, form, view.change_of(node));
    }

    fn key(&self, what: &str, entry: &Entry, form: Form) {
        if !form.accepts(&entry.key) {
            let view = &self.0.view;
            self.report(what, [&entry.key, &view.show_key(entry)], entry.key_span, form, view.key_change_of(entry));
        }
    }

    fn report(&self, what: &str, [text, shown]: [&str; 2], span: Span, form: Form, change: Option<&Change>) {
        let subject = self.0;
        let named = if shown.is_empty() { what.to_owned() } else { format!("{what} {}", quote(shown)) };
        let error = |fault: &str| Rule::InvalidName.error(span, format!("{named} {fault}"));
        if leftover_placeholder::has_placeholder(text) {
            let cause = leftover_placeholder::cause(subject.unit, subject.manifest, text);
            return subject.report(cause.attach(error(&format!("is not valid: {}", cause.reason))));
        }
        let is_long = form.longest().is_some_and(|longest| text.len() > longest);
        let chart = subject.unit.release_at(span).map(|release| &release.chart);
        let advice = match chart.and_then(|chart| chart.suffix.filter(|_| text.contains(chart.version.as_str()))) {
            Some(suffix) => suffix.advice(),
            None if is_long => "shorten it",
            None => form.advice(),
        };
        let finding = error(&form.fault(text, shown));
        subject.report(match change {
            Some(change) => self.with_parts(finding, advice, &change.written),
            None => finding.with_help(advice),
        });
    }

    fn with_parts(&self, finding: Diagnostic, advice: &str, written: &str) -> Diagnostic {
        let part = |(name, variable): (&str, Option<&Variable>)| match variable {
            None => format!("{name} is not set"),
            Some(variable) if self.0.unit.secrecy_of(variable) != Secrecy::Plain => format!("{name} is secret"),
            Some(variable) if variable.value.is_empty() => format!("{name} is empty"),
            Some(variable) => format!("{name} is {} ({})", quote(&variable.value), variable.value.chars().count()),
        };
        let parts: Vec<_> = self.0.unit.substituted.read_by(written).into_iter().map(part).collect();
        let help =
            format!("{advice}; it is {}, where {}", quote(&self.0.unit.secrets.screen(written)), parts.join(", "));
        self.0.with_settings(finding.with_help(if parts.is_empty() { advice.to_owned() } else { help }), written)
    }
}
