//! A chart's folder as an input. It is rendered as the HelmRelease that a user would write for it, so that the units
//! which the chart defines are followed like any others.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Input, Request, discovery};
use crate::base::diag::{Files, Result, Span, bail};
use crate::controllers::helm_release;
use crate::data::yaml::{Node, json};
use crate::files::vfs::{Tree, paths};

/// The settings that the user gives for the inputs that are charts.
#[derive(Clone, Debug, Default)]
pub struct ChartInputs {
    /// Files of values, weakest first.
    pub values: Vec<PathBuf>,
    pub skips_schema: bool,
}

pub fn is_chart(folder: &Path, tree: &Tree) -> bool {
    tree.resolve(&folder.join("Chart.yaml")).is_ok()
}

impl Request {
    /// Whether an input is the folder of a chart.
    pub fn has_chart_input(&self, tree: &Tree) -> bool {
        let is_one =
            |input: &Input| matches!(input, Input::Path(path) if is_chart(&self.current_folder.join(path), tree));
        self.input.files.iter().any(is_one)
    }
}

/// The HelmRelease for the chart in `folder`, named after the folder, and a ConfigMap for each values file.
pub fn release_of(folder: &Path, root: &Path, request: &Request, tree: &Tree, files: &Files) -> Result<Vec<Node>> {
    if !folder.starts_with(root) {
        bail!(Span::NONE, "the chart `{}` is outside the root `{}`", files.display(folder), files.display(root));
    }
    let ChartInputs { values, skips_schema } = &request.input.charts;
    let (name, source) = (folder.file_name().unwrap_or_default().to_string_lossy(), discovery::bootstrap_source());
    let (mut objects, mut references) = (Vec::new(), Vec::new());
    for (at, path) in values.iter().enumerate() {
        let text = tree.read_text(&request.current_folder.join(path), Span::NONE, files)?;
        let holder = format!("{name}-values-{at}");
        let mut object = json::from_json(
            &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": holder}}),
            Span::NONE,
        );
        object.ensure_map(&["data"]).get_or_insert("values.yaml", || Node::string(text.text.as_str(), text.start));
        objects.push(object);
        references.push(json!({"kind": "ConfigMap", "name": holder}));
    }
    let release = json!({
        "apiVersion": format!("{}/v2", helm_release::DESCRIPTION.group),
        "kind": helm_release::DESCRIPTION.kind,
        "metadata": {"name": name},
        "spec": {
            "chart": {"spec": {
                "chart": format!("./{}", paths::relative(root, folder)),
                "reconcileStrategy": "Revision",
                "sourceRef": {"kind": source.kind.as_str(), "name": source.name.as_str()},
            }},
            "install": {"disableSchemaValidation": skips_schema},
            "upgrade": {"disableSchemaValidation": skips_schema},
            "valuesFrom": references,
        },
    });
    objects.push(json::from_json(&release, Span::NONE));
    Ok(objects)
}
