//! The annotations by which a ResourceSet's object takes data, or a checksum of it, from another object.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::data::kube::{DATA_FIELDS, Growth, Id, Manifest};
use crate::data::yaml::{self, Dialect, Entry, Node};
use crate::engines::flux::sops;
use crate::engines::flux::unknown::{self, Unknown};

const COPY_FROM: &str = "fluxcd.controlplane.io/copyFrom";
const KUBE_CONFIG_FROM: &str = "fluxcd.controlplane.io/convertKubeConfigFrom";
const CHECKSUM_FROM: &str = "fluxcd.controlplane.io/checksumFrom";
const CHECKSUM: &str = "fluxcd.controlplane.io/checksum";

/// A ConfigMap or Secret that an annotation names.
pub struct DataSource<'a> {
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

/// Whether the data of `object` is still to be copied from an object that only the cluster has.
pub fn awaits_copy(object: &Node) -> bool {
    annotation(object, COPY_FROM).is_some() && DATA_FIELDS.iter().all(|field| object.get(field).is_none())
}

fn annotation<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    object.at(&["metadata", "annotations", key])
}

pub struct Copies<'a> {
    /// `None` for an object that the repository does not have.
    look_up: &'a mut dyn FnMut(&DataSource) -> Result<Option<Node>>,
    /// Each use of a source counts its size as growth, whether it is copied or hashed.
    growth: &'a Growth,
    /// The first annotation that names what only the cluster has.
    unknown: Option<Span>,
}

impl<'a> Copies<'a> {
    /// Returns the first annotation that names what only the cluster has, if one does.
    pub fn fill_in(
        manifests: &mut [Manifest],
        look_up: &'a mut dyn FnMut(&DataSource) -> Result<Option<Node>>,
        growth: &'a Growth,
        account: &Account,
    ) -> Result<Option<Span>> {
        let mut copies = Self { look_up, growth, unknown: None };
        for manifest in manifests.iter_mut().filter(|manifest| holds_data(&manifest.id)) {
            copies.copy(&mut manifest.node)?;
            copies.convert_kube_config(&mut manifest.node)?;
            let before = std::mem::take(&mut manifest.text);
            manifest.reprint()?;
            manifest.charge(&before, account)?;
        }
        let with_data = manifests.iter().filter(|manifest| holds_data(&manifest.id));
        let own: BTreeMap<_, _> = with_data
            .map(|Manifest { id, node, .. }| (format!("{}/{}/{}", id.kind, id.namespace, id.name), node.clone()))
            .collect();
        for manifest in manifests.iter_mut().filter(|manifest| manifest.text.contains(CHECKSUM_FROM)) {
            let mut result = Ok(());
            manifest.node.for_each_mut(&mut |node| {
                if result.is_ok() {
                    result = copies.add_checksum(node, &own);
                }
            });
            result.and_then(|()| manifest.reprint())?;
        }
        Ok(copies.unknown)
    }

    /// `reference` is `NAMESPACE/NAME`, written at `span`.
    fn find(&mut self, kind: &str, reference: &str, span: Span) -> Result<Option<Node>> {
        let [namespace, name] = reference.split('/').collect::<Vec<_>>()[..] else {
            bail!(span, "the annotation must name an object as `NAMESPACE/NAME`");
        };
        (self.look_up)(&DataSource { kind, namespace, name })?.map(|source| self.paid(source, span)).transpose()
    }

    fn paid(&self, source: Node, span: Span) -> Result<Node> {
        self.growth.add(source.size()).map(|()| source).map_err(|error| error.with_related(span, "this annotation"))
    }

    fn note_unknown(&mut self, span: Span) -> Node {
        self.unknown.get_or_insert(span);
        Node::string(Unknown::MadeInCluster.stand_in(), span)
    }

    fn copy(&mut self, object: &mut Node) -> Result<()> {
        let Some(reference) = annotation(object, COPY_FROM).cloned() else { return Ok(()) };
        let id = Id::of(object);
        let Some(source) = self.find(&id.kind, reference.text(), reference.span)? else {
            self.note_unknown(reference.span);
            object.ensure_map(&[]).vec_mut().retain(|entry| !DATA_FIELDS.contains(&entry.key.as_str()));
            return Ok(());
        };
        let fields = object.ensure_map(&[]);
        if id.is_secret() {
            let secret_type = source.get("type").cloned().unwrap_or_else(|| Node::string("Opaque", reference.span));
            fields.get_or_insert("type", || secret_type);
            let entries = data_of(&source).into_iter().map(|(key, bytes)| {
                Entry::with_string_key(key, Node::string(String::from_utf8_lossy(&bytes).as_ref(), reference.span))
            });
            fields.put(Entry::new("stringData", Node::map(entries, reference.span)));
        } else {
            fields
                .put(Entry::new("data", source.get("data").cloned().unwrap_or_else(|| Node::map([], reference.span))));
            if let Some(binary) = source.get("binaryData") {
                fields.put(Entry::new("binaryData", binary.clone()));
            }
        }
        Ok(())
    }

