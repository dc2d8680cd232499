//! Small objects and projects that many tests start from.

use serde_json::Value;

use crate::support::{Outcome, Scratch, objects};

/// A Flux Kustomization in the namespace `flux`, built from the folder of its name. `spec` has further lines.
pub fn unit(name: &str, spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
         metadata: {{name: {name}, namespace: flux}}\nspec:\n  path: ./{name}\n{spec}"
    )
}

/// A line of `spec` that sets the variables of a flow map.
pub fn substituting(variables: &str) -> String {
    format!("postBuild: {{substitute: {{{variables}}}}}\n")
}

/// `metadata` goes into a flow map after the name, and `rest` is further lines.
pub fn object(api_version: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {metadata}}}\n{rest}\n")
}

pub fn config_map(metadata: &str, data: &str) -> String {
    object("v1", "ConfigMap", metadata, &format!("data: {{{data}}}"))
}

pub fn secret(metadata: &str, data: &str) -> String {
    object("v1", "Secret", metadata, &format!("stringData: {{{data}}}"))
}

/// `container` is further fields of its only container, in flow style.
pub fn job(metadata: &str, container: &str) -> String {
    let pod =
        format!("      restartPolicy: Never\n      containers:\n      - {{name: main, image: app:1, {container}}}");
    object("batch/v1", "Job", metadata, &format!("spec:\n  template:\n    spec:\n{pod}"))
}

/// `flux.yaml` with the unit `app`, whose objects are in `app/objects.yaml`.
pub fn one_unit(objects: &str, spec: &str) -> Scratch {
    Scratch::new(&[("flux.yaml", &unit("app", spec)), ("app/objects.yaml", objects)])
}

/// What `unitize init` writes, with other units.
pub fn on_kube_job(units: &str) -> Scratch {
    let scratch = Scratch::new(&[]);
    scratch.unitize(&["init"]).success();
    scratch
        .write("units.yaml", format!("unit_templates:\n  job: {{kustomization_spec: {{path: ./kube-job}}}}\n{units}"));
    scratch
}

impl Scratch {
    /// Runs a command line, whose words hold no spaces, on `flux.yaml`.
    pub fn on_flux(&self, line: &str) -> Outcome {
        self.line(&format!("{line} -f flux.yaml"))
    }

    /// Runs a command line whose words hold no spaces.
    pub fn line(&self, line: &str) -> Outcome {
        self.unitize(&line.split_whitespace().collect::<Vec<_>>())
    }

    /// Replaces text that must be there.
    #[track_caller]
    pub fn edit(&self, relative: &str, old: &str, new: &str) {
        let text = self.read(relative);
        assert!(text.contains(old), "{old:?} is not in {relative}");
        self.write(relative, text.replace(old, new));
    }

    pub fn commit_all(&self) {
        self.git(&["init", "-q"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "next"]);
    }
}

impl Outcome {
    /// The stdout of a run that must have exited with 1.
    #[track_caller]
    pub fn findings(self) -> String {
        assert_eq!(self.status, 1, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The stdout of a run that must have exited with 2, and still have printed what it could.
    #[track_caller]
    pub fn failure(self) -> String {
        assert_eq!(self.status, 2, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The JSON of a run that could do its job.
    #[track_caller]
    pub fn json(self) -> Value {
        assert!(self.status < 2, "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The objects of a run that must have exited with 0.
    #[track_caller]
    pub fn objects(self) -> Vec<Value> {
        objects(&self.success())
    }
}

/// One line for each item of a JSON array, made of these fields.
pub fn rows(array: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let row = |item: &Value| fields.iter().map(|field| cell(&item[field])).collect::<Vec<_>>().join(" ");
    array.as_array().unwrap().iter().map(row).collect()
}
