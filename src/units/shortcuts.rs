//! `script`, `env`, `env_from`, `image` and `rules`, as the JSON patches that a user would otherwise write.

use std::path::Path;

use sha2::{Digest, Sha256};

use crate::diag::{Diagnostic, Files, Result, Span, Spanned, Str, bail};
use crate::flux::{self, Layer, Patch, Secrecy, Variables};
use crate::go::regex::escape_pattern;
use crate::kube::{Manifest, Object, OutputBudget, Selector, Step};
use crate::patch::escape_token;
use crate::source::SourceText;
use crate::subst::{self, Syntax};
use crate::yaml::decode::Text;
use crate::yaml::{self, Entry, Node, Quote, Scalar, Tag, Trip};

const SCRIPT_KEY: &str = "kube-job.sh";
const POD: [&str; 3] = ["spec", "template", "spec"];

#[derive(Clone, Debug)]
pub struct Shortcuts {
    /// The text, with the span of its own file, and where `script:` is written.
    script: Option<Spanned<Text>>,
    env: Vec<Entry>,
    env_from: Node,
    image: Option<Text>,
    rules: Option<Node>,
}

fn quoted(text: impl Into<Str>, span: Span) -> Node {
    Node::scalar(Scalar::new(text, Tag::Str, Quote::Double), span)
}

fn operation(name: &str, path: &str, value: Option<Node>, span: Span) -> Node {
    let fields = [("op", Node::string(name, span)), ("path", Node::string(path, span))];
    Node::record(fields.into_iter().chain(value.map(|value| ("value", value))), span)
}

/// `locate` gives the span of an offset in `text`.
fn check_printable(text: &str, what: &str, locate: impl Fn(usize) -> Span) -> Result<()> {
    match text.char_indices().find(|(_, c)| yaml::is_lost_in_output(*c)) {
        Some((at, c)) => {
            bail!(locate(at), "kustomize cannot carry the character U+{:04X} in this {what}", u32::from(c))
        }
        None => Ok(()),
    }
}

impl Shortcuts {
    pub fn new(env_from: Node, image: Option<Text>, rules: Option<Node>) -> Self {
        let is_named = |entry: &&Node| {
            ["configMapRef", "secretRef"]
                .iter()
                .all(|key| entry.get(key).is_none() || !entry.text_at(&[key, "name"]).trim().is_empty())
        };
        let env_from = Node::list(env_from.items().iter().filter(is_named).cloned(), env_from.span);
        Self { script: None, env: Vec::new(), env_from, image: image.filter(|image| !image.is_empty()), rules }
    }

    pub fn add_env(&mut self, name: &Text, value: Text) -> Result<()> {
        check_printable(name, "name", |_| name.span)?;
        check_printable(&value, "value", |_| value.span)?;
        self.env.push(Entry {
            key_span: name.span,
            ..Entry::with_string_key(name.value.clone(), quoted(value.value, value.span))
        });
        Ok(())
    }

    /// Refuses a script that could not arrive byte for byte.
    pub fn set_script(&mut self, path: &Path, bytes: Vec<u8>, span: Span, files: &Files) -> Result<()> {
        let SourceText { text, start } = SourceText::new(files, path, String::from_utf8_lossy(&bytes).into_owned());
        let checked = match str::from_utf8(&bytes) {
            Err(error) => Err(Diagnostic::error(start.plus(error.valid_up_to()), "a script must be UTF-8")),
            Ok(text) if text.starts_with('\u{FEFF}') => {
                Err(Diagnostic::error(start, "the script starts with a byte order mark")
                    .with_help("save it as UTF-8 without one"))
            }
            Ok(text) => check_printable(text, "script", |at| start.plus(at))
                .and_then(|()| yaml::settle(&mut quoted(text, start), Trip::Json)),
        };
        checked.map_err(|error| error.with_related(span, "named here"))?;
        self.script = Some(Spanned::new(Text::new(text.as_str(), start), span));
        Ok(())
    }

    pub fn warning(&self) -> Option<Diagnostic> {
        let script = &self.script.as_ref()?.value;
        let warning = Diagnostic::warning(
            script.span.plus(script.find("\r\n")?),
            "the script has CRLF line ends, so a shell will not run it",
        );
        Some(warning.with_help("it is kept as it is; save it with LF line ends"))
    }

    pub fn is_empty(&self) -> bool {
        self.script.is_none()
            && self.env.is_empty()
            && self.env_from.is_empty()
            && self.image.is_none()
            && self.rules.is_none()
    }

