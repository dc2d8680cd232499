//! `script` and `files`: what the script's ConfigMap holds. Both arrive byte for byte.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::operations::{add, check_printable, json_patch, quoted, remove, the_one};
use super::{WrittenShortcuts, unless_empty};
use crate::base::diag::{Diagnostic, Result, Span, Spanned, Str, bail};
use crate::base::subst::{self, Syntax};
use crate::controllers::units::Context;
use crate::data::kube::names;
use crate::data::patch::escape_token;
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Entry, Node, Trip};
use crate::engines::flux::{self, Patch};
use crate::engines::kustomize::resources::Object;
use crate::files::vfs::SourceText;

pub const SCRIPT_KEY: &str = "kube-job.sh";

/// The files that the container finds in the script's folder. The script, if there is one, is first.
#[derive(Clone, Debug, Default)]
pub struct ScriptFolder(Vec<File>);

#[derive(Clone, Debug)]
struct File {
    name: Str,
    content: Content,
    /// Where the units file names the file.
    span: Span,
}

#[derive(Clone, Debug)]
enum Content {
    /// Text, with the span of the file itself.
    Text(Text),
    /// For what kustomize cannot carry as text.
    Base64(String),
}

impl ScriptFolder {
    pub(super) fn read(written: &WrittenShortcuts, context: &Context) -> Result<Self> {
        let mut files = Vec::new();
        if let Some(path) = unless_empty(&written.script) {
            let (bytes, start) = read_file(&path, context)?;
            let text = as_text(&bytes, start).map_err(|error| error.with_related(path.span, "named here"))?;
            files.push(File { name: SCRIPT_KEY.into(), content: Content::Text(text), span: path.span });
        }
        for path in written.since_two.files.iter().filter(|path| !path.is_empty()) {
            let (bytes, start) = read_file(path, context)?;
            let name = name_in_folder(path, &files)?;
            let content = match as_text(&bytes, start) {
                Ok(text) => Content::Text(text),
                Err(_) => Content::Base64(BASE64_STANDARD.encode(&bytes)),
            };
            files.push(File { name, content, span: path.span });
        }
        Ok(Self(files))
    }

    pub(super) fn warning(&self) -> Option<Diagnostic> {
        let script = self.0.first().filter(|file| file.name == SCRIPT_KEY)?;
        let Content::Text(script) = &script.content else { return None };
        let warning = Diagnostic::warning(
            script.span.plus(script.find("\r\n")?),
            "the script has CRLF line ends, so a shell will not run it",
        );
        Some(warning.with_help("it is kept as it is; save it with LF line ends"))
    }

    pub(super) fn patch(&self, objects: &[Object], syntax: Syntax) -> Result<Option<Spanned<Patch>>> {
        let Some(first) = self.0.first() else { return Ok(None) };
        let key = if first.name == SCRIPT_KEY { "script" } else { "files" };
        let holds_script =
            |object: &Object| object.id().kind == "ConfigMap" && object.node().at(&["data", SCRIPT_KEY]).is_some();
        let holder =
            the_one(objects, holds_script, &format!("ConfigMap with the key `{SCRIPT_KEY}`"), key, first.span)?;
        let mut operations = self.text_operations(holder.node(), syntax, first.span);
        operations.extend(self.binary_operation(holder.node(), first.span));
        Ok(Some(json_patch(holder, operations, first.span)))
    }

    /// Flux substitutes all of an object or none of it. So the files' texts are escaped, and the placeholders in the
    /// object's name still work.
    fn text_operations(&self, holder: &Node, syntax: Syntax, span: Span) -> Vec<Node> {
        let is_disabled = flux::is_disabled(holder).is_some();
        let has_placeholder =
            ["name", "namespace"].iter().any(|key| subst::may_expand(holder.text_at(&["metadata", key])));
        let is_substituted = !is_disabled || has_placeholder;
        let set = |key: &str, text: &str, from: Span, span: Span| {
            let text = if is_substituted { subst::escape(text, syntax) } else { text.to_owned() };
            add(&format!("/data/{}", escape_token(key)), quoted(text, from), span)
        };
        let mut operations = Vec::new();
        for file in &self.0 {
            if let Content::Text(text) = &file.content {
                operations.push(set(&file.name, text, text.span, file.span));
            }
        }
        if is_disabled && is_substituted {
            for field in ["labels", "annotations"] {
                if holder.at(&["metadata", field, flux::DISABLING_KEY]).is_some() {
                    operations.push(remove(&format!("/metadata/{field}/{}", escape_token(flux::DISABLING_KEY)), span));
                }
            }
            for Entry { key, value, .. } in holder.get("data").map_or(&[][..], Node::entries) {
                if value.text().contains('$') && self.0.iter().all(|file| file.name != *key) {
                    operations.push(set(key, value.text(), value.span, span));
                }
            }
        }
        operations
    }

    fn binary_operation(&self, holder: &Node, span: Span) -> Option<Node> {
        let mut data = holder.get("binaryData").cloned().unwrap_or_else(|| Node::null(span));
        let mut has_any = false;
        for file in &self.0 {
            if let Content::Base64(encoded) = &file.content {
                let entry = Entry::with_string_key(file.name.clone(), quoted(encoded.as_str(), file.span));
                data.ensure_map(&[]).put(entry);
                has_any = true;
            }
        }
        has_any.then(|| add("/binaryData", data, span))
    }
}

/// The bytes, and the span of their start.
fn read_file(written: &Text, context: &Context) -> Result<(Vec<u8>, Span)> {
    let (path, tree) = (context.locate_file(written), &context.tree);
    let read = tree.resolve(&path).and_then(|file| tree.read(&file));
    let bytes = read.map_err(|error| error.at(written.span, &path, context.files()))?;
    let start = SourceText::new(context.files(), &path, String::from_utf8_lossy(&bytes).into_owned()).start;
    Ok((bytes, start))
}

/// Refuses what could not arrive byte for byte as a YAML string.
fn as_text(bytes: &[u8], start: Span) -> Result<Text> {
    let text = match str::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) => bail!(start.plus(error.valid_up_to()), "a script must be UTF-8"),
    };
    if text.starts_with('\u{FEFF}') {
        let error = Diagnostic::error(start, "the script starts with a byte order mark");
        return Err(error.with_help("save it as UTF-8 without one"));
    }
    check_printable(text, "script", |at| start.plus(at))?;
    yaml::settle(&mut quoted(text, start), Trip::Json)?;
    Ok(Text::new(text, start))
}

/// A ConfigMap has no folders, so a file keeps only the last part of its path.
fn name_in_folder(path: &Text, earlier: &[File]) -> Result<Str> {
    let name = path.rsplit('/').next().unwrap_or_default();
    if !names::is_data_key(name) {
        let error = Diagnostic::error(path.span, format!("a ConfigMap cannot hold a file called `{name}`"));
        return Err(error.with_help("a name has only letters, digits, `-`, `_` and `.`"));
    }
    if name == SCRIPT_KEY {
        bail!(path.span, "`{SCRIPT_KEY}` is the name of the script; give this file as `script`, or rename it");
    }
    if let Some(other) = earlier.iter().find(|file| file.name == name) {
        let error = Diagnostic::error(path.span, format!("two files are called `{name}`"));
        return Err(error.with_related(other.span, "the other one").with_help("all go into one folder; rename one"));
    }
    Ok(name.into())
}
