//! `leftover-placeholder` and `stale-hash`: what substitution came too late for, or never reached.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashSet;

use super::Rule;
use super::subject::Subject;
use crate::diag::{Diagnostic, Span};
use crate::flux::{self, DISABLING_KEY, PostBuildRun};
use crate::kube::{Manifest, pods};
use crate::render::Rendered;
use crate::subst::{self, Syntax};
use crate::yaml::Node;

pub fn check(subject: &Subject) {
    // Flux substitutes in a HelmRelease, and never in what its chart gives.
    if subject.unit.release.is_some() {
        return;
    }
    let Manifest { id, is_generated, is_hashed, .. } = subject.manifest;
    for (key, text) in [("name", &id.name), ("namespace", &id.namespace)] {
        if has_placeholder(text) {
            subject.root.at(&["metadata", key]).into_iter().for_each(|node| report(subject, key, node));
        }
    }
    let images = pods::spec(subject.manifest)
        .into_iter()
        .flat_map(pods::containers)
        .filter_map(|container| container.get("image"));
    images.filter(|image| has_placeholder(image.text())).for_each(|image| report(subject, "image", image));
    if *is_generated && id.is_secret() && subject.unit.substituted.run != PostBuildRun::Absent {
        check_generated_secret(subject);
    }
    if *is_hashed {
        check_hash(subject);
    }
}

/// A placeholder in the data, the environment or the settings of an object whose unit substitutes nothing. Scripts and
/// programs' own files have them too, so one counts only if it is a value by itself, or if `is_variable` of another unit.
pub fn check_values(subject: &Subject, is_variable: &dyn Fn(&str) -> bool) {
    let (manifest, root) = (subject.manifest, subject.root);
    // These hold text for the units below them.
    let is_for_others =
        matches!(manifest.id.kind.as_str(), "Kustomization" | "ResourceSet" | "CustomResourceDefinition");
    if subject.unit.substituted.run == PostBuildRun::Done
        || subject.unit.unit.flux_spec().is_none()
        || !manifest.text.contains("${")
        || is_for_others
        || flux::is_disabled(root).is_some()
    {
        return;
    }
    let containers: Vec<_> = pods::spec(manifest).into_iter().flat_map(pods::containers).collect();
    let variables = containers.iter().flat_map(|container| pods::list(container, "env"));
    let own: HashSet<_> = variables.clone().map(|variable| variable.text_at(&["name"])).collect();
    let data = manifest.data().filter(|entry| !entry.key.contains('.') || entry.value.text().starts_with("${"));
    let plain = data.map(|entry| &entry.value).chain(variables.filter_map(|variable| variable.get("value")));
    let plain: HashSet<_> = plain.filter(|value| !value.text().contains([' ', '\n'])).map(std::ptr::from_ref).collect();
    // Those have a finding of their own.
    let named = [root.at(&["metadata", "name"]), root.at(&["metadata", "namespace"])].into_iter().flatten();
    let named: HashSet<_> =
        named.chain(containers.iter().filter_map(|own| own.get("image"))).map(std::ptr::from_ref).collect();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        pending.extend(node.children().collect::<Vec<_>>().into_iter().rev());
        if !node.text().contains("${") || named.contains(&std::ptr::from_ref(node)) {
            continue;
        }
        let is_plain = plain.contains(&std::ptr::from_ref(node)) && !subject.view.is_secret(node);
        let mut read = subject.unit.substituted.read_by(node.text()).into_iter().map(|(name, _)| name);
        if let Some(name) = read.find(|name| !own.contains(name) && (is_plain || is_variable(name))) {
            let cause = cause(subject.unit, manifest, "${");
            let message =
                format!("`{}` keeps the placeholder of `{name}`, because {}", subject.view.path(node), cause.reason);
            subject.report(cause.attach(Rule::LeftoverPlaceholder.warning(node.span, message)));
        }
    }
}

pub fn has_placeholder(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'$', bytes).any(|at| matches!(bytes.get(at + 1), Some(b'{' | b'<' | b'(')))
}

fn report(subject: &Subject, what: &str, node: &Node) {
    let cause = cause(subject.unit, subject.manifest, node.text());
    let message = format!("the {what} {} keeps a placeholder, because {}", subject.quote(node), cause.reason);
    subject.report(cause.attach(Rule::LeftoverPlaceholder.warning(node.span, message)));
}

/// Why a placeholder was not filled.
pub struct Cause {
    pub reason: String,
    help: &'static str,
    span: Span,
}

