//! The namespace of a release, found as `helm` finds it.

use std::env;
use std::path::{Path, PathBuf};

use crate::base::diag::Span;
use crate::data::yaml::{self, Dialect, Node};
use crate::files::environment::Environment;
use crate::files::vfs::{SourceText, Tree};

/// `given` wins, then `HELM_NAMESPACE`, and then the kubeconfig's context. An empty one leads straight to the kubeconfig.
pub(super) fn choose(given: Option<&str>, current_folder: &Path, environment: &Environment) -> String {
    let named = given.map(String::from).or_else(|| env::var("HELM_NAMESPACE").ok()).filter(|name| !name.is_empty());
    named.or_else(|| of_context(&kubeconfigs(current_folder, environment)?)).unwrap_or_else(|| "default".into())
}

/// `None` if one of the files is malformed, for which helm falls back on `default` too.
fn kubeconfigs(current_folder: &Path, environment: &Environment) -> Option<Vec<Node>> {
    let paths: Vec<PathBuf> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).collect(),
        None => vec![dirs::home_dir()?.join(".kube/config")],
    };
    let disk = Tree::unconfined(environment.disk.clone());
    let mut files = Vec::new();
    for path in paths {
        let Ok(bytes) = disk.resolve(&current_folder.join(&path)).and_then(|file| disk.read(&file)) else { continue };
        let source = SourceText::decode(&environment.files, &path, bytes);
        // The parser's own error is not shown, since it would quote a line of a file that holds credentials.
        let Ok(file) = source.and_then(|source| yaml::parse_first(&source.text, Span::NONE, Dialect::Config)) else {
            let message = format!("the namespace is `default`, since the kubeconfig `{}` is not YAML", path.display());
            environment.note_warning(message, Span::NONE);
            return None;
        };
        files.push(file);
    }
    Some(files)
}

/// Of several files, the first that has a setting or an entry decides.
fn of_context(kubeconfigs: &[Node]) -> Option<String> {
    let chosen = env::var("HELM_KUBECONTEXT").unwrap_or_default();
    let current = kubeconfigs.iter().map(|file| file.text_at(&["current-context"]));
    let name = std::iter::once(chosen.as_str()).chain(current).find(|name| !name.is_empty())?;
    let mut contexts = kubeconfigs.iter().filter_map(|file| file.get("contexts")).flat_map(Node::items);
    let context = contexts.find(|context| context.text_at(&["name"]) == name)?;
    Some(context.text_at(&["context", "namespace"]).to_owned()).filter(|name| !name.is_empty())
}
