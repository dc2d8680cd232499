//! The folders of a tree: bases, overlays, diamonds and components.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::dice::Dice;
use super::objects::{self, Object};
use super::{chains, generators, patches, references, transformers, yaml};

/// The folder to build.
pub const TOP: &str = "top";

pub struct Tree {
    pub files: BTreeMap<String, Vec<u8>>,
    /// How many `vars` are declared so far.
    variables: usize,
}

impl Tree {
    pub fn generate(seed: u64) -> Self {
        let (dice, mut tree) = (Dice::new(seed), Tree { files: BTreeMap::new(), variables: 0 });
        let mut top = Layer::new(&dice, &mut tree, TOP.to_owned(), Vec::new());
        if seed % 2 == 1 {
            chains::add(&mut top);
        } else {
            top.fill(dice.pick(&[0, 1, 1, 1, 2, 2]));
            transformers::add_output_options(&mut top);
        }
        top.finish();
        tree
    }

    pub fn write_to(&self, folder: &Path) {
        for (name, content) in &self.files {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
    }
}

/// One kustomization in the making.
pub struct Layer<'a> {
    pub dice: &'a Dice,
    tree: &'a mut Tree,
    folder: String,
    pub kustomization: Value,
    /// What its transformers will see.
    pub objects: Vec<Object>,
    /// The namespace that its own objects are written with.
    pub namespace: Option<&'static str>,
}

impl<'a> Layer<'a> {
    fn new(dice: &'a Dice, tree: &'a mut Tree, folder: String, objects: Vec<Object>) -> Self {
        let header = json!({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"});
        let namespace = dice.pick(&[None, None, None, None, Some("team"), Some("default")]);
        Self { dice, tree, folder, kustomization: dice.extend(json!({}), 70, header), objects, namespace }
    }

    /// Adds to one of the kustomization's lists.
    pub fn push(&mut self, field: &str, item: impl Into<Value>) {
        let list = self.kustomization.as_object_mut().unwrap().entry(field).or_insert(json!([]));
        list.as_array_mut().unwrap().push(item.into());
    }

    /// Writes a file beside the kustomization, and returns its name.
    pub fn file(&mut self, stem: &str, extension: &str, content: impl Into<Vec<u8>>) -> String {
        let name = format!("{}.{extension}", self.dice.unique(stem));
        self.tree.files.insert(format!("{}/{name}", self.folder), content.into());
        name
    }

    /// Adds the configuration of a builtin plugin to `generators` or `transformers`.
    pub fn plugin(&mut self, field: &str, kind: &str, settings: Value) {
        let header = json!({"apiVersion": "builtin", "kind": kind, "metadata": {"name": self.dice.unique("plugin")}});
        let text = yaml::document(self.dice, &self.dice.extend(header, 100, settings));
        let entry = if self.dice.chance(25) { text } else { self.file("plugin", "yaml", text) };
        self.push(field, entry);
    }

    pub fn choose(&self, wanted: impl Fn(&Object) -> bool) -> Option<Object> {
        let candidates: Vec<_> = self.objects.iter().filter(|object| wanted(object)).collect();
        self.dice.choose(&candidates).copied().cloned()
    }

    fn child(&mut self, stem: &str, objects: Vec<Object>) -> Layer<'_> {
        Layer::new(self.dice, self.tree, self.dice.unique(stem), objects)
    }

    fn fill(&mut self, depth: u32) {
        let dice = self.dice;
        for _ in 0..if depth == 0 { 0 } else { dice.pick(&[1, 1, 2]) } {
            let variables = self.tree.variables;
            let mut base = self.child("base", Vec::new());
            base.fill(depth - 1);
            let (path, objects) = base.finish();
            // A variable may not be declared twice, even by the same file.
            if dice.chance(if self.tree.variables == variables { 25 } else { 2 }) {
                self.add_diamond(&path, &objects);
            } else {
                self.push(if dice.chance(8) { "bases" } else { "resources" }, path);
                self.objects.extend(objects);
            }
        }
        generators::add(self);
        self.add_resources(if depth == 0 { dice.between(2..=6) } else { dice.between(0..=2) });
        while dice.chance(15) {
            self.add_component();
        }
        self.add_changes();
    }

    fn add_changes(&mut self) {
        patches::add(self);
        transformers::add(self);
        references::add_replacements(self);
        if self.dice.chance(10) {
            references::add_variable(self, self.tree.variables);
            self.tree.variables += 1;
        }
    }

    /// Takes one base twice, through overlays that keep the copies apart.
    fn add_diamond(&mut self, base: &str, objects: &[Object]) {
        let dice = self.dice;
        let objects: Vec<_> = objects.iter().map(|object| Object { repeated: true, ..object.clone() }).collect();
        for side in ["left", "right"] {
            let mut overlay = self.child(side, objects.clone());
            let (field, affix) = dice.pick(&[("namePrefix", format!("{side}-")), ("nameSuffix", format!("-{side}"))]);
            overlay.kustomization =
                dice.extend(json!({"resources": [base], field: affix}), 40, json!({"namespace": side}));
            // These kinds take no prefix, so one copy has to go.
            for kind in ["Namespace", "CustomResourceDefinition", "APIService"] {
                if side == "right" && objects.iter().any(|object| object.kind == kind) {
                    let patch = format!("$patch: delete\nkind: {kind}\nmetadata:\n  name: any\n");
                    overlay.push("patches", json!({"target": {"kind": kind}, "patch": patch}));
                }
            }
            patches::add(&mut overlay);
            let (path, objects) = overlay.finish();
            self.push("resources", path);
            self.objects.extend(objects);
        }
    }

    fn add_component(&mut self) {
        let (dice, objects) = (self.dice, std::mem::take(&mut self.objects));
        let mut component = self.child("component", objects);
        component.kustomization = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"});
        generators::add(&mut component);
        component.add_resources(dice.between(1..=2));
        component.add_changes();
        let (path, objects) = component.finish();
        self.push("components", path);
        self.objects = objects;
    }

    fn add_resources(&mut self, count: u32) {
        let dice = self.dice;
        let objects = objects::generate(dice, count, self.namespace, &self.objects);
        for group in objects.chunks(dice.between(1..=4) as usize) {
            let bodies: Vec<_> = group.iter().map(|object| &object.body).collect();
            let list = json!({"apiVersion": "v1", "kind": "List", "items": bodies});
            let name = match dice.between(0..=24) {
                0 => self.file("objects", "json", yaml::json(if let [only] = bodies[..] { only } else { &list })),
                1 => self.file("list", "yaml", yaml::document(dice, &list)),
                _ => {
                    let documents: Vec<_> = bodies.iter().map(|body| yaml::with_anchors(dice, body)).collect();
                    let start = dice.pick(&["", "", "", "---\n", "# A heading\n---\n"]).to_owned();
                    let text = start + &documents.join(dice.pick(&["---\n", "---\n", "--- # next\n", "---\n\n---\n"]));
                    self.file("objects", "yaml", if dice.chance(3) { text.replace('\n', "\r\n") } else { text })
                }
            };
            self.push("resources", name);
        }
        self.objects.extend(objects);
    }

    /// Writes the kustomization. Returns its path from another layer, and its objects.
    fn finish(self) -> (String, Vec<Object>) {
        let name = if self.dice.chance(90) {
            "kustomization.yaml"
        } else {
            self.dice.pick(&["kustomization.yml", "Kustomization"])
        };
        let text = yaml::document(self.dice, &self.kustomization);
        self.tree.files.insert(format!("{}/{name}", self.folder), text.into());
        (format!("../{}", self.folder), self.objects)
    }
}
