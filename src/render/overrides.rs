//! Variables from `--vars`, `--env` and `--set`.

use std::path::Path;

use super::{Input, Request};
use crate::base::diag::{Diagnostic, Files, Result, Span, bail};
use crate::base::subst;
use crate::data::yaml::{self, Node};
use crate::engines::flux::{Layer, Secrecy, Setting};
use crate::engines::sops::{Format, Keyring};
use crate::files::vfs::{SourceText, Tree, paths};

/// Reads the variables of the command line, weakest first.
pub fn read(request: &Request, tree: &Tree, files: &Files) -> Result<Vec<Setting>> {
    let (overrides, mut settings) = (&request.variables, Vec::new());
    for input in &overrides.files {
        let source = match input {
            Input::Path(path) => tree.read_text(&paths::join(&request.current_folder, path), Span::NONE, files)?,
            Input::Bytes(label, bytes) => SourceText::decode(files, Path::new(label), bytes.to_vec())?,
        };
        // Such files often hold passwords.
        files.mark_secret(source.start);
        settings.extend(match Format::detect(source.text.as_bytes()).zip(request.keyring()) {
            Some((format, keyring)) => read_encrypted(&source, format, &keyring, files)?,
            None if is_dotenv(&source.text) => read_dotenv(&source)?,
            None => read_map(&source)?,
        });
    }
    for (pairs, layer) in [(&overrides.from_environment, Layer::Environment), (&overrides.set, Layer::Set)] {
        settings.extend(
            pairs.iter().map(|(name, value)| Setting::new(name.as_str(), value.as_str(), Span::NONE, layer.clone())),
        );
    }
    Ok(settings)
}

fn read_encrypted(source: &SourceText, format: Format, keyring: &Keyring, files: &Files) -> Result<Vec<Setting>> {
    let plain = keyring.decrypt_file(source.text.as_bytes(), format, Format::Json, source.start)?;
    let plain = SourceText::decode(files, &files.path(source.start).unwrap_or_default(), plain)?;
    files.mark_secret(plain.start);
    let secret = |setting| Setting { secrecy: Secrecy::Secret, span: source.start, ..setting };
    Ok(read_map(&plain)?.into_iter().map(secret).collect())
}

/// Judges by the first line that is neither blank nor a comment, since `<(...)` has no file name to judge by.
fn is_dotenv(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    first.and_then(|line| without_export(line).split_once('=')).is_some_and(|(name, _)| !name.contains([':', '{', '"']))
}

fn without_export(line: &str) -> &str {
    line.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).map_or(line, str::trim_start)
}

fn read_map(source: &SourceText) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for document in yaml::parse_all(&source.text, source.start)? {
        document.as_map().ok_or_else(|| document.expected("a map of variables, or lines of `NAME=value`"))?;
        settings.extend(from_map(&document, &Layer::VarsFile)?);
    }
    Ok(settings)
}

/// Values are taken as written.
pub fn from_map(map: &Node, layer: &Layer) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for entry in map.as_map().ok_or_else(|| map.expected("a map of variables"))?.iter() {
        let not_flat = || entry.value.expected("a single value").with_help("the map must be flat");
        let text = entry.value.as_scalar().ok_or_else(not_flat)?.text.clone();
        settings.push(Setting::new(entry.key.clone(), text, entry.key_span, layer.clone()));
    }
    Ok(settings)
}

fn read_dotenv(source: &SourceText) -> Result<Vec<Setting>> {
    let span_of = |rest: &str| source.start.plus(source.text.len() - rest.len());
    let (mut settings, mut rest) = (Vec::new(), source.text.trim_start());
    while !rest.is_empty() {
        if !rest.starts_with('#') {
            rest = without_export(rest);
            let span = span_of(rest);
            let name = rest.split(['=', '\n', '\r']).next().unwrap_or_default();
            let Some(after) = rest[name.len()..].strip_prefix('=').filter(|_| subst::is_valid_name(name.trim_end()))
            else {
                bail!(span, "expected `NAME=value`");
            };
            let value;
            (value, rest) = dotenv_value(after).map_err(|(at, message)| Diagnostic::error(span_of(at), message))?;
            settings.push(Setting::new(name.trim_end(), value, span, Layer::VarsFile));
        }
        rest = rest.trim_start_matches(|c| c != '\n' && c != '\r').trim_start();
    }
    Ok(settings)
}

/// The value and what follows it. Nothing is expanded, and only double quotes have escapes.
fn dotenv_value(text: &str) -> Result<(String, &str), (&str, &'static str)> {
    let line = text.split(['\n', '\r']).next().unwrap_or_default();
    let opening = text.trim_start_matches([' ', '\t']);
    let Some(quote) = opening.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        let comment = [" #", "\t#"].iter().filter_map(|start| line.find(start)).min();
        return Ok((line[..comment.unwrap_or(line.len())].trim().to_owned(), &text[line.len()..]));
    };
    let (mut value, mut chars) = (String::new(), opening[1..].chars());
    loop {
        match chars.next().ok_or((opening, "the quote is never closed"))? {
            c if c == quote => break,
            '\r' => {}
            '\\' if quote == '"' => match chars.next() {
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some(c @ ('"' | '\\' | '$')) => value.push(c),
                other => value.extend(std::iter::once('\\').chain(other)),
            },
            c => value.push(c),
        }
    }
    let rest = chars.as_str().trim_start_matches([' ', '\t']);
    if rest.is_empty() || rest.starts_with(['#', '\n', '\r']) {
        Ok((value, rest))
    } else {
        Err((rest, "only a comment may follow the closing quote"))
    }
}
