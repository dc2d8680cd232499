//! `unitize server`, through the protocol.

mod actions;
mod client;
mod completion;
mod diagnostics;
mod fetching;
mod navigation;
mod neovim;
mod protocol;

use crate::fixtures::object;
use crate::support::Scratch;

const SITE: &str = "apps/site/site.yaml";
const JOB: &str = "apps/site/job.yaml";
const RELEASE: &str = "apps/shop/release.yaml";
const PROD_UNITS: &str = "clusters/prod/apps.yaml";

const SITE_TEXT: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: site
  namespace: default
data:
  host: www.${DOMAIN}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: default}
stringData:
  token: ${TOKEN}
  fixed: open-sesame
";

const JOB_TEXT: &str = "\
apiVersion: batch/v1
kind: Job
metadata: {name: warm-up, namespace: default}
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: 'app:1'}]
";

const RELEASE_TEXT: &str = "\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: default}
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/web
      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  valuesFrom:
  - kind: ConfigMap
    name: shop-values
  values:
    replicas: 2
    image:
      tag: '1.4'
";

const CHART_VALUES: &str = "\
# -- How many pods run
replicas: 1
image:
  repository: web # Without the registry
  tag: latest
colour: blue
";

const CHART_TEMPLATE: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data:
  replicas: {{ required \"replicas must be set\" .Values.replicas | quote }}
  image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
  colour: {{ .Values.colour }}
";

/// A Flux Kustomization. `spec` is further lines, with their indent.
fn unit(name: &str, path: &str, spec: &str) -> String {
    let spec = format!(
        "spec:\n  interval: 5m\n  prune: true\n  path: ./{path}\n  sourceRef:\n    kind: GitRepository\n    name: flux-system\n{spec}"
    );
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", &format!("{name}, namespace: flux-system"), &spec)
}

/// Two clusters, each with the units `site`, which has variables, and `shop`, which has a release. It has no finding.
fn fleet() -> Scratch {
    let scratch = Scratch::new(&[
        ("apps/site/kustomization.yaml", "resources:\n- site.yaml\n- job.yaml\n"),
        (SITE, SITE_TEXT),
        (JOB, JOB_TEXT),
        (RELEASE, RELEASE_TEXT),
        ("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("charts/web/values.yaml", CHART_VALUES),
        ("charts/web/templates/web.yaml", CHART_TEMPLATE),
    ]);
    let values = object("v1", "ConfigMap", "shop-values, namespace: default", "data: {values.yaml: 'colour: red'}");
    scratch.write("apps/shop/values.yaml", values);
    for cluster in ["prod", "staging"] {
        let spec = "spec: {interval: 5m, url: 'https://git.example/fleet.git', ref: {branch: main}}";
        let source =
            object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system, namespace: flux-system", spec);
        let bootstrap = source + &unit("flux-system", &format!("clusters/{cluster}"), "");
        scratch.write(&format!("clusters/{cluster}/flux-system/gotk-sync.yaml"), bootstrap);
        let variables =
            format!("  postBuild:\n    substitute:\n      DOMAIN: {cluster}.example\n      TOKEN: hunter2-{cluster}\n");
        let units =
            unit("site", "apps/site", &variables) + &unit("shop", "apps/shop", "  dependsOn:\n  - name: site\n");
        scratch.write(&format!("clusters/{cluster}/apps.yaml"), units);
    }
    scratch.commit_all();
    scratch
}

/// A units file with two Jobs, of which `backup` waits for `pivot`.
fn jobs() -> Scratch {
    let units = "units:\n  pivot:\n    unit_templates: [job]\n  backup:\n    unit_templates: [job]\n    \
                 script: scripts/hello.sh\n    depends_on:\n      pivot: true\n";
    crate::fixtures::on_kube_job(units)
}
