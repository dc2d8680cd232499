//! Which tool renders a source, once the files in its folder have had their say.

use std::path::Path;

use super::{Repository, Settings, Source, typed};
use crate::base::diag::{Diagnostic, Result, Rule, Span};
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::kustomize::FILE_NAMES;

/// The fields that a file in the folder cannot change, since they lead to that folder.
const FIXED_FIELDS: [&str; 4] = ["repoURL", "targetRevision", "path", "chart"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Directory,
    Helm,
    Kustomize,
}

impl Source {
    /// The source after `.argocd-source.yaml`, and then the file for this `instance` of an Application.
    pub fn with_overrides(&self, repository: &Repository, folder: &Path, instance: &str) -> Result<Self> {
        let mut source = self.clone();
        for name in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{instance}.yaml")] {
            let path = folder.join(name);
            if repository.lacks(&path) {
                continue;
            }
            let file = repository.read_text(&path, self.path.span)?;
            let mut patch = yaml::parse_first(&file.text, file.start, Dialect::Config)?;
            if patch.is_null() {
                continue;
            }
            let Some(fields) = patch.as_map_mut() else { return Err(patch.expected("the fields of a source")) };
            for field in FIXED_FIELDS {
                fields.remove(field);
            }
            let mut written = source.written.unwrap_or_else(|| Node::null(self.span));
            typed::merge_patch(&mut written, &patch);
            source = Self::read(written)?;
        }
        Ok(source)
    }

    /// The tool that a block of options asks for.
    pub fn chosen_tool(&self) -> Result<Option<Tool>> {
        let blocks = [
            ("helm", self.helm.as_ref().map(|block| block.span)),
            ("kustomize", self.kustomize.as_ref().map(|block| block.span)),
            ("directory", self.directory.as_ref().map(|block| block.span)),
            ("plugin", self.plugin.as_ref().map(|block| block.span)),
        ];
        let present: Vec<(&str, Span)> = blocks.into_iter().filter_map(|(name, span)| Some((name, span?))).collect();
        if let [(first, first_span), (second, span), ..] = present[..] {
            let error = Diagnostic::error(span, format!("a source cannot have both `{first}` and `{second}`"));
            return Err(error.with_related(first_span, "the other one"));
        }
        if let Some(plugin) = &self.plugin {
            let which =
                if plugin.name.is_empty() { "a plugin".into() } else { format!("the plugin `{}`", plugin.name) };
            let message = format!("it needs {which}, which is a program that only Argo CD has");
            return Err(Diagnostic::error(plugin.span, message).under_rule(Rule::NotRendered));
        }
        Ok(match (&self.helm, &self.kustomize, &self.directory) {
            (Some(_), ..) => Some(Tool::Helm),
            (_, Some(_), _) => Some(Tool::Kustomize),
            (.., Some(_)) => Some(Tool::Directory),
            _ => None,
        })
    }

    /// Without a block of options, the last file by name that belongs to a tool decides, as in `discovery.Discover`.
    pub fn tool(&self, repository: &Repository, folder: &Path, settings: &Settings) -> Result<Tool> {
        if let Some(tool) = self.chosen_tool()? {
            return Ok(if settings.is_on(tool) { tool } else { Tool::Directory });
        }
        let tool_of = |name: &str| match name {
            _ if FILE_NAMES.contains(&name) => Some(Tool::Kustomize),
            _ if name.ends_with("Chart.yaml") => Some(Tool::Helm),
            _ => None,
        };
        let entries = repository.list(folder, self.path.span)?;
        let mut tools = entries.iter().filter_map(|(path, _)| tool_of(path.file_name()?.to_str()?));
        Ok(tools.rfind(|tool| settings.is_on(*tool)).unwrap_or(Tool::Directory))
    }
}
