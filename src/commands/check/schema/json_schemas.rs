//! JSON Schemas of custom resources, found by the names that kubeconform's users give them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::finding_on;
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Span, Str, bail, listed};
use crate::commands::check::Rule;
use crate::commands::check::rules::type_change;
use crate::commands::check::subject::{Role, Subject, stands_in};
use crate::controllers::helm_release::Author;
use crate::data::kube::{Id, KubeVersion, names};
use crate::data::yaml::{self, Dialect, Node, json};
use crate::engines::flux::sops;
use crate::engines::json_schema::{self, Document, Fault, FaultKind, Library, Step, Vocabulary};
use crate::engines::template::{Budget, Value, Work};
use crate::files::environment::Environment;
use crate::files::remote::{self, Route};
use crate::files::vfs::{SourceText, Tree};

const VARIABLES: [&str; 6] =
    ["Group", "ResourceKind", "ResourceAPIVersion", "KindSuffix", "StrictSuffix", "NormalizedKubernetesVersion"];

/// The patterns of a schema are compiled for each object, so this much of the work is free for the run.
const FREE_WORK: usize = 5_000_000;

/// The schema of one version of one kind.
pub struct JsonSchema {
    pub api_version: Str,
    pub kind: Str,
    /// The schema as an item of a CRD's `versions`, for its CEL rules.
    pub definition: Node,
    document: Arc<Document>,
}

impl JsonSchema {
    /// Reports how the object breaks the schema. Returns the nodes to which substitution gave a type that it refuses.
    pub(super) fn check<'a>(&self, subject: &Subject<'a>, account: &Account) -> Vec<&'a Node> {
        let mut budget = Budget::new(Work::STRING);
        budget.charge_to(account, FREE_WORK);
        // `check_references` has refused each reference to another file.
        let load = |url: &str, _: &Library| Err(Diagnostic::general(format!("there is no schema `{url}`")));
        let library = Library::new(&load, &budget);
        let mut retyped = Vec::new();
        match json_schema::faults(&self.document, &Value::from(subject.root), &library, stands_in) {
            Ok(faults) => faults.into_iter().for_each(|fault| report(subject, fault, &mut retyped)),
            Err(error) => subject.report(error.under_rule(Rule::Schema).with_help("correct the JSON Schema")),
        }
        retyped
    }
}

fn report<'a>(subject: &Subject<'a>, fault: Fault, retyped: &mut Vec<&'a Node>) {
    let child = |node: &'a Node, step: &Step| match step {
        Step::Key(key) => node.get(key),
        Step::Index(index) => node.items().get(*index),
    };
    let node = fault.path.iter().try_fold(subject.root, child).unwrap_or(subject.root);
    let help = match fault.kind {
        FaultKind::UnknownKey => "remove it, or check its indentation",
        FaultKind::MissingKey => "add it",
        _ => "change the value to one that the schema allows",
    };
    let finding = finding_on(subject, node, &fault.complaint, help);
    let mut finding = finding.with_related(fault.schema_span, "the schema says so here");
    match fault.kind {
        FaultKind::UnknownKey if is_in_every_object(&fault.path, subject.root) => {}
        FaultKind::UnknownKey => {
            finding.message = format!("unknown field `{}`", subject.view.path(node));
            let entry = subject.view.entry_of(node);
            finding.span = entry.map_or(node.span, |entry| entry.key_span);
            let is_shown = entry.is_some_and(|entry| subject.view.show_key(entry) == entry.key);
            let finding = finding.with_suggestion(fault.suggestion.filter(|_| is_shown));
            // Helm lets the server drop the field, unless it applies server-side.
            subject.report_by(finding, &[Author::User]);
        }
        // An input may be a patch, which has only some of the fields.
        FaultKind::MissingKey if subject.role == Role::Input => {}
        FaultKind::NotAString | FaultKind::WrongType if type_change::is_accidental_null(subject, node) => {
            retyped.extend(subject.is_applied_by_flux().then_some(node));
        }
        FaultKind::NotAString | FaultKind::WrongType if node.is_null() => subject.report_of_server_side(finding),
        FaultKind::NotAString if subject.view.change_of(node).is_some() => retyped.push(node),
        _ => subject.report_on(node, finding),
    }
}

/// Whether the field at `path` is one that the server or Flux takes whatever the schema says.
fn is_in_every_object(path: &[Step], object: &Node) -> bool {
    let Some(Step::Key(key)) = path.first() else { return false };
    matches!(key.as_str(), "apiVersion" | "kind" | "metadata") || key == "sops" && sops::has_envelope(object)
}

/// Where to look for the schema of a kind.
#[derive(Clone)]
pub enum Location {
    /// The JSON files of a folder, by their names in lower case.
    Files(HashMap<String, Vec<PathBuf>>),
    /// A URL or an absolute path, with variables such as `{{.Group}}`.
    Pattern(String),
}

