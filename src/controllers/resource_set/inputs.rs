//! The sets of inputs that a ResourceSet's templates are run with.

use super::spec::{API_GROUP, InputStrategy, Spec, Strategy};
use crate::base::diag::{Result, Span, Spanned, Str, bail};
use crate::data::yaml::{Entry, Node};
use crate::engines::flux::unknown::Unknown;

pub const PROVIDER_KIND: &str = "ResourceSetInputProvider";
/// The operator's own limit.
const MOST_PERMUTATIONS: usize = 10_000;

/// An object that gives inputs: the ResourceSet itself, or one of its providers.
pub struct Provider {
    name: Str,
    /// The sets of inputs that it provides. Each is a map.
    inputs: Vec<Node>,
}

impl Provider {
    fn new(kind: &str, namespace: &str, name: &str, mut inputs: Vec<Node>) -> Self {
        let api_version = format!("{API_GROUP}/v1");
        let fields = [("apiVersion", api_version.as_str()), ("kind", kind), ("name", name), ("namespace", namespace)];
        let provider = Node::record(fields.map(|(key, text)| (key, Node::string(text, Span::NONE))), Span::NONE);
        inputs.iter_mut().for_each(|input| input.ensure_map(&[]).put(Entry::new("provider", provider.clone())));
        Self { name: name.into(), inputs }
    }

    /// What `spec.inputs` gives.
    pub fn inline(spec: &Spec, namespace: &str, name: &str) -> Self {
        let maps = spec.inputs.iter().map(|input| {
            let entries = input.iter().map(|(key, value)| Entry {
                key_span: key.span,
                ..Entry::with_string_key(key.value.clone(), value.0.clone().unwrap_or_else(|| Node::null(key.span)))
            });
            Node::map(entries, input.span)
        });
        Self::new("ResourceSet", namespace, name, maps.collect())
    }

    /// `None` unless the provider is static: any other asks a forge, a registry, a service or the cluster.
    pub fn of_object(object: &Node, namespace: &str) -> Option<Self> {
        if object.text_at(&["spec", "type"]) != "Static" {
            return None;
        }
        let defaults = object.at(&["spec", "defaultValues"]).map_or(&[][..], Node::entries);
        let mut input = Node::map(defaults.iter().cloned(), object.span);
        // The real `id` is a hash of the object's UID, which only the cluster knows.
        input.ensure_map(&[]).put(Entry::new("id", Node::string(Unknown::MadeInCluster.stand_in(), Span::NONE)));
        Some(Self::new(PROVIDER_KIND, namespace, object.text_at(&["metadata", "name"]), vec![input]))
    }

    /// The provider's name as a field that a template can spell.
    fn key(&self) -> String {
        let name = self.name.to_ascii_lowercase();
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
    }
}

/// `providers` are in the operator's order: the ResourceSet, then the others by name.
pub fn combine(providers: &[Provider], strategy: &Spanned<InputStrategy>) -> Result<Vec<Node>> {
    if strategy.name == Strategy::Flatten {
        return Ok(providers.iter().flat_map(|provider| provider.inputs.iter().cloned()).collect());
    }
    let takes_part = |provider: &&Provider| strategy.includes_empty_providers || !provider.inputs.is_empty();
    let providers: Vec<_> = providers.iter().filter(takes_part).collect();
    if providers.is_empty() {
        return Ok(Vec::new());
    }
    let mut choices = vec![Vec::new()];
    for provider in &providers {
        if choices.len() * provider.inputs.len() > MOST_PERMUTATIONS {
            bail!(strategy.span, "the inputs have more than {MOST_PERMUTATIONS} permutations");
        }
        let extended =
            |choice: Vec<usize>| (0..provider.inputs.len()).map(move |index| [&choice[..], &[index]].concat());
        choices = choices.into_iter().flat_map(extended).collect();
    }
    Ok(choices.iter().map(|choice| permutation(&providers, choice)).collect())
}

/// `choice` has an index into the inputs of each provider.
fn permutation(providers: &[&Provider], choice: &[usize]) -> Node {
    let (mut input, mut names) = (Node::map([], Span::NONE), Vec::new());
    for (provider, index) in providers.iter().zip(choice) {
        names.push(format!("{}={index}", provider.key()));
        input.ensure_map(&[]).put(Entry::new(provider.key(), provider.inputs[*index].clone()));
    }
    let id = adler2::adler32_slice(names.join("/").as_bytes());
    input.ensure_map(&[]).put(Entry::new("id", Node::string(id.to_string(), Span::NONE)));
    input
}
