//! Silences single findings: by a comment in a file, or by an entry of the settings that names a path or an object.

mod comments;

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use globset::{GlobBuilder, GlobMatcher};

use comments::{Comment, in_text};

use super::sources::SourceFile;
use super::{Policies, Rule, rule_to_allow};
use crate::base::diag::{Diagnostic, Files, Result, Span, Str, bail};
use crate::base::sieve::Sieve;
use crate::data::kube::pods::list;
use crate::data::yaml::decode::{Decode, Rules, Text, record};
use crate::data::yaml::{self, Dialect, Node};
use crate::files::vfs::{SourceText, paths};

/// Allows one rule in some files, or for some objects.
#[derive(Clone)]
pub struct Exemption {
    pub rule: Rule,
    /// With the folder that the pattern starts from.
    path: Option<(PathBuf, GlobMatcher)>,
    object: Option<GlobMatcher>,
    pub span: Span,
    /// All that the user wrote, to tell it from the exemptions of the base.
    pub wording: String,
}

fn glob(pattern: &str, span: Span) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    glob.map(|glob| glob.compile_matcher())
        .map_err(|error| Diagnostic::error(span, format!("invalid pattern: {}", error.kind())))
}

/// `KIND/NAME` stands for that name in any namespace too.
fn object_pattern(text: &str, span: Span) -> Result<GlobMatcher> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [kind, name] => glob(&format!("{kind}/**/{name}"), span),
        [_, _, _] => glob(text, span),
        _ => Err(Diagnostic::error(span, "an object is named as KIND/NAME or KIND/NAMESPACE/NAME")),
    }
}

record! {
    /// An entry of `allow` in the settings that is a map.
    struct Entry {
        "rule" rule: Text,
        "path" path: Option<Text>,
        "object" object: Option<Text>,
        "reason" _reason: Text,
    }
}

fn wording_of(entry: &Node) -> String {
    ["rule", "path", "object", "reason"].map(|key| entry.text_at(&[key])).join(" ")
}

/// How many comments of a file, or entries of `allow` if it is the settings file, have each wording.
pub fn wordings_in(file: &SourceText) -> HashMap<String, usize> {
    let settings = yaml::parse_first(&file.text, file.start, Dialect::Config).ok();
    let clusters = settings.iter().filter_map(|settings| settings.get("clusters")).flat_map(Node::children);
    let entries = settings.iter().chain(clusters).flat_map(|holder| list(holder, "allow")).map(wording_of);
    let comments = in_text(&file.text, file.start).into_iter().map(|comment| comment.wording);
    let mut counts = HashMap::default();
    entries.chain(comments).for_each(|wording| *counts.entry(wording).or_default() += 1);
    counts
}

impl Exemption {
    /// `folder` is that of the settings file.
    pub fn of_settings(node: &Node, folder: &Path) -> Result<Self> {
        let Entry { rule, path, object, .. } = Entry::decode(node, Rules::EXACT)?;
        if rule.is_empty() {
            bail!(node.span, "this entry of `allow` has no `rule`");
        }
        let path = path.map(|text| glob(text.trim_start_matches("./").trim_end_matches('/'), text.span)).transpose()?;
        Ok(Self {
            rule: rule_to_allow(&rule, rule.span)?,
            path: path.map(|pattern| (folder.to_owned(), pattern)),
            object: object.map(|text| object_pattern(&text, text.span)).transpose()?,
            span: node.span,
            wording: wording_of(node),
        })
    }

    /// Texts that the object or the path of each finding that it covers must contain.
    fn plain_pieces(&self) -> Vec<String> {
        let patterns = self.object.iter().chain(self.path.iter().map(|(_, pattern)| pattern));
        let simple_starts = patterns.filter_map(|pattern| pattern.glob().glob().split(['[', '{', '\\']).next());
        // The dots of `..` are in a relative path only.
        let pieces = simple_starts.flat_map(|start| start.split(['*', '?', '/'])).filter(|piece| !"..".contains(piece));
        pieces.map(String::from).collect()
    }

    fn covers(&self, finding: &Diagnostic, files: &Files) -> bool {
        let is_in_path = |(folder, pattern): &(PathBuf, GlobMatcher)| {
            let relative =
                files.path(finding.span).filter(|path| path.is_absolute()).map(|path| paths::relative(folder, &path));
            relative.is_some_and(|path| Path::new(&path).ancestors().any(|above| pattern.is_match(above)))
        };
        let is_object = |pattern: &GlobMatcher| finding.object.as_ref().is_some_and(|object| pattern.is_match(object));
        finding.rule() == Some(self.rule)
            && self.object.as_ref().is_none_or(is_object)
            && self.path.as_ref().is_none_or(is_in_path)
    }
}

fn sieve_of(exemptions: &[Exemption]) -> Sieve {
    Sieve::new(&Vec::from_iter(exemptions.iter().map(Exemption::plain_pieces)))
}

