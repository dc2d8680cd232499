//! Which fields each transformer touches: the defaults, plus what `configurations` and `crds` add.

use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;

use super::default_tables;
use crate::base::diag::{Result, Str};
use crate::data::kube::{Gvk, Id};
use crate::data::yaml::decode::record;
use crate::engines::kustomize::resources::KindOrder;
use crate::engines::kustomize::resources::field_spec::{FieldSpec, merge_specs};

record! {
    /// kustomize's `TransformerConfig`, which is also the format of a `configurations` file.
    pub struct Tables {
        "namePrefix" name_prefix: Vec<FieldSpec>,
        "nameSuffix" name_suffix: Vec<FieldSpec>,
        "namespace" namespace: Vec<FieldSpec>,
        "commonLabels" common_labels: Vec<FieldSpec>,
        "labels" labels: Vec<FieldSpec>,
        "templateLabels" template_labels: Vec<FieldSpec>,
        "commonAnnotations" common_annotations: Vec<FieldSpec>,
        "varReference" var_reference: Vec<FieldSpec>,
        "images" images: Vec<FieldSpec>,
        "replicas" replicas: Vec<FieldSpec>,
        "nameReference" name_reference: Vec<References>,
        extra {
            references_by_kind: Arc<OnceLock<ReferencesByKind>>,
        }
    }

    /// The fields that hold the name of an object of one kind.
    pub struct References {
        ..target: Gvk;
        "fieldSpecs" referrers: Vec<FieldSpec>,
    }
}

/// Positions in `name_reference`, by the kind of the referrer. The specs that apply to any kind are listed under `""`,
/// and also under every other kind.
type ReferencesByKind = HashMap<Str, Vec<(usize, usize)>>;

static DEFAULT: LazyLock<Arc<Tables>> = LazyLock::new(|| Arc::new(default_tables::tables().sorted()));

impl Tables {
    pub fn defaults() -> Arc<Self> {
        DEFAULT.clone()
    }

    /// The fields of an object that may name another, each with the kind that it names.
    pub fn references_from(&self, id: &Id) -> impl Iterator<Item = (&Gvk, &FieldSpec)> {
        let by_kind = self.references_by_kind.get_or_init(|| {
            let all = || {
                let lists = self.name_reference.iter().enumerate();
                lists.flat_map(|(i, list)| {
                    list.referrers.iter().enumerate().map(move |(j, spec)| (&spec.gvk.kind, (i, j)))
                })
            };
            let mut by_kind: ReferencesByKind = all().map(|(kind, _)| (kind.clone(), Vec::new())).collect();
            for (kind, position) in all() {
                by_kind
                    .iter_mut()
                    .filter(|(listed, _)| kind.is_empty() || *listed == kind)
                    .for_each(|(_, list)| list.push(position));
            }
            by_kind
        });
        let positions = by_kind.get(&id.kind).or_else(|| by_kind.get("")).into_iter().flatten();
        let references =
            positions.map(|(i, j)| (&self.name_reference[*i].target, &self.name_reference[*i].referrers[*j]));
        references.filter(|(_, spec)| spec.gvk.selects(id))
    }

    fn lists(&mut self) -> [&mut Vec<FieldSpec>; 10] {
        [
            &mut self.name_prefix,
            &mut self.name_suffix,
            &mut self.namespace,
            &mut self.common_labels,
            &mut self.labels,
            &mut self.template_labels,
            &mut self.common_annotations,
            &mut self.var_reference,
            &mut self.images,
            &mut self.replicas,
        ]
    }

    /// The order matters: it decides which of two overlapping specs survives a merge.
    pub fn sorted(mut self) -> Self {
        for list in self.lists() {
            list.sort_by_cached_key(|spec| KindOrder::DEFAULT.gvk_key(&spec.gvk));
        }
        self.name_reference.sort_by_cached_key(|references| KindOrder::DEFAULT.gvk_key(&references.target));
        self
    }

    pub fn merged(mut self, mut incoming: Tables) -> Result<Self> {
        let size = |tables: &mut Tables| {
            tables.name_reference.len() + tables.lists().iter().map(|list| list.len()).sum::<usize>()
        };
        let size_before = size(&mut self);
        self.references_by_kind = Arc::default();
        for (existing, new) in self.lists().into_iter().zip(incoming.lists()) {
            merge_specs(existing, new)?;
        }
        for new in incoming.name_reference {
            match self.name_reference.iter_mut().find(|existing| existing.target == new.target) {
                Some(existing) => merge_specs(&mut existing.referrers, &new.referrers)?,
                None => self.name_reference.push(new),
            }
        }
        Ok(if size(&mut self) == size_before { self } else { self.sorted() })
    }

    /// Merges `incoming` into the tables gathered so far. Nearly always, both are the default tables.
    pub fn absorb(gathered: &mut Option<Arc<Tables>>, incoming: &Arc<Tables>) -> Result<()> {
        match gathered {
            Some(existing) if Arc::ptr_eq(existing, incoming) => {}
            None if Arc::ptr_eq(incoming, &DEFAULT) => *gathered = Some(incoming.clone()),
            _ => {
                let existing = gathered.take().map(Arc::unwrap_or_clone).unwrap_or_default();
                *gathered = Some(Arc::new(existing.merged(Tables::clone(incoming))?));
            }
        }
        Ok(())
    }
}
