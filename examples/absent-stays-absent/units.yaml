# yaml-language-server: $schema=../../units/units.schema.json
unitize: {version: 1}

clusters:
  load-test: {fake: true}
  production: {fake: false}

unit_templates:
  cluster:
    kustomization_spec:
      path: ./base
      _patches:
      - target: {kind: ClusterInstall}
        patch: |
          {{- if (index .Values.clusters .Values._unit_name_).fake }}
          - op: add
            path: /spec/platform
            value: {none: {}}
          {{- end }}
    vars: {CLUSTER_NAME: '{{ .Values._unit_name_ }}'}

units:
  load-test:
    unit_templates: [cluster]
  production:
    unit_templates: [cluster]
