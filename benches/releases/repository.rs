//! The repositories that are timed, and the small chart.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Result, finish};

/// The first units of each cluster have a release each, and the others a ConfigMap.
#[derive(Clone, Copy)]
pub struct Size {
    pub clusters: usize,
    pub kustomizations: usize,
    pub releases: usize,
}

/// A git repository in Flux's usual layout.
pub struct Repository(PathBuf);

impl Repository {
    /// `url` is that of the chart repository.
    pub fn write(root: PathBuf, size: Size, url: &str) -> Result<Self> {
        for at in 0..size.kustomizations {
            let object = if at < size.releases {
                release(at)
            } else {
                object("v1", "ConfigMap", &format!("app-{at}"), "apps", "data: {a: b}")
            };
            write(&root.join(format!("apps/app-{at}/objects.yaml")), &object)?;
            write(&root.join(format!("apps/app-{at}/kustomization.yaml")), "resources: [objects.yaml]\n")?;
        }
        let source = |kind, name, spec: &str| {
            object("source.toolkit.fluxcd.io/v1", kind, name, "flux-system", &format!("spec: {{interval: 1h, {spec}}}"))
        };
        for cluster in (0..size.clusters).map(|at| format!("c{at}")) {
            let bootstrap =
                source("GitRepository", "flux-system", "url: 'https://git.example/fleet', ref: {branch: main}")
                    + &kustomization("flux-system", &format!("clusters/{cluster}"), "");
            write(&root.join(format!("clusters/{cluster}/flux-system/gotk-sync.yaml")), &bootstrap)?;
            // The variable keeps the releases of two clusters from being the same.
            let variables = format!("  postBuild: {{substitute: {{CLUSTER: {cluster}}}}}\n");
            let unit = |at| {
                kustomization(
                    &format!("app-{at}"),
                    &format!("apps/app-{at}"),
                    if at < size.releases { &variables } else { "" },
                )
            };
            let units: String = (0..size.kustomizations).map(unit).collect();
            write(
                &root.join(format!("clusters/{cluster}/apps.yaml")),
                &(source("HelmRepository", "charts", &format!("url: '{url}'")) + &units),
            )?;
        }
        let repository = Self(root);
        for line in ["init -q", "add -A", "-c user.name=bench -c user.email=bench@example.com commit -q -m first"] {
            finish(repository.command("git", line))?;
        }
        Ok(repository)
    }

    pub fn command(&self, program: impl AsRef<OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    pub fn first_release(&self) -> PathBuf {
        self.0.join("apps/app-0/objects.yaml")
    }

    pub fn edit_one_release(&self) -> Result {
        write(&self.first_release(), &release(0).replace("1.2.3", "1.2.4"))
    }
}

fn write(path: &Path, text: &str) -> Result {
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(fs::write(path, text)?)
}

fn object(api_version: &str, kind: &str, name: &str, namespace: &str, rest: &str) -> String {
    format!(
        "---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n  namespace: {namespace}\n{rest}\n"
    )
}

fn kustomization(name: &str, path: &str, more: &str) -> String {
    let spec = format!(
        "spec:\n  interval: 1h\n  prune: true\n  path: ./{path}\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n{more}"
    );
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", &spec)
}

fn release(at: usize) -> String {
    let chart =
        "{spec: {chart: app-template, sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system}}}";
    let values: String = values(at).lines().map(|line| format!("    {line}\n")).collect();
    let spec = format!("spec:\n  interval: 1h\n  chart: {chart}\n  values:\n{values}");
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("app-{at}"), "apps", &spec)
}

/// About what an application in a home cluster has.
pub fn values(at: usize) -> String {
    format!(
        "\
controllers:
  main:
    containers:
      app:
        image: {{repository: registry.example/app-{at}, tag: 1.2.3}}
        env: {{TZ: UTC, PORT: '8080', SITE: app-{at}}}
        probes: {{liveness: {{enabled: true}}, readiness: {{enabled: true}}}}
        resources: {{requests: {{cpu: 10m}}, limits: {{memory: 256Mi}}}}
        securityContext: {{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {{drop: [ALL]}}}}
defaultPodOptions:
  securityContext: {{runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}}
service:
  app: {{controller: main, ports: {{http: {{port: 8080}}}}}}
ingress:
  app:
    hosts:
    - host: app-{at}.${{CLUSTER}}.example
      paths: [{{path: /, service: {{identifier: app, port: http}}}}]
persistence:
  config: {{existingClaim: app-{at}}}
  tmp: {{type: emptyDir}}
"
    )
}

const TEMPLATE: &str = r#"
{{- define "labels" }}{{ dict "app.kubernetes.io/name" .Release.Name "helm.sh/chart" .Chart.Name | toJson }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}, labels: {{ include "labels" . }} }
spec:
  selector: {matchLabels: {{ include "labels" . }} }
  template:
    metadata: {labels: {{ include "labels" . }} }
    spec:
      {{- toYaml .Values.defaultPodOptions | nindent 6 }}
      containers:
      {{- range $name, $_ := .Values.controllers.main.containers }}
      - name: {{ $name }}
        image: {{ .image.repository }}:{{ .image.tag }}
        {{- pick . "resources" "securityContext" | toYaml | nindent 8 }}
        {{- range $kind, $probe := .probes }}{{ if $probe.enabled }}
        {{ $kind }}Probe: {tcpSocket: {port: 8080} }
        {{- end }}{{ end }}
        env:
        {{- range $name, $value := .env }}
        - {name: {{ $name }}, value: {{ quote $value }} }
        {{- end }}
      {{- end }}
      volumes:
      {{- range $name, $_ := .Values.persistence }}
      - name: {{ $name }}
        {{ with .existingClaim }}persistentVolumeClaim: {claimName: {{ . }} }{{ else }}{{ .type }}: {}{{ end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}, labels: {{ include "labels" . }} }
spec:
  selector: {{ include "labels" . }}
  ports: [{name: http, port: {{ .Values.service.app.ports.http.port }} }]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: {{ .Release.Name }}, labels: {{ include "labels" . }} }
spec:
  rules:
  {{- range .Values.ingress.app.hosts }}
  - host: {{ tpl .host $ }}
    http:
      paths:
      {{- range .paths }}
      - {path: {{ .path }}, pathType: Prefix, backend: {service: {name: {{ $.Release.Name }}, port: {name: {{ .service.port }} } } } }
      {{- end }}
  {{- end }}
"#;

pub fn write_chart(folder: &Path) -> Result<PathBuf> {
    write(&folder.join("Chart.yaml"), "apiVersion: v2\nname: app-template\nversion: 1.0.0\n")?;
    write(&folder.join("templates/all.yaml"), TEMPLATE).map(|()| folder.to_owned())
}
