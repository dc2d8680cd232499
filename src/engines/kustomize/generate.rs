//! ConfigMap and Secret generators, and how any generated object joins the others.

use std::collections::BTreeMap;

use base64::Engine;

use super::file::Kustomization;
use super::origin::{self, Origin};
use super::place::Place;
use super::{Event, helm};
use crate::base::diag::{Diagnostic, Result, Span, Str, bail};
use crate::data::kube::Step;
use crate::data::yaml::decode::{Pairs, Text, record};
use crate::data::yaml::{Entry, Node, Quote, Scalar, Size, Tag};
use crate::engines::kustomize::resources::{Object, ObjectSet, string_field};
use crate::engines::sops::Format;
use crate::files::vfs::SourceText;

record! {
    /// An entry of `configMapGenerator`.
    pub struct ConfigMapArgs {
        "name" name: Text,
        "namespace" namespace: Text,
        "behavior" behavior: Text,
        "literals" literals: Vec<Text>,
        "files" files: Vec<Text>,
        "envs" env_files: Vec<Text>,
        "env" env_file: Text,
        "options" options: GeneratorOptions,
    }

    /// An entry of `secretGenerator`.
    pub struct SecretArgs {
        ..common: ConfigMapArgs;
        "type" secret_type: Text,
    }

    /// `generatorOptions`, or one generator's `options`, which add to them.
    pub struct GeneratorOptions {
        "labels" labels: Pairs,
        "annotations" annotations: Pairs,
        "disableNameSuffixHash" disables_hash: bool,
        "immutable" is_immutable: bool,
    }
}

impl ConfigMapArgs {
    fn env_paths(&self) -> impl Iterator<Item = &Text> {
        self.env_files.iter().chain(Some(&self.env_file).filter(|entry| !entry.is_empty()))
    }

    /// The path of each file, with the format that Flux takes it for if it is encrypted.
    pub fn named_files(&self) -> impl Iterator<Item = (Text, Format)> {
        let whole_files = self.files.iter().map(|entry| {
            let (key, path) = key_and_path(entry);
            (Text::new(path, entry.span), Format::of(key))
        });
        whole_files.chain(self.env_paths().map(|path| (path.clone(), format_of_env(path))))
    }
}

fn key_and_path(entry: &str) -> (&str, &str) {
    entry.split_once('=').unwrap_or((entry.rsplit('/').next().unwrap_or_default(), entry))
}

fn format_of_env(path: &str) -> Format {
    Some(Format::of(path)).filter(|format| *format != Format::Binary).unwrap_or(Format::Dotenv)
}

pub fn run_builtin(
    place: &Place,
    kustomization: &Kustomization,
    helm_namespace: &Str,
    objects: &mut ObjectSet,
    events: &mut Vec<Event>,
) -> Result<()> {
    let origin = |kind| place.origin.as_ref().map(|origin| origin.of_builtin(place.file_name, kind));
    let shared = &kustomization.generator_options;
    for args in &kustomization.config_maps {
        let object = Generator { place, args, shared, secret_type: None, span: args.span }.generate()?;
        if place.budget.decrypted_files().is_consulted() {
            let fields = ["data", "binaryData"].into_iter().filter_map(|field| object.node().get(field));
            let is_decrypted =
                |value: &&Node| place.files().excerpt(value.span).is_some_and(|excerpt| excerpt.is_marked);
            let decrypted = fields.flat_map(Node::children).filter(is_decrypted);
            events.extend(decrypted.map(|value| Event::SecretCopied(Text::new(value.value_text(), value.span))));
        }
        absorb(place, objects, object, &args.behavior, origin("ConfigMapGenerator").as_ref(), args.span)?;
    }
    for args in &kustomization.secrets {
        let object =
            Generator { place, args: &args.common, shared, secret_type: Some(&args.secret_type), span: args.span }
                .generate()?;
        absorb(place, objects, object, &args.common.behavior, origin("SecretGenerator").as_ref(), args.span)?;
    }
    let (globals, charts) = helm::charts_of(kustomization, helm_namespace);
    for chart in &charts {
        for object in helm::inflate(place, &globals, chart)? {
            absorb(place, objects, object, "", origin("HelmChartInflationGenerator").as_ref(), chart.span)?;
        }
    }
    Ok(())
}

