//! What Flux does after the build: print each object, expand the text, and read it again.

use foldhash::HashMap;

use super::spec::CommonMetadata;
use super::unknown::{self, Unknown};
use super::{Placeholders, Secrecy, Variable, Variables, sops};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Files, Result, Span, Spanned, Str, Suggestion};
use crate::base::subst::{Expansion, Spelling, Syntax, Use};
use crate::data::kube::{Manifest, Step};
use crate::data::yaml::{self, Data, Dialect, Entry, Node, Trip};
use crate::engines::kustomize::resources::{self, Object};

pub const DISABLING_KEY: &str = "kustomize.toolkit.fluxcd.io/substitute";
/// This many are enough to act on, and the limit bounds the cost of finding the column of each use.
const MOST_USES_REPORTED: usize = 200;
/// The work of parsing and printing a byte that substitution adds.
const SUBSTITUTED_BYTE_WORK: usize = 16;

/// What becomes of a variable that is not set and has no default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unset {
    /// As in Flux 2.9.
    #[default]
    Refused,
    Empty,
}

/// How to expand the placeholders of a unit's objects.
pub struct Substitution<'a> {
    /// A failure to load the variables is reported only if some object needs them.
    pub variables: &'a Result<Variables>,
    pub syntax: Syntax,
    pub unset: Unset,
    pub sops: sops::Policy,
    pub unknown: unknown::Policy,
    pub files: &'a Files,
}

/// What substitution read.
#[derive(Default)]
pub struct Readings {
    /// The names that were read, whether set or not, with repeats.
    pub names: Vec<Str>,
    /// The first `$<...>` that was expanded.
    pub angle_use: Option<Span>,
}

/// The label or annotation that opts an object out of substitution.
pub fn is_disabled(node: &Node) -> Option<&Entry> {
    let entries = ["labels", "annotations"]
        .into_iter()
        .filter_map(|field| node.at(&["metadata", field])?.as_map()?.entry(DISABLING_KEY));
    entries.into_iter().find(|entry| entry.value.text() == "disabled")
}

/// Prints the objects, with substitution if there is one. Every failure is reported.
pub fn post_build(
    objects: Vec<Object>,
    substitution: Option<&Substitution>,
    account: &Account,
) -> Result<(Vec<Manifest>, Readings), Vec<Diagnostic>> {
    let process = |object: Object| -> Result<_, Vec<Diagnostic>> {
        let mut manifest = Object::print(object, account)?;
        let readings = substitution.map(|substitution| substitution.apply(&mut manifest, account)).transpose()?;
        Ok((manifest, readings.unwrap_or_default()))
    };
    let (mut manifests, mut all, mut errors) = (Vec::with_capacity(objects.len()), Readings::default(), Vec::new());
    for outcome in resources::map_in_order(objects, process) {
        match outcome {
            Ok((manifest, readings)) => {
                manifests.push(manifest);
                all.names.extend(readings.names);
                all.angle_use = all.angle_use.or(readings.angle_use);
            }
            Err(more) => errors.extend(more),
        }
    }
    errors.extend(collision(&manifests));
    account.check().map_err(Vec::from)?;
    if errors.is_empty() { Ok((manifests, all)) } else { Err(errors) }
}

fn collision(manifests: &[Manifest]) -> Option<Diagnostic> {
    manifests.iter().find(|manifest| manifest.unsubstituted.is_some())?;
    let mut seen = HashMap::default();
    // Masked names look alike, whatever they really are.
    let mut known = manifests.iter().filter(|manifest| !manifest.id.key().iter().any(|part| unknown::is_in(part)));
    let (first, second) = known.find_map(|manifest| Some((seen.insert(manifest.id.key(), manifest)?, manifest)))?;
    // The ids are shown as written, since the name that the objects share may be secret.
    let message = format!("after substitution `{}` and `{}` are one object", first.written_id(), second.written_id());
    Some(Diagnostic::error(second.span(), message).with_related(first.span(), "the other one"))
}

