//! Marks on their way into templates, and what they mean for the objects that come out.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::base::diag::{Result, Span, Str};
use crate::data::kube::Manifest;
use crate::data::yaml::Node;
use crate::engines::flux::unknown::{self, Unknown};
use crate::engines::template::marks::{Marks, NodeMarks, Source};

/// Stands for a value that is random or tells the time.
pub const GENERATED: &str = "**GENERATED**";

/// Marks each of `secrets` in `text`, and each stand-in for a value that only the cluster has.
pub fn find_marks(text: &str, secrets: &[Str]) -> Marks {
    let secrets = secrets.iter().map(|secret| (secret.as_str(), Source::Secret));
    Marks::search(text, secrets.chain(Unknown::ALL.map(|unknown| (unknown.stand_in(), Source::Unknown))))
}

/// Masks what a function made of the stand-in for an unknown value, such as its base64. Returns the first such place.
pub fn mask_unknown(manifests: &mut [Manifest], marks: &NodeMarks) -> Result<Option<Span>> {
    let mut first = None;
    if !marks.iter().any(|(_, _, marks)| marks.has(&Source::Unknown)) {
        return Ok(first);
    }
    let is_disguised = |node: &Node| {
        marks.of_node(node).is_some_and(|marks| marks.has(&Source::Unknown)) && !unknown::is_in(node.text())
    };
    let mask = Unknown::MadeInCluster.mask();
    let mut replace_all = |tree: &mut Node, mask: &str| {
        tree.for_each_mut(&mut |node| {
            if is_disguised(node) {
                first.get_or_insert(node.span);
                *node = Node::string(mask, node.span);
            }
        });
    };
    for manifest in manifests {
        if manifest.id.is_secret()
            && let Some(data) = manifest.node.get_mut("data")
        {
            replace_all(data, &BASE64_STANDARD.encode(mask));
        }
        replace_all(&mut manifest.node, mask);
        manifest.reprint()?;
    }
    Ok(first)
}
