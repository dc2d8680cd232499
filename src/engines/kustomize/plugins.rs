//! `generators`, `transformers` and `validators`: the built-in plugins, set up by config objects.

use super::accumulate::Accumulation;
use super::file::{Image, Metadata, PatchEntry, Replicas};
use super::generate::{self, Generator, GeneratorOptions, SecretArgs};
use super::hash;
use super::helm::{self, HelmChart, HelmGlobals};
use super::origin::{self, Origin};
use super::place::Place;
use super::transform::{self, Affix, NamespaceSettings, ReplacementEntry};
use crate::base::diag::{Code, Diagnostic, Result, Span, Spanned, Str, bail};
use crate::data::yaml::decode::{Decode, Pairs, Rules, Text, record};
use crate::data::yaml::{self, Node, Trip};
use crate::engines::kustomize::resources::field_spec::FieldSpec;
use crate::engines::kustomize::resources::{self, Object};

record! {
    /// The settings of all the simple transformers. Each transformer reads only its own fields.
    struct Settings {
        ..namespace: NamespaceSettings;
        "metadata" metadata: Metadata,
        "fieldSpecs" specs: Option<Vec<FieldSpec>>,
        "labels" labels: Pairs,
        "annotations" annotations: Pairs,
        "prefix" prefix: Text,
        "suffix" suffix: Text,
        "imageTag" image: Spanned<Image>,
        "replica" replicas: Spanned<Replicas>,
        "replacements" replacements: Vec<Spanned<ReplacementEntry>>,
        "paths" paths: Vec<Text>,
        "patches" patches: Option<Text>,
        "jsonOp" json_patch: Text,
    }

    struct IamPolicy {
        "cloud" cloud: Text,
        "kubernetesService" kubernetes_account: Metadata,
        "serviceAccount" cloud_account: CloudAccount,
    }

    struct CloudAccount {
        "name" name: Str,
        "projectId" project: Str,
    }
}

struct Plugin {
    kind: Str,
    config: Node,
    origin: Option<Origin>,
    span: Span,
}

impl Plugin {
    fn settings<T: Decode>(&self) -> Result<T> {
        T::from_node(&self.config, Rules::LENIENT)
    }
}

/// Loads plugins. An entry is a config object written inline, or the path of a resource that holds config objects. The
/// inline entries come first.
fn load(place: &Place, entries: &[Text], outer: &Accumulation) -> Result<Vec<Plugin>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let (inline, paths): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(|entry| transform::is_inline_yaml(entry));
    let mut configs = Accumulation::new(outer.schemas.clone());
    for entry in inline {
        let start = place.files().add_embedded(entry.span, entry.to_string().into());
        for mut config in resources::read_objects(&entry, start)? {
            if let Some(origin) = &place.origin {
                origin::set(&mut config, &origin.descend(place.file_name, None), entry.span);
            }
            configs.objects.push(config)?;
        }
    }
    configs.add_resources(place, &paths, &place.helm_namespace)?;
    configs.objects.into_vec().into_iter().map(plugin).collect()
}

fn plugin(config: Object) -> Result<Plugin> {
    let (id, span, origin) = (config.id().clone(), config.node().span, Origin::of_plugin(&config));
    if id.api_version != "builtin" {
        let function =
            config.annotation("config.kubernetes.io/function").or(config.annotation("config.k8s.io/function"));
        let sort = if function.is_some_and(|function| function.contains("container")) {
            "a container"
        } else {
            "an exec or Go"
        };
        let error = Diagnostic::error(
            span,
            format!("`{}` ({}) is {sort} plugin, which is not supported", id.kind, id.api_version),
        );
        return Err(error
            .with_code(Code::ExternalPlugin)
            .with_help("unitize runs no program that a tree names; only `apiVersion: builtin` plugins work"));
    }
    let mut config = config.into_node();
    yaml::settle(&mut config, Trip::Output)?;
    Ok(Plugin { kind: id.kind, config, origin, span })
}

pub fn run_generators(place: &Place, entries: &[Text], gathered: &mut Accumulation) -> Result<()> {
    for plugin in load(place, entries, gathered)? {
        let span = plugin.span;
        let (objects, behavior) = match plugin.kind.as_str() {
            kind @ ("ConfigMapGenerator" | "SecretGenerator") => {
                let SecretArgs { common: mut args, secret_type } = plugin.settings()?;
                let Settings { metadata, .. } = plugin.settings()?;
                args.env_file = Text::default();
                for (field, fallback) in [(&mut args.name, metadata.name), (&mut args.namespace, metadata.namespace)] {
                    if field.is_empty() {
                        *field = fallback;
                    }
                }
                let secret_type = (kind == "SecretGenerator").then_some(&secret_type);
                let object = Generator { place, args: &args, shared: &GeneratorOptions::default(), secret_type, span }
                    .generate()?;
                (vec![object], args.behavior.value)
            }
            "HelmChartInflationGenerator" => (
                helm::inflate(place, &plugin.settings::<HelmGlobals>()?, &plugin.settings::<Spanned<HelmChart>>()?)?,
                Str::new(),
            ),
            "IAMPolicyGenerator" => (vec![iam_service_account(&plugin.settings()?, span)?], Str::new()),
            other => bail!(span, "`{other}` is not a built-in generator"),
        };
        for object in objects {
            generate::absorb(place, &mut gathered.objects, object, &behavior, plugin.origin.as_ref(), span)?;
        }
    }
    Ok(())
}