    /// `objects` is what the unit builds without its shortcuts.
    pub fn patches(&self, objects: &[Object], syntax: Syntax) -> Result<Vec<Spanned<Patch>>> {
        let mut patches = Vec::new();
        if let Some(script) = &self.script {
            let holds_script =
                |object: &Object| object.id().kind == "ConfigMap" && object.node().at(&["data", SCRIPT_KEY]).is_some();
            let holder = the_one(
                objects,
                holds_script,
                &format!("ConfigMap with the key `{SCRIPT_KEY}`"),
                "script",
                script.span,
            )?;
            patches.push(patch(holder, script_operations(holder.node(), script, syntax), script.span));
        }
        if let Some(image) = &self.image {
            let (job, container) = job_container(objects, "image", image.span)?;
            let path = format!("/spec/template/spec/containers/{container}/image");
            patches.push(patch(
                job,
                vec![operation("add", &path, Some(quoted(image.value.clone(), image.span)), image.span)],
                image.span,
            ));
        }
        patches.extend(self.env_patch(objects)?);
        if let Some(rules) = &self.rules {
            let is_role = |object: &Object| matches!(object.id().kind.as_str(), "Role" | "ClusterRole");
            let jobs: Vec<_> = objects.iter().filter(|object| is_job(object)).map(|job| &job.id().name).collect();
            // Among several roles, the unit's own is the one that is named like its Job.
            let own = objects.iter().find(|object| is_role(object) && jobs.contains(&&object.id().name));
            let role = own.map_or_else(|| the_one(objects, is_role, "Role or ClusterRole", "rules", rules.span), Ok)?;
            patches.push(patch(role, vec![operation("add", "/rules", Some(rules.clone()), rules.span)], rules.span));
        }
        Ok(patches)
    }

    fn env_patch(&self, objects: &[Object]) -> Result<Option<Spanned<Patch>>> {
        let (key, span) = match self.env.first() {
            Some(first) => ("env", first.key_span),
            None if self.env_from.is_empty() => return Ok(None),
            None => ("env_from", self.env_from.span),
        };
        let (job, container) = job_container(objects, key, span)?;
        let existing =
            job.node().at(&POD).and_then(|pod| pod.get("containers")?.items().get(container)?.get("envFrom"));
        // The unit's own values come last, so that they win.
        let name = Node::string(format!("{}-env", job.id().name), job.span());
        let own = (!self.env.is_empty())
            .then(|| Node::record([("configMapRef", Node::record([("name", name)], span))], span));
        let (added, path) = (
            self.env_from.items().iter().cloned().chain(own),
            format!("/spec/template/spec/containers/{container}/envFrom"),
        );
        let operations = match existing.and_then(Node::as_list) {
            Some(_) => added.map(|entry| operation("add", &format!("{path}/-"), Some(entry), span)).collect(),
            None => vec![operation("add", &path, Some(Node::list(added, span)), span)],
        };
        Ok(Some(patch(job, operations, span)))
    }

    /// The `-env` ConfigMap and its place, just before the finished Job. It is never substituted.
    pub fn env_config_map(&self, manifests: &[Manifest]) -> Result<Option<(usize, Manifest)>> {
        let job = manifests.iter().enumerate().find(|(_, manifest)| manifest.id.is("batch", "Job"));
        let (Some(first), Some((at, job))) = (self.env.first(), job) else { return Ok(None) };
        let span = first.key_span;
        let namespace = job.node.at(&["metadata", "namespace"]).map(|namespace| ("namespace", namespace.clone()));
        let metadata =
            [("name", Node::string(format!("{}-env", job.id.name), job.span()))].into_iter().chain(namespace);
        let fields = [
            ("apiVersion", Node::string("v1", span)),
            ("kind", Node::string("ConfigMap", span)),
            ("metadata", Node::record(metadata, span)),
            ("data", Node::map(self.env.iter().cloned(), span)),
        ];
        let mut object = Object::new(Node::record(fields, span));
        if !job.history.is_empty() {
            object.record(Step { name: "env", span });
        }
        let mut manifest = Manifest::print(object, &OutputBudget::default())?;
        manifest.unsubstituted = job.unsubstituted.as_ref().map(|job| named_after(job, manifest.node.clone()));
        Ok(Some((at, manifest)))
    }

    /// The default `JOB_CHECKSUM`. The script is taken from the built `objects`, so it counts however it got there.
    pub fn checksum(&self, objects: &[Object], variables: &Variables) -> String {
        let mut hasher = Sha256::new();
        let mut add = |section: u8, name: &str, value: &str| {
            hasher.update([section]);
            for text in [name, value] {
                hasher.update((text.len() as u64).to_le_bytes());
                hasher.update(text);
            }
        };
        objects
            .iter()
            .filter_map(|object| object.node().at(&["data", SCRIPT_KEY]))
            .for_each(|script| add(0, "", script.text()));
        let mut env: Vec<_> = self.env.iter().map(|entry| (&entry.key, entry.value.text())).collect();
        env.sort();
        env.into_iter().for_each(|(name, value)| add(1, name, value));
        // A short password could be found from its hash.
        let open = variables
            .iter()
            .filter(|variable| variable.setting.secrecy == Secrecy::Plain && variable.setting.layer != Layer::Default);
        open.for_each(|variable| add(2, &variable.setting.name, &variable.value));
        format!("{:x}", hasher.finalize())
    }
}