/// Makes one ConfigMap or Secret.
pub struct Generator<'a> {
    pub place: &'a Place<'a>,
    pub args: &'a ConfigMapArgs,
    pub shared: &'a GeneratorOptions,
    /// `None` for a ConfigMap.
    pub secret_type: Option<&'a Text>,
    pub span: Span,
}

struct Datum {
    key_span: Span,
    value: Vec<u8>,
    span: Span,
}

impl Generator<'_> {
    pub fn generate(&self) -> Result<Object> {
        let Self { args, shared, span, .. } = *self;
        if args.name.is_empty() {
            bail!(span, "the generator has no `name`");
        }
        let text = |text: &Text| string_field(text.value.clone(), text.span);
        let mut metadata = vec![("name", text(&args.name))];
        metadata.extend((!args.namespace.is_empty()).then(|| ("namespace", text(&args.namespace))));
        for (field, pairs) in [
            ("labels", [&shared.labels, &args.options.labels]),
            ("annotations", [&shared.annotations, &args.options.annotations]),
        ] {
            let quoted =
                |value: &Text| Node::scalar(Scalar::new(value.value.clone(), Tag::Str, Quote::Single), value.span);
            let merged: BTreeMap<_, _> = pairs
                .into_iter()
                .flat_map(|pairs| pairs.iter())
                .map(|(key, value)| (&key.value, quoted(value)))
                .collect();
            let entries = merged.into_iter().map(|(key, value)| Entry::new(key.clone(), value));
            metadata.extend(Some((field, Node::map(entries, span))).filter(|(_, map)| !map.is_empty()));
        }
        let kind = if self.secret_type.is_some() { "Secret" } else { "ConfigMap" };
        let mut fields = vec![
            ("apiVersion", Node::string("v1", span)),
            ("kind", Node::string(kind, span)),
            ("metadata", Node::record(metadata, span)),
        ];
        fields.extend(
            self.secret_type
                .map(|given| ("type", if given.is_empty() { Node::string("Opaque", span) } else { text(given) })),
        );
        fields.extend(self.data_fields()?);
        if shared.is_immutable || args.options.is_immutable {
            fields.push(("immutable", Node::scalar(Scalar::new("true", Tag::Bool, Quote::Plain), span)));
        }
        let mut object = Object::new(Node::record(fields, span));
        // The object counts as growth, since `generatorOptions` are copied into each generated object and the lines of
        // an env file become values.
        let size = Size { bytes: 0, ..object.node().size() };
        self.place.growth().add(size).map_err(|error| error.with_related(span, "this generator"))?;
        object.rewrite_metadata_map("annotations", |_| {});
        object.lineage.is_generated = true;
        object.lineage.needs_hash = !(shared.disables_hash || args.options.disables_hash);
        Ok(object)
    }

    fn data_fields(&self) -> Result<Vec<(&'static str, Node)>> {
        let (mut data, mut binary) = (Vec::new(), Vec::new());
        for (key, Datum { key_span, value, span }) in self.read_data()? {
            let (entries, text) = match (self.secret_type, str::from_utf8(&value)) {
                (None, Ok(text)) => (&mut data, text.into()),
                (None, Err(_)) => (&mut binary, wrapped_base64(&value)),
                (Some(_), _) => (&mut data, wrapped_base64(&value)),
            };
            entries.push(Entry { key_span, ..Entry::new(key, string_field(text, span)) });
        }
        let is_kept = |(field, entries): &(&str, Vec<Entry>)| {
            !entries.is_empty() || *field == "data" && self.secret_type.is_some()
        };
        Ok([("data", data), ("binaryData", binary)]
            .into_iter()
            .filter(is_kept)
            .map(|(field, entries)| (field, Node::map(entries, self.span)))
            .collect())
    }

    fn read_data(&self) -> Result<BTreeMap<Str, Datum>> {
        let mut data = BTreeMap::new();
        let mut add = |key: &str, key_span: Span, value: &[u8], span: Span| match data
            .insert(Str::from(key), Datum { key_span, value: value.to_vec(), span })
        {
            None => Ok(()),
            Some(first) => Err(Diagnostic::error(key_span, format!("the key `{key}` appears twice"))
                .with_related(first.key_span, "first here")),
        };
        for entry in self.args.env_paths() {
            let (bytes, start) = self.read_file(entry, format_of_env(entry))?;
            let text = str::from_utf8(&bytes).map_err(|error| {
                Diagnostic::error(start.plus(error.valid_up_to()), "an env file must be UTF-8")
                    .with_help("save it as UTF-8")
            })?;
            for (key, value, offset) in env_lines(text) {
                add(key, start.plus(offset), value.as_bytes(), start.plus(offset + key.len() + 1))?;
            }
        }
        for literal in &self.args.literals {
            let Some((key, value)) = literal.split_once('=').filter(|(key, _)| !key.is_empty()) else {
                bail!(literal.span, "a literal must have the form `key=value`");
            };
            let unquoted = ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
            add(key, literal.span, unquoted.unwrap_or(value).as_bytes(), literal.span)?;
        }
        for entry in &self.args.files {
            let (key, path) = key_and_path(entry);
            if key.is_empty() || path.is_empty() || path.contains('=') {
                bail!(entry.span, "a file must be given as `path` or `key=path`, with no other `=`");
            }
            let (bytes, start) = self.read_file(&Text::new(path, entry.span), Format::of(key))?;
            add(key, entry.span, &bytes, start)?;
        }
        Ok(data)
    }

    /// Reads a generator's file. If the file is encrypted, it is decrypted as `format`.
    fn read_file(&self, entry: &Text, format: Format) -> Result<(Vec<u8>, Span)> {
        let (bytes, path) = self.place.read_bytes(entry)?;
        let size = Size { bytes: bytes.len(), ..Size::default() };
        self.place.growth().add(size).map_err(|error| error.with_related(entry.span, "this file"))?;
        let plain = match self.secret_type {
            Some(_) => self.place.decrypted(&bytes, format, entry.span)?,
            None => self.place.decrypted_for_another(&bytes, entry)?,
        };
        let is_secret = self.secret_type.is_some() || plain.is_some();
        let bytes = plain.unwrap_or(bytes);
        let start = SourceText::new(self.place.files(), &path, String::from_utf8_lossy(&bytes).into_owned()).start;
        if is_secret {
            self.place.files().mark_secret(start);
        }
        Ok((bytes, start))
    }
}