fn iam_service_account(policy: &IamPolicy, span: Span) -> Result<Object> {
    if policy.cloud.value != "gke" {
        bail!(policy.cloud.span.or(span), "the only supported `cloud` is gke");
    }
    let account = format!("{}@{}.iam.gserviceaccount.com", policy.cloud_account.name, policy.cloud_account.project);
    let Metadata { name, namespace, .. } = &policy.kubernetes_account;
    let mut metadata =
        vec![("annotations", Node::record([("iam.gke.io/gcp-service-account", Node::string(account, span))], span))];
    let names = [("name", name), ("namespace", namespace)].into_iter().filter(|(_, text)| !text.is_empty());
    metadata.extend(names.map(|(key, text)| (key, Node::untyped(text.value.clone(), text.span))));
    let fields = [
        ("apiVersion", Node::string("v1", span)),
        ("kind", Node::string("ServiceAccount", span)),
        ("metadata", Node::record(metadata, span)),
    ];
    Ok(Object::new(Node::record(fields, span)))
}

pub fn run_transformers(place: &Place, entries: &[Text], gathered: &mut Accumulation) -> Result<()> {
    for plugin in load(place, entries, gathered)? {
        transform::step(place, gathered, ("transformer", plugin.span), plugin.origin.clone(), |gathered| {
            run(place, &plugin, gathered)
        })?;
    }
    Ok(())
}

/// A validator is a transformer that must change nothing.
pub fn run_validators(place: &Place, entries: &[Text], gathered: &mut Accumulation) -> Result<()> {
    let state = |gathered: &Accumulation| -> Vec<_> {
        let without_mark = |object: &Object| {
            let mut node = object.node().clone();
            let labels =
                node.get_mut("metadata").and_then(|metadata| metadata.get_mut("labels")).and_then(Node::as_map_mut);
            if labels.is_some_and(|labels| labels.remove("validated-by").is_some() && labels.is_empty()) {
                node.ensure_map(&["metadata"]).remove("labels");
            }
            (node, object.lineage.previous.len())
        };
        gathered.objects.iter().map(without_mark).collect()
    };
    for plugin in load(place, entries, gathered)? {
        let before = state(gathered);
        run(place, &plugin, gathered)?;
        if state(gathered) != before {
            bail!(plugin.span, "a validator must not change the objects");
        }
    }
    Ok(())
}

fn run(place: &Place, plugin: &Plugin, gathered: &mut Accumulation) -> Result<()> {
    let settings: Settings = plugin.settings()?;
    let specs = settings.specs.as_deref().unwrap_or_default();
    let (objects, growth) = (&mut gathered.objects, place.growth());
    match plugin.kind.as_str() {
        "AnnotationsTransformer" => transform::add_pairs(objects, &settings.annotations, specs, growth),
        "LabelTransformer" => transform::add_pairs(objects, &settings.labels, specs, growth),
        "HashTransformer" => objects.edit_all(hash::add_suffix),
        "ImageTagTransformer" => transform::Images::new(specs, growth).set(objects, &settings.image),
        "NamespaceTransformer" => {
            transform::set_namespace(objects, &settings.metadata.namespace, &settings.namespace, specs, growth)
        }
        "ReplicaCountTransformer" => transform::set_replicas(objects, &settings.replicas, specs, growth),
        "ReplacementTransformer" => transform::apply_replacements(place, &settings.replacements, gathered),
        "ValueAddTransformer" => transform::add_value(place, &plugin.settings()?, plugin.span, objects),
        "PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer" if settings.specs.is_none() => {
            bail!(plugin.span, "the transformer needs `fieldSpecs`")
        }
        "PrefixTransformer" => transform::add_affix(objects, Affix::Prefix, &settings.prefix, specs, growth),
        "SuffixTransformer" => transform::add_affix(objects, Affix::Suffix, &settings.suffix, specs, growth),
        "PrefixSuffixTransformer" => {
            transform::add_affix(objects, Affix::Prefix, &settings.prefix, specs, growth)?;
            transform::add_affix(objects, Affix::Suffix, &settings.suffix, specs, growth)
        }
        "PatchTransformer" => transform::apply_patch(place, &plugin.settings()?, gathered),
        "PatchStrategicMergeTransformer" => {
            transform::apply_strategic_patches(place, &settings.paths, settings.patches.as_ref(), gathered)
        }
        "PatchJson6902Transformer" => {
            let entry = PatchEntry { patch: settings.json_patch, ..plugin.settings()? };
            transform::apply_json_patch(place, &Spanned::new(entry, plugin.span), gathered)
        }
        other => bail!(plugin.span, "`{other}` is not a built-in transformer"),
    }
}