impl Substitution<'_> {
    fn apply(&self, manifest: &mut Manifest, account: &Account) -> Result<Readings, Vec<Diagnostic>> {
        if is_disabled(&manifest.node).is_some() {
            return Ok(Readings::default());
        }
        let variables = self.variables.as_ref().map_err(Clone::clone)?;
        let id = manifest.id.clone();
        let (expanded, readings) = self
            .expand(manifest, variables)
            .map_err(|errors| -> Vec<_> { errors.into_iter().map(|error| error.in_object(&id)).collect() })?;
        if let Some(node) = expanded {
            manifest.unsubstituted = Some(std::mem::replace(&mut manifest.node, node));
        } else if manifest.node.is_settled() {
            return Ok(readings);
        }
        // Even without a placeholder, large numbers pass through a float.
        yaml::settle(&mut manifest.node, Trip::Json).map_err(|error| error.in_object(&id))?;
        let printed = std::mem::take(&mut manifest.text);
        manifest.reprint()?;
        manifest.record(Step { name: "substitution", span: Span::NONE });
        manifest.charge(&printed, account)?;
        account.spend(manifest.text.len().saturating_sub(printed.len()) * SUBSTITUTED_BYTE_WORK)?;
        Ok(readings)
    }

    fn refused_unknown(&self, variable: &Variable) -> Option<Unknown> {
        if variable.setting.secrecy != Secrecy::Unknown {
            return None;
        }
        let policies = [
            (Unknown::Encrypted, self.sops.masks_variables()),
            (Unknown::MadeInCluster, self.unknown == unknown::Policy::Mask),
        ];
        let refused = policies.into_iter().filter(|(_, is_masked)| !is_masked);
        refused.map(|(unknown, _)| unknown).find(|unknown| variable.value.contains(unknown.stand_in()))
    }

    /// The new tree, if the text changes.
    fn expand(&self, manifest: &Manifest, variables: &Variables) -> Result<(Option<Node>, Readings), Vec<Diagnostic>> {
        let placeholders = std::cell::LazyCell::new(|| Placeholders::new(&manifest.text, &manifest.node));
        let span_at = |offset| placeholders.span(offset, self.files).or(manifest.span());
        let expansion = variables.expand(&manifest.text, self.syntax).map_err(|error| {
            let escape = if self.syntax == Syntax::Angle {
                "write `$$<` for a literal `$<`"
            } else {
                "write `$${` for a literal `${`, or give a script through `script:`"
            };
            Diagnostic::error(span_at(error.offset), error.message).with_help(escape)
        })?;
        if expansion.replaced.is_empty() {
            return Ok((None, Readings::default()));
        }
        let name_of = |reading: &Use| &manifest.text[reading.name.clone()];
        let is_refused = |reading: &&Use| match variables.get(name_of(reading)) {
            Some(variable) => self.refused_unknown(variable).is_some(),
            None => self.unset == Unset::Refused && reading.is_missing(),
        };
        let refusal = |reading: &Use| {
            let (name, span) = (name_of(reading), span_at(reading.expression.start));
            match variables.get(name).and_then(|variable| Some((variable, self.refused_unknown(variable)?))) {
                Some((variable, unknown)) => unknown_refusal(variable, unknown, span),
                None => unset_refusal(name, span, variables),
            }
        };
        let errors: Vec<_> = expansion.uses.iter().filter(is_refused).take(MOST_USES_REPORTED).map(refusal).collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        let mut node = reread(&expansion.text).map_err(|error| {
            let error = breakage(&error, &manifest.text, &expansion, variables, span_at);
            if manifest.id.is_secret() {
                // The error points at the line that sets the value.
                error.related.iter().for_each(|(span, _)| self.files.mark_secret_line(*span));
            }
            error
        })?;
        copy_spans(&manifest.node, &mut node);
        let angle_use = expansion.uses.iter().find(|reading| reading.spelling == Spelling::Angle);
        let names = expansion.uses.iter().map(|reading| name_of(reading).into()).collect();
        Ok((Some(node), Readings { names, angle_use: angle_use.map(|reading| span_at(reading.expression.start)) }))
    }
}

/// Spans in the result and in an error are offsets into `text`.
fn reread(text: &str) -> Result<Node> {
    let node = yaml::parse_first(text, Span::NONE, Dialect::Config)?;
    if node.as_map().is_some() { Ok(node) } else { Err(node.expected("an object")) }
}

fn unknown_refusal(Variable { setting, .. }: &Variable, unknown: Unknown, span: Span) -> Diagnostic {
    let name = &setting.name;
    let (fault, flags) = match unknown {
        Unknown::Encrypted => ("is encrypted with SOPS", "--sops decrypt or --sops mask"),
        Unknown::MadeInCluster => ("has a value that only the cluster knows", "--mask-unknown"),
    };
    Diagnostic::error(span, format!("the variable `{name}` {fault}"))
        .with_related(setting.span, "it comes from here")
        .with_help(format!("give it with --set {name}=VALUE, or use {flags}"))
}

fn unset_refusal(name: &str, span: Span, variables: &Variables) -> Diagnostic {
    let error = Diagnostic::error(span, format!("the variable `{name}` is not set"))
        .with_help("set it, give it a default with `:-`, double the `$` to keep the text, or use --lenient")
        .with_suggestion(Suggestion::closest(name, variables.iter().map(|variable| variable.setting.name.as_str())));
    variables
        .absent_sources
        .iter()
        .fold(error, |error, entry| error.with_related(*entry, "this optional source is not there"))
}

