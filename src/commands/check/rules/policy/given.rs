//! What `--policies` names: policies that are checked here and deployed nowhere.

use std::path::Path;

use super::definitions::{BINDING, GROUP, POLICY};
use super::refusal_of;
use crate::base::diag::{Code, Diagnostic, Result, Span, bail};
use crate::data::kube::Id;
use crate::data::kube::pods::{all_at, list};
use crate::data::yaml::{self, Node};
use crate::files::environment::Environment;
use crate::files::vfs::{SourceText, Tree};
use crate::render::Input;

/// The objects of a file, a folder or a stream. A path may be relative to `folder`. No server looks at these policies,
/// so one that could never fire is refused here.
pub fn read(input: &Input, folder: &Path, environment: &Environment) -> Result<Vec<Node>> {
    let (tree, files) = (Tree::unconfined(environment.disk.clone()), &environment.files);
    let (name, sources) = match input {
        Input::Bytes(label, bytes) => {
            (label.as_str().into(), vec![SourceText::decode(files, Path::new(label), bytes.to_vec())?])
        }
        Input::Path(given) => {
            let path = folder.join(given);
            let top = tree.resolve(&path).map_err(|error| error.at(Span::NONE, &path, files))?;
            let paths = if top.is_folder { tree.yaml_files(&top.path, files)? } else { vec![top.path] };
            (
                files.display(&path),
                paths.iter().map(|path| tree.read_text(path, Span::NONE, files)).collect::<Result<_>>()?,
            )
        }
    };
    let mut objects = Vec::new();
    for source in sources {
        for document in yaml::parse_all(&source.text, source.start)? {
            objects.extend(
                list(&document, "items").iter().chain([&document]).filter(|own| own.get("kind").is_some()).cloned(),
            );
        }
    }
    for object in &objects {
        if let Some(refusal) = refusal_of(object) {
            return Err(refusal.with_code(Code::General));
        }
        let id = Id::of(object);
        if id.group().ends_with("kyverno.io") || id.kind == "ConstraintTemplate" {
            let error = Diagnostic::error(object.span, format!("a {} of `{}` is not supported", id.kind, id.group()));
            return Err(error.with_help("pipe `unitize render` into that engine's own command"));
        }
        check_complete(object, &id)?;
    }
    if !objects.iter().map(Id::of).any(|id| id.is(GROUP, POLICY) || id.is(GROUP, BINDING)) {
        bail!(Span::NONE, "`{name}` holds no {POLICY}");
    }
    Ok(objects)
}

fn check_complete(object: &Node, id: &Id) -> Result<()> {
    let required: &[&str] = match id.kind.as_str() {
        POLICY => &[
            "spec.matchConstraints.resourceRules.apiGroups",
            "spec.matchConstraints.resourceRules.apiVersions",
            "spec.matchConstraints.resourceRules.operations",
            "spec.matchConstraints.resourceRules.resources",
            "spec.validations.expression",
        ],
        BINDING => &["spec.policyName", "spec.validationActions"],
        _ => &[],
    };
    if !required.is_empty() && id.group() != GROUP {
        bail!(object.span, "the `apiVersion` of a {} is `{GROUP}/v1`", id.kind);
    }
    match required.iter().find(|path| all_at(object, path).is_empty()) {
        Some(path) => bail!(object.span, "the {} has no `{path}`", id.kind),
        None => Ok(()),
    }
}
