# Ten charts, which are installed in the order of their names. Each has `files`, and perhaps `values` and more lines
# `about` it for Chart.yaml.

a-crds:
  files:
    crds/sprocket.yaml: |
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: sprockets.releases.example}
      spec:
        group: releases.example
        scope: Cluster
        names: {kind: Sprocket, plural: sprockets}
        versions:
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    templates/sprocket.yaml: |
      apiVersion: releases.example/v1
      kind: Sprocket
      metadata: {name: {{ .Release.Name }} }
      spec: {teeth: 12}

b-workload:
  about: "appVersion: 1.10"
  values: {replicas: 2, resources: {limits: {memory: 64Mi, cpu: 0.5}}, env: {B: "yes", A: 1}}
  files:
    values.yaml: "{replicas: 1, resources: {limits: {cpu: 1}}}"
    templates/_labels.tpl: |
      {{ define "labels" }}{app: {{ .Release.Name }}, chart: {{ .Chart.Name }}-{{ .Chart.Version }} }{{ end }}
    templates/all.yaml: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: {{ .Release.Name }}
        labels: {app.kubernetes.io/managed-by: someone}
      spec:
        replicas: {{ .Values.replicas }}
        selector: {matchLabels: {{ include "labels" . }} }
        template:
          metadata: {labels: {{ include "labels" . }} }
          spec:
            containers:
            - name: main
              image: app:{{ .Chart.AppVersion }}
              resources: {{ toYaml .Values.resources | nindent 10 }}
              env:
              {{- range $name, $value := .Values.env }}
              - {name: {{ $name }}, value: {{ quote $value }} }
              {{- end }}
      ---
      apiVersion: v1
      kind: Service
      metadata: {name: {{ .Release.Name }} }
      spec: {clusterIP: None, selector: {{ include "labels" . }}, ports: [{port: 80}]}
      ---
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: {{ .Release.Name }} }
      spec: {maxUnavailable: 50%, selector: {matchLabels: {{ include "labels" . }} } }

c-namespaces:
  files:
    templates/all.yaml: |
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: {{ .Release.Name }}, namespace: releases-far}
      ---
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: {{ .Release.Name }} }
      ---
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata:
        name: {{ .Release.Name }}
        namespace: ""
        labels:
        annotations:

d-hooks:
  files:
    templates/all.yaml: |
      {{- range list "pre-install" "post-install" "test" "crd-install" }}
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: {{ $.Release.Name }}-{{ . }}, annotations: {helm.sh/hook: {{ . }} } }
      data: {install: {{ quote $.Release.IsInstall }}, revision: {{ quote $.Release.Revision }} }
      {{- end }}

e-subcharts:
  about: "dependencies: [{name: db, version: 1.x, alias: one}, {name: db, version: 1.x, alias: two, condition: two.enabled}, {name: db, version: 1.x, alias: three}]"
  values: {global: {zone: north}, one: {size: null}, two: {enabled: false}}
  files:
    charts/db/Chart.yaml: "{apiVersion: v2, name: db, version: 1.0.0}"
    charts/db/values.yaml: "{size: 1000000, global: {zone: south}}"
    charts/db/templates/map.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: {{ .Release.Name }}-{{ .Chart.Name }} }
      data: {values: {{ toJson .Values | quote }}, size: "{{ .Values.size }}"}

f-files:
  values: {greeting: "hello {{ .Release.Namespace }}", password: "p@ss: word"}
  files:
    config/a.conf: "line one\n  line two\n"
    config/b.conf: "ü: 1\n"
    templates/all.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: {{ .Release.Name }} }
      data:
        greeting: {{ tpl .Values.greeting . }}
        {{- (.Files.Glob "config/*").AsConfig | nindent 2 }}
      ---
      apiVersion: v1
      kind: Secret
      metadata: {name: {{ .Release.Name }} }
      data: {password: {{ b64enc .Values.password }} }
      stringData: {sum: {{ sha256sum .Values.password }} }

g-lists:
  files:
    templates/NOTES.txt: "Nothing to apply."
    templates/empty.yaml: "# Only a comment."
    templates/list.yaml: |
      apiVersion: v1
      kind: List
      items:
      {{- range until 2 }}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $.Release.Name }}-{{ . }} } }
      {{- end }}

h-scalars:
  files:
    templates/all.yaml: |
      apiVersion: batch/v1
      kind: CronJob
      metadata: {name: {{ .Release.Name }} }
      spec:
        schedule: 0 3 * * *
        suspend: True
        jobTemplate:
          spec:
            template:
              spec:
                restartPolicy: Never
                containers: [&main {name: main, image: "app:1"}, {<<: *main, name: second}]
                volumes: [{name: v, configMap: {name: m, defaultMode: 0755}}]

i-schema:
  values: {hosts: [a.example, b.example], storage: 1Gi}
  files:
    values.schema.json: '{"required": ["hosts"], "properties": {"hosts": {"type": "array"}}}'
    templates/all.yaml: |
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: {{ .Release.Name }}, annotations: {helm.sh/resource-policy: keep} }
      spec:
        rules:
        {{- range .Values.hosts }}
        - host: {{ . }}
        {{- end }}
      ---
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: {{ .Release.Name }} }
      spec:
        selector: {matchLabels: {app: a} }
        template: {metadata: {labels: {app: a} }, spec: {containers: [{name: main, image: "app:1"}]} }
        volumeClaimTemplates:
        - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: {{ .Values.storage }} } } } }

# Last, so that discovery has long had the CRD of the first.
j-capabilities:
  files:
    templates/map.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: {{ .Release.Name }} }
      data:
        minor: {{ quote .Capabilities.KubeVersion.Minor }}
        {{- range list "v1" "v1/Pod" "apps/v1/Deployment" "policy/v1beta1" "autoscaling/v2" "apiregistration.k8s.io/v1" "releases.example/v1" "absent.example/v1" }}
        {{ replace "/" "_" . }}: {{ $.Capabilities.APIVersions.Has . | quote }}
        {{- end }}
