//! A release's templates, run again for a cluster that holds objects: as an upgrade, and with answers for `lookup`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Installation, Release};
use crate::base::budget::Account;
use crate::base::diag::Diagnostic;
use crate::data::yaml::Node;
use crate::engines::helm::Operation;
use crate::engines::template::Value;
use crate::engines::template::functions::Query;
use crate::engines::template::marks::NodeMarks;
use crate::files::environment::Environment;

/// An object that `lookup` finds.
#[derive(Clone)]
pub struct FoundObject {
    pub node: Node,
    pub marks: NodeMarks,
}

/// Gives the objects of the cluster that fit a query.
pub type FindObjects<'a> = &'a dyn Fn(&Query) -> Vec<FoundObject>;

/// What `lookup` has been told. It is kept, so that a later run with the recorder prints the same. Clones share it.
#[derive(Clone, Default)]
pub struct Answers(Arc<Mutex<BTreeMap<Query, Vec<FoundObject>>>>);

impl Answers {
    pub(super) fn get(&self, query: &Query, find: FindObjects) -> Vec<Value> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = known.entry(query.clone()).or_insert_with(|| find(query));
        found.iter().map(|object| object.marks.value_of(&object.node)).collect()
    }

    fn has_empty_one(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).values().any(Vec::is_empty)
    }
}

/// Why the templates fail when they are run again.
pub enum Refusal {
    /// The templates looked up an object and found none, and the real cluster may have that object.
    AfterMiss,
    Errors(Vec<Diagnostic>),
}

impl Release {
    /// Every call of `lookup` that the templates made.
    pub fn queries(&self) -> impl Iterator<Item = &Query> {
        self.printed.dependence.queries.iter()
    }

    /// Whether the two came from one run of the templates, as they do if all its inputs are the same.
    pub fn prints_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.printed, &other.printed)
    }

    /// Runs the templates for a cluster whose objects `find` gives. Any upgrade counts as the second revision.
    pub fn run_again(
        &self,
        operation: Operation,
        find: FindObjects,
        environment: &Environment,
        account: &Account,
    ) -> Result<Self, Refusal> {
        let revision = if operation == Operation::Upgrade { 2 } else { 1 };
        let installation =
            Installation { operation, revision, answers: Answers::default(), ..self.installation.clone() };
        match installation.print_for(find, environment, account) {
            Ok(printed) => Ok(Self::new(installation, Arc::new(printed), &environment.files)),
            Err(_) if installation.answers.has_empty_one() => Err(Refusal::AfterMiss),
            Err(mut errors) => {
                let redactor = installation.values.redactor();
                errors.iter_mut().for_each(|error| redactor.diagnostic(error));
                Err(Refusal::Errors(errors))
            }
        }
    }
}
