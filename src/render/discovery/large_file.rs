//! Finds the documents of a large file that matter to discovery, without parsing the file.
//!
//! Dumps, fixtures and vendored bundles can be many times the size of all that a cluster loads, and may well mention
//! Flux or Argo CD. The tests here read only the keys in the first column. A document in another style is taken to
//! matter.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem;

/// The places of some documents in a file, in order.
pub type Documents = Vec<Range<usize>>;

/// The documents that may be objects of Flux or Argo CD, or their settings.
pub fn related_documents(bytes: &[u8]) -> Documents {
    // No search finds anything in UTF-16.
    if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
        return std::iter::once(0..bytes.len()).collect();
    }
    let is_of_group = |document: &[u8], group: &str| match field(document, "apiVersion") {
        Some(api_version) => api_version.contains_str(group),
        None => !is_plain_block(document),
    };
    // The values of the Flux Operator's chart may be at any depth of any document.
    let has_instance = |document: &[u8]| {
        let is_key = |at: usize| at == 0 || b" \n{,".contains(&document[at - 1]);
        !is_data(document) && document.find_iter("instance:").any(is_key)
    };
    let is_of_argocd = |document: &[u8]| {
        is_of_group(document, "argoproj.io/")
            || is_data(document) && field(document, "metadata").is_none_or(|metadata| metadata.contains_str("argocd"))
    };
    let is_crd =
        |document: &[u8]| field(document, "kind").is_some_and(|kind| kind.contains_str("CustomResourceDefinition"));
    let mut found = documents_with(bytes, "fluxcd.", |document| is_of_group(document, "fluxcd."));
    found.extend(documents_with(bytes, "sync:", |document| !is_crd(document) && has_instance(document)));
    found.extend(["argoproj.io/", "argocd-cm"].into_iter().flat_map(|word| documents_with(bytes, word, is_of_argocd)));
    in_order(found)
}

/// The documents that may be a ConfigMap or Secret with one of `names`.
pub fn data_named(bytes: &[u8], names: &[String]) -> Documents {
    let with_name = |name: &String| {
        documents_with(bytes, name, |document| match field(document, "metadata") {
            Some(metadata) => is_data(document) && metadata.contains_str(name),
            None => !is_plain_block(document),
        })
    };
    in_order(names.iter().flat_map(with_name).collect())
}

/// The file with only its `documents`. Each of their lines keeps its number.
pub fn excerpt(bytes: &[u8], documents: &Documents) -> Vec<u8> {
    let (mut excerpt, mut end) = (Vec::new(), 0);
    for document in documents {
        excerpt.resize(excerpt.len() + count_lines(&bytes[end..document.start]), b'\n');
        excerpt.extend_from_slice(&bytes[document.clone()]);
        end = document.end;
    }
    excerpt
}

pub fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// The documents that have `word` and pass `test`. Each includes the `---` before it.
fn documents_with(bytes: &[u8], word: &str, test: impl Fn(&[u8]) -> bool) -> Documents {
    const SEPARATOR: &str = "\n---";
    let (word, next, previous) =
        (memmem::Finder::new(word), memmem::Finder::new(SEPARATOR), memmem::FinderRev::new(SEPARATOR));
    let (mut found, mut end) = (Vec::new(), 0);
    while end < bytes.len()
        && let Some(at) = word.find(&bytes[end..]).map(|offset| end + offset)
    {
        let start = previous.rfind(&bytes[end..at]).map_or(end, |offset| end + offset + 1);
        end = next.find(&bytes[at..]).map_or(bytes.len(), |offset| at + offset + 1);
        if test(&bytes[start..end]) {
            found.push(start..end);
        }
    }
    found
}

fn in_order(mut documents: Documents) -> Documents {
    documents.sort_by_key(|document| document.start);
    documents.dedup();
    documents
}

/// What follows `key:` in the first column, with the indented lines below it.
fn field<'a>(document: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let mut lines = std::iter::once(0).chain(memchr::memchr_iter(b'\n', document).map(|at| at + 1));
    let after_key = |at: usize| document[at..].strip_prefix(key.as_bytes())?.trim_ascii_start().strip_prefix(b":");
    let rest = lines.find_map(after_key)?;
    let end = memchr::memchr_iter(b'\n', rest).find(|at| rest.get(at + 1).is_some_and(u8::is_ascii_alphabetic));
    Some(&rest[..end.unwrap_or(rest.len())])
}

fn is_data(document: &[u8]) -> bool {
    let kind = field(document, "kind").unwrap_or_default();
    kind.split(|byte| !byte.is_ascii_alphanumeric()).any(|word| word == b"ConfigMap" || word == b"Secret")
}

/// Whether the document starts with an unquoted key or an item in the first column, so that [`field`] sees its keys.
fn is_plain_block(document: &[u8]) -> bool {
    let content = document.strip_prefix(b"---").unwrap_or(document);
    let first = content.lines().find(|line| line.trim_ascii_start().first().is_some_and(|byte| *byte != b'#'));
    first.is_some_and(|line| line[0].is_ascii_alphabetic() || line.starts_with(b"- "))
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNRELATED: [&str; 5] = [
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  a: |\n    apiVersion: kustomize.toolkit.fluxcd.io/v1\n    instance:\n      sync: argocd-cm\n",
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  labels:\n    kustomize.toolkit.fluxcd.io/name: a\n    app.kubernetes.io/instance: a\n    sync: a\n",
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: {group: argoproj.io/a, instance: a, sync: a}\n",
        "# A comment\nrows:\n- argoproj.io/v1alpha1\n",
        "- apiVersion: kustomize.toolkit.fluxcd.io/v1\n",
    ];
    const RELATED: [&str; 7] = [
        "kind: Kustomization\napiVersion: kustomize.toolkit.fluxcd.io/v1\n",
        "apiVersion:\n  argoproj.io/v1alpha1\nkind: Application\n",
        "{\"apiVersion\": \"fluxcd.controlplane.io/v1\"}\n",
        "  apiVersion: fluxcd.controlplane.io/v1\n",
        "instance:\n  sync: {path: a}\n",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: argocd-cm\n",
        "apiVersion: v1\nkind: 'Secret'\nmetadata:\n  labels: {argocd.argoproj.io/secret-type: cluster}\n",
    ];

    #[test]
    fn a_mention_is_not_enough_and_an_object_keeps_its_lines() {
        let unrelated = UNRELATED.join("---\n");
        assert!(related_documents(unrelated.as_bytes()).is_empty());
        for related in RELATED {
            let file = format!("{unrelated}---\n{related}---\n{unrelated}");
            let found = excerpt(file.as_bytes(), &related_documents(file.as_bytes()));
            assert_eq!(found.to_str().unwrap(), format!("{}---\n{related}", "\n".repeat(unrelated.lines().count())));
        }
    }

    #[test]
    fn data_is_found_by_its_metadata() {
        let wanted = "kind: Secret\nmetadata:\n  name: settings\n";
        let file = format!("{wanted}---\nkind: Secret\nmetadata:\n  name: a\ndata:\n  settings: a\n");
        assert_eq!(excerpt(file.as_bytes(), &data_named(file.as_bytes(), &["settings".into()])), wanted.as_bytes());
    }
}