/// The key, value and offset of each line of an env file. Quotes, `export` and trailing comments have no special
/// meaning.
fn env_lines(text: &str) -> impl Iterator<Item = (&str, &str, usize)> {
    // Go's `bufio.Scanner` stops at a line this long, and kustomize (api/kv/kv.go) ignores the scanner's error.
    const LONGEST_LINE: usize = 65_536;
    let lines = text.strip_prefix('\u{FEFF}').unwrap_or(text).split('\n').take_while(|line| line.len() < LONGEST_LINE);
    lines.filter_map(move |line| {
        let line = line.strip_suffix('\r').unwrap_or(line).trim_start();
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        (!key.is_empty() && !key.starts_with('#')).then_some((key, value, line.as_ptr().addr() - text.as_ptr().addr()))
    })
}

/// Encodes base64 in lines, as kyaml's `encodeBase64` (yaml/datamap.go) does. The line breaks affect the name's hash.
fn wrapped_base64(bytes: &[u8]) -> String {
    const WIDTH: usize = 70;
    let encoded = base64::prelude::BASE64_STANDARD.encode(bytes);
    if encoded.len() < WIDTH {
        return encoded;
    }
    (0..encoded.len()).step_by(WIDTH).flat_map(|at| [&encoded[at..encoded.len().min(at + WIDTH)], "\n"]).collect()
}

