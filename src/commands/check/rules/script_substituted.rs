//! `script-substituted`

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use crate::base::diag::Span;
use crate::base::subst::{Expansion, Spelling};
use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::controllers::Applier;
use crate::data::kube::pods::{self, list};
use crate::data::yaml::Node;
use crate::engines::flux::{Change, DISABLING_KEY};
use crate::render::Rendered;

/// The variables of a pod's containers, with their values where those are plain.
type Environment<'a> = HashMap<&'a str, (Option<&'a str>, Span)>;

/// The environment that each object's scripts run in. That is a workload's own environment, or the environment of the
/// pods that use the object.
pub struct Environments<'a> {
    unit: &'a Rendered,
    by_kind_and_name: OnceLock<(Vec<Environment<'a>>, Places<'a>)>,
}

type Places<'a> = HashMap<[&'a str; 2], usize>;

impl<'a> Environments<'a> {
    pub fn new(unit: &'a Rendered) -> Self {
        Self { unit, by_kind_and_name: OnceLock::new() }
    }

    fn of(&self, kind: &'a str, name: &'a str) -> Option<&Environment<'a>> {
        let (environments, places) = self.by_kind_and_name.get_or_init(|| {
            let manifests = &self.unit.manifests;
            let maps = manifests.iter().filter(|manifest| manifest.id.kind == "ConfigMap");
            let maps: HashMap<_, _> = maps.map(|manifest| (manifest.id.name.as_str(), &manifest.node)).collect();
            let (mut environments, mut places) = (Vec::new(), HashMap::default());
            for (manifest, pod) in manifests.iter().filter_map(|manifest| Some((manifest, pods::spec(manifest)?))) {
                let used =
                    pods::references(manifest).into_iter().map(|reference| [reference.kind, reference.name.text()]);
                for key in used.chain([[manifest.id.kind.as_str(), &manifest.id.name]]) {
                    places.entry(key).or_insert(environments.len());
                }
                environments.push(environment(pod, &maps));
            }
            (environments, places)
        });
        places.get(&[kind, name]).map(|at| &environments[*at])
    }
}

fn environment<'a>(pod: &'a Node, config_maps: &HashMap<&str, &'a Node>) -> Environment<'a> {
    let mut environment = Environment::default();
    for container in pods::containers(pod) {
        let sources = list(container, "envFrom").iter().filter(|source| source.get("prefix").is_none());
        let maps = sources.filter_map(|source| config_maps.get(source.text_at(&["configMapRef", "name"]))?.get("data"));
        let entries = maps.flat_map(Node::entries);
        environment.extend(entries.map(|entry| (entry.key.as_str(), (Some(entry.value.text()), entry.key_span))));
        environment.extend(list(container, "env").iter().filter_map(|variable| {
            let name = variable.get("name")?;
            Some((name.text(), (variable.get("value").map(Node::text), name.span)))
        }));
    }
    environment
}

pub fn check<'a>(subject: &Subject<'a>, environments: &Environments<'a>) {
    check_dollars(subject);
    // A placeholder by itself is a value, not a script.
    let may_be_script = |change: &&Change| !change.is_key && change.written.contains([' ', '\n']);
    for change in subject.view.changes().iter().filter(may_be_script) {
        let Some(expansion) = subject.unit.substituted.expand(&change.written) else { continue };
        if is_escaped_by_shortcut(subject.unit, change) {
            continue;
        }
        let script = Script { subject, change, expansion, language: language_of(subject, change) };
        script.check_variables(environments);
        if script.language == Language::Shell && !knows_no_substitution(subject, change) {
            script.check_process_id();
        }
    }
}

/// Whether the text is from a file that has no placeholder. The author of such a file is unlikely to have escaped
/// anything.
fn knows_no_substitution(subject: &Subject, change: &Change) -> bool {
    let has_none = |text: &str| !text.contains("${") && !text.contains("$<");
    subject.applier() != Applier::Kubectl
        && has_none(&change.written)
        && subject.files.excerpt(change.span).is_some_and(|file| has_none(&file.text))
}