/// The `-env` ConfigMap with the placeholders of its Job's name, so that the name can be traced, and hidden if secret.
fn named_after(written_job: &Node, mut config_map: Node) -> Node {
    for (key, suffix) in [("name", "-env"), ("namespace", "")] {
        let field = config_map.ensure_map(&["metadata"]).get_mut(key);
        if let Some((written, field)) = written_job.at(&["metadata", key]).zip(field) {
            *field = Node::string(format!("{}{suffix}", written.text()), written.span);
        }
    }
    config_map
}

/// Flux substitutes all of an object or none of it. So the script is escaped, and the name stays live.
fn script_operations(holder: &Node, script: &Spanned<Text>, syntax: Syntax) -> Vec<Node> {
    let span = script.span;
    let set = |key: &str, text: &str, from: Span| {
        operation("add", &format!("/data/{}", escape_token(key)), Some(quoted(text, from)), span)
    };
    let has_placeholder = ["name", "namespace"].iter().any(|key| subst::may_expand(holder.text_at(&["metadata", key])));
    let is_disabled = flux::is_disabled(holder).is_some();
    if is_disabled && !has_placeholder {
        return vec![set(SCRIPT_KEY, script, script.value.span)];
    }
    let mut operations = vec![set(SCRIPT_KEY, &subst::escape(script, syntax), script.value.span)];
    if is_disabled {
        for field in ["labels", "annotations"]
            .into_iter()
            .filter(|field| holder.at(&["metadata", field, flux::DISABLING_KEY]).is_some())
        {
            operations.push(operation(
                "remove",
                &format!("/metadata/{field}/{}", escape_token(flux::DISABLING_KEY)),
                None,
                span,
            ));
        }
        let others = holder
            .get("data")
            .map_or(&[][..], Node::entries)
            .iter()
            .filter(|entry| entry.key != SCRIPT_KEY && entry.value.text().contains('$'));
        operations
            .extend(others.map(|entry| set(&entry.key, &subst::escape(entry.value.text(), syntax), entry.value.span)));
    }
    operations
}

fn is_job(object: &Object) -> bool {
    object.id().is("batch", "Job")
}

fn the_one<'a>(
    objects: &'a [Object],
    fits: impl Fn(&Object) -> bool,
    what: &str,
    key: &str,
    span: Span,
) -> Result<&'a Object> {
    let mut found = objects.iter().filter(|object| fits(object));
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => bail!(span, "`{key}` has nothing to act on: the unit has no {what}"),
        (Some(first), Some(second)) => {
            let error = Diagnostic::error(span, format!("`{key}` needs exactly one {what}, and the unit has several"));
            Err(error
                .with_related(first.span(), "one")
                .with_related(second.span(), "another")
                .with_help("use a patch instead"))
        }
    }
}

/// The Job, and which of its containers runs the script: the one that names it, or else the first.
fn job_container<'a>(objects: &'a [Object], key: &str, span: Span) -> Result<(&'a Object, usize)> {
    let job = the_one(objects, is_job, "Job", key, span)?;
    let containers = job.node().at(&POD).and_then(|pod| pod.get("containers")).map_or(&[][..], Node::items);
    if containers.is_empty() {
        bail!(span, "`{key}` has nothing to act on: the Job has no container");
    }
    let names_script = |container: &Node| {
        ["command", "args"]
            .iter()
            .filter_map(|key| container.get(key))
            .flat_map(Node::items)
            .any(|word| word.text().contains(SCRIPT_KEY))
    };
    Ok((job, containers.iter().position(names_script).unwrap_or(0)))
}

/// Patches run before the top prefix and namespace, and a target also matches an object's original id.
fn patch(object: &Object, operations: Vec<Node>, span: Span) -> Spanned<Patch> {
    let (original, text) = (object.original_id(), |text: &str| Text::new(escape_pattern(text), span));
    let namespace = if original.is_cluster_scoped || original.namespace.is_empty() { "" } else { &original.namespace };
    let mut target = Selector { kind: text(&object.id().kind), ..Selector::default() };
    if is_job(object) {
        target.group = text("batch");
    } else {
        (target.name, target.namespace) = (text(&original.name), text(namespace));
    }
    let patch = Patch {
        patch: Text::default(),
        target: Some(Spanned::new(target, span)),
        operations: Some(Node::list(operations, span)),
    };
    Spanned::new(patch, span)
}
