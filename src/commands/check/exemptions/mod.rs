//! Silences single findings: by a comment in a file, or by an entry of the settings that names a path or an object.

mod comments;

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use globset::{GlobBuilder, GlobMatcher};

use comments::{Comment, in_text};

use super::sources::SourceFile;
use super::{Policies, Rule, rule_to_allow};
use crate::base::diag::{Diagnostic, Files, Result, Span, bail};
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

/// How many comments of a file, or entries of `allow` if it is the settings file, have this wording.
pub fn times_written(wording: &str, file: &SourceText) -> usize {
    let settings = yaml::parse_first(&file.text, file.start, Dialect::Config).ok();
    let clusters = settings.iter().filter_map(|settings| settings.get("clusters")).flat_map(Node::children);
    let entries = settings.iter().chain(clusters).flat_map(|holder| list(holder, "allow")).map(wording_of);
    let comments = in_text(&file.text, file.start).into_iter().map(|comment| comment.wording);
    entries.chain(comments).filter(|own| own == wording).count()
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
        Self { files, policies, comments, by_object, used: HashSet::default() }
    }

    /// Leaves out the findings that are silenced.
    pub fn apply(&mut self, findings: &mut Vec<Diagnostic>) {
        findings.retain(|finding| !matches!(self.rule_on(finding, &|_, _| true), Ruling::Silenced));
    }

    /// `is_valid` is asked about each exemption that fits, with its place and its wording.
    pub fn rule_on(&mut self, finding: &Diagnostic, is_valid: &dyn Fn(Span, &str) -> bool) -> Ruling {
        let Some(rule) = finding.rule().filter(|rule| *rule != Rule::RenderError) else { return Ruling::Stands };
        let policy = self.policies.of_cluster(finding.unit.as_ref().map_or("", |unit| &unit.cluster));
        let scoped = policy.exemptions.iter().chain(&self.by_object).filter(|own| own.covers(finding, self.files));
        let mut fitting: Vec<_> = scoped.map(|own| (own.span, own.wording.clone())).collect();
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
