//! The secret values that must stay out of logs, and out of what kubectl and the cluster say.

use serde_json::Value as Json;

use crate::data::yaml::json::to_json;
use crate::engines::secrecy::{self, Redactor};
use crate::render::{Project, Rendering};

#[derive(Clone, Default)]
pub struct Mask(Redactor);

impl Mask {
    /// Knows the secrets of the inputs, and of every unit that rendered.
    pub fn of(project: &Project, rendering: &Rendering) -> Self {
        let mut mask = Self::default();
        for secret in project.objects.iter().filter(|object| object.text_at(&["kind"]) == "Secret") {
            mask.add_secret(&to_json(secret));
        }
        rendering.rendered().for_each(|unit| unit.add_secrets_to(&mut mask.0));
        mask
    }

    pub fn add_secret(&mut self, secret: &Json) {
        secrecy::add_secret(&mut self.0, secret);
    }

    pub fn line(&self, line: &str) -> String {
        self.0.text(line)
    }
}