/// What became of one finding.
pub enum Ruling {
    Stands,
    Silenced,
    /// The exemption at this place would fit, but it was written for an earlier change.
    Expired(Span),
}

/// The exemptions of one run, and which of them have silenced something.
pub struct Exemptions<'a> {
    files: &'a Files,
    policies: &'a Policies,
    /// The comments of each file that has been asked about.
    comments: HashMap<PathBuf, Vec<Comment>>,
    /// The comments that name an object. They hold wherever the finding is, since a deleted object has no line.
    by_object: Vec<Exemption>,
    by_object_sieve: Sieve,
    /// For the exemptions in the settings of each cluster that has been asked about.
    settings_sieves: HashMap<Str, Sieve>,
    used: HashSet<(Span, Rule)>,
}

impl<'a> Exemptions<'a> {
    pub fn new(sources: &[SourceFile], policies: &'a Policies, files: &'a Files) -> Self {
        let comments: HashMap<_, _> =
            sources.iter().map(|source| (source.path.clone(), in_text(&source.text, source.start))).collect();
        let mut by_object = Vec::new();
        for comment in sources.iter().flat_map(|source| &comments[&source.path]) {
            let Some(object) = comment.object.as_ref().and_then(|text| object_pattern(text, comment.span).ok()) else {
                continue;
            };
            for rule in comment.rules.iter().filter_map(|id| rule_to_allow(id, id.span).ok()) {
                let (object, wording) = (Some(object.clone()), comment.wording.clone());
                by_object.push(Exemption { rule, path: None, object, span: comment.span, wording });
            }
        }
        let (by_object_sieve, (settings_sieves, used)) = (sieve_of(&by_object), Default::default());
        Self { files, policies, comments, by_object, by_object_sieve, settings_sieves, used }
    }

    /// Leaves out the findings that are silenced.
    pub fn apply(&mut self, findings: &mut Vec<Diagnostic>) {
        findings.retain(|finding| !matches!(self.rule_on(finding, &|_, _| true), Ruling::Silenced));
    }

    /// `is_valid` is asked about each exemption that fits, with its place and its wording.
    pub fn rule_on(&mut self, finding: &Diagnostic, is_valid: &dyn Fn(Span, &str) -> bool) -> Ruling {
        let Some(rule) = finding.rule().filter(|rule| *rule != Rule::RenderError) else { return Ruling::Stands };
        let mut fitting: Vec<_> = self.covering(finding).map(|own| (own.span, own.wording.clone())).collect();
        let at_line =
            self.comments_at(finding.span).filter(|comment| comment.rules.iter().any(|id| id.value == rule.id()));
        fitting.extend(at_line.map(|comment| (comment.span, comment.wording.clone())));
        let mut ruling = Ruling::Stands;
        for (span, wording) in fitting {
            self.used.insert((span, rule));
            if is_valid(span, &wording) {
                ruling = Ruling::Silenced;
            } else if matches!(ruling, Ruling::Stands) {
                ruling = Ruling::Expired(span);
            }
        }
        ruling
    }

    /// The exemptions that name the finding's path or object: those of the settings, and then the comments.
    fn covering(&mut self, finding: &Diagnostic) -> impl Iterator<Item = &Exemption> {
        let cluster = finding.unit.as_ref().map(|unit| unit.cluster.clone()).unwrap_or_default();
        let (files, of_settings) = (self.files, &self.policies.of_cluster(&cluster).exemptions);
        let path = files.path(finding.span).unwrap_or_default();
        let text = format!("{} {}", finding.object.as_deref().unwrap_or_default(), path.display());
        let sieve = self.settings_sieves.entry(cluster).or_insert_with(|| sieve_of(of_settings));
        let in_settings = sieve.candidates(&text).into_iter().map(|at| &of_settings[at]);
        let in_comments = self.by_object_sieve.candidates(&text).into_iter().map(|at| &self.by_object[at]);
        in_settings.chain(in_comments).filter(move |own| own.covers(finding, files))
    }

    /// The comments that speak of the line of `span`.
    fn comments_at(&mut self, span: Span) -> impl Iterator<Item = &Comment> {
        let mut found: &[Comment] = &[];
        if let (Some(path), Some(excerpt), Some(place)) =
            (self.files.path(span), self.files.excerpt(span), self.files.locate(span))
            && path.is_absolute()
        {
            let all = self
                .comments
                .entry(path)
                .or_insert_with(|| in_text(&excerpt.text, Span { file: excerpt.file, offset: 0 }));
            found = &all
                [all.partition_point(|own| own.line < place.line)..all.partition_point(|own| own.line <= place.line)];
        }
        found.iter().filter(|comment| comment.object.is_none())
    }

    pub fn comments_in(&self, source: &SourceFile) -> &[Comment] {
        self.comments.get(&source.path).map_or(&[], Vec::as_slice)
    }

    /// Whether the exemption at `span` has fitted a finding of `rule`.
    pub fn is_used(&self, span: Span, rule: Rule) -> bool {
        self.used.contains(&(span, rule))
    }
}
