//! The `ARGOCD_APP_*` variables, which some options of a source may use.

use super::Source;
use crate::base::diag::Str;
use crate::data::yaml::decode::Text;

/// The variables of one source.
pub struct Variables<'a> {
    /// The Application's name, after its namespace if that is not Argo CD's own.
    pub instance: &'a str,
    /// The destination's.
    pub namespace: &'a str,
    pub project: &'a str,
    pub source: &'a Source,
    /// Gives the commit or the chart's version. It may have to ask git, so it is called only when a text uses it.
    pub revision: &'a dyn Fn() -> String,
}

impl Variables<'_> {
    fn get(&self, name: &str) -> String {
        let shortened = |length| (self.revision)().chars().take(length).collect();
        match name {
            "$" => "$".into(),
            "ARGOCD_APP_NAME" => self.instance.into(),
            "ARGOCD_APP_NAMESPACE" => self.namespace.into(),
            "ARGOCD_APP_PROJECT_NAME" => self.project.into(),
            "ARGOCD_APP_REVISION" => (self.revision)(),
            "ARGOCD_APP_REVISION_SHORT" => shortened(7),
            "ARGOCD_APP_REVISION_SHORT_8" => shortened(8),
            "ARGOCD_APP_SOURCE_REPO_URL" => self.source.url.to_string(),
            "ARGOCD_APP_SOURCE_PATH" => self.source.path.to_string(),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => self.source.revision.to_string(),
            _ => String::new(),
        }
    }

    /// As Go's `os.Expand`: any other variable becomes empty.
    pub fn expand(&self, text: &str) -> Str {
        let (mut expanded, mut rest) = (Str::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let (name, length) = name_at_start(after);
            if length == 0 {
                expanded.push('$');
            }
            expanded.push_str(&self.get(name));
            rest = &after[length..];
        }
        expanded + rest
    }

    pub fn expand_text(&self, text: &Text) -> Text {
        Text::new(self.expand(text), text.span)
    }
}

/// The name that follows a `$`, and how many bytes spell it.
fn name_at_start(text: &str) -> (&str, usize) {
    if let Some(inside) = text.strip_prefix('{') {
        // Go swallows a `${` that is never closed.
        return inside.split_once('}').map_or(("", 1), |(name, _)| (name, name.len() + 2));
    }
    if text.starts_with(|c: char| c.is_ascii_digit() || "*#$@!?-".contains(c)) {
        return (&text[..1], 1);
    }
    let length = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    (&text[..length], length)
}