impl Location {
    pub fn pattern(text: &str) -> Result<Self> {
        let pattern = text.replace("{{ ", "{{").replace(" }}", "}}");
        if filled(&pattern, [""; 6]).contains("{{") {
            let error = Diagnostic::general(format!("`{}` has a variable that is not known", remote::redact(text)));
            return Err(error.with_help(format!("write each as `{{{{.Name}}}}`; the names are {}", listed(VARIABLES))));
        }
        Ok(Self::Pattern(pattern))
    }

    /// `None` if no file has a name like that of a schema.
    pub fn of_files(paths: &[PathBuf]) -> Option<Self> {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if name.ends_with(".json") && (name.contains("_v") || name.contains("-v")) {
                by_name.entry(name).or_default().push(path.clone());
            }
        }
        (!by_name.is_empty()).then_some(Self::Files(by_name))
    }

    pub fn find(&self, id: &Id, version: KubeVersion, environment: &Environment) -> Result<Option<JsonSchema>> {
        let (group, kind) = (id.group(), id.kind.to_lowercase());
        // The group, kind and version become parts of a path, so they must be plain names.
        if ![group, &kind, id.version()].into_iter().all(names::is_dns_subdomain) {
            return Ok(None);
        }
        let suffix = format!("-{}-{}", group.split('.').next().unwrap_or_default(), id.version());
        let source = match self {
            Self::Files(by_name) => {
                let names = [format!("{kind}_{}.json", id.version()), format!("{kind}{suffix}.json")];
                let paths = || names.iter().filter_map(|name| by_name.get(name.as_str())).flatten();
                let folder = |path: &Path| Some(path.parent()?.file_name()?.to_string_lossy().into_owned());
                let in_group = paths().find(|path| folder(path).is_some_and(|name| name == group));
                let is_group =
                    |name: String| name.contains('.') && names::is_dns_subdomain(&name) && !name.starts_with('v');
                match in_group.or_else(|| paths().find(|path| !folder(path).is_some_and(is_group))) {
                    Some(path) => read_file(path, environment)?,
                    None => None,
                }
            }
            Self::Pattern(pattern) => {
                let place = filled(pattern, [group, &kind, id.version(), &suffix, "-strict", &format!("v{version}.0")]);
                if remote::is_http(&place) {
                    download(&place, environment)?
                } else {
                    read_file(place.as_ref(), environment)?
                }
            }
        };
        let Some(source) = source else { return Ok(None) };
        let root = yaml::parse_first(&source.text, source.start, Dialect::Config)?;
        if root.as_map().is_none() {
            return Err(root.expected("a JSON Schema"));
        }
        let json = json::to_json(&root);
        check_references(&root, &json)?;
        let document = Arc::new(Document::new(json, &source, "file:///schema.json", Vocabulary::Kubernetes)?);
        let span = root.span;
        let definition = Node::record([("schema", Node::record([("openAPIV3Schema", root)], span))], span);
        Ok(Some(JsonSchema { api_version: id.api_version.clone(), kind: id.kind.clone(), definition, document }))
    }
}

fn filled(pattern: &str, values: [&str; 6]) -> String {
    let pairs = VARIABLES.iter().zip(values);
    pairs.fold(pattern.to_owned(), |text, (name, value)| text.replace(&format!("{{{{.{name}}}}}"), value))
}

fn read_file(path: &Path, environment: &Environment) -> Result<Option<SourceText>> {
    let tree = Tree::unconfined(environment.disk.clone());
    if tree.resolve(path).is_err_and(|error| error.is_absent()) {
        return Ok(None);
    }
    tree.read_text(path, Span::NONE, &environment.files).map(Some)
}

fn download(url: &str, environment: &Environment) -> Result<Option<SourceText>> {
    let mirrored = match environment.mirror(url) {
        Some(Route::Local(local)) => return read_file(&local.path, environment),
        Some(Route::Url(mirrored)) => mirrored,
        None => url.to_owned(),
    };
    match environment.remotes.download(&mirrored) {
        Ok(bytes) => SourceText::decode(&environment.files, remote::redact(url).as_ref(), bytes.to_vec()).map(Some),
        // The summary counts the objects that have no schema.
        Err(error) if error.is_absent() || error.is_uncached() => Ok(None),
        Err(error) => Err(error.at(Span::NONE)),
    }
}

fn check_references(node: &Node, root: &serde_json::Value) -> Result<()> {
    let is_local = |reference: &str| match reference.strip_prefix('#') {
        Some(pointer) if pointer.starts_with('/') => root.pointer(pointer).is_some(),
        fragment => fragment.is_some(),
    };
    if let Some(reference) = node.get("$ref").filter(|own| own.as_str().is_some_and(|own| !is_local(own))) {
        bail!(reference.span, "a `$ref` must lead to a place in the same file; use a standalone schema");
    }
    node.children().try_for_each(|child| check_references(child, root))
}
