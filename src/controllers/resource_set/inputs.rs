//! The sets of inputs that a ResourceSet's templates are run with.

use foldhash::HashMap;

use super::spec::{API_GROUP, InputStrategy, Spec, Strategy};
use crate::base::budget::Account;
use crate::base::diag::{Result, Span, Spanned, Str, bail};
use crate::data::yaml::{Entry, Node};
use crate::engines::flux::unknown::Unknown;

pub const PROVIDER_KIND: &str = "ResourceSetInputProvider";
/// The operator's own limit.
const MOST_PERMUTATIONS: usize = 10_000;
/// The work of making and keeping the part of one permutation that one provider gives.
const CHOICE_WORK: usize = 400;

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
pub fn combine(providers: &[Provider], strategy: &Spanned<InputStrategy>, account: &Account) -> Result<Vec<Node>> {
    if strategy.name == Strategy::Flatten {
        return Ok(providers.iter().flat_map(|provider| provider.inputs.iter().cloned()).collect());
    }
    let takes_part = |provider: &&Provider| strategy.includes_empty_providers || !provider.inputs.is_empty();
    let providers: Vec<_> = providers.iter().filter(takes_part).collect();
    if providers.is_empty() {
        return Ok(Vec::new());
    }
    let mut count = 1;
    for provider in &providers {
        count *= provider.inputs.len();
        if count > MOST_PERMUTATIONS {
            bail!(strategy.span, "the inputs have more than {MOST_PERMUTATIONS} permutations");
        }
    }
    account.spend(count * providers.len() * CHOICE_WORK)?;
    let permutations = Permutations::new(&providers, count);
    Ok((0..count).map(|number| permutations.get(number)).collect())
}

/// The ways to choose one set of inputs from each provider. The choice of the last provider changes fastest.
struct Permutations<'a> {
    count: usize,
    /// The keys that every permutation has.
    blank: Node,
    /// Each provider, with its key and the place of that key in `blank`.
    providers: Vec<(&'a Provider, String, usize)>,
}

impl<'a> Permutations<'a> {
    fn new(providers: &[&'a Provider], count: usize) -> Self {
        let (mut entries, mut places) = (Vec::new(), HashMap::default());
        let place = |provider: &&'a Provider| {
            let key = provider.key();
            let place = *places.entry(key.clone()).or_insert_with(|| {
                entries.push(Entry::new(key.as_str(), Node::null(Span::NONE)));
                entries.len() - 1
            });
            (*provider, key, place)
        };
        let providers = providers.iter().map(place).collect();
        Self { count, blank: Node::map(entries, Span::NONE), providers }
    }

    fn get(&self, number: usize) -> Node {
        let (mut input, mut names, mut period) = (self.blank.clone(), Vec::new(), self.count);
        let fields = input.ensure_map(&[]);
        let entries = fields.items_mut();
        for (provider, key, place) in &self.providers {
            period /= provider.inputs.len();
            let index = number / period % provider.inputs.len();
            names.push(format!("{key}={index}"));
            entries[*place].value = provider.inputs[index].clone();
        }
        let id = adler2::adler32_slice(names.join("/").as_bytes());
        fields.put(Entry::new("id", Node::string(id.to_string(), Span::NONE)));
        input
    }
}
