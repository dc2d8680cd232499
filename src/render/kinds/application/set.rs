//! Argo CD's ApplicationSet as a unit.

use std::cell::RefCell;
use std::sync::Arc;

use super::instance::Instance;
use crate::base::diag::{Diagnostic, Result, Span};
use crate::controllers::application::set::{self, Surroundings};
use crate::controllers::application::{KnownCluster, Repository};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;
use crate::engines::flux::{Output, Substituted, unknown};
use crate::render::kinds::{Context, Stop};
use crate::render::sources::{Sources, Urls};
use crate::render::unit::{Ancestry, Spec};
use crate::render::{Rendered, Unit};

pub fn read(object: &Node, ancestry: &Ancestry) -> Result<Spec> {
    Ok(Spec::ApplicationSet(Box::new(set::Spec::read(&super::spec_of(object, ancestry)?)?)))
}

pub fn render(context: &Context, unit: &Arc<Unit>, spec: &set::Spec) -> Result<Rendered, Stop> {
    let run = Run { context, unit, warnings: RefCell::default() };
    let namespace = Text::new(unit.key.namespace.clone(), unit.span);
    let generated = set::generate(spec, &namespace, &run, context.project.files(), context.account);
    let mut manifests = generated.map_err(|error| Sources::stop_for(unit, vec![error]))?;
    manifests.iter_mut().try_for_each(unknown::mask)?;
    let output = Output { manifests, substituted: Substituted::default(), events: Vec::new() };
    let mut rendered = Rendered::new(unit, ".".into(), output);
    rendered.findings = run.warnings.into_inner();
    Ok(rendered)
}

struct Run<'a> {
    context: &'a Context<'a>,
    unit: &'a Unit,
    warnings: RefCell<Vec<Diagnostic>>,
}

impl Surroundings for Run<'_> {
    fn repository(&self, url: &Text, revision: &Text) -> Result<Arc<Repository>> {
        Urls::new(self.context, self.unit).repository(url, revision)
    }

    fn clusters(&self, span: Span) -> Result<Vec<KnownCluster>> {
        Instance::of(self.context, self.unit)?.clusters(self.context, self.unit, span)
    }

    /// Each message is given once, although a set may have several generators that lack the same thing.
    fn warn(&self, warning: Diagnostic) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.iter().all(|earlier| earlier.message != warning.message) {
            warnings.push(warning);
        }
    }
}
