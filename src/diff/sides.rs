//! Renders the work tree and the base, side by side.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use super::Base;
use crate::diag::{Diagnostic, Result, Str};
use crate::environment::Environment;
use crate::flux::sops;
use crate::render::{NO_UNITS, Project, Rendered, Rendering, Request};
use crate::source::Source;

pub struct Side {
    /// The spans of `rendering` belong to this.
    pub environment: Arc<Environment>,
    pub rendering: Rendering,
    /// It failed before any unit was known.
    pub is_lost: bool,
    /// The values that were substituted from Secrets, in units that are not selected too.
    pub(super) secret_values: BTreeSet<Str>,
    /// Kept so that the caller decides whether freeing it is worth the time.
    project: Option<Project>,
}

pub struct Sides {
    pub old: Side,
    pub new: Side,
}

impl Sides {
    /// The base is opened while the work tree renders, since starting git takes as long as a small rendering.
    pub fn render(
        request: &Request,
        disk: Arc<dyn Source>,
        open_base: impl FnOnce() -> Result<Base> + Send,
        names: &[String],
    ) -> Result<Self> {
        let sops = request.sops.filter(|policy| *policy == sops::Policy::Skip).or(Some(sops::Policy::Compare));
        let request = Request { sops, allows_unknown_units: true, keeps_unselected: true, ..request.clone() };
        let old = || -> Result<Side> {
            let side = open_base()?.adapt(&request).map(|(request, source)| Side::render(request, source, names));
            let is_empty = |side: &Side| matches!(&side.rendering.errors[..], [only] if only.message == NO_UNITS);
            Ok(side.filter(|side| !is_empty(side)).unwrap_or_else(|| Side::empty(&request)))
        };
        let (old, mut new) = crate::threads::join(old, || Side::render(request.clone(), disk, names));
        let old = old?;
        let is_in_base = |name: &String| {
            old.is_lost || old.project.is_some() && old.rendering.unknown.iter().all(|(unknown, _)| unknown != name)
        };
        let Rendering { unknown, errors, .. } = &mut new.rendering;
        errors.splice(..0, unknown.drain(..).filter(|(name, _)| !is_in_base(name)).map(|(_, error)| error));
        Ok(Self { old, new })
    }
}

impl Side {
    fn empty(request: &Request) -> Self {
        Self {
            environment: request.new_environment(),
            rendering: Rendering::default(),
            is_lost: false,
            secret_values: BTreeSet::new(),
            project: None,
        }
    }

    fn render(request: Request, source: Arc<dyn Source>, names: &[String]) -> Self {
        let mut side = Self::empty(&request);
        let secret_values = Mutex::new(BTreeSet::new());
        let note_secrets = |rendered: &mut Rendered| {
            let used = rendered.used.iter().filter_map(|name| rendered.variables.get(name));
            let secrets = used.filter(|variable| variable.setting.is_secret && !variable.setting.is_encrypted);
            for secret in secrets.map(|variable| &variable.value).chain(&rendered.secret_texts) {
                secret_values.lock().unwrap_or_else(PoisonError::into_inner).insert(secret.clone());
            }
        };
        match Project::load(request, source, side.environment.clone()) {
            Ok(project) => side.rendering = side.project.insert(project).render_with(names, &note_secrets),
            Err(errors) => side.rendering.errors = errors,
        }
        let Rendering { units, failed, errors, .. } = &side.rendering;
        side.is_lost = units.is_empty() && failed.is_empty() && !errors.is_empty();
        side.secret_values = secret_values.into_inner().unwrap_or_else(PoisonError::into_inner);
        side
    }

    /// For the base, whose failures do not stop a diff.
    pub fn errors_as_warnings(&self) -> Vec<Diagnostic> {
        let soften = |error: &Diagnostic| {
            let mut warning = error.clone();
            warning.severity = crate::diag::Severity::Warning;
            warning.message.insert_str(0, "in the base: ");
            // The advice is for files that can be edited.
            warning.help = None;
            warning
        };
        self.rendering.errors.iter().map(soften).collect()
    }
}