    fn convert_kube_config(&mut self, object: &mut Node) -> Result<()> {
        let Some(written) = annotation(object, KUBE_CONFIG_FROM).filter(|_| !Id::of(object).is_secret()).cloned()
        else {
            return Ok(());
        };
        let (reference, keys) = match written.text().rsplit_once(':') {
            Some((reference, key)) => (reference, vec![key]),
            None => (written.text(), vec!["kubeconfig", "value"]),
        };
        let fields = match self.find("Secret", reference, written.span)?.as_ref().and_then(known_data) {
            Some(data) => {
                let Some(text) = keys.iter().find_map(|key| data.get(*key)) else {
                    bail!(written.span, "the Secret has no key `{}`", keys[0]);
                };
                server_and_certificate(text, written.span)?
            }
            None => [self.note_unknown(written.span), self.note_unknown(written.span)],
        };
        for (key, value) in ["address", "ca.crt"].into_iter().zip(fields) {
            object.ensure_map(&["data"]).get_or_insert(key, || value);
        }
        Ok(())
    }

    /// `node` is any part of an object, since a pod template has annotations too.
    fn add_checksum(&mut self, node: &mut Node, own: &BTreeMap<String, Node>) -> Result<()> {
        let Some(written) = annotation(node, CHECKSUM_FROM).filter(|written| !written.text().is_empty()).cloned()
        else {
            return Ok(());
        };
        let (mut hash, mut unknown) = (Sha256::new(), None);
        for reference in written.text().split(',').map(str::trim).filter(|reference| !reference.is_empty()) {
            let Some((kind @ ("ConfigMap" | "Secret"), rest)) = reference.split_once('/') else {
                bail!(written.span, "a reference must be `ConfigMap/NAMESPACE/NAME` or `Secret/NAMESPACE/NAME`");
            };
            let source = match own.get(reference) {
                Some(source) => Some(self.paid(source.clone(), written.span)?),
                None => self.find(kind, rest, written.span)?,
            };
            let Some(data) = source.as_ref().and_then(known_data) else {
                unknown = Some(self.note_unknown(written.span));
                continue;
            };
            let parts = data.iter().flat_map(|(key, value)| [key.as_bytes(), value]);
            for part in [reference.as_bytes()].into_iter().chain(parts) {
                hash.update([part, &[0]].concat());
            }
        }
        let checksum = unknown.unwrap_or_else(|| Node::string(format!("sha256:{:x}", hash.finalize()), written.span));
        node.ensure_map(&["metadata", "annotations"]).put(Entry::new(CHECKSUM, checksum));
        Ok(())
    }
}

fn holds_data(id: &Id) -> bool {
    id.is_secret() || id.is("", "ConfigMap")
}

/// The data as the API server keeps it. Cipher text stays as it is.
fn data_of(object: &Node) -> BTreeMap<&str, Vec<u8>> {
    let encoded_field = if Id::of(object).is_secret() { "data" } else { "binaryData" };
    let mut data = BTreeMap::new();
    for field in DATA_FIELDS {
        for Entry { key, value, .. } in object.get(field).map_or(&[][..], Node::entries) {
            let decoded = (field == encoded_field).then(|| BASE64_STANDARD.decode(value.text().replace('\n', "")).ok());
            data.insert(key.as_str(), decoded.flatten().unwrap_or_else(|| value.value_text().as_bytes().to_vec()));
        }
    }
    data
}

/// `None` if any of it is encrypted or unknown.
fn known_data(object: &Node) -> Option<BTreeMap<&str, Vec<u8>>> {
    let data = data_of(object);
    let is_hidden =
        |bytes: &Vec<u8>| str::from_utf8(bytes).is_ok_and(|text| sops::is_ciphertext(text) || unknown::is_in(text));
    let is_known = !awaits_copy(object) && !data.values().any(is_hidden);
    is_known.then_some(data)
}

/// The server and certificate of a kubeconfig's first cluster. The text is secret, so an error quotes none of it.
fn server_and_certificate(kube_config: &[u8], span: Span) -> Result<[Node; 2]> {
    let read = || {
        let config = yaml::parse_first(str::from_utf8(kube_config).ok()?, Span::NONE, Dialect::Config).ok()?;
        let cluster = config.get("clusters")?.items().first()?.get("cluster")?;
        let certificate = BASE64_STANDARD.decode(cluster.get("certificate-authority-data")?.text()).ok()?;
        Some([cluster.get("server")?.text(), str::from_utf8(&certificate).ok()?].map(|text| Node::string(text, span)))
    };
    read().ok_or_else(|| Diagnostic::error(span, "the Secret holds no kubeconfig with a server and its certificate"))
}