impl Cause {
    pub fn attach(&self, finding: Diagnostic) -> Diagnostic {
        finding.with_help(self.help).with_related(self.span, "the cause")
    }
}

pub fn cause(rendered: &Rendered, manifest: &Manifest, text: &str) -> Cause {
    let unit = &rendered.unit;
    let cause = |reason: &str, help, span| Cause { reason: reason.to_owned(), help, span };
    if text.contains("$(") && !subst::may_expand(text) {
        return cause("no kustomize var fills `$(...)` there", "declare the var, or use a replacement", Span::NONE);
    }
    if let Some(entry) = flux::is_disabled(&manifest.node) {
        let is_label = manifest.node.text_at(&["metadata", "labels", DISABLING_KEY]) == "disabled";
        let reason = format!(
            "the {} `{DISABLING_KEY}: disabled` turns substitution off for the whole object",
            if is_label { "label" } else { "annotation" }
        );
        let help = "remove it, and write `$$` for each `$` that must stay; `script:` in a units file does both";
        return Cause { reason, help, span: entry.key_span };
    }
    match rendered.substituted.syntax {
        _ if rendered.substituted.run == PostBuildRun::Absent => {
            cause("the unit has no `postBuild`", "set the variable under `postBuild.substitute`", unit.span)
        }
        _ if rendered.substituted.run == PostBuildRun::WithoutVariables => cause(
            "Flux substitutes nothing in a unit that has no variables",
            "set any variable, or `substituteStrategy: Always`",
            unit.span,
        ),
        Syntax::Flux if text.contains("$<") => cause("Flux does not read `$<...>`", "write `${...}`", Span::NONE),
        Syntax::Angle if text.contains("${") => cause("the syntax is `angle`", "write `$<...>`", Span::NONE),
        Syntax::Both if text.contains("$<") => {
            cause("a `$<...>` whose variable is not set is text", "set the variable, or give it a default", unit.span)
        }
        _ => cause(
            "it is escaped, or is part of a value, and values are not expanded again",
            "write the placeholder in the object itself, with one `$`",
            Span::NONE,
        ),
    }
}

/// A generator encodes the data before substitution can see it.
fn check_generated_secret(subject: &Subject) {
    let unit = subject.unit;
    for entry in subject.root.get("data").map_or(&[][..], Node::entries) {
        let Ok(bytes) = BASE64_STANDARD.decode(entry.value.text().replace('\n', "")) else { continue };
        let Ok(text) = str::from_utf8(&bytes) else { continue };
        let read = unit.substituted.read_by(text);
        // Only the name of a variable that is set is known not to be part of a password.
        let variable = read.iter().find_map(|(_, variable)| *variable);
        if read.is_empty() || variable.is_none() && flux::is_disabled(subject.root).is_some() {
            continue;
        }
        let what = variable
            .map_or("a placeholder".into(), |variable| format!("the placeholder of `{}`", variable.setting.name));
        let key = subject.view.show_key(entry);
        let message = format!("`{key}` keeps {what}, because the generator encodes it before substitution");
        let finding = Rule::LeftoverPlaceholder.warning(entry.value.span, message);
        subject.report(finding.with_help("write a Secret with `stringData` instead"));
    }
}

fn check_hash(subject: &Subject) {
    let (unit, Some(unsubstituted)) = (subject.unit, &subject.manifest.unsubstituted) else { return };
    let in_name = unit.substituted.read_by(unsubstituted.text_at(&["metadata", "name"]));
    let entries = unsubstituted.get("data").map_or(&[][..], Node::entries);
    let stale = entries.iter().filter(|entry| subst::may_expand(entry.value.text())).find_map(|entry| {
        let read = unit.substituted.read_by(entry.value.text());
        let (name, _) = read.into_iter().find(|(name, _)| in_name.iter().all(|(other, _)| other != name))?;
        Some((name, &entry.value))
    });
    let Some((name, value)) = stale else { return };
    // helm-controller reads its values again, whatever their name.
    let specs = unit.manifests.iter().filter(|own| own.id.kind == "HelmRelease").filter_map(|own| own.node.get("spec"));
    if specs
        .flat_map(|spec| pods::list(spec, "valuesFrom"))
        .any(|own| subject.manifest.id.name == own.text_at(&["name"]))
    {
        return;
    }
    let message = format!("the hash in the name was computed before `{name}` was substituted into the data");
    let finding = Rule::StaleHash.warning(value.span, message).with_help(
        "a new value will not rename the object, so no pod restarts; read the variable in the pod template too",
    );
    subject.report(subject.with_settings(finding, value.text()));
}
