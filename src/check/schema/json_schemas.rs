//! JSON Schemas of custom resources, found by the names that kubeconform's users give them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::types::target_of;
use crate::diag::{Diagnostic, Result, Span, Str, bail, listed};
use crate::environment::Environment;
use crate::kube::{Id, KubeVersion, names};
use crate::remote::{self, Route};
use crate::source::{Disk, SourceText, Tree};
use crate::yaml::{self, Dialect, Node};

const VARIABLES: [&str; 6] =
    ["Group", "ResourceKind", "ResourceAPIVersion", "KindSuffix", "StrictSuffix", "NormalizedKubernetesVersion"];

/// The schema of one version of one kind.
pub struct JsonSchema {
    pub api_version: Str,
    pub kind: Str,
    /// As an item of a CRD's `versions`.
    pub definition: Node,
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

    /// `None` if no file is named as a schema is.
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
        // They become parts of a path.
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
        check_references(&root, &root)?;
        let span = root.span;
        let definition = Node::record([("schema", Node::record([("openAPIV3Schema", root)], span))], span);
        Ok(Some(JsonSchema { api_version: id.api_version.clone(), kind: id.kind.clone(), definition }))
    }
}

fn filled(pattern: &str, values: [&str; 6]) -> String {
    let pairs = VARIABLES.iter().zip(values);
    pairs.fold(pattern.to_owned(), |text, (name, value)| text.replace(&format!("{{{{.{name}}}}}"), value))
}

fn read_file(path: &Path, environment: &Environment) -> Result<Option<SourceText>> {
    let tree = Tree::unconfined(Arc::new(Disk));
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

fn check_references(node: &Node, root: &Node) -> Result<()> {
    if let Some(reference) =
        node.get("$ref").filter(|own| own.as_str().is_some_and(|own| target_of(own, root).is_none()))
    {
        bail!(reference.span, "a `$ref` must lead to a place in the same file; use a standalone schema");
    }
    node.children().try_for_each(|child| check_references(child, root))
}
