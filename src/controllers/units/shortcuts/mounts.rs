//! `mounts`: Secrets, ConfigMaps and claims as folders of the container.

use super::operations::{append, quoted, quoted_text};
use super::{Workload, unless_empty};
use crate::base::diag::{Diagnostic, Result, Span, Spanned, bail};
use crate::data::kube::pods;
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Text, record};
use crate::engines::flux::Patch;

record! {
    /// An entry of `mounts`.
    pub struct WrittenMount {
        "secret" secret: Option<Text>,
        "config_map" config_map: Option<Text>,
        "claim" claim: Option<Text>,
        "path" path: Text,
        "sub_path" sub_path: Option<Text>,
        "read_only" is_read_only: Option<bool>,
        "optional" is_optional: Spanned<bool>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Secret,
    ConfigMap,
    Claim,
}

impl Source {
    /// The field of a volume that holds this source, and the field inside it that holds the source's name.
    fn fields(self) -> (&'static str, &'static str) {
        match self {
            Self::Secret => ("secret", "secretName"),
            Self::ConfigMap => ("configMap", "name"),
            Self::Claim => ("persistentVolumeClaim", "claimName"),
        }
    }
}

/// An entry of `mounts` that has one source and a path.
#[derive(Clone, Debug)]
pub struct Mount {
    source: Source,
    name: Text,
    written: WrittenMount,
}

impl Mount {
    /// An entry whose name is empty after templating is dropped.
    pub(super) fn read_all(entries: &[Spanned<WrittenMount>]) -> Result<Vec<Self>> {
        let mut mounts = Vec::new();
        for entry in entries {
            let (source, name) = match (&entry.secret, &entry.config_map, &entry.claim) {
                (Some(name), None, None) => (Source::Secret, name),
                (None, Some(name), None) => (Source::ConfigMap, name),
                (None, None, Some(name)) => (Source::Claim, name),
                _ => bail!(entry.span, "a mount needs exactly one of `secret`, `config_map` and `claim`"),
            };
            if name.trim().is_empty() {
                continue;
            }
            if !entry.path.starts_with(['/', '$']) {
                bail!(entry.path.span.or(entry.span), "a mount needs a `path` that starts with `/`");
            }
            if source == Source::Claim && entry.is_optional.value {
                bail!(entry.is_optional.span, "a claim cannot be optional");
            }
            mounts.push(Self { source, name: name.clone(), written: entry.value.clone() });
        }
        Ok(mounts)
    }

    pub(super) fn span(&self) -> Span {
        self.name.span
    }

    fn volume(&self, volume_name: &str) -> Node {
        let (span, (source_field, name_field)) = (self.span(), self.source.fields());
        let mut source = vec![(name_field, quoted_text(&self.name))];
        if self.written.is_optional.value {
            source.push(("optional", Node::untyped("true", span)));
        }
        Node::record([("name", quoted(volume_name, span)), (source_field, Node::record(source, span))], span)
    }

    fn volume_mount(&self, volume_name: &str) -> Node {
        let span = self.span();
        let mut fields = vec![("name", quoted(volume_name, span)), ("mountPath", quoted_text(&self.written.path))];
        fields.extend(unless_empty(&self.written.sub_path).map(|path| ("subPath", quoted_text(&path))));
        if self.written.is_read_only.unwrap_or(self.source != Source::Claim) {
            fields.push(("readOnly", Node::untyped("true", span)));
        }
        Node::record(fields, span)
    }

    fn has_same_volume(&self, other: &Self) -> bool {
        self.source == other.source
            && self.name.value == other.name.value
            && self.written.is_optional.value == other.written.is_optional.value
    }
}

pub fn patch(mounts: &[Mount], workload: &Workload) -> Result<Option<Spanned<Patch>>> {
    let Some(span) = mounts.first().map(Mount::span) else { return Ok(None) };
    let (mut volumes, mut volume_mounts) = (Vec::new(), Vec::<Node>::new());
    for (at, mount) in mounts.iter().enumerate() {
        let path = &mount.written.path;
        let taken = pods::list(workload.container, "volumeMounts").iter().chain(&volume_mounts);
        let mut paths = taken.filter_map(|other| other.get("mountPath"));
        if let Some(other) = paths.find(|other| other.text().trim_end_matches('/') == path.trim_end_matches('/')) {
            let error = Diagnostic::error(path.span, format!("something else is mounted at `{path}`"));
            return Err(error.with_related(other.span, "mounted here"));
        }
        // A pod that has one claim as two volumes never starts.
        let first = mounts.iter().position(|other| other.has_same_volume(mount)).unwrap_or(at);
        let volume_name = format!("mount-{}", first + 1);
        if first == at {
            volumes.push(mount.volume(&volume_name));
        }
        volume_mounts.push(mount.volume_mount(&volume_name));
    }
    let operations = [
        append(&workload.in_pod("volumes"), workload.pod.get("volumes"), volumes, span),
        append(&workload.in_container("volumeMounts"), workload.container.get("volumeMounts"), volume_mounts, span),
    ];
    Ok(Some(workload.patch(operations.concat(), span)))
}
