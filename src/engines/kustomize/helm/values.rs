//! The values file that a chart is inflated with.

use std::path::Path;

use super::{HelmChart, Inflation};
use crate::base::diag::{Result, Span, bail};
use crate::data::kube::Schemas;
use crate::data::patch::strategic_merge;
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Dialect, Node, Trip};
use crate::files::vfs::{SourceText, paths};

/// For a chart that had to be pulled, a function that reads what kustomize would find at a path below `chartHome`.
type Pulled<'a> = Option<&'a dyn Fn(&Path, Span) -> Result<SourceText>>;

impl Inflation<'_> {
    pub(super) fn values(&self, home: &Path, pulled: Pulled) -> Result<SourceText> {
        let chart = self.chart;
        let inline = chart.inline_values.0.as_ref().filter(|values| !values.is_empty());
        match (inline, chart.values_merge.as_str()) {
            (_, other) if !matches!(other, "" | "override" | "merge" | "replace") => {
                bail!(chart.values_merge.span, "`valuesMerge` must be override, merge or replace")
            }
            (None, _) => self.read_values(home, pulled),
            (Some(inline), mode) => {
                let mut values = inline.clone();
                yaml::settle(&mut values, Trip::Json)?;
                if mode != "replace" {
                    let source = self.read_values(home, pulled)?;
                    let mut other = yaml::parse_first(&source.text, source.start, Dialect::Resource)?;
                    if other.is_null() {
                        bail!(
                            source.start,
                            "kustomize cannot merge `valuesInline` into an empty file; write `{{}}` there"
                        );
                    }
                    self.drop_aliases(&mut other);
                    if mode != "merge" {
                        std::mem::swap(&mut values, &mut other);
                    }
                    strategic_merge(&mut values, &other, &Schemas::default())?;
                }
                yaml::forget_styles(&mut values);
                yaml::settle(&mut values, Trip::Output)?;
                let label = format!("<values of {}>", chart.name);
                let merged = SourceText::new(self.place.files(), Path::new(&label), yaml::emit(&values));
                self.place.files().mark_secret(merged.start);
                Ok(merged)
            }
        }
    }

    /// Drops each field that is a YAML alias, as kustomize's merge does. A field comes from an alias if its value was
    /// written before its key, or its key before its map.
    fn drop_aliases(&self, node: &mut Node) {
        let start = node.span.offset;
        let Some(map) = node.as_map_mut() else { return };
        map.vec_mut().retain(|entry| {
            let is_alias = entry.value.span.offset < entry.key_span.offset || entry.key_span.offset < start;
            if is_alias {
                let message = "with `valuesInline`, kustomize drops this value, which an alias brings";
                self.place.environment().note_warning(message.into(), entry.key_span);
            }
            !is_alias
        });
        map.items_mut().iter_mut().for_each(|entry| self.drop_aliases(&mut entry.value));
    }

    fn read_values(&self, home: &Path, pulled: Pulled) -> Result<SourceText> {
        let HelmChart { name, values_file, .. } = &self.chart.value;
        let default = Text::new(home.join(name.as_str()).join("values.yaml").to_string_lossy().as_ref(), name.span);
        let entry = if values_file.is_empty() { &default } else { values_file };
        match (paths::join(&self.place.folder, entry.as_str()).strip_prefix(home), pulled) {
            (Ok(inside), Some(read)) => read(inside, entry.span),
            _ => self.place.read_text(entry),
        }
    }
}
