//! The files that kustomize-controller decrypts before the build: those of Secret generators, and patches.

use foldhash::HashSet;

use super::Event;
use super::place::Place;
use crate::diag::{Result, Span, Str};
use crate::sops::Format;
use crate::source::SourceText;
use crate::yaml::decode::Text;
use crate::yaml::{self, Node};

impl Place<'_> {
    /// The plain text of a file, if the build decrypts and Flux takes the file for encrypted.
    pub fn decrypted(&self, bytes: &[u8], format: Format, span: Span) -> Result<Option<Vec<u8>>> {
        let keyring = self.builder.keyring.as_ref().filter(|_| format.is_marked_in(bytes));
        keyring.map(|keyring| keyring.decrypt_file(bytes, format, format, span)).transpose()
    }

    /// The patch at `path`. A value that was encrypted stays secret wherever it lands, so each becomes an event.
    pub fn read_patch(&self, path: &Text, events: &mut Vec<Event>) -> Result<SourceText> {
        let written = self.read_text(path)?;
        let Some(plain) = self.decrypted(written.text.as_bytes(), Format::of(path), path.span)? else {
            return Ok(written);
        };
        let plain = SourceText::decode(self.files(), &self.files().path(written.start).unwrap_or_default(), plain)?;
        self.files().mark_secret(plain.start);
        let open: HashSet<_> = values_in(&written)?.into_iter().collect();
        let hidden = values_in(&plain)?.into_iter().filter(|value| !open.contains(value));
        events.extend(hidden.map(|value| Event::SecretCopied(Text::new(value, path.span))));
        Ok(plain)
    }
}

fn values_in(source: &SourceText) -> Result<Vec<Str>> {
    fn gather(node: &Node, values: &mut Vec<Str>) {
        values.extend(node.as_scalar().map(|scalar| scalar.text.clone()));
        node.children().for_each(|child| gather(child, values));
    }
    let mut values = Vec::new();
    yaml::parse_all(&source.text, source.start)?.iter().for_each(|document| gather(document, &mut values));
    Ok(values)
}