/// Adds a generated object to `objects`, or merges with or replaces the existing object that has its id.
pub fn absorb(
    place: &Place,
    objects: &mut ObjectSet,
    mut new: Object,
    behavior: &str,
    origin: Option<&Origin>,
    span: Span,
) -> Result<()> {
    if let Some(origin) = origin
        && new.annotation(origin::ORIGIN).is_none()
    {
        origin::set(&mut new, origin, span);
    }
    let record = |object: &mut Object| {
        if place.builder.options.records {
            object.record(Step { name: "generator", span });
        }
    };
    let id = new.id().clone();
    match (objects.find_by_any_id(&id).as_slice(), behavior) {
        ([], "merge" | "replace") => {
            let error = Diagnostic::error(span, format!("there is no `{id}` to {behavior}"));
            Err(error.with_help("name and namespace must be written as in the base, placeholders included"))
        }
        ([], _) => {
            record(&mut new);
            objects.push(new)
        }
        ([at], "merge" | "replace") => objects.edit(*at, |old| {
            *old = successor(old, new, if behavior == "merge" { Behavior::Merge } else { Behavior::Replace })?;
            record(old);
            Ok(())
        }),
        ([at], _) => {
            let error = Diagnostic::error(span, format!("`{id}` exists already"))
                .with_help("add `behavior: merge` or `behavior: replace`");
            Err(error.with_related(objects.get(*at).map_or(Span::NONE, Object::span), "the existing one"))
        }
        _ => bail!(span, "several objects are or were called `{id}`"),
    }
}

/// What becomes of the data of an object that a generator names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Behavior {
    Merge,
    Replace,
}

/// The object that takes `old`'s place: `new`, with `old`'s name and metadata and perhaps its data.
fn successor(old: &Object, mut new: Object, behavior: Behavior) -> Result<Object> {
    let merges_data = behavior == Behavior::Merge;
    for field in ["labels", "annotations"] {
        let kept = old.node().at(&["metadata", field]).map_or(&[][..], Node::entries);
        let restated = |entry: &Entry| Entry {
            key_span: entry.key_span,
            ..Entry::new(entry.key.clone(), string_field(entry.value.text(), entry.value.span))
        };
        new.rewrite_metadata_map(field, |entries| {
            entries.splice(..0, kept.iter().map(restated));
            entries.extend(kept.iter().filter(|entry| merges_data && entry.key == origin::ORIGIN).map(restated));
        });
    }
    new.edit(|node| {
        super::transform::restore_metadata(node, old.node(), &["name", "namespace"]);
        if !merges_data {
            return Ok(());
        }
        for field in ["data", "binaryData"] {
            let entries =
                [old.node(), &*node].into_iter().flat_map(|node| node.get(field).map_or(&[][..], Node::entries));
            let restated = |entry: &Entry| Entry {
                key_is_string: false,
                value: string_field(entry.value.value_text(), entry.value.span),
                ..entry.clone()
            };
            let merged: BTreeMap<_, _> = entries.map(|entry| (entry.key.clone(), restated(entry))).collect();
            let (span, root) = (node.span, node.ensure_map(&[]));
            root.remove(field);
            if !merged.is_empty() {
                root.put(Entry::with_string_key(field, Node::map(merged.into_values(), span)));
            }
        }
        Ok(())
    })?;
    let needs_hash = super::hash::is_needed(old) && new.lineage.needs_hash;
    new.lineage = crate::engines::kustomize::resources::Lineage { needs_hash, ..old.lineage.clone() };
    (new.var_names, new.history) = (old.var_names.clone(), old.history.clone());
    Ok(new)
}