/// Reports `$$` in a file that has no variable. One finding is enough for an object, since one annotation fixes every
/// case.
fn check_dollars(subject: &Subject) {
    // A CRD's descriptions speak of `$$`, and no program reads them.
    if subject.manifest.id.kind == "CustomResourceDefinition" {
        return;
    }
    // Nobody wants a literal `$$1`, `$$(A)`, `(a$$|b)` or Grafana's `$$__rate`, so those are deliberate escapes.
    let is_escape = |after: &str| after.starts_with(|c: char| c.is_ascii_digit() || "()|_$".contains(c));
    let mut halved = subject.view.changes().iter().filter(|change| !change.is_key).filter_map(|change| {
        let (before, after) = change.written.split_once("$$")?;
        (!is_escape(after) && knows_no_substitution(subject, change)).then_some((change, before.len()))
    });
    let Some((change, offset)) = halved.next() else { return };
    let span = subject.files.inside(change.span, &change.written, offset);
    let message = format!(
        "substitution turns `$$` into `$` in `{}`, although the file has no variable",
        subject.view.path(change.node)
    );
    let help = format!("write `$$$$`, or give the object the annotation `{DISABLING_KEY}: disabled`");
    subject.report(Rule::ScriptSubstituted.warning(span, message).with_help(help));
}

fn is_escaped_by_shortcut(unit: &Rendered, change: &Change) -> bool {
    let operations = unit.additions.patches.iter().filter_map(|patch| patch.operations.as_ref()).flat_map(Node::items);
    operations.filter_map(|operation| operation.get("value")).any(|value| value.text() == change.written.as_str())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Shell,
    Other,
}

fn language_of(subject: &Subject, change: &Change) -> Language {
    let view = &subject.view;
    let key_of = |node: &Node| view.entry_of(node).map_or("", |entry| entry.key.as_str());
    let key = key_of(change.node);
    let is_shell = change.written.starts_with("#!")
        || key == "script"
        || [".sh", ".bash"].iter().any(|extension| key.ends_with(extension))
        || view
            .parent_of(change.node)
            .is_some_and(|list| list.as_list().is_some() && matches!(key_of(list), "command" | "args"));
    if is_shell { Language::Shell } else { Language::Other }
}

struct Script<'s, 'a> {
    subject: &'s Subject<'a>,
    change: &'s Change<'a>,
    expansion: Expansion<'s>,
    language: Language,
}

