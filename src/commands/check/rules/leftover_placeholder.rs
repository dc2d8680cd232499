//! `leftover-placeholder`

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashSet;

use crate::base::diag::{Diagnostic, Span};
use crate::base::subst::{self, Syntax};
use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::controllers::Material;
use crate::data::kube::{Manifest, pods};
use crate::data::yaml::Node;
use crate::engines::flux::{self, DISABLING_KEY, PostBuildRun};
use crate::render::Rendered;

pub fn check(subject: &Subject) {
    // Flux substitutes in a HelmRelease, and never in what its chart gives.
    if subject.material() == Material::Chart || !subject.applier().knows_variables() {
        return;
    }
    let Manifest { id, is_generated, .. } = subject.manifest;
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
    pods::spec(subject.manifest).into_iter().flat_map(pods::containers).for_each(|own| check_arguments(subject, own));
    if *is_generated && id.is_secret() && subject.unit.substituted.run != PostBuildRun::Absent {
        check_generated_secret(subject);
    }
    if subject.unit.substituted.syntax == Syntax::Flux && subject.manifest.text.contains("$<") {
        check_angle_spelling(subject);
    }
}

/// Finds a `$<NAME>` whose variable is set. A units file would fill it, so its author probably expects the same here.
fn check_angle_spelling(subject: &Subject) {
    let (root, variables) = (subject.root, &subject.unit.substituted.variables);
    let images = pods::spec(subject.manifest).into_iter().flat_map(pods::containers).map(|own| own.get("image"));
    // `check` has reported the name, the namespace and the images.
    let named = images.chain([root.at(&["metadata", "name"]), root.at(&["metadata", "namespace"])]).flatten();
    let named: HashSet<_> = named.map(std::ptr::from_ref).collect();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        pending.extend(node.children().collect::<Vec<_>>().into_iter().rev());
        let text = node.text();
        let uses = subst::expand(text, Syntax::Angle, &|_| None).map(|expansion| expansion.uses).unwrap_or_default();
        let set = uses.into_iter().map(|used| &text[used.name]).find(|name| variables.get(name).is_some());
        if let Some(name) = set.filter(|_| !named.contains(&std::ptr::from_ref(node))) {
            let cause = cause(subject.unit, subject.manifest, text);
            let message =
                format!("`{}` keeps the placeholder of `{name}`, because {}", subject.view.path(node), cause.reason);
            subject.report(cause.attach(Rule::LeftoverPlaceholder.warning(node.span, message)));
        }
    }
}

/// Kubernetes expands `$(NAME)` in a container's arguments. Only a shell expands `${NAME}` and `$NAME`.
fn check_arguments(subject: &Subject, container: &Node) {
    let (command, arguments) = (pods::list(container, "command"), pods::list(container, "args"));
    let is_shell = |word: &Node| word.text().ends_with("sh") || matches!(word.text(), "-c" | "envsubst");
    // The image's entrypoint is often a script, which may expand its arguments.
    if command.is_empty() || command.iter().chain(arguments).any(is_shell) {
        return;
    }
    for word in
        command.iter().chain(arguments).filter(|word| word.text().contains('$') && !word.text().contains([' ', '\n']))
    {
        let read = word.text().split('$').skip(1).map(|rest| rest.trim_start_matches('{'));
        let mut names = read.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next());
        let is_own = |name: &&str| pods::list(container, "env").iter().any(|own| own.text_at(&["name"]) == *name);
        if let Some(name) = names.find(is_own).filter(|_| !subject.view.is_secret(word)) {
            let message =
                format!("nothing expands `{name}` in `{}`: the container runs no shell", subject.view.path(word));
            let help = format!("write `$({name})`, which Kubernetes expands");
            subject.report(Rule::LeftoverPlaceholder.warning(word.span, message).with_help(help));
        }
    }
}

/// Finds placeholders in an object whose unit substitutes nothing. Scripts and programs' own files have placeholders
/// too. So a placeholder counts only if it is a whole value, or if `is_variable` says that another unit sets its
/// variable.
pub fn check_values(subject: &Subject, is_variable: &dyn Fn(&str) -> bool) {
    let (manifest, root) = (subject.manifest, subject.root);
    // Objects of these kinds hold placeholders that are meant for other units, or for nobody.
    let is_for_others =
        matches!(manifest.id.kind.as_str(), "Kustomization" | "ResourceSet" | "CustomResourceDefinition");
    if subject.unit.substituted.run == PostBuildRun::Done
        || subject.material() != Material::Folder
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
    // `check` has reported the name, the namespace and the images.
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
        // A container's own variable is for its shell, unless the placeholder is that variable's own value.
        let defines = |name: &str| subject.view.parent_of(node).is_some_and(|entry| entry.text_at(&["name"]) == name);
        let awaits_source =
            !subject.unit.substituted.variables.absent_sources.is_empty() && !node.text().contains([' ', '\n']);
        let is_meant =
            |name: &&str| (!own.contains(name) || defines(name)) && (is_plain || awaits_source || is_variable(name));
        if let Some(name) = read.find(is_meant) {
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
    help: String,
    span: Span,
}

impl Cause {
    pub fn attach(&self, finding: Diagnostic) -> Diagnostic {
        finding.with_help(&self.help).with_related(self.span, "the cause")
    }
}

pub fn cause(rendered: &Rendered, manifest: &Manifest, text: &str) -> Cause {
    let unit = &rendered.unit;
    let cause = |reason: &str, help: &str, span| Cause { reason: reason.to_owned(), help: help.to_owned(), span };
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
        return cause(&reason, help, entry.key_span);
    }
    if let Some(source) =
        rendered.unit.flux_spec().and_then(|spec| spec.absent_sources(&rendered.substituted.variables).next())
        && rendered.substituted.run == PostBuildRun::WithoutVariables
    {
        let (kind, name) = (source.kind.as_str(), rendered.secrets.screen(&source.name));
        let help = format!("if it is made by hand, declare it with --external {kind}/{}/{name}", unit.label.namespace);
        return cause(&format!("no unit produces the optional {kind} `{name}`"), &help, source.span);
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
        // The placeholder is named only if its variable is set. Any other name might be part of a password.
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
