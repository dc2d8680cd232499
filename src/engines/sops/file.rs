//! Decrypts a whole file: a generator's, a patch, or a value of a Secret.

use super::cipher::{CipherText, DataKey, Fault};
use super::format::Format;
use super::keyring::{Access, Keyring};
use super::metadata::{Metadata, Rule};
use super::program::Job;
use super::stores::{self, PrintError};
use super::tree::{Branch, Comment, Item, Unsupported, Value};
use crate::base::diag::{Diagnostic, Result, Span, bail};

impl Keyring {
    /// The bytes that `sops decrypt --ignore-mac` prints. Every error is at `span`.
    pub fn decrypt_file(&self, bytes: &[u8], from: Format, to: Format, span: Span) -> Result<Vec<u8>> {
        let file = stores::read(bytes, from).map_err(|why| {
            Diagnostic::error(span, format!("cannot read the encrypted file as {}: {why}", from.name()))
        })?;
        let metadata = Metadata::read(file.metadata, span)?;
        let need = match (self.access(&metadata, span)?, file.documents) {
            (Access::Program(need), _) => need,
            (Access::Key(_), Err(Unsupported(what))) => what.into(),
            (Access::Key(key), Ok(mut documents)) => {
                let mut walk = Walk { key: &key, rule: &metadata.rule, path: Vec::new(), comments: Vec::new() };
                if let Err(fault) = documents.iter_mut().try_for_each(|document| walk.map(document)) {
                    bail!(span, "in the encrypted file, {}", fault.message(&walk.path));
                }
                match stores::print(&documents, to) {
                    Ok(plain) => return Ok(plain),
                    Err(PrintError::Unsupported(Unsupported(what))) => what.into(),
                    Err(PrintError::DoesNotFit(why)) => {
                        bail!(span, "cannot print the decrypted file as {}: {why}", to.name())
                    }
                }
            }
        };
        self.hand_over(Job { bytes, from, to }, &metadata, &need, span)
    }
}

/// Decrypts a tree in place. After a fault, `path` leads to the value.
struct Walk<'a> {
    key: &'a DataKey,
    rule: &'a Rule,
    path: Vec<String>,
    /// The comments above the current member and above its parents, as they are written.
    comments: Vec<String>,
}

impl Walk<'_> {
    fn map(&mut self, branch: &mut Branch) -> Result<(), Fault> {
        let inherited = self.comments.len();
        for item in branch {
            match item {
                Item::Comment(comment) => {
                    if let Some(Item::Comment(plain)) = self.comment(comment) {
                        *comment = plain;
                    }
                }
                Item::Member(entry) => {
                    self.path.push(entry.key.clone());
                    match self.value(&mut entry.value)? {
                        Some(Item::Member(plain)) => entry.value = plain,
                        Some(Item::Comment(_)) => return Err(Fault::WrongType),
                        None => {}
                    }
                    self.path.pop();
                    self.comments.truncate(inherited);
                }
            }
        }
        self.comments.truncate(inherited);
        Ok(())
    }

    /// In a list, sops writes an encrypted comment as an item.
    fn list(&mut self, items: &mut [Item<Value>]) -> Result<(), Fault> {
        let inherited = self.comments.len();
        for item in items {
            let plain = match item {
                Item::Comment(comment) => self.comment(comment),
                Item::Member(value) => {
                    let plain = self.value(value)?;
                    self.comments.truncate(inherited);
                    plain
                }
            };
            if let Some(plain) = plain {
                *item = plain;
            }
        }
        self.comments.truncate(inherited);
        Ok(())
    }

    /// What replaces the value, if anything does.
    fn value(&mut self, value: &mut Value) -> Result<Option<Item<Value>>, Fault> {
        match value {
            Value::Map(branch) => self.map(branch).map(|()| None),
            Value::List(items) => self.list(items).map(|()| None),
            Value::Null => Ok(None),
            _ if !self.rule.encrypts(&self.path, &self.comments) => Ok(None),
            Value::Text(text) => self.decrypt(&String::from_utf8_lossy(text)).map(Some),
            _ => Err(Fault::NotEncrypted),
        }
    }

    /// A comment that does not decrypt is kept, since old versions of sops encrypted none.
    fn comment(&mut self, comment: &Comment) -> Option<Item<Value>> {
        self.comments.push(comment.text.clone());
        // The comment that turns encryption on is itself left readable.
        let own = usize::from(matches!(self.rule, Rule::EncryptedCommentRegex(_)));
        let is_encrypted = self.rule.encrypts(&self.path, &self.comments[..self.comments.len() - own]);
        if is_encrypted { self.decrypt(&comment.text).ok() } else { None }
    }

    fn decrypt(&self, text: &str) -> Result<Item<Value>, Fault> {
        if text.is_empty() {
            return Ok(Item::Member(Value::text("")));
        }
        self.key.decrypt(&CipherText::parse(text)?, &self.path)
    }
}