impl<'a> Script<'_, 'a> {
    fn span(&self, offset: usize) -> Span {
        self.subject.files.inside(self.change.span, &self.change.written, offset)
    }

    fn check_variables(&self, environments: &Environments<'a>) {
        const MOST_REPORTED: usize = 20;
        let (subject, text, id) = (self.subject, self.change.written.as_str(), &self.subject.manifest.id);
        let defined = definitions(text, self.language);
        let environment = if self.language == Language::Shell { environments.of(&id.kind, &id.name) } else { None };
        let mut reported = HashSet::default();
        // No shell has `$<NAME>`, so that spelling is always meant for substitution.
        for reading in self.expansion.uses.iter().filter(|reading| reading.spelling == Spelling::Brace) {
            let name = &text[reading.name.clone()];
            let variable = subject.unit.substituted.variables.get(name);
            let value = variable.map(|variable| variable.value.as_str());
            let (owner, place) = match (defined.get(name), environment.and_then(|variables| variables.get(name))) {
                _ if reported.contains(name) || reported.len() == MOST_REPORTED => continue,
                (Some(definition), _) if !definition.imports || reading.is_missing() => {
                    ("script", self.span(definition.offset))
                }
                (_, Some((in_pod, span))) if value.is_none() || *in_pod != value => {
                    // The container's value may come from this very placeholder's default.
                    let filled = subject.unit.substituted.expand(&text[reading.expression.clone()]);
                    if filled.is_some_and(|filled| Some(filled.text.as_ref()) == *in_pod) {
                        continue;
                    }
                    ("container", *span)
                }
                _ => continue,
            };
            reported.insert(name);
            let done = if reading.is_missing() { "blanks" } else { "replaces" };
            let message = format!("substitution {done} `{name}`, which the {owner} defines itself");
            let finding = Rule::ScriptSubstituted
                .warning(self.span(reading.expression.start), message)
                .with_help(format!("write `$${{{name}}}` or `${name}`, or use `script:` in a units file"))
                .with_related(place, format!("the {owner} defines it here"));
            let set_at = variable.map_or(Span::NONE, |variable| variable.setting.span);
            subject.report(finding.with_related(set_at, format!("`{name}` is set here")));
        }
    }

    fn check_process_id(&self) {
        let text = self.change.written.as_str();
        let escapes =
            || self.expansion.replaced.iter().map(|(source, _)| source).filter(|at| &text[(*at).clone()] == "$$");
        // Before one of these characters, the shell needs a single `$`, so the `$$` is a deliberate escape.
        let is_meant = |at: &Range<usize>| {
            text[at.end..].starts_with(|c: char| c.is_ascii_alphanumeric() || "{(<$_?@#*!'".contains(c))
                || text[..at.start].ends_with('$')
        };
        let escapes_elsewhere = escapes().any(is_meant);
        // In a script that is escaped on purpose, `end$$` is the end of a pattern.
        let stands_alone = |at: &Range<usize>| text[..at.start].ends_with([' ', '.', '-', '_', '/', '=', '"']);
        if let Some(at) = escapes().find(|at| !is_meant(at) && (!escapes_elsewhere || stands_alone(at))) {
            let finding =
                Rule::ScriptSubstituted.warning(self.span(at.start), "substitution turns the script's `$$` into `$`");
            self.subject.report(finding.with_help("write `$$$$`, or use `script:` in a units file"));
        }
    }
}

struct Definition {
    offset: usize,
    /// Every definition is like `A=${A}`, which is how a script takes a variable from Flux.
    imports: bool,
}

/// The variables that a text assigns, and for a shell also those that it loops over or reads.
fn definitions(text: &str, language: Language) -> HashMap<&str, Definition> {
    let is_shell = language == Language::Shell;
    const KEYWORDS: [&str; 11] =
        ["export", "local", "readonly", "declare", "if", "while", "until", "then", "else", "do", "{"];
    let mut found = HashMap::<&str, Definition>::default();
    let separators: &[char] = if is_shell { &['\n', ';', '|', '&'] } else { &['\n'] };
    for command in text.split(separators) {
        let mut add = |name: &'_ str, imports| {
            let offset = name.as_ptr().addr() - text.as_ptr().addr();
            if crate::base::subst::is_valid_name(name) {
                found.entry(&text[offset..][..name.len()]).or_insert(Definition { offset, imports }).imports &= imports;
            }
        };
        let is_skipped = |word: &&str| {
            KEYWORDS.contains(word) || word.starts_with("IFS=") || word.len() == 2 && word.starts_with('-')
        };
        let mut words = command.split_whitespace().skip_while(is_skipped);
        match words.next().map(|word| (word, word.split_once('='))) {
            Some((_, Some((name, value)))) => {
                let rest =
                    value.trim_start_matches(['"', '\'']).strip_prefix("${").and_then(|rest| rest.strip_prefix(name));
                add(name, rest.is_some_and(|rest| rest.starts_with(['}', ':'])));
            }
            Some(("for", _)) if is_shell => words.take(1).for_each(|name| add(name, false)),
            Some(("read", _)) if is_shell => {
                words.take_while(|word| !word.starts_with('<')).for_each(|name| add(name, false));
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_shell_defines() {
        let script =
            "A=1; export B=\"${B:-x}\"\nfor C in x; do local -r D=2; done\nls | while IFS= read -r E F <G\necho H=1";
        let mut found: Vec<_> = definitions(script, Language::Shell)
            .into_iter()
            .map(|(name, definition)| (name, definition.imports))
            .collect();
        found.sort();
        assert_eq!(found, [("A", false), ("B", true), ("C", false), ("D", false), ("E", false), ("F", false)]);
    }
}
