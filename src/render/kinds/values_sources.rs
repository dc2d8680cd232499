//! The ConfigMaps and Secrets that a HelmRelease takes values from.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Context;
use crate::base::diag::{Diagnostic, Result, Rule, Span, Spanned, Str, Suggestion, bail, closest, listed};
use crate::controllers::helm_release::{Hidden, Layer, Layers, Spec, ValuesReference};
use crate::data::kube::{External, Identity, promises};
use crate::data::yaml::Node;
use crate::engines::flux::sops;
use crate::engines::flux::unknown::Unknown;
use crate::render::store::Content;
use crate::render::{MissingSource, Unit};

type Reference = Spanned<ValuesReference>;

/// The values of one release, and what is not known of them.
pub struct ValuesSources<'a> {
    context: &'a Context<'a>,
    unit: &'a Unit,
    /// The entries of `valuesFrom` whose values only the cluster has.
    pub unknown: Vec<(&'a Reference, Unknown)>,
    /// The entries of `unknown` that supply whole values files, and so are left out.
    pub left_out: Vec<&'a Reference>,
    pub findings: Vec<Diagnostic>,
}

impl<'a> ValuesSources<'a> {
    pub fn read(context: &'a Context<'a>, unit: &'a Unit, spec: &'a Spec) -> Result<(Layers, Self)> {
        let (unknown, left_out, findings) = Default::default();
        let (mut sources, mut referenced) = (Self { context, unit, unknown, left_out, findings }, Vec::new());
        for reference in &spec.values_from {
            let Some((data, hidden)) = sources.data_of(reference)? else { continue };
            let layer = Layer::referenced(reference, data, hidden, context.project.files());
            match layer.map_err(|error| error.with_related(reference.span, "the values are taken from there"))? {
                Some(layer) => referenced.push(layer),
                None => sources.left_out.push(reference),
            }
        }
        let inline = Layer::inline(spec.values.0.as_ref(), unit.ancestry.secrets.texts.clone());
        Ok((Layers { preserved: Vec::new(), referenced, inline, flags: Vec::new() }, sources))
    }

    /// The data that `reference` names, or `None` if the release is rendered without it.
    fn data_of(&mut self, reference: &'a Reference) -> Result<Option<(Spanned<Str>, Hidden)>> {
        let (store, key) = (&self.context.store, &self.unit.key);
        let identity = Identity::new(&key.cluster, "", &reference.kind, &key.namespace, &reference.name);
        let stored =
            store.get(identity.clone()).or_else(|| store.get(identity.in_namespace(promises::EVERY_NAMESPACE)));
        let keyring = self.context.project.sources.keyring.as_deref();
        match stored.map(|stored| stored.readable(keyring)).transpose()? {
            Some((node, Content::Known { secrets, .. })) => return self.known(reference, &node, &secrets),
            Some((_, Content::Promised { keys: Some(keys) }))
                if keys.iter().all(|key| key.value != reference.key()) =>
            {
                return missing_key(reference, keys.iter().map(|key| key.as_str()).collect());
            }
            None if !self.is_made_elsewhere(reference, &identity)? => return Ok(None),
            _ => {}
        }
        self.unknown.push((reference, Unknown::MadeInCluster));
        Ok(Some((Spanned::new(Unknown::MadeInCluster.mask(), reference.span), Hidden::Parts(Vec::new()))))
    }

    fn known(
        &mut self,
        reference: &'a Reference,
        object: &Node,
        secrets: &[Str],
    ) -> Result<Option<(Spanned<Str>, Hidden)>> {
        let is_secret = reference.kind.value == "Secret";
        let fields = if is_secret { &["stringData", "data"][..] } else { &["data"] };
        let Some((field, value)) =
            fields.iter().find_map(|field| Some((*field, object.at(&[field, reference.key()])?)))
        else {
            let entries = fields.iter().filter_map(|field| object.get(field)).flat_map(Node::entries);
            return missing_key(reference, entries.map(|entry| entry.key.as_str()).collect());
        };
        let mut text = value.value_text();
        if is_secret && field == "data" && !sops::is_ciphertext(&text) {
            let Ok(bytes) = BASE64_STANDARD.decode(text.replace("\n", "").as_bytes()) else {
                bail!(value.span, "the value of `{}` in `Secret/{}` is not base64", reference.key(), reference.name);
            };
            text = String::from_utf8_lossy(&bytes).as_ref().into();
        }
        if sops::is_ciphertext(&text) {
            self.unknown.push((reference, Unknown::Encrypted));
        }
        let hidden = if is_secret { Hidden::All } else { Hidden::Parts(secrets.to_vec()) };
        Ok(Some((Spanned::new(text, value.span), hidden)))
    }

    /// Whether a source that no unit produces is taken to exist in the cluster. `false` means that the release is
    /// rendered without it.
    fn is_made_elsewhere(&mut self, reference: &Reference, identity: &Identity) -> Result<bool> {
        let (project, Identity { kind, name, .. }) = (self.context.project, identity);
        let annotated = self.unit.external.iter().filter_map(|text| External::parse(text, Span::NONE).ok());
        let mut externals = project.externals(&identity.cluster.name).iter().cloned().chain(annotated);
        let policy = project.request.variables.missing_source;
        if externals.any(|external| external.is(identity)) || policy == MissingSource::Ignored && !reference.is_optional
        {
            return Ok(true);
        } else if reference.is_optional {
            return Ok(false);
        }
        let namespace = &self.unit.label.namespace;
        let message = format!("there is no {kind} `{name}` in the namespace `{namespace}` to take values from");
        let error = Diagnostic::error(reference.span, message)
            .with_help(format!("if it is made elsewhere, declare it with --external {kind}/{namespace}/{name}"));
        let others = self.context.store.list(identity);
        let names = || others.iter().map(|stored| stored.identity.name.as_str());
        let is_hashed =
            |other: &&str| other.rsplit_once('-').is_some_and(|(stem, hash)| name == stem && hash.len() == 10);
        if let Some(hashed) = names().find(is_hashed) {
            return Err(error.with_help(format!(
                "a generator named it `{hashed}`; give kustomize a `nameReference` for `spec/valuesFrom/name`, or set `disableNameSuffixHash`"
            )));
        } else if let Some(near) = closest(name, names()) {
            return Err(error.with_suggestion(Some(Suggestion::new(name, near))));
        } else if policy == MissingSource::Refused {
            return Err(error);
        }
        self.findings.push(error.into_warning().under_rule(Rule::DanglingReference));
        Ok(true)
    }
}

fn missing_key<T>(reference: &Reference, keys: Vec<&str>) -> Result<Option<T>> {
    if reference.is_optional {
        return Ok(None);
    }
    let message = format!("`{}/{}` has no key `{}`", reference.kind, reference.name, reference.key());
    let help = (!keys.is_empty()).then(|| format!("it has {}; choose one with `valuesKey`", listed(&keys)));
    let suggestion = Suggestion::closest(reference.key(), keys.iter().copied());
    Err(Diagnostic::error(reference.span, message).with_optional_help(help).with_suggestion(suggestion))
}