/// Names the variable whose value broke the YAML. That is the first variable without which the parser gets further.
fn breakage(
    error: &Diagnostic,
    printed: &str,
    expansion: &Expansion,
    variables: &Variables,
    span_at: impl Fn(usize) -> Span,
) -> Diagnostic {
    const MOST_TRIED: usize = 16;
    let (text, stop) = (&expansion.text, error.span.offset as usize);
    let mut suspects =
        expansion.replaced.iter().rev().filter(|(_, result)| result.start <= stop).filter_map(|(source, result)| {
            let at = expansion.uses.binary_search_by_key(&source.end, |reading| reading.expression.end).ok()?;
            Some((&expansion.uses[at], result))
        });
    let culprit = suspects.clone().take(MOST_TRIED).find(|(_, result)| {
        let (Some(before), Some(after)) = (text.get(..result.start), text.get(result.end..)) else { return false };
        let harmless = [before, &"x".repeat(result.len().max(1)), after].concat();
        reread(&harmless).map_or_else(|later| later.span.offset as usize > stop + 1, |_| true)
    });
    let Some((reading, _)) = culprit.or_else(|| suspects.next()) else {
        return Diagnostic::general(format!("after substitution: {}", error.message));
    };
    let name = &printed[reading.name.clone()];
    let message = format!(
        "the value of `{name}` breaks the YAML around it ({})",
        error.message.trim_start_matches("invalid YAML: ")
    );
    Diagnostic::error(span_at(reading.expression.start), message)
        .with_related(variables.get(name).map_or(Span::NONE, |variable| variable.setting.span), "set here")
        .with_help("Flux substitutes in printed text, where the source's quotes are gone; put the quotes into the value itself")
}

/// Both trees are in printed order, so children pair up by position unless keys collided.
fn copy_spans(old: &Node, new: &mut Node) {
    new.span = old.span;
    match (&old.data, &mut new.data) {
        (_, Data::Scalar(_)) => {}
        (Data::List(old), Data::List(new)) if old.len() == new.len() => {
            old.iter().zip(new.items_mut()).for_each(|(old, new)| copy_spans(old, new))
        }
        (Data::Map(old), Data::Map(new)) if old.len() == new.len() => {
            for (old, new) in old.iter().zip(new.items_mut()) {
                new.key_span = old.key_span;
                copy_spans(&old.value, &mut new.value);
            }
        }
        (_, Data::List(new)) => new.items_mut().iter_mut().for_each(|item| copy_spans(&Node::null(old.span), item)),
        (_, Data::Map(new)) => {
            let (placeholder, none) = (Node::null(old.span), yaml::Map::default());
            let index = old.as_map().unwrap_or(&none).index();
            for entry in new.items_mut() {
                copy_spans(index.get(&entry.key).unwrap_or(&placeholder), &mut entry.value);
                entry.key_span = entry.value.span;
            }
        }
    }
}

impl CommonMetadata {
    /// Counts the metadata against the limit on growth, once for each of `objects`, and returns its size.
    pub fn charge(common: &Spanned<Self>, objects: usize, growth: &crate::data::kube::Growth) -> Result<yaml::Size> {
        let pairs = || common.labels.iter().chain(common.annotations.iter());
        let bytes = pairs().map(|(key, value)| key.len() + value.len()).sum();
        let size = yaml::Size { nodes: pairs().count(), bytes, depth: 0 }.times(objects);
        growth.add(size).map(|()| size).map_err(|error| error.with_related(common.span, "`commonMetadata`"))
    }
}

/// `commonMetadata` comes last, and is not substituted.
pub fn add_common_metadata(manifest: &mut Manifest, common: &Spanned<CommonMetadata>) -> Result<()> {
    if common.labels.is_empty() && common.annotations.is_empty() {
        return Ok(());
    }
    for (field, pairs) in [("labels", &common.labels), ("annotations", &common.annotations)]
        .into_iter()
        .filter(|(_, pairs)| !pairs.is_empty())
    {
        let map = manifest.node.ensure_map(&["metadata", field]);
        // Flux reads the object's own labels or annotations as strings. If that fails, it acts as if the object had
        // none.
        if map.iter().any(|entry| entry.value.as_str().is_none() && !entry.value.is_null()) {
            map.vec_mut().clear();
        }
        map.items_mut()
            .iter_mut()
            .filter(|entry| entry.value.is_null())
            .for_each(|entry| entry.value = Node::string("", entry.value.span));
        let own = map.clone();
        let index = own.index();
        for (key, value) in pairs.iter() {
            let value =
                Node::scalar(yaml::Scalar::new(value.value.clone(), yaml::Tag::Str, yaml::Quote::Double), value.span);
            let entry = Entry { key_span: key.span, ..Entry::with_string_key(key.value.clone(), value) };
            match index.position(key) {
                Some(at) => *map.item_mut(at) = entry,
                None => map.push(entry),
            }
        }
    }
    manifest.reprint()?;
    manifest.record(Step { name: "commonMetadata", span: common.span });
    Ok(())
}
